//! `read` and `get output`: what was printed, or some of its lines.

use std::borrow::Cow;
use std::time::Duration;

use shell_use_protocol::{
    Code, FieldReply, FieldValue, GetField, Handle, NewOutput, OutputLimit, ReadOutput, Result,
    StopPatterns, TimeLimit,
};
use shell_use_term::{Excerpt, Padding};
use tokio::time::Instant;

use super::{Session, SessionHandler, timed_out};
use crate::session::SessionTerminal;
use crate::session::commands::{CommandRecord, LineSelector, Output, Phase};
use crate::session::job::Job;
use crate::session::output_watcher::{OutputWatcher, WatchedOutput};
use crate::session::unread_output::{Since, as_printed, printed};

/// `read --wait` gathers a burst of output: until this pause, but no longer than `BURST`.
const BURST_PAUSE: Duration = Duration::from_millis(10);
const BURST: Duration = Duration::from_millis(100);
const NARROW_ADVICE: &str = "; use a narrower --grep, or --head, to get less output";

impl Handle<ReadOutput> for SessionHandler {
    async fn handle(&self, read: ReadOutput) -> Result<NewOutput> {
        let timeout = if read.wait { read.time_limit(&self.timeouts) } else { Duration::ZERO };
        let mut first_seen = None;
        let selector = LineSelector::new(&read.filter)?;
        let flags = if read.filter.ignore_case { "(?i)" } else { "" };
        let until = read.filter.grep.iter().map(|text| format!("{flags}{text}")).collect();
        let mut watcher =
            OutputWatcher::new(&StopPatterns { until, regex: true, ..StopPatterns::NONE })?;
        let check = move |session: &mut Session, expired: bool| {
            if read.wait && !session.process.has_exited() {
                let output = WatchedOutput { job: Job::Program, since: Since::Read };
                let has_news = match watcher.is_empty() {
                    _ if session.commands.phase() == Phase::Accepting => false,
                    true => has_unread_output(&session.terminal),
                    false => {
                        first_seen.is_some() || watcher.search(session, output, expired).is_some()
                    }
                };
                if !has_news {
                    let what = if watcher.is_empty() { "nothing new" } else { "no matching line" };
                    let message = || format!("{}: {what} was printed", timed_out(timeout));
                    let failure = || session.terminal.failure(Code::Timeout, message());
                    return if expired { Err(failure()) } else { Ok(None) };
                }
                let burst_end = *first_seen.get_or_insert_with(Instant::now) + BURST;
                let timer = &mut session.timer;
                if !expired && !timer.is_silent_for(BURST_PAUSE) && !timer.has_passed(burst_end) {
                    return Ok(None);
                }
            }
            let selector = (!read.filter.is_empty()).then_some(&selector);
            let ((output, truncated), matches) = unread(session, selector, read.limit);
            session.mark_read();
            session.commands.mark_ended_as_returned();
            let exit = session.process.exit();
            let (exited, signal) = (exit.map(|it| it.code), exit.and_then(|it| it.signal));
            Ok(Some(NewOutput {
                output,
                truncated,
                exited,
                signal: signal.map(Into::into),
                matches,
            }))
        };
        self.session.until(timeout, check).await
    }
}

/// The text, whether some is missing, and how many lines have matched.
fn unread(
    session: &Session,
    selector: Option<&LineSelector>,
    limit: OutputLimit,
) -> ((String, bool), Option<usize>) {
    let (view, bookmarks) = (session.terminal.view(), session.terminal.since(Since::Read));
    let (slices, lost) = (bookmarks.changes(&view, 0), bookmarks.lost_lines(&view));
    let Some(selector) = selector else { return (printed(&slices, lost, limit), None) };
    let recorded = (lost > 0).then(|| session.recorded_output(bookmarks.time).ok()).flatten();
    let lost = if recorded.is_some() { 0 } else { lost };
    let whole = recorded.unwrap_or_else(|| as_printed(&slices));
    let (selected, matches) = selector.select(&whole);
    let (text, truncated) = selected.limited(limit).render_after(lost, NARROW_ADVICE);
    ((text, truncated || matches.is_some() && whole.gap.is_some()), matches)
}

/// Whether anything is unread besides submitted lines and their prompts.
fn has_unread_output(terminal: &SessionTerminal) -> bool {
    let view = terminal.view();
    let slices = terminal.since(Since::Read).changes(&view, 0);
    let (excerpt, mut start) = (Excerpt::new(&view, &slices, Padding::None), 0);
    let echoes = terminal.unread().echoes_in(&excerpt, view.screen.page());
    excerpt.text.split_inclusive('\n').any(|line| {
        let range = start..start + line.len();
        start = range.end;
        !line.trim().is_empty()
            && !echoes.iter().any(|echo| range.start < echo.end && echo.start < range.end)
    })
}

/// With no command, some lines of all that a program with no marks has printed.
pub fn get_output(
    session: &Session,
    command: Option<&CommandRecord>,
    get: &GetField,
) -> Result<FieldReply> {
    let Session { commands, process, .. } = session;
    let selects = !get.filter.is_empty() || get.lines.is_some();
    let (mut whole, running): (Cow<Output>, _) = match command {
        Some(command) => (commands.output(command)?, !commands.is_finished(command)),
        None if selects && commands.phase() == Phase::Untracked => (
            Cow::Owned(session.recorded_output(session.recorder.started())?),
            !process.has_exited(),
        ),
        None => return Ok(FieldReply::default()),
    };
    let skipped = match (get.lines, get.filter.tail) {
        (Some(range), _) => range.first.saturating_sub(1),
        (_, Some(count)) => whole.line_count().saturating_sub(count),
        _ => 0,
    };
    if let Some(range) = get.lines {
        whole = Cow::Owned(whole.lines(range.first..=range.last));
    }
    let (selected, matches) = LineSelector::new(&get.filter)?.select(&whole);
    let is_cut = get.max_output > 0 && selected.text.len() > get.max_output;
    let output = if is_cut {
        selected.limited(OutputLimit { max_output: get.max_output })
    } else {
        selected
    };
    let gap = output.gap.or(whole.gap.filter(|_| matches.is_some()));
    let text = match (is_cut, matches) {
        (false, _) => output.render(""),
        (true, Some(_)) => output.render(NARROW_ADVICE),
        (true, None) => output.render_for(command.map(|it| it.number), || skipped).0,
    };
    Ok(FieldReply {
        value: Some(FieldValue::Text(text)),
        signal: None,
        truncated: gap.is_some(),
        omitted_bytes: gap.map(|gap| gap.bytes),
        running,
        matches,
    })
}

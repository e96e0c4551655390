//! `read` and `get output`: what was printed, or some of its lines.

use std::time::Duration;

use shell_use_protocol::{
    Code, Error, FieldReply, FieldValue, GetField, Handle, NewOutput, ReadOutput, Result,
    StopPatterns, TimeLimit,
};
use shell_use_term::{Excerpt, Padding};

use super::handler::{SessionHandler, timed_out};
use crate::session::commands::{CommandRecord, Phase, Tracker};
use crate::session::events::Job;
use crate::session::output::{Collected, LineSelector, OutputCollector, OutputForm, OutputSource};
use crate::session::output_watcher::{OutputWatcher, WatchedOutput};
use crate::session::state::Session;
use crate::session::terminal::SessionTerminal;
use crate::session::unread_output::Since;

/// `read --wait` gathers a burst of output: until this pause, but no longer than `BURST`.
const BURST_PAUSE: Duration = Duration::from_millis(10);
const BURST: Duration = Duration::from_millis(100);

impl Handle<ReadOutput> for SessionHandler {
    async fn handle(&self, read: ReadOutput) -> Result<NewOutput> {
        let timeout = if read.wait { read.time_limit(&self.timeouts) } else { Duration::ZERO };
        let mut first_seen = None;
        let collector = selecting(read.limit.max_output, LineSelector::new(&read.filter, None)?);
        let output = collector.clone();
        let flags = if read.filter.ignore_case { "(?i)" } else { "" };
        let until = read.filter.grep.iter().map(|text| format!("{flags}{text}")).collect();
        let mut watcher =
            OutputWatcher::new(&StopPatterns { until, regex: true, ..StopPatterns::NONE })?;
        let check = move |session: &mut Session, expired: bool| {
            if read.wait && !session.process.has_exited() {
                let watched = WatchedOutput { job: Job::Program, since: Since::Read };
                let has_news = match watcher.is_empty() {
                    _ if session.commands.phase() == Phase::Accepting => false,
                    true => has_unread_output(&session.terminal),
                    false => {
                        first_seen.is_some() || watcher.search(session, watched, expired).is_some()
                    }
                };
                if !has_news {
                    let what = if watcher.is_empty() { "nothing new" } else { "no matching line" };
                    let message = || format!("{}: {what} was printed", timed_out(timeout));
                    let failure = || session.terminal.failure(Code::Timeout, message());
                    return if expired { Err(failure()) } else { Ok(None) };
                }
                let burst_end = *first_seen.get_or_insert(session.timer.now()) + BURST;
                let timer = &session.timer;
                if !expired && !timer.is_silent_for(BURST_PAUSE) && !timer.has_passed(burst_end) {
                    return Ok(None);
                }
            }
            output.choose(session.terminal.output_since(Since::Read, None), None);
            session.mark_read();
            session.commands.mark_ended_as_returned();
            Ok(Some(session.process.exit()))
        };
        let exit = self.session.until(timeout, check).await?;
        let output = collect(collector).await?;
        Ok(NewOutput {
            output: output.text,
            truncated: output.truncated,
            invalid_utf8: output.has_invalid_utf8,
            exited: exit.map(|it| it.code),
            signal: exit.and_then(|it| it.signal).map(Into::into),
            matches: output.matches,
        })
    }
}

fn selecting(limit: usize, mut selector: Option<LineSelector>) -> OutputCollector {
    OutputCollector::new(move || OutputForm::text(limit, selector.take()))
}

async fn collect(collector: OutputCollector) -> Result<Collected> {
    let mut output = collector.collect().await.unwrap_or_default();
    output.shortfall.take().map_or(Ok(output), Err)
}

/// Whether anything is unread besides submitted lines and their prompts.
fn has_unread_output(terminal: &SessionTerminal) -> bool {
    let view = terminal.view();
    if terminal.since(Since::Read).lost_lines(&view) > 0 {
        return true;
    }
    let slices = terminal.since(Since::Read).changes(&view, 0);
    let (excerpt, mut start) = (Excerpt::new(&view, &slices, Padding::None), 0);
    let echoes = terminal.unread().echoes_in(&excerpt, view.screen.page());
    excerpt.text.split_inclusive('\n').any(|line| {
        let range = start..start + line.len();
        start = range.end;
        !line.trim().is_empty() && !echoes.overlap(&range)
    })
}

impl SessionHandler {
    /// With no command, all that a program with no marks has printed.
    pub(super) async fn get_output(&self, get: GetField) -> Result<FieldReply> {
        let selector = LineSelector::new(&get.filter, get.lines)?;
        let collector = if get.exact && selector.is_none() {
            self.exact_collector()
        } else {
            selecting(get.max_output, selector)
        };
        let output = collector.clone();
        let choose = move |session: &mut Session| {
            let Session { commands, process, terminal, .. } = &*session;
            let named = get.command.map(|number| numbered_command(commands, number)).transpose()?;
            Ok(match named.or(commands.latest()) {
                Some(command) => {
                    output.choose(session.output_of(command), Some(command.number));
                    Some(!commands.is_finished(command))
                }
                None if commands.phase() == Phase::Untracked => {
                    output.choose(OutputSource::new(terminal.whole_span(), &terminal.log), None);
                    Some(!process.has_exited())
                }
                None => None,
            })
        };
        let Some(running) = self.session.with(choose).await? else {
            return Ok(FieldReply::default());
        };
        let output = collect(collector).await?;
        Ok(FieldReply {
            value: Some(FieldValue::Text(output.text)),
            signal: None,
            truncated: output.truncated,
            omitted_bytes: output.omitted_bytes,
            invalid_utf8: output.has_invalid_utf8,
            printed: output.printed,
            running,
            matches: output.matches,
        })
    }
}

pub fn numbered_command(commands: &Tracker, number: u64) -> Result<&CommandRecord> {
    commands.get(number).ok_or_else(|| {
        Error::usage(format!("there is no command {number}")).with_hint("`history` lists them")
    })
}

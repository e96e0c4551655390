//! Answers about a session as it is now.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use shell_use_media::render;
use shell_use_protocol::{
    CellList, Code, CommandList, CommandSummary, Error, Field, FieldReply, FieldValue, Frame,
    GetCells, GetDetectedSecrets, GetField, GetFrame, GetHistory, GetState, GetText, Handle,
    MatchList, Result, ScreenText, Search, Secret, SessionState, Settled, TerminalModes, TextRun,
};
use shell_use_support::secrets::Secrets;
use shell_use_term::StatusState;
use shell_use_term::{Page, RowSlice};

use super::handler::SessionHandler;
use super::output::numbered_command;
use crate::classifier::Activity;
use crate::session::commands::{CommandRecord, Phase, Tracker};
use crate::session::finder::{EchoRule, Finder, MAX_MATCHES, in_region};
use crate::session::state::Session;
use crate::session::terminal::SessionTerminal;

/// How long `state` may take to learn whether the program waits for input.
pub const STATE_TIMEOUT: Duration = Duration::from_millis(100);
/// A cell, or a run of cells in one style, takes some 2 KB while its reply is made.
const MAX_CELLS: usize = 65_536;
const MAX_RUNS: usize = 200_000;

impl Handle<GetText> for SessionHandler {
    async fn handle(&self, request: GetText) -> Result<ScreenText> {
        let text = move |Session { terminal, .. }: &mut Session| {
            let text = match request {
                GetText { diff: true, .. } => {
                    let view = terminal.view();
                    let (text, screen) = (view.text(false), view.screen.into_owned());
                    return Ok(terminal.return_diff(screen, text));
                }
                GetText { region: region @ Some(_), .. } => {
                    let view = terminal.view();
                    let rows = view.rows_from(view.screen.top).map(RowSlice::whole).collect();
                    let slices = in_region(region, rows, &view)?.into_iter();
                    let lines: Vec<_> = slices.map(|slice| slice.row.shown(slice.cols)).collect();
                    lines.join("\n").trim_end_matches('\n').into()
                }
                GetText { full: true, .. } => {
                    terminal.return_screen();
                    terminal.view().text(true)
                }
                _ => terminal.return_screen(),
            };
            Ok(ScreenText { text, ..ScreenText::default() })
        };
        self.session.with(text).await
    }
}

impl Handle<GetDetectedSecrets> for SessionHandler {
    async fn handle(&self, _: GetDetectedSecrets) -> Result<Vec<Secret>> {
        let detect = |session: &mut Session| {
            session.detect_jobs_secrets(true);
            Ok(session.secrets.detected())
        };
        self.session.with(detect).await
    }
}

impl Handle<GetFrame> for SessionHandler {
    async fn handle(&self, request: GetFrame) -> Result<Frame> {
        let look = move |session: &mut Session| {
            if request.for_file {
                session.detect_shown_secrets();
            }
            frame(&session.terminal, request.full)
        };
        let mut frame = self.session.with(look).await?;
        if request.for_file {
            mask_frame(&mut frame, &self.session.secrets.for_files());
        }
        Ok(frame)
    }
}

/// A secret may go on in another style or on the next row, so the runs are masked as one text.
fn mask_frame(frame: &mut Frame, secrets: &Secrets) {
    // Only a row that is full can have wrapped a word.
    let cols = frame.cols;
    let is_full = move |last: &TextRun| last.x + last.width == cols && !last.text.ends_with(' ');
    let line_end = |row: &[TextRun]| if row.last().is_some_and(is_full) { "" } else { "\n" };
    let mut text = String::new();
    for row in &frame.rows {
        text.extend(row.iter().map(|run| &*run.text).chain([line_end(row)]));
    }
    frame.title = frame.title.take().map(|title| secrets.mask(&title).into());
    let Cow::Owned(masked) = secrets.mask(&text) else { return };
    let mut masked = masked.as_str();
    for row in &mut frame.rows {
        let line_end = line_end(row);
        for run in row {
            // A mask has a star for each column.
            let length = match masked.starts_with(&run.text) {
                true => run.text.len(),
                false => masked.chars().take(run.width.into()).map(char::len_utf8).sum(),
            };
            let own;
            (own, masked) = masked.split_at(length);
            (run.single, run.text) = (run.single && own == run.text, own.into());
        }
        masked = &masked[line_end.len()..];
    }
}

/// Refuses a frame whose reply would take too much memory.
pub(super) fn frame(terminal: &SessionTerminal, full: bool) -> Result<Frame> {
    let frame = render::frame(terminal, &terminal.view(), full);
    match frame.rows.iter().map(Vec::len).sum() {
        ..=MAX_RUNS => Ok(frame),
        runs => Err(Code::LimitExceeded.error(format!(
            "the picture has {runs} changes of style or wide characters, and the limit is {MAX_RUNS}"
        ))),
    }
}

impl Handle<GetCells> for SessionHandler {
    async fn handle(&self, area: GetCells) -> Result<CellList> {
        let cells = move |Session { terminal, .. }: &mut Session| {
            let size = terminal.size();
            let shown =
                |start, length: u16, end: u16| length.min(end.saturating_sub(start)) as usize;
            let count = shown(area.x, area.w, size.cols()) * shown(area.y, area.h, size.rows());
            if count > MAX_CELLS {
                let message = format!("that is {count} cells, and the limit is {MAX_CELLS}");
                return Err(Code::LimitExceeded
                    .error(message)
                    .with_hint("ask for the rectangle in parts"));
            }
            render::cells(&terminal.view().screen, &area)
        };
        Ok(CellList { cells: self.session.with(cells).await? })
    }
}

impl Handle<Search> for SessionHandler {
    async fn handle(&self, search: Search) -> Result<MatchList> {
        let mut finder = Finder::new(search)?;
        let find = move |s: &mut Session| {
            finder.find(&s.terminal, s.has_input_in_flight(), EchoRule::Counts)
        };
        let matches = self.session.with(find).await?.matches;
        if matches.len() > MAX_MATCHES {
            let message = format!("the number of matches is over the limit of {MAX_MATCHES}");
            return Err(Code::LimitExceeded
                .error(message)
                .with_hint("narrow the search with --nth or --after"));
        }
        Ok(MatchList { matches })
    }
}

impl Handle<GetState> for SessionHandler {
    async fn handle(&self, _: GetState) -> Result<SessionState> {
        let (timeouts, session_shell) = (self.timeouts, self.session.shell);
        let check = move |session: &mut Session, expired: bool| {
            let now = session.readiness();
            let settled = now.settled().map(|it| it.settled);
            let waiting_for_input = match (settled, now.process.activity()) {
                (Some(Settled::Input | Settled::Prompt), _) => Some(true),
                (Some(Settled::Exit), _) | (_, Some(Activity::Asleep | Activity::Stopped)) => {
                    Some(false)
                }
                (Some(Settled::Quiet), _) => None,
                _ if session
                    .program_status()
                    .is_some_and(|it| it.state == StatusState::Working) =>
                {
                    Some(false)
                }
                (_, Some(Activity::Unknown)) if now.commands.phase() != Phase::Prompt => None,
                _ if expired => Some(false),
                _ => return Ok(None),
            };
            let ready = now.seems_ready();
            let stopped = now.process.activity() == Some(Activity::Stopped)
                || ready && now.process.stopped_job().is_some();
            let text = session.terminal.return_screen();
            let Session { terminal, commands, process, recorder, events, .. } = &*session;
            let view = terminal.view();
            Ok(Some(SessionState {
                cols: view.screen.size.cols(),
                rows: view.screen.size.rows(),
                cursor: view.screen.cursor_point(),
                cwd: commands.cwd().map(Into::into),
                title: terminal.title().map(Into::into),
                ready,
                exited: process.exit_code(),
                signal: process.exit().and_then(|status| status.signal).map(Into::into),
                last_command: commands.latest().and_then(|command| command.line.clone()),
                last_exit: session.last_exit_code(),
                session_shell,
                timeouts: timeouts.effective(),
                alt_screen: terminal.is_full_screen(),
                waiting_for_input,
                stopped,
                attached: events.attached() > 0,
                program_status: session.program_status(),
                suggestion: render::suggestion(&view.screen),
                highlights: render::highlights(&view.screen),
                recording_error: recorder.error().map(Into::into),
                text,
            }))
        };
        self.session.until(STATE_TIMEOUT, check).await
    }
}

impl Handle<GetField> for SessionHandler {
    async fn handle(&self, get: GetField) -> Result<FieldReply> {
        if get.field == Field::Output {
            return self.get_output(get).await;
        }
        self.session.with(move |session| field(session, &get)).await
    }
}

fn field(session: &Session, get: &GetField) -> Result<FieldReply> {
    let (Session { terminal, commands, process, .. }, field) = (session, get.field);
    if !get.filter.is_empty() || get.lines.is_some() {
        return Err(Error::usage("--grep, --head, --tail and --lines work only with `get output`"));
    }
    let earlier = get.command.map(|number| earlier_command(commands, number, field)).transpose()?;
    let command = earlier.or(commands.latest());
    let text = |text: Option<&str>| text.map(|text| FieldValue::Text(text.into()));
    let (cols, rows) = terminal.size().into();
    let value = match (field, command) {
        (Field::Output, _) => None,
        (Field::Command, _) => text(command.and_then(|command| command.line.as_deref())),
        (Field::ExitCode, _) => {
            earlier.map_or(session.last_exit_code(), |it| it.exit_code).map(FieldValue::Number)
        }
        (Field::Cwd, _) => text(earlier.map_or(commands.cwd(), |it| it.cwd.as_deref())),
        (Field::Cursor, _) => Some(FieldValue::Cursor(terminal.view().screen.cursor_point())),
        (Field::Size, _) => Some(FieldValue::Size { cols, rows }),
        (Field::Title, _) => text(terminal.title()),
        (Field::Bells, _) => Some(FieldValue::Number(terminal.bells() as i64)),
        (Field::Clipboard, _) => text(terminal.clipboard()),
        (Field::Modes, _) => Some(FieldValue::Modes(modes(terminal))),
    };
    let exit = process.exit().filter(|_| field == Field::ExitCode && earlier.is_none());
    let signal = exit.and_then(|status| status.signal).map(Into::into);
    Ok(FieldReply { value, signal, ..FieldReply::default() })
}

fn modes(terminal: &SessionTerminal) -> TerminalModes {
    let (modes, screen) = (terminal.modes(), terminal.view().screen);
    let name =
        |mode: &dyn fmt::Debug| format!("{mode:?}").replace("Pixels", "_pixels").to_lowercase();
    let keyboard = match (modes.kitty_flags, modes.modify_other_keys) {
        (0, 0) => "legacy",
        (0, _) => "modify_other_keys",
        _ => "kitty",
    };
    TerminalModes {
        alt_screen: screen.page() == Page::Alternate,
        cursor_visible: screen.cursor_visible,
        application_cursor: modes.application_cursor,
        bracketed_paste: modes.bracketed_paste,
        focus_events: modes.focus_events,
        mouse: modes.mouse_tracking.map_or("off".into(), |it| name(&it)),
        mouse_encoding: modes.mouse_encoding.map_or("default".into(), |it| name(&it)),
        keyboard: keyboard.into(),
        kitty_flags: modes.kitty_flags,
    }
}

fn earlier_command(commands: &Tracker, number: u64, field: Field) -> Result<&CommandRecord> {
    if !matches!(field, Field::Command | Field::Output | Field::ExitCode | Field::Cwd) {
        return Err(Error::usage(
            "--command works only with `get command`, `output`, `exit-code` and `cwd`",
        ));
    }
    numbered_command(commands, number)
}

impl Handle<GetHistory> for SessionHandler {
    async fn handle(&self, _: GetHistory) -> Result<CommandList> {
        let list = |Session { commands, .. }: &mut Session| {
            let summary = |command: &CommandRecord| CommandSummary {
                number: command.number,
                command: command.line.clone(),
                exit_code: command.exit_code,
                cwd: command.cwd.clone(),
                duration_ms: commands.duration(command).as_millis() as u64,
                running: !commands.is_finished(command),
            };
            Ok(CommandList { commands: commands.all().map(summary).collect() })
        };
        self.session.with(list).await
    }
}

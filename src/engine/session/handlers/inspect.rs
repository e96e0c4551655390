//! Answers about a session as it is now.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::input::printed;
use super::{Call, timed_out};
use crate::engine::session::Session;
use crate::engine::session::commands::{Command, Phase};
use crate::engine::session::locate::{Finder, MAX_MATCHES};
use crate::engine::session::readiness::Settled;
use crate::media::render;
use crate::protocol::{
    Answer, Cells, Error, Field, Frame, Get, Inspect, Read, Reply, Result, TimeoutClass,
};
use crate::sys::Activity;
use crate::term::{Excerpt, Padding, Page};

/// How long `state` may take to learn whether the program waits for input.
const STATE_LOOK: Duration = Duration::from_millis(100);
/// `read --wait` gathers a burst of output: until this pause, but no longer than `BURST`.
const BURST_PAUSE: Duration = Duration::from_millis(10);
const BURST: Duration = Duration::from_millis(100);
/// A cell, or a run of cells in one style, takes some 2 KB while its reply is made.
const MAX_CELLS: usize = 65_536;
const MAX_RUNS: usize = 200_000;

/// Refuses a frame whose reply would take too much memory.
pub(super) fn within_limit(frame: Frame) -> Result<Frame> {
    match frame.rows.iter().map(Vec::len).sum() {
        ..=MAX_RUNS => Ok(frame),
        runs => Err(Error::usage(format!(
            "the picture has {runs} changes of style or wide characters, and the limit is {MAX_RUNS}"
        ))),
    }
}

impl Call {
    pub(super) async fn inspect(&self, request: Inspect) -> Reply {
        let data = match request {
            Inspect::State => self.state().await?,
            Inspect::Read(read) => self.read(read).await?,
            Inspect::Text(extent) => {
                self.session
                    .with(move |s| Ok(json!({ "text": s.terminal.view().text(extent.full) })))
                    .await?
            }
            Inspect::Frame(extent) => {
                let frame = move |s: &mut Session| {
                    within_limit(render::frame(&s.terminal.view(), s.terminal.title(), extent.full))
                };
                json!(self.session.with(frame).await?)
            }
            Inspect::Cells(area) => self.session.with(move |session| session.cells(&area)).await?,
            Inspect::Get(get) => self.session.with(move |session| session.get(&get)).await?,
            Inspect::History => self.session.with(|session| Ok(session.history())).await?,
            Inspect::Find(search) => {
                let finder = Finder::new(search)?;
                let matches = self.session.with(move |s| finder.find_all(s)).await?.matches;
                if matches.len() > MAX_MATCHES {
                    let message = format!("the matches are over the limit of {MAX_MATCHES}");
                    return Err(Error::usage(message).with_hint("--nth and --after narrow them"));
                }
                json!({ "matches": matches })
            }
        };
        Ok(Answer::from(data))
    }

    async fn state(&self) -> Result<Value> {
        let timeouts: serde_json::Map<_, _> = TimeoutClass::ALL
            .into_iter()
            .map(|class| (class.name().into(), self.timeouts.ms(class).into()))
            .collect();
        let shell = self.session.shell;
        let check = move |session: &mut Session, expired: bool| {
            let waiting = match (session.settled(), session.activity()) {
                (Some(Settled::Input | Settled::Prompt), _) => Some(true),
                (Some(Settled::Exit), _) | (_, Some(Activity::Asleep)) => Some(false),
                (_, Some(Activity::Unknown)) if session.tracker.phase() != Phase::Prompt => None,
                _ if expired => Some(false),
                _ => return Ok(None),
            };
            let view = session.terminal.view();
            let (size, last) = (view.screen.size, session.tracker.latest());
            Ok(Some(json!({
                "cols": size.cols(),
                "rows": size.rows(),
                "cursor": view.screen.cursor_point(),
                "cwd": session.tracker.cwd(),
                "title": session.terminal.title(),
                "ready": session.seems_ready(),
                "exited": session.exit.map(|status| status.code),
                "signal": session.exit.and_then(|status| status.signal),
                "last_command": last.and_then(|command| command.line.as_ref()),
                "last_exit": session.last_exit_code(),
                "session_shell": shell,
                "timeouts": timeouts,
                "alt_screen": view.screen.page() == Page::Alternate,
                "waiting_for_input": waiting,
                "highlights": render::highlights(&view.screen),
                "recording_error": session.recorder.error(),
                "text": view.text(false),
            })))
        };
        self.session.until(STATE_LOOK, check).await
    }

    async fn read(&self, read: Read) -> Result<Value> {
        let timeout = if read.wait {
            self.timeout(TimeoutClass::Command, read.timeout)
        } else {
            Duration::ZERO
        };
        let mut first_seen = None;
        let check = move |session: &mut Session, expired: bool| {
            if read.wait && session.exit.is_none() {
                if !session.has_unread_output() {
                    let nothing = || {
                        session.failure(format!("{}: nothing new was printed", timed_out(timeout)))
                    };
                    return if expired { Err(nothing()) } else { Ok(None) };
                }
                let burst_end = *first_seen.get_or_insert_with(Instant::now) + BURST;
                if !expired && !session.is_silent_for(BURST_PAUSE) && !session.has_passed(burst_end)
                {
                    return Ok(None);
                }
            }
            let view = session.terminal.view();
            let (pieces, lost_lines) = session.news.unread(&view);
            let (output, truncated) = printed(&pieces, lost_lines, read.limit);
            session.news.mark_read(&session.terminal);
            Ok(Some(
                json!({ "output": output, "truncated": truncated, "exited": session.exit.map(|status| status.code) }),
            ))
        };
        self.session.until(timeout, check).await
    }
}

impl Session {
    /// Whether anything is unread besides submitted lines and their prompts.
    fn has_unread_output(&self) -> bool {
        let view = self.terminal.view();
        let (pieces, _) = self.news.unread(&view);
        let excerpt = Excerpt::new(&view, &pieces, Padding::None);
        let mut start = 0;
        let echoes = self.news.echoes_in(&excerpt, view.screen.page());
        self.tracker.phase() != Phase::Accepting
            && excerpt.text.split_inclusive('\n').any(|line| {
                let range = start..start + line.len();
                start = range.end;
                !line.trim().is_empty()
                    && !echoes.iter().any(|echo| range.start < echo.end && echo.start < range.end)
            })
    }

    fn cells(&self, area: &Cells) -> Result<Value> {
        let size = self.terminal.size();
        let shown =
            |start, length: u16, end: u16| usize::from(length.min(end.saturating_sub(start)));
        let count = shown(area.x, area.w, size.cols()) * shown(area.y, area.h, size.rows());
        if count > MAX_CELLS {
            return Err(Error::usage(format!(
                "that is {count} cells, and the limit is {MAX_CELLS}"
            ))
            .with_hint("ask for the rectangle in parts"));
        }
        render::cells(&self.terminal.view().screen, area)
    }

    fn get(&self, get: &Get) -> Result<Value> {
        let Get { field, head, tail, lines, .. } = *get;
        if field != Field::Output && (head.is_some() || tail.is_some() || lines.is_some()) {
            return Err(Error::usage("--head, --tail and --lines go with `get output`"));
        }
        let earlier = get.command.map(|number| self.earlier_command(number, field)).transpose()?;
        let command = earlier.or(self.tracker.latest());
        let size = self.terminal.size();
        let value = match field {
            Field::Output => return self.get_output(command, get),
            Field::Command => json!(command.and_then(|command| command.line.as_ref())),
            Field::ExitCode => {
                json!(earlier.map_or(self.last_exit_code(), |command| command.exit_code))
            }
            Field::Cwd => {
                json!(earlier.map_or(self.tracker.cwd(), |command| command.cwd.as_deref()))
            }
            Field::Cursor => json!(self.terminal.view().screen.cursor_point()),
            Field::Size => json!({ "cols": size.cols(), "rows": size.rows() }),
            Field::Title => json!(self.terminal.title()),
            Field::Bells => json!(self.terminal.bells()),
            Field::Clipboard => json!(self.terminal.clipboard()),
        };
        let mut data = json!({ "value": value });
        if let Some(signal) = self
            .exit
            .and_then(|status| status.signal)
            .filter(|_| field == Field::ExitCode && earlier.is_none())
        {
            data["signal"] = signal.into();
        }
        Ok(data)
    }

    fn earlier_command(&self, number: u64, field: Field) -> Result<&Command> {
        if !matches!(field, Field::Command | Field::Output | Field::ExitCode | Field::Cwd) {
            return Err(Error::usage(
                "--command goes with `get command`, `output`, `exit-code` and `cwd`",
            ));
        }
        self.tracker.get(number).ok_or_else(|| {
            Error::usage(format!("there is no command {number}")).with_hint("`history` lists them")
        })
    }

    fn get_output(&self, command: Option<&Command>, get: &Get) -> Result<Value> {
        let Some(command) = command else { return Ok(json!({ "value": null })) };
        let whole = self.output_of(command)?;
        let output = match (get.head, get.tail, get.lines) {
            (Some(count), ..) => whole.lines(1..=count),
            (_, Some(count), _) => {
                whole.lines(whole.line_count().saturating_sub(count) + 1..=usize::MAX)
            }
            (.., Some(range)) => whole.lines(range.first..=range.last),
            _ => whole.into_owned(),
        };
        let gap = output.gap;
        let mut data = json!({ "value": output.render("") });
        if let Some(gap) = gap {
            data["truncated"] = true.into();
            data["omitted_bytes"] = gap.bytes.into();
        }
        if !self.tracker.is_finished(command) {
            data["running"] = true.into();
        }
        Ok(data)
    }

    fn history(&self) -> Value {
        let entry = |command: &Command| {
            json!({
                "number": command.number,
                "command": command.line,
                "exit_code": command.exit_code,
                "cwd": command.cwd,
                "duration_ms": self.tracker.duration(command).as_millis() as u64,
                "running": !self.tracker.is_finished(command),
            })
        };
        json!({ "commands": self.tracker.commands().map(entry).collect::<Vec<_>>() })
    }
}

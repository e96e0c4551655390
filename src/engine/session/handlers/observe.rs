//! What `codegen` and the agent must know of a session just before they pass input on.

use std::time::Duration;

use serde_json::json;

use super::Call;
use crate::engine::session::Session;
use crate::engine::session::commands::Phase;
use crate::engine::session::readiness::Settled;
use crate::protocol::{LastCommand, Moment, Reply, Waiting};
use crate::sys::{Activity, Scope};
use crate::term::Page;

/// Of a command's output, enough to choose a text from.
const OUTPUT_BYTES: usize = 2048;

impl Call {
    /// Answers once the program has settled, or after `patience` as things are then.
    pub(super) async fn observe(&self, patience: Duration) -> Reply {
        let check = |session: &mut Session, expired: bool| {
            let settled = session.settled();
            Ok((expired || settled.is_some()).then(|| session.moment(settled)))
        };
        Ok(json!(self.session.until(patience, check).await?).into())
    }
}

impl Session {
    fn moment(&self, settled: Option<Settled>) -> Moment {
        // First, since a program turns echo off before it reads.
        let waiting = self.waiting(settled);
        let view = self.terminal.view();
        let full_screen = view.screen.page() == Page::Alternate;
        let ms = |duration: Duration| duration.as_millis() as u64;
        Moment {
            waiting,
            text: view.text(false),
            full_screen,
            echo_is_off: self.asks_for_secret(),
            names_a_secret: !full_screen && self.names_a_secret(),
            command: self.tracker.latest().map(|command| LastCommand {
                number: command.number,
                line: command.line.clone(),
                exit_code: command.exit_code,
                output: self.output_of(command).map(|all| end_of(all.parts())).unwrap_or_default(),
            }),
            exit_code: self.exit.map(|status| status.code),
            since_input_ms: ms(self.last_input.elapsed()),
            answer_ms: ms(self.last_output.saturating_duration_since(self.last_input)),
        }
    }

    fn waiting(&self, settled: Option<Settled>) -> Waiting {
        match self.tracker.phase() {
            _ if self.exit.is_some() => Waiting::Exited,
            Phase::Prompt if settled.is_some() => Waiting::AtPrompt,
            _ if settled.is_some() => Waiting::ForInput,
            _ if self.pty.has_unread_input() => Waiting::No,
            Phase::Prompt => Waiting::AtPrompt,
            Phase::Continuation => Waiting::ForInput,
            Phase::Accepting | Phase::Returning | Phase::Drawing => Waiting::No,
            _ => match (self.pty.activity(Scope::Job), self.is_raw()) {
                (Activity::Reading(_), true) => Waiting::ForInput,
                (Activity::Busy | Activity::Asleep, false) => Waiting::No,
                // It may still be starting.
                (Activity::Unknown, false)
                    if self.tracker.phase() == Phase::Untracked && self.outbox.pushes() == 0 =>
                {
                    Waiting::No
                }
                _ => Waiting::Perhaps,
            },
        }
    }
}

fn end_of<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let last = parts.into_iter().filter(|part| !part.is_empty()).last().unwrap_or_default();
    last[last.floor_char_boundary(last.len().saturating_sub(OUTPUT_BYTES))..].into()
}

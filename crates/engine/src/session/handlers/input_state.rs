//! What `codegen` and the agent must know of a session just before they pass input on.

use std::time::Duration;

use shell_use_protocol::{GetInputState, Handle, InputState, LastCommand, Result, Waiting, millis};

use super::{Session, SessionHandler};
use crate::classifier::Activity;
use crate::session::commands::Phase;
use crate::session::readiness::names_a_secret;

/// Of a command's output, enough to choose a text from.
const OUTPUT_BYTES: usize = 2048;

impl Handle<GetInputState> for SessionHandler {
    async fn handle(&self, request: GetInputState) -> Result<InputState> {
        let check = |session: &mut Session, expired: bool| {
            let is_settled = session.readiness().finish_wait(false).is_some();
            Ok((expired || is_settled).then(|| input_state(session, is_settled)))
        };
        self.session.until(millis(request.timeout_ms), check).await
    }
}

fn input_state(session: &Session, is_settled: bool) -> InputState {
    let Session { terminal, process, commands, timer, .. } = session;
    let ms = |duration: Duration| duration.as_millis() as u64;
    InputState {
        // First, since a program turns echo off before it reads.
        waiting: waiting(session, is_settled),
        text: terminal.text(),
        full_screen: terminal.is_full_screen(),
        echo_is_off: process.asks_for_secret(),
        names_a_secret: !terminal.is_full_screen() && names_a_secret(process, terminal, commands),
        command: commands.latest().map(|command| LastCommand {
            number: command.number,
            line: command.line.clone(),
            exit_code: command.exit_code,
            output: commands.output(command).map_or(String::new(), |it| end_of(it.parts())),
        }),
        exit_code: process.exit_code(),
        since_input_ms: ms(timer.last_input().elapsed()),
        answer_ms: ms(timer.last_output().saturating_duration_since(timer.last_input())),
    }
}

fn waiting(Session { process, commands, input, .. }: &Session, is_settled: bool) -> Waiting {
    match commands.phase() {
        _ if process.has_exited() => Waiting::Exited,
        Phase::Prompt if is_settled => Waiting::AtPrompt,
        _ if is_settled => Waiting::ForInput,
        _ if process.pty().has_unread_input() => Waiting::No,
        Phase::Prompt => Waiting::AtPrompt,
        Phase::Continuation => Waiting::ForInput,
        Phase::Accepting | Phase::Returning | Phase::Drawing => Waiting::No,
        phase => match (process.current_activity(), process.is_raw()) {
            (Activity::Reading(_), true) => Waiting::ForInput,
            (Activity::Busy | Activity::Asleep | Activity::Stopped, false) => Waiting::No,
            // It may still be starting.
            (Activity::Unknown, false) if phase == Phase::Untracked && input.pushes() == 0 => {
                Waiting::No
            }
            _ => Waiting::Perhaps,
        },
    }
}

fn end_of<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let last = parts.into_iter().filter(|part| !part.is_empty()).last().unwrap_or_default();
    last[last.floor_char_boundary(last.len().saturating_sub(OUTPUT_BYTES))..].into()
}

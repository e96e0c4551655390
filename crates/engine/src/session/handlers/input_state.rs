//! What `codegen` and the agent must know of a session just before they pass input on.

use std::time::Duration;

use shell_use_protocol::{
    GetInputState, Handle, InputState, LastCommand, OutputLimit, Result, Waiting, millis,
};
use shell_use_support::files::with_plain_line_ends;

use super::handler::SessionHandler;
use crate::classifier::Activity;
use crate::session::commands::{CommandRecord, Phase};
use crate::session::output::OutputSource;
use crate::session::state::Session;
use crate::session::status::names_a_secret;

/// Of a command's output, enough to choose a text from.
const OUTPUT_BYTES: usize = 2048;

impl Handle<GetInputState> for SessionHandler {
    async fn handle(&self, request: GetInputState) -> Result<InputState> {
        let collector = self.collector(OutputLimit { max_output: 0 });
        let output = collector.clone();
        let check = move |session: &mut Session, expired: bool| {
            let is_settled = session.finish_wait(false).is_some();
            if !expired && !is_settled {
                return Ok(None);
            }
            if let Some(command) = session.commands.latest() {
                output.choose(end_of_output(session, command), None);
            }
            Ok(Some(input_state(session, is_settled)))
        };
        let mut state = self.session.until(millis(request.timeout_ms), check).await?;
        if let Some((command, output)) = state.command.as_mut().zip(collector.collect().await) {
            let text = with_plain_line_ends(&output.text);
            command.output =
                text[text.floor_char_boundary(text.len().saturating_sub(OUTPUT_BYTES))..].into();
        }
        Ok(state)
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
        echo_is_off: process.is_echo_off(),
        names_a_secret: names_a_secret(process, terminal, commands),
        has_input_pending: session.has_input_in_flight(),
        command: commands.latest().map(|command| LastCommand {
            number: command.number,
            line: command.line.clone(),
            exit_code: command.exit_code,
            output: String::new(),
        }),
        exit_code: process.exit_code(),
        since_input_ms: ms(timer.now() - timer.last_input()),
        answer_ms: ms(timer.last_output().saturating_duration_since(timer.last_input())),
    }
}

fn waiting(Session { process, commands, input, .. }: &Session, is_settled: bool) -> Waiting {
    match commands.phase() {
        _ if process.has_exited() => Waiting::Exited,
        Phase::Prompt if is_settled => Waiting::AtPrompt,
        _ if is_settled => Waiting::ForInput,
        _ if process.io().has_unread_input() => Waiting::No,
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

fn end_of_output(
    Session { commands, terminal, .. }: &Session,
    command: &CommandRecord,
) -> OutputSource {
    // Most of them may be escape sequences.
    OutputSource::new(
        commands.output(command, terminal).last_bytes(16 * OUTPUT_BYTES as u64),
        &terminal.log,
    )
}

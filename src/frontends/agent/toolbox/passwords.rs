//! A password prompt goes to the user, never to the model.

use std::collections::BTreeMap;

use regex::regex;
use tokio_util::sync::CancellationToken;

use super::Toolbox;
use crate::frontends::agent::consent::ConsentMode;
use crate::frontends::script::words;
use crate::frontends::tools::ToolOutput;
use crate::protocol::{InputOptions, InputState, SessionName, Waiting};
use crate::verbs::Verb;
use crate::verbs::input::{InputVerb, TextInput};

const SUBMIT_OPTIONS: InputOptions =
    InputOptions { wait: true, max_output: 16 << 10, timeout: None };
/// Hiding a shorter one would garble the output, and so give it away.
const MIN_HIDDEN_CHARS: usize = 4;
const UNANSWERED_NOTE: &str = "[The program asks for a password, which only the person may \
    type, and they have not. Cancel it with Ctrl+C, or `wait` for them to type it in the monitor.]";

#[derive(Default)]
pub struct Passwords {
    typed: Vec<String>,
    /// The screen that the user was last asked at, so that they are asked once.
    asked_at: BTreeMap<SessionName, String>,
}

pub fn is_prompt(state: &InputState) -> bool {
    // In raw mode only its text gives it away, and they may as well be a REPL's half-typed line.
    let ends_like_a_prompt = regex!(r"[:?：][\s*]*$").is_match(&state.text);
    // Some programs ask with echo on.
    let asks_with_echo = state.waiting == Waiting::ForInput
        && !state.full_screen
        && regex!(r"(?i)\bpass(word|phrase)\b[^\n?\[]*[:：]$").is_match(&state.text);
    state.waiting != Waiting::Exited
        && (state.echo_is_off || state.names_a_secret && ends_like_a_prompt || asks_with_echo)
}

impl Toolbox {
    /// Has the user answer each prompt in turn. Returns what the model may know of that.
    pub(super) fn answer_password_prompts(
        &mut self,
        session: &SessionName,
        cancel: &CancellationToken,
    ) -> Vec<String> {
        let mut notes = Vec::new();
        let is_waiting = |state: &InputState| is_prompt(state) && state.waiting != Waiting::No;
        while let Some(state) = self.sessions.input_state(session).filter(is_waiting) {
            let program = state.command.as_ref().and_then(|command| command.line.as_ref());
            let program = self
                .sessions
                .program(session)
                .or(program)
                .map_or("A program", String::as_str)
                .to_owned();
            let Some(password) = self.ask_for_password(session, &program, &state.text, cancel)
            else {
                notes.push(UNANSWERED_NOTE.into());
                break;
            };
            // It may have given up, or been answered in the monitor. A shell would then run this.
            if !self
                .sessions
                .input_state(session)
                .is_some_and(|now| is_waiting(&now) && now.text == state.text)
            {
                self.consent.display.warning("the prompt has gone, so nothing was sent");
                notes.push("[The password prompt has gone; look at the screen.]".into());
                continue;
            }
            let text = Some(password.clone().into());
            let submit =
                InputVerb::Submit(TextInput { text, stdin: false, options: SUBMIT_OPTIONS });
            self.passwords.asked_at.remove(session);
            self.passwords
                .typed
                .extend((password.chars().count() >= MIN_HIDDEN_CHARS).then_some(password));
            notes.push("[The person has typed the password. Then:]".into());
            notes.extend(
                ToolOutput::new(self.sessions.run(session, Verb::Input(submit), cancel)).texts,
            );
        }
        notes
    }

    fn ask_for_password(
        &mut self,
        session: &SessionName,
        program: &str,
        screen: &str,
        cancel: &CancellationToken,
    ) -> Option<String> {
        let was_asked = self
            .passwords
            .asked_at
            .insert(session.clone(), screen.into())
            .is_some_and(|s| s == screen);
        if was_asked || cancel.is_cancelled() || self.consent.mode == ConsentMode::DryRun {
            return None;
        }
        let prompt = screen.lines().last().unwrap_or_default();
        self.consent.display.warning(&format!("{program} asks for a secret: {prompt}"));
        let Some(user) = &mut self.consent.user else {
            let monitor = words::join(&["--session", session.as_str(), "monitor", "--interactive"]);
            self.consent.display.warning(&format!("type it in: shell-use {monitor}"));
            return None;
        };
        let password = user.secret("  Type it, unseen by the model, or press Enter to leave it: ");
        password.inspect_err(|_| cancel.cancel()).ok().filter(|password| !password.is_empty())
    }
}

impl Passwords {
    /// For a program that prints what it was given.
    pub fn redact(&self, text: &mut String) {
        for password in &self.typed {
            *text = text.replace(password, "[password]");
        }
    }
}

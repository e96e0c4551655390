//! A password prompt goes to the user, never to the model.

use std::collections::BTreeMap;

use regex::regex;
use shell_use_protocol::{InputOptions, InputState, SessionName, Waiting};

use super::Toolbox;
use crate::frontends::agent::consent::ConsentMode;
use crate::frontends::agent::display;
use crate::frontends::tools::terminal;
use crate::verbs::Verb;
use crate::verbs::input::{InputVerb, TextInput};
use shell_use_support::words;

const SUBMIT: InputOptions = InputOptions { wait: true, ..InputOptions::DEFAULT };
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
    // In raw mode only its text gives it away, and that may as well be a REPL's half-typed line.
    let ends_like_a_prompt = !state.full_screen && regex!(r"[:?：][\s*]*$").is_match(&state.text);
    // Some programs ask with echo on.
    let asks_with_echo = state.waiting == Waiting::ForInput
        && !state.full_screen
        && regex!(r"(?i)\bpass(word|phrase)\b[^\n?\[]*[:：]$").is_match(&state.text);
    state.waiting != Waiting::Exited
        && (state.echo_is_off || state.names_a_secret && ends_like_a_prompt || asks_with_echo)
}

impl Toolbox {
    /// Has the user answer each prompt in turn. Returns what the model may know of that.
    pub(super) fn answer_password_prompts(&mut self, session: &SessionName) -> Vec<String> {
        let mut notes = Vec::new();
        let is_waiting = |state: &InputState| is_prompt(state) && state.waiting != Waiting::No;
        while let Some(state) = self.sessions.input_state(session).filter(is_waiting) {
            let Some(password) = self.ask_for_password(session, &state) else {
                notes.push(UNANSWERED_NOTE.into());
                break;
            };
            // It may have given up, or been answered in the monitor. A shell would then run this.
            let now = self.sessions.input_state(session);
            if !now.is_some_and(|now| is_waiting(&now) && now.text == state.text) {
                display::warning("the prompt has gone, so nothing was sent");
                notes.push("[The password prompt has gone; look at the screen.]".into());
                continue;
            }
            self.passwords.asked_at.remove(session);
            self.passwords.typed.push(password.clone());
            let input = TextInput::new(password, SUBMIT);
            let result =
                self.sessions.run(session, Verb::Input(InputVerb::Submit(input)), &self.cancel);
            notes.push("[The person has typed the password. Then:]".into());
            notes.extend(terminal::output(result, &self.built_in).texts);
        }
        notes
    }

    fn ask_for_password(&mut self, session: &SessionName, state: &InputState) -> Option<String> {
        let previous = self.passwords.asked_at.insert(session.clone(), state.text.clone());
        let was_asked = previous.as_ref() == Some(&state.text);
        if was_asked || self.cancel.is_cancelled() || self.consent.mode == ConsentMode::DryRun {
            return None;
        }
        let command = state.command.as_ref().and_then(|command| command.line.as_ref());
        let program =
            self.sessions.program(session).or(command).map_or("A program", String::as_str);
        let prompt = state.text.lines().last().unwrap_or_default();
        display::warning(&format!("{program} asks for a secret: {prompt}"));
        let Some(user) = &mut self.consent.user else {
            let monitor = words::join(&["--session", session.as_str(), "monitor", "--interactive"]);
            display::warning(&format!("type it in: shell-use {monitor}"));
            return None;
        };
        let password =
            user.secret("  Type it (the model will not see it), or press Enter to skip: ");
        password.inspect_err(|_| self.cancel.cancel()).ok().filter(|password| !password.is_empty())
    }
}

impl Passwords {
    /// For a program that prints what it was given.
    pub fn redact(&self, text: &mut String) {
        for password in self.typed.iter().filter(|it| it.chars().count() >= MIN_HIDDEN_CHARS) {
            *text = text.replace(password, "[password]");
        }
    }
}

//! A password prompt goes to the person, never to the model.

use std::collections::BTreeMap;

use regex::regex;
use tokio_util::sync::CancellationToken;

use super::sessions::Sessions;
use crate::frontends::agent::gate::{Gate, Mode};
use crate::frontends::agent::person::Typed;
use crate::frontends::script::words;
use crate::frontends::tools::{Call, Reply};
use crate::protocol::{InputState, SessionName, Waiting};

/// Hiding a shorter one would garble the output, and so give it away.
const MIN_HIDDEN_CHARS: usize = 4;
const NOT_FOR_THE_MODEL: &str = "[The program asks for a password, which only the person may \
    type, and they have not. Cancel it with Ctrl+C, or `wait` for them to type it in the monitor.]";

#[derive(Default)]
pub struct Passwords {
    typed: Vec<String>,
    /// The screen that the person was last asked at, so that they are asked once.
    asked_at: BTreeMap<SessionName, String>,
}

pub fn is_asked_for(moment: &InputState) -> bool {
    // In raw mode only its words give it away, and they may as well be a REPL's half-typed line.
    let ends_like_a_prompt = regex!(r"[:?：][\s*]*$").is_match(&moment.text);
    // Some programs ask with echo on.
    let asks_openly = moment.waiting == Waiting::ForInput
        && !moment.full_screen
        && regex!(r"(?i)\bpass(word|phrase)\b[^\n?\[]*[:：]$").is_match(&moment.text);
    moment.waiting != Waiting::Exited
        && (moment.echo_is_off || moment.names_a_secret && ends_like_a_prompt || asks_openly)
}

impl Passwords {
    /// Has the person answer each prompt in turn. Returns what the model may know of that.
    pub fn attend(
        &mut self,
        session: &SessionName,
        sessions: &mut Sessions,
        gate: &mut Gate,
        cancel: &CancellationToken,
    ) -> Vec<String> {
        let mut told = Vec::new();
        let waits = |moment: &InputState| is_asked_for(moment) && moment.waiting != Waiting::No;
        while let Some(moment) = sessions.observe(session).filter(waits) {
            let asker = moment.command.as_ref().and_then(|command| command.line.as_ref());
            let asker = sessions.program(session).or(asker).map_or("A program", String::as_str);
            let Some(password) = self.ask(session, asker, &moment.text, gate, cancel) else {
                told.push(NOT_FOR_THE_MODEL.into());
                break;
            };
            // It may have given up, or been answered in the monitor. A shell would then run this.
            if !sessions.observe(session).is_some_and(|now| waits(&now) && now.text == moment.text)
            {
                gate.display.warning("the prompt has gone, so nothing was sent");
                told.push("[The password prompt has gone; look at the screen.]".into());
                continue;
            }
            let submit = Call {
                path: vec!["submit".into()],
                options: vec!["--wait".into()],
                operands: vec![password.clone()],
                session: None,
            };
            self.asked_at.remove(session);
            self.typed.extend((password.chars().count() >= MIN_HIDDEN_CHARS).then_some(password));
            told.push("[The person has typed the password. Then:]".into());
            told.extend(Reply::of(sessions.run(session, &submit, cancel)).texts);
        }
        told
    }

    fn ask(
        &mut self,
        session: &SessionName,
        asker: &str,
        screen: &str,
        gate: &mut Gate,
        cancel: &CancellationToken,
    ) -> Option<String> {
        let was_asked =
            self.asked_at.insert(session.clone(), screen.into()).is_some_and(|s| s == screen);
        if was_asked || cancel.is_cancelled() || gate.mode == Mode::DryRun {
            return None;
        }
        let prompt = screen.lines().last().unwrap_or_default();
        gate.display.warning(&format!("{asker} asks for a secret: {prompt}"));
        let Some(person) = &mut gate.person else {
            let monitor = words::join(&["--session", session.as_str(), "monitor", "--interactive"]);
            gate.display.warning(&format!("type it in: shell-use {monitor}"));
            return None;
        };
        match person.secret("  Type it, unseen by the model, or press Enter to leave it: ") {
            Typed::Line(password) => Some(password).filter(|password| !password.is_empty()),
            Typed::Interrupt | Typed::End => {
                cancel.cancel();
                None
            }
        }
    }

    /// For a program that prints what it was given.
    pub fn hide_in(&self, text: &mut String) {
        for password in &self.typed {
            *text = text.replace(password, "[password]");
        }
    }
}

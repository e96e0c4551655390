//! Keeps an answer from going to anything but the question that its caller was shown.

use shell_use_protocol::{Code, Error, quote};
use shell_use_sys::ProcessSample;

use crate::classifier::Activity;
use crate::session::place::last_command;
use crate::session::status::Readiness;
use crate::shell::{Foreground, hosts_a_shell};

pub struct OpenQuestion {
    /// The number of the command that asks.
    command: u64,
    prompt: String,
    /// Some of the answer has been typed, and stands after the prompt.
    pub is_answered_in_part: bool,
    is_login: bool,
}

impl OpenQuestion {
    /// `None` if no tracked command has the terminal.
    pub fn current(now: &Readiness) -> Option<Self> {
        let (command, prompt) = (now.commands.running()?, now.terminal.cursor_line());
        Some(Self { command, prompt, is_answered_in_part: false, is_login: false })
    }

    /// The same for a command such as `ssh HOST` that has yet to connect. What is sent now is meant
    /// for its shell, and must not run here if the login fails.
    pub fn of_login(now: &Readiness) -> Option<Self> {
        let argv = last_command(now.commands.current()?.line.as_deref()?);
        let is_login = matches!(Foreground::of(&argv), Foreground::Relay(_))
            && hosts_a_shell(&argv, "")
            && !now.process.is_raw()
            && !now.commands.feeds_a_raw_program();
        Some(Self { is_login, ..Self::current(now).filter(|_| is_login)? })
    }

    pub fn has_ended(&self, now: &Readiness) -> bool {
        now.commands.running() != Some(self.command)
    }

    /// The same if the screen shows a question that is newer than the last input, whoever reads it.
    pub fn showing(now: &Readiness) -> Option<Self> {
        let question = Self::current(now)?;
        let is_new = now.timer.last_output() > now.timer.last_input();
        let looks_like_one = !question.prompt.is_empty() && now.asks_for_secret()
            || !now.terminal.is_full_screen() && now.terminal.shows_question();
        // A program that is only asleep has merely left its line unfinished.
        let sleeps = || {
            let job = now.process.sample(false).unwrap_or_default();
            let mut waits = job.iter().flat_map(ProcessSample::wake_sources);
            !now.process.is_echo_off() && waits.any(|wait| wait.is_sleep)
        };
        (is_new && looks_like_one && !sleeps()).then_some(question)
    }

    /// `None` until the next probe.
    pub fn has_gone(&self, now: &Readiness) -> Option<bool> {
        if self.has_ended(now) {
            return Some(true);
        }
        // A program that takes keys may redraw its question, or look for them without blocking.
        if now.process.may_be_raw() {
            return Some(false);
        }
        // A countdown is still the same question.
        let words = |line: &str| line.replace(|c: char| !c.is_alphabetic(), "");
        let shown = words(&now.terminal.cursor_line());
        let is_another = !shown.is_empty() && shown != words(&self.prompt);
        Some(now.process.activity()? == Activity::Asleep || is_another && !self.is_answered_in_part)
    }

    pub fn refusal(&self, now: &Readiness) -> Error {
        if self.is_login {
            let message = "not run: the login that this line was waiting for has ended";
            let error = now.terminal.failure(Code::NotRun, message);
            return error.with_hint("if it was meant for this shell, send it again");
        }
        let prompt = match self.prompt.as_str() {
            "" => String::new(),
            prompt => format!(" {}", quote(prompt)),
        };
        let message =
            format!("nothing was sent: the question{prompt} is no longer waiting for an answer");
        let error = now.terminal.failure(Code::InputRefused, message);
        error.with_hint("if this was not meant as the answer, send it again")
    }
}

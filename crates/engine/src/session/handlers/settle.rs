//! Waiting for what comes of an input: `--wait`, `--diff`, `--until` and `--fail-on`.

use std::time::Duration;

use shell_use_media::render;
use shell_use_protocol::{
    Code, ErrorData, ExecStatus, InputOptions, InputResult, Result, ScreenText, Settled,
};
use shell_use_term::{Page, Screen};

use super::follow::{check_delivery, describe_question};
use super::handler::timed_out;
use crate::classifier::Policy;
use crate::session::commands::{CommandOrigin, CommandRecord, Phase, Tracker};
use crate::session::events::Job;
use crate::session::handlers::follow::CONT_ADVICE;
use crate::session::input::{Destination, Receipt, SendStatus};
use crate::session::output::OutputCollector;
use crate::session::output_watcher::{OutputWatcher, PatternMatch, WatchedOutput};
use crate::session::state::Session;
use crate::session::status::{PAUSED_OUTPUT, Settlement};
use crate::session::unread_output::Since;

pub struct InputFollower {
    pub options: InputOptions,
    pub timeout: Duration,
    pub watcher: OutputWatcher,
    pub output: OutputCollector,
    /// Without one, it waits for whatever was sent last.
    pub receipt: Option<Receipt>,
    /// The screen before the input.
    pub before: Option<Screen>,
}

/// The command that an input has to do with.
#[derive(Clone, Copy, Default)]
struct OwnCommand {
    number: Option<u64>,
    /// Another caller's has come after it.
    is_followed: bool,
    /// It was running before the input.
    is_answered: bool,
}

impl InputFollower {
    pub fn step(&mut self, session: &mut Session, expired: bool) -> Result<Option<InputResult>> {
        let wants_text = self.watcher.wanted.is_some();
        let policy = if wants_text { Policy::UNTIL } else { Policy::STEP };
        let mut settlement = match wants_text {
            true => session.readiness().settled_under(&policy),
            false => session.finish_wait(expired),
        };
        let latest = session.commands.latest().map(|command| command.number);
        let own = match self.receipt.as_ref().map(|it| (it.status(), it.destination())) {
            None => Some(OwnCommand { number: latest, ..OwnCommand::default() }),
            Some((SendStatus::Failed(error), _)) => return Err(error),
            Some((SendStatus::Sent, to)) => Some(own_command(&session.commands, to)),
            Some(_) => None,
        };
        let output = own.and_then(|own| watched_output(session, own));
        let own = own.unwrap_or_default();
        if own.is_followed {
            let reason = "the command has ended, and another has started".into();
            settlement = Some(Settlement { settled: Settled::Prompt, reason });
        }
        if settlement.is_none() && session.readiness().is_output_paused() {
            return Err(session
                .terminal
                .failure(Code::NotMet, format!("the program {PAUSED_OUTPUT}")));
        }
        let is_last = expired || settlement.is_some();
        let found = output.and_then(|output| self.watcher.search(session, output, is_last));
        if found.is_none() && !is_last {
            return Ok(None);
        }
        let command = own.number.and_then(|number| session.commands.get(number));
        if self.receipt.is_some() {
            command.map_or(Ok(()), check_delivery)?;
        }
        let settled = settlement.as_ref().map(|it| it.settled);
        let mut result = self.result(session, settled, own, found.is_some());
        session.input.check_lost()?;
        self.note_returned(session, own, settled, is_last && found.is_none());
        found.iter().for_each(|it| session.note_match_reported(&it.found));
        result.reason = match (settlement, &found) {
            (Some(settlement), _) => settlement.reason,
            (None, Some(found)) => found.describe(),
            (None, None) => format!("the program {}", session.readiness().doing(&policy)),
        };
        self.judge(session, result, found).map(Some)
    }

    fn judge(
        &self,
        session: &mut Session,
        mut result: InputResult,
        found: Option<PatternMatch>,
    ) -> Result<InputResult> {
        result.status = (!self.watcher.is_empty()).then_some(match result.settled {
            _ if found.as_ref().is_some_and(|it| !it.is_failure) => ExecStatus::Matched,
            Some(Settled::Prompt | Settled::Exit) => ExecStatus::Completed,
            Some(Settled::Input | Settled::Quiet) => ExecStatus::NeedsInput,
            Some(Settled::Stopped) | None => ExecStatus::Running,
        });
        let wanted = self.watcher.wanted.as_ref().filter(|_| found.is_none());
        let unmet = wanted.cloned().unwrap_or_default();
        let error = match (&found, result.settled) {
            (Some(found), _) => found.error(),
            (None, None) => {
                let running = session.commands.describe_running();
                let doing = result.reason.trim_start_matches("the program ");
                let message = format!("{}: {running}, and {doing}{unmet}", timed_out(self.timeout));
                Some(session.terminal.failure(Code::Timeout, message))
            }
            _ if wanted.is_none() => None,
            (_, Some(settled @ (Settled::Input | Settled::Quiet))) => {
                let guess = settled == Settled::Quiet;
                Some(Code::NeedsInput.error(describe_question(session.readiness(), guess, &unmet)))
            }
            (_, Some(Settled::Stopped)) => {
                Some(Code::CommandFailed.error(format!("it is stopped{unmet}; {CONT_ADVICE}")))
            }
            _ => Some(match result.exit_code {
                Some(code) => (if code == 0 { Code::NotMet } else { Code::CommandFailed })
                    .error(format!("it has ended with exit code {code}{unmet}")),
                None => Code::NotMet.error(format!("{}{unmet}", result.reason)),
            }),
        };
        result.r#match = found.map(|it| it.found);
        let Some(mut error) = error else { return Ok(result) };
        error.screen = error.screen.or(result.alt_screen.then(|| session.terminal.text()));
        Err(error.with_data(ErrorData::Input(result)))
    }

    /// `is_plain_end` says that no text has matched.
    fn note_returned(
        &self,
        session: &mut Session,
        own: OwnCommand,
        settled: Option<Settled>,
        is_plain_end: bool,
    ) {
        let job = own.number.map_or(Job::Program, Job::Command);
        // Output from before an answer is no part of its result, and must not be skipped.
        let is_whole = own.number.is_some() && !own.is_answered
            || session.terminal.unread().input_follows_returned();
        match settled {
            _ if own.is_followed || !is_whole => {}
            // Without `--json`, a timeout shows only the screen.
            None if is_plain_end => {}
            _ if self.watcher.is_empty() => session.mark_returned(),
            _ => session.note_returned(job),
        }
        match settled {
            Some(Settled::Prompt) => {
                session.events.note_reported(|it| it == job && it != Job::Program)
            }
            Some(Settled::Exit) => {
                session.events.note_reported(|it| it == job || it == Job::Program)
            }
            Some(Settled::Input | Settled::Quiet) => session.note_question_reported(),
            _ => {}
        }
        if settled == Some(Settled::Input) {
            session.note_question();
        }
    }

    fn result(
        &self,
        session: &mut Session,
        settled: Option<Settled>,
        own: OwnCommand,
        has_match: bool,
    ) -> InputResult {
        let Session { terminal, commands, process, .. } = &*session;
        let (view, command) = (terminal.view(), own.number.and_then(|number| commands.get(number)));
        let ended = matches!(settled, Some(Settled::Prompt | Settled::Exit));
        // An answer gives what has come since, which is lost once another input has been sent.
        let whole =
            command.filter(|_| (ended || has_match) && (own.is_followed || !own.is_answered));
        let is_over = |command: &&CommandRecord| commands.is_finished(command);
        let end =
            settled == Some(Settled::Prompt) || has_match && command.filter(is_over).is_some();
        match whole {
            _ if self.options.diff && view.screen.page() == Page::Alternate => {}
            Some(command) => self.output.choose(session.output_of(command), Some(command.number)),
            None => self.output.choose(
                terminal.output_since(Since::Input, end.then(|| commands.output_end())),
                None,
            ),
        }
        let exit_code = match (settled, command) {
            (Some(Settled::Exit), _) => session.last_exit_code(),
            // The code of an earlier command is not this input's.
            (Some(Settled::Prompt), Some(command)) => command.exit_code,
            _ => command.filter(|_| has_match).and_then(|command| command.exit_code),
        };
        let stopped = settled == Some(Settled::Stopped)
            || !own.is_followed && command.is_some_and(|it| session.has_only_stopped(it));
        let has_read = own.is_answered || settled == Some(Settled::Exit) && self.receipt.is_some();
        let has_ended = ended || command.as_ref().is_some_and(is_over);
        let secret = !process.has_exited() && session.readiness().asks_for_secret();
        let scrolled_off = terminal.scrolled_off(&view, self.options.limit().max_output);
        let (text, screen) = (view.text(false), view.screen.into_owned());
        let alt_screen = screen.page() == Page::Alternate;
        let is_waiting = matches!(settled, Some(Settled::Input | Settled::Quiet));
        if alt_screen && is_waiting && !session.process.observer.has_had_input() {
            session.recorder.ready();
        }
        let emphasis = self.before.as_ref().map(|before| render::emphasis_change(before, &screen));
        let screen = match self.options.diff {
            true => session.terminal.return_diff(screen, text),
            false => {
                // Without `--json` only a full screen is printed, so the caller may lack any other.
                session.terminal.set_returned_screen(alt_screen.then_some(screen));
                ScreenText { text, ..ScreenText::default() }
            }
        };
        InputResult {
            settled,
            reason: String::new(),
            output: String::new(),
            truncated: false,
            invalid_utf8: false,
            exit_code,
            ended: has_read && has_ended && !stopped,
            stopped,
            secret,
            alt_screen,
            scrolled_off,
            program_status: session.program_status(),
            status: None,
            r#match: None,
            screen: ScreenText { emphasis: emphasis.unwrap_or_default(), ..screen },
        }
    }
}

/// `None` while the input has only reached a shell's line editor.
fn watched_output(session: &Session, own: OwnCommand) -> Option<WatchedOutput> {
    let is_program = matches!(session.commands.phase(), Phase::Untracked | Phase::Starting);
    let job = own.number.map(Job::Command).or(is_program.then_some(Job::Program))?;
    let starts_job = own.number.is_some() && !own.is_answered;
    Some(WatchedOutput { job, since: if starts_job { Since::Returned } else { Since::Input } })
}

/// The last command that an input started or went to.
fn own_command(commands: &Tracker, destination: Destination) -> OwnCommand {
    let number = destination.command.filter(|&number| commands.get(number).is_some());
    let mut own = OwnCommand { number, is_followed: false, is_answered: destination.is_answer };
    for command in (destination.next_command..).map_while(|number| commands.get(number)) {
        if command.origin == CommandOrigin::Submitted {
            return OwnCommand { is_followed: own.number.is_some(), ..own };
        }
        let is_answered = command.origin == CommandOrigin::Continued;
        own = OwnCommand { number: Some(command.number), is_answered, is_followed: false };
    }
    own
}

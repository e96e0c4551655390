//! Whether the shell is at rest, and what the classifier says of the program.

use shell_use_protocol::{Settled, Shell, millis};
use shell_use_sys as sys;
use tokio::time::Instant;

use super::commands::{EditorLine, Phase, Tracker};
use super::input::QueueStatus;
use super::log::TrafficLog;
use super::probe::ProbeResult;
use super::{Process, SessionTerminal, Timer};
use crate::classifier::timing::{ANIMATION, FRAME, Millis, SECOND, SPINNER_STEP};
use crate::classifier::{
    Activity, Evidence, InputKind, Policy, ProgramState, Reason, TerminalEvidence, TerminalReader,
    Verdict, classify,
};
use crate::shell::Foreground;

/// In raw mode, as through ssh, only its words give a password prompt away.
const SECRET_WORDS: [&str; 2] = ["password", "passphrase"];

/// Why a wait has ended.
pub struct Settlement {
    pub settled: Settled,
    pub reason: String,
}

impl Settlement {
    fn new(settled: Settled, reason: impl ToString) -> Option<Self> {
        Some(Self { settled, reason: reason.to_string() })
    }
}

/// The parts of a session that tell. Asking may set the timer, or schedule a probe.
pub struct Readiness<'a> {
    pub process: &'a mut Process,
    pub terminal: &'a SessionTerminal,
    pub commands: &'a mut Tracker,
    pub timer: &'a mut Timer,
    pub log: &'a mut TrafficLog,
    pub input: QueueStatus,
}

impl Readiness<'_> {
    /// Whether the shell is at its prompt, with nothing on its way to it.
    pub fn is_ready(&mut self) -> bool {
        self.input.is_empty && self.shell_is_at_rest() && self.commands.phase() == Phase::Prompt
    }

    /// The same without waiting for a probe.
    pub fn seems_ready(&self) -> bool {
        let at_prompt = matches!(self.commands.phase(), Phase::Prompt | Phase::Drawing);
        at_prompt && self.input.is_empty && !self.process.has_exited()
    }

    /// Whether the shell waits at its prompt, or for the rest of a line, with all input taken.
    pub fn shell_is_at_rest(&mut self) -> bool {
        if self.process.has_exited() {
            return false;
        }
        match (self.commands.phase(), self.commands.line()) {
            (Phase::Untracked | Phase::Starting | Phase::Running, _) => return false,
            (Phase::Prompt | Phase::Continuation, EditorLine::Empty | EditorLine::Typed) => {
                return true;
            }
            (Phase::Prompt | Phase::Continuation | Phase::Drawing, line) => {
                let silence = if line == EditorLine::Empty { 0 } else { FRAME };
                if !self.editor_is_reading(silence) {
                    return false;
                }
            }
            // The prompt's mark was lost, or the editor has none for an unfinished line.
            (Phase::Returning | Phase::Accepting, _) => {
                let reading = match self.process.activity() {
                    Some(Activity::Reading(_)) => true,
                    // fish 4 draws no new prompt after Ctrl+C.
                    Some(Activity::Unknown) => {
                        self.commands.current().is_none()
                            && self.terminal.modes().bracketed_paste
                            && self.editor_is_reading(SPINNER_STEP)
                    }
                    _ => false,
                };
                if !(reading
                    && self.process.is_raw()
                    && !self.input.is_sending
                    && self.timer.is_silent_for(millis(SPINNER_STEP)))
                {
                    return false;
                }
            }
        }
        self.commands.found_at_rest(self.terminal);
        self.commands.phase() != Phase::Running
    }

    /// An editor that something else could wake must have been silent for `silence`.
    pub fn editor_is_reading(&mut self, silence: Millis) -> bool {
        self.wants_input(&Policy::editor(silence)).is_some()
    }

    fn evidence(&mut self, ProbeResult { job, is_relay }: ProbeResult) -> Evidence {
        let is_tracked = matches!(self.commands.phase(), Phase::Starting | Phase::Running);
        let may_be_unread = matches!(job.activity, Activity::Asleep | Activity::Unknown);
        let terminal = TerminalEvidence {
            relay: is_relay,
            unread_input: self.input.is_sending
                || may_be_unread && self.process.pty().has_unread_input(),
            mid_update: self.terminal.is_mid_update(),
            end_is_marked: is_tracked && !(is_relay && self.untracked_relay().is_some()),
            is_builtin: is_tracked && self.process.is_in_foreground(),
            ..TerminalEvidence::of(self.process.pty().discipline())
        };
        let mut evidence =
            self.process.observer().evidence(job, terminal, self.timer.last_traffic());
        if self.input.ended_with_escape {
            evidence.input.kind = InputKind::Escape;
        }
        evidence
    }

    /// `None` until the session has probed.
    pub fn verdict(&mut self, policy: &Policy) -> Option<Verdict> {
        let result = self.process.probe().request()?.clone();
        let evidence = self.evidence(result);
        let verdict = classify(&evidence, policy);
        if policy.reader_silence.is_none() {
            self.log.verdict(&verdict, &evidence);
        }
        if let Some(delay) = verdict.recheck {
            self.timer.has_passed(Instant::now() + millis(delay + 1));
        }
        Some(verdict)
    }

    /// Asks the kernel at once, for a caller that cannot wait for a probe. A relay counts as a reader.
    pub fn verdict_now(&mut self, policy: &Policy) -> Verdict {
        let had_input = self.process.pty().has_unread_input();
        let sample = self.process.sample(self.commands.phase() == Phase::Prompt);
        let job = self.process.observer().job(sample.as_deref(), had_input, self.terminal);
        let is_relay =
            self.process.pty().foreground().is_some_and(|pid| self.process.is_relay(pid));
        classify(&self.evidence(ProbeResult { job, is_relay }), policy)
    }

    /// The verdict, if that is that the program waits for input or seems to.
    pub fn wants_input(&mut self, policy: &Policy) -> Option<Verdict> {
        self.verdict(policy).filter(Verdict::wants_input)
    }

    /// Whether a thread watches the terminal, whatever else the job does.
    pub fn is_reading(&mut self) -> bool {
        matches!(self.process.activity(), Some(Activity::Reading(_)))
    }

    /// The job's reader, if the kernel says that it waits.
    pub fn reader(&mut self, policy: &Policy) -> Option<TerminalReader> {
        let Activity::Reading(reader) = self.process.activity()? else { return None };
        self.verdict(policy)?.is_waiting().then_some(reader)
    }

    /// Why the program will do no more until it gets input, if that is so.
    pub fn settled(&mut self) -> Option<Settlement> {
        self.settled_under(&Policy::STEP)
    }

    pub fn settled_under(&mut self, policy: &Policy) -> Option<Settlement> {
        if self.process.has_exited() {
            return Settlement::new(Settled::Exit, "the program has exited");
        }
        if !self.input.is_empty {
            return None;
        }
        match (self.shell_is_at_rest(), self.commands.phase()) {
            (true, Phase::Prompt) => Settlement::new(Settled::Prompt, "the shell is at its prompt"),
            (true, Phase::Continuation) => {
                Settlement::new(Settled::Input, "the shell waits for the rest of the line")
            }
            (_, phase) if phase.runs_a_program() => {
                let verdict = self.verdict(policy)?;
                // A shell takes the terminal back from a job that has stopped.
                let is_final = verdict.state != ProgramState::Stopped || self.stays_stopped();
                Settlement::new(verdict.settled().filter(|_| is_final)?, verdict)
            }
            _ => None,
        }
    }

    /// Whether the stopped job has been so for longer than its shell would take to notice.
    pub fn stays_stopped(&mut self) -> bool {
        let since = self.process.probe().stopped_since();
        self.process.is_in_foreground()
            || since.is_some_and(|since| self.timer.has_passed(since + millis(SPINNER_STEP)))
    }

    /// The same for a wait that tells its caller. When it has `expired`, a program that takes keys
    /// and has long been drawing is given up on with a guess, since its spinner may never stop.
    pub fn finish_wait(&mut self, expired: bool) -> Option<Settlement> {
        let settlement = self.settled().or_else(|| {
            let (evidence, verdict) = expired.then(|| self.recent_verdict(&Policy::STEP))?;
            let is_endless = matches!(verdict.reason, Reason::Drawing | Reason::Progress)
                && evidence.terminal.raw
                && evidence.input.age >= ANIMATION;
            Settlement::new(Settled::Quiet, verdict).filter(|_| is_endless && self.input.is_empty)
        })?;
        self.process.observer().note_done(settlement.settled == Settled::Input);
        Some(settlement)
    }

    fn recent_verdict(&mut self, policy: &Policy) -> (Evidence, Verdict) {
        let recent = self.process.probe().recent();
        let evidence = self.evidence(recent);
        let verdict = classify(&evidence, policy);
        (evidence, verdict)
    }

    /// What the program has been doing, for a wait whose time is up. It follows "the program".
    pub fn doing(&mut self, policy: &Policy) -> String {
        match self.commands.phase() {
            _ if !self.input.is_empty => Reason::UnreadInput.to_string(),
            phase if !phase.runs_a_program() => "has not returned to its prompt".into(),
            _ => match self.recent_verdict(policy) {
                (evidence, _) if evidence.job.activity == Activity::Busy && self.is_printing() => {
                    Reason::Drawing.to_string()
                }
                (_, verdict) => verdict.reason.to_string(),
            },
        }
    }

    fn is_printing(&self) -> bool {
        self.timer.last_output() > self.timer.last_input()
            && self.timer.last_output().elapsed() < millis(SPINNER_STEP)
    }

    /// The name of the program that carries submitted lines to a shell elsewhere.
    fn untracked_relay(&self) -> Option<String> {
        match Foreground::of(&sys::command_line(self.process.pty().foreground()?)) {
            Foreground::Relay(name)
                if self.process.is_raw() && self.commands.feeds_a_raw_program() =>
            {
                Some(name)
            }
            _ => None,
        }
    }

    /// What to add to the advice on a prompt that may be that of an untracked shell elsewhere.
    pub fn relay_advice(&self) -> &'static str {
        let is_untracked =
            |&pid: &u32| self.process.is_relay(pid) && !self.process.is_tracked_shell(pid);
        match self.process.pty().foreground().filter(is_untracked) {
            Some(_) if !self.process.asks_for_secret() => {
                "; if that is a remote shell's prompt, `integrate` lets `exec` work there"
            }
            _ => "",
        }
    }

    /// Says so if a prompt that carries none of our marks is waiting, so no command will end.
    pub fn untracked_prompt(&mut self) -> Option<String> {
        let pid = match self.process.activity()? {
            Activity::Reading(_) => self.reader(&Policy::PROMPT)?.pid,
            Activity::Unknown => {
                if let Some(relay) = self.untracked_relay() {
                    // Long enough for `exit` to cross a network.
                    let silent = self.timer.is_silent_for(millis(SECOND));
                    return silent.then(|| format!("commands inside {relay} are not tracked"));
                }
                self.wants_input(&Policy::PROMPT).and(self.process.pty().foreground())?
            }
            _ => return None,
        };
        let argv = sys::command_line(pid);
        let Foreground::InteractiveShell(name) = Foreground::of(&argv) else { return None };
        if !self.process.is_tracked_shell(pid) {
            return Some(format!("commands in this nested {name} are not tracked"));
        }
        // In these two, one command can remove both our hooks and our prompt.
        let fragile = matches!(self.commands.shell(), Some(Shell::Bash | Shell::Zsh));
        (fragile && self.terminal.modes().bracketed_paste).then(|| {
            "the shell is editing a line but has not ended the command: either the command runs \
             `read -e` or `vared`, or it removed shell-use's prompt hooks, so commands are not \
             tracked"
                .into()
        })
    }

    /// Whether the reader is a shell of its own, where lines are commands that nothing marks.
    pub fn is_nested_shell(&mut self) -> bool {
        let Some(Activity::Reading(TerminalReader { pid, .. })) = self.process.activity() else {
            return false;
        };
        matches!(Foreground::of(&sys::command_line(pid)), Foreground::InteractiveShell(_))
            && !self.process.is_tracked_shell(pid)
    }
}

pub fn names_a_secret(process: &Process, terminal: &SessionTerminal, commands: &Tracker) -> bool {
    let line = terminal.cursor_line().to_lowercase();
    matches!(commands.phase(), Phase::Running | Phase::Untracked)
        && process.may_be_raw()
        && SECRET_WORDS.iter().any(|word| line.contains(word))
}

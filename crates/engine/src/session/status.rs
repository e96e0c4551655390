//! What the shell and the program are doing. Asking changes nothing, but it does tell the machine
//! which time or sample the answer depends on.

use shell_use_protocol::{ActivityKind, Settled, Shell, millis};

use super::commands::{EditorLine, Phase, Tracker};
use super::probe::ProbeResult;
use super::process::Process;
use super::terminal::SessionTerminal;
use super::timer::Timer;
use crate::classifier::timing::{ANIMATION, FRAME, LONG_PAUSE, Millis, SECOND, SPINNER_STEP};
use crate::classifier::{
    Activity, Evidence, InputKind, Policy, ProgramState, Reason, TerminalEvidence, TerminalReader,
    Verdict, classify,
};
use crate::observer::signs;
use crate::shell::Foreground;

/// In raw mode, as through ssh, only its words give a password prompt away.
const SECRET_WORDS: [&str; 2] = ["password", "passphrase"];

/// It follows "the program".
pub const PAUSED_OUTPUT: &str =
    "cannot print, since Ctrl+S has paused its output; `press Ctrl+Q` resumes it";

/// Why a wait has ended.
pub struct Settlement {
    pub settled: Settled,
    pub reason: String,
}

/// `settled`, `exec`'s `status`, `activity` and `waiting_for_input` are all views of this.
pub enum Status {
    Exited,
    Prompt,
    /// The shell waits for the rest of a line.
    Continuation,
    Program(Verdict),
    /// The shell is between a prompt and a command, or the program is yet to be sampled.
    Changing,
}

impl Status {
    pub fn settlement(&self) -> Option<Settlement> {
        let (settled, reason) = match self {
            Self::Exited => (Settled::Exit, "the program has exited".into()),
            Self::Prompt => (Settled::Prompt, "the shell is at its prompt".into()),
            Self::Continuation => {
                (Settled::Input, "the shell waits for the rest of the line".into())
            }
            Self::Program(verdict) => (verdict.settled()?, verdict.to_string()),
            Self::Changing => return None,
        };
        Some(Settlement { settled, reason })
    }

    pub fn activity(&self) -> ActivityKind {
        match self {
            Self::Exited => ActivityKind::Exited,
            Self::Prompt => ActivityKind::Prompt,
            Self::Continuation => ActivityKind::NeedsInput,
            Self::Program(verdict) if verdict.wants_input() => ActivityKind::NeedsInput,
            Self::Program(Verdict { state: ProgramState::Stopped, .. }) => ActivityKind::Stopped,
            Self::Program(_) | Self::Changing => ActivityKind::Running,
        }
    }

    pub fn is_guess(&self) -> bool {
        matches!(self, Self::Program(Verdict { state: ProgramState::Guess, .. }))
    }
}

#[derive(Clone, Copy, Default)]
pub struct QueueStatus {
    pub is_empty: bool,
    pub is_sending: bool,
    pub ended_with_escape: bool,
    pub has_sent_ctrl_s: bool,
}

/// The parts of a session that tell its status.
#[derive(Clone, Copy)]
pub struct Readiness<'a> {
    pub process: &'a Process,
    pub terminal: &'a SessionTerminal,
    pub commands: &'a Tracker,
    pub timer: &'a Timer,
    pub input: QueueStatus,
}

impl Readiness<'_> {
    /// The policy says how much evidence its caller wants before a program counts as waiting.
    pub fn status(&self, policy: &Policy) -> Status {
        match (self.shell_is_at_rest(), self.commands.phase()) {
            _ if self.process.has_exited() => Status::Exited,
            (true, Phase::Prompt) => Status::Prompt,
            (true, _) => Status::Continuation,
            (_, phase) if phase.runs_a_program() => match self.verdict(policy) {
                // A shell takes the terminal back from a job that has stopped.
                Some(verdict) if verdict.state != ProgramState::Stopped || self.stays_stopped() => {
                    Status::Program(verdict)
                }
                _ => Status::Changing,
            },
            _ => Status::Changing,
        }
    }

    /// Whether the shell is at its prompt, with nothing on its way to it.
    pub fn is_ready(&self) -> bool {
        self.input.is_empty && self.shell_is_at_rest() && self.commands.phase() == Phase::Prompt
    }

    /// The same without waiting for a probe.
    pub fn seems_ready(&self) -> bool {
        let at_prompt = matches!(self.commands.phase(), Phase::Prompt | Phase::Drawing);
        at_prompt && self.input.is_empty && !self.process.has_exited()
    }

    /// Whether the shell waits at its prompt, or for the rest of a line, with all input taken.
    pub fn shell_is_at_rest(&self) -> bool {
        matches!(self.commands.phase(), Phase::Prompt | Phase::Continuation)
            && self.commands.line() != EditorLine::Unchecked
            && !self.process.has_exited()
    }

    /// Whether the evidence shows a shell at rest, where its marks have not.
    pub fn has_come_to_rest(&self) -> bool {
        match (self.commands.phase(), self.commands.line()) {
            _ if self.process.has_exited() || self.shell_is_at_rest() => false,
            (Phase::Untracked | Phase::Starting | Phase::Running, _) => false,
            (Phase::Prompt | Phase::Continuation | Phase::Drawing, line) => {
                self.editor_is_reading(if line == EditorLine::Empty { 0 } else { FRAME })
            }
            // The prompt's mark was lost, or the editor has none for an unfinished line.
            (Phase::Returning | Phase::Accepting, _) => {
                let is_reading = || match self.process.activity() {
                    Some(Activity::Reading(_)) => true,
                    // fish 4 draws no new prompt after Ctrl+C.
                    Some(Activity::Unknown) => {
                        self.commands.current().is_none()
                            && self.terminal.modes().bracketed_paste
                            && self.editor_is_reading(SPINNER_STEP)
                    }
                    _ => false,
                };
                self.timer.is_silent_for(millis(SPINNER_STEP))
                    && !self.input.is_sending
                    && is_reading()
                    && self.process.is_raw()
            }
        }
    }

    /// An editor that something else could wake must have been silent for `silence`.
    pub fn editor_is_reading(&self, silence: Millis) -> bool {
        self.wants_input(&Policy::editor(silence)).is_some()
    }

    pub fn evidence(&self, ProbeResult { job, is_relay }: ProbeResult) -> Evidence {
        let is_tracked = matches!(self.commands.phase(), Phase::Starting | Phase::Running);
        let may_be_unread = matches!(job.activity, Activity::Asleep | Activity::Unknown);
        let terminal = TerminalEvidence {
            relay: is_relay,
            unread_input: self.input.is_sending
                || may_be_unread && self.process.io().has_unread_input(),
            mid_update: self.terminal.is_mid_update(),
            end_is_marked: is_tracked && !(is_relay && self.untracked_relay().is_some()),
            is_builtin: is_tracked && self.process.is_in_foreground(),
            ..TerminalEvidence::of(self.process.discipline())
        };
        let mut evidence = self.process.observer.evidence(
            job,
            terminal,
            self.terminal.status(),
            self.timer.last_traffic(),
            self.timer.now(),
        );
        if self.input.ended_with_escape {
            evidence.input.kind = InputKind::Escape;
        }
        evidence
    }

    /// `None` until the session has probed.
    pub fn verdict(&self, policy: &Policy) -> Option<Verdict> {
        let result = self.process.probe.request()?.clone();
        let evidence = self.evidence(result);
        let verdict = classify(&evidence, policy);
        if let Some(delay) = verdict.recheck {
            self.timer.wake_after(millis(delay + 1));
        }
        Some(verdict)
    }

    /// The verdict, if that is that the program waits for input or seems to.
    pub fn wants_input(&self, policy: &Policy) -> Option<Verdict> {
        self.verdict(policy).filter(Verdict::wants_input)
    }

    /// A program in raw mode may hide what is typed too, as sudo does when it shows stars.
    pub fn asks_for_secret(&self) -> bool {
        let hides_keys = || self.commands.phase().runs_a_program() && self.process.may_be_raw();
        self.process.is_echo_off()
            || signs::is_secret_prompt(&self.terminal.prompt_line()) && hides_keys()
    }

    /// Whether a Ctrl+S keeps the program from printing.
    pub fn is_output_paused(&self) -> bool {
        self.input.has_sent_ctrl_s
            && self.timer.is_silent_for(millis(SPINNER_STEP))
            && self.process.io().is_output_paused()
    }

    /// Whether a thread watches the terminal, whatever else the job does.
    pub fn is_reading(&self) -> bool {
        matches!(self.process.activity(), Some(Activity::Reading(_)))
    }

    /// Whether a program that takes single keys has left off waiting for them, and does nothing else.
    pub fn is_frozen(&self) -> bool {
        self.commands.phase().runs_a_program()
            && self.process.observer.job.is_frozen()
            && self.process.is_raw()
            && !self.process.probe.recent().is_relay
    }

    /// Whether the program is at work that soon ends by itself, and so is likely to print more.
    pub fn is_about_to_go_on(&self) -> bool {
        let Some(sample) = self.process.probe.request().cloned() else { return true };
        let (evidence, verdict) = self.judge(sample, &Policy::STEP);
        let is_work = matches!(
            verdict.reason,
            Reason::Timer(_) | Reason::Child(_) | Reason::Network | Reason::Computing
        );
        is_work && evidence.job.timer.is_none_or(|left| left <= LONG_PAUSE)
    }

    /// The job's reader, if the kernel says that it waits.
    pub fn reader(&self, policy: &Policy) -> Option<TerminalReader> {
        let Activity::Reading(reader) = self.process.activity()? else { return None };
        self.verdict(policy)?.is_waiting().then_some(reader)
    }

    /// Why the program will do no more until it gets input, if that is so.
    pub fn settled(&self) -> Option<Settlement> {
        self.settled_under(&Policy::STEP)
    }

    pub fn settled_under(&self, policy: &Policy) -> Option<Settlement> {
        let is_final = self.input.is_empty || self.process.has_exited();
        is_final.then(|| self.status(policy).settlement()).flatten()
    }

    /// Whether the stopped job has been so for longer than its shell would take to notice.
    pub fn stays_stopped(&self) -> bool {
        let since = self.process.probe.stopped_since();
        self.process.is_in_foreground()
            || since.is_some_and(|since| self.timer.has_passed(since + millis(SPINNER_STEP)))
    }

    /// The same for a wait that tells its caller. When it has `expired`, a program that takes keys
    /// and has long been drawing is given up on with a guess, since its spinner may never stop.
    pub fn final_settlement(&self, expired: bool) -> Option<Settlement> {
        self.settled().or_else(|| {
            let (evidence, verdict) = expired.then(|| self.recent_verdict(&Policy::STEP))?;
            let is_endless = matches!(verdict.reason, Reason::Drawing | Reason::Progress)
                && evidence.terminal.raw
                && evidence.input.age >= ANIMATION;
            let settlement = Settlement { settled: Settled::Quiet, reason: verdict.to_string() };
            (is_endless && self.input.is_empty).then_some(settlement)
        })
    }

    /// From the sample of this step, which there must be.
    pub fn latest_verdict(&self, policy: &Policy) -> (Evidence, Verdict) {
        self.judge(self.process.probe.latest(), policy)
    }

    fn judge(&self, sample: ProbeResult, policy: &Policy) -> (Evidence, Verdict) {
        let evidence = self.evidence(sample);
        let verdict = classify(&evidence, policy);
        (evidence, verdict)
    }

    fn recent_verdict(&self, policy: &Policy) -> (Evidence, Verdict) {
        self.judge(self.process.probe.recent(), policy)
    }

    /// What the program has been doing, for a wait whose time is up. It follows "the program".
    pub fn doing(&self, policy: &Policy) -> String {
        match self.commands.phase() {
            _ if self.is_output_paused() => PAUSED_OUTPUT.into(),
            Phase::Running if !self.input.is_empty && !self.input.is_sending => {
                "has not asked for input, so the line is held for the shell; keys for a command that is \
                 at work need `type` and `press` in place of `submit`"
                    .into()
            }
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
            && self.timer.now() - self.timer.last_output() < millis(SPINNER_STEP)
    }

    /// The name of the program that carries submitted lines to a shell elsewhere.
    fn untracked_relay(&self) -> Option<String> {
        match Foreground::of(&self.process.io().command_line(self.process.io().foreground()?)) {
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
        match self.process.io().foreground().filter(is_untracked) {
            Some(_) if !self.process.is_echo_off() => {
                "; if that is a remote shell's prompt, `integrate` lets `exec` work there"
            }
            _ => "",
        }
    }

    /// Says so if a prompt that carries none of our marks is waiting, so no command will end.
    pub fn untracked_prompt(&self) -> Option<String> {
        let pid = match self.process.activity()? {
            // The relay may yet act on the last key itself, and end.
            Activity::Reading(_)
                if self.process.probe.latest().is_relay
                    && !self.timer.is_silent_for(millis(SECOND)) =>
            {
                return None;
            }
            Activity::Reading(_) => self.reader(&Policy::PROMPT)?.pid,
            Activity::Unknown => {
                if let Some(relay) = self.untracked_relay() {
                    // Long enough for `exit` to cross a network.
                    let silent = self.timer.is_silent_for(millis(SECOND));
                    return silent.then(|| format!("commands inside {relay} are not tracked"));
                }
                self.wants_input(&Policy::PROMPT).and(self.process.io().foreground())?
            }
            _ => return None,
        };
        let argv = self.process.io().command_line(pid);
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
    pub fn is_nested_shell(&self) -> bool {
        let Some(Activity::Reading(TerminalReader { pid, .. })) = self.process.activity() else {
            return false;
        };
        matches!(
            Foreground::of(&self.process.io().command_line(pid)),
            Foreground::InteractiveShell(_)
        ) && !self.process.is_tracked_shell(pid)
    }
}

pub fn names_a_secret(process: &Process, terminal: &SessionTerminal, commands: &Tracker) -> bool {
    let line = terminal.cursor_line().to_lowercase();
    matches!(commands.phase(), Phase::Running | Phase::Untracked)
        && process.may_be_raw()
        && SECRET_WORDS.iter().any(|word| line.contains(word))
}

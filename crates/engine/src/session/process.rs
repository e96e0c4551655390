//! The session's program as the kernel shows it: its PTY, its foreground job and its exit.

use std::io;
use std::ops::Range;
use std::time::Duration;

use shell_use_protocol::{Code, Launch, Result, Signal};
use shell_use_support::logging::LogFailure;
use shell_use_sys::{ExitStatus, LineDiscipline, ProcessSample, Scope};
use shell_use_term::Position;
use tokio::time::Instant;

use super::io::SessionIo;
use super::probe::{ActivityProbe, ProbeResult};
use super::terminal::SessionTerminal;
use crate::classifier::{Activity, InputKind, JobEvidence, TerminalReader};
use crate::observer::{self, KernelEvidence, ProgramObserver};
use crate::shell::{Foreground, hosts_a_shell};

/// How the program has been seen to get its input.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ReadStyle {
    Blocking,
    Polling,
}

pub struct Process {
    io: Box<dyn SessionIo>,
    pid: u32,
    exit: Option<ExitStatus>,
    started: Instant,
    ended: Option<Instant>,
    pub probe: ActivityProbe,
    pub observer: ProgramObserver,
    kernel_evidence: KernelEvidence,
    /// The settings of the terminal behind a local relay, at the last probe.
    relayed: Option<LineDiscipline>,
    /// The job may be an editor with a terminal in one of its windows, which is no relay.
    pub draws_itself: bool,
    pub read_style: Option<ReadStyle>,
    /// The pid and arguments of each shell that runs our script. `exec` keeps only the pid.
    tracked_shells: Vec<(u32, Vec<String>)>,
    /// The command line that the session's shell was given, until its first prompt.
    starting_shell: Option<Vec<String>>,
    /// Known only where the foreground job is not.
    background_jobs: Vec<u32>,
    /// How many jobs the running command puts in the background, by its line.
    ampersands: usize,
}

impl Process {
    pub fn new(
        io: Box<dyn SessionIo>,
        pid: u32,
        launch: &Launch,
        is_shell: bool,
        now: Instant,
    ) -> Self {
        let words = || launch.argv.iter().map(|word| word.to_string_lossy().into()).collect();
        Self {
            io,
            pid,
            exit: None,
            started: now,
            ended: None,
            probe: ActivityProbe::default(),
            observer: ProgramObserver::new(Position::default(), 0, now),
            relayed: None,
            draws_itself: false,
            kernel_evidence: KernelEvidence::of(launch),
            read_style: None,
            tracked_shells: Vec::new(),
            starting_shell: is_shell.then(words),
            background_jobs: Vec::new(),
            ampersands: 0,
        }
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    pub fn io(&self) -> &dyn SessionIo {
        &*self.io
    }

    pub fn io_mut(&mut self) -> &mut dyn SessionIo {
        &mut *self.io
    }

    pub fn foreground_kind(&self, pid: u32) -> Foreground {
        Foreground::of(&self.io.command_line(pid))
    }

    fn names_a_relay(&self, pid: u32) -> bool {
        matches!(self.foreground_kind(pid), Foreground::Relay(_))
    }

    /// To be called just before the input is sent. A shell's editor needs no baseline.
    pub fn note_input(
        &mut self,
        kind: InputKind,
        bytes: &[u8],
        terminal: &SessionTerminal,
        to_program: bool,
        now: Instant,
    ) {
        let needs_sample = to_program && self.observer.starts_anew(now);
        let sample = needs_sample.then(|| self.sample(false)).flatten();
        self.observer.note_input(kind, bytes, terminal, sample.as_deref(), now);
    }

    pub fn write(&mut self, bytes: &[u8]) -> usize {
        let count = match self.unhandled_signal_key(bytes) {
            Some((0, signal)) => {
                self.signal(&signal, false).log_failure("signal the job");
                1
            }
            Some((position, _)) => match self.io.write(&bytes[..position]) {
                count if count == position => count + self.write(&bytes[position..]),
                count => count,
            },
            None => self.io.write(bytes),
        };
        if count > 0 {
            self.probe.forget();
        }
        count
    }

    /// A terminal that does not tell its foreground job passes Ctrl+C on as a character.
    fn unhandled_signal_key(&self, bytes: &[u8]) -> Option<(usize, Signal)> {
        let signal = |(position, byte): (usize, &u8)| match byte {
            0x03 => Some((position, Signal::INT)),
            0x1a => Some((position, Signal::TSTP)),
            0x1c => Some((position, Signal::QUIT)),
            _ => None,
        };
        let is_unhandled =
            self.io.foreground().is_none() && self.discipline().is_some_and(|it| it.signal_keys);
        // A long input is written in many pieces, and none is longer than this.
        bytes.iter().take(1 << 16).take_while(|_| is_unhandled).enumerate().find_map(signal)
    }

    /// CONT at a shell's prompt is meant for the job that has stopped.
    pub fn signal(&mut self, signal: &Signal, at_prompt: bool) -> io::Result<()> {
        let job = (at_prompt && signal.name() == "CONT").then(|| self.stopped_job()).flatten();
        self.io.signal(signal, job.or_else(|| self.likely_foreground(at_prompt)))
    }

    /// Only for a terminal that does not tell its foreground job, as gVisor's do not. It is then the
    /// newest job that a shell has started since its last command ended.
    fn likely_foreground(&self, at_prompt: bool) -> Option<u32> {
        let newest_job = |&pid: &u32| {
            let is_shell = matches!(
                Foreground::of(&self.io.command_line(pid)),
                Foreground::InteractiveShell(_)
            );
            let mut jobs =
                if is_shell && !at_prompt { self.io.running_jobs(pid) } else { Vec::new() };
            jobs.retain(|job| !self.background_jobs.contains(job));
            jobs.into_iter().skip(if pid == self.pid { self.ampersands } else { 0 }).next_back()
        };
        let is_unknown = self.io.foreground().is_none();
        std::iter::successors(is_unknown.then_some(self.pid), newest_job).last()
    }

    /// That of the shell which has the terminal.
    pub fn stopped_job(&self) -> Option<u32> {
        self.io.stopped_job(self.io.foreground().unwrap_or(self.pid))
    }

    pub fn exit(&self) -> Option<ExitStatus> {
        self.exit
    }

    pub fn exit_code(&self) -> Option<i64> {
        Some(self.exit?.code)
    }

    pub fn has_exited(&self) -> bool {
        self.exit.is_some()
    }

    pub fn note_exit(&mut self, status: ExitStatus, now: Instant) {
        (self.exit, self.ended) = (Some(status), Some(now));
    }

    /// So far, if it is still running.
    pub fn duration(&self, now: Instant) -> Duration {
        self.ended.unwrap_or(now) - self.started
    }

    pub fn require_running(&self, terminal: &SessionTerminal) -> Result<()> {
        let Some(status) = self.exit else { return Ok(()) };
        let message = format!("the program has exited with status {status}");
        let error = terminal.failure(Code::ProgramExited, message);
        Err(error.with_hint("start a new session with `open` or `run`"))
    }

    /// What the foreground job is doing, if the session has just probed. Asking makes it probe.
    pub fn activity(&self) -> Option<Activity> {
        Some(self.probe.request()?.job.activity)
    }

    /// Whether it is computing, or has not been probed yet.
    pub fn may_be_busy(&self) -> bool {
        self.activity().is_none_or(|activity| activity == Activity::Busy)
    }

    /// Asks the kernel now. `editing` says that a shell's line editor has the terminal.
    pub fn sample(&self, editing: bool) -> Option<Vec<ProcessSample>> {
        let sample = |scope| match self.kernel_evidence {
            KernelEvidence::Full => self.io.sample(scope),
            KernelEvidence::Counters if scope == Scope::Job => self.io.sample(Scope::Counters),
            KernelEvidence::Counters | KernelEvidence::Off => None,
        };
        // A shell's helpers share its process group, and may work on while its editor reads.
        let editor = editing.then(|| sample(Scope::Leader)).flatten();
        let is_reading = |job: &Vec<_>| matches!(observer::activity(job), Activity::Reading(_));
        let mut job = editor.filter(is_reading).or_else(|| sample(Scope::Job))?;
        // A shell behind a known relay is tracked as a remote one is.
        observer::look_through_relays(&mut job, |pid, has_reader| {
            (has_reader || !self.draws_itself)
                && self.is_raw()
                && !hosts_a_shell(&self.io.command_line(pid), "")
        });
        Some(job)
    }

    /// What the job is doing now, with a relay taken for the reader that it is.
    pub fn current_activity(&self) -> Activity {
        self.sample(false).map_or(Activity::Unknown, |job| observer::activity(&job))
    }

    /// Makes a sample the probe's result. It `is_outdated` if input was unread, or output has come.
    pub fn record_probe(
        &mut self,
        sample: Option<&[ProcessSample]>,
        is_outdated: bool,
        terminal: &SessionTerminal,
        Range { start: started, end: ended }: Range<Instant>,
    ) {
        let job = self.observer.job(sample, is_outdated, terminal, ended);
        self.relayed = sample.and_then(|job| job.iter().rev().find_map(|it| it.relays_to));
        let result = self.probe_result(job);
        self.probe.record(result, started, ended);
    }

    /// A relay always reads, which says nothing of the program at the far end.
    pub fn probe_result(&self, job: JobEvidence) -> ProbeResult {
        let hides_more = |it: TerminalReader| self.names_a_relay(it.pid);
        if self.relayed.is_some()
            && !matches!(job.activity, Activity::Reading(it) if hides_more(it))
        {
            return ProbeResult { job, is_relay: true };
        }
        let pid = match job.activity {
            Activity::Reading(reader) => Some(reader.pid),
            Activity::Asleep | Activity::Unknown => self.io.foreground(),
            Activity::Busy | Activity::Stopped => None,
        };
        let is_relay = pid.is_some_and(|pid| self.names_a_relay(pid));
        // The program behind sudo is its descendant, and so has been counted.
        let is_counted = job.counters.is_some()
            && pid.is_some_and(|pid| self.foreground_kind(pid).relays_to_a_child());
        let is_far = is_relay && self.is_raw() && !is_counted;
        ProbeResult { job: if is_far { JobEvidence::default() } else { job }, is_relay }
    }

    pub fn is_raw(&self) -> bool {
        self.io.discipline().is_some_and(LineDiscipline::is_raw)
    }

    /// Windows does not tell, and its console takes keys one at a time in either mode.
    pub fn may_be_raw(&self) -> bool {
        self.io.discipline().is_none_or(LineDiscipline::is_raw)
    }

    /// That of the terminal which the program itself has, behind any local relay.
    pub fn discipline(&self) -> Option<LineDiscipline> {
        self.relayed.filter(|_| self.is_raw()).or_else(|| self.io.discipline())
    }

    pub fn is_echo_off(&self) -> bool {
        self.discipline().is_some_and(LineDiscipline::is_secret)
    }

    pub fn note_command_start(&mut self, line: &str) {
        let is_redirection = |at: usize| {
            line[..at].ends_with(['&', '>', '<', '|']) || line[at + 1..].starts_with(['&', '>'])
        };
        // Every second piece between quotes is quoted.
        let is_quoted =
            |at: usize| ['\'', '"'].iter().any(|&it| line[..at].matches(it).count() % 2 == 1);
        let is_needed = self.io.foreground().is_none();
        let signs = line.match_indices('&').take(if is_needed { 64 } else { 0 });
        self.ampersands = signs.filter(|&(at, _)| !is_redirection(at) && !is_quoted(at)).count();
    }

    pub fn note_command_end(&mut self) {
        self.relayed = None;
        if self.io.foreground().is_none() {
            self.background_jobs = self.io.running_jobs(self.pid);
        }
    }

    /// Whether a process only passes the terminal on, as ssh does.
    pub fn is_relay(&self, pid: u32) -> bool {
        self.is_raw() && self.names_a_relay(pid)
    }

    /// Whether the foreground job is the session's own program, and not one that it started.
    pub fn is_in_foreground(&self) -> bool {
        self.io.foreground() == Some(self.pid)
    }

    /// Whether the foreground job is known, and is neither the session's program nor a tracked shell.
    pub fn runs_a_child(&self) -> bool {
        let is_shell = |pid| pid == self.pid || self.tracked_shells.iter().any(|it| it.0 == pid);
        !self.io.foreground().is_none_or(is_shell)
    }

    pub fn has_tracked_shell(&self) -> bool {
        !self.tracked_shells.is_empty()
    }

    pub fn is_tracked_shell(&self, pid: u32) -> bool {
        let argv = self.io.command_line(pid);
        // An interpreter or a wrapper changes what comes before the arguments. zsh's say too little.
        let is_starting = self.starting_shell.as_ref().is_some_and(|given| {
            // A shell that sets its process title, as xonsh may, has them all in one.
            let has_them = argv.join(" ").trim_end().ends_with(&given[1..].join(" "));
            has_them && (given.len() > 2 || argv.first().is_some_and(|it| it.ends_with(&given[0])))
        });
        is_starting || self.tracked_shells.contains(&(pid, argv))
    }

    /// Whether the session's shell has yet to show its first prompt.
    pub fn is_starting_shell(&self) -> bool {
        self.starting_shell.is_some()
    }

    /// Notes that the process in the foreground is one whose prompt carries our marks.
    pub fn note_tracked_shell(&mut self) {
        self.starting_shell = None;
        self.tracked_shells
            .extend(self.io.foreground().map(|pid| (pid, self.io.command_line(pid))));
    }
}

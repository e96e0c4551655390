//! From a request to a running session.

use std::io::PipeWriter;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use shell_use_media::cast::Recorder;
use shell_use_protocol::{
    Caller, Error, Launch, OpenSession, Program, Result, SessionKey, Timeouts,
};
use shell_use_support::paths::Home;
use shell_use_support::programs::{find_program, spawn_error};
use shell_use_support::random_token;
use shell_use_support::secrets::Secrets;
use shell_use_support::session_markers::LiveMarker;
use shell_use_sys::{Processes, Pty};
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::commands::Tracker;
use super::environment_watch::EnvironmentWatch;
use super::events::EventSource;
use super::handle::SessionHandle;
use super::input::{InputQueue, PROGRAM_START};
use super::io::{SessionIo, SystemIo};
use super::place::PlaceGuard;
use super::process::Process;
use super::state::Session;
use super::task::SessionTask;
use super::terminal::SessionTerminal;
use super::timer::Timer;
use super::traffic_log::TrafficLog;
use crate::event_log::EventLog;
use crate::shell::{self, SessionFiles};

/// A session whose request has been checked, so that a bad one replaces nothing.
pub struct PreparedSession {
    open: OpenSession,
    launch: Launch,
    nonce: String,
    id: String,
    files: Arc<SessionFiles>,
}

/// What a session is made of, whoever has started its program.
pub(super) struct SessionParts {
    pub key: SessionKey,
    pub prepared: PreparedSession,
    pub io: Box<dyn SessionIo>,
    pub pid: u32,
    pub processes: Option<Processes>,
    pub secrets: Secrets,
    pub recorder: Recorder,
    pub log: TrafficLog,
    pub live_marker: Weak<LiveMarker>,
    pub event_log: Arc<EventLog>,
    pub opened_with: Arc<OpenSession>,
    pub inherited_timeouts: Timeouts,
    pub keeps_log_on_disk: bool,
}

impl SessionParts {
    /// For a session that nobody else can reach, and that writes no file.
    pub fn private(
        prepared: PreparedSession,
        io: Box<dyn SessionIo>,
        pid: u32,
        secrets: Secrets,
    ) -> Self {
        Self {
            key: SessionKey::default(),
            opened_with: Arc::new(prepared.open.clone()),
            prepared,
            io,
            pid,
            processes: None,
            recorder: Recorder::off(),
            log: TrafficLog::new(PathBuf::new(), secrets.clone()),
            secrets,
            live_marker: Weak::new(),
            event_log: Arc::default(),
            inherited_timeouts: Timeouts::default(),
            keeps_log_on_disk: false,
        }
    }

    pub fn start(self) -> Arc<SessionHandle> {
        let program = self.prepared.program(&self.secrets);
        let PreparedSession { open, launch, nonce, files, .. } = self.prepared;
        let shell = if let Program::Shell(shell, _) = open.program { Some(shell) } else { None };
        let ((mailbox, messages), now) = (mpsc::unbounded_channel(), Instant::now());
        let events = EventSource::open(self.event_log, self.key.clone().into(), &program, now);
        let handle = SessionHandle {
            opened_with: self.opened_with,
            is_hidden: open.recording.hidden.into(),
            pending_since: events.pending_since(),
            key: self.key,
            program,
            shell,
            recording: self.recorder.path().to_owned(),
            pid: self.pid,
            processes: self.processes,
            files: files.clone(),
            secrets: self.secrets.clone(),
            timeouts: open.timeouts,
            inherited_timeouts: self.inherited_timeouts,
            started: now,
            mailbox,
            closed: false.into(),
        };
        let mut input = InputQueue::default();
        input.let_program_start(now + PROGRAM_START);
        let session = Session {
            process: Process::new(self.io, self.pid, &launch, shell.is_some(), now),
            terminal: SessionTerminal::new(open.size, open.terminal),
            commands: Tracker::new(nonce, shell, now),
            input,
            place: PlaceGuard::new(now),
            pointer: Default::default(),
            timer: Timer::new(now),
            recorder: self.recorder,
            markers: Default::default(),
            events,
            questions: Default::default(),
            left_running: None,
            log: self.log,
            secrets: self.secrets,
            environments: EnvironmentWatch::new(now),
            has_masked_output: false,
            live_marker: self.live_marker,
            resets_modes: false,
        };
        tokio::spawn(
            SessionTask::new(session, self.keeps_log_on_disk.then_some(files)).run(messages),
        );
        Arc::new(handle)
    }
}

impl PreparedSession {
    pub fn new(home: &Home, open: OpenSession) -> Result<Self> {
        let mut environment = open.environment.clone();
        let cwd = Path::new(&environment.cwd);
        if let Err(error) = std::fs::metadata(cwd.join(".").join("")) {
            return Err(Error::usage(format!("cannot start in {}: {error}", cwd.display())));
        }
        let (nonce, id) = (random_token()?, random_token()?);
        let files = Arc::new(SessionFiles::new(home, &id));
        let argv = match &open.program {
            Program::Command(argv) => argv.clone(),
            Program::Shell(shell, options) => {
                shell::prepare(home, *shell, *options, &nonce, &files, &mut environment.env)?
            }
        };
        let executable =
            find_program(argv.first().ok_or(Error::usage("no program given"))?, &environment)?;
        let launch =
            Launch { executable, argv, environment, starts_paused: false, inherits_stdin: false };
        Ok(Self { open, launch, nonce, id, files })
    }

    #[cfg(test)]
    pub(super) fn simulated(home: &Home, open: OpenSession) -> Self {
        let (argv, environment) = (vec!["bash".into()], open.environment.clone());
        let launch = Launch {
            executable: "bash".into(),
            argv,
            environment,
            starts_paused: false,
            inherits_stdin: false,
        };
        Self {
            open,
            launch,
            nonce: "n".into(),
            id: "id".into(),
            files: Arc::new(SessionFiles::new(home, "id")),
        }
    }

    /// The shell's name, or the program with its arguments.
    fn program(&self, secrets: &Secrets) -> String {
        match &self.open.program {
            Program::Shell(shell, _) => shell.to_string(),
            Program::Command(argv) => {
                let words: Vec<_> = argv.iter().map(|word| word.to_string_lossy()).collect();
                secrets.mask(&words.join(" ")).into()
            }
        }
    }

    /// For `once`, whose program writes to two pipes and may read its caller's standard input.
    pub fn start_piped(
        mut self,
        pipes: [PipeWriter; 2],
        inherits_stdin: bool,
        secrets: Secrets,
    ) -> Result<Arc<SessionHandle>> {
        self.launch.inherits_stdin = inherits_stdin;
        let (pty, processes) = Pty::spawn(&self.launch, self.open.size, &self.id, Some(pipes))
            .map_err(|error| spawn_error(&self.launch, &error))?;
        let io = Box::new(SystemIo::new(pty, self.files.clone()));
        let parts = SessionParts::private(self, io, processes.pid(), secrets);
        Ok(SessionParts { processes: Some(processes), ..parts }.start())
    }

    /// Runs this file in place of the program that was found on `PATH`.
    pub fn with_executable(mut self, executable: Option<PathBuf>) -> Self {
        self.launch.executable = executable.unwrap_or(self.launch.executable);
        self
    }

    /// If the program `starts_paused`, it is known to be runnable but has done nothing yet.
    pub fn spawn(
        mut self,
        home: &Home,
        caller: &Caller,
        key: SessionKey,
        log_path: PathBuf,
        starts_paused: bool,
    ) -> Result<SpawnedSession> {
        let secrets = Secrets::for_environment(&self.launch.environment.env);
        secrets.add_from(caller)?;
        let mut log = TrafficLog::new(log_path, secrets.for_files());
        if caller.verbose {
            log.turn_on()?;
        }
        // A session is worth more than its marker.
        let marker = LiveMarker::create(home, &self.id, &key).map(Arc::new);
        self.launch.starts_paused = starts_paused;
        let (pty, processes) = Pty::spawn(&self.launch, self.open.size, &self.id, None)
            .map_err(|error| spawn_error(&self.launch, &error))?;
        Ok(SpawnedSession { prepared: self, key, pty, processes, log, secrets, marker })
    }
}

/// A session whose program has started, so that it can take another's place.
pub struct SpawnedSession {
    prepared: PreparedSession,
    key: SessionKey,
    pty: Pty,
    pub processes: Processes,
    log: TrafficLog,
    secrets: Secrets,
    pub marker: Result<Arc<LiveMarker>>,
}

impl SpawnedSession {
    /// `opened_with` is the request as its caller sent it.
    pub fn start(
        self,
        home: &Home,
        caller: &Caller,
        opened_with: Arc<OpenSession>,
        event_log: Arc<EventLog>,
    ) -> Arc<SessionHandle> {
        let Self { prepared, key, pty, processes, mut log, secrets, marker } = self;
        let (program, pid) = (prepared.program(&secrets), processes.pid());
        log.event(format_args!("started {program:?} as pid {pid} at {}", prepared.open.size));
        let recorder = Recorder::start(home, &key, &program, &prepared.open, secrets.for_files());
        if let Ok(marker) = &marker {
            marker.set_recording(recorder.path());
            marker.set_cwd(&secrets.mask(&prepared.launch.environment.cwd.to_string_lossy()));
        }
        let parts = SessionParts {
            key,
            io: Box::new(SystemIo::new(pty, prepared.files.clone())),
            prepared,
            pid,
            processes: Some(processes),
            secrets,
            recorder,
            log,
            live_marker: marker.as_ref().map(Arc::downgrade).unwrap_or_default(),
            event_log,
            opened_with,
            inherited_timeouts: caller.timeouts,
            keeps_log_on_disk: true,
        };
        parts.start()
    }
}

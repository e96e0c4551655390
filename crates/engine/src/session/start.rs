//! From a request to a running session.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use shell_use_media::cast::Recorder;
use shell_use_protocol::{Caller, Error, Launch, OpenSession, Program, Result, SessionKey, Shell};
use shell_use_support::paths::Home;
use shell_use_support::programs::{find_program, spawn_error};
use shell_use_support::random_token;
use shell_use_support::secrets::Secrets;
use shell_use_support::session_markers::LiveMarker;
use shell_use_sys::{Processes, Pty};
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::commands::Tracker;
use super::events::EventSource;
use super::input::{InputQueue, PROGRAM_START};
use super::log::TrafficLog;
use super::{Process, Session, SessionHandle, SessionTerminal, Timer, task};
use crate::event_log::EventLog;
use crate::shell::{self, SessionFiles};

/// A session whose request has been checked, so that a bad one replaces nothing.
pub struct PreparedSession {
    open: OpenSession,
    launch: Launch,
    nonce: String,
    id: String,
    files: SessionFiles,
}

impl PreparedSession {
    pub fn new(home: &Home, open: OpenSession) -> Result<Self> {
        let mut environment = open.environment.clone();
        let cwd = Path::new(&environment.cwd);
        if let Err(error) = std::fs::metadata(cwd.join(".").join("")) {
            return Err(Error::usage(format!("cannot start in {}: {error}", cwd.display())));
        }
        let (nonce, id) = (random_token()?, random_token()?);
        let files = SessionFiles::new(home, &id);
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
        let secrets = Secrets::new(&caller.secrets)?;
        let mut log = TrafficLog::new(log_path, secrets.clone());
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
    pub fn id(&self) -> &str {
        &self.prepared.id
    }

    /// `opened_with` is the request as its caller sent it.
    pub fn start(
        self,
        home: &Home,
        caller: &Caller,
        opened_with: Arc<OpenSession>,
        event_log: Arc<EventLog>,
    ) -> Arc<SessionHandle> {
        let Self { prepared, key, pty, processes, mut log, secrets, marker } = self;
        let PreparedSession { open, launch, nonce, files, .. } = prepared;
        let (shell, program): (Option<Shell>, _) = match &open.program {
            Program::Shell(shell, _) => (Some(*shell), shell.to_string()),
            Program::Command(argv) => {
                let words: Vec<_> = argv.iter().map(|word| word.to_string_lossy()).collect();
                (None, secrets.mask(&words.join(" ")).into())
            }
        };
        log.event(format_args!("started {program:?} as pid {} at {}", processes.pid(), open.size));
        let recorder = Recorder::start(home, &key, &program, &open, secrets.clone());
        if let Ok(marker) = &marker {
            marker.set_recording(recorder.path());
            marker.set_cwd(&secrets.mask(&launch.environment.cwd.to_string_lossy()));
        }
        let (mailbox, messages) = mpsc::unbounded_channel();
        let now = Instant::now();
        let events = EventSource::open(event_log, key.clone().into(), &program);
        let handle = SessionHandle {
            opened_with,
            is_hidden: open.recording.hidden.into(),
            pending_since: events.pending_since(),
            key,
            program,
            shell,
            recording: recorder.path().to_owned(),
            processes,
            secrets: secrets.clone(),
            timeouts: open.timeouts,
            inherited_timeouts: caller.timeouts,
            started: now,
            mailbox,
            closed: false.into(),
        };
        let mut input = InputQueue::default();
        input.let_program_start(PROGRAM_START);
        let session = Session {
            process: Process::new(pty, handle.processes.pid(), &launch, shell.is_some()),
            terminal: SessionTerminal::new(open.size, open.terminal),
            commands: Tracker::new(nonce, shell),
            input,
            place: Default::default(),
            pointer: Default::default(),
            timer: Timer::new(now),
            recorder,
            markers: Default::default(),
            events,
            questions: Default::default(),
            left_running: None,
            log,
            files,
            secrets,
            live_marker: marker.as_ref().map(Arc::downgrade).unwrap_or_default(),
            resets_modes: false,
        };
        tokio::spawn(task::run(Box::new(session), messages));
        Arc::new(handle)
    }
}

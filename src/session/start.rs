//! From a request to a running session.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio::time::Instant;

use super::commands::Tracker;
use super::input::{self, Outbox};
use super::log::Log;
use super::news::News;
use super::{Handle, Session, task};
use crate::cast::Recorder;
use crate::error::{Error, Result};
use crate::paths::Home;
use crate::protocol::{Launch, Open, Program, SessionName, Shell, Surroundings, Timeouts};
use crate::shell::{self, SessionFiles};
use crate::sys::Pty;
use crate::term::Terminal;

/// A session whose request has been checked, so that a bad one replaces nothing.
pub struct Plan {
    open: Open,
    launch: Launch,
    nonce: String,
    id: String,
    files: SessionFiles,
}

pub fn random_token() -> Result<String> {
    let token =
        getrandom::u64().map_err(|error| Error::internal(format!("no randomness: {error}")))?;
    Ok(format!("{token:016x}"))
}

impl Plan {
    pub fn new(home: &Home, open: Open) -> Result<Self> {
        let mut surroundings = open.surroundings.clone();
        let cwd = Path::new(&surroundings.cwd);
        if let Err(error) = std::fs::metadata(cwd.join(".").join("")) {
            return Err(Error::usage(format!("cannot start in {}: {error}", cwd.display())));
        }
        let (nonce, id) = (random_token()?, random_token()?);
        let files = SessionFiles::new(home, &id);
        let argv = match &open.program {
            Program::Command(argv) => argv.clone(),
            Program::Shell(shell, options) => {
                shell::prepare(home, *shell, *options, &nonce, &files, &mut surroundings.env)?
            }
        };
        let executable =
            find_program(argv.first().ok_or(Error::usage("no program given"))?, &surroundings)?;
        Ok(Self { open, launch: Launch { executable, argv, surroundings }, nonce, id, files })
    }

    pub fn start(
        self,
        home: &Home,
        name: SessionName,
        inherited_timeouts: Timeouts,
        verbose: bool,
    ) -> Result<Arc<Handle>> {
        let Self { open, launch, nonce, id, files } = self;
        let (shell, program): (Option<Shell>, _) = match &open.program {
            Program::Shell(shell, _) => (Some(*shell), shell.to_string()),
            Program::Command(argv) => {
                let words: Vec<_> = argv.iter().map(|word| word.to_string_lossy()).collect();
                (None, words.join(" "))
            }
        };
        let mut log = Log::new(home.session_log(&name));
        if verbose {
            log.turn_on()?;
        }
        let (pty, processes) =
            Pty::spawn(&launch, open.size, &id, None).map_err(|e| spawn_error(&launch, &e))?;
        log.event(format_args!("started {program:?} as pid {} at {}", processes.pid(), open.size));
        let recorder = Recorder::start(home, &name, open.size, &program, open.recording);
        let (mailbox, messages) = mpsc::unbounded_channel();
        let now = Instant::now();
        let handle = Handle {
            name,
            program,
            shell,
            recording: recorder.path().to_owned(),
            processes,
            timeouts: open.timeouts,
            inherited_timeouts,
            started: now,
            mailbox,
            closed: false.into(),
        };
        let terminal = Terminal::new(open.size);
        let mut outbox = Outbox::default();
        outbox.let_program_start(input::PROGRAM_START);
        let session = Session {
            pty,
            pid: handle.processes.pid(),
            decoder: Default::default(),
            backlog: Default::default(),
            tracker: Tracker::new(nonce, shell),
            tracked_shells: Vec::new(),
            news: News::new(&terminal),
            terminal,
            outbox,
            probe: Default::default(),
            habit: Default::default(),
            recorder,
            timeline: Default::default(),
            log,
            files,
            exit: None,
            last_output: now,
            last_input: now,
            update: None,
            pointer: Default::default(),
            held_button: None,
            alarm: None,
        };
        tokio::spawn(task::run(Box::new(session), messages));
        Ok(Arc::new(handle))
    }
}

pub fn find_program(program: &OsString, surroundings: &Surroundings) -> Result<std::path::PathBuf> {
    let path = surroundings.env.iter().rev().find(|(name, _)| name.eq_ignore_ascii_case("PATH"));
    let path = path.map_or("/usr/local/bin:/usr/bin:/bin".into(), |(_, path)| path.clone());
    // The daemon's own directory must not decide what a relative entry means.
    let cwd = Path::new(&surroundings.cwd);
    let folders = std::env::join_paths(std::env::split_paths(&path).map(|folder| cwd.join(folder)));
    which::which_in(program, Some(folders.unwrap_or(path)), cwd).map_err(|_| {
        let is_path = Path::new(program).components().count() > 1;
        let cause = match (is_path, cwd.join(program).exists()) {
            (true, true) => "it is not an executable file",
            (true, false) => "not found",
            (false, _) => "not found on PATH",
        };
        Error::usage(format!("cannot run {}: {cause}", program.display()))
    })
}

pub fn spawn_error(launch: &Launch, error: &std::io::Error) -> Error {
    use std::io::ErrorKind::{ArgumentListTooLong, InvalidInput, NotFound, PermissionDenied};
    let message = format!("cannot run {}: {error}", launch.executable.display());
    match error.kind() {
        NotFound => {
            Error::usage(message).with_hint("the interpreter on its #! line may be missing")
        }
        PermissionDenied | InvalidInput | ArgumentListTooLong => Error::usage(message),
        _ => Error::internal(message),
    }
}

//! From a request to a running session.

use std::path::Path;
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio::time::Instant;

use super::commands::Tracker;
use super::input::{self, Outbox};
use super::log::Log;
use super::news::News;
use super::{Handle, Session, task};
use crate::engine::shell::{self, SessionFiles};
use crate::media::cast::Recorder;
use crate::protocol::{Error, Launch, Open, Program, Result, SessionName, Shell, Timeouts};
use crate::support::paths::Home;
use crate::support::programs::{find_program, spawn_error};
use crate::support::random_token;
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

//! Where things live: mostly under the home folder.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use shell_use_protocol::{Code, Error, Project, Result, SessionName};
use shell_use_sys as sys;

use crate::files;

pub const HOME_VARIABLE: &str = "SHELL_USE_HOME";
/// These two tell a run folder of `explore` from any other.
pub const RUN_EVENTS: &str = "session.jsonl";
pub const RUN_FINDINGS: &str = "findings";

/// The folder that holds all state. Each has a daemon of its own.
#[derive(Debug, Clone)]
pub struct Home {
    root: PathBuf,
    run: PathBuf,
}

/// The temporary folder, or another if a sandbox denies that.
pub fn temp_dir() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let named = std::env::temp_dir();
        // srt names a folder that it has not made.
        let is_usable = match named.exists() {
            true => files::write_denial(&named).is_none(),
            false => sys::host_sandbox().is_none(),
        };
        let mut spares = sys::SPARE_TEMP_FOLDERS.iter().filter(|_| !is_usable).map(PathBuf::from);
        spares.find(|it| it.is_dir() && files::write_denial(it).is_none()).unwrap_or(named)
    });
    &FOLDER
}

impl Home {
    pub fn from_env() -> Result<Self> {
        let path = match std::env::var_os(HOME_VARIABLE).filter(|path| !path.is_empty()) {
            Some(path) => PathBuf::from(path),
            None => std::env::home_dir()
                .ok_or_else(|| {
                    Code::NoHome.error(format!("no home directory: set {HOME_VARIABLE}"))
                })?
                .join(".shell-use"),
        };
        std::path::absolute(&path)
            .map(Self::at)
            .map_err(|error| Error::usage(format!("cannot resolve {}: {error}", path.display())))
    }

    pub fn at(root: PathBuf) -> Self {
        Self { run: root.join("run"), root }
    }

    /// For an engine that keeps its recordings beside those of this home's daemon.
    pub fn with_run(self, run: PathBuf) -> Self {
        Self { run, ..self }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The daemon's socket, locks and log.
    pub fn run(&self) -> PathBuf {
        self.run.clone()
    }

    /// Held by the daemon for as long as it lives.
    pub fn lifetime_lock(&self) -> PathBuf {
        self.run().join("daemon.lock")
    }

    /// Whether a daemon holds that lock, even one that does not answer.
    pub fn has_daemon(&self) -> bool {
        let lock = File::open(self.lifetime_lock());
        lock.is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Held by a client while it starts the daemon.
    pub fn start_lock(&self) -> PathBuf {
        self.run().join("start.lock")
    }

    pub fn daemon_log(&self) -> PathBuf {
        self.run().join("daemon.log")
    }

    /// Holds a file for each session that has not been closed.
    pub fn live_markers(&self) -> PathBuf {
        self.run().join("live")
    }

    pub fn lost_markers(&self) -> PathBuf {
        self.run().join("lost")
    }

    /// Holds the name of the newest recording.
    pub fn last_recording(&self) -> PathBuf {
        self.run().join("last-recording")
    }

    /// Files that last as long as one session or one daemon; emptied when a daemon starts.
    pub fn scratch(&self) -> PathBuf {
        self.run().join("scratch")
    }

    /// With a `project` for a session whose name another project uses too.
    pub fn session_log(&self, session: &SessionName, project: Option<&Project>) -> PathBuf {
        let session = crate::session_file_name::encode(session.as_str());
        match project {
            Some(project) => self.root.join(format!("{session}.{}.log", project.id())),
            None => self.root.join(format!("{session}.log")),
        }
    }

    pub fn config(&self) -> PathBuf {
        self.root.join("config.toml")
    }

    pub fn last_failed(&self) -> PathBuf {
        self.root().join("last-failed")
    }

    pub fn transcripts(&self) -> PathBuf {
        self.root.join("transcripts")
    }

    pub fn recordings(&self) -> PathBuf {
        self.root.join("recordings")
    }

    /// Holds the path of the project that has this id, for as long as that has a recording.
    pub fn project_file(&self, id: &str) -> PathBuf {
        self.root.join("projects").join(id)
    }
}

//! Where things live: mostly under the home folder.

use std::path::{Path, PathBuf};

use shell_use_protocol::{Code, Error, Project, Result, SessionName};

pub const HOME_VARIABLE: &str = "SHELL_USE_HOME";
/// These two tell a run folder of `explore` from any other.
pub const RUN_EVENTS: &str = "session.jsonl";
pub const RUN_FINDINGS: &str = "findings";

/// The folder that holds all state. Each has a daemon of its own.
#[derive(Debug, Clone)]
pub struct Home(PathBuf);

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
            .map(Self)
            .map_err(|error| Error::usage(format!("cannot resolve {}: {error}", path.display())))
    }

    pub fn at(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    /// The daemon's socket, locks and log.
    pub fn run(&self) -> PathBuf {
        self.0.join("run")
    }

    /// Held by the daemon for as long as it lives.
    pub fn lifetime_lock(&self) -> PathBuf {
        self.run().join("daemon.lock")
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
        match project {
            Some(project) => self.0.join(format!("{session}.{}.log", project.id())),
            None => self.0.join(format!("{session}.log")),
        }
    }

    pub fn config(&self) -> PathBuf {
        self.0.join("config.toml")
    }

    pub fn last_failed(&self) -> PathBuf {
        self.root().join("last-failed")
    }

    pub fn transcripts(&self) -> PathBuf {
        self.0.join("transcripts")
    }

    pub fn recordings(&self) -> PathBuf {
        self.0.join("recordings")
    }

    /// Holds the path of the project that has this id, for as long as that has a recording.
    pub fn project_file(&self, id: &str) -> PathBuf {
        self.0.join("projects").join(id)
    }
}

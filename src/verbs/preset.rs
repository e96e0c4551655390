//! What a front end that runs scripts decides for every verb in them.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use shell_use_protocol::{Program, Result, SessionFilter, SessionName, Shell, ShellOptions};
use shell_use_sys as sys;
use shell_use_term::{Size, Widths};

use super::crash::CrashWatch;
use super::{CallerEnvironment, OwnedSessions, SnapshotMismatch};

/// Parts a session's name in a script from the id of its run.
pub const RUN_SEPARATOR: char = '@';

/// Set in a script's sessions to the folder that the script is in.
pub const DIR_VARIABLE: &str = "SHELL_USE_SCRIPT_DIR";

#[derive(Debug, Default)]
pub struct Preset {
    /// For an `open` that names none, and for `exec`.
    pub shell: Option<Shell>,
    /// For a session that names none. Snapshots then have it in their files' names.
    pub size: Option<Size>,
    /// For a session that names none.
    pub widths: Option<Widths>,
    /// Between a script's `hide` and `show`, the sessions that this has applied to.
    pub hidden: Option<HashSet<SessionName>>,
    /// In a test.
    pub crashes: Option<Arc<CrashWatch>>,
    /// As if each shell had `--no-rc`.
    pub no_rc: bool,
    /// Set in each new session, even with `--clean-env`.
    pub env: Vec<(&'static str, OsString)>,
    /// Variables that are for the verbs alone, and that no session inherits.
    pub withheld: Vec<String>,
    /// Makes the sessions a run's own, in a daemon that others share.
    pub run: Option<String>,
    /// The one session of someone else's that a run may use.
    pub borrowed: Option<SessionName>,
    /// Gets each session that is opened, and bounds the verbs that act on all sessions.
    pub owned: Option<OwnedSessions>,
    pub environment: CallerEnvironment,
    pub snapshots: Snapshots,
}

#[derive(Debug, Default)]
pub struct Snapshots {
    /// Where `__snapshots__` is. Empty is the current directory.
    pub beside: PathBuf,
    /// As if each had `-u`.
    pub update: bool,
    /// The files that `expect snapshot` has asked for so far.
    pub used: Vec<PathBuf>,
    pub last_was_written: bool,
    pub mismatch: Option<SnapshotMismatch>,
}

impl Preset {
    pub fn default_shell(&self) -> Shell {
        self.shell.unwrap_or(sys::DEFAULT_SHELL)
    }

    pub fn shell_program(&self, shell: Option<Shell>, options: ShellOptions) -> Program {
        let options = ShellOptions { no_rc: options.no_rc || self.no_rc, ..options };
        Program::Shell(shell.unwrap_or(self.default_shell()), options)
    }

    pub fn script_folder(&self) -> Option<&Path> {
        self.env.iter().find(|(name, _)| *name == DIR_VARIABLE).map(|(_, folder)| Path::new(folder))
    }

    /// The daemon's name for what a script calls `name`.
    pub fn session(&self, name: SessionName) -> Result<SessionName> {
        match (&self.borrowed, &self.run) {
            (Some(borrowed), _) if name == *borrowed || name == SessionName::default() => {
                Ok(borrowed.clone())
            }
            (_, Some(run)) => format!("{name}{RUN_SEPARATOR}{run}").parse(),
            (_, None) => Ok(match &self.owned {
                Some(owned) => owned.real_name(name),
                None => name,
            }),
        }
    }

    /// With no names, every session that the run may know of.
    pub fn filter(&self, names: Vec<SessionName>) -> Result<SessionFilter> {
        if names.is_empty() {
            let suffix = self.run.iter().map(|run| format!("{RUN_SEPARATOR}{run}")).collect();
            let names = self.borrowed.iter().cloned().collect();
            return Ok(SessionFilter { names, suffix: Some(suffix) });
        }
        let names = names.into_iter().map(|name| self.session(name)).collect::<Result<_>>()?;
        Ok(SessionFilter { names, suffix: None })
    }

    /// What the run calls a session of the daemon, if it may know of it.
    pub fn visible_name(&self, session: &SessionName) -> Option<SessionName> {
        if let Some(owned) = &self.owned {
            return Some(owned.visible_name(session));
        }
        let own = self.own_name(session.as_str()).and_then(|name| name.parse().ok());
        own.or(self.borrowed.clone().filter(|borrowed| borrowed == session))
    }

    /// The script's name for a session of the daemon, if that is its own.
    pub fn own_name<'a>(&self, session: &'a str) -> Option<&'a str> {
        let Some(run) = &self.run else { return Some(session) };
        session.strip_suffix(run)?.strip_suffix(RUN_SEPARATOR)
    }
}

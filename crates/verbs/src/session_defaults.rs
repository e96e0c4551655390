//! What a front end decides for the sessions that its verbs open.

use std::ffi::OsString;
use std::path::Path;

use shell_use_protocol::{Program, Shell, ShellOptions};
use shell_use_sys as sys;
use shell_use_term::{Size, Widths};
use shell_use_testkit::DIR_VARIABLE;

#[derive(Debug, Default)]
pub struct SessionDefaults {
    /// For an `open` that names none, and for `exec`.
    pub shell: Option<Shell>,
    /// For a session that names none. Snapshots then have it in their files' names.
    pub size: Option<Size>,
    /// Where there is no `size` either. It does not go into the names of snapshots.
    pub project_size: Option<Size>,
    /// For a session that names none.
    pub widths: Option<Widths>,
    /// As if each had `--record-input`.
    pub record_input: bool,
    /// For the inputs that give no `--delay`.
    pub typing_delay: Option<u64>,
    /// As if each shell had `--no-rc`.
    pub no_rc: bool,
    /// Set in each new session, even with `--clean-env`.
    pub env: Vec<(&'static str, OsString)>,
    /// Variables that are for the verbs alone, and that no session inherits.
    pub withheld: Vec<String>,
}

impl SessionDefaults {
    pub fn shell_program(&self, shell: Option<Shell>, options: ShellOptions) -> Program {
        let options = ShellOptions { no_rc: options.no_rc || self.no_rc, ..options };
        Program::Shell(shell.or(self.shell).unwrap_or_else(sys::default_shell), options)
    }

    pub fn script_folder(&self) -> Option<&Path> {
        self.env.iter().find(|(name, _)| *name == DIR_VARIABLE).map(|(_, folder)| Path::new(folder))
    }
}

//! Requests that start a session or a command.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};

use super::{Size, Timeout, Timeouts};

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
    Pwsh,
    Powershell,
    Xonsh,
    Elvish,
    #[value(alias = "nu")]
    Nushell,
    Cmd,
}

impl std::fmt::Display for Shell {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.to_possible_value().expect("no shell is hidden").get_name())
    }
}

#[derive(Debug, Clone, Copy, Default, Args, Serialize, Deserialize)]
pub struct ShellOptions {
    /// Do not load the shell's rc files
    #[arg(long)]
    pub no_rc: bool,
    /// Keep the user's own prompt instead of "> "
    #[arg(long)]
    pub keep_prompt: bool,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Program {
    Shell(Shell, ShellOptions),
    Command(Vec<OsString>),
}

/// What a session inherits from the process that asked for it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Surroundings {
    pub cwd: OsString,
    pub env: Vec<(OsString, OsString)>,
    pub umask: u32,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Open {
    pub program: Program,
    pub size: Size,
    pub surroundings: Surroundings,
    /// `None` waits for a shell's prompt, but keeps a session that shows none.
    pub wait_ready: Option<bool>,
    pub reuse: bool,
    pub timeouts: Timeouts,
    pub recording: RecordingOptions,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct RecordingOptions {
    pub max_bytes: u64,
    pub max_total_bytes: u64,
    pub input: bool,
}

/// A program, found and ready to start.
#[derive(Debug)]
pub struct Launch {
    pub executable: PathBuf,
    /// With the program's name first.
    pub argv: Vec<OsString>,
    pub surroundings: Surroundings,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Exec {
    pub command: String,
    pub limit: OutputLimit,
    pub timeout: Timeout,
}

#[derive(Debug, Clone, Copy, Args, Serialize, Deserialize)]
pub struct OutputLimit {
    /// Keep only the head and tail of output longer than this; 0 keeps all
    #[arg(long, value_name = "BYTES", default_value_t = 16 * 1024)]
    pub max_output: usize,
}

#[derive(Debug, Args, Serialize, Deserialize)]
pub struct Integrate {
    /// The shell at the prompt: bash, zsh or fish [default: ask it]
    #[arg(long)]
    pub shell: Option<Shell>,
    #[command(flatten)]
    pub timeout: Timeout,
}

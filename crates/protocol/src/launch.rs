//! Requests that start a session or a command, and their replies.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shell_use_term::{ProgramStatus, Size, TerminalSettings};

use crate::{
    DEFAULT_MAX_OUTPUT, Match, ProcessSettings, Project, SessionName, StopPatterns, Timeout,
    Timeouts,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema)]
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

impl Shell {
    pub fn named(name: &str) -> Option<Self> {
        Self::from_str(name, false).ok()
    }
}

impl std::fmt::Display for Shell {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.to_possible_value().expect("no shell is hidden").get_name())
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Args, Serialize, Deserialize, JsonSchema)]
pub struct ShellOptions {
    /// Do not load the shell's rc files
    #[arg(long)]
    pub no_rc: bool,
    /// Keep the user's own prompt instead of "> "
    #[arg(long)]
    pub keep_prompt: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Program {
    Shell(Shell, ShellOptions),
    Command(Vec<OsString>),
}

/// What a session inherits from the process that asked for it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProcessEnvironment {
    pub cwd: OsString,
    pub env: Vec<(OsString, OsString)>,
    pub umask: u32,
    pub settings: ProcessSettings,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OpenSession {
    pub program: Program,
    pub size: Size,
    pub environment: ProcessEnvironment,
    /// `None` waits for a shell's prompt, but keeps a session that shows none.
    pub wait_ready: Option<bool>,
    pub reuse: bool,
    pub timeouts: Timeouts,
    pub recording: RecordingOptions,
    pub terminal: TerminalSettings,
}

impl OpenSession {
    /// With every option at its default, and no budget for a recording.
    pub fn plain(program: Program, environment: ProcessEnvironment) -> Self {
        Self {
            program,
            size: Size::default(),
            environment,
            wait_ready: None,
            reuse: false,
            timeouts: Timeouts::default(),
            recording: RecordingOptions::default(),
            terminal: TerminalSettings::default(),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Opened {
    /// The daemon's.
    pub pid: u32,
    pub shell_pid: u32,
    pub ready: bool,
    pub session: SessionName,
    pub project: Project,
    pub recording: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reused: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replaced: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RecordingOptions {
    pub max_bytes: u64,
    pub max_total_bytes: u64,
    pub input: bool,
    /// It starts as after `hide`.
    pub hidden: bool,
}

/// In a session's environment: `docker` or `podman`, if its program runs in a container.
pub const ENGINE_VARIABLE: &str = "SHELL_USE_ENGINE";

impl Launch {
    pub fn container_engine(&self) -> Option<&std::ffi::OsStr> {
        self.environment.env.iter().find(|(name, _)| name == ENGINE_VARIABLE).map(|(_, it)| &**it)
    }
}

/// A program, found and ready to start.
#[derive(Debug)]
pub struct Launch {
    pub executable: PathBuf,
    /// With the program's name first.
    pub argv: Vec<OsString>,
    /// It is loaded, but runs only once it is resumed.
    pub starts_paused: bool,
    /// It reads this process's standard input, and has the terminal only as `/dev/tty`.
    pub inherits_stdin: bool,
    pub environment: ProcessEnvironment,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Exec {
    pub command: String,
    /// An absolute path. The shell goes there for this command, and then comes back.
    pub cwd: Option<String>,
    #[serde(flatten)]
    pub options: ExecOptions,
}

/// Goes on waiting for the job that an earlier call left running.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Resume(pub ExecOptions);

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
pub struct ExecOptions {
    #[command(flatten)]
    pub patterns: StopPatterns,
    /// Cut the middle of a longer output; 0 means no limit
    /// [default: 0, but 16384 in JSON and MCP]
    #[arg(long, value_name = "BYTES")]
    pub max_output: Option<usize>,
    /// All of the output, as the bytes that were printed.
    #[arg(skip)]
    pub exact: bool,
    #[command(flatten)]
    pub timeout: Timeout,
}

impl ExecOptions {
    pub fn limit(&self) -> OutputLimit {
        OutputLimit { max_output: self.max_output.unwrap_or(DEFAULT_MAX_OUTPUT) }
    }
}

/// The bytes of an output.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Printed {
    Text(String),
    Base64(String),
    /// The path of a file, which the client removes.
    File(OsString),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ExecResult {
    /// `None` if the session's program had exited before.
    pub status: Option<ExecStatus>,
    pub exit_code: Option<i64>,
    pub output: String,
    pub cwd: Option<String>,
    pub duration_ms: u64,
    pub truncated: bool,
    /// The output had bytes that are not UTF-8, and has U+FFFD in their place.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub invalid_utf8: bool,
    /// In place of the text, for a request that is `exact`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub printed: Option<Printed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program_status: Option<ProgramStatus>,
    /// With the status `needs_input`, as is `secret`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<bool>,
    /// Only there if the command was not sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started: Option<bool>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub guess: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stopped: bool,
    /// The evidence, while the command has not ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The text of `--until` or `--fail-on` that has shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#match: Option<Match>,
    /// Only there for a caller that has not named the command itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExecStatus {
    Completed,
    NeedsInput,
    Running,
    Incomplete,
    /// A text of `--until` has shown.
    Matched,
}

#[derive(Debug, Clone, Copy, Args, Serialize, Deserialize, JsonSchema)]
pub struct OutputLimit {
    /// Cut the middle of a longer output; 0 means no limit
    #[arg(long, value_name = "BYTES", default_value_t = DEFAULT_MAX_OUTPUT)]
    pub max_output: usize,
}

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
pub struct Integrate {
    /// The shell that is showing its prompt: bash, zsh or fish [default: detect it]
    #[arg(long)]
    pub shell: Option<Shell>,
    #[command(flatten)]
    pub timeout: Timeout,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Integrated {
    pub shell: Shell,
}

/// They set the two budgets of [`RecordingOptions`].
pub const RECORDING_VARIABLE: &str = "SHELL_USE_RECORDING_MAX_BYTES";
pub const RECORDINGS_VARIABLE: &str = "SHELL_USE_RECORDINGS_MAX_BYTES";

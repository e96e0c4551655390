//! What a new session starts with: its size, directory, environment and recording.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::Args;
use shell_use_media::themes;
use shell_use_protocol::{
    Error, NOT_SECRETS_VARIABLE, OpenSession, Opened, PROJECT_VARIABLE, ProcessEnvironment,
    Program, RECORDING_VARIABLE, RECORDINGS_VARIABLE, RecordingOptions, Result,
    SESSION_PROJECT_VARIABLE, ShellOptions, Timeouts, WithNote, number_from_env,
};
use shell_use_support::caller_environment::CallerEnvironment;
use shell_use_support::{project, secrets};
use shell_use_sys as sys;
use shell_use_term::{Size, TerminalSettings, Widths};

use super::{Context, SessionDefaults};
use crate::sandbox;

const DEFAULT_RECORDING_BYTES: u64 = 128 << 20;
pub const DEFAULT_TOTAL_RECORDING_BYTES: u64 = 1 << 30;
/// Below this a recording could not hold even one turn's output.
const MIN_RECORDING_BYTES: u64 = 4096;

/// These describe the caller's own terminal, and would mislead programs about ours.
const TERMINAL_VARIABLES: &[&str] = &[
    "COLUMNS", "LINES", "TERMCAP", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TERM_SESSION_ID",
    "TMUX", "TMUX_PANE", "STY", "VTE_VERSION", "KITTY_WINDOW_ID", "WT_SESSION",
];

#[derive(Debug, Clone, Default, Args)]
pub struct SessionOptions {
    /// Width in columns [default: 80]
    #[arg(long, value_name = "N")]
    pub cols: Option<u16>,
    /// Height in rows [default: 30]
    #[arg(long, value_name = "N")]
    pub rows: Option<u16>,
    /// The terminal's colours: a built-in theme, such as dark or light, or a theme file
    #[arg(long)]
    pub theme: Option<String>,
    /// Measure text width by grapheme cluster, or (legacy) by code point as wcwidth does
    /// [default: grapheme]
    #[arg(long)]
    pub widths: Option<Widths>,
    /// Answer requests for screen checksums (DECRQCRA), which terminal conformance suites use to
    /// read the screen
    #[arg(long)]
    pub checksums: bool,
    /// The directory to start in [default: the caller's]
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
    /// Set an environment variable
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_variable)]
    pub env: Vec<(String, String)>,
    /// Start with a minimal environment: basic variables such as PATH and HOME, and a UTF-8 locale
    #[arg(long)]
    pub clean_env: bool,
    /// Mask this variable's value in all results and stored files
    #[arg(long, value_name = "VAR")]
    pub secret: Vec<String>,
    /// Also record input, unless it may be a secret
    #[arg(long)]
    pub record_input: bool,
    /// Keep a live session of this name instead of replacing it
    #[arg(long)]
    pub reuse: bool,
    /// Fail and close the session if no prompt appears
    #[arg(long, overrides_with = "no_wait_ready")]
    pub wait_ready: bool,
    /// Return without waiting for a prompt
    #[arg(long)]
    pub no_wait_ready: bool,
    #[command(flatten)]
    pub timeouts: Timeouts,
}

pub fn parse_variable(text: &str) -> Result<(String, String)> {
    let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
    pair.map(|(name, value)| (name.into(), value.into())).ok_or(Error::usage("expected KEY=VALUE"))
}

pub fn recording_budget(variable: &str, default: u64) -> Result<u64> {
    Ok(number_from_env(variable)?.unwrap_or(default).max(MIN_RECORDING_BYTES))
}

impl SessionOptions {
    /// Starts the session, and the daemon if none is running.
    pub fn open(mut self, program: Program, context: &mut Context) -> Result<WithNote<Opened>> {
        self.start_in_project(context);
        let caller = context.environment.clone();
        let variable = |name: &str| {
            let given = self.env.iter().rfind(|(given, _)| given == name);
            given.map(|(_, value)| value.into()).or_else(|| caller.variable(name))
        };
        context.add_secrets(secrets::listed(variable)?);
        for name in &self.secret {
            context.add_secrets([secrets::from_variable(name, variable(name))?]);
        }
        let theme = self.theme.as_ref().map(|it| themes::load(it, |path| caller.resolve(path)));
        let (theme, widths) = (theme.transpose()?, self.widths.or(context.defaults.widths));
        let terminal = TerminalSettings {
            widths: widths.unwrap_or_default(),
            theme,
            checksums: self.checksums,
        };
        let mut environment = self.environment(&context.environment, &context.defaults)?;
        context.add_detected_secrets(secrets::detect(environment.env.iter().cloned()));
        // Many programs load this file themselves.
        let dotenv = Path::new(&environment.cwd).join(".env");
        context.add_detected_secrets(secrets::detect_in_file(&dotenv));
        // The session's programs reach its project, however the caller has chosen that.
        let is_given = |name: &OsString| self.env.iter().any(|(given, _)| *name == **given);
        let names_project =
            |name: &OsString| name == PROJECT_VARIABLE || name == SESSION_PROJECT_VARIABLE;
        environment.env.retain(|(name, _)| !names_project(name) || is_given(name));
        let project = context.caller.project.own().path();
        environment.env.insert(0, (SESSION_PROJECT_VARIABLE.into(), project.into()));
        // For programs that do not ask the terminal.
        if let Some(theme) = theme.filter(|_| self.env.iter().all(|(name, _)| name != "COLORFGBG"))
        {
            environment
                .env
                .push(("COLORFGBG".into(), if theme.is_light() { "0;15" } else { "15;0" }.into()));
        }
        let hidden = context.hidden.as_mut().map(|it| it.insert(context.caller.session.clone()));
        let request = OpenSession {
            program,
            size: self.size_or(
                context.defaults.size.or(context.defaults.project_size).unwrap_or_default(),
            )?,
            environment,
            terminal,
            wait_ready: (self.wait_ready || self.no_wait_ready).then_some(self.wait_ready),
            reuse: self.reuse,
            timeouts: self.timeouts,
            recording: RecordingOptions {
                input: self.record_input || context.defaults.record_input,
                hidden: hidden.is_some(),
                max_bytes: recording_budget(RECORDING_VARIABLE, DEFAULT_RECORDING_BYTES)?,
                max_total_bytes: recording_budget(
                    RECORDINGS_VARIABLE,
                    DEFAULT_TOTAL_RECORDING_BYTES,
                )?,
            },
        };
        context.open(request)
    }

    /// A caller who names a project from outside it does not mean its commands to run out there.
    /// A run has a folder of its own.
    fn start_in_project(&mut self, context: &Context) {
        let scope = &context.caller.project;
        if self.cwd.is_none() && scope.named.is_some() && !context.names.is_run() {
            let here = project::scope_of(&context.environment.resolve(Path::new(".")));
            self.cwd = scope.named.clone().filter(|_| !here.reaches(scope.own()));
        }
    }

    pub fn size(&self) -> Result<Size> {
        self.size_or(Size::default())
    }

    fn size_or(&self, default: Size) -> Result<Size> {
        Ok(Size::new(self.cols.unwrap_or(default.cols()), self.rows.unwrap_or(default.rows()))?)
    }

    /// Opens a session that runs `command`, in its sandbox if it has one.
    pub fn run(
        mut self,
        mut command: Vec<OsString>,
        sandbox: &sandbox::SandboxOptions,
        context: &mut Context,
    ) -> Result<WithNote<Opened>> {
        context.detect_secrets_in(&command.join(" ".as_ref()).to_string_lossy());
        if sandbox.sandbox.is_some() {
            self.start_in_project(context);
            self.clean_env = true;
            let environment = self.environment(&context.environment, &context.defaults)?;
            let cwd = Path::new(&environment.cwd);
            let variables = self.env.iter().map(|(name, _)| name.clone()).collect();
            let base = context.defaults.script_folder().unwrap_or(cwd);
            let plan = sandbox.plan(&command, variables, cwd, base)?;
            plan.check_programs(&environment)?;
            self.env.extend(plan.engine_variables(&context.environment));
            command = plan.command()?;
        }
        self.open(Program::Command(command), context)
    }

    pub fn environment(
        &self,
        caller: &CallerEnvironment,
        defaults: &SessionDefaults,
    ) -> Result<ProcessEnvironment> {
        let cwd = self.cwd.as_ref().map(|cwd| caller.resolve(cwd)).or(caller.directory.clone());
        let cwd = cwd.map_or_else(std::env::current_dir, std::path::absolute);
        let cwd = cwd.map_err(|error| {
            Error::usage(format!("cannot tell the directory to start in: {error}"))
        })?;
        if !cwd.is_dir() {
            let cause = if cwd.exists() { "it is not a directory" } else { "no such directory" };
            return Err(Error::usage(format!("cannot start in {}: {cause}", cwd.display())));
        }
        let among = |names: &[&str], name: &OsString| {
            names.iter().any(|known| name.eq_ignore_ascii_case(known))
        };
        let mut env: Vec<_> = caller
            .variables()
            .into_iter()
            .filter(|(name, _)| match self.clean_env {
                true => among(sys::ESSENTIAL_VARIABLES, name) || name == NOT_SECRETS_VARIABLE,
                false => {
                    !among(TERMINAL_VARIABLES, name)
                        && !defaults.withheld.iter().any(|it| name.eq_ignore_ascii_case(it))
                }
            })
            .collect();
        // Without one, as in a container, programs take what the terminal shows as text for binary.
        let has_locale = env
            .iter()
            .any(|(name, value)| among(&["LANG", "LC_ALL", "LC_CTYPE"], name) && !value.is_empty());
        let locale = (!has_locale).then_some(("LANG", sys::UTF8_LOCALE));
        let ours =
            [("TERM", "xterm-256color"), ("COLORTERM", "truecolor")].into_iter().chain(locale);
        let given = self.env.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        if self.cwd.is_some() || caller.directory.is_some() {
            env.push(("PWD".into(), cwd.clone().into()));
        }
        env.extend(defaults.env.iter().map(|(name, value)| (name.into(), value.clone())));
        env.extend(ours.chain(given).map(|(name, value)| (name.into(), value.into())));
        Ok(ProcessEnvironment { cwd: cwd.into(), env, umask: sys::umask(), ..Default::default() })
    }
}

/// Opens the default shell, unless someone else just has.
pub(super) fn ensure_session(context: &mut Context) -> Result<()> {
    let program = context.defaults.shell_program(None, ShellOptions::default());
    SessionOptions { reuse: true, ..SessionOptions::default() }.open(program, context).map(drop)
}

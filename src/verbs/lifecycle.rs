//! Verbs that start, list and end sessions and the daemon.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::{Context, Outcome, Preset, bare, input, items};
use crate::error::{Error, Result};
use crate::protocol::{
    Answer, Delivery, Input, Integrate, Open, Program, RecordingOptions, Request, SessionRequest,
    Shell, ShellOptions, Size, Surroundings, Timeouts, number_from_env,
};
use crate::{daemon, paths, sandbox, sys};

pub const RECORDING_VARIABLE: &str = "SHELL_USE_RECORDING_MAX_BYTES";
pub const RECORDINGS_VARIABLE: &str = "SHELL_USE_RECORDINGS_MAX_BYTES";
const DEFAULT_RECORDING_BYTES: u64 = 128 << 20;
pub const DEFAULT_TOTAL_RECORDING_BYTES: u64 = 1 << 30;
/// Below this a recording could not hold even one turn's output.
const MIN_RECORDING_BYTES: u64 = 4096;

/// These describe the caller's own terminal, and would mislead programs about ours.
const TERMINAL_VARIABLES: &[&str] = &[
    "COLUMNS",
    "LINES",
    "TERMCAP",
    "TERM_PROGRAM",
    "TERM_PROGRAM_VERSION",
    "TERM_SESSION_ID",
    "TMUX",
    "TMUX_PANE",
    "STY",
    "VTE_VERSION",
    "KITTY_WINDOW_ID",
    "WT_SESSION",
];

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Start a shell and wait for its prompt
    Open {
        /// Which shell [default: bash on Linux, zsh on macOS, powershell on Windows]
        #[arg(long, ignore_case = true)]
        shell: Option<Shell>,
        #[command(flatten)]
        shell_options: ShellOptions,
        #[command(flatten)]
        setup: Setup,
    },
    /// Start a program
    Run {
        #[command(flatten)]
        setup: Setup,
        #[command(flatten)]
        delivery: Delivery,
        #[command(flatten)]
        sandbox: Box<sandbox::Options>,
        /// The program and its arguments; everything after its name is the program's
        #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
        command: Vec<OsString>,
    },
    /// Turn command tracking on in the nested or remote shell at the prompt
    Integrate(Integrate),
    /// List the sessions
    Sessions,
    /// End a session and everything it started
    Close {
        /// Every session
        #[arg(long)]
        all: bool,
    },
    /// Start, stop or ask about the daemon
    #[command(subcommand)]
    Daemon(DaemonVerb),
}

#[derive(Debug, Subcommand)]
pub enum DaemonVerb {
    /// Start the daemon, unless it is running
    Start,
    /// Show the daemon's pid and version
    Status,
    /// Close every session and stop; with a session named, close only that one
    Stop {
        /// Every session, even if one is named
        #[arg(long)]
        all: bool,
    },
    #[command(hide = true)]
    Serve { home: PathBuf },
}

#[derive(Debug, Default, Args)]
pub struct Setup {
    /// Width [default: 80]
    #[arg(long, value_name = "N")]
    cols: Option<u16>,
    /// Height [default: 30]
    #[arg(long, value_name = "N")]
    rows: Option<u16>,
    /// The directory to start in [default: the caller's]
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Set an environment variable
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_variable)]
    env: Vec<(String, String)>,
    /// Pass on only PATH, HOME and the like, with a UTF-8 locale
    #[arg(long)]
    clean_env: bool,
    /// Record input too, except what may be a secret
    #[arg(long)]
    record_input: bool,
    /// Keep a live session of this name instead of replacing it
    #[arg(long)]
    reuse: bool,
    /// Fail, leaving no session, unless a prompt shows
    #[arg(long, overrides_with = "no_wait_ready")]
    wait_ready: bool,
    /// Return without waiting for a prompt
    #[arg(long)]
    no_wait_ready: bool,
    #[command(flatten)]
    timeouts: Timeouts,
}

pub fn parse_variable(text: &str) -> Result<(String, String)> {
    let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
    pair.map(|(name, value)| (name.into(), value.into())).ok_or(Error::usage("expected KEY=VALUE"))
}

pub fn recording_budget(variable: &str, default: u64) -> Result<u64> {
    Ok(number_from_env(variable)?.unwrap_or(default).max(MIN_RECORDING_BYTES))
}

impl Setup {
    fn request(self, program: Program, preset: &Preset) -> Result<Request> {
        let default = Size::default();
        Ok(Request::Open(Box::new(Open {
            program,
            size: Size::new(
                self.cols.unwrap_or(default.cols()),
                self.rows.unwrap_or(default.rows()),
            )?,
            surroundings: self.surroundings(preset)?,
            wait_ready: (self.wait_ready || self.no_wait_ready).then_some(self.wait_ready),
            reuse: self.reuse,
            timeouts: self.timeouts,
            recording: RecordingOptions {
                input: self.record_input,
                max_bytes: recording_budget(RECORDING_VARIABLE, DEFAULT_RECORDING_BYTES)?,
                max_total_bytes: recording_budget(
                    RECORDINGS_VARIABLE,
                    DEFAULT_TOTAL_RECORDING_BYTES,
                )?,
            },
        })))
    }

    /// The command that runs `command` in its sandbox, if it has one.
    fn confine(
        &mut self,
        command: Vec<OsString>,
        sandbox: &sandbox::Options,
        preset: &Preset,
    ) -> Result<Vec<OsString>> {
        if sandbox.sandbox.is_none() {
            return Ok(command);
        }
        self.clean_env = true;
        let surroundings = self.surroundings(preset)?;
        let cwd = Path::new(&surroundings.cwd);
        let variables = self.env.iter().map(|(name, _)| name.clone()).collect();
        let plan = sandbox.plan(&command, variables, cwd, preset.script_folder().unwrap_or(cwd))?;
        plan.check_programs(&surroundings)?;
        plan.command()
    }

    pub(super) fn surroundings(&self, preset: &Preset) -> Result<Surroundings> {
        let cwd = self.cwd.as_ref().map_or_else(std::env::current_dir, std::path::absolute);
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
        let mut env: Vec<_> = std::env::vars_os()
            .filter(|(name, _)| match self.clean_env {
                true => among(sys::ESSENTIAL_VARIABLES, name),
                false => !among(TERMINAL_VARIABLES, name) && !among(preset.withheld, name),
            })
            .collect();
        let locale = self.clean_env.then_some(("LANG", sys::UTF8_LOCALE));
        let ours =
            [("TERM", "xterm-256color"), ("COLORTERM", "truecolor")].into_iter().chain(locale);
        let given = self.env.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        if self.cwd.is_some() {
            env.push(("PWD".into(), cwd.clone().into()));
        }
        env.extend(preset.env.iter().map(|(name, value)| (name.into(), value.clone())));
        env.extend(ours.chain(given).map(|(name, value)| (name.into(), value.into())));
        Ok(Surroundings { cwd: cwd.into(), env, umask: sys::umask() })
    }
}

/// Opens the default shell, unless someone else just has.
pub(super) fn ensure_session(context: &mut Context) -> Result<Answer> {
    let program = context.preset.shell_program(None, ShellOptions::default());
    let request = Setup { reuse: true, ..Setup::default() }.request(program, &context.preset)?;
    context.client.ask_starting(&context.to, request)
}

impl Verb {
    pub(super) fn run(self, context: &mut Context) -> Result<Outcome> {
        let Context { client, to, preset, .. } = context;
        match self {
            Self::Open { shell, shell_options, setup } => {
                let program = preset.shell_program(shell, shell_options);
                Ok(client.ask_starting(to, setup.request(program, preset)?)?.into())
            }
            Self::Run { mut setup, delivery, sandbox, command } => {
                let command = setup.confine(command, &sandbox, preset)?;
                let opened =
                    client.ask_starting(to, setup.request(Program::Command(command), preset)?)?;
                if !delivery.wait {
                    return Ok(opened.into());
                }
                let mut outcome = input::send(context, Input::Nothing, delivery)?;
                if let (Some(Value::Object(data)), Some(Value::Object(opened))) =
                    (&mut outcome.data, opened.data)
                {
                    data.extend(opened);
                }
                Ok(Outcome { note: opened.note, ..outcome })
            }
            Self::Integrate(request) => {
                Ok(context.ask_session(SessionRequest::Integrate(request))?.into())
            }
            Self::Sessions => {
                let data = client.ask(to, Request::Sessions)?.and_then(|answer| answer.data);
                let data = data.unwrap_or(json!({ "sessions": [] }));
                let names: Vec<_> =
                    items(&data["sessions"]).iter().map(|session| bare(&session["name"])).collect();
                let plain =
                    if names.is_empty() { "no active sessions".into() } else { names.join("\n") };
                Ok(Outcome { data: Some(data), ..names_beside("sessions", names.into(), plain) })
            }
            Self::Close { all: true } => context.close_own_sessions().map(|()| Outcome::default()),
            Self::Close { all: false } => {
                client.ask(to, Request::Close).map(|_| Outcome::default())
            }
            Self::Daemon(DaemonVerb::Stop { .. }) if preset.run.is_some() => {
                Err(Error::usage("a run with an id shares the daemon, so it cannot stop it")
                    .with_hint("`close --all` closes the run's own sessions"))
            }
            Self::Daemon(verb) => verb.run(context),
        }
    }
}

impl DaemonVerb {
    fn run(self, context: &mut Context) -> Result<Outcome> {
        let Context { client, to, session_was_named, .. } = context;
        let not_running = || Error::no_session("the daemon is not running");
        match self {
            Self::Start => Ok(client.ask_starting(to, Request::Status)?.into()),
            Self::Status => {
                let stopped = || not_running().with_data(json!({ "running": false, "pid": null }));
                Ok(client.ask(to, Request::Status)?.ok_or_else(stopped)?.into())
            }
            Self::Stop { all } => {
                let request =
                    if *session_was_named && !all { Request::StopSession } else { Request::Stop };
                let data = match client.ask(to, request)? {
                    Some(answer) => answer.data.unwrap_or_default(),
                    None if all => json!({ "closed": [] }),
                    None => return Err(not_running()),
                };
                if data["exiting"] == true {
                    client.wait_for_exit();
                }
                Ok(names_beside("stopped", data["closed"].clone(), String::new()))
            }
            Self::Serve { home } => {
                daemon::serve(paths::Home::at(home))
                    .map_err(|error| Error::daemon(format!("{error:#}")))?;
                Ok(Outcome::default())
            }
        }
    }
}

fn names_beside(field: &str, names: Value, plain: String) -> Outcome {
    Outcome {
        beside: [(field.into(), names)].into_iter().collect(),
        plain: Some(plain),
        ..Outcome::default()
    }
}

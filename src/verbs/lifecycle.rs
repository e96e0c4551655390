//! Verbs that start, list and end sessions and the daemon.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Subcommand;
use serde_json::{Value, json};

use super::setup::Setup;
use super::{Context, Outcome, bare, input, items};
use crate::engine::daemon;
use crate::protocol::{
    Delivery, Error, Input, Integrate, Program, Request, Result, SessionRequest, Shell,
    ShellOptions,
};
use crate::support::paths;
use crate::verbs::sandbox;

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
        #[arg(help_heading = None)]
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

//! Verbs that start, list and end sessions and the daemon.

use std::collections::BTreeMap;
use std::ffi::OsString;

use clap::Subcommand;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use shell_use_protocol::{
    Closed, Code, DaemonStatus, Error, GetStatus, Input, InputOptions, InputResult, Integrate,
    Integrated, ListSessions, Opened, Project, Result, SendInput, SessionList, SessionName, Shell,
    ShellOptions, StopDaemon, StopPatterns, StopSession, WithNote,
};
use shell_use_support::pattern::check_patterns;
use shell_use_support::session_markers::LostSession;

use super::copy::CopyArgs;
use super::supervise::{self, EventsArgs};
use super::{Context, Outcome, SessionOptions, input};
use crate::sandbox;
use crate::spec::Effect::{ControlsSession, Other, ReadOnly};
use crate::spec::UsageEntry::{Beside, Line};
use crate::spec::{McpTool, ResultSpec, Topic, VerbSpec, returns, spec};

#[derive(Debug, Clone, Subcommand)]
#[command(defer = true)]
pub enum LifecycleVerb {
    /// Start a shell and wait for its prompt
    Open {
        /// The shell to start [default: bash on Linux, zsh on macOS, pwsh or else powershell on Windows]
        #[arg(long, ignore_case = true)]
        shell: Option<Shell>,
        #[command(flatten)]
        shell_options: ShellOptions,
        #[command(flatten)]
        session: SessionOptions,
    },
    /// Start a program
    Run {
        #[command(flatten)]
        session: SessionOptions,
        #[command(flatten)]
        options: InputOptions,
        #[command(flatten)]
        patterns: StopPatterns,
        #[command(flatten)]
        sandbox: Box<sandbox::SandboxOptions>,
        /// The program and its arguments; options after its name are its own
        #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
        #[arg(help_heading = None)]
        command: Vec<OsString>,
    },
    /// Restart the session with the same options
    Restart {
        #[command(flatten)]
        options: InputOptions,
        #[command(flatten)]
        patterns: StopPatterns,
    },
    /// Turn on command tracking in a nested or remote shell
    Integrate(Integrate),
    /// In a script, copy a file or folder from the script's folder to the current directory
    Copy(CopyArgs),
    /// List the project's sessions
    Sessions {
        /// List every project's, each with its project
        #[arg(short, long)]
        all: bool,
        /// Also show what each session is doing
        #[arg(short, long)]
        long: bool,
    },
    /// Print session events as lines of JSON
    Events(EventsArgs),
    /// End a session and everything it started
    Close {
        /// Close every session of the project
        #[arg(long)]
        all: bool,
    },
    /// Start, stop or check the daemon, the background process that runs the sessions
    #[command(subcommand)]
    Daemon(DaemonVerb),
}

#[derive(Debug, Clone, Subcommand)]
pub enum DaemonVerb {
    /// Start the daemon, unless it is running
    Start,
    /// Show the daemon's pid and version
    Status,
    /// Close every project's sessions and stop the daemon; if a session is named, close only that one
    Stop {
        /// Close every session, even if one is named
        #[arg(long)]
        all: bool,
    },
}

pub const SPECS: &[VerbSpec] = &[
    spec(
        "open",
        Other,
        Some(McpTool::Start),
        Line(Topic::Start, "open [--shell S]", "start a shell"),
    ),
    spec(
        "run",
        Other,
        Some(McpTool::Start),
        Line(Topic::Start, "run --wait PROGRAM ARG...", "a program, such as an editor or a REPL"),
    ),
    spec("restart", Other, Some(McpTool::Start), Beside("open")),
    spec("integrate", Other, Some(McpTool::Control), Beside("open")),
    spec("copy", Other, None, Beside("batch")),
    spec("sessions", ReadOnly, Some(McpTool::Sessions), Beside("resize")),
    spec("events", ReadOnly, Some(McpTool::Wait), Beside("wait")),
    spec("close", ControlsSession, Some(McpTool::Control), Beside("resize")),
    spec("daemon", Other, None, Beside("resize")),
];

pub const RESULTS: &[ResultSpec] = &[
    returns::<Opened>("open"),
    returns::<Started>("run"),
    returns::<Started>("restart"),
    returns::<Integrated>("integrate"),
    returns::<SessionList>("sessions"),
    returns::<DaemonStarted>("daemon start"),
    returns::<DaemonStatus>("daemon status"),
    returns::<DaemonStopped>("daemon stop"),
];

/// It has the fields of an `InputResult` only if the call has waited.
#[derive(Serialize, JsonSchema)]
struct Started<'a> {
    #[serde(flatten)]
    result: Option<&'a InputResult>,
    #[serde(flatten)]
    opened: Opened,
}

#[derive(Serialize, JsonSchema)]
struct DaemonStarted {
    #[serde(flatten)]
    daemon: DaemonStatus,
    /// `started` or `already running`.
    status: &'static str,
}

#[derive(Serialize, JsonSchema)]
struct DaemonStopped {
    /// The names of the sessions that were closed, by project.
    projects: BTreeMap<Project, Vec<SessionName>>,
}

impl LifecycleVerb {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        match self {
            Self::Open { shell, shell_options, session } => {
                let program = context.defaults.shell_program(shell, shell_options);
                let WithNote { data, note } = session.open(program, context)?;
                Ok(Outcome::data(data).with_note(note))
            }
            Self::Run { session, options, patterns, sandbox, command } => {
                check_patterns(&patterns)?;
                let opened = session.run(command, &sandbox, context)?;
                started(opened, SendInput { input: Input::Nothing, options, patterns }, context)
            }
            Self::Restart { options, patterns } => {
                check_patterns(&patterns)?;
                let opened = context.restart()?;
                started(opened, SendInput { input: Input::Nothing, options, patterns }, context)
            }
            Self::Integrate(request) => {
                let WithNote { data, note } = context.send(request)?;
                Ok(Outcome::data(data).with_note(note))
            }
            Self::Copy(copy) => copy.run(context).map(Outcome::from),
            Self::Sessions { all, long } => {
                supervise::sessions(context, ListSessions { all }, long)
            }
            Self::Events(events) => events.run(context),
            Self::Close { all: true } => context.close_own_sessions().map(Outcome::from),
            Self::Close { all: false } => context.close_session().map(Outcome::from),
            Self::Daemon(DaemonVerb::Start) => start_daemon(context),
            Self::Daemon(DaemonVerb::Status) => {
                let stopped =
                    || not_running().with_report(json!({ "running": false, "pid": null }));
                context.send_if_running(GetStatus)?.map(Outcome::data).ok_or_else(stopped)
            }
            Self::Daemon(DaemonVerb::Stop { all }) => stop_daemon(context, all),
        }
    }
}

/// Waits for the program that has just been started, if the caller has asked for that.
fn started(
    WithNote { data: opened, note }: WithNote<Opened>,
    request: SendInput,
    context: &mut Context,
) -> Result<Outcome> {
    let reply = request.waits().then(|| input::send(context, request)).transpose()?;
    let outcome = match reply.and_then(|it| it.data) {
        Some(it) => input::waited(Outcome::data(Started { result: Some(&it), opened }), it),
        None => Outcome::data(opened),
    };
    Ok(outcome.with_note(note))
}

fn not_running() -> Error {
    Code::DaemonNotRunning.error("the daemon is not running")
}

fn start_daemon(context: &mut Context) -> Result<Outcome> {
    let (daemon, status) = match context.send_if_running(GetStatus) {
        Ok(Some(status)) => (status, "already running"),
        _ => (context.client.send_starting(&context.caller, GetStatus)?, "started"),
    };
    Ok(Outcome::data(DaemonStarted { daemon, status }))
}

fn stop_daemon(context: &mut Context, all: bool) -> Result<Outcome> {
    if context.names.is_run() {
        return Err(Error::usage(
            "a script run with --id cannot stop the daemon, which other runs share",
        )
        .with_hint("`close --all` closes the run's own sessions"));
    }
    let is_for_one = context.session_was_named && !all;
    let reply = match is_for_one {
        true => {
            context.forget_lost_session();
            context.send_if_running(StopSession)?.map(|data| WithNote { data, note: None })
        }
        false => {
            let reply = context.send_if_running(StopDaemon)?;
            LostSession::forget_all(context.client.home(), &context.caller.project, |_| true);
            reply
        }
    };
    let WithNote { data: Closed { closed, projects, survivors, exiting }, note } = match reply {
        Some(reply) => reply,
        None if all => {
            let names = Some(("stopped", Vec::new()));
            return Ok(Outcome { names, ..Outcome::plain("no daemons running") });
        }
        None => return Err(not_running()),
    };
    if exiting {
        context.client.wait_for_exit();
    }
    let notes = [whose_sessions(&projects), survivors.note(), note];
    let WithNote { data, note } = WithNote::joining(DaemonStopped { projects }, notes);
    let outcome = Outcome::data(data).with_plain("").with_note(note);
    Ok(Outcome { names: Some(("stopped", closed)), ..outcome })
}

fn whose_sessions(projects: &BTreeMap<Project, Vec<SessionName>>) -> Option<String> {
    const MAX_NAMED: usize = 10;
    let describe = |(project, names): (&Project, &Vec<SessionName>)| {
        let names = match names.len() {
            ..=MAX_NAMED => names.iter().map(|name| format!("'{name}'")).collect(),
            count => vec![format!("{count} sessions")],
        };
        format!("closed {} of {project}", names.join(", "))
    };
    projects.iter().map(describe).reduce(|a, b| a + "\n" + &b)
}

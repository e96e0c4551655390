//! The command line: global options, and the way from arguments to an exit code.

mod agent_context;
mod docs;
mod once;
mod print;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::error::ErrorKind as ClapErrorKind;
use clap::{Args, Command, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::client::{Addressee, Client};
use crate::error::{Error, Result};
use crate::paths::Home;
use crate::protocol::{SESSION_VARIABLE, SessionName, Timeouts};
use crate::verbs::grammar::usage_error;
use crate::verbs::{Context, Once, Outcome, Verb};
use crate::{doctor, mcp, monitor};

#[derive(Debug, Parser)]
#[command(name = "shell-use", bin_name = "shell-use", version, about, max_term_width = 100)]
struct Cli {
    #[command(flatten)]
    globals: Globals,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Debug, Subcommand)]
enum Action {
    #[command(flatten)]
    Verb(Box<Verb>),
    /// Run one program with no session, and report as JSON how it ended or that it wants input
    Once(Once),
    /// Serve the verbs as MCP tools on standard input and output
    Mcp,
    /// Watch a session live in this terminal, or type into it
    Monitor(monitor::Options),
    /// Check the home, daemon, shells, limits and optional programs, and say how to fix each problem
    Doctor(doctor::Options),
    #[command(flatten)]
    Docs(docs::Verb),
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Global options")]
struct Globals {
    /// The session to use [env: SHELL_USE_SESSION] [default: default]
    #[arg(long, global = true, value_name = "NAME")]
    session: Option<SessionName>,
    /// Print one line of JSON
    #[arg(long, global = true)]
    json: bool,
    /// From now on, log the session's traffic to <home>/<session>.log
    #[arg(short, long, global = true)]
    verbose: bool,
}

impl Globals {
    fn context(&self) -> Result<Context> {
        let from_env = std::env::var(SESSION_VARIABLE)
            .ok()
            .filter(|name| !name.is_empty() && self.session.is_none());
        let from_env = from_env.map(SessionName::try_from).transpose();
        let named = self
            .session
            .clone()
            .or(from_env.map_err(|error| Error::usage(format!("{SESSION_VARIABLE}: {error}")))?);
        Ok(Context {
            client: Client::new(Home::from_env()?),
            session_was_named: named.is_some(),
            takes_pictures: false,
            to: Addressee {
                session: named.unwrap_or_default(),
                verbose: self.verbose,
                timeouts: Timeouts::from_env()?,
            },
        })
    }
}

pub fn run(arguments: Vec<OsString>) -> ExitCode {
    let cli = match parse_verb(&arguments).map_or_else(|| Cli::try_parse_from(&arguments), Ok) {
        Ok(cli) => cli,
        Err(error) => return refuse(&error, &arguments),
    };
    let result = match cli.action {
        Some(Action::Verb(verb)) => {
            cli.globals.context().and_then(|mut context| verb.run(&mut context))
        }
        Some(Action::Once(program)) => return once::finish(program.run()),
        Some(Action::Mcp) => {
            // Standard output is the protocol's, so no envelope goes there.
            let served = cli.globals.context().and_then(mcp::serve);
            return print::result(served.map(|()| Outcome::default()), false);
        }
        Some(Action::Monitor(options)) => {
            let shown = cli.globals.context().and_then(|context| monitor::run(options, context));
            shown.map(|()| Outcome::default())
        }
        Some(Action::Doctor(options)) => doctor::run(options, cli.globals.json),
        Some(Action::Docs(verb)) => verb.run(Cli::command),
        None => Ok(Outcome {
            plain: Some(Cli::command().render_help().to_string().trim_end().into()),
            ..Outcome::default()
        }),
    };
    print::result(result, cli.globals.json)
}

/// Building the whole grammar would take a third of a call, so it is left to help and errors.
fn parse_verb(arguments: &[OsString]) -> Option<Cli> {
    let family = arguments.iter().skip(1).find_map(|word| Verb::family(word.to_str()?))?;
    let grammar = Globals::augment_args(family(Command::new("shell-use")));
    let mut matches = grammar.disable_help_subcommand(true).try_get_matches_from(arguments).ok()?;
    Cli::from_arg_matches_mut(&mut matches).ok().filter(|cli| cli.action.is_some())
}

fn refuse(error: &clap::Error, arguments: &[OsString]) -> ExitCode {
    let is_help =
        matches!(error.kind(), ClapErrorKind::DisplayHelp | ClapErrorKind::DisplayVersion);
    if !is_help && once::is_meant(arguments) {
        return once::finish(Err(usage_error(error)));
    }
    let json = arguments
        .iter()
        .take_while(|&argument| argument != "--")
        .any(|argument| argument == "--json");
    if is_help || !json {
        error.print().ok();
        return ExitCode::from(error.exit_code() as u8);
    }
    print::result(Err(usage_error(error)), true)
}

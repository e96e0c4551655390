//! A verb with the options that go with any verb: what a command line or a script's line holds.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::PathBuf;

use clap::{ArgMatches, Args, Command, FromArgMatches, Subcommand};
use parking_lot::Mutex;
use shell_use_client::Endpoint;
use shell_use_protocol::{Caller, Error, Result, SESSION_VARIABLE, SessionName, Timeouts};
use shell_use_support::caller_environment::CallerEnvironment;
use shell_use_support::paths::Home;
use shell_use_support::secrets;

use super::{Context, Verb, check, input, inspect, lifecycle, print};

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// The session to use [env: SHELL_USE_SESSION] [default: default]
    #[arg(long, global = true, value_name = "NAME")]
    pub session: Option<SessionName>,
    /// Print the result or the error as one line of JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Start logging the session's input and output to <home>/<session>.log
    #[arg(short, long, global = true)]
    pub verbose: bool,
    /// Use the sessions of the project that this folder is in [env: SHELL_USE_PROJECT] [default:
    /// the current directory]
    #[arg(long, global = true, value_name = "DIR")]
    pub project: Option<PathBuf>,
}

impl Globals {
    /// For one call, whose session must outlive it.
    pub fn context(&self) -> Result<Context> {
        self.context_at(Endpoint::Daemon(Home::from_env()?))
    }

    /// For a front end that makes all of its calls itself, and so can do without a daemon.
    pub fn front_end_context(&self) -> Result<Context> {
        self.context_at(Endpoint::daemon_or_local(Home::from_env()?, print::progress))
    }

    /// With the timeouts and the secrets that this process's variables name.
    pub fn caller_from_env() -> Result<Caller> {
        Ok(Caller {
            timeouts: Timeouts::from_env()?,
            secrets: secrets::listed_in_environment()?,
            detected_secrets: secrets::detect(std::env::vars_os()),
            ..Caller::default()
        })
    }

    fn context_at(&self, endpoint: Endpoint) -> Result<Context> {
        let from_env = std::env::var(SESSION_VARIABLE)
            .ok()
            .filter(|name| !name.is_empty() && self.session.is_none());
        let from_env = from_env.map(SessionName::try_from).transpose();
        let named = self
            .session
            .clone()
            .or(from_env.map_err(|error| Error::usage(format!("{SESSION_VARIABLE}: {error}")))?);
        let (client, session_was_named) = (endpoint.client(), named.is_some());
        let project =
            CallerEnvironment::default().project(self.project.as_deref(), client.home())?;
        let (session, verbose) = (named.unwrap_or_default(), self.verbose);
        let caller = Caller { session, project, verbose, ..Self::caller_from_env()? };
        Ok(Context { session_was_named, ..Context::new(client, caller) })
    }
}

pub struct Invocation {
    pub globals: Globals,
    pub verb: Verb,
}

impl Invocation {
    /// `None` for anything but a common verb with good arguments. Building the whole grammar would
    /// take a third of a call, so this builds only the verb's family, and leaves help and errors.
    pub fn match_quickly(words: &[impl AsRef<OsStr>]) -> Option<ArgMatches> {
        // Kept for a script's next line, and so that a call need not free it.
        static GRAMMARS: Mutex<BTreeMap<&str, Command>> = Mutex::new(BTreeMap::new());
        let (name, family) = words.iter().find_map(|word| family_of(word.as_ref().to_str()?))?;
        let mut grammars = GRAMMARS.lock();
        let grammar = grammars.entry(name).or_insert_with(|| {
            let grammar = Globals::augment_args(family(Command::new("shell-use")));
            grammar.no_binary_name(true).disable_help_subcommand(true).subcommand_required(true)
        });
        grammar.try_get_matches_from_mut(words.iter().map(AsRef::as_ref)).ok()
    }

    pub fn of(mut matches: ArgMatches) -> Result<Self, clap::Error> {
        let globals = Globals::from_arg_matches_mut(&mut matches)?;
        Ok(Self { globals, verb: Verb::from_arg_matches_mut(&mut matches)? })
    }
}

/// Its name, and what adds its verbs to a grammar.
type Family = (&'static str, fn(Command) -> Command);

fn family_of(verb: &str) -> Option<Family> {
    fn holding<Verbs: Subcommand>(verb: &str) -> Option<Family> {
        Verbs::has_subcommand(verb)
            .then_some((std::any::type_name::<Verbs>(), Verbs::augment_subcommands))
    }
    holding::<input::InputVerb>(verb)
        .or_else(|| holding::<inspect::InspectVerb>(verb))
        .or_else(|| holding::<check::CheckVerb>(verb))
        .or_else(|| holding::<lifecycle::LifecycleVerb>(verb))
}

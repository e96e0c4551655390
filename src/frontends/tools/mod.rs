//! A clap grammar as tools for a model: what `mcp` serves, and what the agent and explorer call.
//! `rpc` shares the actions.

mod hints;
mod output;
mod parse;
mod schema;
pub mod terminal;

use clap::{Command, Subcommand};
use shell_use_protocol::{Error, Result};

pub use self::output::ToolOutput;
pub use self::parse::ParsedCall;
use crate::verbs::grammar::{self, Parameter};

/// The argument that picks one of a tool's verbs.
const ACTION: &str = "action";
const SESSION: &str = "session";
const PROJECT: &str = "project";
/// Standard input is the front end's, so no verb may read it.
const STDIN: &str = "stdin";
/// With it, `exec` takes no command.
const RESUME: &str = "resume";

pub struct Tool {
    pub name: String,
    pub read_only: bool,
    /// What a model needs to know beyond each verb's own line.
    advice: &'static str,
    /// The global options that it takes.
    globals: &'static [&'static str],
    actions: Vec<ToolAction>,
}

/// A verb with no subcommands, such as `exec` or `wait text`.
pub struct ToolAction {
    pub name: String,
    /// The words that name it on a command line.
    pub path: Vec<String>,
    pub about: String,
    pub parameters: Vec<Parameter>,
}

/// A tool for each verb, which has no session.
pub fn from_grammar<Verbs: Subcommand>() -> Vec<Tool> {
    let root = built_root::<Verbs>();
    let tool = |verb: &Command| Tool {
        name: verb.get_name().into(),
        read_only: false,
        advice: "",
        globals: &[],
        actions: ToolAction::leaves(&root, verb, &[]),
    };
    grammar::subcommands(&root).map(tool).collect()
}

impl Tool {
    /// For a caller who may reach the sessions of other projects.
    pub fn with_project(self) -> Self {
        Self { globals: &[SESSION, PROJECT], ..self }
    }

    /// With only these actions and parameters, and no session. One action names the tool.
    pub fn narrowed(mut self, actions: &[&str], parameters: &[&str]) -> Option<Self> {
        self.actions.retain(|action| actions.contains(&action.name.as_str()));
        for action in &mut self.actions {
            action.parameters.retain(|parameter| parameters.contains(&parameter.name.as_str()));
        }
        let name = match self.actions.as_slice() {
            [] => return None,
            [only] => only.name.clone(),
            _ => self.name,
        };
        Some(Self { name, advice: "", globals: &[], ..self })
    }
}

/// Runs a tool's work on a thread, which goes on if the future is dropped.
pub async fn spawn_blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let joined = tokio::task::spawn_blocking(work).await;
    joined.map_err(|error| Error::internal(format!("the call failed: {error}")))?
}

fn root<Verbs: Subcommand>() -> Command {
    Verbs::augment_subcommands(Command::new("shell-use")).no_binary_name(true)
}

pub fn built_root<Verbs: Subcommand>() -> Command {
    let mut root = root::<Verbs>();
    root.build();
    root
}

impl ToolAction {
    pub fn all(root: &Command) -> Vec<Self> {
        grammar::subcommands(root).flat_map(|verb| Self::leaves(root, verb, &[])).collect()
    }

    /// `command` itself, or else all of its subcommands.
    fn leaves(root: &Command, command: &Command, parents: &[String]) -> Vec<Self> {
        let name = command.get_name().to_owned();
        let path = [parents, std::slice::from_ref(&name)].concat();
        if command.has_subcommands() {
            let below = grammar::subcommands(command);
            return below.flat_map(|sub| Self::leaves(root, sub, &path)).collect();
        }
        let mut parameters: Vec<_> =
            grammar::parameters(command).filter(|parameter| parameter.name != STDIN).collect();
        let can_resume = parameters.iter().any(|parameter| parameter.name == RESUME);
        // What is "required unless --stdin" is simply required here.
        let takes_stdin = grammar::parameters(command).any(|parameter| parameter.name == STDIN);
        if let Some(first) = parameters.iter_mut().find(|it| it.positional && takes_stdin) {
            first.required |= !can_resume && root.clone().try_get_matches_from(&path).is_err();
        }
        vec![Self { name, path, about: grammar::about(command), parameters }]
    }

    pub fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.parameters.iter().find(|parameter| parameter.name == name)
    }
}

//! The model's tools, and the way from a call to its result.

pub mod edits;
mod mcp_http;
mod mcp_servers;
mod passwords;
mod sessions;
mod terminal;
mod web;

use clap::Subcommand;
use serde_json::Value;
use shell_use_protocol::{Code, Error, Result, quote};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use self::edits::EditVerb;
pub use self::mcp_servers::McpServers;
use self::passwords::Passwords;
pub use self::sessions::AgentSessions;
pub use self::web::WebSettings;
use self::web::WebVerb;
use super::allowlist::Permission;
use super::consent::Consent;
use super::display;
use super::skills::{SkillVerb, Skills};
use super::transcript::Transcript;
use crate::frontends::project::{ProjectFiles, ReadVerb};
use crate::frontends::tools::{self, ParsedCall, Tool, ToolOutput};
use crate::llm::{ToolCall, ToolDefinition};
use crate::verbs::Verb;
use crate::verbs::input::InputVerb;
use shell_use_support::words;

pub struct Toolbox {
    pub project: ProjectFiles,
    pub sessions: AgentSessions,
    pub servers: McpServers,
    pub consent: Consent,
    /// The current turn's, which Ctrl+C cancels.
    pub cancel: CancellationToken,
    skills: Skills,
    web: WebSettings,
    passwords: Passwords,
    built_in: Vec<Tool>,
}

/// What a call of a built-in tool is parsed into.
#[derive(Subcommand)]
enum AgentVerb {
    #[command(flatten)]
    Terminal(Box<Verb>),
    #[command(flatten)]
    Read(ReadVerb),
    #[command(flatten)]
    Edit(EditVerb),
    #[command(flatten)]
    Skill(SkillVerb),
    #[command(flatten)]
    Web(WebVerb),
}

impl Toolbox {
    pub fn new(
        project: ProjectFiles,
        sessions: AgentSessions,
        servers: McpServers,
        consent: Consent,
        skills: Skills,
        web: WebSettings,
    ) -> Self {
        let ((cancel, passwords), built_in) = (Default::default(), built_in_tools(&skills));
        Self { project, sessions, servers, consent, cancel, skills, web, passwords, built_in }
    }

    pub fn set_project(&mut self, project: ProjectFiles, skills: Skills) {
        (self.built_in, self.project, self.skills) = (built_in_tools(&skills), project, skills);
    }

    pub fn definitions(&self) -> Vec<ToolDefinition> {
        let external = self.servers.tools.iter().map(|tool| tool.definition.clone());
        self.built_in.iter().map(Tool::definition).chain(external).collect()
    }

    /// Shows the call before anything is done. An error is the call's result too.
    pub fn run(&mut self, call: &ToolCall, transcript: &mut Transcript) -> Result<ToolOutput> {
        let show_name = |_: &Error| display::action(&quote(&call.name));
        let arguments = call.parsed_arguments().map_err(Error::usage).inspect_err(show_name)?;
        if let Some(tool) = self.servers.tool(&call.name) {
            let title = format!("{} {}", call.name, Value::from(arguments.clone()));
            display::action(&title);
            self.consent.request(Permission::ServerTool(call.name.clone()), &title, None)?;
            return until_cancelled(&self.cancel, self.servers.call(tool, arguments));
        }
        let tool = self.built_in.iter().find(|tool| tool.name == call.name).ok_or_else(|| {
            let names: Vec<_> = self.definitions().into_iter().map(|tool| tool.name).collect();
            Error::usage("there is no such tool")
                .with_hint(format!("there are: {}", names.join(", ")))
        });
        let call = tool.and_then(|tool| tool.parse(arguments)).inspect_err(show_name)?;
        let title = title(&call);
        display::action(&title);
        let text = match call.verb? {
            AgentVerb::Terminal(verb) => {
                let spec = Verb::specs().find(|spec| spec.name == call.name);
                let effect = spec.expect("the terminal tools are made from the specs").effect;
                let session = self.sessions.real_name(call.session)?;
                return self.run_in_terminal(*verb, effect, &session, &title);
            }
            AgentVerb::Read(verb) => {
                let project = self.project.clone();
                on_thread(&self.cancel, move || verb.run(&project))
            }
            AgentVerb::Edit(verb) => self.edit(verb, &title, transcript),
            AgentVerb::Web(verb) => self.browse(verb, &title),
            AgentVerb::Skill(verb) => self.skills.run(verb),
        }?;
        Ok(ToolOutput::from_text(Ok(text)))
    }
}

fn built_in_tools(skills: &Skills) -> Vec<Tool> {
    let mut tools = tools::terminal::all();
    tools.extend(tools::from_grammar::<ReadVerb>());
    tools.extend(tools::from_grammar::<EditVerb>());
    tools.extend(tools::from_grammar::<WebVerb>());
    if !skills.names().is_empty() {
        tools.extend(tools::from_grammar::<SkillVerb>());
    }
    tools
}

/// All that the user needs to judge a call. An edit's text is left to its diff.
fn title(call: &ParsedCall<AgentVerb>) -> String {
    let session = call.session.iter().map(|name| format!("[{name}] ")).collect::<String>();
    let is_resumed = matches!(&call.verb, Ok(AgentVerb::Terminal(verb))
        if matches!(**verb, Verb::Input(InputVerb::Exec { resume: true, .. })));
    match (call.name.as_str(), &call.words[..]) {
        ("exec", [.., command]) if !is_resumed => format!("{session}$ {command}"),
        ("write_file", [shown @ .., _]) | ("patch_file", [shown @ .., _, _]) | (_, shown) => {
            session + &words::join(shown)
        }
    }
}

fn until_cancelled<T>(
    cancel: &CancellationToken,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let result = Handle::current().block_on(cancel.run_until_cancelled(work));
    result.filter(|result| result.is_ok() || !cancel.is_cancelled()).unwrap_or_else(|| {
        Err(Code::Cancelled.error("the person cancelled the turn; this may have been done in part"))
    })
}

/// Work that blocks gets a thread, which is left behind if the turn is cancelled.
fn on_thread<T: Send + 'static>(
    cancel: &CancellationToken,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    until_cancelled(cancel, tools::spawn_blocking(work))
}

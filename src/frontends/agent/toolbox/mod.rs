//! The model's tools, and the way from a call to its result.

pub mod edits;
mod passwords;
mod servers;
mod sessions;
mod terminal;

use serde_json::Value;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use self::edits::Editing;
use self::passwords::Passwords;
pub use self::servers::Servers;
pub use self::sessions::Sessions;
use super::allowlist::Subject;
use super::gate::{Gate, Proposal};
use super::skills::{SkillTool, Skills};
use super::transcript::{Edit, Transcript};
use crate::frontends::project::{Project, Reading};
use crate::frontends::script::words;
use crate::frontends::tools::{self, Call, Reply, Tool};
use crate::llm::{self, ToolCall};
use crate::protocol::{Code, Error, Result, quote};

pub struct Toolbox {
    pub project: Project,
    pub sessions: Sessions,
    pub servers: Servers,
    pub gate: Gate,
    skills: Skills,
    passwords: Passwords,
    own: Vec<(Family, Tool)>,
}

#[derive(Clone, Copy)]
enum Family {
    Terminal { only_looks: bool },
    Reading,
    Editing,
    Skills,
}

impl Toolbox {
    pub fn new(
        project: Project,
        sessions: Sessions,
        servers: Servers,
        gate: Gate,
        skills: Skills,
    ) -> Self {
        let terminal = |tool: Tool| (Family::Terminal { only_looks: tool.read_only }, tool);
        let mut own: Vec<_> = tools::terminal::all().into_iter().map(terminal).collect();
        let mut add = |family, tools: Vec<Tool>| own.extend(tools.into_iter().map(|t| (family, t)));
        add(Family::Reading, tools::of::<Reading>());
        add(Family::Editing, tools::of::<Editing>());
        if !skills.names().is_empty() {
            add(Family::Skills, tools::of::<SkillTool>());
        }
        Self { project, sessions, servers, gate, skills, passwords: Passwords::default(), own }
    }

    pub fn definitions(&self) -> Vec<llm::Tool> {
        let served = self.servers.tools.iter().map(|tool| tool.definition.clone());
        self.own.iter().map(|(_, tool)| tool.definition()).chain(served).collect()
    }

    /// Shows the call before anything is done. An error is the call's result too.
    pub fn run(
        &mut self,
        call: &ToolCall,
        transcript: &mut Transcript,
        cancel: &CancellationToken,
    ) -> Result<Reply> {
        let display = self.gate.display;
        let malformed = |error: Error| {
            display.action(&quote(&call.name));
            error
        };
        let arguments = call.parsed_arguments().map_err(Error::usage).map_err(malformed)?;
        if let Some(tool) = self.servers.tool(&call.name) {
            let title = format!("{} {}", call.name, Value::from(arguments.clone()));
            display.action(&title);
            let subject = Subject::ServerTool(call.name.clone());
            self.gate.pass(Proposal { title: &title, diff: None, subject }, cancel)?;
            return until_cancelled(cancel, self.servers.call(tool, arguments));
        }
        let Some(&(family, ref tool)) = self.own.iter().find(|(_, tool)| tool.name == call.name)
        else {
            let names: Vec<_> = self.definitions().into_iter().map(|tool| tool.name).collect();
            let hint = format!("there are: {}", names.join(", "));
            return Err(malformed(Error::usage("there is no such tool").with_hint(hint)));
        };
        let call = tool.parse(arguments).map_err(malformed)?;
        let title = title(&call, family);
        display.action(&title);
        let text = match family {
            Family::Terminal { only_looks } => {
                return self.use_terminal(&call, only_looks, &title, cancel);
            }
            Family::Reading => {
                let (reading, project) = (call.verb::<Reading>()?, self.project.clone());
                unless_cancelled(cancel, move || reading.run(&project))
            }
            Family::Editing => self.edit(call.verb()?, &title, transcript, cancel),
            Family::Skills => self.skills.run(call.verb()?),
        };
        Ok(Reply::of_text(text))
    }

    fn edit(
        &mut self,
        editing: Editing,
        title: &str,
        transcript: &mut Transcript,
        cancel: &CancellationToken,
    ) -> Result<String> {
        let project = &self.project;
        let mut propose = |edit: &Edit| {
            let subject = Subject::Write(edit.path.clone());
            self.gate.pass(Proposal { title, diff: Some(&edit.diff()), subject }, cancel)
        };
        let edit = match editing {
            Editing::WriteFile { path, content } => {
                edits::plan(project, &path, |before| Ok(edits::rewritten(before, &content)))?
            }
            Editing::PatchFile { path, old, new, all } => {
                edits::plan(project, &path, |before| edits::patched(before, &old, &new, all))?
            }
            Editing::UndoEdit => {
                let Edit { path, before, after } = edits::last(transcript)?.clone();
                propose(&Edit { path, before: Some(after), after: before.unwrap_or_default() })?;
                return edits::undo(project, transcript);
            }
        };
        propose(&edit)?;
        edits::apply(edit, project, transcript)
    }
}

/// All that the person needs to judge a call, but for an edit's diff.
fn title(call: &Call, family: Family) -> String {
    let session = call.session.iter().map(|name| format!("[{name}] ")).collect::<String>();
    let operands = match family {
        Family::Editing => &call.operands[..call.operands.len().min(1)],
        _ if call.path == ["exec"] => return format!("{session}$ {}", call.operands[0]),
        _ => &call.operands,
    };
    session + &words::join(&[&call.path[..], &call.options, operands].concat())
}

fn until_cancelled<T>(
    cancel: &CancellationToken,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let ran = Handle::current().block_on(cancel.run_until_cancelled(work));
    ran.filter(|ran| ran.is_ok() || !cancel.is_cancelled()).unwrap_or_else(|| {
        Err(Code::NotMet.error("the person cancelled the turn; this may have been done in part"))
    })
}

/// Work that blocks gets a thread, which is left behind if the turn is cancelled.
fn unless_cancelled<T: Send + 'static>(
    cancel: &CancellationToken,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    until_cancelled(cancel, async {
        let ran = tokio::task::spawn_blocking(work).await;
        ran.map_err(|error| Error::internal(format!("the call failed: {error}")))?
    })
}

//! `agent`: a model works toward a goal in real sessions, with the user's consent.

mod allowlist;
mod answer_format;
mod commands;
mod compact;
mod config_file;
mod consent;
mod denylist;
mod display;
mod first_run;
mod options;
mod project_kind;
mod repl;
mod report;
mod settings_commands;
mod signals;
mod skills;
mod start;
mod system_prompt;
mod toolbox;
mod transcript;
mod turn;
mod user_input;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context as _;
use serde_json::json;
use shell_use_protocol::{Error, Result};
use shell_use_support::paths::Home;
use shell_use_support::{files, text};

use self::answer_format::JsonAnswers;
use self::consent::ConsentMode;
pub use self::options::AgentOptions;
use self::options::AgentSettings;
use self::signals::Signals;
use self::toolbox::{Toolbox, edits};
use self::transcript::{Transcript, TranscriptFile, TurnStatus};
use self::turn::TurnEnd;
use crate::frontends::project::ProjectFiles;
use crate::llm::{ApiKeys, Model, TokenUsage, ToolDefinition};
use crate::verbs::{Globals, Outcome, print};

const MAX_GOAL_BYTES: u64 = 1 << 20;

struct Agent {
    home: Home,
    model: Model,
    keys: ApiKeys,
    system: String,
    tools: Vec<ToolDefinition>,
    toolbox: Toolbox,
    transcript: Transcript,
    settings: AgentSettings,
    signals: Signals,
    config_path: PathBuf,
    json_answers: Option<JsonAnswers>,
    can_stream: bool,
    /// This and `steps` count only what this process has done.
    used: TokenUsage,
    steps: u64,
}

pub fn run(options: AgentOptions, globals: &Globals) -> ExitCode {
    let keys = ApiKeys::take();
    let outcome = match (&options.export, &options.undo) {
        _ if options.list => {
            Home::from_env().map(|home| transcript::list::all(&home, options.tag.as_deref()))
        }
        (Some(name), _) => export(name),
        (_, Some(name)) => undo(name, &keys),
        _ => match run_agent(options, globals, keys) {
            Ok(code) => return code,
            Err(error) => Err(error),
        },
    };
    print::result(outcome, globals.json)
}

fn export(name: &str) -> Result<Outcome> {
    let home = Home::from_env()?;
    let page = transcript::markdown::render(&TranscriptFile::read(
        &home,
        &transcript::find(&home, name)?,
    )?);
    Ok(Outcome::data(json!({ "text": page })).with_plain(page))
}

fn undo(name: &str, keys: &ApiKeys) -> Result<Outcome> {
    let home = Home::from_env()?;
    let mut transcript = Transcript::resume(&home, &transcript::find(&home, name)?, keys)?;
    let project = ProjectFiles::new(&transcript.state.project, &home, keys)?;
    let outcome = Outcome::data(json!({ "path": edits::last(&transcript)?.path }));
    let done = edits::undo_by_user(&project, &mut transcript)?;
    Ok(outcome.with_plain(text::one_line(&done)))
}

fn run_agent(mut options: AgentOptions, globals: &Globals, keys: ApiKeys) -> Result<ExitCode> {
    if options.goal.as_deref() == Some("-") {
        let name = "standard input".as_ref();
        options.goal = Some(files::read_text_from(name, Ok(io::stdin()), MAX_GOAL_BYTES)?);
    }
    let goal = options.goal.clone();
    if goal.as_ref().is_some_and(|goal| goal.trim().is_empty()) {
        return Err(Error::usage("the goal is empty"));
    }
    // Its worker serves signals, connections and MCP servers while this thread blocks.
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    let runtime = runtime.context("cannot start the agent")?;
    let entered = runtime.enter();
    let code = Agent::start(options, globals, keys).map(|mut agent| {
        let end = agent.work(goal, globals.json).unwrap_or_else(TurnEnd::from);
        runtime.block_on(agent.toolbox.servers.stop());
        if let Err(error) = agent.toolbox.sessions.close() {
            display::error(&error);
        }
        agent.transcript.discard_if_empty();
        agent.report(end, globals.json)
    });
    drop(entered);
    // A cancelled call may have left its thread behind.
    runtime.shutdown_background();
    code
}

impl Agent {
    /// Whether the model's text goes to standard output as it arrives.
    fn streams(&self) -> bool {
        self.can_stream && self.json_answers.is_none()
    }

    fn work(&mut self, goal: Option<String>, json: bool) -> Result<TurnEnd> {
        let has_prompt = goal.is_none() && self.toolbox.consent.user.is_some();
        // At a prompt, whoever cancelled the turn says what comes next.
        let state = &self.transcript.state;
        let is_unfinished = state.is_unfinished() && state.status != Some(TurnStatus::Cancelled);
        if self.toolbox.consent.mode != ConsentMode::DryRun {
            self.toolbox.sessions.open_main()?;
        }
        if !has_prompt || json && is_unfinished {
            return self.turn(goal);
        }
        if is_unfinished {
            let end = self.turn(None)?;
            display::note(&self.show_turn_end(end));
        }
        self.repl().map(|()| TurnEnd { status: TurnStatus::Done, answer: None, error: None })
    }
}

//! `agent`: a model works toward a goal in real sessions, with the person's consent.

mod allowlist;
mod compact;
mod display;
mod ending;
mod gate;
mod instructions;
mod options;
mod person;
mod prompt;
mod report;
mod signals;
mod skills;
mod start;
mod toolbox;
mod transcript;
mod turn;

use std::io;
use std::process::ExitCode;

use anyhow::Context as _;
use serde_json::json;

use self::display::Display;
use self::ending::Ending;
use self::gate::Mode;
pub use self::options::Options;
use self::options::Settings;
use self::signals::Signals;
use self::toolbox::{Toolbox, edits};
use self::transcript::{Status, Stored, Transcript};
use crate::frontends::project::Project;
use crate::llm::{self, Keys, Model, Usage};
use crate::protocol::{Error, Result};
use crate::support::files;
use crate::support::paths::Home;
use crate::verbs::{Globals, Outcome, print};

const MAX_GOAL_BYTES: u64 = 1 << 20;

struct Agent {
    model: Model,
    model_settings: llm::Settings,
    keys: Keys,
    system: String,
    tools: Vec<llm::Tool>,
    toolbox: Toolbox,
    transcript: Transcript,
    settings: Settings,
    signals: Signals,
    display: Display,
    /// Whether the model's text goes to standard output as it arrives.
    streams: bool,
    /// By this process, as are `steps`.
    used: Usage,
    steps: u64,
}

pub fn run(options: Options, globals: &Globals) -> ExitCode {
    let keys = Keys::take();
    let outcome = match (&options.export, &options.undo) {
        _ if options.list => Home::from_env().map(|home| transcript::list::all(&home)),
        (Some(name), _) => export(name),
        (_, Some(name)) => undo(name, &keys),
        _ => match work(options, globals, keys) {
            Ok(code) => return code,
            Err(error) => Err(error),
        },
    };
    print::result(outcome, globals.json)
}

fn export(name: &str) -> Result<Outcome> {
    let home = Home::from_env()?;
    let page = transcript::markdown::of(&Stored::read(&home, &transcript::find(&home, name)?)?);
    Ok(Outcome { data: Some(json!({ "text": page })), plain: Some(page), ..Outcome::default() })
}

fn undo(name: &str, keys: &Keys) -> Result<Outcome> {
    let home = Home::from_env()?;
    let mut transcript = Transcript::resume(&home, &transcript::find(&home, name)?, keys)?;
    let project = Project::new(&transcript.history.project, &home, keys)?;
    let data = Some(json!({ "path": edits::last(&transcript)?.path }));
    let done = edits::undo_for_person(&project, &mut transcript)?;
    Ok(Outcome { data, plain: Some(crate::support::text::one_line(&done)), ..Outcome::default() })
}

fn work(mut options: Options, globals: &Globals, keys: Keys) -> Result<ExitCode> {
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
        let ending = agent.pursue(goal, globals.json);
        runtime.block_on(agent.toolbox.servers.stop());
        if let Err(error) = agent.toolbox.sessions.close() {
            agent.display.error(&error);
        }
        agent.transcript.discard_if_empty();
        agent.report(ending, globals.json)
    });
    drop(entered);
    // A cancelled call may have left its thread behind.
    runtime.shutdown_background();
    code
}

impl Agent {
    /// There is no ending if the person has left the prompt.
    fn pursue(&mut self, goal: Option<String>, json: bool) -> Result<Option<Ending>> {
        let has_prompt = goal.is_none() && self.toolbox.gate.person.is_some();
        // At a prompt, whoever cancelled the turn says what comes next.
        let history = &self.transcript.history;
        let is_unfinished = history.is_unfinished() && history.status != Some(Status::Cancelled);
        if self.toolbox.gate.mode != Mode::DryRun {
            self.toolbox.sessions.open_main()?;
        }
        if !has_prompt || json && is_unfinished {
            return self.turn(goal).map(Some);
        }
        if is_unfinished {
            let ending = self.turn(None)?;
            self.display.note(&self.account_for(ending));
        }
        self.converse().map(|()| None)
    }
}

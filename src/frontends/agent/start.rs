//! Puts an agent together. Whatever can be wrong with its settings is found before the first request.

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::Context as _;
use tokio::runtime::Handle;

use super::display::Display;
use super::gate::{Gate, Mode};
use super::options::{Options, Settings};
use super::person::Person;
use super::signals::Signals;
use super::skills::Skills;
use super::toolbox::{Servers, Sessions, Toolbox};
use super::transcript::{self, Entry, History, Stored, Transcript};
use super::{Agent, instructions};
use crate::frontends::project::Project;
use crate::frontends::script::words;
use crate::llm::{ConfigFile, Keys, Model, Usage};
use crate::protocol::{Error, Result};
use crate::verbs::Globals;

impl Agent {
    pub fn start(options: Options, globals: &Globals, keys: Keys) -> Result<Self> {
        let context = globals.context()?;
        let (home, display) = (context.client.home.clone(), Display::new());
        let file = ConfigFile::<Settings>::read(options.config.as_deref(), &home)?;
        let folder = options.config.as_deref().and_then(Path::parent).unwrap_or(home.root());
        let settings = options.settings.over(file.agent, folder);

        let earlier = options.resume.as_ref().or(options.fork.as_ref());
        let earlier = earlier.map(|name| transcript::find(&home, name)).transpose()?;
        let history = match &earlier {
            Some(id) => Stored::read(&home, id)?.history(),
            None => History { project: ".".into(), ..History::default() },
        };
        let model = Model::new(options.choice.over(history.choice.clone()), &file.model, &keys)?;
        let person = Person::at_terminal();
        if options.goal.is_none() && person.is_none() && !history.is_unfinished() {
            return Err(Error::usage("there is no goal, and no terminal for a prompt")
                .with_hint("give the goal as an argument, or - to read it from standard input"));
        }

        let project = Project::new(&history.project, &home, &keys)?;
        let persona = settings.system.as_deref().map(instructions::read_persona).transpose()?;
        let guides = instructions::guides(&project)?;
        let skills = Skills::find(&settings.skills, &project, display)?;
        let role = persona.as_deref().or(history.persona.as_deref());
        let system = keys.redact(&instructions::system_prompt(role, &project, &guides, &skills));
        // The verbs take their paths from here. Those of the options have all been read.
        std::env::set_current_dir(project.root())
            .with_context(|| format!("cannot enter {}", project.root().display()))?;
        let servers = Handle::current().block_on(Servers::start(&settings.mcp))?;

        let mut transcript = match &earlier {
            Some(id) if options.fork.is_some() => Transcript::fork(&home, id, &keys)?,
            Some(id) => Transcript::resume(&home, id, &keys)?,
            None => Transcript::create(&home, project.root(), &keys)?,
        };
        transcript.close_open_calls()?;
        if transcript.history.choice != model.choice() {
            transcript.record(Entry::Model(model.choice()))?;
        }
        if let Some(text) = persona.filter(|text| Some(text) != history.persona.as_ref()) {
            transcript.record(Entry::Persona { text })?;
        }
        if earlier.is_some() {
            let text =
                "The agent has been started again, so its sessions may be new or gone.".into();
            transcript.record(Entry::Note { text })?;
        }

        // Not the variable: a script sets that for each of its lines.
        let borrowed = globals.session.clone();
        let sessions = Sessions::new(context, &transcript.id, borrowed, settings.pictures);
        let session = sessions.real_name(None)?;
        let signals = Signals::catch(sessions.context(&session)).context("cannot catch signals")?;
        let mode = match (options.dry_run, options.yes) {
            (true, _) => Mode::DryRun,
            (_, true) => Mode::Yes,
            _ => Mode::Ask,
        };
        let gate = Gate::new(mode, settings.allow.clone(), person, display);

        let mut read: Vec<_> = guides.iter().map(|(path, _)| path.display().to_string()).collect();
        read.extend(skills.names().iter().map(|name| format!("the skill {name}")));
        let toolbox = Toolbox::new(project, sessions, servers, gate, skills);
        let agent = Self {
            model,
            model_settings: file.model,
            keys,
            system,
            tools: toolbox.definitions(),
            toolbox,
            transcript,
            settings,
            signals,
            display,
            streams: !globals.json && io::stdout().is_terminal(),
            used: Usage::default(),
            steps: 0,
        };
        let monitor = words::join(&["--session", session.as_str(), "monitor"]);
        display.note(&format!("transcript {}; {}", agent.transcript.id, agent.model_name()));
        display.note(&format!("watch with: shell-use {monitor}"));
        if !read.is_empty() {
            display.note(&format!("found {}", read.join(", ")));
        }
        Ok(agent)
    }

    pub(super) fn model_name(&self) -> String {
        let choice = self.model.choice();
        format!("{} at {}", choice.model.unwrap_or_default(), choice.base_url.unwrap_or_default())
    }
}

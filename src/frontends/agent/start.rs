//! Puts an agent together. Whatever can be wrong with its settings is found before the first request.

use std::io::IsTerminal;
use std::path::Path;
use std::{env, io};

use anyhow::Context as _;
use shell_use_protocol::{Error, Result};
use tokio::runtime::Handle;

use super::answer_format::{AnswerFormat, JsonAnswers};
use super::config_file::ConfigDraft;
use super::consent::{Consent, ConsentMode};
use super::options::{AgentOptions, AgentSettings};
use super::signals::Signals;
use super::skills::Skills;
use super::toolbox::{AgentSessions, McpServers, Toolbox};
use super::transcript::{self, Transcript, TranscriptEntry, TranscriptFile, TranscriptState};
use super::user_input::UserInput;
use super::{Agent, display, first_run, system_prompt};
use crate::frontends::project::ProjectFiles;
use crate::llm::{ApiKeys, ConfigFile, Model, ModelChoice, TokenUsage};
use crate::verbs::Globals;
use shell_use_support::words;

impl Agent {
    pub fn start(options: AgentOptions, globals: &Globals, keys: ApiKeys) -> Result<Self> {
        let context = globals.front_end_context()?;
        let home = context.client.home().clone();
        let mut file = ConfigFile::<AgentSettings>::read(options.config.as_deref(), &home)?;
        let folder = options.config.as_deref().and_then(Path::parent).unwrap_or(home.root());
        let mut settings = options.settings.or(std::mem::take(&mut file.agent), folder);
        // They are read again after a change of folder.
        settings
            .skills
            .iter_mut()
            .for_each(|it| *it = std::path::absolute(&it).unwrap_or(it.clone()));

        let earlier = options.resume.as_ref().or(options.fork.as_ref());
        let earlier = earlier.map(|name| transcript::find(&home, name)).transpose()?;
        let state = match &earlier {
            Some(id) => TranscriptFile::read(&home, id)?.state(),
            None => TranscriptState { project: ".".into(), ..TranscriptState::default() },
        };
        let config_path = options.config.clone().unwrap_or(home.config());
        let config_path = std::path::absolute(config_path).context("cannot find the config")?;
        let (mut choice, mut user) =
            (options.choice.or(state.choice.clone()), UserInput::at_terminal());
        if let Some(user) = &mut user
            && choice == ModelChoice::default()
            && file.model.choice().model.is_none()
        {
            choice = first_run::choose_model(user, ConfigDraft::open(config_path.clone())?)?;
            file = ConfigFile::read(Some(&config_path), &home)?;
        }
        let model = Model::new(choice, &file.model, &keys)?;
        let json_answers = match (options.format, options.schema.as_deref()) {
            (Some(AnswerFormat::Text), Some(_)) => {
                return Err(Error::usage("--schema needs --format json"));
            }
            (Some(AnswerFormat::Text) | None, None) => None,
            (_, schema) => Some(JsonAnswers::new(schema)?),
        };
        if options.goal.is_none() && user.is_none() && !state.is_unfinished() {
            return Err(Error::usage("no goal was given, and there is no terminal to ask for one")
                .with_hint("give the goal as an argument, or - to read it from standard input"));
        }

        let project = ProjectFiles::new(&state.project, &home, &keys)?;
        let named = settings.persona.as_deref().map(|name| settings.named_persona(name));
        let persona = named.or_else(|| settings.system.as_deref().map(system_prompt::read_persona));
        let persona = persona.transpose()?;
        let agents_files = system_prompt::agents_files(&project)?;
        let skills = Skills::find(&settings.skills, &project)?;
        let role = persona.as_deref().or(state.persona.as_deref());
        let system = keys.redact(&system_prompt::build(
            role,
            &project,
            &agents_files,
            &skills,
            json_answers.as_ref(),
        ));
        // The verbs take their paths from here. Those of the options have all been read.
        std::env::set_current_dir(project.root())
            .with_context(|| format!("cannot enter {}", project.root().display()))?;
        let servers = Handle::current().block_on(McpServers::start(&settings.mcp))?;

        let mut transcript = match &earlier {
            Some(id) if options.fork.is_some() => Transcript::fork(&home, id, &keys)?,
            Some(id) => Transcript::resume(&home, id, &keys)?,
            None => Transcript::create(&home, project.root(), None, &keys)?,
        };
        transcript.close_open_calls()?;
        if transcript.state.choice != model.choice() {
            transcript.record(TranscriptEntry::Model(model.choice()))?;
        }
        if let Some(text) = persona.filter(|text| Some(text) != state.persona.as_ref()) {
            transcript.record(TranscriptEntry::Persona { text })?;
        }
        if earlier.is_some() {
            transcript
                .note("The agent has been started again, so its sessions may be new or gone.")?;
        }

        // Only `--session`, not SHELL_USE_SESSION, which a script sets for each of its lines.
        let borrowed = globals.session.clone();
        let (pictures, secrets) = (settings.pictures, keys.secrets.clone());
        let sessions = AgentSessions::new(context, &transcript.id, borrowed, pictures, secrets);
        let session = sessions.real_name(None)?;
        let signals = Signals::catch(sessions.context(&session)).context("cannot catch signals")?;
        let mode = match (options.dry_run, options.yes) {
            (true, _) => ConsentMode::DryRun,
            (_, true) => ConsentMode::Yes,
            _ => ConsentMode::Ask,
        };
        let consent = Consent::new(mode, settings.patterns()?, user);

        let mut found: Vec<_> =
            agents_files.iter().map(|(path, _)| path.display().to_string()).collect();
        found.extend(skills.names().iter().map(|name| format!("the skill {name}")));
        let toolbox =
            Toolbox::new(project, sessions, servers, consent, skills, settings.web.clone());
        let agent = Self {
            home,
            model,
            keys,
            system,
            tools: toolbox.definitions(),
            toolbox,
            transcript,
            settings,
            signals,
            config_path,
            json_answers,
            can_stream: !globals.json && io::stdout().is_terminal(),
            used: TokenUsage::default(),
            steps: 0,
        };
        let monitor = words::join(&["--session", session.as_str(), "monitor"]);
        display::note(&format!("transcript {}; {}", agent.transcript.id, agent.model));
        display::note(&format!("watch with: shell-use {monitor}"));
        if !found.is_empty() {
            display::note(&format!("found {}", found.join(", ")));
        }
        Ok(agent)
    }

    /// Reads the instructions again. In another folder than before, the sessions start anew.
    pub fn enter(&mut self, folder: &Path) -> Result<()> {
        let project = self.toolbox.project.at(folder)?;
        let (agents_files, skills) = (
            system_prompt::agents_files(&project)?,
            Skills::find(&self.settings.skills, &project)?,
        );
        env::set_current_dir(project.root())
            .with_context(|| format!("cannot enter {}", folder.display()))?;
        let persona = self.transcript.state.persona.as_deref();
        self.system = self.keys.redact(&system_prompt::build(
            persona,
            &project,
            &agents_files,
            &skills,
            self.json_answers.as_ref(),
        ));
        let has_moved = project.root() != self.toolbox.project.root();
        self.toolbox.set_project(project, skills);
        self.tools = self.toolbox.definitions();
        if has_moved {
            self.toolbox.consent.forget_answers();
            self.toolbox.sessions.close()?;
            self.toolbox.sessions.open_main()?;
        }
        Ok(())
    }
}

//! The commands of the prompt that change the agent's settings.

use std::path::Path;

use regex::regex;
use shell_use_protocol::{Error, Result, quote};
use tokio::runtime::Handle;
use toml_edit::{Array, Item, Table, Value, value};

use super::Agent;
use super::answer_format::JsonAnswers;
use super::commands::unquoted;
use super::config_file::ConfigDraft;
use super::transcript::TranscriptEntry;
use crate::llm::Model;
use shell_use_support::words;

/// What `/config` can change while the agent runs, and the table of each.
const SETTINGS: &[(&str, &str)] = &[
    ("max_steps", "agent"),
    ("max_tokens", "agent"),
    ("context_tokens", "model"),
    ("max_output_tokens", "model"),
    ("effort", "model"),
    ("thinking_tokens", "model"),
    ("temperature", "model"),
    ("timeout", "model"),
    ("retries", "model"),
];

impl Agent {
    pub(super) fn configure(&mut self, assignment: &str) -> Result<String> {
        if assignment.is_empty() {
            return Ok(self.describe_settings());
        }
        let found = assignment.split_once('=').and_then(|(key, text)| {
            Some((SETTINGS.iter().find(|(name, _)| *name == key.trim())?, text.trim()))
        });
        let Some((&(key, table), text)) = found else {
            let keys = Vec::from_iter(SETTINGS.iter().map(|(name, _)| *name)).join(", ");
            return Err(Error::usage(format!("write it as KEY=VALUE, with one of: {keys}")));
        };
        let item = match text {
            "" => Item::None,
            _ => value(text.parse().unwrap_or_else(|_| Value::from(text))),
        };
        let mut draft = ConfigDraft::open(self.config_path.clone())?;
        draft.set(&[table], key, item)?;
        let file = draft.parse()?;
        let model = Model::new(self.model.choice(), &file.model, &self.keys)?;
        let saved = draft.save()?;
        self.model = model;
        match key {
            "max_steps" => self.settings.max_steps = file.agent.max_steps,
            "max_tokens" => self.settings.max_tokens = file.agent.max_tokens,
            _ => {}
        }
        Ok(saved)
    }

    fn describe_settings(&self) -> String {
        let Self { settings, model, toolbox, transcript, .. } = self;
        let budget = settings.max_tokens.map_or("none".into(), |it| it.to_string());
        format!(
            "model: {model}\n{}\nproject: {}\ntranscript: {}\nconsent: {:?}\nmax_steps: {}\nmax_tokens: {budget}\npictures: {}\n{}",
            model.describe_settings(),
            toolbox.project.root().display(),
            transcript.path.display(),
            toolbox.consent.mode,
            settings.max_steps(),
            settings.pictures,
            toolbox.consent.patterns,
        )
    }

    pub(super) fn manage_servers(&mut self, line: &str) -> Result<String> {
        let words = words::split(line)?;
        let done = match Vec::from_iter(words.iter().map(String::as_str))[..] {
            [] => return Ok(self.server_tools()),
            ["add", name, target, ref args @ ..] => self.add_server(name, target, args),
            ["remove", name] => self.remove_server(name),
            _ => Err(Error::usage("write /mcp add NAME COMMAND|URL, or /mcp remove NAME")),
        };
        self.tools = self.toolbox.definitions();
        done
    }

    fn server_tools(&self) -> String {
        let tools = self.toolbox.servers.tools.iter().map(|it| &it.definition);
        let lines = tools.map(|it| {
            format!("{}: {}", it.name, it.description.lines().next().unwrap_or_default())
        });
        lines
            .reduce(|all, line| all + "\n" + &line)
            .unwrap_or("no MCP server in the config has a tool".into())
    }

    /// It is saved only once it has started.
    fn add_server(&mut self, name: &str, target: &str, args: &[&str]) -> Result<String> {
        let mut draft = ConfigDraft::open(self.config_path.clone())?;
        if self.toolbox.servers.has(name) || draft.parse()?.agent.mcp.contains_key(name) {
            return Err(Error::usage(format!("there is a server {} already", quote(name))));
        }
        let mut server = Table::new();
        if regex!("^https?://").is_match(target) {
            server["url"] = value(target);
        } else {
            // The config also serves in other folders.
            let path = dunce::canonicalize(target).ok().filter(|_| target.contains(['/', '\\']));
            server["command"] = value(path.map_or(target.into(), |it| it.display().to_string()));
            server["args"] = value(Array::from_iter(args.iter().copied()));
        }
        draft.set(&["agent", "mcp"], name, server.into())?;
        let config = &draft.parse()?.agent.mcp[name];
        Handle::current().block_on(self.toolbox.servers.add(name, config))?;
        Ok(format!("{}\n{}", self.server_tools(), draft.save()?))
    }

    fn remove_server(&mut self, name: &str) -> Result<String> {
        if !self.toolbox.servers.has(name) {
            return Err(Error::usage(format!("there is no server {}", quote(name))));
        }
        let mut draft = ConfigDraft::open(self.config_path.clone())?;
        draft.set(&["agent", "mcp"], name, Item::None)?;
        let saved = draft.save()?;
        Handle::current().block_on(self.toolbox.servers.remove(name));
        Ok(saved)
    }

    pub(super) fn choose_persona(&mut self, name: &str) -> Result<String> {
        if name.is_empty() {
            return Ok(self.settings.persona_names());
        }
        let text = self.settings.named_persona(name)?;
        self.transcript.record(TranscriptEntry::Persona { text })?;
        self.enter(".".as_ref()).map(|()| format!("the persona is {name}"))
    }

    pub(super) fn change_format(&mut self, line: &str) -> Result<String> {
        match line.split_once(char::is_whitespace).unwrap_or((line, "")) {
            ("", _) => {}
            ("text", "") => self.json_answers = None,
            ("json", file) => {
                let file = unquoted(file.trim());
                let schema = (!file.is_empty()).then(|| Path::new(&*file));
                self.json_answers = Some(JsonAnswers::new(schema)?);
            }
            _ => return Err(Error::usage("the format is text, or json with an optional schema")),
        }
        self.enter(".".as_ref())?;
        Ok(format!("answers are {}", if self.json_answers.is_some() { "JSON" } else { "text" }))
    }
}

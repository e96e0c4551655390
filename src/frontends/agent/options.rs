//! The options of `agent`, and the `[agent]` table of the config file.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use serde::Deserialize;
use shell_use_protocol::{Error, Result, quote};

use super::allowlist::AllowPattern;
use super::answer_format::AnswerFormat;
use super::consent::ConsentPatterns;
use super::denylist;
use super::system_prompt::PERSONA;
use super::toolbox::WebSettings;
use crate::llm::ModelChoice;

const DEFAULT_MAX_STEPS: u64 = 50;

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("no_model").conflicts_with_all(["goal", "resume", "fork"]))]
pub struct AgentOptions {
    /// The task for the model; - reads it from standard input [default: open an interactive prompt]
    pub goal: Option<String>,
    #[command(flatten)]
    pub choice: ModelChoice,
    /// Read settings from this TOML file [default: <home>/config.toml]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    pub settings: AgentSettings,
    /// Allow every action without asking, except those that match a deny pattern
    #[arg(short, long)]
    pub yes: bool,
    /// Show the model's commands, keystrokes and file changes without carrying them out
    #[arg(long)]
    pub dry_run: bool,
    /// The form of the answer [default: text, or json with --schema]
    #[arg(long)]
    pub format: Option<AnswerFormat>,
    /// The answer must be JSON that matches the JSON Schema in this file
    #[arg(long, value_name = "FILE")]
    pub schema: Option<PathBuf>,
    /// Continue a saved conversation (transcript); `last` means the latest one in this folder
    #[arg(long, value_name = "ID", conflicts_with = "fork")]
    pub resume: Option<String>,
    /// Continue a copy of a transcript, leaving the original unchanged
    #[arg(long, value_name = "ID")]
    pub fork: Option<String>,
    /// List the saved transcripts
    #[arg(long, group = "no_model")]
    pub list: bool,
    /// With --list: only those that have this tag
    #[arg(long, value_name = "NAME", requires = "list")]
    pub tag: Option<String>,
    /// Print a transcript as Markdown
    #[arg(long, value_name = "ID", group = "no_model")]
    pub export: Option<String>,
    /// Undo the last file change made in a transcript
    #[arg(long, value_name = "ID", group = "no_model")]
    pub undo: Option<String>,
}

// Each option has the same name in the file, with `_` for `-`.
#[derive(Debug, Default, Args, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    /// Allow matching actions without asking, such as 'cargo *', 'write:src/*', 'keys:python3 *',
    /// 'web:docs.rs' or 'mcp:search__*'
    #[arg(long, value_name = "PATTERN")]
    allow: Vec<AllowPattern>,
    /// Refuse matching actions, even with --yes
    #[arg(long, value_name = "PATTERN")]
    deny: Vec<AllowPattern>,
    #[arg(skip)]
    default_deny: Option<bool>,
    #[arg(skip)]
    pub web: WebSettings,
    /// Stop working on a request after this many replies from the model [default: 50]
    #[arg(long, value_name = "N")]
    pub max_steps: Option<NonZeroU64>,
    /// The most tokens that the model may use, counting input and output
    #[arg(long, value_name = "N")]
    pub max_tokens: Option<NonZeroU64>,
    /// Replace the persona in the system prompt with this file's text; the rules for tools stay
    #[arg(long, value_name = "FILE")]
    pub system: Option<PathBuf>,
    /// Take the persona with this name from the config
    #[arg(long, value_name = "NAME", conflicts_with = "system")]
    pub persona: Option<String>,
    #[arg(skip)]
    personas: BTreeMap<String, String>,
    /// Also load skills (NAME/SKILL.md) from this folder
    #[arg(long, value_name = "DIR")]
    pub skills: Vec<PathBuf>,
    /// Send screenshots and other pictures to the model, which must accept images
    #[arg(long)]
    pub pictures: bool,
    #[arg(skip)]
    pub mcp: BTreeMap<String, McpServerConfig>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct McpServerConfig {
    pub command: Option<String>,
    pub url: Option<String>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// In seconds, for its start and for each call.
    pub timeout: Option<NonZeroU64>,
}

impl AgentSettings {
    /// What `self` leaves open is taken from `file`, whose paths are from `folder`.
    pub fn or(self, file: Self, folder: &Path) -> Self {
        let skills = file.skills.iter().map(|skills| folder.join(skills));
        let (persona, system) = match (self.persona, self.system) {
            (None, None) => (file.persona, file.system.map(|system| folder.join(system))),
            given => given,
        };
        Self {
            allow: self.allow.into_iter().chain(file.allow).collect(),
            deny: self.deny.into_iter().chain(file.deny).collect(),
            default_deny: file.default_deny,
            web: file.web,
            max_steps: self.max_steps.or(file.max_steps),
            max_tokens: self.max_tokens.or(file.max_tokens),
            system,
            persona,
            personas: file.personas,
            skills: self.skills.into_iter().chain(skills).collect(),
            pictures: self.pictures || file.pictures,
            mcp: file.mcp,
        }
    }

    pub fn patterns(&self) -> Result<ConsentPatterns> {
        let defaults = denylist::DEFAULTS.iter().filter(|_| self.default_deny != Some(false));
        let deny = self.deny.iter().cloned().map(Ok).chain(defaults.map(|it| it.parse()));
        Ok(ConsentPatterns { allow: self.allow.clone(), deny: deny.collect::<Result<_>>()? })
    }

    pub fn named_persona(&self, name: &str) -> Result<String> {
        let text = self.personas.get(name).cloned().or((name == "default").then(|| PERSONA.into()));
        text.ok_or_else(|| {
            Error::usage(format!("there is no persona {}", quote(name)))
                .with_hint(format!("{}; add more under [agent.personas]", self.persona_names()))
        })
    }

    pub fn persona_names(&self) -> String {
        self.personas.keys().fold("personas: default".into(), |all, name| all + ", " + name)
    }

    pub fn max_steps(&self) -> u64 {
        self.max_steps.map_or(DEFAULT_MAX_STEPS, NonZeroU64::get)
    }
}

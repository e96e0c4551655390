//! The settings of a run, from the command line and a TOML file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};
use shell_use_protocol::{Code, Error, Result};
use shell_use_support::files;

use super::strategy::Weights;
use crate::llm::ModelChoice;
use crate::sandbox;

const TEMPLATE: &str = include_str!("explore.toml");
pub const DEFAULT_FILE: &str = "explore.toml";

#[derive(Debug, Clone, Copy, Default, PartialEq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ScreenFormat {
    #[default]
    Text,
    Svg,
    Png,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StrategyKind {
    #[default]
    Guided,
    Random,
    LlmGuided,
    LlmScript,
}

impl StrategyKind {
    pub fn uses_model(self) -> bool {
        matches!(self, Self::LlmGuided | Self::LlmScript)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    Rust,
    Go,
    Python,
    Node,
}

// Each option has the same name in the file, with `_` for `-`.
#[derive(Debug, Clone, Default, Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The random seed; the same seed and app give the same actions [default: a random one]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Stop after this many actions
    #[arg(long, value_name = "N", conflicts_with = "time")]
    pub actions: Option<u64>,
    /// Stop after exploring for this long [default: 60, or 300 with an llm strategy]
    #[arg(long, value_name = "SECONDS")]
    pub time: Option<f64>,
    /// The time for confirming and shrinking each finding, on top of --time [default: 60]
    #[arg(long, value_name = "SECONDS")]
    pub shrink_time: Option<u64>,
    /// How many copies of the app to run at once [default: 1]
    #[arg(long, value_name = "N")]
    pub jobs: Option<u64>,
    /// How to choose actions [default: guided]
    #[arg(long)]
    pub strategy: Option<StrategyKind>,
    /// The folder to save the results in [default: a new one under runs/]
    #[arg(long, value_name = "DIR")]
    #[serde(skip_serializing)]
    pub out: Option<PathBuf>,
    /// Copy this file or folder into the app's scratch directory
    #[arg(long, value_name = "PATH")]
    pub input: Vec<PathBuf>,
    /// Let the app read this path; the sandbox hides home and temporary directories
    #[arg(long, value_name = "PATH")]
    pub mount: Vec<PathBuf>,
    /// Look in this folder for the program and for relative --input paths; several folders are
    /// searched in order [default: the current directory]
    #[arg(long, value_name = "DIR")]
    pub from: Vec<PathBuf>,
    /// The sandbox to run the app in [default: bwrap, or docker with --image]
    #[arg(long, value_name = "KIND")]
    pub sandbox: Option<sandbox::SandboxKind>,
    /// The container image to run the app in
    #[arg(long)]
    pub image: Option<String>,
    /// Build the image from this Dockerfile; the build context is --source, or else the
    /// Dockerfile's folder
    #[arg(long, value_name = "FILE", conflicts_with = "image")]
    #[serde(skip_serializing)]
    pub dockerfile: Option<PathBuf>,
    /// What the image was built from.
    #[arg(skip)]
    #[serde(skip)]
    pub dockerfile_text: Option<String>,
    /// Do not ask before building a Dockerfile that the model wrote
    #[arg(short, long)]
    #[serde(skip)]
    pub yes: bool,
    /// With --coverage rust or go: first build PROGRAM from source, instrumented for coverage
    #[arg(long)]
    #[serde(skip_serializing)]
    pub build: bool,
    /// The terminal's initial width [default: 80]
    #[arg(long, value_name = "N")]
    pub cols: Option<u16>,
    /// The terminal's initial height [default: 30]
    #[arg(long, value_name = "N")]
    pub rows: Option<u16>,
    /// Report a hang if the app leaves input unread for this long [default: 3000]
    #[arg(long, value_name = "MS")]
    pub hang_timeout: Option<u64>,
    /// Report a finding if the screen matches this; each text of its first group is a separate one
    #[arg(long, value_name = "REGEX")]
    pub fail_on: Vec<String>,
    /// Report a finding if the screen does not match this, at its initial size or a larger one
    #[arg(long, value_name = "REGEX")]
    pub always: Vec<String>,
    /// Never send this key, not even inside a text
    #[arg(long, value_name = "KEY")]
    pub forbid_key: Vec<String>,
    /// A text to type; half of all texts are then taken from these
    #[arg(long, value_name = "TEXT")]
    pub word: Vec<String>,
    /// The format in which to save each distinct screen [default: text]
    #[arg(long, value_name = "FORMAT")]
    pub screens: Option<ScreenFormat>,
    /// Also measure the app's line coverage, with this language's tools
    #[arg(long, value_name = "LANGUAGE")]
    pub coverage: Option<Language>,
    /// With an llm strategy: what the model should achieve or test
    #[arg(long, value_name = "TEXT")]
    pub goal: Option<String>,
    /// The app's source code, for a model to read; without PROGRAM, the model works out how to
    /// start the app
    #[arg(long, value_name = "DIR")]
    pub source: Option<PathBuf>,
    /// The most tokens that the model may use, counting input and output [default: 1000000]
    #[arg(long, value_name = "N")]
    pub max_tokens: Option<u64>,
    /// The app and its arguments; options after its name go to the app
    #[arg(trailing_var_arg = true, value_name = "PROGRAM")]
    pub command: Vec<String>,
    #[arg(skip)]
    pub env: BTreeMap<String, String>,
    #[arg(skip)]
    pub weights: Option<Weights>,
    // A table, as in the user's own file.
    #[command(flatten)]
    #[serde(skip_serializing_if = "is_unset")]
    pub model: ModelChoice,
}

fn is_unset(model: &ModelChoice) -> bool {
    *model == ModelChoice::default()
}

impl Config {
    /// Its paths are from its own folder.
    pub fn read(path: &Path) -> Result<Self> {
        let mut config: Self = files::read_toml(path)?;
        if config.actions.is_some() && config.time.is_some() {
            let message = format!("{}: give `actions` or `time`, not both", path.display());
            return Err(Code::InvalidFile.error(message));
        }
        let folder = path.parent().unwrap_or(Path::new(""));
        if config.from.is_empty() {
            config.from.push(".".into());
        }
        let paths = config
            .from
            .iter_mut()
            .chain(&mut config.out)
            .chain(&mut config.source)
            .chain(&mut config.dockerfile);
        paths.for_each(|path| *path = folder.join(&path));
        Ok(config)
    }

    /// What `self` leaves open is taken from `file`, and lists are joined.
    pub fn over(self, file: Self) -> Self {
        let has_budget = self.actions.is_some() || self.time.is_some();
        let has_paths =
            !(self.input.is_empty() && self.mount.is_empty() && self.command.is_empty());
        let here = (has_paths && self.from.is_empty()).then(|| ".".into());
        Self {
            dockerfile: self.dockerfile.or(file.dockerfile.filter(|_| self.image.is_none())),
            dockerfile_text: None,
            yes: self.yes,
            build: self.build || file.build,
            seed: self.seed.or(file.seed),
            actions: if has_budget { self.actions } else { file.actions },
            time: if has_budget { self.time } else { file.time },
            shrink_time: self.shrink_time.or(file.shrink_time),
            fail_on: [file.fail_on, self.fail_on].concat(),
            always: [file.always, self.always].concat(),
            forbid_key: [file.forbid_key, self.forbid_key].concat(),
            word: [file.word, self.word].concat(),
            weights: file.weights,
            jobs: self.jobs.or(file.jobs),
            strategy: self.strategy.or(file.strategy),
            out: self.out.or(file.out),
            input: [file.input, self.input].concat(),
            mount: [file.mount, self.mount].concat(),
            from: self.from.into_iter().chain(file.from).chain(here).collect(),
            image: self
                .image
                .or(file.image.filter(|_| self.sandbox.is_none() || self.sandbox == file.sandbox)),
            sandbox: self.sandbox.or(file.sandbox),
            cols: self.cols.or(file.cols),
            rows: self.rows.or(file.rows),
            hang_timeout: self.hang_timeout.or(file.hang_timeout),
            screens: self.screens.or(file.screens),
            coverage: self.coverage.or(file.coverage),
            goal: self.goal.or(file.goal),
            source: self.source.or(file.source),
            max_tokens: self.max_tokens.or(file.max_tokens),
            model: self.model.or(file.model),
            command: if self.command.is_empty() { file.command } else { self.command },
            env: file.env.into_iter().chain(self.env).collect(),
        }
    }

    pub fn sandbox_options(&self) -> sandbox::SandboxOptions {
        let Self { sandbox, image, input, mount, from, .. } = self.clone();
        sandbox::SandboxOptions { sandbox, image, input, mount, from, writable: Vec::new() }
    }

    pub fn needs_model(&self) -> bool {
        self.strategy.unwrap_or_default().uses_model()
            || self.needs_launch()
            || self.needs_dockerfile()
    }

    pub fn needs_dockerfile(&self) -> bool {
        self.sandbox.is_some_and(sandbox::SandboxKind::is_container)
            && self.image.is_none()
            && self.dockerfile.is_none()
            && self.source.is_some()
    }

    pub fn needs_launch(&self) -> bool {
        self.command.is_empty() && self.source.is_some()
    }

    /// Refuses what is `given` to no effect. A file may hold more, since its strategy can be overridden.
    pub fn check_model_options(&self, given: &Self) -> Result<()> {
        let strategy = self.strategy.unwrap_or_default();
        let is_for_model = given.source.is_some() && self.dockerfile.is_none() && !self.build
            || given.max_tokens.is_some()
            || !is_unset(&given.model);
        let is_script = strategy == StrategyKind::LlmScript;
        let is_unconfined = self.sandbox == Some(sandbox::SandboxKind::None);
        Err(Error::usage(if given.goal.is_some() && !strategy.uses_model() {
            "--goal needs --strategy llm-guided or llm-script"
        } else if strategy.uses_model() && !self.forbid_key.is_empty() {
            "a model's keys cannot be forbidden: use --strategy guided or random"
        } else if is_for_model && !self.needs_model() {
            "this run would use no model: give --strategy llm-guided or llm-script, or --source with no program"
        } else if self.dockerfile.is_some() && self.sandbox.is_some_and(|it| !it.is_container()) {
            "--dockerfile needs --sandbox docker or podman"
        } else if is_script && self.source.is_none() {
            "--strategy llm-script needs --source DIR"
        } else if is_unconfined && (is_script || self.needs_launch()) {
            "a model's tests and commands run only in a sandbox, so --sandbox none is refused"
        } else {
            return Ok(());
        }))
    }

    pub fn write_template(&self, path: &Path) -> Result<()> {
        if path.symlink_metadata().is_ok() {
            return Err(Error::usage(format!("{} exists already", path.display())));
        }
        let command =
            if self.command.is_empty() { vec!["./my-app".into()] } else { self.command.clone() };
        let text = TEMPLATE.replace("@COMMAND@", &toml::Value::from(command).to_string());
        files::replace(path, text.as_bytes())
    }
}

//! A configuration that has been checked and has every default filled in.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;
use shell_use_protocol::{Code, Error, ProcessEnvironment, Result, millis};
use shell_use_support::random_token;
use shell_use_term::Size;
use tempfile::TempDir;

use super::config::{Config, ScreenFormat, StrategyKind};
use super::screen_rules::ScreenRules;
use super::strategy::Repertoire;
use crate::sandbox::{self, SandboxKind};
use crate::verbs::inputs::InputList;

const DEFAULT_SECONDS: f64 = 60.0;
const DEFAULT_MODEL_SECONDS: f64 = 300.0;
const DEFAULT_SHRINK_SECONDS: u64 = 60;
const DEFAULT_HANG_MS: u64 = 3000;
const MAX_JOBS: u64 = 256;

#[derive(Debug, Clone, Copy)]
pub enum Budget {
    Actions(u64),
    Time(Duration),
}

pub struct RunSettings {
    pub seed: u64,
    pub budget: Budget,
    pub jobs: u64,
    pub strategy: StrategyKind,
    pub hang_ms: u64,
    /// For each finding.
    pub shrink_time: Duration,
    pub rules: ScreenRules,
    pub repertoire: Repertoire,
    pub screens: ScreenFormat,
    /// Each original, and its path in the scratch directory.
    pub inputs: Vec<(PathBuf, PathBuf)>,
    /// Holds those that a model wrote, if it worked out the launch.
    pub written_inputs: Option<Arc<TempDir>>,
    /// With nothing left open, and no path that depends on the current directory.
    pub config: Config,
}

impl RunSettings {
    pub fn new(mut config: Config) -> Result<Self> {
        if config.command.is_empty() {
            return Err(Error::usage("there is no app to explore").with_hint(
                "name one with `explore -- PROGRAM [ARG]…`, `explore --config FILE` or `explore \
                 --source DIR`",
            ));
        }
        if config.env.contains_key("") {
            return Err(Error::usage("a variable in `env` has no name"));
        }
        let settings = Self::without_app(&mut config)?;
        let inputs = find_inputs(&mut config)?;
        Ok(Self { inputs, config, ..settings })
    }

    /// Checks and fills in all that does not depend on the app.
    pub fn without_app(config: &mut Config) -> Result<Self> {
        let strategy = *config.strategy.get_or_insert_default();
        let seconds = if strategy.uses_model() { DEFAULT_MODEL_SECONDS } else { DEFAULT_SECONDS };
        let budget = match config.actions {
            Some(actions @ 1..) => Budget::Actions(actions),
            None if *config.time.get_or_insert(seconds) > 0.0 => {
                Budget::Time(millis((config.time.unwrap_or_default() * 1e3).ceil() as u64))
            }
            _ => return Err(Error::usage("the budget of actions or time must be above 0")),
        };
        let jobs = *config.jobs.get_or_insert(1);
        if !(1..=MAX_JOBS).contains(&jobs) {
            return Err(Error::usage(format!("the number of jobs must be from 1 to {MAX_JOBS}")));
        }
        let hang_ms = *config.hang_timeout.get_or_insert(DEFAULT_HANG_MS);
        if hang_ms < 100 {
            return Err(Error::usage("the hang timeout must be at least 100 milliseconds"));
        }
        // Short enough to type again.
        let random_seed = u64::from_str_radix(&random_token()?[..7], 16).unwrap_or_default();
        let default = Size::default();
        let size = Size::new(
            *config.cols.get_or_insert(default.cols()),
            *config.rows.get_or_insert(default.rows()),
        )?;
        let shrink_seconds = *config.shrink_time.get_or_insert(DEFAULT_SHRINK_SECONDS);
        choose_sandbox(config)?;
        Ok(Self {
            seed: *config.seed.get_or_insert(random_seed),
            strategy,
            screens: *config.screens.get_or_insert_default(),
            budget,
            jobs,
            hang_ms,
            shrink_time: millis(shrink_seconds.saturating_mul(1000)),
            rules: ScreenRules::new(config, size)?,
            repertoire: Repertoire::new(config)?,
            inputs: Vec::new(),
            written_inputs: None,
            config: config.clone(),
        })
    }

    /// Whether it is removed when this process ends. The run folder has a copy of its files.
    pub fn is_temporary(&self, folder: &Path) -> bool {
        self.written_inputs.as_ref().is_some_and(|written| written.path() == folder)
    }
}

fn choose_sandbox(config: &mut Config) -> Result<()> {
    let default = if config.image.is_some() { SandboxKind::Docker } else { SandboxKind::Bwrap };
    config.sandbox.get_or_insert(default).check().map_err(|error| {
        let others = "or give a Docker or Podman --image, or take the risk with --sandbox none";
        let hint =
            error.hint.iter().map(String::as_str).chain([others]).collect::<Vec<_>>().join("; ");
        Code::MissingTool
            .error(format!("random keys can delete files, and there is no sandbox: {error}"))
            .with_hint(hint)
    })
}

/// One that is given by its absolute path runs where it is, beside its modules.
fn is_script(file: &Path) -> bool {
    let endings = ["py", "js", "mjs", "cjs", "ts", "sh", "rb", "pl", "lua", "jar"];
    file.extension().is_some_and(|ending| endings.iter().any(|known| ending == *known))
}

/// Makes each input a plain relative path, to be found in one of the `from` folders.
fn find_inputs(config: &mut Config) -> Result<Vec<(PathBuf, PathBuf)>> {
    let cwd = std::env::current_dir().context("cannot tell the current directory")?;
    if config.from.is_empty() {
        config.from.push(cwd.clone());
    }
    for folder in &mut config.from {
        *folder = cwd.join(&folder).canonicalize().unwrap_or(cwd.join(&folder));
    }
    config.from.dedup();
    let folders = config.from.clone();
    let original =
        |path: &Path| folders.iter().map(|folder| folder.join(path)).find(|path| path.exists());
    for argument in config.command[1..].iter().map(Path::new) {
        // Not the folder around everything, which may be huge.
        let is_part = match argument.is_relative() {
            true => argument.file_name().is_some() && original(argument).is_some(),
            false => argument.is_file() && !is_script(argument),
        };
        if is_part && !config.input.iter().any(|input| argument.starts_with(input)) {
            config.input.push(argument.into());
        }
    }
    let mut relatives = Vec::<PathBuf>::new();
    for input in std::mem::take(&mut config.input) {
        let relative = sandbox::scratch_path(&input);
        let missing = || format!("cannot find the input {}", input.display());
        let found = original(&input).ok_or_else(|| Code::CannotRead.error(missing()))?;
        if !sandbox::stays_inside(&input) {
            let parent = found.parent().filter(|_| input.file_name().is_some());
            let no_name = || Error::usage(format!("the input {} has no name", input.display()));
            let parent =
                parent.and_then(|parent| parent.canonicalize().ok()).ok_or_else(no_name)?;
            let first = config.from.iter().find(|folder| folder.join(&relative).exists());
            if first.is_some_and(|folder| *folder != parent) {
                let clash = format!(
                    "the input {} has the same name as another file in this directory",
                    input.display()
                );
                return Err(Error::usage(clash)
                    .with_hint("copy it under another name, or explore from another directory"));
            }
            config.from.extend(first.is_none().then_some(parent));
            // The app is to work on the copy.
            for argument in &mut config.command {
                if let Ok(rest) = Path::new(argument).strip_prefix(&input) {
                    let copy = Path::new(".").join(&relative).join(rest);
                    *argument = copy.components().collect::<PathBuf>().display().to_string();
                }
            }
        }
        let relative = if relative.as_os_str().is_empty() { ".".into() } else { relative };
        relatives.extend((!relatives.contains(&relative)).then_some(relative));
    }
    config.input = relatives;
    let command: Vec<_> = config.command.iter().map(OsString::from).collect();
    let plan = config.sandbox_options().plan(&command, Vec::new(), &cwd, &cwd)?;
    let env = std::env::vars_os()
        .chain(config.env.iter().map(|(name, value)| (name.into(), value.into())));
    plan.check_programs(&ProcessEnvironment {
        cwd: cwd.into(),
        env: env.collect(),
        ..Default::default()
    })?;
    InputList::of(&plan.inputs).map(|_| plan.inputs)
}

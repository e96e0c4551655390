//! The `run` verb that starts the app. The explorer runs it, and saved tests hold it as a line.

use std::path::{Path, PathBuf};

use shell_use_protocol::{Opened, Result};

use super::record::INPUTS;
use super::settings::RunSettings;
use crate::sandbox;
use crate::verbs::{Context, SessionOptions};
use shell_use_support::words;

#[derive(Clone)]
pub struct LaunchSpec {
    pub session: SessionOptions,
    pub sandbox: sandbox::SandboxOptions,
    pub command: Vec<String>,
}

impl LaunchSpec {
    pub fn new(RunSettings { config, hang_ms, .. }: &RunSettings) -> Self {
        let (cols, rows, env) = (config.cols, config.rows, Vec::from_iter(config.env.clone()));
        let mut session = SessionOptions { cols, rows, env, ..SessionOptions::default() };
        session.timeouts.timeout_text = Some(*hang_ms);
        Self { session, sandbox: config.sandbox_options(), command: config.command.clone() }
    }

    pub fn start(self, context: &mut Context) -> Result<Opened> {
        let command = self.command.into_iter().map(Into::into).collect();
        Ok(self.session.run(command, &self.sandbox, context)?.data)
    }
}

/// The line for a test that is saved one level inside the run folder `run`.
pub fn script_line(settings: &RunSettings, run: &Path) -> String {
    let LaunchSpec { session, sandbox, command } = LaunchSpec::new(settings);
    let text = |path: &PathBuf| path.display().to_string();
    let mut words = vec!["run".to_owned()];
    let mut option = |name: &str, value: String| match value.starts_with('-') {
        true => words.push(format!("--{name}={value}")),
        false => words.extend([format!("--{name}"), value]),
    };
    session.cols.iter().for_each(|cols| option("cols", cols.to_string()));
    session.rows.iter().for_each(|rows| option("rows", rows.to_string()));
    session.timeouts.timeout_text.iter().for_each(|ms| option("timeout-text", ms.to_string()));
    session.env.iter().for_each(|(name, value)| option("env", format!("{name}={value}")));
    sandbox.sandbox.iter().for_each(|kind| option("sandbox", kind.name().into()));
    sandbox.image.into_iter().for_each(|image| option("image", image));
    for folder in sandbox.from.iter().filter(|from| !settings.is_temporary(from)) {
        path_to_project(run, folder).into_iter().for_each(|path| option("from", path));
        option("from", text(folder));
    }
    if !sandbox.input.is_empty() {
        option("from", format!("../{INPUTS}"));
    }
    sandbox.input.iter().for_each(|input| option("input", text(input)));
    sandbox.mount.iter().for_each(|path| option("mount", text(path)));
    words::join(&[words, vec!["--".into()], command].concat())
}

/// From a finding up to the `project` around its run folder, so that another checkout tests its own
/// app. The path goes through the run folder's name, so it fails once that folder has moved alone.
fn path_to_project(run: &Path, project: &Path) -> Option<String> {
    let run = run.canonicalize().ok()?;
    let names: Vec<_> =
        run.strip_prefix(project).ok()?.iter().map(|name| name.to_string_lossy()).collect();
    let up = vec![".."; names.len()].join("/");
    Some(format!("../{up}/{}/{up}", names.join("/")))
}

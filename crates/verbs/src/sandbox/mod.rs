//! Runs a program on a scratch copy of its inputs, with a scratch home, and isolated as far as
//! possible from the rest of the machine.
//!
//! The session's program is this binary's `launch`, which makes the copy, runs the sandbox and
//! removes the copy.

mod bubblewrap;
mod container;
pub mod launch;
mod scratch;

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use anyhow::Context as _;
use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};
use shell_use_protocol::{Code, ENGINE_VARIABLE, Error, ProcessEnvironment, Result};
use shell_use_support::caller_environment::CallerEnvironment;
use shell_use_support::container_engine::is_for_engine;
use shell_use_support::programs::find_program;

pub use self::bubblewrap::installation_of;
pub use self::container::engine;

pub const LAUNCH_VERB: &str = "sandboxed";

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SandboxKind {
    Bwrap,
    Docker,
    Podman,
    None,
}

impl SandboxKind {
    pub fn name(self) -> &'static str {
        ["bwrap", "docker", "podman", "none"][self as usize]
    }

    /// Whether this machine can run it, and if not, what to do.
    pub fn check(self) -> Result<()> {
        match self {
            Self::Bwrap => bubblewrap::check(),
            Self::Docker | Self::Podman => container::engine(self).map(drop),
            Self::None => Ok(()),
        }
    }

    pub fn is_container(self) -> bool {
        matches!(self, Self::Docker | Self::Podman)
    }
}

#[derive(Debug, Clone, Default, Args)]
#[group(id = "sandboxing")]
#[command(next_help_heading = "Sandbox options")]
pub struct SandboxOptions {
    /// Run in this sandbox, with a scratch directory and home and a clean environment
    #[arg(long, value_name = "KIND")]
    pub sandbox: Option<SandboxKind>,
    /// The container image, for docker and podman
    #[arg(long, requires = "sandbox")]
    pub image: Option<String>,
    /// Copy this file or folder into the scratch directory
    #[arg(long, value_name = "PATH", requires = "sandbox")]
    pub input: Vec<PathBuf>,
    /// Let the program read this path; home and temporary directories are hidden
    #[arg(long, value_name = "PATH", requires = "sandbox")]
    pub mount: Vec<PathBuf>,
    /// Look in this folder for the program and for relative --input paths; several folders are
    /// searched in order
    #[arg(long, value_name = "DIR", requires = "sandbox")]
    pub from: Vec<PathBuf>,
    /// Let the program write to this folder.
    #[arg(long, hide = true, requires = "sandbox")]
    pub writable: Vec<PathBuf>,
}

/// All that `launch` needs, with every path found.
#[derive(Debug, Serialize, Deserialize)]
pub struct SandboxPlan {
    kind: SandboxKind,
    image: Option<String>,
    /// Each original, and its path in the scratch directory.
    pub inputs: Vec<(PathBuf, PathBuf)>,
    mounts: Vec<PathBuf>,
    writable: Vec<PathBuf>,
    /// The folder with the `node_modules` of the inputs.
    package: Option<PathBuf>,
    /// The variables that a container gets beside the usual ones.
    variables: Vec<String>,
    command: Vec<String>,
}

/// Whether it is relative and has no `..`.
pub fn stays_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// Where an input goes in the scratch directory: at its own path if that stays inside.
pub fn scratch_path(input: &Path) -> PathBuf {
    match stays_inside(input) {
        true => input.components().filter(|part| *part != Component::CurDir).collect(),
        false => input.file_name().unwrap_or_default().into(),
    }
}

impl SandboxOptions {
    /// Relative `--from` folders are taken from `base`.
    pub fn plan(
        &self,
        command: &[OsString],
        variables: Vec<String>,
        cwd: &Path,
        base: &Path,
    ) -> Result<SandboxPlan> {
        let kind = self.sandbox.unwrap_or(SandboxKind::None);
        if kind.is_container() != self.image.is_some() {
            return Err(Error::usage(
                "--image and --sandbox docker or podman must be given together",
            ));
        }
        if let Some(image) = self.image.as_ref().filter(|image| image.starts_with('-')) {
            return Err(Error::usage(format!("{image:?} is not a valid image name")));
        }
        let mut folders: Vec<_> = self.from.iter().map(|folder| base.join(folder)).collect();
        if folders.is_empty() {
            folders.push(cwd.into());
        }
        let find = |what: &str, path: &Path| {
            let found = folders.iter().find_map(|folder| folder.join(path).canonicalize().ok());
            found.ok_or_else(|| {
                let relative = path.is_relative().then(|| format!(" in {}", folders[0].display()));
                let (path, folder) = (path.display(), relative.unwrap_or_default());
                Code::CannotRead.error(format!("cannot find the {what} {path}{folder}"))
            })
        };
        let inputs =
            self.input.iter().map(|input| Ok((find("input", input)?, scratch_path(input))));
        let inputs: Vec<_> = inputs.collect::<Result<_>>()?;
        let mounts = self.mount.iter().map(|path| find("mount", path));
        let mut mounts: Vec<_> = mounts.collect::<Result<_>>()?;
        let text = |word: &OsString| {
            word.to_str().map(String::from).ok_or(Error::usage("a sandboxed command must be UTF-8"))
        };
        let mut command: Vec<_> = command.iter().map(text).collect::<Result<_>>()?;

        let program = Path::new(&command[0]);
        let is_copied = inputs.iter().any(|(_, relative)| {
            program.is_relative() && scratch_path(program).starts_with(relative)
        });
        if program.is_relative() && program.components().count() > 1 && !is_copied {
            // Not the file that a link leads to: a virtual environment's Python knows itself by its path.
            let has_it =
                folders.iter().map(|folder| folder.join(program)).find(|path| path.exists());
            let folder = has_it.and_then(|path| path.parent()?.canonicalize().ok());
            let folder = folder.map_or_else(|| find("program", program), Ok)?;
            let original = folder.join(program.file_name().unwrap_or_default());
            command[0] = text(&original.clone().into())?;
            mounts.extend(kind.is_container().then_some(original));
        }
        let (image, writable) = (self.image.clone(), self.writable.clone());
        let package =
            inputs.iter().find_map(|(original, _)| bubblewrap::packages_around(original).next());
        Ok(SandboxPlan { kind, image, inputs, mounts, writable, package, variables, command })
    }
}

impl SandboxPlan {
    /// Fails if the sandbox is missing, or a program that should be on this machine.
    pub fn check_programs(&self, environment: &ProcessEnvironment) -> Result<()> {
        let program = Path::new(&self.command[0]);
        let is_copied = program.is_relative() && program.components().count() > 1;
        if !self.kind.is_container() && !is_copied {
            find_program(&program.into(), environment)?;
        }
        match self.kind {
            SandboxKind::Bwrap => find_program(&"bwrap".into(), environment).map(drop),
            kind => kind.check(),
        }
    }

    /// For a container's client. The container itself gets none of them.
    pub fn engine_variables(&self, caller: &CallerEnvironment) -> Vec<(String, String)> {
        let Some(Ok(engine)) = self.kind.is_container().then(|| container::engine(self.kind))
        else {
            return Vec::new();
        };
        let text = |(name, value): (OsString, OsString)| {
            name.into_string().ok().zip(value.into_string().ok())
        };
        let given =
            caller.variables().into_iter().filter_map(text).filter(|(name, _)| is_for_engine(name));
        let kind =
            if container::is_podman(&engine) { SandboxKind::Podman } else { SandboxKind::Docker };
        given.chain([(ENGINE_VARIABLE.into(), kind.name().into())]).collect()
    }

    /// The command line for the session.
    pub fn command(&self) -> Result<Vec<OsString>> {
        let binary =
            shell_use_support::own_binary::path().context("cannot find shell-use's own binary")?;
        let plan = serde_json::to_string(self)
            .map_err(|_| Error::usage("a sandbox's paths must be UTF-8"))?;
        Ok(vec![binary.into(), LAUNCH_VERB.into(), plan.into()])
    }
}

//! `shell-use.toml`: what every test of a project would otherwise repeat.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use shell_use_protocol::{Code, Result, Syntax, TimeoutClass, Timeouts};
use shell_use_support::paths::HOME_VARIABLE;
use shell_use_support::{files, pattern, project};
use shell_use_term::Size;

const FILE_NAME: &str = "shell-use.toml";

/// The `[test]` table.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProjectDefaults {
    /// As `COLSxROWS`.
    size: Option<String>,
    /// For one attempt at a `.su` test.
    pub timeout: Option<u64>,
    timeouts: StepTimeouts,
    pub env: BTreeMap<String, String>,
    pub masks: Vec<String>,
    pub strict_exit: bool,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct StepTimeouts {
    text: Option<u64>,
    idle: Option<u64>,
    command: Option<u64>,
    exit: Option<u64>,
    ready: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ProjectFile {
    test: ProjectDefaults,
}

impl ProjectDefaults {
    /// From the nearest file in a test's folder or above it, within its repository.
    pub fn find(folder: &Path) -> Result<Self> {
        let scope = project::scope_of(folder);
        let is_inside =
            |it: &&Path| scope.repository.as_ref().is_none_or(|root| it.starts_with(root.path()));
        let mut paths =
            scope.folder.path().ancestors().take_while(is_inside).map(|it| it.join(FILE_NAME));
        // Outside a repository, the search reaches folders such as /tmp that others can write.
        let is_trusted = |path: &Path| {
            scope.repository.is_some() || !shell_use_sys::is_owned_by_other_user(path)
        };
        let Some(path) = paths.find(|path| path.exists() && is_trusted(path)) else {
            return Ok(Self::default());
        };
        let defaults = files::read_toml::<ProjectFile>(&path)?.test;
        match defaults.problem() {
            Some(problem) => Err(Code::InvalidFile.error(format!("{}: {problem}", path.display()))),
            None => Ok(defaults),
        }
    }

    fn problem(&self) -> Option<String> {
        let size = self.size.as_ref().and_then(|size| size.parse::<Size>().err());
        let mask = self.masks.iter().find_map(|mask| pattern::check(mask, Syntax::REGEX).err());
        let is_bad =
            |name: &&String| name.is_empty() || name.contains('=') || *name == HOME_VARIABLE;
        let name = self.env.keys().find(is_bad).map(|name| format!("env: {name:?} cannot be set"));
        (size.map(|it| format!("size: {}", it.message)))
            .or(mask.map(|it| format!("masks: {}", it.message)))
            .or(name)
    }

    pub fn size(&self) -> Option<Size> {
        self.size.as_ref()?.parse().ok()
    }

    pub fn timeouts(&self) -> Timeouts {
        Timeouts::from_fn(|class| match class {
            TimeoutClass::Text => self.timeouts.text,
            TimeoutClass::Idle => self.timeouts.idle,
            TimeoutClass::Command => self.timeouts.command,
            TimeoutClass::Exit => self.timeouts.exit,
            TimeoutClass::Ready => self.timeouts.ready,
        })
    }
}

//! The directory and variables of a caller.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::paths::Home;
use crate::project;
use shell_use_protocol::{PROJECT_VARIABLE, ProjectScope, Result, SESSION_PROJECT_VARIABLE};

/// They are this process's own, unless a front end acts for another process or for a test.
#[derive(Debug, Clone, Default)]
pub struct CallerEnvironment {
    pub directory: Option<PathBuf>,
    /// Of two with one name, the later counts.
    pub variables: Option<Arc<[(OsString, OsString)]>>,
}

impl CallerEnvironment {
    pub fn variable(&self, name: &str) -> Option<OsString> {
        let Some(variables) = &self.variables else { return env::var_os(name) };
        variables.iter().rfind(|(known, _)| known == name).map(|(_, value)| value.clone())
    }

    pub fn variables(&self) -> Vec<(OsString, OsString)> {
        self.variables.as_ref().map_or_else(|| env::vars_os().collect(), |all| all.to_vec())
    }

    /// Where the caller's session names are looked up. `named` is the folder of `--project`.
    pub fn project(&self, named: Option<&Path>, home: &Home) -> Result<ProjectScope> {
        let folder_in = |name| self.variable(name).filter(|it| !it.is_empty()).map(PathBuf::from);
        if let Some(folder) = named.map(PathBuf::from).or_else(|| folder_in(PROJECT_VARIABLE)) {
            return project::named_scope(&self.resolve(&folder), home);
        }
        match folder_in(SESSION_PROJECT_VARIABLE).or_else(|| self.directory.clone()) {
            Some(folder) => Ok(project::scope_of(&folder)),
            None => project::current_scope(),
        }
    }

    /// What a path that the caller has given means to this process.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        self.directory.as_ref().map_or(path.into(), |directory| directory.join(path))
    }
}

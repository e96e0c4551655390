//! Which project each request is about.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use parking_lot::Mutex;
use shell_use_protocol::{ProjectScope, Result, SessionName};
use shell_use_support::caller_environment::CallerEnvironment;
use shell_use_support::paths::Home;
use shell_use_support::project;

use super::request::RpcRequest;

pub struct RequestProjects {
    home: Home,
    /// The server's own.
    default: ProjectScope,
    /// For each name that is in use, the project of requests that give none. A client need send
    /// its `directory` only with the call that opens a session.
    implied: Mutex<HashMap<SessionName, ProjectScope>>,
    /// The folders that requests have named. One that is deleted later still stands for its project.
    accepted: Mutex<HashSet<PathBuf>>,
}

impl RequestProjects {
    pub fn new(home: Home, default: ProjectScope) -> Self {
        Self { home, default, implied: Mutex::default(), accepted: Mutex::default() }
    }

    /// To be called in the order of the requests.
    pub fn of(
        &self,
        request: &RpcRequest,
        session: &SessionName,
        environment: &CallerEnvironment,
    ) -> Result<ProjectScope> {
        let given = match request.project.is_some() || environment.directory.is_some() {
            true => Some(self.given(request, environment)?),
            false => None,
        };
        let mut implied = self.implied.lock();
        let scope = given.or_else(|| implied.get(session).cloned());
        let scope = scope.unwrap_or_else(|| self.default.clone());
        match request.method.as_str() {
            // The first project keeps the name, so that these requests never change their session.
            "open" | "run" | "exec" if request.project.is_none() => {
                implied.entry(session.clone()).or_insert_with(|| scope.clone());
            }
            "close" if implied.get(session).is_some_and(|it| it.own() == scope.own()) => {
                implied.remove(session);
            }
            _ => {}
        }
        Ok(scope)
    }

    fn given(&self, request: &RpcRequest, environment: &CallerEnvironment) -> Result<ProjectScope> {
        let named = request.project.as_deref().or(self.default.named.as_deref());
        let scope = environment.project(named, &self.home).or_else(|error| {
            let accepted = named.filter(|&folder| self.accepted.lock().contains(folder));
            accepted.map(project::scope_of).ok_or(error)
        })?;
        self.accepted.lock().extend(scope.named.clone());
        // A new session starts in the request's directory, whatever its project.
        let named = scope.named.filter(|_| environment.directory.is_none());
        Ok(ProjectScope { named, ..scope })
    }
}

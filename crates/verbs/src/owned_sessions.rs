//! The sessions that a long-lived client has opened in a shared daemon, and that end with it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use shell_use_protocol::{
    Code, Opened, Project, ProjectScope, Result, SessionKey, SessionName, SessionSummary, WithNote,
    millis,
};
use shell_use_support::random_token;

use super::RUN_SEPARATOR;

/// Its clones share the list.
#[derive(Debug, Clone)]
pub struct OwnedSessions {
    /// Stands in for `default`, which may be the very session that the client runs in.
    default: SessionName,
    claims: Arc<Mutex<HashMap<SessionKey, SessionClaim>>>,
}

/// A name is not enough, since someone else may replace the session.
#[derive(Debug, Default)]
struct SessionClaim {
    pid: Option<u32>,
    /// When a request to open it was sent that has had no reply.
    opening_since: Option<Instant>,
}

impl OwnedSessions {
    pub fn new() -> Result<Self> {
        let default = format!("{}{RUN_SEPARATOR}{:.8}", SessionName::default(), random_token()?);
        Ok(Self { default: default.parse()?, claims: Arc::default() })
    }

    pub fn real_name(&self, name: SessionName) -> SessionName {
        if name == SessionName::default() { self.default.clone() } else { name }
    }

    pub fn visible_name(&self, name: &SessionName) -> SessionName {
        if *name == self.default { SessionName::default() } else { name.clone() }
    }

    pub fn has_opened(&self, name: &str, scope: &ProjectScope) -> bool {
        let claims = self.claims.lock();
        name.parse().is_ok_and(|name| scope.candidates(&name).any(|it| claims.contains_key(&it)))
    }

    pub fn projects(&self) -> BTreeSet<Project> {
        self.claims.lock().keys().map(|session| session.project.clone()).collect()
    }

    pub fn holds(&self, session: &SessionSummary) -> bool {
        let key = SessionKey { name: session.name.clone(), project: session.project.clone() };
        self.claims.lock().get(&key).is_some_and(|claim| {
            claim.pid == Some(session.pid)
                || claim.opening_since.is_some_and(|it| millis(session.age_ms) <= it.elapsed())
        })
    }

    /// Claims the session that `open` starts, even if that call is cancelled.
    pub fn claim(
        &self,
        expected: SessionKey,
        open: impl FnOnce() -> Result<WithNote<Opened>>,
    ) -> Result<WithNote<Opened>> {
        self.claims.lock().entry(expected.clone()).or_default().opening_since =
            Some(Instant::now());
        let opened = open();
        if opened.as_ref().is_err_and(|error| error.code == Code::DaemonUnreachable) {
            return opened;
        }
        let mut claims = self.claims.lock();
        let claim = |pid| SessionClaim { pid: Some(pid), opening_since: None };
        if let Some(earlier) = claims.remove(&expected).and_then(|claim| claim.pid) {
            claims.insert(expected.clone(), claim(earlier));
        }
        if let Ok(WithNote { data: Opened { reused: false, project, shell_pid, .. }, .. }) = &opened
        {
            claims.insert(SessionKey { project: project.clone(), ..expected }, claim(*shell_pid));
        }
        opened
    }
}

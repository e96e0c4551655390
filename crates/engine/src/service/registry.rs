//! The sessions, by name and project.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, MutexGuard};
use shell_use_protocol::{
    Closed, Code, Error, Project, ProjectScope, Result, SessionFilter, SessionKey, SessionName,
    Survivors,
};
use shell_use_support::paths::Home;
use shell_use_support::session_markers::{LiveMarker, LostSession};
use tokio::sync::{OwnedMutexGuard, OwnedSemaphorePermit, Semaphore};

use super::capacity::Permit;
use crate::session::SessionHandle;

/// How many names a hint lists.
const MAX_HINTED: usize = 20;
/// Each wait is checked after each of its session's turns.
const MAX_WAITS: usize = 256;

/// A session, with what it holds in the daemon until it has been closed.
pub struct RegistryEntry {
    session: Arc<SessionHandle>,
    waits: Arc<Semaphore>,
    permit: Permit,
    marker: Option<Arc<LiveMarker>>,
}

impl RegistryEntry {
    pub fn new(
        session: Arc<SessionHandle>,
        permit: Permit,
        marker: Option<Arc<LiveMarker>>,
    ) -> Self {
        Self { session, waits: Arc::new(Semaphore::new(MAX_WAITS)), permit, marker }
    }

    /// Returns its permit, for a session that takes its place.
    pub async fn close(self) -> (Permit, Survivors) {
        let survivors = self.session.close().await;
        (self.permit, survivors)
    }

    /// Has calls to it refused after the daemon has stopped, as they are after a crash.
    pub fn note_as_stopped(&self, home: &Home) -> Result<()> {
        let Some(marker) = &self.marker else { return Ok(()) };
        marker.note_as_stopped(home, &self.session.key)
    }
}

#[derive(Default)]
struct RegistryState {
    sessions: BTreeMap<SessionKey, RegistryEntry>,
    opening: HashMap<SessionKey, Weak<tokio::sync::Mutex<()>>>,
    is_stopping: bool,
}

impl RegistryState {
    fn is_opening(&self, key: &SessionKey) -> bool {
        self.opening.get(key).is_some_and(|turn| turn.strong_count() > 0)
    }

    /// Whether a caller in `scope` reaches the session, with no nearer one of its name in the way.
    fn is_visible(&self, key: &SessionKey, scope: &ProjectScope) -> bool {
        let is_in_the_way = |nearer: SessionKey| self.sessions.contains_key(&nearer);
        scope.reaches(&key.project)
            && !scope.candidates(&key.name).take_while(|it| it != key).any(is_in_the_way)
    }

    fn visible(&self, scope: &ProjectScope) -> impl Iterator<Item = &SessionKey> {
        self.sessions.keys().filter(|key| self.is_visible(key, scope))
    }

    fn with_name(&self, name: &SessionName) -> impl Iterator<Item = &SessionKey> {
        let first = SessionKey { name: name.clone(), project: Project::default() };
        self.sessions.range(first..).map(|(key, _)| key).take_while(move |key| key.name == *name)
    }
}

#[derive(Default)]
pub struct Registry(Mutex<RegistryState>);

impl Registry {
    fn state(&self) -> MutexGuard<'_, RegistryState> {
        self.0.lock()
    }

    pub fn is_empty(&self) -> bool {
        self.state().sessions.is_empty()
    }

    pub fn all(&self) -> Vec<Arc<SessionHandle>> {
        self.state().sessions.values().map(|entry| entry.session.clone()).collect()
    }

    pub fn visible(&self, scope: &ProjectScope) -> Vec<Arc<SessionHandle>> {
        let state = self.state();
        state.visible(scope).map(|key| state.sessions[key].session.clone()).collect()
    }

    /// The session may have been closed.
    pub fn is_visible(&self, key: &SessionKey, scope: &ProjectScope) -> bool {
        self.state().is_visible(key, scope)
    }

    /// The session that a name means in `scope`: the nearest that is open, is being opened or has
    /// been lost, or else the one that would be opened there.
    pub fn resolve(&self, name: &SessionName, scope: &ProjectScope, home: &Home) -> SessionKey {
        let is_live = |key: &SessionKey| {
            let state = self.state();
            state.sessions.contains_key(key) || state.is_opening(key)
        };
        let is_known = |key: &SessionKey| is_live(key) || LostSession::noted(home, key).is_some();
        let own = || SessionKey { name: name.clone(), project: scope.own().clone() };
        scope.candidates(name).find(is_known).unwrap_or_else(own)
    }

    /// Whether one of these is being opened, or replaced.
    pub fn is_opening(&self, filter: &SessionFilter, scope: &ProjectScope) -> bool {
        let state = self.state();
        let is_covered =
            |key: &&SessionKey| filter.covers(&key.name) && scope.reaches(&key.project);
        state.opening.keys().filter(is_covered).any(|key| state.is_opening(key))
    }

    /// Whether another project has a session of this one's name, or is opening one.
    pub fn shares_name(&self, key: &SessionKey) -> bool {
        let state = self.state();
        let opening = state.opening.keys().filter(|it| it.name == key.name && state.is_opening(it));
        state.with_name(&key.name).chain(opening).any(|other| other != key)
    }

    pub fn get(&self, key: &SessionKey) -> Option<Arc<SessionHandle>> {
        Some(self.state().sessions.get(key)?.session.clone())
    }

    /// A place among the session's waits, until it is dropped. `None` if there is no such session.
    pub fn admit_wait(&self, key: &SessionKey) -> Option<Result<OwnedSemaphorePermit>> {
        let waits = self.state().sessions.get(key)?.waits.clone();
        Some(waits.try_acquire_owned().map_err(|_| {
            let message =
                format!("too many calls wait on '{}': the limit is {MAX_WAITS}", key.name);
            Code::DaemonFull.error(message)
        }))
    }

    /// Says where else the name is in use, or what names there are in `scope`.
    pub fn missing(&self, name: &SessionName, scope: &ProjectScope) -> Error {
        let (state, error) = (self.state(), Error::missing_session(name));
        let elsewhere: Vec<_> =
            state.with_name(name).take(MAX_HINTED).map(|key| key.project.as_option()).collect();
        let names: Vec<_> =
            state.visible(scope).take(MAX_HINTED).map(|key| key.name.as_str()).collect();
        if !elsewhere.is_empty() {
            error.with_hint(format!(
                "a session of that name belongs to another project; if it is yours, add {}",
                elsewhere.join(" or ")
            ))
        } else if !names.is_empty() {
            error.with_hint(format!("open sessions: {}", names.join(", ")))
        } else {
            error
        }
    }

    /// Makes the `open`s of one session take turns, so that each sees its own shell through to its
    /// prompt.
    pub async fn lock(&self, key: &SessionKey) -> OwnedMutexGuard<()> {
        let turn = {
            let opening = &mut self.state().opening;
            opening.retain(|_, turn| turn.strong_count() > 0);
            let turn = opening.get(key).and_then(Weak::upgrade).unwrap_or_default();
            opening.insert(key.clone(), Arc::downgrade(&turn));
            turn
        };
        turn.lock_owned().await
    }

    /// Closes the session instead if the daemon is stopping.
    pub async fn insert(&self, entry: RegistryEntry) -> Result<()> {
        {
            let mut state = self.state();
            if !state.is_stopping {
                state.sessions.insert(entry.session.key.clone(), entry);
                return Ok(());
            }
        }
        entry.close().await;
        // Not `stopping`, at which the client would start the program again.
        Err(Code::SessionClosed.error("the daemon was stopped just as the program had started"))
    }

    pub fn is_stopping(&self) -> bool {
        self.state().is_stopping
    }

    pub fn remove(&self, key: &SessionKey) -> Option<RegistryEntry> {
        self.state().sessions.remove(key)
    }

    pub fn remove_visible(&self, scope: &ProjectScope) -> Vec<RegistryEntry> {
        let mut state = self.state();
        let keys: Vec<_> = state.visible(scope).cloned().collect();
        keys.iter().filter_map(|key| state.sessions.remove(key)).collect()
    }

    /// Takes no more sessions, and gives up those that it has.
    pub fn stop(&self) -> Vec<RegistryEntry> {
        let mut state = self.state();
        state.is_stopping = true;
        std::mem::take(&mut state.sessions).into_values().collect()
    }

    pub fn stop_if_empty(&self) -> bool {
        let mut state = self.state();
        let is_opening = state.opening.values().any(|turn| turn.strong_count() > 0);
        state.is_stopping |= state.sessions.is_empty() && !is_opening;
        state.is_stopping
    }
}

pub fn stopping() -> Error {
    Code::DaemonStopping.error("the daemon is stopping")
}

/// Closes sessions side by side.
pub async fn close(sessions: impl IntoIterator<Item = RegistryEntry>) -> Closed {
    let start = |entry: RegistryEntry| {
        (entry.session.key.clone(), tokio::spawn(async { entry.close().await.1 }))
    };
    let closing: Vec<_> = sessions.into_iter().map(start).collect();
    let mut result = Closed::default();
    for (SessionKey { name, project }, task) in closing {
        result.survivors.0.extend(task.await.unwrap_or_default().0);
        result.projects.entry(project).or_default().push(name.clone());
        result.closed.push(name);
    }
    result
}

//! The sessions, by name.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use tokio::sync::OwnedMutexGuard;

use crate::error::{Error, Result};
use crate::protocol::{STOPPING, SessionName};
use crate::session::Handle;

/// How many names a hint lists.
const MAX_HINTED: usize = 20;

#[derive(Default)]
struct State {
    sessions: BTreeMap<SessionName, Arc<Handle>>,
    opening: HashMap<SessionName, Weak<tokio::sync::Mutex<()>>>,
    shut: bool,
}

#[derive(Default)]
pub struct Registry(Mutex<State>);

impl Registry {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_empty(&self) -> bool {
        self.state().sessions.is_empty()
    }

    pub fn all(&self) -> Vec<Arc<Handle>> {
        self.state().sessions.values().cloned().collect()
    }

    pub fn get(&self, name: &SessionName) -> Result<Arc<Handle>> {
        let state = self.state();
        state.sessions.get(name).cloned().ok_or_else(|| {
            let names: Vec<_> =
                state.sessions.keys().take(MAX_HINTED).map(SessionName::as_str).collect();
            let error = Error::missing_session(name);
            if names.is_empty() {
                error
            } else {
                error.with_hint(format!("open sessions: {}", names.join(", ")))
            }
        })
    }

    /// Makes the `open`s of one name take turns, so that each sees its own shell through to its prompt.
    pub async fn turn_to_open(&self, name: &SessionName) -> OwnedMutexGuard<()> {
        let turn = {
            let opening = &mut self.state().opening;
            opening.retain(|_, turn| turn.strong_count() > 0);
            let turn = opening.get(name).and_then(Weak::upgrade).unwrap_or_default();
            opening.insert(name.clone(), Arc::downgrade(&turn));
            turn
        };
        turn.lock_owned().await
    }

    pub fn insert(&self, session: Arc<Handle>) -> Result<()> {
        let mut state = self.state();
        if state.shut {
            return Err(Error::daemon(STOPPING));
        }
        state.sessions.insert(session.name.clone(), session);
        Ok(())
    }

    pub fn is_shut(&self) -> bool {
        self.state().shut
    }

    pub fn remove(&self, name: &SessionName) -> Option<Arc<Handle>> {
        self.state().sessions.remove(name)
    }

    pub fn remove_all(&self) -> Vec<Arc<Handle>> {
        std::mem::take(&mut self.state().sessions).into_values().collect()
    }

    /// Takes no more sessions, and gives up those that it has.
    pub fn shut(&self) -> Vec<Arc<Handle>> {
        self.state().shut = true;
        self.remove_all()
    }

    pub fn shut_if_empty(&self) -> bool {
        let mut state = self.state();
        state.shut |= state.sessions.is_empty();
        state.shut
    }
}

/// Closes sessions side by side. Returns their names.
pub async fn close(sessions: impl IntoIterator<Item = Arc<Handle>>) -> Vec<String> {
    let closing: Vec<_> = sessions
        .into_iter()
        .map(|session| (session.name.to_string(), tokio::spawn(session.close())))
        .collect();
    let mut names = Vec::new();
    for (name, task) in closing {
        task.await.ok();
        names.push(name);
    }
    names
}

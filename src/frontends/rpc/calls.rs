//! The calls that are under way: their one reply each, and their order within a session.

use std::collections::HashMap;
use std::io;
use std::io::Write;
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use serde::Serialize;
use serde_json::{Map, Value};
use shell_use_protocol::{Code, Error, Result, SessionName, to_json};
use tokio_util::sync::CancellationToken;

use super::request::CallId;
use crate::verbs::{Outcome, print};

const MAX_CALLS: usize = 512;

/// A test's name, if any, and a session.
pub type TurnKey = (Option<String>, SessionName);

pub struct PendingCalls {
    calls: Mutex<HashMap<CallId, CancellationToken>>,
    answered: Condvar,
    /// For each session, the latest call that later ones must wait for.
    turns: Mutex<HashMap<TurnKey, Arc<OnceLock<()>>>>,
    /// Told when the client no longer reads.
    shutdown: mpsc::Sender<()>,
}

/// A call's place among those of its session.
pub struct SessionTurn {
    key: TurnKey,
    previous: Option<Arc<OnceLock<()>>>,
    own: Option<Arc<OnceLock<()>>>,
}

fn cancelled() -> Error {
    Code::Cancelled.error("the call was cancelled")
}

pub fn scope_ended() -> Error {
    Code::DaemonStopping.error("the call was ended, since the server or its test is ending")
}

impl PendingCalls {
    pub fn new(shutdown: mpsc::Sender<()>) -> Self {
        let (calls, answered, turns) = Default::default();
        Self { calls, answered, turns, shutdown }
    }

    pub fn add(&self, id: &CallId, cancel: &CancellationToken) -> Result<()> {
        let mut calls = self.calls.lock();
        if calls.contains_key(id) {
            return Err(Error::usage("a call with this id is still under way"));
        }
        if calls.len() >= MAX_CALLS {
            return Err(Code::LimitExceeded.error(format!("{MAX_CALLS} calls are under way")));
        }
        calls.insert(id.clone(), cancel.clone());
        Ok(())
    }

    /// Replies, unless `cancel` has. Its id may then be another call's by now.
    pub fn finish(
        &self,
        id: &CallId,
        cancel: &CancellationToken,
        result: Result<Outcome>,
        more: Map<String, Value>,
    ) {
        let mut calls = self.calls.lock();
        if calls.get(id) == Some(cancel) {
            calls.remove(id);
            // With the lock held, so that the server does not exit before the line is out.
            self.reply(Some(id), result, more);
            self.answered.notify_all();
        }
    }

    /// The call is answered at once, even if its thread cannot stop.
    pub fn cancel(&self, id: &CallId) {
        self.fail(id, cancelled());
    }

    fn fail(&self, id: &CallId, error: Error) {
        let cancel = self.calls.lock().remove(id);
        if let Some(cancel) = cancel {
            cancel.cancel();
            self.reply(Some(id), Err(error), Map::new());
        }
    }

    pub fn wait_for_all(&self, timeout: Duration) {
        if let Some(mut calls) = self.calls.try_lock_for(timeout) {
            self.answered.wait_while_for(&mut calls, |calls| !calls.is_empty(), timeout);
        }
    }

    pub fn cancel_all(&self) {
        let ids: Vec<_> = self.calls.lock().keys().cloned().collect();
        ids.iter().for_each(|id| self.fail(id, scope_ended()));
    }

    pub fn reply(&self, id: Option<&CallId>, result: Result<Outcome>, more: Map<String, Value>) {
        let mut fields = Map::from_iter([("id".into(), to_json(id))]);
        fields.extend(print::envelope(result, more));
        self.write(&fields);
    }

    pub fn write(&self, message: &impl Serialize) {
        let mut line = serde_json::to_vec(message).expect("a reply is plain data");
        line.push(b'\n');
        if io::stdout().write_all(&line).is_err() {
            self.shutdown.send(()).ok();
        }
    }

    /// To be called in the order of the requests. Later calls wait for one that `blocks`.
    pub fn queue(&self, key: TurnKey, blocks: bool) -> SessionTurn {
        let (mut turns, own) = (self.turns.lock(), blocks.then(Arc::<OnceLock<()>>::default));
        let previous = match &own {
            Some(own) => turns.insert(key.clone(), own.clone()),
            None => turns.get(&key).cloned(),
        };
        SessionTurn { key, previous, own }
    }

    pub fn release(&self, turn: &mut SessionTurn) {
        let Some(own) = turn.own.take() else { return };
        own.set(()).ok();
        let mut turns = self.turns.lock();
        if turns.get(&turn.key).is_some_and(|latest| Arc::ptr_eq(latest, &own)) {
            turns.remove(&turn.key);
        }
    }
}

impl SessionTurn {
    pub fn wait(&self) {
        self.previous.as_ref().map(|previous| previous.wait());
    }
}

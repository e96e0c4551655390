//! The engine: a set of sessions, and the answer to each request. It knows nothing of how a request
//! reaches it, and changes nothing about the process that it runs in.

pub mod capacity;
mod handlers;
mod once;
mod open;
mod registry;
mod supervision;

use std::io;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use shell_use_protocol::{Closed, OpenSession, Result};
use shell_use_support::paths::Home;
use shell_use_sys as sys;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use self::capacity::Capacity;
use self::registry::Registry;
use crate::event_log::EventLog;

const MAX_WORKERS: usize = 4;
/// A program that takes longer to load no longer holds up the next.
const START_TURN: Duration = Duration::from_millis(100);

pub struct Engine {
    pub home: Home,
    pub capacity: Capacity,
    /// Cancelled once the engine has been told to stop. Its owner then calls `shut_down`.
    pub stopping: CancellationToken,
    pub(crate) registry: Registry,
    events: Arc<EventLog>,
    starting: Arc<tokio::sync::Mutex<()>>,
    last_open: Mutex<Weak<OpenSession>>,
}

/// One that an engine can run on.
pub fn runtime() -> io::Result<Runtime> {
    let workers = std::thread::available_parallelism().map_or(2, usize::from).clamp(2, MAX_WORKERS);
    let mut builder = Builder::new_multi_thread();
    // A program that asks to die with its parent dies with the thread that started it.
    builder.thread_keep_alive(Duration::MAX).worker_threads(workers).enable_all().build()
}

impl Engine {
    pub fn new(home: Home) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            home,
            capacity: Capacity::new(sys::descriptor_limit())?,
            stopping: CancellationToken::new(),
            registry: Registry::default(),
            events: Arc::default(),
            starting: Arc::default(),
            last_open: Mutex::default(),
        }))
    }

    /// Each start blocks a thread, so they take turns. The turn ends when its sender is dropped.
    async fn turn_to_start(&self) -> oneshot::Sender<()> {
        let (turn, (holder, released)) =
            (self.starting.clone().lock_owned().await, oneshot::channel());
        tokio::spawn(async move {
            // Either way the turn is over.
            _ = tokio::time::timeout(START_TURN, released).await;
            drop(turn);
        });
        holder
    }

    /// A session keeps its request, which holds a whole environment, and one caller's are mostly alike.
    fn share(&self, request: OpenSession) -> Arc<OpenSession> {
        let mut last = self.last_open.lock();
        let shared = last.upgrade().filter(|last| **last == request).unwrap_or(request.into());
        *last = Arc::downgrade(&shared);
        shared
    }

    pub fn is_empty(&self) -> bool {
        self.registry.is_empty()
    }

    /// Returns whether it is stopping.
    pub fn stop_if_empty(&self) -> bool {
        let is_stopping = self.registry.stop_if_empty();
        if is_stopping {
            self.stopping.cancel();
        }
        is_stopping
    }

    /// Takes no more sessions from now on. The future closes those that it has.
    pub fn shut_down(&self) -> impl Future<Output = Closed> {
        let sessions = self.registry.stop();
        self.stopping.cancel();
        async {
            let closed = registry::close(sessions).await;
            // Some may be closing for a request, with processes yet to be killed.
            self.capacity.sessions_ended().await;
            self.events.end();
            closed
        }
    }
}

//! The daemon: its lock, its listener and its end.

mod capacity;
mod connection;
mod handlers;
mod line_stream;
mod listener;
mod open;
mod recovery;
mod registry;
mod supervision;

use std::fs::File;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use shell_use_protocol::{READY, millis, number_from_env};
use shell_use_support::deadline::run_with_timeout;
use shell_use_support::paths::Home;
use shell_use_support::session_markers;
use shell_use_sys as sys;
use tokio::sync::{Notify, watch};
use tokio::time::timeout;

use self::capacity::Capacity;
pub use self::capacity::room_for_sessions;
use self::listener::Listener;
use self::registry::Registry;
use super::event_log::EventLog;

pub const IDLE_VARIABLE: &str = "SHELL_USE_DAEMON_IDLE_MS";
const DEFAULT_IDLE: Duration = Duration::from_secs(30 * 60);
/// How long the daemon before this one gets to finish stopping.
const LOCK_TIMEOUT: Duration = Duration::from_secs(10);
/// How long requests that are under way get to be answered when the daemon stops.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(500);
const MAX_WORKERS: usize = 4;

struct Daemon {
    home: Home,
    registry: Registry,
    events: Arc<EventLog>,
    /// Counts the requests under way.
    requests: watch::Sender<usize>,
    /// Programs start one at a time, and those that wait here take no thread.
    starting: tokio::sync::Mutex<()>,
    stop: Notify,
    capacity: Capacity,
    sandbox_id: String,
}

/// Runs the daemon. Its one line of stdout is `READY`, or why it could not start.
pub fn serve(home: Home) -> Result<()> {
    let result = run(home);
    if let Err(error) = &result {
        writeln!(std::io::stdout(), "{error:#}").ok();
    }
    result
}

fn run(home: Home) -> Result<()> {
    sys::become_daemon().context("cannot detach")?;
    let idle = number_from_env(IDLE_VARIABLE)?.map_or(DEFAULT_IDLE, millis);
    let capacity = Capacity::new(sys::descriptor_limit())?;
    let lock = lock(&home)?;
    recovery::recover(&home);
    let workers = std::thread::available_parallelism().map_or(2, usize::from).clamp(2, MAX_WORKERS);
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    // A program that asks to die with its parent dies with the thread that started it.
    runtime.thread_keep_alive(Duration::MAX);
    let runtime = runtime.worker_threads(workers).enable_all().build()?;
    let daemon = Arc::new(Daemon {
        home,
        registry: Registry::default(),
        events: Arc::default(),
        requests: watch::Sender::new(0),
        starting: tokio::sync::Mutex::default(),
        stop: Notify::new(),
        capacity,
        sandbox_id: sys::sandbox_id(),
    });
    let result = runtime.block_on(async { tokio::spawn(daemon.listen(lock, idle)).await? });
    // The connections close with the process, which is how `daemon stop` knows that it is gone.
    std::mem::forget(runtime);
    result
}

fn lock(home: &Home) -> Result<File> {
    let path = home.lifetime_lock();
    let file = sys::lock_file(&path).with_context(|| format!("cannot write {}", path.display()))?;
    if file.try_lock().is_ok() {
        return Ok(file);
    }
    run_with_timeout(LOCK_TIMEOUT, move || file.lock().map(|()| file))?
        .with_context(|| format!("another daemon holds {} but does not answer", path.display()))?
        .with_context(|| format!("cannot lock {}", path.display()))
}

impl Daemon {
    async fn listen(self: Arc<Self>, lock: File, idle: Duration) -> Result<()> {
        sys::reap_children()?;
        let terminated = sys::termination()?;
        let mut listener = Listener::open(self.home.clone(), lock)
            .with_context(|| format!("cannot listen in {}", self.home.run().display()))?;
        // The client that started the daemon may be gone already.
        writeln!(std::io::stdout(), "{READY}").ok();
        sys::release_stdout()?;
        let accept = async {
            // The home may have gone before the watch began.
            if listener.rebind_if_removed().await {
                while let Some(stream) = listener.next().await {
                    connection::admit(&self, stream).await;
                }
            }
        };
        let is_terminated = tokio::select! {
            () = accept => false,
            () = terminated => true,
            () = self.stop.notified() => false,
            () = self.idle_timeout(idle) => false,
        };
        let sessions = self.registry.stop();
        if is_terminated {
            session_markers::note_all_as_lost(&self.home);
        }
        listener.remove_socket();
        registry::close(sessions).await;
        // Some may be closing for a request, with processes yet to be killed.
        self.capacity.sessions_ended().await;
        self.events.end();
        timeout(DRAIN_TIMEOUT, self.requests.subscribe().wait_for(|&count| count == 0)).await.ok();
        // The lock is held until the process has ended.
        std::mem::forget(listener);
        Ok(())
    }

    async fn idle_timeout(&self, idle: Duration) {
        let mut requests = self.requests.subscribe();
        loop {
            // Sessions come and go only through requests.
            if *requests.borrow_and_update() > 0 || !self.registry.is_empty() {
                requests.changed().await.ok();
            } else if timeout(idle, requests.changed()).await.is_err()
                && self.registry.stop_if_empty()
            {
                return;
            }
        }
    }
}

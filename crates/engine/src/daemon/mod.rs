//! The daemon: a process of its own around an engine, with a lock and a listener.

mod admission;
mod connection;
mod line_stream;
mod listener;
mod recovery;

use std::fs::File;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use shell_use_protocol::{READY, millis, number_from_env};
use shell_use_support::deadline::run_with_timeout;
use shell_use_support::logging::LogFailure;
use shell_use_support::paths::Home;
use shell_use_support::session_markers;
use shell_use_sys as sys;
use tokio::sync::watch;
use tokio::time::timeout;

use self::listener::Listener;
use crate::service::{self, Engine};

pub const IDLE_VARIABLE: &str = "SHELL_USE_DAEMON_IDLE_MS";
const DEFAULT_IDLE: Duration = Duration::from_secs(30 * 60);
/// How long the daemon before this one gets to finish stopping.
const LOCK_TIMEOUT: Duration = Duration::from_secs(10);
/// How long requests that are under way get to be answered when the daemon stops.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(500);

struct Daemon {
    engine: Arc<Engine>,
    /// Counts the requests under way.
    requests: watch::Sender<usize>,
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
    let engine = Engine::new(home)?;
    let lock = lock(&engine.home)?;
    recovery::recover(&engine.home);
    let runtime = service::runtime()?;
    let daemon = Arc::new(Daemon { engine, requests: watch::Sender::new(0) });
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
        let home = &self.engine.home;
        let terminated = sys::termination()?;
        let mut listener = Listener::open(home.clone(), lock)
            .with_context(|| format!("cannot listen in {}", home.run().display()))?;
        writeln!(std::io::stdout(), "{READY}").log_failure("greet the client");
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
            () = self.engine.stopping.cancelled() => false,
            () = self.idle_timeout(idle) => false,
        };
        let closing = self.engine.shut_down();
        if is_terminated {
            session_markers::note_all_as_lost(home);
        }
        listener.remove_socket();
        closing.await;
        timeout(DRAIN_TIMEOUT, self.requests.subscribe().wait_for(|&count| count == 0)).await.ok();
        // The lock is held until the process has ended.
        std::mem::forget(listener);
        Ok(())
    }

    async fn idle_timeout(&self, idle: Duration) {
        let mut requests = self.requests.subscribe();
        loop {
            // Sessions come and go only through requests.
            if *requests.borrow_and_update() > 0 || !self.engine.is_empty() {
                requests.changed().await.ok();
            } else if timeout(idle, requests.changed()).await.is_err()
                && self.engine.stop_if_empty()
            {
                return;
            }
        }
    }
}

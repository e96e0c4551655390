//! What the calls to one daemon share: the user's own daemon, or that of a test.

use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use shell_use_client::{Client, cancellable_client};
use shell_use_support::paths::Home;
use tokio_util::sync::CancellationToken;

const MAX_IDLE_CLIENTS: usize = 4;
/// For cancelled calls to return. One that waits for a file or draws a film may not.
const CANCEL_GRACE: Duration = Duration::from_secs(1);

pub struct CallScope {
    home: Home,
    /// Their connections are kept open, which saves a third of a short call.
    idle_clients: Mutex<Vec<(Client, CancellationToken)>>,
    /// Cancels every call.
    pub ended: CancellationToken,
    /// Each call holds it for reading.
    pub running: RwLock<()>,
}

impl CallScope {
    pub fn new(home: Home) -> Self {
        let (idle_clients, ended, running) = Default::default();
        Self { home, idle_clients, ended, running }
    }

    /// With what cancels its request.
    pub fn take_client(&self) -> (Client, CancellationToken) {
        self.idle_clients.lock().pop().unwrap_or_else(|| {
            let cancel = self.ended.child_token();
            (cancellable_client(self.home.clone(), cancel.clone()), cancel)
        })
    }

    pub fn return_client(&self, client: Client, cancel: CancellationToken) {
        let mut idle = self.idle_clients.lock();
        if !cancel.is_cancelled() && idle.len() < MAX_IDLE_CLIENTS {
            idle.push((client, cancel));
        }
    }

    /// After this, no call starts a session or a daemon.
    pub fn end(&self) {
        self.ended.cancel();
        drop(self.running.try_write_for(CANCEL_GRACE));
        self.idle_clients.lock().clear();
    }
}

//! What the calls to one engine share: that of the user's daemon, or that of a test.

use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use shell_use_client::{Client, Endpoint};
use tokio_util::sync::CancellationToken;

const MAX_IDLE_CLIENTS: usize = 4;
/// For cancelled calls to return. One that waits for a file or draws a film may not.
const CANCEL_GRACE: Duration = Duration::from_secs(1);

pub struct CallScope {
    endpoint: Endpoint,
    /// Their connections are kept open, which saves a third of a short call.
    idle_clients: Mutex<Vec<(Client, CancellationToken)>>,
    /// Cancels every call.
    pub ended: CancellationToken,
    /// Each call holds it for reading.
    pub running: RwLock<()>,
}

impl CallScope {
    pub fn new(endpoint: Endpoint) -> Self {
        Self {
            endpoint,
            idle_clients: Mutex::default(),
            ended: CancellationToken::new(),
            running: RwLock::default(),
        }
    }

    /// With what cancels its request.
    pub fn take_client(&self) -> (Client, CancellationToken) {
        self.idle_clients.lock().pop().unwrap_or_else(|| {
            let cancel = self.ended.child_token();
            (self.endpoint.cancellable_client(cancel.clone()), cancel)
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

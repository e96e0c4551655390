//! The socket that clients connect to, and what happens when someone deletes it.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use interprocess::local_socket::tokio::{self as local_socket, Stream};
use interprocess::local_socket::traits::tokio::Listener as _;
use shell_use_support::logging::LogFailure;
use shell_use_support::paths::Home;
use shell_use_sys as sys;
use shell_use_sys::{FileId, RemovalWatcher};
use tokio::time::sleep;

/// A file made or removed while `rm -r` is still at work on the home would make it fail.
const REMOVAL_GRACE: Duration = Duration::from_millis(500);
/// No event tells when the system has descriptors or memory again.
const ACCEPT_RETRY: Duration = Duration::from_millis(50);
/// Only where the system refuses a watch, as it does when the user has too many.
const UNWATCHED_RECHECK: Duration = Duration::from_secs(10);

pub struct Listener {
    home: Home,
    lock: File,
    socket: BoundSocket,
    removals: Option<RemovalWatcher>,
}

struct BoundSocket {
    listener: local_socket::Listener,
    path: PathBuf,
    id: Option<FileId>,
}

impl BoundSocket {
    fn bind(home: &Home) -> io::Result<Self> {
        let (listener, path) = (sys::listen(&home.run())?, sys::socket_path(&home.run())?);
        Ok(Self { listener, id: sys::file_id(&path), path })
    }

    /// If the home was deleted and made anew, the socket there is another daemon's.
    fn is_in_place(&self) -> bool {
        sys::file_id(&self.path) == self.id
    }
}

impl Listener {
    /// `lock` is the lifetime lock, held.
    pub fn open(home: Home, lock: File) -> io::Result<Self> {
        let mut listener = Self { socket: BoundSocket::bind(&home)?, home, lock, removals: None };
        listener.watch();
        Ok(listener)
    }

    fn watch(&mut self) {
        let run = self.home.run();
        self.removals = RemovalWatcher::watch(&[&run, self.socket.path.parent().unwrap_or(&run)])
            .log_failure("watch the socket");
    }

    /// The next client, or `None` once the home is gone and none can come.
    pub async fn next(&mut self) -> Option<Stream> {
        loop {
            let removal = async {
                match &self.removals {
                    Some(removals) => removals.next().await,
                    None => sleep(UNWATCHED_RECHECK).await,
                }
            };
            tokio::select! {
                accepted = self.socket.listener.accept() => match accepted {
                    Ok(stream) => return Some(stream),
                    Err(_) => sleep(ACCEPT_RETRY).await,
                },
                () = removal => {}
            }
            if !self.rebind_if_removed().await {
                return None;
            }
        }
    }

    /// A cleaner of /tmp may take just the socket, and that should cost no session.
    pub async fn rebind_if_removed(&mut self) -> bool {
        if self.has_home() && self.socket.is_in_place() {
            return true;
        }
        sleep(REMOVAL_GRACE).await;
        if self.has_home() && !self.socket.is_in_place() {
            let Ok(socket) = BoundSocket::bind(&self.home) else { return false };
            self.socket = socket;
            self.watch();
        }
        self.has_home()
    }

    fn has_home(&self) -> bool {
        sys::is_same_file(&self.lock, &self.home.lifetime_lock())
    }

    /// From now on a client starts the next daemon, which waits for this one's lock.
    pub fn remove_socket(&self) {
        if self.socket.id.is_some() && self.socket.is_in_place() {
            fs::remove_file(&self.socket.path).log_failure("remove the socket");
        }
    }
}

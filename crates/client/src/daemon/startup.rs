//! Starting the daemon, and replacing one that is outdated or unsuitable and has no sessions.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::time::Duration;

use shell_use_protocol::{
    Caller, Closed, Code, DescribeDaemon, Envelope, Error, QUICK_REPLY, READY, Result, StopIfUnused,
};
use shell_use_support::deadline::run_with_timeout;
use shell_use_support::logging::LogFailure;
use shell_use_support::own_binary;
use shell_use_support::paths::{HOME_VARIABLE, Home};
use shell_use_sys as sys;

use super::suitability::Suitability;
use super::{DaemonLink, Obstacle};

/// The daemon's log starts over when it has grown past this.
const MAX_LOG_BYTES: u64 = 1 << 20;
/// A new daemon gives the one before it 10 s to finish stopping.
const START_TIMEOUT: Duration = Duration::from_secs(15);
/// How often a client that waits for its turn looks whether a daemon is there already.
const TURN_INTERVAL: Duration = Duration::from_secs(1);
const TURN_ATTEMPTS: usize = 12;

fn cannot_start(cause: impl fmt::Display) -> Error {
    Code::DaemonStartFailed.error(format!("cannot start the daemon: {cause}"))
}

fn cannot_write(path: &Path, error: io::Error) -> Error {
    Code::DaemonStartFailed.error(format!("cannot write {}: {error}", path.display()))
}

impl DaemonLink {
    /// Returns whether there is a connection now.
    pub(super) fn start_daemon(&mut self, obstacle: fn(&Home) -> Option<Obstacle>) -> Result<bool> {
        let home = self.home.clone();
        // A daemon of root's there would lock the owner out, and run the owner's scripts.
        if sys::is_owned_by_other_user(&home.run()) {
            return Err(Code::OtherUser
                .error(format!("{} belongs to another user", home.run().display()))
                .with_hint(format!("set {HOME_VARIABLE} to a folder of your own")));
        }
        if let Some(obstacle) = obstacle(&home) {
            return Err(obstacle.error());
        }
        if self.has_fallback && sys::binds_daemon() {
            return Err(Obstacle::EndsWithCall.error());
        }
        for folder in [home.root(), &home.run()] {
            sys::create_private_dir(folder).map_err(|error| cannot_write(folder, error))?;
        }
        let _turn = self.wait_for_turn()?;
        if self.connect()? {
            return Ok(true);
        }
        let log = open_log(&home.daemon_log())
            .map_err(|error| cannot_write(&home.daemon_log(), error))?;
        let mut command = own_binary::command().map_err(cannot_start)?;
        command.args(["daemon", "serve"]).arg(home.root()).stderr(log);
        let stdout = sys::spawn_detached(&mut command).map_err(cannot_start)?;
        let read = move || BufReader::new(stdout).lines().next().and_then(Result::ok);
        match run_with_timeout(START_TIMEOUT, read).map_err(cannot_start)? {
            Some(Some(greeting)) if greeting == READY => self.connect(),
            // The daemon that holds the lock may have put back a deleted socket meanwhile.
            _ if self.connect()? => Ok(true),
            Some(Some(cause)) => Err(cannot_start(cause)),
            Some(None) => Err(self.no_answer(&"it ended while starting")),
            None => Err(self.no_answer(&"it has not finished starting")),
        }
    }

    /// Of many clients that start at once, one starts the daemon and the others then find it.
    /// There is no lock to return if a daemon has come meanwhile.
    fn wait_for_turn(&mut self) -> Result<Option<File>> {
        let path = self.home.start_lock();
        let open = || sys::lock_file(&path).map_err(|error| cannot_write(&path, error));
        if let Some(lock) = Some(open()?).filter(|lock| lock.try_lock().is_ok()) {
            return Ok(Some(lock));
        }
        for _ in 0..TURN_ATTEMPTS {
            let lock = open()?;
            let wait = move || lock.lock().map(|()| lock);
            if let Some(lock) = run_with_timeout(TURN_INTERVAL, wait).map_err(cannot_start)? {
                return lock.map(Some).map_err(|error| cannot_write(&path, error));
            }
            if self.connect()? {
                return Ok(None);
            }
        }
        Err(cannot_start(format!(
            "another shell-use process holds the lock {}, and may be suspended",
            path.display()
        )))
    }

    pub(super) fn suitability(&mut self, expected: Duration) -> Result<Suitability> {
        let envelope = Envelope::new(Caller::default(), DescribeDaemon.into());
        self.ask(&envelope, expected).map(Suitability::new)
    }

    /// Returns whether the daemon has gone.
    pub(super) fn stop_if_unused(&mut self) -> Result<bool> {
        let envelope = Envelope::new(Caller::default(), StopIfUnused.into());
        let is_exiting = match self.ask::<Closed>(&envelope, QUICK_REPLY) {
            Err(error) if error.code == Code::DaemonStopping => true,
            reply => reply?.exiting,
        };
        if is_exiting {
            self.wait_for_exit();
        }
        Ok(is_exiting)
    }
}

fn open_log(path: &Path) -> io::Result<File> {
    // Windows cannot shorten a file that is open for appending.
    if path.metadata().is_ok_and(|log| log.len() > MAX_LOG_BYTES) {
        File::create(path).log_failure("empty the daemon's log");
    }
    sys::private_file().create(true).append(true).open(path)
}

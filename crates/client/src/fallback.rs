//! An engine in this process, for a front end whose sandbox leaves it no daemon.

use std::sync::OnceLock;

use parking_lot::Mutex;
use shell_use_engine::LocalEngine;
use shell_use_protocol::{Code, Error, Result, cannot_write};
use shell_use_support::paths::{self, Home};
use shell_use_sys as sys;
use tempfile::TempDir;

use crate::daemon::Obstacle;

pub struct EngineFallback {
    pub(crate) daemon_home: Home,
    engine: OnceLock<LocalEngine>,
    /// The engine's own `run` folder. It is locked while the engine is made.
    run: Mutex<Option<TempDir>>,
    /// Tells the user of the switch.
    announce: fn(&str),
}

impl EngineFallback {
    pub(crate) fn new(daemon_home: Home, announce: fn(&str)) -> Self {
        Self { daemon_home, engine: OnceLock::new(), run: Mutex::default(), announce }
    }

    /// `None` for as long as the daemon serves.
    pub(crate) fn engine(&self) -> Option<&LocalEngine> {
        self.engine.get()
    }

    /// Returns whether it has taken over from a daemon that has given this error.
    pub(crate) fn take_over(&self, refusal: &Error) -> Result<bool> {
        if !matches!(refusal.code, Code::Sandboxed | Code::OtherSandbox | Code::DaemonStartFailed) {
            return Ok(false);
        }
        let is_home_denied = Obstacle::of_home(&self.daemon_home).is_some();
        if refusal.code == Code::DaemonStartFailed && !is_home_denied {
            return Ok(false);
        }
        let mut run = self.run.lock();
        if self.engine().is_some() {
            return Ok(true);
        }
        let temporary = paths::temp_dir();
        let own = sys::user_folder_in(temporary).map_err(cannot_write(temporary))?;
        let folder = TempDir::with_prefix_in("run-", &own).map_err(cannot_write(&own))?;
        let home =
            if is_home_denied { Home::at(own.join("home")) } else { self.daemon_home.clone() };
        (self.announce)(&format!(
            "note: the daemon cannot be used here, so sessions end with this process; their \
             recordings are in {}, if the sandbox keeps that",
            home.recordings().display()
        ));
        self.engine.get_or_init(|| LocalEngine::new(home.with_run(folder.path().into())));
        *run = Some(folder);
        Ok(true)
    }

    pub(crate) fn end(&self) {
        self.engine().map(LocalEngine::end);
        self.run.lock().take();
    }
}

impl Drop for EngineFallback {
    fn drop(&mut self) {
        self.end();
    }
}

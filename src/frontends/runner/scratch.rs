//! The folders and the daemon of one attempt.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use shell_use_client::Client;
use shell_use_protocol::{Caller, ProjectScope, StopDaemon, Survivors};
use shell_use_support::deadline::run_with_timeout;
use shell_use_support::paths::Home;
use shell_use_support::{files, project, session_markers};
use shell_use_sys as sys;

use crate::verbs::Context;

/// A daemon that takes longer is stuck, and must not hold up the run.
const DAEMON_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Serialize, Deserialize)]
pub struct ScratchDirs(PathBuf);

#[derive(Default)]
pub struct StoppedDaemon {
    /// While this is held, no step that is still going can start another daemon.
    pub start_lock: Option<File>,
    pub survivors: Survivors,
}

impl ScratchDirs {
    /// Only a name. The worker makes the folder, so none is left if the runner is killed first.
    pub fn random_in(temporary: &Path) -> io::Result<Self> {
        let random = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self(temporary.join(format!("su-test-{random:016x}"))))
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    pub fn cwd(&self) -> PathBuf {
        self.0.join("work")
    }

    pub fn user_home(&self) -> PathBuf {
        self.0.join("home")
    }

    pub fn tmp(&self) -> PathBuf {
        self.0.join("tmp")
    }

    pub fn home(&self) -> Home {
        Home::at(self.0.join("state"))
    }

    pub fn create(&self) -> io::Result<()> {
        let folders = [self.cwd(), self.user_home(), self.tmp(), self.home().run()];
        folders.iter().try_for_each(|folder| sys::create_private_dir(folder))
    }

    pub fn project(&self) -> ProjectScope {
        project::scope_of(&self.cwd())
    }

    pub fn context(&self) -> Context {
        Context::new(
            Client::new(self.home()),
            Caller { project: self.project(), ..Caller::default() },
        )
    }

    /// Runs `requests` with a connection of its own. `None` if that takes too long.
    pub fn with_daemon<T: Send + 'static>(
        &self,
        requests: impl FnOnce(Context) -> Option<T> + Send + 'static,
    ) -> Option<T> {
        let context = self.context();
        run_with_timeout(DAEMON_TIMEOUT, move || requests(context)).ok()??
    }

    pub fn stop_daemon(&self) -> StoppedDaemon {
        let stopped = self.with_daemon(|Context { mut client, caller, .. }| {
            let lock = sys::lock_file(&client.home.start_lock());
            let start_lock = lock.ok().filter(|lock| lock.lock().is_ok());
            let mut stopped = StoppedDaemon { start_lock, survivors: Survivors::default() };
            match client.send_if_running(&caller, StopDaemon) {
                Ok(Some(reply)) => {
                    stopped.survivors = reply.data.survivors;
                    client.wait_for_exit();
                }
                // The test may have killed it.
                _ => sys::kill_orphans(&session_markers::unclosed_ids(&client.home)),
            }
            Some(stopped)
        });
        stopped.unwrap_or_default()
    }

    pub fn remove(&self) -> io::Result<()> {
        files::remove_folder(&self.0)
    }
}

//! The folders of one attempt at a test.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use shell_use_client::Endpoint;
use shell_use_protocol::{Caller, Code, Result, StopDaemon};
use shell_use_support::deadline::run_with_timeout;
use shell_use_support::logging::LogFailure;
use shell_use_support::paths::Home;
use shell_use_support::{files, session_markers};
use shell_use_sys as sys;

/// A daemon that takes longer is stuck, and must not hold up the run.
const DAEMON_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Serialize, Deserialize)]
pub struct ScratchDirs(PathBuf);

impl ScratchDirs {
    pub(crate) fn at(root: PathBuf) -> Self {
        Self(root)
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

    pub(crate) fn tmp(&self) -> PathBuf {
        self.0.join("tmp")
    }

    /// That of the test's own sessions.
    pub(crate) fn engine_home(&self) -> Home {
        Home::at(self.0.join("engine"))
    }

    /// For a program under test that calls shell-use itself.
    pub(crate) fn daemon_home(&self) -> Home {
        Home::at(self.0.join("state"))
    }

    pub(crate) fn create(&self) -> io::Result<()> {
        let folders = [self.cwd(), self.user_home(), self.tmp(), self.engine_home().run()];
        folders.iter().try_for_each(|folder| sys::create_private_dir(folder))
    }

    /// Ends what is left of the test, as after its process was killed, and removes the folders.
    pub fn remove(&self) -> Result<()> {
        let home = self.daemon_home();
        if home.run().exists() {
            run_with_timeout(DAEMON_TIMEOUT, move || stop_daemon(home))
                .log_failure("stop a daemon");
        }
        for home in [self.engine_home(), self.daemon_home()] {
            let unclosed = session_markers::unclosed_ids(&home);
            if !unclosed.is_empty() {
                sys::kill_orphans(&unclosed);
            }
        }
        files::remove_folder(&self.0).map_err(|error| {
            Code::CannotWrite.error(format!("cannot remove {}: {error}", self.0.display()))
        })
    }
}

fn stop_daemon(home: Home) {
    let mut client = Endpoint::Daemon(home).client();
    if client.send_if_running(&Caller::default(), StopDaemon).log_failure("stop a daemon").is_some()
    {
        client.wait_for_exit();
    }
}

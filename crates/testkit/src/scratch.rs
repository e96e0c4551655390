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

    /// They match its path, also as a program shortens that at either end or in the middle.
    pub(crate) fn path_regexes(&self) -> Vec<String> {
        const FEWEST: usize = 10;
        let name = self.0.file_name().unwrap_or_default().to_string_lossy();
        let (prefix, token) = name.split_at(name.rfind('-').map_or(0, |dash| dash + 1));
        let real = dunce::canonicalize(&self.0).unwrap_or(self.0.clone());
        let mut regexes =
            Vec::from([real, self.0.clone()].map(|it| regex::escape(&it.to_string_lossy())));
        for length in (1..=token.len()).rev() {
            let (start, end) = (&token[..length], &token[token.len() - length..]);
            regexes.push(regex::escape(&format!("{prefix}{start}")));
            // A short end could be any other text, unless a folder's name follows it.
            regexes.push(if length < FEWEST {
                format!(r"{end}[/\\](work|home|tmp)\b")
            } else {
                end.into()
            });
        }
        regexes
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

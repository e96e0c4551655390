//! Finds the secrets that a session has come by after it was opened, and clears them from its files.

use std::time::Duration;

use shell_use_protocol::{Result, Secret};
use shell_use_support::logging::LogFailure;
use shell_use_support::secrets::{detect_in_environment, detect_in_list};
use tokio::time::Instant;

use super::state::Session;

/// Between two looks at a job. It doubles, since programs mostly start early and each look costs.
const FIRST_DELAY: Duration = Duration::from_millis(10);
const LONGEST_DELAY: Duration = Duration::from_secs(5);

/// When to read the job's environments, which a wrapper such as `dotenv run` may have added to.
pub struct EnvironmentWatch {
    looked: Instant,
    /// How much the session had printed by then.
    printed: u64,
    delay: Duration,
}

impl EnvironmentWatch {
    pub fn new(now: Instant) -> Self {
        Self { looked: now, printed: 0, delay: FIRST_DELAY }
    }
}

impl Session {
    /// The command that has set them may have printed them too.
    pub(super) fn detect_shells_secrets(&mut self) {
        let list = self.process.io().take_variables().unwrap_or_default();
        self.add_detected(&detect_in_list(&list));
    }

    /// A job that has printed nothing since the last look has given nothing away.
    pub(super) fn detect_jobs_secrets(&mut self, is_last_chance: bool) {
        let EnvironmentWatch { looked, printed, delay } = self.environments;
        let is_due = self.terminal.log.end() > printed
            && self.commands.phase().runs_a_program()
            && !self.process.has_exited()
            && (is_last_chance || self.timer.has_passed(looked + delay));
        if is_due {
            self.environments = EnvironmentWatch {
                looked: self.timer.now(),
                printed: self.terminal.log.end(),
                delay: LONGEST_DELAY.min(2 * delay),
            };
            let environments = self.process.io().job_environments();
            let found = environments.iter().flat_map(|it| detect_in_environment(it));
            self.add_detected(&Vec::from_iter(found));
        }
    }

    fn add_detected(&mut self, secrets: &[Secret]) {
        let is_new = self.secrets.add_detected(secrets);
        let scrubbed = is_new.and_then(|is_new| if is_new { self.scrub_files() } else { Ok(()) });
        scrubbed.log_failure("mask a session's secrets");
    }

    /// For secrets that have become known after the session may have stored them.
    pub(super) fn scrub_files(&mut self) -> Result<()> {
        // Other sessions move to another thread meanwhile.
        shell_use_sys::block_in_place(|| self.recorder.scrub().and(self.log.scrub()))
    }
}

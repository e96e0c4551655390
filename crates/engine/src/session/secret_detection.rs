//! Finds the secrets that a session has come by after it was opened, and clears them from its files.

use shell_use_protocol::Result;
use shell_use_support::logging::LogFailure;
use shell_use_support::secrets::{detect_in_environment, detect_in_list};
use shell_use_sys::Scope;

use super::state::Session;

impl Session {
    /// The command that has set them may have printed them too.
    pub(super) fn detect_shells_secrets(&mut self) {
        let list = self.process.io().take_variables().unwrap_or_default();
        self.scrub_if_new(self.secrets.add_detected(&detect_in_list(&list)));
    }

    /// It `is_urgent` when the job is about to end, or its output to be kept elsewhere.
    pub(super) fn detect_jobs_secrets(&mut self, is_urgent: bool) {
        if self.commands.phase().runs_a_program()
            && !self.process.has_exited()
            && self.environments.take_turn(&self.timer, self.terminal.log.end(), is_urgent)
        {
            let io = self.process.io();
            let job = io.sample(Scope::Descendants).unwrap_or_default();
            let found = job.iter().flat_map(|it| detect_in_environment(&io.environment(it.pid)));
            self.scrub_if_new(self.secrets.add_detected(&Vec::from_iter(found)));
            self.detect_shown_secrets();
        }
    }

    /// A program may draw a name and its value, or the rows of one value, far apart in its output.
    pub(super) fn detect_shown_secrets(&mut self) {
        let shown = self.secrets.recognize(&self.terminal.text(), self.terminal.size().cols());
        self.scrub_if_new(self.secrets.remember(&shown));
    }

    /// The recording has masked these where it recognised them, but they may also stand alone.
    pub(super) fn detect_printed_secrets(&mut self) {
        let printed = self.recorder.take_recognized();
        if !printed.is_empty() {
            self.scrub_if_new(self.secrets.remember(&printed));
            self.detect_shown_secrets();
        }
    }

    fn scrub_if_new(&mut self, is_new: Result<bool>) {
        let scrubbed = is_new.and_then(|is_new| if is_new { self.scrub_files() } else { Ok(()) });
        scrubbed.log_failure("mask a session's secrets");
    }

    /// For secrets that have become known after the session may have stored them.
    pub(super) fn scrub_files(&mut self) -> Result<()> {
        // Other sessions move to another thread meanwhile.
        shell_use_sys::block_in_place(|| self.recorder.scrub().and(self.log.scrub()))
    }
}

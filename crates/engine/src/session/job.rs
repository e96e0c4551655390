//! A job's output and result, and how much of them callers have been given.

use std::time::Instant;

use shell_use_protocol::{ExecResult, ExecStatus, OutputLimit, Result};
use shell_use_sys as sys;

use super::Session;
use super::commands::{Output, capture_recording};
use super::unread_output::{Since, printed};

/// What a caller can wait for.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub enum Job {
    /// The session's own, which matters where it marks no commands.
    Program,
    /// By its number.
    Command(u64),
}

impl Session {
    pub(super) fn current_job(&self) -> Job {
        self.commands.current().map_or(Job::Program, |command| Job::Command(command.number))
    }

    pub(super) fn has_ended(&self, job: Job) -> bool {
        match job {
            Job::Program => self.process.has_exited(),
            Job::Command(_) => self.current_job() != job,
        }
    }

    /// `exec --resume` and `wait any` go on from here.
    pub(super) fn mark_returned(&mut self) {
        self.terminal.mark(Since::Returned);
        self.commands.mark_returned(&self.terminal);
    }

    /// So does `read`.
    pub(super) fn mark_read(&mut self) {
        self.terminal.mark(Since::Read);
        self.mark_returned();
    }

    /// A caller is being given the job's output so far, and its end if that has come.
    pub(super) fn note_returned(&mut self, job: Job) {
        let latest = self.commands.latest().map_or(Job::Program, |it| Job::Command(it.number));
        if job == latest || job == Job::Program {
            self.mark_read();
        }
        if !self.has_ended(job) {
            self.left_running = Some(job);
        }
    }

    /// All that was printed after `since`, however far it has scrolled. The recording has it.
    pub(super) fn recorded_output(&self, since: Instant) -> Result<Output> {
        // Other sessions move to another thread meanwhile.
        sys::block_in_place(|| capture_recording(&self.recorder, since, &self.terminal))
    }

    /// What no caller has been given yet, within `limit`, and whether some is missing.
    fn unreturned_output(&self, job: Job, limit: OutputLimit) -> (String, bool) {
        let Job::Command(number) = job else {
            let (view, bookmarks) = (self.terminal.view(), self.terminal.since(Since::Returned));
            return printed(&bookmarks.changes(&view, 0), bookmarks.lost_lines(&view), limit);
        };
        let command = self.commands.get(number);
        command.map_or((String::new(), true), |it| self.commands.limited_rest(it, limit))
    }

    /// With no output.
    pub(super) fn job_status(&self, job: Option<Job>, status: ExecStatus) -> ExecResult {
        let Self { commands, terminal, process, .. } = self;
        let (exit_code, duration) = match job {
            Some(Job::Program) => (process.exit_code(), Some(process.duration())),
            Some(Job::Command(number)) => {
                let command = commands.get(number);
                (command.and_then(|it| it.exit_code), command.map(|it| commands.duration(it)))
            }
            None => (None, None),
        };
        let asks = status == ExecStatus::NeedsInput;
        ExecResult {
            status: Some(status),
            exit_code,
            cwd: commands.cwd().map(Into::into),
            duration_ms: duration.unwrap_or_default().as_millis() as u64,
            prompt: asks.then(|| terminal.prompt_line()),
            secret: asks.then(|| process.asks_for_secret()),
            ..ExecResult::default()
        }
    }

    /// For a caller who did not start the job.
    pub(super) fn job_update(
        &self,
        job: Job,
        status: ExecStatus,
        limit: OutputLimit,
    ) -> ExecResult {
        let (output, truncated) = self.unreturned_output(job, limit);
        let command = match job {
            Job::Command(number) => self.commands.get(number).and_then(|it| it.line.as_deref()),
            Job::Program => None,
        };
        let command = command.map(super::events::shortened);
        ExecResult { output, truncated, command, ..self.job_status(Some(job), status) }
    }
}

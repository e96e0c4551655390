//! A job's output and result, and how much of them callers have been given.

use shell_use_protocol::{ExecResult, ExecStatus};

use super::commands::CommandRecord;
use super::events::{Job, shortened};
use super::output::{OutputCollector, OutputSource, OutputSpan};
use super::state::Session;
use super::unread_output::Since;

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

    pub(super) fn output_of(&self, command: &CommandRecord) -> OutputSource {
        OutputSource::new(self.commands.output(command, &self.terminal), &self.terminal.log)
    }

    /// Gives a reply what no caller has been given yet.
    fn choose_unreturned(&self, job: Job, output: &OutputCollector) {
        let Self { commands, terminal, .. } = self;
        let Job::Command(number) = job else {
            return output.choose(terminal.output_since(Since::Returned, None), None);
        };
        let Some(command) = commands.get(number) else { return };
        let (whole, rest) = (commands.output(command, terminal), commands.rest(command, terminal));
        let earlier = OutputSpan { end: rest.start.offset, last_screen: None, ..whole };
        let [earlier, rest] = [earlier, rest].map(|span| OutputSource::new(span, &terminal.log));
        output.choose_rest(rest, Some(number), earlier);
    }

    /// With no output.
    pub(super) fn job_status(&self, job: Option<Job>, status: ExecStatus) -> ExecResult {
        let Self { commands, terminal, process, .. } = self;
        let (exit_code, duration) = match job {
            Some(Job::Program) => (process.exit_code(), Some(process.duration(self.timer.now()))),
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
            secret: asks.then(|| self.readiness().asks_for_secret()),
            program_status: self.program_status(),
            ..ExecResult::default()
        }
    }

    /// For a caller who did not start the job.
    pub(super) fn job_update(
        &self,
        job: Job,
        status: ExecStatus,
        output: &OutputCollector,
    ) -> ExecResult {
        self.choose_unreturned(job, output);
        let command = match job {
            Job::Command(number) => self.commands.get(number).and_then(|it| it.line.as_deref()),
            Job::Program => None,
        };
        let command = command.map(shortened);
        ExecResult { command, ..self.job_status(Some(job), status) }
    }
}

//! The runner's side of its workers: starting one, reading its result, and cancelling all.

use std::collections::HashMap;
use std::io::Write;
use std::process::{ChildStdin, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use anyhow::{Context as _, anyhow};
use parking_lot::Mutex;
use shell_use_sys as sys;

use super::WORKER_VERB;
use super::job::{Attempt, WorkerJob};

#[derive(Default)]
pub struct Workers {
    /// By pid. Closing one cancels its worker.
    inputs: Mutex<HashMap<u32, ChildStdin>>,
    cancelled: AtomicBool,
    pub interrupted: AtomicBool,
}

impl Workers {
    pub fn cancel(&self) {
        self.cancelled.store(true, SeqCst);
        self.inputs.lock().clear();
    }

    pub fn interrupt(&self) {
        self.interrupted.store(true, SeqCst);
        self.cancel();
    }

    /// For another run, after `--fail-fast` has ended one.
    pub fn resume(&self) {
        self.cancelled.store(false, SeqCst);
        self.cancelled.fetch_or(self.interrupted.load(SeqCst), SeqCst);
    }

    pub fn are_cancelled(&self) -> bool {
        self.cancelled.load(SeqCst)
    }

    pub fn run(&self, job: &WorkerJob) -> anyhow::Result<Attempt> {
        let mut attempt = self.spawn_and_wait(job);
        let scratch = &job.setup.scratch;
        // As after a worker that was killed.
        if scratch.root().exists()
            && let (Err(error), Ok(attempt)) = (scratch.remove(), &mut attempt)
        {
            attempt.warnings.push(error.message);
        }
        attempt
    }

    fn spawn_and_wait(&self, job: &WorkerJob) -> anyhow::Result<Attempt> {
        let line = serde_json::to_string(job).context("cannot describe the test")? + "\n";
        let child = sys::current_exe_command().and_then(|mut command| {
            job.setup.environment.apply(&mut command, &job.setup.scratch);
            command.arg(WORKER_VERB).stdin(Stdio::piped()).stdout(Stdio::piped());
            sys::in_own_group(&mut command).stderr(Stdio::piped()).spawn()
        });
        let mut child = child.context("cannot start the test's process")?;
        let (pid, mut input) = (child.id(), child.stdin.take().expect("stdin is piped"));
        // If it has ended already, its status says why.
        input.write_all(line.as_bytes()).ok();
        // Checked under the lock, so that a cancel cannot miss this worker.
        self.inputs.lock().extend(std::iter::once((pid, input)).filter(|_| !self.are_cancelled()));
        let output = child.wait_with_output();
        self.inputs.lock().remove(&pid);
        let output = output.context("cannot wait for the test's process")?;
        serde_json::from_slice(&output.stdout).map_err(|_| {
            let stderr = String::from_utf8_lossy(&output.stderr);
            anyhow!(
                "{}",
                format!("the test's process ended with {}\n{stderr}", output.status).trim()
            )
        })
    }
}

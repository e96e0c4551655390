//! The runner's side of its workers: starting one, reading its result, and cancelling all.

use std::collections::HashMap;
use std::io::Write;
use std::process::{ChildStdin, Stdio};

use anyhow::{Context as _, anyhow};
use parking_lot::Mutex;

use super::WORKER_VERB;
use super::environment::Environment;
use super::job::{Attempt, Job};
use crate::sys;

pub struct Workers {
    pub environment: Environment,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By pid. Closing one cancels its worker.
    inputs: HashMap<u32, ChildStdin>,
    cancelled: bool,
    interrupted: bool,
}

impl Workers {
    pub fn new(environment: Environment) -> Self {
        Self { environment, state: Mutex::default() }
    }

    pub fn cancel(&self) {
        let mut state = self.state.lock();
        state.cancelled = true;
        state.inputs.clear();
    }

    pub fn interrupt(&self) {
        self.state.lock().interrupted = true;
        self.cancel();
    }

    pub fn are_cancelled(&self) -> bool {
        self.state.lock().cancelled
    }

    pub fn was_interrupted(&self) -> bool {
        self.state.lock().interrupted
    }

    pub fn run(&self, job: &Job) -> anyhow::Result<Attempt> {
        let mut attempt = self.hear_from_worker(job);
        let root = job.scratch.root();
        // As after a worker that was killed.
        if root.exists() {
            job.scratch.stop_daemon();
            if let (Err(error), Ok(attempt)) = (job.scratch.remove(), &mut attempt) {
                attempt.warnings.push(format!("cannot remove {}: {error}", root.display()));
            }
        }
        attempt
    }

    fn hear_from_worker(&self, job: &Job) -> anyhow::Result<Attempt> {
        let line = serde_json::to_string(job).context("cannot describe the test")? + "\n";
        let child = sys::current_exe_command().and_then(|mut command| {
            self.environment.apply(&mut command, &job.scratch);
            command.arg(WORKER_VERB).stdin(Stdio::piped()).stdout(Stdio::piped());
            sys::in_own_group(&mut command).stderr(Stdio::piped()).spawn()
        });
        let mut child = child.context("cannot start the test's process")?;
        let (pid, mut input) = (child.id(), child.stdin.take().expect("stdin is piped"));
        // If it has ended already, its status says why.
        input.write_all(line.as_bytes()).ok();
        {
            let mut state = self.state.lock();
            let input = Some((pid, input)).filter(|_| !state.cancelled);
            state.inputs.extend(input);
        }
        let output = child.wait_with_output();
        self.state.lock().inputs.remove(&pid);
        let output = output.context("cannot wait for the test's process")?;
        serde_json::from_slice(&output.stdout).map_err(|_| {
            let said = String::from_utf8_lossy(&output.stderr);
            anyhow!("{}", format!("the test's process ended with {}\n{said}", output.status).trim())
        })
    }
}

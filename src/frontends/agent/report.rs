//! What a run of the agent ends with: the answer, the JSON for scripts, and the exit code.

use std::collections::BTreeSet;
use std::process::ExitCode;

use serde_json::json;

use super::Agent;
use super::ending::{Ending, Halt};
use super::gate::Mode;
use super::transcript::Status;
use crate::protocol::Result;
use crate::support::interrupt;
use crate::support::text::harmless;
use crate::verbs::{Outcome, print};

impl Agent {
    pub(super) fn report(&self, ending: Result<Option<Ending>>, json: bool) -> ExitCode {
        let left = Ending { status: Status::Done, answer: None, error: None };
        let Ending { status, answer, error } =
            ending.map_or_else(|error| Halt::Failed(error).into(), |ending| ending.unwrap_or(left));
        let (id, gate) = (&self.transcript.id, &self.toolbox.gate);
        let files: BTreeSet<_> = self.transcript.history.edits.iter().map(|e| &e.path).collect();
        let recordings = self.toolbox.sessions.recordings();
        let data = json!({
            "id": id,
            "status": status,
            "answer": answer,
            "steps": self.steps,
            "usage": self.used,
            "refused": gate.refused,
            "files": files,
            "transcript": self.transcript.path.display().to_string(),
            "recordings": recordings.iter().map(|path| path.display().to_string()).collect::<Vec<_>>(),
        });
        if !gate.refused.is_empty() {
            let why = if gate.mode == Mode::DryRun { "shown and not done" } else { "refused" };
            self.display.warning(&format!("actions {why}: {}", gate.refused.len()));
        }
        if !self.transcript.history.goals.is_empty() {
            self.display.note(&format!("{}; go on with: shell-use agent --resume {id}", self.used));
        }
        let plain = harmless(answer.filter(|_| !self.streams).unwrap_or_default().trim());
        let outcome = Outcome::plain(plain);
        let code = match error {
            None => print::result(Ok(Outcome { data: Some(data), ..outcome }), json),
            Some(error) if json => print::result(Err(error.with_report(data)), true),
            Some(error) => {
                print::result(Ok(outcome), false);
                print::result(Err(error), false)
            }
        };
        if status == Status::Cancelled { interrupt::EXIT_CODE.into() } else { code }
    }
}

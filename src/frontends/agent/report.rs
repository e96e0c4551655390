//! What a run of the agent ends with: the answer, the JSON for scripts, and the exit code.

use std::collections::BTreeSet;
use std::process::ExitCode;

use serde_json::{Value, json};
use shell_use_support::interrupt;
use shell_use_support::text::sanitize;

use super::consent::ConsentMode;
use super::transcript::TurnStatus;
use super::turn::TurnEnd;
use super::{Agent, display};
use crate::verbs::{Outcome, print};

impl Agent {
    pub(super) fn report(&self, end: TurnEnd, json: bool) -> ExitCode {
        let TurnEnd { status, answer, error } = end;
        let (id, consent) = (&self.transcript.id, &self.toolbox.consent);
        let files: BTreeSet<_> = self.transcript.state.edits.iter().map(|e| &e.path).collect();
        let value = answer.as_deref().filter(|_| self.json_answers.is_some() && error.is_none());
        let value = value.and_then(|text| serde_json::from_str::<Value>(text).ok());
        let data = json!({
            "id": id,
            "status": status,
            "answer": answer,
            "value": value,
            "steps": self.steps,
            "usage": self.used,
            "refused": consent.refused,
            "files": files,
            "transcript": self.transcript.path.display().to_string(),
            "recordings": self.toolbox.sessions.recordings(),
        });
        if !consent.refused.is_empty() {
            let why = if consent.mode == ConsentMode::DryRun {
                "skipped in this dry run"
            } else {
                "refused"
            };
            display::warning(&format!("actions {why}: {}", consent.refused.len()));
        }
        if !self.transcript.state.goals.is_empty() {
            display::note(&format!("{}; go on with: shell-use agent --resume {id}", self.used));
        }
        let shown = answer.filter(|_| !self.streams()).unwrap_or_default();
        let plain = match (&self.json_answers, value) {
            (None, _) => sanitize(shown.trim()),
            // In JSON this can only be inside a string, where a CI log would still obey it.
            (Some(_), Some(_)) => shown.replace("##", r"#\u0023"),
            (Some(_), None) => String::new(),
        };
        let code = match error {
            None => print::result(Ok(Outcome::data(data).with_plain(plain)), json),
            Some(error) if json => print::result(Err(error.with_report(data)), true),
            Some(error) => {
                print::result(Ok(Outcome::plain(plain)), false);
                print::result(Err(error), false)
            }
        };
        if status == TurnStatus::Cancelled { interrupt::EXIT_CODE.into() } else { code }
    }
}

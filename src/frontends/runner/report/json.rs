//! The envelope's data.

use serde_json::{Value, json};

use super::{CaseResult, Status, Summary};
use crate::frontends::runner::plan::Case;
use crate::protocol::{Code, Result};
use crate::verbs::Outcome;

fn describe(case: &Case) -> Value {
    json!({
        "file": case.test.file(),
        "line": case.test.place.line,
        "name": case.test.short_name(),
        "shell": case.shell,
        "repeat": case.repeat.unwrap_or(1),
    })
}

pub fn list(cases: &[Case]) -> Outcome {
    let tests: Vec<_> = cases.iter().map(describe).collect();
    Outcome {
        data: Some(json!({ "total": cases.len(), "tests": tests })),
        plain: Some(cases.iter().map(Case::title).collect::<Vec<_>>().join("\n")),
        ..Outcome::default()
    }
}

fn outcome(result: &CaseResult) -> Value {
    let mut test = describe(&result.case);
    test["status"] = json!(result.status());
    test["duration_ms"] = json!(result.duration().as_millis() as u64);
    test["attempts"] = json!(result.attempts.len());
    test["failure"] = json!(result.failure());
    test["artifacts"] = result.artifacts().collect();
    test
}

pub fn verdict(summary: &Summary) -> Result<Outcome> {
    let (total, failed) = (summary.results.len(), summary.count(Status::Failed));
    let data = json!({
        "total": total,
        "passed": summary.count(Status::Passed),
        "flaky": summary.count(Status::Flaky),
        "failed": failed,
        "skipped": summary.count(Status::Skipped),
        "interrupted": summary.interrupted,
        "duration_ms": summary.duration.as_millis() as u64,
        "written_snapshots": summary.written(),
        "unused_snapshots": summary.unused(),
        "tests": summary.results.iter().map(outcome).collect::<Vec<_>>(),
    });
    let message = match failed {
        _ if summary.interrupted => "the run was interrupted".into(),
        0 => return Ok(Outcome { data: Some(data), ..Outcome::default() }),
        _ => format!("{failed} of {total} tests failed"),
    };
    Err(Code::TestsFailed.error(message).with_report(data))
}

//! The envelope's data.

use serde_json::{Value, json};
use shell_use_protocol::{Code, Result};

use super::{CaseResult, CaseStatus, TestSummary};
use crate::frontends::runner::plan::TestCase;
use crate::verbs::Outcome;

fn describe(case: &TestCase) -> Value {
    json!({
        "file": case.test.file(),
        "line": case.test.location.line,
        "name": case.test.short_name(),
        "shell": case.shell,
        "size": case.size.map(|size| size.to_string()),
        "tags": case.test.options.tag,
        "skip": case.test.options.skip,
        "repeat": case.repeat.unwrap_or(1),
    })
}

pub fn list(cases: &[TestCase]) -> Outcome {
    let tests: Vec<_> = cases.iter().map(describe).collect();
    let titles: Vec<_> = cases.iter().map(TestCase::title).collect();
    Outcome::data(json!({ "total": cases.len(), "tests": tests })).with_plain(titles.join("\n"))
}

fn describe_result(result: &CaseResult) -> Value {
    let mut test = describe(&result.case);
    test["status"] = json!(result.status());
    test["duration_ms"] = json!(result.duration().as_millis() as u64);
    test["attempts"] = json!(result.attempts.len());
    test["failure"] = json!(result.failure());
    test["artifacts"] = result.artifacts().collect();
    test
}

pub fn report(summary: &TestSummary) -> Result<Outcome> {
    let (total, failed) = (summary.results.len(), summary.count(CaseStatus::Failed));
    let data = json!({
        "total": total,
        "passed": summary.count(CaseStatus::Passed),
        "flaky": summary.count(CaseStatus::Flaky),
        "failed": failed,
        "skipped": summary.count(CaseStatus::Skipped),
        "interrupted": summary.interrupted,
        "duration_ms": summary.duration.as_millis() as u64,
        "written_snapshots": summary.written(),
        "unused_snapshots": summary.unused(),
        "tests": summary.results.iter().map(describe_result).collect::<Vec<_>>(),
    });
    let message = match failed {
        _ if summary.interrupted => "the run was interrupted".into(),
        0 => return Ok(Outcome::data(data)),
        _ => format!("{failed} of {total} tests failed"),
    };
    Err(Code::TestsFailed.error(message).with_report(data))
}

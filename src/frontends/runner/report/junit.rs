//! The JUnit report: a suite for each file, with retries as Surefire and nextest write them.

use std::fs::File;
use std::io::Write;
use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestRerun, TestSuite};
use shell_use_protocol::ErrorKind;
use shell_use_testkit::TestFailure;

use super::{CaseResult, CaseStatus, TestSummary};

pub fn write(summary: &TestSummary, mut file: File) -> anyhow::Result<()> {
    let mut report = Report::new("shell-use");
    report.set_time(summary.duration);
    let same_file =
        |a: &CaseResult, b: &CaseResult| a.case.test.location.file == b.case.test.location.file;
    for results in summary.results.chunk_by(same_file) {
        let mut suite = TestSuite::new(results[0].case.test.file());
        suite.set_time(results.iter().map(CaseResult::duration).sum());
        suite.add_test_cases(results.iter().map(test_case));
        report.add_test_suite(suite);
    }
    Ok(file.write_all(report.to_string()?.as_bytes())?)
}

fn kind(failure: &TestFailure) -> NonSuccessKind {
    match failure.code.kind() {
        ErrorKind::Daemon | ErrorKind::Internal => NonSuccessKind::Error,
        _ => NonSuccessKind::Failure,
    }
}

fn headline(failure: &TestFailure) -> &str {
    failure.message.lines().next().unwrap_or_default()
}

fn test_case(result: &CaseResult) -> TestCase {
    let mut failures: Vec<_> =
        result.attempts.iter().filter_map(|a| Some((a.failure()?, a.duration_ms))).collect();
    let mut status = match result.status() {
        CaseStatus::Passed | CaseStatus::Flaky => TestCaseStatus::success(),
        _ => match failures.pop() {
            Some((failure, _)) => {
                let mut status = TestCaseStatus::non_success(kind(failure));
                status.set_message(headline(failure)).set_description(failure.to_string());
                status
            }
            None => {
                let mut status = TestCaseStatus::skipped();
                result
                    .case
                    .test
                    .options
                    .skip
                    .as_ref()
                    .map(|reason| status.set_message(reason.as_str()));
                status
            }
        },
    };
    status.add_reruns(failures.into_iter().map(|(failure, ms)| {
        let mut rerun = TestRerun::new(kind(failure));
        rerun.set_message(headline(failure)).set_description(failure.to_string());
        rerun.set_time(Duration::from_millis(ms));
        rerun
    }));
    let test = result.case.test;
    let mut case = TestCase::new(result.case.name(), status);
    case.set_classname(test.file()).set_time(result.duration());
    case.extra.insert("file".into(), test.file().into());
    case.extra.insert("line".into(), test.location.line.to_string().into());
    case.add_properties(result.artifacts().map(|folder| ("artifacts", folder)));
    case
}

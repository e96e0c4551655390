//! What a person is told at the end of a run.

use std::path::Path;

use super::record::{CONFIG, ModelReport, Stop, Summary, Test, TestStatus, Verdict};
use super::suite;
use crate::frontends::script::words;
use crate::support::text::{counted, one_line};

pub fn tally(summary: &Summary) -> String {
    let coverage = summary.coverage;
    let lines = coverage.lines_covered.zip(coverage.lines_total).map(|(covered, total)| {
        format!(", {covered}/{total} lines ({}%)", covered * 100 / total.max(1))
    });
    format!(
        "{}, {} ({}/s), {}, {}, {}/{} controls used{}",
        counted(summary.findings.len() as u64, "finding"),
        counted(summary.actions, "action"),
        summary.actions * 1000 / summary.duration_ms.max(1),
        counted(summary.launches, "launch"),
        counted(coverage.screens, "screen"),
        coverage.controls_used,
        coverage.controls_seen,
        lines.unwrap_or_default(),
    )
}

pub fn text(summary: &Summary, folder: &Path) -> String {
    let mut lines = Vec::new();
    for (label, findings) in [("", &summary.findings), ("not confirmed: ", &summary.unconfirmed)] {
        for finding in findings {
            lines.push(format!("{label}{}", one_line(&finding.summary)));
            let shown = finding.actions.iter().filter(|_| label.is_empty()).take(12);
            lines.extend(shown.map(|action| format!("    {action}")));
            lines.push(format!(
                "  shell-use test {}",
                words::join(&[folder.join(&finding.test).to_string_lossy()])
            ));
        }
    }
    lines.extend(test_lines(&summary.tests, folder));
    lines.extend(summary.model.iter().flat_map(|model| model_lines(model, folder)));
    lines.push(format!("{} in {:.1} s", tally(summary), summary.duration_ms as f64 / 1e3));
    lines.extend(summary.coverage_warning.clone());
    lines.push(format!("shell-use replay {}", words::join(&[folder.to_string_lossy()])));
    lines.join("\n")
}

impl ModelReport {
    pub fn spending(&self) -> String {
        one_line(&format!("{}: {}, {}", self.name, counted(self.requests, "request"), self.usage))
    }
}

fn model_lines(model: &ModelReport, folder: &Path) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(Verdict { goal_reached, summary }) = &model.verdict {
        let claim = if *goal_reached { "says that the goal is reached" } else { "has finished" };
        lines.push(format!("the model {claim}: {}", one_line(summary)));
    }
    if model.stop == Some(Stop::Tokens) {
        lines.push(format!(
            "stopped, since --max-tokens {} leaves no room for a request",
            model.max_tokens
        ));
    }
    if model.launch_tries.is_some() {
        let config = words::join(&[folder.join(CONFIG).to_string_lossy()]);
        lines.push(format!(
            "the same launch with no model: shell-use explore --strategy guided --config {config}"
        ));
    }
    lines.push(model.spending());
    lines
}

fn test_lines(tests: &[Test], folder: &Path) -> Vec<String> {
    let labels = [
        (TestStatus::Passed, "passed"),
        (TestStatus::Failed, "failed"),
        (TestStatus::Fault, "crashed or hung"),
        (TestStatus::Rejected, "rejected"),
        (TestStatus::Unfinished, "unfinished"),
    ];
    let with = |status| tests.iter().filter(move |test| test.status == status);
    let failed = with(TestStatus::Failed).map(|test| {
        let problem = test.problem.iter().flat_map(|problem| problem.lines()).next();
        one_line(&format!(
            "failed test (the model may be wrong): {}: {}",
            test.name,
            problem.unwrap_or_default()
        ))
    });
    let mut lines: Vec<_> = failed.collect();
    let counts = labels.map(|(status, label)| (with(status).count(), label));
    let counts = counts.iter().filter(|(number, _)| *number > 0);
    let counts: Vec<_> = counts.map(|(number, label)| format!("{number} {label}")).collect();
    lines.extend(
        (!tests.is_empty())
            .then(|| format!("{}: {}", counted(tests.len() as u64, "test"), counts.join(", "))),
    );
    if tests.iter().any(|test| test.file.is_some()) {
        lines.push(format!(
            "  shell-use test {}",
            words::join(&[folder.join(suite::FOLDER).to_string_lossy()])
        ));
    }
    lines
}

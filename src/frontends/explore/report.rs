//! What a person is told at the end of a run.

use std::path::Path;

use shell_use_support::text::{one_line, pluralize};

use super::record::{
    CONFIG, ModelReport, ModelStop, ModelTest, ModelVerdict, RunSummary, TestStatus,
};
use super::suite;
use crate::frontends::script::words;

pub fn stats_line(summary: &RunSummary) -> String {
    let coverage = summary.coverage;
    let lines = coverage.lines_covered.zip(coverage.lines_total).map(|(covered, total)| {
        format!(", {covered}/{total} lines ({}%)", covered * 100 / total.max(1))
    });
    format!(
        "{}, {} ({}/s), {}, {}, {}/{} controls used{}",
        pluralize(summary.findings.len() as u64, "finding"),
        pluralize(summary.actions, "action"),
        summary.actions * 1000 / summary.duration_ms.max(1),
        pluralize(summary.launches, "launch"),
        pluralize(coverage.screens, "screen"),
        coverage.controls_used,
        coverage.controls_seen,
        lines.unwrap_or_default(),
    )
}

fn shell_word(path: &Path) -> String {
    words::join(&[path.to_string_lossy()])
}

pub fn text(summary: &RunSummary, folder: &Path) -> String {
    let mut lines = Vec::new();
    for (label, findings) in [("", &summary.findings), ("not confirmed: ", &summary.unconfirmed)] {
        for finding in findings {
            lines.push(format!("{label}{}", one_line(&finding.summary)));
            let shown = finding.actions.iter().filter(|_| label.is_empty()).take(12);
            lines.extend(shown.map(|action| format!("    {action}")));
            lines.push(format!("  shell-use test {}", shell_word(&folder.join(&finding.test))));
        }
    }
    lines.extend(test_lines(&summary.tests, folder));
    lines.extend(summary.model.iter().flat_map(|model| model_lines(model, folder)));
    lines.push(format!("{} in {:.1} s", stats_line(summary), summary.duration_ms as f64 / 1e3));
    lines.extend(summary.coverage_warning.clone());
    lines.push(format!("shell-use replay {}", shell_word(folder)));
    lines.join("\n")
}

impl ModelReport {
    pub fn usage_line(&self) -> String {
        one_line(&format!("{}: {}, {}", self.name, pluralize(self.requests, "request"), self.usage))
    }
}

fn model_lines(model: &ModelReport, folder: &Path) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(ModelVerdict { goal_reached, summary }) = &model.verdict {
        let claim = if *goal_reached { "says that the goal is reached" } else { "has finished" };
        lines.push(format!("the model {claim}: {}", one_line(summary)));
    }
    if model.stop == Some(ModelStop::Tokens) {
        lines.push(format!(
            "stopped, since --max-tokens {} leaves no room for a request",
            model.max_tokens
        ));
    }
    if model.launch_tries.is_some() {
        let config = shell_word(&folder.join(CONFIG));
        lines.push(format!(
            "to explore the same command without a model: shell-use explore --strategy guided \
             --config {config}"
        ));
    }
    lines.push(model.usage_line());
    lines
}

fn test_lines(tests: &[ModelTest], folder: &Path) -> Vec<String> {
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
    if !tests.is_empty() {
        lines.push(format!("{}: {}", pluralize(tests.len() as u64, "test"), counts.join(", ")));
    }
    if tests.iter().any(|test| test.file.is_some()) {
        lines.push(format!("  shell-use test {}", shell_word(&folder.join(suite::FOLDER))));
    }
    lines
}

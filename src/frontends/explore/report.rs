//! What a person is told at the end of a run.

use std::path::Path;

use shell_use_support::text::{one_line, pluralize};

use super::record::{
    CONFIG, FailedExit, FindingRecord, ModelReport, ModelStop, ModelTest, ModelVerdict, RunSummary,
    SUMMARY, TestStatus,
};
use super::suite;
use shell_use_support::words;

const MAX_ACTIONS_SHOWN: usize = 12;
const MAX_EXITS_SHOWN: usize = 5;

pub fn stats_line(summary: &RunSummary) -> String {
    let coverage = summary.coverage;
    let lines = coverage.lines_covered.zip(coverage.lines_total).map(|(covered, total)| {
        format!(", {covered}/{total} lines ({}%)", covered * 100 / total.max(1))
    });
    format!(
        "{}, {} ({}/s), {}, {}, {}/{} controls used{}",
        pluralize(summary.findings.len() as u64, "finding"),
        pluralize(summary.actions, "action"),
        summary.actions * 1000 / summary.exploring_ms.max(1),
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
            lines.extend(finding_lines(label, finding, folder));
        }
    }
    lines.extend(failed_exit_lines(&summary.failed_exits));
    lines.extend(test_lines(&summary.tests, folder));
    lines.extend(summary.model.iter().flat_map(|model| model_lines(model, folder)));
    lines.push(format!("{} in {:.1} s", stats_line(summary), summary.duration_ms as f64 / 1e3));
    lines.extend(summary.coverage_warning.clone());
    lines.push(format!("shell-use replay {}", shell_word(folder)));
    lines.join("\n")
}

fn finding_lines(label: &str, finding: &FindingRecord, folder: &Path) -> Vec<String> {
    let FindingRecord { actions, repeats, replays, .. } = finding;
    let mut lines = vec![format!("{label}{}", one_line(&finding.summary))];
    match actions.len() {
        ..=MAX_ACTIONS_SHOWN => lines.extend(actions.iter().map(|action| format!("    {action}"))),
        count => lines.push(format!("    ({count} actions)")),
    }
    let remarks = [
        (repeats < replays).then(|| format!("repeated in {repeats} of {replays} replays")),
        (*replays == 0).then(|| "not replayed".into()),
        (*repeats > 0 && !finding.shrunk).then(|| "partly shrunk".into()),
    ];
    let remarks = Vec::from_iter(remarks.into_iter().flatten()).join(", ");
    if !remarks.is_empty() {
        lines.push(format!("  seen {}, {remarks}", pluralize(finding.occurrences, "time")));
    }
    let test = folder.join(&finding.test);
    let command = ["shell-use", "test", &test.to_string_lossy()];
    lines.push(format!("  {}", words::join(&[&command, finding.test_options()].concat())));
    lines
}

fn failed_exit_lines(groups: &[FailedExit]) -> Vec<String> {
    let describe = |FailedExit { exit_code, last_line, count, launch }: &FailedExit| {
        let last_line = if last_line.is_empty() { "it printed nothing" } else { last_line };
        format!("  {count} with exit code {exit_code}, first in launch {launch}: {last_line}")
    };
    let total = groups.iter().map(|group| group.count).sum();
    let heading = format!("{} failed without a crash:", pluralize(total, "launch"));
    let rest = groups.iter().skip(MAX_EXITS_SHOWN).map(|group| group.count).sum::<u64>();
    let mut lines = Vec::from_iter((total > 0).then_some(heading));
    lines.extend(groups.iter().take(MAX_EXITS_SHOWN).map(describe));
    lines.extend((rest > 0).then(|| format!("  {rest} more, which {SUMMARY} lists")));
    lines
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

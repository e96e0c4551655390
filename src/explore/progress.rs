//! What a person sees while a run goes on, and at its end.

use std::io::IsTerminal;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::record::{Finding, Summary};
use super::settings::{Budget, Settings};
use crate::script::words;
use crate::verbs::print;

/// Without a terminal, a line is printed this often.
const LINE_INTERVAL_MS: u64 = 10_000;

pub struct Progress {
    bar: Option<ProgressBar>,
    budget: Budget,
    next_line_ms: AtomicU64,
}

impl Progress {
    pub fn start(settings: &Settings, folder: &Path) -> Self {
        let command = words::join(&settings.config.command);
        print::progress(&format!(
            "exploring {command} with seed {}, into {}",
            settings.seed,
            folder.display()
        ));
        let bar = std::io::stderr().is_terminal().then(|| {
            let style = ProgressStyle::with_template("{spinner} {wide_msg}").expect("it is fixed");
            let bar = ProgressBar::new_spinner().with_style(style);
            bar.enable_steady_tick(Duration::from_millis(125));
            bar
        });
        Self { bar, budget: settings.budget, next_line_ms: LINE_INTERVAL_MS.into() }
    }

    fn say(&self, line: &str) {
        let line = line.replace(char::is_control, " ");
        match &self.bar {
            Some(bar) => bar.suspend(|| print::progress(&line)),
            None => print::progress(&line),
        }
    }

    pub fn show(&self, summary: &Summary) {
        let done = match self.budget {
            Budget::Actions(all) => summary.actions as f64 / all as f64,
            Budget::Time(all) => summary.duration_ms as f64 / all.as_millis() as f64,
        };
        let line = format!("{:.0}%: {}", 100.0 * done.min(1.0), tally(summary));
        match &self.bar {
            Some(bar) => bar.set_message(line),
            None if summary.duration_ms >= self.next_line_ms.load(Ordering::Relaxed) => {
                self.next_line_ms.store(summary.duration_ms + LINE_INTERVAL_MS, Ordering::Relaxed);
                self.say(&line);
            }
            None => {}
        }
    }

    pub fn shrinking(&self, summary: &str, actions: usize) {
        self.say(&format!(
            "{summary}; replaying and shrinking {}",
            count(actions as u64, "action")
        ));
    }

    pub fn found(&self, finding: &Finding, folder: &Path) {
        let actions = count(finding.actions.len() as u64, "action");
        self.say(&format!("confirmed in {actions}: {}", folder.join(&finding.test).display()));
    }

    pub fn finish(&self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

fn count(number: u64, noun: &str) -> String {
    let ending = if number == 1 {
        ""
    } else if noun.ends_with("ch") {
        "es"
    } else {
        "s"
    };
    format!("{number} {noun}{ending}")
}

fn tally(summary: &Summary) -> String {
    let coverage = summary.coverage;
    let lines = coverage.lines_covered.zip(coverage.lines_total).map(|(covered, total)| {
        format!(", {covered}/{total} lines ({}%)", covered * 100 / total.max(1))
    });
    format!(
        "{}, {} ({}/s), {}, {}, {}/{} controls used{}",
        count(summary.findings.len() as u64, "finding"),
        count(summary.actions, "action"),
        summary.actions * 1000 / summary.duration_ms.max(1),
        count(summary.launches, "launch"),
        count(coverage.screens, "screen"),
        coverage.controls_used,
        coverage.controls_seen,
        lines.unwrap_or_default(),
    )
}

pub fn report(summary: &Summary, folder: &Path) -> String {
    let mut lines = Vec::new();
    for (label, findings) in [("", &summary.findings), ("not confirmed: ", &summary.unconfirmed)] {
        for finding in findings {
            lines.push(format!("{label}{}", finding.summary.replace(char::is_control, " ")));
            let shown = finding.actions.iter().filter(|_| label.is_empty()).take(12);
            lines.extend(shown.map(|action| format!("    {action}")));
            lines.push(format!(
                "  shell-use test {}",
                words::join(&[folder.join(&finding.test).to_string_lossy()])
            ));
        }
    }
    lines.push(format!("{} in {:.1} s", tally(summary), summary.duration_ms as f64 / 1e3));
    lines.extend(summary.coverage_warning.clone());
    lines.push(format!("shell-use replay {}", words::join(&[folder.to_string_lossy()])));
    lines.join("\n")
}

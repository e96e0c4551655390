//! What a person sees while a run goes on.

use std::io::IsTerminal;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use shell_use_support::text::{one_line, pluralize, sanitize};

use super::record::{FindingRecord, RunSummary};
use super::report::stats_line;
use super::settings::{Budget, RunSettings};
use crate::verbs::print;
use shell_use_support::words;

/// Without a terminal, a line is printed this often.
const LINE_INTERVAL_MS: u64 = 10_000;

pub struct ProgressLine {
    bar: Option<ProgressBar>,
    budget: Budget,
    next_line_ms: AtomicU64,
}

impl ProgressLine {
    pub fn start(settings: &RunSettings, folder: &Path) -> Self {
        let command = sanitize(&words::join(&settings.config.command));
        print::progress(&format!(
            "exploring {command} with seed {}, into {}",
            settings.seed,
            folder.display()
        ));
        if settings.written_inputs.is_some() {
            let inputs: Vec<_> =
                settings.config.input.iter().map(|p| p.to_string_lossy()).collect();
            print::progress(&one_line(&format!(
                "the model chose that command, with the inputs: {}",
                words::join(&inputs)
            )));
        }
        let bar = std::io::stderr().is_terminal().then(|| {
            let style = ProgressStyle::with_template("{spinner} {wide_msg}").expect("it is fixed");
            let bar = ProgressBar::new_spinner().with_style(style);
            bar.enable_steady_tick(Duration::from_millis(125));
            bar
        });
        Self { bar, budget: settings.budget, next_line_ms: LINE_INTERVAL_MS.into() }
    }

    pub fn print(&self, line: &str) {
        let line = one_line(line);
        match &self.bar {
            Some(bar) => bar.suspend(|| print::progress(&line)),
            None => print::progress(&line),
        }
    }

    pub fn show(&self, summary: &RunSummary) {
        let done = match self.budget {
            Budget::Actions(all) => summary.actions as f64 / all as f64,
            Budget::Time(all) => summary.exploring_ms as f64 / all.as_millis() as f64,
        };
        let mut line = format!("{:.0}%: {}", 100.0 * done.min(1.0), stats_line(summary));
        line.extend(summary.model.as_ref().map(|model| format!(", {}", model.usage)));
        match &self.bar {
            Some(bar) => bar.set_message(line),
            None if summary.duration_ms >= self.next_line_ms.load(Ordering::Relaxed) => {
                self.next_line_ms.store(summary.duration_ms + LINE_INTERVAL_MS, Ordering::Relaxed);
                self.print(&line);
            }
            None => {}
        }
    }

    pub fn shrinking(&self, summary: &str, actions: usize) {
        self.print(&format!(
            "{summary}; replaying and shrinking {}",
            pluralize(actions as u64, "action")
        ));
    }

    pub fn found(&self, finding: &FindingRecord, folder: &Path) {
        let actions = pluralize(finding.actions.len() as u64, "action");
        let verdict = if finding.repeats > 0 { "confirmed in" } else { "not repeated, saved with" };
        self.print(&format!("{verdict} {actions}: {}", folder.join(&finding.test).display()));
    }

    pub fn finish(&self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

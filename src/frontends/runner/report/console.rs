//! The report for people: a line for each test, and on a terminal a live one below them.

use std::env;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

use crossterm::style::{Color, Stylize};
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use shell_use_support::text;
use shell_use_testkit::CI_VARIABLE;

use super::{CaseResult, CaseStatus, TestSummary, github};
use crate::frontends::runner::plan::TestCase;
use crate::verbs::print;

const TICK: Duration = Duration::from_millis(250);
/// Starts each line that a program may have written, so that none is a command to a CI service.
const GUTTER: &str = "  │";

pub struct ConsoleReporter {
    /// Standard output is the envelope's then.
    uses_stderr: bool,
    has_colors: bool,
    annotates: bool,
    bar: ProgressBar,
    running: Mutex<Vec<String>>,
}

impl CaseStatus {
    fn label(self) -> (&'static str, &'static str, Color) {
        match self {
            Self::Passed => ("PASS", "passed", Color::DarkGreen),
            Self::Flaky => ("FLAKY", "flaky", Color::DarkYellow),
            Self::Failed => ("FAIL", "failed", Color::DarkRed),
            Self::Skipped => ("STOP", "skipped", Color::DarkYellow),
        }
    }
}

impl ConsoleReporter {
    pub fn new(cases: usize, as_json: bool) -> Self {
        let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
        let is_plain = is_set(CI_VARIABLE) || env::var_os("TERM").is_some_and(|t| t == "dumb");
        let is_live = !is_plain && io::stderr().is_terminal();
        let bar = if is_live { ProgressBar::new(cases as u64) } else { ProgressBar::hidden() };
        let style = ProgressStyle::with_template("{bar:20} {pos}/{len} {elapsed} {wide_msg}");
        bar.set_style(style.expect("the template is valid"));
        if is_live {
            bar.enable_steady_tick(TICK);
        }
        Self {
            uses_stderr: as_json,
            has_colors: is_live && (as_json || io::stdout().is_terminal()) && print::wants_colors(),
            annotates: env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true"),
            bar,
            running: Mutex::default(),
        }
    }

    /// A reader that has gone is no reason to stop the tests, whose exit code still counts.
    fn print(&self, lines: &[String]) {
        let text = lines.join("\n") + "\n";
        self.alone(|| match self.uses_stderr {
            true => io::stderr().write_all(text.as_bytes()).ok(),
            false => io::stdout().write_all(text.as_bytes()).ok(),
        });
    }

    /// Nothing else is printed meanwhile.
    pub fn alone<T>(&self, work: impl FnOnce() -> T) -> T {
        let _stdout = io::stdout().lock();
        self.bar.suspend(work)
    }

    fn colored(&self, text: String, color: Color) -> String {
        if self.has_colors { text.with(color).to_string() } else { text }
    }

    fn change_running(&self, change: impl FnOnce(&mut Vec<String>)) {
        let mut running = self.running.lock();
        change(&mut running);
        self.bar.set_message(format!("running {}", running.join(", ")));
    }

    pub fn started(&self, case: &TestCase) {
        self.change_running(|running| running.push(case.title()));
    }

    fn headline(&self, result: &CaseResult) -> String {
        let (word, _, color) = result.status().label();
        if let Some(reason) = &result.case.test.options.skip {
            let word = self.colored("SKIP ".into(), color);
            return format!("{word} {} ({})", result.case.title(), text::one_line(reason));
        }
        let (word, seconds) = (self.colored(format!("{word:5}"), color), result.duration());
        let attempts = match result.attempts.len() {
            0 | 1 => String::new(),
            count => format!(", {count} attempts"),
        };
        format!("{word} {} ({:.2} s{attempts})", result.case.title(), seconds.as_secs_f64())
    }

    pub fn finished(&self, result: &CaseResult) {
        let title = result.case.title();
        self.change_running(|running| running.retain(|other| *other != title));
        self.bar.inc(1);
        let mut details: Vec<_> = result.failure().iter().map(ToString::to_string).collect();
        details.extend(result.artifacts().map(|folder| format!("Artifacts: {folder}")));
        let warnings = result.attempts.iter().flat_map(|attempt| &attempt.warnings);
        details.extend(warnings.map(|warning| format!("warning: {warning}")));
        let mut lines = vec![self.headline(result)];
        let details = text::sanitize(&details.join("\n\n"));
        lines.extend(details.lines().map(|line| format!("{GUTTER} {line}").trim_end().into()));
        lines.extend(self.annotates.then(|| github::annotation(result)).flatten());
        self.print(&lines);
    }

    pub fn print_summary(&self, summary: &TestSummary, report: Option<&Path>) {
        self.bar.finish_and_clear();
        let mut lines = vec![String::new()];
        lines.extend(summary.written().iter().map(|file| format!("wrote snapshot {file}")));
        for file in summary.unused() {
            lines.push(format!("unused snapshot {file}"));
            lines.extend(self.annotates.then(|| github::unused_snapshot(&file)));
        }
        // Again, since they may have scrolled away.
        let failed = summary.results.iter().filter(|result| result.failure().is_some());
        lines.extend(failed.map(|result| self.headline(result)));
        lines.extend(
            report.map(|page| format!("report: {}", text::one_line(&page.to_string_lossy()))),
        );
        let count = |status: CaseStatus| {
            let (count, (_, word, color)) = (summary.count(status), status.label());
            (count > 0).then(|| self.colored(format!("{count} {word}"), color))
        };
        let statuses =
            [CaseStatus::Passed, CaseStatus::Flaky, CaseStatus::Failed, CaseStatus::Skipped];
        let counts = match statuses.into_iter().filter_map(count).collect::<Vec<_>>() {
            counts if counts.is_empty() => "no test in this shard".into(),
            counts => counts.join(", "),
        };
        let interrupted = if summary.interrupted { "interrupted: " } else { "" };
        lines.push(format!("{interrupted}{counts} ({:.2} s)", summary.duration.as_secs_f64()));
        self.print(&lines);
    }
}

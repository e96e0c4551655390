//! `doctor`: what would keep shell-use from working here, and how to fix it. It only looks.

mod check;
mod daemon;
mod explore;
mod home;
mod limits;
mod model;
mod optional;
mod program;
mod report;
mod sandbox;
mod shells;
mod terminal;
mod variables;

use std::time::Duration;

use clap::Args;
use shell_use_protocol::{Code, ErrorData, Result, millis, to_json};
use shell_use_support::deadline::run_with_timeout;

use self::check::{Check, Severity};
use self::report::DoctorReport;
use crate::verbs::Outcome;

/// What a section gets for its own work, beside the time that it waits for an answer.
const SECTION_TIME_MARGIN: Duration = Duration::from_secs(5);

#[derive(Debug, Args)]
pub struct DoctorOptions {
    /// How long to wait for the daemon, and for each program, to answer
    #[arg(long, value_name = "MS", default_value_t = 5000)]
    timeout: u64,
}

struct Section {
    name: &'static str,
    /// Its argument is how long to wait for another process.
    run: fn(Duration) -> Vec<Check>,
    /// What it means if the section itself gets stuck, as on a dead network drive.
    if_stuck: Severity,
}

const SECTIONS: &[Section] = &[
    Section { name: "sandbox", run: sandbox::checks, if_stuck: Severity::Warning },
    Section { name: "home", run: home::checks, if_stuck: Severity::Problem },
    Section { name: "variables", run: variables::checks, if_stuck: Severity::Problem },
    Section { name: "daemon", run: daemon::checks, if_stuck: Severity::Problem },
    Section { name: "shells", run: shells::checks, if_stuck: Severity::Problem },
    Section { name: "limits", run: limits::checks, if_stuck: Severity::Warning },
    Section { name: "terminal", run: terminal::checks, if_stuck: Severity::Warning },
    Section { name: "optional", run: optional::checks, if_stuck: Severity::Warning },
    Section { name: "explore", run: explore::checks, if_stuck: Severity::Warning },
    Section { name: "model", run: model::checks, if_stuck: Severity::Warning },
];

impl Section {
    fn checks(&self, timeout: Duration) -> Vec<Check> {
        let (run, limit) = (self.run, timeout + SECTION_TIME_MARGIN);
        let (status, detail, fix) = match run_with_timeout(limit, move || run(timeout)) {
            Ok(Some(checks)) => return checks,
            Ok(None) => (
                self.if_stuck,
                format!("these checks did not finish in {} ms", limit.as_millis()),
                "look for a drive that does not answer, or give a longer --timeout",
            ),
            Err(error) => (Severity::Problem, limits::no_thread(&error), limits::PROCESS_LIMIT_FIX),
        };
        vec![Check::new("unfinished", status, detail, fix)]
    }
}

pub fn run(options: DoctorOptions) -> Result<Outcome> {
    let mut checks = Vec::new();
    // One after another, so that the checks do not use up the limits that they measure.
    for section in SECTIONS {
        let results = section.checks(millis(options.timeout)).into_iter();
        checks.extend(results.map(|check| Check { section: section.name, ..check }));
    }
    let report = DoctorReport::new(checks);
    if report.problems == 0 {
        let plain = format!("{}\n\n{}", report.table(), report.summary());
        return Ok(Outcome::data(report).with_plain(plain));
    }
    let data = ErrorData::Report { json: to_json(&report), text: Some(report.table() + "\n") };
    Err(Code::ProblemsFound.error(report.summary()).with_data(data))
}

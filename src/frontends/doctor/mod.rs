//! `doctor`: what would keep shell-use from working here, and how to fix it. It only looks.

mod daemon;
mod deadline;
mod exploring;
mod finding;
mod home;
mod limits;
mod model;
mod optional;
mod program;
mod report;
mod shells;
mod terminal;
mod variables;

use std::time::Duration;

use clap::Args;

use self::finding::{Finding, Status};
use self::report::Report;
use crate::protocol::{Code, ErrorData, Result, millis};
use crate::verbs::Outcome;

/// What a section gets for its own work, beside the time that it waits for an answer.
const WORKING_TIME: Duration = Duration::from_secs(5);

#[derive(Debug, Args)]
pub struct Options {
    /// How long the daemon, and each program, gets to answer
    #[arg(long, value_name = "MS", default_value_t = 5000)]
    timeout: u64,
}

struct Section {
    name: &'static str,
    /// Is told how long to wait for another process.
    examine: fn(Duration) -> Vec<Finding>,
    /// What it means if the section itself gets stuck, as on a dead network drive.
    if_stuck: Status,
}

const SECTIONS: &[Section] = &[
    Section { name: "home", examine: home::examine, if_stuck: Status::Problem },
    Section { name: "variables", examine: variables::examine, if_stuck: Status::Problem },
    Section { name: "daemon", examine: daemon::examine, if_stuck: Status::Problem },
    Section { name: "shells", examine: shells::examine, if_stuck: Status::Problem },
    Section { name: "limits", examine: limits::examine, if_stuck: Status::Warning },
    Section { name: "terminal", examine: terminal::examine, if_stuck: Status::Warning },
    Section { name: "optional", examine: optional::examine, if_stuck: Status::Warning },
    Section { name: "explore", examine: exploring::examine, if_stuck: Status::Warning },
    Section { name: "model", examine: model::examine, if_stuck: Status::Warning },
];

impl Section {
    fn findings(&self, patience: Duration) -> Vec<Finding> {
        let (examine, limit) = (self.examine, patience + WORKING_TIME);
        let unfinished = match deadline::start(move || examine(patience)) {
            Ok(work) => match work.finish_within(limit) {
                Some(findings) => return findings,
                None => Finding::new(
                    "unfinished",
                    self.if_stuck,
                    format!("these checks did not finish in {} ms", limit.as_millis()),
                    "look for a drive that does not answer, or give a longer --timeout",
                ),
            },
            Err(error) => Finding::problem(
                "unfinished",
                format!("cannot start a thread: {error}"),
                limits::MORE_PROCESSES,
            ),
        };
        vec![unfinished]
    }
}

pub fn run(options: Options) -> Result<Outcome> {
    let patience = millis(options.timeout);
    // One after another, so that the checks do not use up the limits that they measure.
    let sections = SECTIONS.iter().map(|section| (section.name, section.findings(patience)));
    let report = Report(sections.collect());
    if report.count(Status::Problem) == 0 {
        let plain = format!("{}\n\n{}", report.table(), report.summary());
        return Ok(Outcome::data(report.data()).with_plain(plain));
    }
    let data = ErrorData::Report { json: report.data(), text: Some(report.table() + "\n") };
    Err(Code::ProblemsFound.error(report.summary()).with_data(data))
}

//! Reads `session.jsonl` in one pass, and keeps as much as a page can hold.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io;
use std::io::{BufRead, BufReader, Read};

use serde::Serialize;
use shell_use_protocol::{Code, Result};

use super::source::RunReader;
use crate::frontends::explore::record::{Coverage, EVENTS, ExitReason, LogLine, RunEvent};

/// Wanted launches are listed beyond this.
const MAX_LISTED: usize = 10_000;
/// A launch that begins after this much of the file keeps its actions only if it is wanted.
const MAX_DETAILED_BYTES: u64 = 64 << 20;
const MAX_LINE_BYTES: u64 = 1 << 20;
const MAX_POINTS: usize = 2000;
const MAX_LABEL_CHARS: usize = 200;

#[derive(Serialize)]
pub struct LoggedAction {
    /// On the run's clock.
    time: f64,
    /// On the recording's.
    pub at: f64,
    line: String,
}

#[derive(Default, Serialize)]
pub struct LoggedLaunch {
    pub number: u64,
    job: u64,
    began: f64,
    ended: f64,
    action_count: u64,
    /// None if the run stopped first.
    pub reason: Option<ExitReason>,
    exit_code: Option<i64>,
    fault: Option<String>,
    #[serde(skip)]
    pub recording: Option<String>,
    /// None if there was no room for them.
    #[serde(skip)]
    pub actions: Option<Vec<LoggedAction>>,
}

#[derive(Default)]
pub struct Log {
    pub launches: BTreeMap<u64, LoggedLaunch>,
    pub launch_count: u64,
    pub action_count: u64,
    pub seconds: f64,
    pub coverage: Vec<(f64, Coverage)>,
    pub damaged_lines: u64,
    /// The least time between two points of `coverage`, but for the last.
    spacing: f64,
}

impl Log {
    pub fn read(source: &RunReader, wanted: &[u64]) -> Result<Self> {
        let file = File::open(source.needed(EVENTS)?);
        file.and_then(|file| Self::of(file, &wanted.iter().copied().collect())).map_err(|error| {
            Code::CannotRead
                .error(format!("cannot read {}: {error}", source.path.join(EVENTS).display()))
        })
    }

    fn of(file: File, wanted: &HashSet<u64>) -> io::Result<Self> {
        let (mut input, mut log) = (BufReader::new(file), Self::default());
        let (mut line, mut offset) = (Vec::new(), 0);
        while (&mut input).take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
            if !line.ends_with(b"\n") {
                input.skip_until(b'\n')?;
            }
            offset += line.len() as u64;
            match serde_json::from_slice(&line) {
                Ok(line) => log.add(line, wanted, offset <= MAX_DETAILED_BYTES),
                Err(_) => log.damaged_lines += u64::from(!line.trim_ascii().is_empty()),
            }
            line.clear();
        }
        Ok(log)
    }

    fn add(&mut self, LogLine { time, event }: LogLine, wanted: &HashSet<u64>, has_room: bool) {
        self.seconds = self.seconds.max(time);
        match event {
            RunEvent::Launch { launch: number, job } => {
                self.launch_count += 1;
                let is_wanted = wanted.contains(&number);
                if is_wanted || self.launches.len() < MAX_LISTED {
                    let actions = (is_wanted || has_room).then(Vec::new);
                    let (began, ended) = (time, time);
                    let launch = LoggedLaunch {
                        number,
                        job,
                        began,
                        ended,
                        actions,
                        ..LoggedLaunch::default()
                    };
                    self.launches.insert(number, launch);
                }
            }
            RunEvent::Action { launch, at, action: line, .. } => {
                self.action_count += 1;
                let Some(launch) = self.launches.get_mut(&launch) else { return };
                (launch.ended, launch.action_count) = (time, launch.action_count + 1);
                if let Some(actions) = &mut launch.actions {
                    actions.push(LoggedAction { time, at, line });
                }
            }
            RunEvent::Exit { launch, reason, exit_code, summary, recording } => {
                let Some(launch) = self.launches.get_mut(&launch) else { return };
                let cut = |text: String| text.chars().take(MAX_LABEL_CHARS).collect();
                (launch.ended, launch.exit_code, launch.recording) = (time, exit_code, recording);
                (launch.reason, launch.fault) = (Some(reason), summary.map(cut));
            }
            RunEvent::Coverage(coverage) => self.add_point(time, coverage),
            RunEvent::Finding { .. } | RunEvent::Reply { .. } | RunEvent::Unknown => {}
        }
    }

    fn add_point(&mut self, time: f64, coverage: Coverage) {
        if matches!(&self.coverage[..], [.., before, last] if last.0 - before.0 < self.spacing) {
            self.coverage.pop();
        }
        if self.coverage.len() == MAX_POINTS {
            self.spacing = self.seconds * 2.0 / MAX_POINTS as f64;
            self.coverage = self.coverage.drain(..).step_by(2).collect();
        }
        self.coverage.push((time, coverage));
    }
}

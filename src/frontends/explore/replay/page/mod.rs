//! Writes the page: its frame, then the run's data most important first, until it is full.

use std::collections::HashSet;
use std::io;
use std::io::Write;

use serde_json::{Value, json};
use shell_use_media::cast::CastReader;
use shell_use_media::export::clip::Clip;
use shell_use_media::export::{self, Parts, Timing, page};
use shell_use_protocol::Result;
use shell_use_support::files::portable_path;
use shell_use_term::Theme;

use super::log::{Log, LoggedAction, LoggedLaunch};
use super::source::RunReader;
use crate::frontends::explore::record::{ExitReason, FindingRecord, RunSummary};
use shell_use_support::words;

const FRAME: &str = include_str!("frame.html");
const STYLE: &str = include_str!("style.css");
const SCRIPT: &str = concat!(
    include_str!("data.js"),
    include_str!("player.js"),
    include_str!("chart.js"),
    include_str!("findings.js"),
    include_str!("launches.js"),
    include_str!("model.js"),
    include_str!("main.js"),
);
const MAX_TITLE_CHARS: usize = 200;
/// A larger one would take too long to play.
const MAX_RECORDING_MIB: u64 = 32;

pub struct ReplayPage {
    pub source: RunReader,
    pub summary: RunSummary,
    pub log: Log,
    /// The launches to include before any other.
    pub wanted: Vec<u64>,
    /// The launch to show first.
    pub start: Option<u64>,
    pub theme: Theme,
}

impl ReplayPage {
    /// Returns how many launches were left out.
    pub fn write(&self, out: &mut impl Write) -> io::Result<u64> {
        let title = format!("explore {}", words::join(&self.summary.command));
        page::begin(
            &title.chars().take(MAX_TITLE_CHARS).collect::<String>(),
            STYLE,
            self.theme,
            out,
        )?;
        out.write_all(FRAME.as_bytes())?;
        let mut parts = Parts::new(&mut *out);
        if !parts.add("run", self.overview().to_string().as_bytes())? {
            return Err(io::Error::other("the run's findings are too large for a page"));
        }
        for (number, finding) in (1..).zip(&self.summary.findings) {
            if !parts.is_full() {
                let part = self.part(finding.recording.as_deref(), &[], &finding.action_times);
                parts.add(&format!("finding-{number}"), &part)?;
            }
        }
        let mut left_out = self.log.launch_count;
        for launch in self.launches_by_priority() {
            if let Some(actions) = launch.actions.as_ref().filter(|_| !parts.is_full()) {
                let times: Vec<_> = actions.iter().map(|action| action.at).collect();
                let part = self.part(launch.recording.as_deref(), actions, &times);
                left_out -= u64::from(parts.add(&format!("launch-{}", launch.number), &part)?);
            }
        }
        page::end(SCRIPT, out).map(|()| left_out)
    }

    fn overview(&self) -> Value {
        let Self { summary, log, .. } = self;
        let findings =
            |all: &[FindingRecord]| all.iter().map(|one| self.finding(one)).collect::<Value>();
        json!({
            "folder": words::join(&[portable_path(&self.source.path).to_string_lossy()]),
            "summary": RunSummary { findings: Vec::new(), unconfirmed: Vec::new(), ..summary.clone() },
            // JavaScript would round the number.
            "seed": summary.seed.to_string(),
            "findings": findings(&summary.findings),
            "unconfirmed": findings(&summary.unconfirmed),
            "launches": log.launches.values().collect::<Vec<_>>(),
            "launch_count": log.launch_count,
            "action_count": log.action_count,
            "seconds": log.seconds,
            "coverage": log.coverage,
            "damaged_lines": log.damaged_lines,
            "start": self.start,
        })
    }

    fn finding(&self, finding: &FindingRecord) -> Value {
        let test = portable_path(&self.source.path).join(&finding.test);
        let mut shown = json!(FindingRecord { test: String::new(), ..finding.clone() });
        match self.source.file(&finding.test) {
            Ok(_) => {
                let command = ["shell-use", "test", &test.to_string_lossy()];
                shown["command"] = words::join(&[&command, finding.test_options()].concat()).into();
            }
            Err(why) => shown["problem"] = format!("Its test {why}.").into(),
        }
        shown
    }

    fn launches_by_priority(&self) -> impl Iterator<Item = &LoggedLaunch> {
        let launches = &self.log.launches;
        let wanted = self.wanted.iter().filter_map(|number| launches.get(number));
        let faults = launches.values().filter(|launch| launch.reason == Some(ExitReason::Fault));
        let mut included = HashSet::new();
        wanted
            .chain(faults)
            .chain(launches.values())
            .filter(move |launch| included.insert(launch.number))
    }

    /// With a recording, or with the reason why there is none.
    fn part(&self, recording: Option<&str>, actions: &[LoggedAction], times: &[f64]) -> Vec<u8> {
        let (key, value) = match self.screens(recording, times) {
            Ok(screens) => ("recording", screens),
            Err(problem) => ("problem", json!(problem).to_string().into()),
        };
        [format!(r#"{{"actions":{},"{key}":"#, json!(actions)).as_bytes(), &value, b"}"].concat()
    }

    fn screens(&self, name: Option<&str>, times: &[f64]) -> Result<Vec<u8>, String> {
        let name = name.ok_or("The run did not keep this recording.")?;
        let path = self.source.file(name).map_err(|why| format!("{name} {why}."))?;
        if path.metadata().is_ok_and(|metadata| metadata.len() > MAX_RECORDING_MIB << 20) {
            return Err(format!(
                "{name} is over {MAX_RECORDING_MIB} MiB. `shell-use export` reads it."
            ));
        }
        let mut json = Vec::new();
        let clip = CastReader::open(&path).and_then(|it| Clip::new(it, Timing::AS_RECORDED));
        let played = clip.and_then(|mut it| {
            Ok(export::write_recording(&mut it, 0.0, times, self.theme, &mut json)?)
        });
        // The page may be passed on, and should not tell where the folder lay.
        played.map(|()| json).map_err(|error| error.message.replace(&*path.to_string_lossy(), name))
    }
}

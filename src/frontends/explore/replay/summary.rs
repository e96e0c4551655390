//! Reads `session.json`. The types are not the writer's, so that a field which it gains is not
//! asked of the folders that came before.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::source::Source;
use crate::frontends::explore::record::{SUMMARY, VERSION};
use crate::llm::TokenUsage;
use crate::protocol::{Error, Result};
use crate::support::files;

const MAX_BYTES: u64 = 8 << 20;

#[derive(Serialize, Deserialize)]
pub struct Summary {
    outcome: String,
    error: Option<String>,
    pub command: Vec<String>,
    #[serde(skip_serializing)]
    pub seed: u64,
    duration_ms: u64,
    actions: u64,
    launches: u64,
    #[serde(skip_serializing)]
    pub findings: Vec<Finding>,
    #[serde(default, skip_serializing)]
    pub unconfirmed: Vec<Finding>,
    coverage: Coverage,
    #[serde(default)]
    unused_controls: Vec<String>,
    model: Option<ModelReport>,
    #[serde(default)]
    tests: Vec<Test>,
}

#[derive(Serialize, Deserialize)]
struct ModelReport {
    name: String,
    requests: u64,
    usage: TokenUsage,
    goal: Option<String>,
    stop: Option<String>,
    verdict: Option<Verdict>,
    launch_tries: Option<u32>,
}

#[derive(Serialize, Deserialize)]
struct Verdict {
    goal_reached: bool,
    summary: String,
}

#[derive(Serialize, Deserialize)]
struct Test {
    name: String,
    status: String,
    problem: Option<String>,
    launch: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Finding {
    kind: String,
    summary: String,
    report: Option<String>,
    #[serde(skip_serializing)]
    pub test: String,
    pub recording: Option<String>,
    actions: Vec<String>,
    #[serde(default)]
    action_times: Vec<f64>,
    shrunk: bool,
    pub launch: u64,
    original_actions: u64,
    found_ms: u64,
    sightings: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Coverage {
    screens: u64,
    controls_seen: u64,
    controls_used: u64,
    lines_covered: Option<u64>,
    lines_total: Option<u64>,
}

impl Summary {
    pub fn read(source: &Source) -> Result<Self> {
        let name = source.path.join(SUMMARY);
        let refuse = |why: String| Error::usage(format!("cannot read {}: {why}", name.display()));
        let text = files::read_text(&source.needed(SUMMARY)?, MAX_BYTES)?;
        let damaged = |error: serde_json::Error| refuse(error.to_string());
        // Looked at first, because a later version may differ in everything else.
        match serde_json::from_str::<Value>(&text).map_err(damaged)?["version"].as_u64() {
            None | Some(0) => {
                Err(refuse("it has no version, so `explore` did not write it".into()))
            }
            Some(version) if version > VERSION.into() => Err(refuse(format!(
                "it is of version {version}, and this shell-use reads up to version {VERSION}"
            ))
            .with_hint("update shell-use")),
            Some(_) => serde_json::from_str(&text).map_err(damaged),
        }
    }

    /// The confirmed ones come first.
    pub fn all_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().chain(&self.unconfirmed)
    }
}

//! The formats of `session.jsonl` and `session.json`. Paths in them are from the run folder.
//!
//! `replay` reads folders of any age with these types. So a new field needs a default, and each enum
//! has an `Unknown` for what a later release may write.

use serde::{Deserialize, Serialize};

use crate::llm::{TokenUsage, ToolCall};
use shell_use_testkit::crash::FaultKind;

pub const VERSION: u32 = 1;
pub const CONFIG: &str = "config.toml";
pub const INPUTS: &str = "inputs";
pub const EVENTS: &str = shell_use_support::paths::RUN_EVENTS;
pub const SUMMARY: &str = "session.json";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LogLine {
    /// Seconds since the run began.
    pub time: f64,
    #[serde(flatten)]
    pub event: RunEvent,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum RunEvent {
    Launch {
        launch: u64,
        job: u64,
    },
    Action {
        launch: u64,
        /// Of the check before it, in seconds on the recording's clock. Its effect comes after this,
        /// and no later than the next action's.
        at: f64,
        /// As a script's line.
        action: String,
        /// The number of the screen that it led to.
        screen: Option<u64>,
    },
    Exit {
        launch: u64,
        reason: ExitReason,
        exit_code: Option<i64>,
        /// Of a fault, whether or not it became a finding.
        summary: Option<String>,
        recording: Option<String>,
    },
    Finding {
        launch: u64,
        /// From 1, in the summary's list.
        finding: usize,
    },
    /// A model's.
    Reply {
        job: u64,
        text: String,
        calls: Vec<ToolCall>,
        usage: TokenUsage,
    },
    /// Written when it has changed.
    Coverage(Coverage),
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExitReason {
    Quit,
    Fault,
    /// By the explorer.
    Closed,
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    pub screens: u64,
    pub controls_seen: u64,
    pub controls_used: u64,
    /// With `--coverage`, once a line has been seen to run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines_covered: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines_total: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunOutcome {
    /// Also that of a run that was killed.
    Running,
    Completed,
    Interrupted,
    Failed,
    #[serde(untagged)]
    Unknown(String),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunSummary {
    pub version: u32,
    pub outcome: RunOutcome,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub command: Vec<String>,
    pub seed: u64,
    pub duration_ms: u64,
    /// Without the time spent confirming and shrinking.
    #[serde(default)]
    pub exploring_ms: u64,
    pub actions: u64,
    pub launches: u64,
    pub findings: Vec<FindingRecord>,
    /// A hang that did not show again, or that an interrupt left no time for.
    #[serde(default)]
    pub unconfirmed: Vec<FindingRecord>,
    #[serde(default)]
    pub failed_exits: Vec<FailedExit>,
    pub coverage: Coverage,
    /// Why no lines were counted, or what the count leaves out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage_warning: Option<String>,
    #[serde(default)]
    pub unused_controls: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelReport>,
    /// Those that `llm-script` wrote.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<ModelTest>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelReport {
    pub name: String,
    /// Those that were answered.
    pub requests: u64,
    pub usage: TokenUsage,
    pub max_tokens: u64,
    pub goal: Option<String>,
    /// Why it stopped before the time or the actions were spent.
    pub stop: Option<ModelStop>,
    pub verdict: Option<ModelVerdict>,
    /// If it worked out the launch.
    pub launch_tries: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelStop {
    GoalReached,
    Finished,
    Tokens,
    #[serde(other)]
    Unknown,
}

/// The model's own claim, which nothing checks.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ModelVerdict {
    pub goal_reached: bool,
    pub summary: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelTest {
    pub name: String,
    pub file: Option<String>,
    pub status: TestStatus,
    pub problem: Option<String>,
    pub launch: Option<u64>,
    /// How often it was written again because it did not parse or was not allowed.
    pub repairs: u32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestStatus {
    Passed,
    /// A step failed, which may be the model's mistake.
    Failed,
    /// The app crashed or hung.
    Fault,
    /// It never parsed, and has no file.
    Rejected,
    #[default]
    Unfinished,
    #[serde(other)]
    Unknown,
}

/// Launches that ended alike, with a failure but with no fault.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FailedExit {
    pub exit_code: i64,
    pub last_line: String,
    pub count: u64,
    /// The first of them.
    pub launch: u64,
}

/// How soon an action follows the one before.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pace {
    /// As soon as the app reads again, as in exploring.
    Eager,
    /// At once.
    Burst,
    /// When the app has dealt with it.
    #[default]
    #[serde(other)]
    Stepwise,
}

impl Pace {
    /// From the calmest.
    pub const ALL: [Self; 3] = [Self::Stepwise, Self::Eager, Self::Burst];

    /// Even a burst pauses before its last action, since only a later input can show a hang.
    pub fn checks_after(self, index: usize, actions: usize) -> bool {
        self != Self::Burst || index + 2 >= actions
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct FindingRecord {
    pub kind: FaultKind,
    pub summary: String,
    pub report: Option<String>,
    pub test: String,
    pub recording: Option<String>,
    pub screen: Option<String>,
    /// As a script's lines.
    pub actions: Vec<String>,
    /// The `at` of each in `recording`.
    #[serde(default)]
    pub action_times: Vec<f64>,
    #[serde(default)]
    pub pace: Pace,
    /// How often it showed again, in how many replays.
    #[serde(default)]
    pub repeats: u32,
    #[serde(default)]
    pub replays: u32,
    /// It first showed in a replay of another fault of `launch`.
    #[serde(default)]
    pub in_replay: bool,
    /// False if shrinking was cut short.
    pub shrunk: bool,
    /// Where it first showed, after how many of that launch's actions, and when in the run.
    pub launch: u64,
    pub original_actions: usize,
    pub found_ms: u64,
    #[serde(rename = "sightings")]
    pub occurrences: u64,
}

impl FindingRecord {
    /// The arguments that follow its test's path, for a test that does not always fail.
    pub fn test_options(&self) -> &'static [&'static str] {
        if self.repeats < self.replays { &["--repeat", "10"] } else { &[] }
    }
}

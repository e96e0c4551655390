//! The explorer: its speed, and what it makes of the faults planted in examples/explore/notes.py.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::drivers::{Driver, Ours};
use crate::floods;
use crate::table::{Table, Target, Unit};

const NOTES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/explore/notes.py");
/// Each with the fewest actions that show it.
const FAULTS: [(&str, usize); 4] = [("menu", 5), ("resize", 1), ("wide", 2), ("hang", 3)];
const SEEDS: [&str; 3] = ["1", "2", "3"];

/// The run's summary.
fn explore(seed: &str, seconds: &str, app: &[&str]) -> Result<Value> {
    let ours = Ours::start()?;
    let mut command = ours.home().command(&ours.binary)?;
    command.args(["explore", "--json", "--seed", seed, "--time", seconds]);
    // Or less would hand over to an editor or a shell.
    command.args(["--env", "LESSSECURE=1", "--"]).args(app);
    let mut envelope: Value = serde_json::from_slice(&command.output()?.stdout)?;
    ensure!(envelope["data"]["outcome"] == "completed", "{envelope}");
    Ok(envelope["data"].take())
}

fn number(value: &Value) -> Result<f64> {
    value.as_f64().context("not a number")
}

fn findings(summary: &Value) -> &[Value] {
    summary["findings"].as_array().map_or(&[], Vec::as_slice)
}

pub fn speed(table: &mut Table) -> Result<()> {
    let file = floods::sample(80_000, floods::Content::Plain)?;
    let mut slowest = f64::MAX;
    for seed in SEEDS {
        let summary = explore(seed, "10", &["less", &file.path().to_string_lossy()])?;
        slowest =
            slowest.min(number(&summary["actions"])? * 1e3 / number(&summary["exploring_ms"])?);
    }
    table.ours("`explore` of less: actions a second", Unit::Count, slowest, Target::AtLeast(100.0));
    Ok(())
}

pub fn faults(table: &mut Table) -> Result<()> {
    for (fault, fewest) in FAULTS {
        let (mut latest, mut longest) = (0.0_f64, 0);
        for seed in SEEDS {
            // A run goes on to its end, so a short one is tried first. Its actions are the same.
            let mut runs = ["5", "30"]
                .into_iter()
                .map(|seconds| explore(seed, seconds, &["python3", NOTES, fault]));
            let summary = runs.find(|run| !run.as_ref().is_ok_and(|run| findings(run).is_empty()));
            let summary = summary.transpose()?.unwrap_or_default();
            let [finding] = findings(&summary) else {
                (latest, longest) = (f64::INFINITY, usize::MAX);
                continue;
            };
            latest = latest.max(number(&finding["found_ms"])? / 1e3);
            longest = longest.max(finding["actions"].as_array().map_or(0, Vec::len));
        }
        table.ours(
            &format!("Planted `{fault}` fault: found after"),
            Unit::Seconds,
            latest,
            Target::AtMost(30.0),
        );
        let measure = format!("Planted `{fault}` fault: actions, of at least {fewest}");
        table.ours(&measure, Unit::Count, longest as f64, Target::AtMost(fewest as f64 + 2.0));
    }
    let clean = explore(SEEDS[0], "30", &["python3", NOTES])?;
    let count = findings(&clean).len() as f64;
    table.ours("No planted fault: findings in 30 s", Unit::Count, count, Target::AtMost(0.0));
    Ok(())
}

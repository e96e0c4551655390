//! Whether suites for three real apps catch the faults that are planted in them, and pass otherwise.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::drivers::{Driver, Ours};
use crate::table::{Table, Target, Unit, with_busy_cores};

const SUITES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/speed/mutation");

#[derive(Deserialize)]
struct Faults {
    fault: Vec<Fault>,
}

#[derive(Deserialize)]
struct Fault {
    name: String,
    file: String,
    old: String,
    new: String,
}

/// A private copy of the apps, which may be edited.
struct Apps {
    ours: Ours,
    folder: PathBuf,
}

impl Apps {
    fn install() -> Result<Self> {
        let ours = Ours::start()?;
        let folder = PathBuf::from(ours.home().path("apps"));
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", "--quiet", "--target"]).arg(&folder);
        pip.args(["-r", &format!("{SUITES}/requirements.txt")]);
        ensure!(pip.status()?.success(), "pip cannot install the apps");
        Ok(Self { ours, folder })
    }

    /// The first lines of each failure.
    fn failures(&self, suite: &Path, options: &[&str]) -> Result<Vec<String>> {
        let mut command = self.ours.home().command(&self.ours.binary)?;
        let apps = self.folder.display();
        // With `CI`, a missing snapshot is not written.
        command.env("PATH", format!("{apps}/bin:{}", env::var("PATH")?)).env("CI", "1");
        command.args(["test", "--json", "--env", &format!("PYTHONPATH={apps}")]);
        let report: Value =
            serde_json::from_slice(&command.args(options).arg(suite).output()?.stdout)?;
        let tests = report["data"]["tests"].as_array().with_context(|| report.to_string())?;
        let failure = |test: &Value| {
            let reason = test["failure"]["message"].as_str()?.lines().take(3);
            let reason = Vec::from_iter(reason).join(" ");
            Some(format!("{}: {reason}", test["name"].as_str()?))
        };
        Ok(tests.iter().filter_map(failure).collect())
    }

    fn failures_with(&self, fault: &Fault) -> Result<Vec<String>> {
        let path = self.folder.join(&fault.file);
        let source = fs::read_to_string(&path)?;
        ensure!(source.contains(&fault.old), "{}: its text is not in {}", fault.name, fault.file);
        fs::write(&path, source.replacen(&fault.old, &fault.new, 1))?;
        let app = fault.file.split('/').next().unwrap_or_default();
        let failures = self.failures(&Path::new(SUITES).join(app), &["--fail-fast"]);
        fs::write(&path, source)?;
        failures
    }
}

pub fn faults(table: &mut Table) -> Result<()> {
    let apps = Apps::install()?;
    let unplanted = apps.failures(Path::new(SUITES), &[])?;
    ensure!(unplanted.is_empty(), "the suites fail without a fault: {unplanted:?}");
    let Faults { fault: mut faults } = toml::from_str(include_str!("mutation/faults.toml"))?;
    let wanted = env::var("SHELL_USE_BENCH_PROGRAMS").ok();
    faults
        .retain(|fault| wanted.iter().all(|it| it.split(',').any(|it| fault.file.starts_with(it))));
    let mut caught = 0;
    for fault in &faults {
        let failures = apps.failures_with(fault)?;
        caught += usize::from(!failures.is_empty());
        println!("{}: {}", fault.name, failures.first().map_or("MISSED", String::as_str));
    }
    let measure = format!("Planted faults that a suite catches, of {}", faults.len());
    let target = (faults.len() * 28).div_ceil(30) as f64;
    table.ours(&measure, Unit::Count, caught as f64, Target::AtLeast(target));
    Ok(())
}

pub fn clean(table: &mut Table) -> Result<()> {
    let runs = env::var("SHELL_USE_BENCH_RUNS").map_or(Ok(100), |runs| runs.parse())?;
    let apps = Apps::install()?;
    let mut failed = 0;
    for (run, app) in ["ranger", "toolong", "visidata"].iter().cycle().take(runs).enumerate() {
        let failures = with_busy_cores(|| apps.failures(&Path::new(SUITES).join(app), &[]))?;
        failed += usize::from(!failures.is_empty());
        failures.iter().for_each(|failure| println!("run {run}, {app}: {failure}"));
    }
    let measure = format!("Runs of a clean app's suite that fail with every core busy, of {runs}");
    table.ours(&measure, Unit::Count, failed as f64, Target::AtMost(0.0));
    Ok(())
}

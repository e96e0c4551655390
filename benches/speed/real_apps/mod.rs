//! The explorer on real apps: what it finds, whether that is real, and what it has overlooked.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{env, fs, thread};

use anyhow::{Context, Result, bail};
use regex::regex;
use serde::Deserialize;
use serde_json::Value;

use crate::drivers::{Driver, Ours};
use crate::table::{Table, Target, Unit};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const STRATEGIES: [&str; 2] = ["guided", "random"];

#[derive(Deserialize)]
struct App {
    from: String,
    command: String,
}

#[derive(Default)]
struct Score {
    findings: usize,
    /// Those that a bare pseudo-terminal shows too.
    real: usize,
    /// Launches with the signs of a crash, in which the explorer saw none.
    overlooked: usize,
    screens: u64,
    actions_per_second: f64,
}

fn setting<T: std::str::FromStr>(name: &str, default: T) -> T {
    env::var(name).ok().and_then(|value| value.parse().ok()).unwrap_or(default)
}

fn prepare(ours: &Ours) -> Result<()> {
    let read = |path: &str| fs::read_to_string(Path::new(ROOT).join(path));
    let write = |name: &str, text: String| fs::write(ours.home().path(name), text);
    write("README.md", read("README.md")?)?;
    write("schema.json", read("docs/rpc.schema.json")?)?;
    write("app.log", read("benches/speed/mutation/toolong/app.log")?)?;
    let evidence = read("crates/engine/src/classifier/evidence.tsv")?;
    write("evidence.csv", evidence.replace(',', ";").replace('\t', ","))?;
    let manual = read("docs/testing.md")?;
    let headings = manual.lines().filter_map(|line| line.strip_prefix("##"));
    write("outline.txt", headings.map(|it| it.replace('#', "\t") + "\n").collect())?;
    ours.home().call("cp", &["-r", &format!("{ROOT}/docs"), "docs"]).map(drop)
}

fn explore(app: &App, strategy: &str, folder: &Path) -> Result<Score> {
    let ours = Ours::start()?;
    prepare(&ours)?;
    fs::remove_dir_all(folder).ok();
    let seconds = setting("SHELL_USE_BENCH_SECONDS", 120).to_string();
    let mut command = ours.home().command(&ours.binary)?;
    command.args(["explore", "--json", "--seed", "1", "--strategy", strategy, "--time", &seconds]);
    command.args(["--shrink-time", "20", "--out"]).arg(folder).arg("--");
    let reply: Value =
        serde_json::from_slice(&command.args(app.command.split(' ')).output()?.stdout)?;
    let summary = &reply["data"];
    let findings = summary["findings"].as_array().with_context(|| reply.to_string())?;
    let number = |value: &Value| value.as_f64().unwrap_or_default();
    let mut score = Score {
        findings: findings.len(),
        overlooked: overlooked(folder)?,
        screens: number(&summary["coverage"]["screens"]) as u64,
        actions_per_second: number(&summary["actions"]) * 1e3 / number(&summary["exploring_ms"]),
        ..Score::default()
    };
    for (index, finding) in findings.iter().enumerate() {
        let is_real = shows_on_bare_terminal(folder, index)?;
        score.real += usize::from(is_real);
        let verdict = if is_real { "real" } else { "NOT REPEATED" };
        println!("{}, {strategy}: {verdict}: {}", app.command, finding["summary"]);
    }
    Ok(score)
}

fn shows_on_bare_terminal(folder: &Path, index: usize) -> Result<bool> {
    let mut python = Command::new("python3");
    python.arg(format!("{ROOT}/benches/speed/real_apps/bare_terminal.py"));
    match python.arg(folder).arg(index.to_string()).status()?.code() {
        Some(code @ (0 | 3)) => Ok(code == 0),
        code => bail!("the replay on a bare terminal has failed with {code:?}"),
    }
}

/// By a coarser rule than the explorer's own.
fn overlooked(folder: &Path) -> Result<usize> {
    let signs = regex!(
        r"Traceback|panicked at|goroutine \d+ \[|Segmentation fault|caught SIG|core dumped|Assertion .* failed|Node\.js v\d"
    );
    let mut count = 0;
    for line in fs::read_to_string(folder.join("session.jsonl"))?.lines() {
        let event: Value = serde_json::from_str(line)?;
        let Some(name) = event["recording"].as_str().filter(|_| event["reason"] != "fault") else {
            continue;
        };
        let output = fs::read_to_string(folder.join(name))?;
        // Python prints a traceback at Ctrl+C too.
        let has_report = signs.is_match(&output) && !output.contains("KeyboardInterrupt");
        if has_report || matches!(event["exit_code"].as_i64(), Some(132..=136 | 139)) {
            println!("OVERLOOKED: {}", folder.join(name).display());
            count += 1;
        }
    }
    Ok(count)
}

pub fn run(table: &mut Table) -> Result<()> {
    let mut apps: BTreeMap<String, App> = toml::from_str(include_str!("apps.toml"))?;
    let wanted = env::var("SHELL_USE_BENCH_PROGRAMS").ok();
    apps.retain(|name, _| wanted.as_ref().is_none_or(|it| it.split(',').any(|it| it == name)));
    apps.retain(|name, app| {
        let program = which::which(app.command.split(' ').next().unwrap_or_default());
        program.inspect_err(|_| println!("{name} is skipped; get it from {}", app.from)).is_ok()
    });
    let out: PathBuf = setting("SHELL_USE_BENCH_OUT", Path::new(ROOT).join("target/explored"));
    let queue = Mutex::new(apps.iter().flat_map(|app| STRATEGIES.map(|strategy| (app, strategy))));
    let next = || queue.lock().expect("nothing panics here").next();
    let scores = Mutex::new(BTreeMap::new());
    let work = || {
        while let Some(((name, app), strategy)) = next() {
            match explore(app, strategy, &out.join(format!("{name}-{strategy}"))) {
                Ok(it) => drop(scores.lock().expect("nothing panics").insert((name, strategy), it)),
                Err(error) => println!("{name}, {strategy} broke off: {error:#}"),
            }
        }
    };
    thread::scope(|scope| {
        (0..setting("SHELL_USE_BENCH_JOBS", 2)).for_each(|_| drop(scope.spawn(work)));
    });
    let scores = scores.into_inner().expect("nothing panics here");
    println!("\n| App | Strategy | Findings | Real | Screens | Actions a second |");
    for ((name, strategy), Score { findings, real, screens, actions_per_second, .. }) in &scores {
        println!(
            "| {name} | {strategy} | {findings} | {real} | {screens} | {actions_per_second:.0} |"
        );
    }
    for strategy in STRATEGIES {
        let total = |part: fn(&Score) -> usize| {
            scores.iter().filter(|(it, _)| it.1 == strategy).map(|(_, it)| part(it)).sum::<usize>()
                as f64
        };
        let (real, findings) = (total(|it| it.real), total(|it| it.findings));
        for (measure, figure, target) in [
            ("real findings", real, Target::AtLeast(15.0)),
            ("real findings, in percent", 100.0 * real / findings, Target::AtLeast(90.0)),
            ("overlooked crashes", total(|it| it.overlooked), Target::AtMost(0.0)),
        ] {
            table.ours(&format!("`{strategy}`: {measure}"), Unit::Count, figure, target);
        }
    }
    Ok(())
}

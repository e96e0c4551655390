//! Scripts and the test runner.

use std::fs;

use anyhow::Result;

use crate::drivers::{Driver, Ours};
use crate::table::{Table, Target, Unit, percentile, timed, with_busy_cores};

const STEPS: usize = 5000;

/// The steps need no answer from the program, so all of their time is ours.
pub fn batch(table: &mut Table) -> Result<()> {
    for step in ["text", "expect text --regex '^the end'", "type ''"] {
        let figures = table.each_build(|mut ours| {
            ours.open("default")?;
            ours.exec("default", "ls -l /usr/bin; echo the end")?;
            fs::write(ours.home().path("steps.su"), format!("{step}\n").repeat(STEPS))?;
            let runs = (0..5).map(|_| timed(|| ours.call(&["batch", "steps.su"])));
            Ok(percentile(runs.collect::<Result<_>>()?, 50) / STEPS as f64)
        })?;
        let measure = format!("`{step}` in `batch`");
        table.compare(&measure, Unit::Milliseconds, &figures, Target::AtMost(0.3));
    }
    Ok(())
}

pub fn write_tests(ours: &Ours, count: usize) -> Result<()> {
    for number in 0..count {
        let steps =
            format!("open\nsubmit 'echo $(({number} + 1))'\nexpect output {}\n", number + 1);
        fs::write(ours.home().path(&format!("{number}.su")), steps)?;
    }
    Ok(())
}

pub fn tests(table: &mut Table) -> Result<()> {
    let ours = Ours::start()?;
    write_tests(&ours, 200)?;
    let runs = (0..3).map(|_| timed(|| ours.call(&["test"]))).collect::<Result<_>>()?;
    let seconds = percentile(runs, 50) / 1e3;
    table.ours("200 three-step bash tests", Unit::Seconds, seconds, Target::AtMost(5.0));
    Ok(())
}

pub fn examples(table: &mut Table) -> Result<()> {
    let (ours, examples) = (Ours::start()?, concat!(env!("CARGO_MANIFEST_DIR"), "/examples"));
    let run = |_: &_| ours.call(&["test", examples]).inspect_err(|e| eprintln!("{e}")).is_ok();
    let passes = with_busy_cores(|| (0..100).filter(run).count());
    let measure = "Runs of examples/ that pass with every core busy, of 100";
    table.ours(measure, Unit::Count, passes as f64, Target::AtLeast(100.0));
    Ok(())
}

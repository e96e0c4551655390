//! What sessions cost while they do nothing.

use std::time::Duration;

use anyhow::Result;

use crate::drivers::{Driver, Ours, Tool};
use crate::table::{Table, Target, Unit, each, percentile, timed};
use crate::{floods, process};

const IDLE_SESSIONS: usize = 300;
const IDLE_TIME: Duration = Duration::from_secs(2);

pub fn open_many(driver: &mut dyn Driver, count: usize) -> Result<()> {
    (0..count).try_for_each(|number| driver.open(&format!("s{number}")))
}

pub fn idle(table: &mut Table) -> Result<()> {
    let mut drivers = table.terminals()?;
    let first = each(&mut drivers, |driver| {
        driver.open("first")?;
        process::resident_mib(driver.pid()?)
    })?;
    let memory = each(&mut drivers, |driver| {
        open_many(driver, IDLE_SESSIONS - 1)?;
        Ok(process::resident_mib(driver.pid()?)? * 1024.0 / IDLE_SESSIONS as f64)
    })?;
    let measure = "300 idle sessions: all memory, per session";
    table.compare(measure, Unit::Kibibytes, &memory, Target::None);
    let added = |(&tool, share): (&Tool, &f64)| {
        (tool, (share * IDLE_SESSIONS as f64 - first[&tool] * 1024.0) / (IDLE_SESSIONS - 1) as f64)
    };
    let measure = "300 idle sessions: memory that each one adds";
    table.compare(
        measure,
        Unit::Kibibytes,
        &memory.iter().map(added).collect(),
        Target::Times(2.0, Tool::Tmux),
    );
    let threads = each(&mut drivers, |driver| process::threads(driver.pid()?))?;
    table.compare("300 idle sessions: threads", Unit::Count, &threads, Target::None);
    let cpu = each(&mut drivers, |driver| {
        let pid = driver.pid()?;
        // Asking for the pid was work.
        std::thread::sleep(IDLE_TIME / 4);
        let before = process::cpu_ms(pid)?;
        std::thread::sleep(IDLE_TIME);
        Ok((process::cpu_ms(pid)? - before).max(0.0))
    })?;
    table.compare("300 idle sessions: CPU in 2 s", Unit::Milliseconds, &cpu, Target::AtMost(0.0));
    Ok(())
}

pub fn thousand(table: &mut Table) -> Result<()> {
    let figures = table.each_build(|mut ours| {
        let times = (0..1000).map(|number| timed(|| ours.open(&format!("s{number}"))));
        let times = times.collect::<Result<Vec<_>>>()?;
        Ok(times[900..].iter().sum::<f64>() / times[..100].iter().sum::<f64>())
    })?;
    let measure = "Opening sessions 901 to 1,000, to the first hundred";
    table.compare(measure, Unit::Ratio, &figures, Target::AtMost(1.5));
    Ok(())
}

/// As many as one daemon takes, nearly. Each of them must still answer.
pub fn four_thousand(table: &mut Table) -> Result<()> {
    const COUNT: usize = 4000;
    let (mut ours, available) = (Ours::start()?, process::available_mib()?);
    let mut row = |measure: &str, unit, figure| {
        table.ours(&format!("4,000 sessions: {measure}"), unit, figure, Target::None);
    };
    row("opening all", Unit::Seconds, timed(|| open_many(&mut ours, COUNT))? / 1e3);
    row("the daemon's memory", Unit::Mebibytes, process::resident_mib(ours.pid()?)?);
    row("all memory, with the shells", Unit::Mebibytes, available - process::available_mib()?);
    let times = (0..COUNT).map(|number| timed(|| ours.exec(&format!("s{number}"), "true")));
    row("`exec true`", Unit::Milliseconds, percentile(times.collect::<Result<_>>()?, 50));
    row("`sessions`", Unit::Milliseconds, timed(|| ours.call(&["sessions"]))?);
    row("`close` of one", Unit::Milliseconds, timed(|| ours.close("s0"))?);
    row("`close --all`", Unit::Seconds, timed(|| ours.call(&["close", "--all"]))? / 1e3);
    Ok(())
}

pub fn scrollback(table: &mut Table) -> Result<()> {
    let file = floods::sample(5000 * 80, floods::Content::Plain)?;
    let command = floods::cat_command(&file);
    let figures = each(&mut table.terminals()?, |driver| {
        open_many(driver, 20)?;
        (0..20).try_for_each(|number| driver.exec(&format!("s{number}"), &command))?;
        process::resident_mib(driver.pid()?)
    })?;
    let measure = "20 sessions with 5,000 plain lines each";
    table.compare(measure, Unit::Mebibytes, &figures, Target::Times(0.5, Tool::Tmux));
    Ok(())
}

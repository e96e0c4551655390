//! What sessions cost while they do nothing.

use std::time::Duration;

use anyhow::Result;

use crate::drivers::{Driver, Tool};
use crate::table::{Table, Target, Unit, each};
use crate::{floods, process};

const IDLE_SESSIONS: usize = 300;
const IDLE_TIME: Duration = Duration::from_secs(2);

pub fn open_many(driver: &mut dyn Driver, count: usize) -> Result<()> {
    (0..count).try_for_each(|number| driver.open(&format!("s{number}")))
}

pub fn idle(table: &mut Table) -> Result<()> {
    let mut drivers = table.terminals()?;
    let memory = each(&mut drivers, |driver| {
        open_many(driver, IDLE_SESSIONS)?;
        Ok(process::resident_mib(driver.pid()?)? * 1024.0 / IDLE_SESSIONS as f64)
    })?;
    let measure = "300 idle sessions: all memory, per session";
    table.compare(measure, Unit::Kibibytes, &memory, Target::AtMost(150.0));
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

pub fn scrollback(table: &mut Table) -> Result<()> {
    let file = floods::sample(5000 * 80, false)?;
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

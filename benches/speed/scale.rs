//! Each job at ten times the size, to see that time and memory grow no faster than it does.

use anyhow::Result;

use crate::drivers::{Driver, Tool};
use crate::table::{Table, Target, Unit, timed};
use crate::{floods, process, sessions};

pub fn run(table: &mut Table) -> Result<()> {
    let file = floods::sample(floods::FLOOD_BYTES, false)?;
    let path = format!(" {}", file.path().display());
    at_two_sizes(table, ["50 MB of output", "500 MB of output"], |driver, times| {
        driver.open("a")?;
        driver.exec("a", &format!("cat{}", path.repeat(times)))
    })?;
    at_two_sizes(table, ["100 sessions opened", "1,000 sessions opened"], |driver, times| {
        sessions::open_many(driver, 100 * times)
    })?;
    let names = ["1,000 commands in one session", "10,000 commands in one session"];
    at_two_sizes(table, names, |driver, times| {
        driver.open("a")?;
        (0..1000 * times).try_for_each(|number| driver.exec("a", &format!("echo {number}")))
    })
}

fn at_two_sizes(
    table: &mut Table,
    names: [&str; 2],
    job: impl Fn(&mut dyn Driver, usize) -> Result<()>,
) -> Result<()> {
    for (name, times) in names.into_iter().zip([1, 10]) {
        let mut driver = Tool::Ours.start()?;
        let seconds = timed(|| job(&mut *driver, times))? / 1e3;
        table.ours(&format!("{name}: time"), Unit::Seconds, seconds, Target::None);
        let peak = process::peak_mib(driver.pid()?)?;
        table.ours(&format!("{name}: peak memory"), Unit::Mebibytes, peak, Target::None);
    }
    Ok(())
}

//! The time of one step.

use std::fs::File;
use std::io::Write;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::drivers::{Driver, Tool};
use crate::table::Unit::Milliseconds;
use crate::table::{Table, Target, interleave, milliseconds, timed};

fn with_shell(mut drivers: Vec<Box<dyn Driver>>) -> Result<Vec<Box<dyn Driver>>> {
    drivers.iter_mut().try_for_each(|driver| driver.open("a"))?;
    Ok(drivers)
}

pub fn text(table: &mut Table) -> Result<()> {
    let mut drivers = with_shell(table.drivers()?)?;
    drivers.iter_mut().try_for_each(|driver| driver.exec("a", "ls -l /usr/bin"))?;
    let figures = interleave(&mut drivers, 500, 50, |driver, _| timed(|| driver.text("a")))?;
    table.compare("`text`", Milliseconds, &figures, Target::Times(0.5, Tool::Tmux));
    Ok(())
}

pub fn exec(table: &mut Table) -> Result<()> {
    let mut drivers = with_shell(table.drivers()?)?;
    for (command, measure, target) in [
        ("true", "`exec true`", Target::Times(0.3, Tool::Tmux)),
        ("sleep 0.01", "`exec 'sleep 0.01'`", Target::Times(1.1, Tool::Floor)),
    ] {
        let figures =
            interleave(&mut drivers, 100, 50, |driver, _| timed(|| driver.exec("a", command)))?;
        table.compare(measure, Milliseconds, &figures, target);
    }
    // These two take 50 ms for each command, which the first row has shown.
    drivers.retain(|driver| !matches!(driver.tool(), Tool::TerminalUse | Tool::TuiTest));
    let figures = interleave(&mut drivers, 9, 50, |driver, _| {
        Ok(timed(|| driver.exec_repeatedly("a", "true", 200))? / 200.0)
    })?;
    let measure = "`exec true` as a step of `batch`";
    table.compare(measure, Milliseconds, &figures, Target::Times(0.1, Tool::Tmux));
    Ok(())
}

/// From the moment a line is given to the session's `cat` until the waiting call has returned.
pub fn wake(table: &mut Table) -> Result<()> {
    let mut drivers = table.terminals()?;
    let mut pipes = std::collections::BTreeMap::new();
    for driver in &mut drivers {
        let path = driver.home().path("pipe");
        driver.home().call("mkfifo", &[&path])?;
        driver.run("a", &["cat", &path])?;
        pipes.insert(driver.tool(), File::options().write(true).open(path)?);
    }
    let mut random = fastrand::Rng::with_seed(1);
    let figures = interleave(&mut drivers, 100, 95, |driver, round| {
        let (mut pipe, line) = (&pipes[&driver.tool()], format!("line{round}end"));
        // Long enough for the call to be waiting, and at any point of a poller's cycle.
        let pause = Duration::from_micros(random.u64(20_000..70_000));
        thread::scope(|scope| {
            let printer = scope.spawn(|| {
                thread::sleep(pause);
                let printed = Instant::now();
                pipe.write_all(format!("{line}\n").as_bytes()).map(|()| printed)
            });
            driver.wait_text("a", &line)?;
            let woken = Instant::now();
            Ok(milliseconds(woken - printer.join().expect("it does not panic")?))
        })
    })?;
    let measure = "`wait text` wake-up, 95th percentile";
    table.compare(measure, Milliseconds, &figures, Target::AtMost(2.0));
    Ok(())
}

pub fn press(table: &mut Table) -> Result<()> {
    let mut drivers = table.terminals()?;
    // tmux has no way to wait for a program to finish drawing.
    drivers.retain(|driver| driver.tool() != Tool::Tmux);
    for driver in &mut drivers {
        let path = driver.home().path("numbers");
        std::fs::write(&path, (0..100).map(|n| format!("line{n}end\n")).collect::<String>())?;
        driver.run("a", &["vim", "--clean", "-n", &path])?;
        driver.wait_text("a", "line0end")?;
        driver.press_and_settle("a", "Ctrl+L")?;
    }
    let figures = interleave(&mut drivers, 21, 50, |driver, round| {
        let (started, line) = (Instant::now(), format!("line{}end", round + 29));
        let screen = driver.press_and_settle("a", "Ctrl+E")?;
        if !screen.contains(&line) {
            // A wait for silence can end before a slow program has begun. Ours must not.
            ensure!(!driver.tool().is_ours(), "not scrolled:\n{screen}");
            driver.wait_text("a", &line)?;
        }
        Ok(milliseconds(started.elapsed()))
    })?;
    table.compare("`press --wait` in vim", Milliseconds, &figures, Target::AtMost(15.0));
    Ok(())
}

pub fn open(table: &mut Table) -> Result<()> {
    let mut drivers = table.drivers()?;
    let cold = interleave(&mut drivers, 31, 50, |driver, _| {
        let tool = driver.tool();
        let started = Instant::now();
        let mut fresh = tool.start()?;
        fresh.open("a").map(|()| milliseconds(started.elapsed()))
    })?;
    table.compare("`open` to prompt, cold", Milliseconds, &cold, Target::Times(2.5, Tool::Floor));
    let mut drivers = with_shell(drivers)?;
    let warm = interleave(&mut drivers, 51, 50, |driver, round| {
        timed(|| driver.open(&format!("s{round}")))
    })?;
    table.compare("`open` to prompt, warm", Milliseconds, &warm, Target::Times(1.0, Tool::Tmux));
    Ok(())
}

//! The making of pictures. It takes a minute to record htop, and needs GNU time for peak memory.

use anyhow::Result;
use serde_json::Value;

use crate::drivers::{Driver, Ours};
use crate::growth;
use crate::table::{Table, Target, Unit, percentile, timed};

fn median(ours: &Ours, runs: usize, args: &[&str]) -> Result<f64> {
    Ok(percentile((0..runs).map(|_| timed(|| ours.call(args))).collect::<Result<_>>()?, 50))
}

/// The recording played `times` times over.
fn repeated(cast: &str, times: u32) -> String {
    let (header, events) = cast.split_once('\n').expect("a recording has a header");
    let mut text = format!("{header}\n");
    for round in 0..times {
        for mut event in events.lines().flat_map(serde_json::from_str::<Value>) {
            event[0] = (event[0].as_f64().unwrap_or(0.0) + 61.0 * f64::from(round)).into();
            text += &format!("{event}\n");
        }
    }
    text
}

pub fn run(table: &mut Table) -> Result<()> {
    let ours = Ours::start()?;
    ours.call(&["run", "--wait", "htop"])?;
    let png = median(&ours, 51, &["screenshot", "-o", "htop.png"])?;
    table.ours("`screenshot -o` of htop, as PNG", Unit::Milliseconds, png, Target::AtMost(30.0));
    std::thread::sleep(std::time::Duration::from_secs(60));
    ours.call(&["daemon", "stop"])?;
    let cast = ours.call(&["get-recording"])?;
    for (minutes, target) in [(1, Target::AtMost(5.0)), (10, Target::None)] {
        std::fs::write(ours.home().path("htop.cast"), repeated(&cast, minutes))?;
        let export = ["export", "htop.cast", "-o", "htop.gif"];
        let measure = format!("`export` of {minutes} min of htop, as GIF");
        table.ours(&measure, Unit::Seconds, median(&ours, 3, &export)? / 1e3, target);
        let (_, peak) = growth::in_client(&ours, &export)?;
        table.ours(&format!("{measure}: peak memory"), Unit::Mebibytes, peak, Target::None);
    }
    Ok(())
}

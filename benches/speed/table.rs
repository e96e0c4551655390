//! Prints the results as Markdown, a row as soon as it is measured.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::drivers::{Driver, Ours, Tool};

#[derive(Clone, Copy)]
pub enum Unit {
    Milliseconds,
    Seconds,
    Kibibytes,
    Mebibytes,
    Count,
    Ratio,
}

impl Unit {
    fn show(self, value: f64) -> String {
        let decimals = match value {
            _ if matches!(self, Self::Count) => 0,
            ..10.0 => 2,
            ..100.0 => 1,
            _ => 0,
        };
        let name = [" ms", " s", " KiB", " MiB", "", "x"][self as usize];
        format!("{value:.decimals$}{name}")
    }
}

#[derive(Clone, Copy)]
pub enum Target {
    None,
    AtMost(f64),
    AtLeast(f64),
    /// At most this many times a peer's figure.
    Times(f64, Tool),
}

pub type Figures = BTreeMap<Tool, f64>;

pub struct Table {
    tools: Vec<Tool>,
    /// The columns of the rows now being printed.
    header: String,
    /// The rows in which a peer has a figure, for the chart.
    pub comparisons: Vec<(String, Figures)>,
}

impl Table {
    pub fn new(tools: &[Tool]) -> Self {
        Self { tools: tools.into(), header: String::new(), comparisons: Vec::new() }
    }

    /// A fresh instance of each tool that is present.
    pub fn drivers(&self) -> Result<Vec<Box<dyn Driver>>> {
        self.tools.iter().map(|tool| tool.start()).collect()
    }

    /// The same without the floor, which has no screen and no daemon.
    pub fn terminals(&self) -> Result<Vec<Box<dyn Driver>>> {
        self.tools.iter().filter(|&&tool| tool != Tool::Floor).map(|tool| tool.start()).collect()
    }

    /// One figure from a fresh instance of each of our builds.
    pub fn each_build<T>(
        &self,
        mut figure: impl FnMut(Ours) -> Result<T>,
    ) -> Result<BTreeMap<Tool, T>> {
        let builds = self.tools.iter().filter(|tool| tool.is_ours());
        builds.map(|&build| Ok((build, figure(Ours::of_build(build)?)?))).collect()
    }

    pub fn compare(&mut self, measure: &str, unit: Unit, figures: &Figures, target: Target) {
        let cell = |tool| figures.get(tool).map_or("–".into(), |&figure| unit.show(figure));
        let cells = self.tools.iter().map(|tool| (tool.name(), cell(tool)));
        let cells: Vec<_> = cells.chain([("Target", verdict(unit, figures, target))]).collect();
        self.row(measure, &cells);
        if figures.keys().any(|tool| tool.is_peer()) && !matches!(unit, Unit::Count) {
            self.comparisons.push((measure.into(), figures.clone()));
        }
    }

    pub fn ours(&mut self, measure: &str, unit: Unit, figure: f64, target: Target) {
        self.compare(measure, unit, &[(Tool::Ours, figure)].into(), target);
    }

    /// Each cell comes with the name of its column. Other columns begin another table.
    pub fn row(&mut self, measure: &str, cells: &[(&str, String)]) {
        let header: String = cells.iter().map(|(name, _)| format!(" {name} |")).collect();
        if header != self.header {
            println!("\n| Measure |{header}\n|{}", " --- |".repeat(cells.len() + 1));
            self.header = header;
        }
        let row: String = cells.iter().map(|(_, cell)| format!(" {cell} |")).collect();
        println!("| {measure} |{row}");
    }
}

fn verdict(unit: Unit, figures: &Figures, target: Target) -> String {
    let ours = figures[&Tool::Ours];
    let word = |met| if met { "met" } else { "**missed**" };
    match target {
        Target::None => String::new(),
        Target::AtMost(limit) => format!("{limit}{}: {}", suffix(unit), word(ours <= limit)),
        Target::AtLeast(limit) => format!("{limit}{}: {}", suffix(unit), word(ours >= limit)),
        Target::Times(times, peer) => match figures.get(&peer).map(|theirs| ours / theirs) {
            Some(ratio) => {
                format!("{times}x {}: {} ({ratio:.2}x)", peer.name(), word(ratio <= times))
            }
            None => format!("{times}x {}, which is absent", peer.name()),
        },
    }
}

fn suffix(unit: Unit) -> String {
    unit.show(0.0).trim_start_matches(['0', '.']).into()
}

pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}

/// In milliseconds.
pub fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let started = Instant::now();
    work().map(|_| milliseconds(started.elapsed()))
}

/// With a spinning thread for each core.
pub fn with_busy_cores<T>(work: impl FnOnce() -> T) -> T {
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(2, usize::from) {
            scope.spawn(|| {
                while !done.load(Ordering::Relaxed) {
                    std::hint::spin_loop()
                }
            });
        }
        let result = work();
        done.store(true, Ordering::Relaxed);
        result
    })
}

pub fn percentile(mut samples: Vec<f64>, percent: usize) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() * percent / 100]
}

/// Takes one sample of each tool in each round, starting with another each time, so that a slow
/// spell of the machine hits them alike.
pub fn interleave(
    drivers: &mut [Box<dyn Driver>],
    rounds: usize,
    percent: usize,
    mut sample: impl FnMut(&mut dyn Driver, usize) -> Result<f64>,
) -> Result<Figures> {
    let mut samples = vec![Vec::new(); drivers.len()];
    for round in 0..rounds {
        for turn in 0..drivers.len() {
            let index = (round + turn) % drivers.len();
            let tool = drivers[index].tool();
            samples[index].push(sample(&mut *drivers[index], round).context(tool.name())?);
        }
    }
    let figures = samples.into_iter().map(|samples| percentile(samples, percent));
    Ok(drivers.iter().map(|driver| driver.tool()).zip(figures).collect())
}

/// One figure from each tool.
pub fn each(
    drivers: &mut [Box<dyn Driver>],
    mut figure: impl FnMut(&mut dyn Driver) -> Result<f64>,
) -> Result<Figures> {
    interleave(drivers, 1, 0, |driver, _| figure(driver))
}

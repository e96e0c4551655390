//! Times the release binary beside its peers: `cargo bench --bench speed [-- GROUP…]`.
//!
//! docs/performance.md has the method. It reads /proc, so it runs on Linux only.

mod calls;
mod chart;
#[path = "../../tests/corpus/mod.rs"]
mod corpus;
mod drivers;
mod explore;
mod floods;
mod growth;
mod libraries;
mod mutation;
mod pictures;
mod process;
mod real_apps;
mod scripts;
mod sessions;
mod supervision;
mod table;
mod waits;

use anyhow::{Result, bail};

use self::table::Table;

type Group = fn(&mut Table) -> Result<()>;

const GROUPS: &[(&str, Group)] = &[
    ("text", calls::text),
    ("exec", calls::exec),
    ("wake", calls::wake),
    ("wait-any", supervision::wait_any),
    ("press", calls::press),
    ("event-loops", waits::event_loops),
    ("open", calls::open),
    ("flood", floods::cat),
    ("pending-wait", floods::with_pending_wait),
    ("masking", floods::masking),
    ("idle", sessions::idle),
    ("scrollback", sessions::scrollback),
    ("neighbour", floods::neighbour),
    ("thousand", sessions::thousand),
    ("batch", scripts::batch),
    ("tests", scripts::tests),
    ("libraries", libraries::run),
    ("compiled-libraries", libraries::compiled),
    ("examples", scripts::examples),
    ("explore", explore::speed),
    ("faults", explore::faults),
    ("pictures", pictures::run),
    ("growth", growth::run),
];

/// These run only when they are named.
const LONG_GROUPS: &[(&str, Group)] = &[
    ("four-thousand", sessions::four_thousand),
    ("explore-apps", real_apps::run),
    ("mutation", mutation::faults),
    ("mutation-clean", mutation::clean),
    ("corpus", waits::idle),
    ("corpus-busy", waits::busy),
    ("corpus-counters", waits::on_counters),
    ("corpus-no-kernel", waits::without_kernel),
    ("corpus-silence", waits::silence),
    ("corpus-evidence", waits::save_evidence),
];

fn main() -> Result<()> {
    // Cargo passes flags of its own.
    let wanted: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let names: Vec<_> = GROUPS.iter().chain(LONG_GROUPS).map(|&(name, _)| name).collect();
    if let Some(unknown) = wanted.iter().find(|word| !names.contains(&word.as_str())) {
        bail!("no group '{unknown}'; there are {}", names.join(", "));
    }
    let mut table = Table::new(&drivers::present()?);
    for (name, group) in GROUPS.iter().chain(LONG_GROUPS.iter().filter(|_| !wanted.is_empty())) {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            group(&mut table)?;
        }
    }
    if let Some(path) = std::env::var_os("SHELL_USE_BENCH_CHART") {
        std::fs::write(path, chart::svg(&table.comparisons))?;
    }
    Ok(())
}

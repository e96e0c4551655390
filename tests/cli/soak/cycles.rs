//! Open, exec and close from many clients at once, and what that leaves in the daemon.

use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::harness::Sandbox;

const CLIENTS: usize = 50;

/// Panics at a wrong answer. Each cycle's output and exit code are its own.
pub fn run(su: &Sandbox, cycles: Range<usize>) {
    let next = AtomicUsize::new(cycles.start);
    let client = || {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for n in numbers.take_while(|n| cycles.contains(n)) {
            let (name, number) = (format!("s{n}"), format!("N={n}"));
            let call = |args: &[&str]| su.json(&[&["--session", &name], args].concat());
            let opened = call(&["open", "--shell", "bash", "--no-rc", "--env", &number]);
            assert_eq!(opened["data"]["ready"], true, "{name}: {opened}");
            let ran = call(&["exec", "echo $((N * 3)); (exit $((N % 100)))"]);
            let is_right = ran["data"]["output"] == (n * 3).to_string().as_str()
                && ran["data"]["exit_code"] == n % 100;
            assert!(is_right, "{name}: {ran}");
            assert_eq!(call(&["close"])["ok"], true, "{name}");
        }
    };
    std::thread::scope(|scope| (0..CLIENTS).for_each(|_| drop(scope.spawn(client))));
}

/// What a daemon holds, as Linux tells it.
#[derive(Debug, PartialEq)]
pub struct ResourceUsage {
    pub descriptors: usize,
    pub running_children: usize,
    pub zombies: usize,
    pub scratch_files: usize,
}

fn entries(folder: impl Into<PathBuf>) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder.into()).into_iter().flatten().flatten().map(|entry| entry.path())
}

impl ResourceUsage {
    pub fn of(su: &Sandbox, daemon: u64) -> Self {
        let state_if_child = |process: PathBuf| {
            let stat = fs::read_to_string(process.join("stat")).ok()?;
            let mut fields = stat.rsplit_once(") ")?.1.split(' ');
            let state = fields.next()?.to_owned();
            (fields.next()? == daemon.to_string()).then_some(state)
        };
        let states: Vec<_> = entries("/proc").filter_map(state_if_child).collect();
        let zombies = states.iter().filter(|state| *state == "Z").count();
        Self {
            descriptors: entries(format!("/proc/{daemon}/fd")).count(),
            running_children: states.len() - zombies,
            zombies,
            scratch_files: entries(su.home().join("run")).flat_map(entries).count(),
        }
    }

    /// After one shell has come and gone. The daemon's first clients may still be leaving.
    pub fn at_start(su: &Sandbox) -> (u64, Self) {
        let daemon = su.data(&["daemon", "start"])["pid"].as_u64().unwrap();
        run(su, 0..1);
        (daemon, Self::of(su, daemon))
    }

    pub fn are_within(&self, start: &Self) -> bool {
        self.descriptors <= start.descriptors
            && self.scratch_files <= start.scratch_files
            && self.running_children + self.zombies == 0
    }
}

//! A short run of `benches/soak.rs`.

mod cycles;
mod faults;

use self::cycles::ResourceUsage;
use crate::harness::{Sandbox, eventually};

#[test]
fn cycles_from_many_clients_give_right_answers_and_leave_nothing() {
    let su = Sandbox::new();
    let (daemon, start) = ResourceUsage::at_start(&su);
    assert!(start.descriptors > 0 && start.scratch_files > 0, "{start:?}");
    cycles::run(&su, 1..201);
    eventually("the daemon holds no more than at first", || {
        ResourceUsage::of(&su, daemon).are_within(&start)
    });
    assert_eq!(su.ok(&["sessions"]), "no active sessions");
    assert_eq!(su.daemon_log(), "");
}

#[test]
fn faults_at_random_moments_break_no_invariant() {
    let plan = faults::Plan { cycles: 250, cycles_per_fault: 25, has_long_stops: false };
    let Some(report) = faults::run(&plan) else { return };
    let has = |what: &str| report.counts.contains_key(what);
    let faults = ["fault: daemon killed", "fault: disk full", "fault: relay dropped"];
    assert!(
        faults.into_iter().all(has) && has("command: right") && has("command: retried"),
        "{report:?}"
    );
}

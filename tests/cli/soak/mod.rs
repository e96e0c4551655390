//! A short run of `benches/soak.rs`.

mod cycles;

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

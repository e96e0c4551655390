//! Drives the real binary, with a home and a daemon of its own for each test.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux uses every helper"))]

// Takes the place of the built-in `#[test]` in every module.
#[macro_use]
extern crate test_attribute;

mod docs;
mod everywhere;
mod harness;
mod helpers;
#[cfg(target_os = "linux")]
mod hosts;
mod suite;

// These need `sh` and its tools.
#[cfg(unix)]
mod assertions;
#[cfg(unix)]
mod daemon;
#[cfg(unix)]
mod generated;
#[cfg(unix)]
mod interfaces;
#[cfg(unix)]
mod media;
#[cfg(unix)]
mod mounted;
#[cfg(unix)]
mod runner;
#[cfg(unix)]
mod scripting;
#[cfg(unix)]
mod sessions;
#[cfg(unix)]
mod shells;
#[cfg(unix)]
mod terminal;

// These need bubblewrap, /proc, or the kernel's word that a program waits for input.
#[cfg(target_os = "linux")]
mod agent;
#[cfg(target_os = "linux")]
#[path = "../corpus/mod.rs"]
#[allow(dead_code, reason = "the benchmark uses the rest")]
mod corpus;
#[cfg(target_os = "linux")]
mod explore;
#[cfg(target_os = "linux")]
mod soak;
#[cfg(target_os = "linux")]
mod waiting;

fn main() -> std::process::ExitCode {
    suite::run()
}

//! Drives the real binary, with a home and a daemon of its own for each test.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux uses every helper"))]

// Takes the place of the built-in `#[test]` in every module.
#[macro_use]
extern crate test_attribute;

mod architecture;
mod everywhere;
mod harness;
mod mcp_client;
mod suite;

// These need `sh` and its tools.
#[cfg(unix)]
mod browser;
#[cfg(unix)]
mod codegen;
#[cfg(unix)]
mod commands;
#[cfg(unix)]
mod crashes;
#[cfg(unix)]
mod daemon;
#[cfg(target_os = "linux")]
mod demos;
#[cfg(unix)]
mod diffs;
#[cfg(unix)]
mod doctor;
#[cfg(unix)]
mod errors;
#[cfg(unix)]
mod expectations;
#[cfg(unix)]
mod export;
#[cfg(unix)]
mod faults;
#[cfg(unix)]
mod files;
#[cfg(unix)]
mod generated;
#[cfg(unix)]
mod graphemes;
#[cfg(unix)]
mod input;
#[cfg(unix)]
mod limits;
#[cfg(unix)]
mod mcp;
#[cfg(unix)]
mod model_server;
#[cfg(unix)]
mod models;
#[cfg(unix)]
mod monitor;
#[cfg(unix)]
mod mounted;
#[cfg(unix)]
mod once;
#[cfg(unix)]
mod pictures;
#[cfg(unix)]
mod pipelines;
#[cfg(unix)]
mod programs;
#[cfg(unix)]
mod projects;
#[cfg(unix)]
mod recording;
#[cfg(unix)]
mod requests;
#[cfg(unix)]
mod rpc;
#[cfg(unix)]
mod runner;
#[cfg(unix)]
mod screen;
#[cfg(unix)]
mod scripts;
#[cfg(unix)]
mod sessions;
#[cfg(unix)]
mod shells;
#[cfg(unix)]
mod snapshots;
#[cfg(unix)]
mod socket;
#[cfg(unix)]
mod versions;

// These need bubblewrap, /proc, or the kernel's word that a program waits for input.
#[cfg(target_os = "linux")]
mod agent;
#[cfg(target_os = "linux")]
mod callers;
#[cfg(target_os = "linux")]
mod containers;
#[cfg(target_os = "linux")]
#[path = "../corpus/mod.rs"]
#[allow(dead_code, reason = "the benchmark uses the rest")]
mod corpus;
#[cfg(target_os = "linux")]
mod coverage;
#[cfg(target_os = "linux")]
mod daemon_faults;
#[cfg(target_os = "linux")]
mod delivery;
#[cfg(target_os = "linux")]
mod docs;
#[cfg(target_os = "linux")]
mod explore;
#[cfg(target_os = "linux")]
mod explore_guided;
#[cfg(target_os = "linux")]
mod explore_launch;
#[cfg(target_os = "linux")]
mod explore_script;
#[cfg(target_os = "linux")]
mod guides;
#[cfg(target_os = "linux")]
mod jobs;
#[cfg(target_os = "linux")]
mod leftovers;
#[cfg(target_os = "linux")]
mod libraries;
#[cfg(target_os = "linux")]
mod lost_shells;
#[cfg(target_os = "linux")]
mod remote;
#[cfg(target_os = "linux")]
mod replay;
#[cfg(target_os = "linux")]
mod sandbox;
#[cfg(target_os = "linux")]
mod secrets;
#[cfg(target_os = "linux")]
mod soak;
#[cfg(target_os = "linux")]
mod steps;
#[cfg(target_os = "linux")]
mod supervision;
#[cfg(target_os = "linux")]
mod waits;

fn main() -> std::process::ExitCode {
    suite::run()
}

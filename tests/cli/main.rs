//! Drives the real binary, with a home and a daemon of its own for each test.
#![cfg(unix)]

mod browser;
mod codegen;
mod commands;
mod coverage;
mod crashes;
mod daemon;
mod docs;
mod doctor;
mod expectations;
mod explore;
mod export;
mod faults;
mod files;
mod harness;
mod input;
mod limits;
mod mcp;
mod monitor;
mod once;
mod pictures;
mod pipelines;
mod programs;
mod recording;
mod replay;
mod requests;
mod runner;
mod sandbox;
mod screen;
mod scripts;
mod sessions;
mod shells;
mod snapshots;
mod soak;
mod socket;
mod steps;

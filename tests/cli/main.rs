//! Drives the real binary, with a home and a daemon of its own for each test.
#![cfg(unix)]

mod commands;
mod daemon;
mod docs;
mod expectations;
mod export;
mod harness;
mod input;
mod mcp;
mod monitor;
mod once;
mod pictures;
mod programs;
mod recording;
mod screen;
mod sessions;
mod shells;
mod steps;

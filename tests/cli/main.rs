//! Drives the real binary, with a home and a daemon of its own for each test.
#![cfg(unix)]

mod harness;

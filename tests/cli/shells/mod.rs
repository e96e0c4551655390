//! Commands in tracked shells.

pub mod cases;
mod commands;
#[cfg(target_os = "linux")]
mod delivery;
#[cfg(target_os = "linux")]
pub mod jobs;
#[cfg(target_os = "linux")]
mod lost;
mod output;
#[cfg(target_os = "linux")]
pub mod remote;

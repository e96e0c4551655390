//! The ways in besides the command line.

#[cfg(target_os = "linux")]
pub mod libraries;
mod mcp;
mod models;
pub mod rpc;

//! Whose a session is, where it runs, and how it ends.

#[cfg(target_os = "linux")]
mod containers;
#[cfg(target_os = "linux")]
mod leftovers;
mod lifecycle;
mod monitor;
mod once;
mod projects;
#[cfg(target_os = "linux")]
pub mod sandbox;
#[cfg(target_os = "linux")]
pub mod secrets;
#[cfg(target_os = "linux")]
mod stored_secrets;
#[cfg(target_os = "linux")]
mod supervision;

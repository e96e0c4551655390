//! The daemon, its protocol and its surroundings.

#[cfg(target_os = "linux")]
mod callers;
mod doctor;
mod errors;
mod faults;
mod lifecycle;
mod limits;
#[cfg(target_os = "linux")]
mod recovery;
mod requests;
mod versions;

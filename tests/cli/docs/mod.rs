//! The docs are true.

mod architecture;
#[cfg(target_os = "linux")]
mod guides;
#[cfg(target_os = "linux")]
pub mod reference;

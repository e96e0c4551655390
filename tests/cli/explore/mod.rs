//! The explorer.

mod coverage;
pub mod guided;
mod launch;
pub mod random;
mod replay;
mod script;

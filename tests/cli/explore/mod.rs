//! The explorer.

mod coverage;
mod findings;
pub mod guided;
mod launch;
pub mod random;
mod replay;
mod script;

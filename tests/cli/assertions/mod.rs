//! The `expect` verbs.

pub mod crashes;
mod expectations;
mod files;
mod snapshots;

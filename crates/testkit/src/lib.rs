//! What a test has, whoever runs it: its isolation, its verdict on crashes and exits, and its
//! artifacts. The runner, `rpc`, `codegen` and the explorer all use this one.

#[cfg(feature = "artifacts")]
pub mod artifacts;
mod bed;
pub mod crash;
mod environment;
mod failure;
mod project_defaults;
mod redaction;
mod scratch;
mod step_log;

pub use self::bed::{DIR_VARIABLE, TEST_DIR_VARIABLE, TestBed, TestSetup};
pub use self::environment::{CI_VARIABLE, TestEnvironment};
pub use self::failure::{
    Location, SessionFailure, SnapshotMismatch, TestFailure, artifacts_folder_name,
};
pub use self::project_defaults::ProjectDefaults;
pub use self::redaction::Redaction;
pub use self::scratch::ScratchDirs;
pub use self::step_log::{StepEffect, StepLog, StepRecord};

//! The code of the `shell-use` program. **It offers no Rust API**: this library is for the program's
//! own binary, tests and fuzz targets, and any item may change in any release.
//!
//! A module imports only those that are listed after it. See docs/architecture.md.
#![doc(hidden)]

pub mod cli;

mod frontends;

mod llm;
mod verbs;

mod client;

mod engine;

pub mod media;

mod support;

mod sys;
pub mod term;

mod prelude;

pub mod protocol;

//! The code of the `shell-use` program. **It offers no Rust API**: this library is for the program's
//! own binary, and any item may change in any release.
//!
//! A module imports only those that are listed after it. See docs/architecture.md.
#![doc(hidden)]

pub mod cli;

mod frontends;

mod llm;
mod lookups;

use shell_use_verbs::{self as verbs, sandbox};

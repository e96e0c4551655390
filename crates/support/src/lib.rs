//! Small services that several layers need. There is one of each.

pub mod caller_environment;
pub mod container_engine;
pub mod deadline;
pub mod files;
pub mod interrupt;
pub mod logging;
pub mod own_binary;
pub mod paths;
pub mod pattern;
pub mod programs;
pub mod project;
pub mod secrets;
pub mod session_file_name;
pub mod session_markers;
pub mod text;
pub mod tool;
pub mod window_search;
pub mod words;

use shell_use_protocol::{Error, Result};

pub fn random_token() -> Result<String> {
    let token =
        getrandom::u64().map_err(|error| Error::internal(format!("no randomness: {error}")))?;
    Ok(format!("{token:016x}"))
}

pub fn in_ci() -> bool {
    is_on(std::env::var_os("CI"))
}

/// Of a variable that is a switch.
pub fn is_on(value: Option<std::ffi::OsString>) -> bool {
    value.is_some_and(|value| !["", "0", "false"].iter().any(|off| value.eq_ignore_ascii_case(off)))
}

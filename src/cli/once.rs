//! `once` prints one flat JSON object in place of the envelope, whatever happens.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::CommandFactory;
use shell_use_protocol::{OnceReport, Result, to_json};

use super::Cli;
use crate::verbs::{Outcome, print};

pub fn finish(result: Result<OnceReport>) -> ExitCode {
    let failure = result.as_ref().err().map(|error| ExitCode::from(error.kind() as u8));
    let report = result.unwrap_or_else(|error| OnceReport::from(&error));
    let printed = print::result(Ok(Outcome::plain(to_json(report).to_string())), false);
    failure.unwrap_or(printed)
}

/// Whether arguments that do not parse were meant for `once`.
pub fn is_meant(arguments: &[OsString]) -> bool {
    let matches = Cli::command().ignore_errors(true).try_get_matches_from(arguments);
    matches.is_ok_and(|matches| matches.subcommand_name() == Some("once"))
}

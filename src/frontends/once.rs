//! `once`: runs one program to its end, or to its first question, with no daemon and no session.

use std::env;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::Context;
use clap::Args;
use shell_use_client::Endpoint;
use shell_use_engine::LocalEngine;
use shell_use_protocol::{Caller, Error, OnceReport, Result, RunOnce, millis};
use shell_use_support::caller_environment::CallerEnvironment;
use shell_use_support::paths::Home;
use shell_use_support::{interrupt, secrets};
use shell_use_sys as sys;

use crate::verbs::{SessionDefaults, SessionOptions};

#[derive(Debug, Args)]
pub struct Once {
    /// End the program after this many seconds
    #[arg(short, long, value_name = "SECONDS", default_value = "5", value_parser = parse_seconds)]
    timeout: Duration,
    /// Pass standard input on to the program
    #[arg(long)]
    stdin: bool,
    /// The program and its arguments; options after its name are its own
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

fn parse_seconds(text: &str) -> Result<Duration> {
    let seconds = text.parse::<f64>().ok().filter(|&seconds| seconds > 0.0);
    seconds
        .map(|seconds| millis((seconds * 1000.0).ceil() as u64))
        .ok_or(Error::usage("expected a number of seconds above 0"))
}

impl Once {
    pub fn run(self) -> Result<OnceReport> {
        let environment = SessionOptions::default()
            .environment(&CallerEnvironment::default(), &SessionDefaults::default())?;
        let caller = Caller { secrets: secrets::listed_in_environment()?, ..Caller::default() };
        if self.stdin && (io::stdin().is_terminal() || !sys::SPLITS_STREAMS) {
            return Err(Error::usage(
                "--stdin needs a pipe or a file, and is not supported on Windows",
            ));
        }
        sys::adopt_orphans().context("cannot watch the program's children")?;
        // No session is opened, so nothing is written to this home.
        let engine = LocalEngine::new(Home::at(env::temp_dir()));
        let interrupted = engine.clone();
        interrupt::on_termination(move || drop(interrupted.end()))
            .context("cannot catch signals")?;
        let request = RunOnce {
            command: self.command,
            environment,
            inherits_stdin: self.stdin,
            timeout: self.timeout,
        };
        let mut report = Endpoint::Local(engine).client().send_starting(&caller, request)?;
        if !self.stdin && sys::has_piped_input() {
            report.message += "; piped input was not passed on (add --stdin to pass it)";
        }
        Ok(report)
    }
}

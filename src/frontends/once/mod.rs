//! `once`: runs one program to its end, or to its first question, with no daemon and no session.

mod supervisor;

use std::ffi::OsString;
use std::io;
use std::io::IsTerminal;
use std::time::Duration;

use clap::Args;
use shell_use_protocol::{Error, Launch, Result, millis};
use shell_use_support::programs::find_program;
use shell_use_support::secrets::{self, Secrets};
use shell_use_sys as sys;

pub use self::supervisor::OnceReport;
use crate::verbs::SessionOptions;

#[derive(Debug, Args)]
pub struct Once {
    /// End the program after this many seconds
    #[arg(short, long, value_name = "SECONDS", default_value = "5", value_parser = parse_seconds)]
    timeout: Duration,
    /// Pass standard input on to the program
    #[arg(long)]
    stdin: bool,
    /// The program and its arguments; options after its name go to the program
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
        let environment = SessionOptions::default().environment(&Default::default())?;
        let executable = find_program(&self.command[0], &environment)?;
        let secrets = Secrets::new(&secrets::listed_in_environment()?)?;
        if self.stdin && (io::stdin().is_terminal() || !sys::SPLITS_STREAMS) {
            return Err(Error::usage(
                "--stdin needs a pipe or a file, and is not supported on Windows",
            ));
        }
        let launch = Launch {
            executable,
            argv: self.command,
            environment,
            starts_paused: false,
            inherits_stdin: self.stdin,
        };
        let mut report = supervisor::run(&launch, self.timeout, &secrets)?;
        if !self.stdin && sys::has_piped_input() {
            report.message += "; piped input was not passed on (add --stdin to pass it)";
        }
        Ok(report)
    }
}

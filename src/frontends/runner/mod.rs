//! `test`: runs `.su` files as tests. Each attempt has a process, a daemon and folders of its own.

mod account;
mod artifacts;
mod discovery;
mod environment;
mod job;
mod options;
mod plan;
mod pool;
mod report;
mod scratch;
mod snapshots;
mod steps;
mod trace;
mod worker;
mod workers;

use std::fs::{self, File};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Context as _;

pub use self::environment::{CI_VARIABLE, Environment};
pub use self::options::Options;
use self::pool::Pool;
use self::report::{Console, Summary, json, junit};
pub use self::scratch::Scratch;
pub use self::worker::{TEST_DIR_VARIABLE, work};
use self::workers::Workers;
use crate::frontends::script::Grammar;
use crate::protocol::{Error, Result};
use crate::support::interrupt;
use crate::verbs::{Globals, print};

pub const WORKER_VERB: &str = "test-worker";

pub fn run(options: &Options, globals: &Globals, grammar: Grammar) -> ExitCode {
    run_suite(options, globals.json, grammar)
        .unwrap_or_else(|error| print::result(Err(error), globals.json))
}

fn run_suite(options: &Options, as_json: bool, grammar: Grammar) -> Result<ExitCode> {
    let started = Instant::now();
    let suite = discovery::discover(options, grammar)?;
    let cases = plan::cases(&suite.tests, options)?;
    if options.list {
        return Ok(print::result(Ok(json::list(&cases)), as_json));
    }
    let environment = Environment::new(options)?;
    if let Some(folder) = &options.artifacts {
        fs::create_dir_all(folder).map_err(|error| cannot_write(folder, &error))?;
    }
    // Now, so that a bad path costs no run, and a killed run leaves no older report.
    let junit_file = options.junit.as_deref().map(create).transpose()?;
    let workers = Arc::new(Workers::new(environment));
    let interrupted = workers.clone();
    interrupt::on_termination(move || interrupted.interrupt()).context("cannot catch Ctrl+C")?;

    let console = Console::new(cases.len(), as_json);
    let results = Pool::new(&cases, options, &workers, &console).run();
    let summary = Summary {
        unused_snapshots: snapshots::unused(&suite, &results, options),
        results,
        duration: started.elapsed(),
        interrupted: workers.was_interrupted(),
    };
    console.conclude(&summary);
    if let Some((file, path)) = junit_file.zip(options.junit.as_deref()) {
        junit::write(&summary, file).with_context(|| format!("cannot write {}", path.display()))?;
    }
    let verdict = json::verdict(&summary);
    let code = match as_json {
        true => print::result(verdict, true),
        false => ExitCode::from(verdict.map_or_else(|error| error.kind() as u8, |_| 0)),
    };
    Ok(if summary.interrupted { interrupt::EXIT_CODE.into() } else { code })
}

fn create(path: &Path) -> Result<File> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| File::create(path)).map_err(|error| cannot_write(path, &error))
}

fn cannot_write(path: &Path, cause: &std::io::Error) -> Error {
    Error::usage(format!("cannot write {}: {cause}", path.display()))
}

//! `explore`: finds crashes in a terminal app, and shrinks each to a test.

mod action;
mod app;
mod config;
mod controls;
mod coverage;
mod finding;
mod findings;
mod folder;
mod job;
mod lines;
mod progress;
mod record;
pub mod replay;
mod reproduce;
mod run;
mod screen;
mod settings;
mod shrink;
mod strategy;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::thread;

use anyhow::Context as _;
use clap::Args;
use serde_json::json;

use self::app::App;
use self::config::Config;
use self::job::Job;
pub use self::lines::{Language, Tool};
use self::record::{Outcome as End, Summary};
use self::run::Run;
use self::settings::Settings;
use crate::error::{Error, Result};
use crate::verbs::{Context, Globals, Outcome, parse_variable, print};
use crate::{crash, files, interrupt, sandbox};

/// Larger inputs are not searched for reports.
const MAX_SEARCHED_BYTES: u64 = 4 << 20;

#[derive(Debug, Args)]
pub struct Options {
    /// Take the settings from this TOML file; options win over it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Write a commented explore.toml, or the --config file, and stop
    #[arg(long)]
    init: bool,
    /// Set a variable in the app's environment, which is otherwise clean
    #[arg(long = "env", value_name = "KEY=VALUE", value_parser = parse_variable)]
    variables: Vec<(String, String)>,
    #[command(flatten)]
    given: Config,
}

pub fn run(options: Options, globals: &Globals) -> ExitCode {
    let Options { config, init, variables, mut given } = options;
    given.env.extend(variables);
    if init {
        let path = config.unwrap_or(config::DEFAULT_FILE.into());
        let outcome = |()| {
            let path = path.display().to_string();
            Outcome { data: Some(json!({ "path": path })), plain: Some(path), ..Outcome::default() }
        };
        return print::result(given.write_template(&path).map(outcome), globals.json);
    }
    let file = config.map(|path| Config::read(&path)).transpose();
    let settings = file.and_then(|file| Settings::new(given.over(file.unwrap_or_default())));
    match settings.and_then(|settings| explore(settings, globals)) {
        Ok((summary, folder)) => report(&summary, &folder, globals.json),
        Err(error) => print::result(Err(error), globals.json),
    }
}

fn report(summary: &Summary, folder: &Path, json: bool) -> ExitCode {
    let (mut data, text) = (json!(summary), progress::report(summary, folder));
    data["path"] = folder.display().to_string().into();
    let printed = match summary.findings.len() {
        count @ 1.. if json => {
            print::result(Err(Error::assertion(format!("findings: {count}")).with_data(data)), true)
        }
        _ => print::result(
            Ok(Outcome { data: Some(data), plain: Some(text), ..Outcome::default() }),
            json,
        ),
    };
    match summary.outcome {
        _ if !summary.findings.is_empty() => ExitCode::FAILURE,
        End::Interrupted => interrupt::EXIT_CODE.into(),
        _ => printed,
    }
}

/// The sessions are the run's own, and can be watched as `job1@explore-PID`.
fn context(globals: &Globals, job: u64) -> Result<Context> {
    let mut context = globals.context()?;
    context.preset.run = Some(format!("explore-{}", std::process::id()));
    context.to.session = context.preset.session(format!("job{}", job + 1).parse()?)?;
    Ok(context)
}

fn explore(settings: Settings, globals: &Globals) -> Result<(Summary, PathBuf)> {
    let (launch, quoted) = (settings.launch_words(None), quoted_reports(&settings)?);
    let app = |job| Ok(App::new(context(globals, job)?, launch.clone(), quoted.clone()));
    let apps: Vec<_> = (0..settings.jobs).map(app).collect::<Result<_>>()?;
    let run = Arc::new(Run::begin(settings)?);
    let (interrupted, mut closer) = (run.clone(), context(globals, 0)?);
    let stop = move || {
        interrupted.interrupt();
        // This ends whatever the jobs are waiting for.
        closer.close_own_sessions().ok();
    };
    interrupt::on_termination(stop).context("cannot catch signals")?;
    let failure = thread::scope(|scope| {
        let run = &*run;
        let start = |(number, app)| {
            scope.spawn(move || {
                let failure =
                    Job::new(run, number, app).run().err().filter(|_| !run.is_interrupted());
                failure.inspect(|_| run.interrupt())
            })
        };
        let jobs: Vec<_> = (0..).zip(apps).map(start).collect();
        let failures = jobs
            .into_iter()
            .map(|job| job.join().unwrap_or(Some(Error::internal("a job has failed"))));
        failures.flatten().reduce(|first, _| first)
    });
    let outcome = match &failure {
        Some(_) => End::Failed,
        None if run.is_interrupted() => End::Interrupted,
        None => End::Completed,
    };
    let summary = run.end(outcome, failure.as_ref().map(|error| error.message.clone()));
    failure.map_or(summary, Err).map(|summary| (summary, run.path.clone()))
}

fn quoted_reports(settings: &Settings) -> Result<Vec<String>> {
    let texts = sandbox::files_in(&settings.inputs)?
        .into_iter()
        .filter(|(entry, _)| entry.path().is_file());
    let texts = texts.flat_map(|(entry, _)| files::read_text(entry.path(), MAX_SEARCHED_BYTES));
    Ok(texts.flat_map(|text| crash::causes_in(&text)).collect())
}

//! `explore`: finds crashes in a terminal app, and shrinks each to a test.

mod action;
mod app;
mod build;
mod clock;
mod config;
mod controls;
mod coverage;
mod failed_exits;
mod finding_script;
mod findings;
mod folder;
mod job;
mod launch_spec;
mod line_coverage;
mod llm;
mod progress;
mod record;
pub mod replay;
mod report;
mod reproduce;
mod run;
mod screen;
mod screen_rules;
mod settings;
mod shared_llm;
mod shrink;
mod strategy;
mod suite;
mod vocabulary;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::thread;

use anyhow::Context as _;
use clap::Args;
use serde_json::json;
use shell_use_protocol::{Code, Error, Result};
use shell_use_support::{files, interrupt};

use self::app::App;
use self::config::Config;
pub use self::config::Language;
use self::job::ExploreJob;
pub use self::line_coverage::CoverageTool;
use self::record::{RunOutcome, RunSummary};
use self::run::ExploreRun;
use self::settings::RunSettings;
use self::shared_llm::SharedLlm;
use crate::llm::ApiKeys;
use crate::verbs::inputs::InputList;
use crate::verbs::{Context, Globals, Outcome, SessionNames, parse_variable, print};
use shell_use_testkit::crash;

/// Larger inputs are not searched for reports.
const MAX_SEARCHED_BYTES: u64 = 4 << 20;

#[derive(Debug, Args)]
pub struct ExploreOptions {
    /// Read settings from this TOML file; command-line options override it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Write a commented settings file (explore.toml, or the --config file), and exit
    #[arg(long)]
    init: bool,
    /// Set a variable in the app's environment, which is otherwise clean
    #[arg(long = "env", value_name = "KEY=VALUE", value_parser = parse_variable)]
    variables: Vec<(String, String)>,
    #[command(flatten)]
    given: Config,
}

pub fn run(options: ExploreOptions, globals: &Globals) -> ExitCode {
    let keys = ApiKeys::take();
    let ExploreOptions { config, init, variables, mut given } = options;
    given.env.extend(variables);
    if init {
        let path = config.unwrap_or(config::DEFAULT_FILE.into());
        let name = path.display().to_string();
        let outcome = Outcome::data(json!({ "path": name })).with_plain(name);
        return print::result(given.write_template(&path).map(|()| outcome), globals.json);
    }
    let explored = prepare(config, given, keys, globals).and_then(|prepared| match prepared {
        Some((settings, llm)) => explore(settings, llm, globals),
        None => Ok(interrupt::EXIT_CODE.into()),
    });
    explored.unwrap_or_else(|error| print::result(Err(error), globals.json))
}

/// `None` if it is interrupted.
fn prepare(
    file: Option<PathBuf>,
    given: Config,
    keys: ApiKeys,
    globals: &Globals,
) -> Result<Option<(RunSettings, Option<Arc<SharedLlm>>)>> {
    let file = file.map(|path| Config::read(&path)).transpose()?;
    let mut config = given.clone().over(file.unwrap_or_default());
    config.check_model_options(&given)?;
    let llm = config.needs_model().then(|| SharedLlm::new(&mut config, keys).map(Arc::new));
    let llm = llm.transpose()?;
    if let Some(llm) = llm.as_ref().filter(|_| given.model.base_url.is_none()) {
        llm.require_consent_to_url()?;
    }
    config.out.iter().try_for_each(|out| folder::check_unused(out))?;
    if config.build {
        build::with_coverage(&mut config)?;
    }
    if let Some(file) = config.dockerfile.clone() {
        config.dockerfile_text = Some(files::read_text(&file, MAX_SEARCHED_BYTES)?);
        let source = config.source.clone().unwrap_or(file.with_file_name("."));
        build::image(&mut config, &file, &source)?;
    } else if let Some(llm) = llm.as_ref().filter(|_| config.needs_dockerfile()) {
        llm::dockerfile::write_and_build(&mut config, llm)?;
    }
    match llm {
        Some(llm) if config.needs_launch() => {
            // Before any token is spent.
            RunSettings::without_app(&mut config)?;
            let settings = llm::launch::discover(config, &llm, &|| context(globals, 0))?;
            Ok(settings.map(|settings| (settings, Some(llm))))
        }
        llm => Ok(Some((RunSettings::new(config)?, llm))),
    }
}

/// What was found before a failure is still reported.
fn report(summary: &RunSummary, folder: &Path, failure: Option<Error>, json: bool) -> ExitCode {
    let (mut data, text) = (json!(summary), report::text(summary, folder));
    data["path"] = folder.display().to_string().into();
    if let Some(failure) = failure {
        if !json {
            print::result(Ok(Outcome::plain(text)), false);
        }
        return print::result(Err(failure.with_report(data)), json);
    }
    let result = match summary.findings.len() {
        n @ 1.. if json => Err(Code::Crashed.error(format!("findings: {n}")).with_report(data)),
        _ => Ok(Outcome::data(data).with_plain(text)),
    };
    let printed = print::result(result, json);
    match summary.outcome {
        _ if !summary.findings.is_empty() => ExitCode::FAILURE,
        RunOutcome::Interrupted => interrupt::EXIT_CODE.into(),
        _ => printed,
    }
}

/// The sessions are the run's own, and can be watched as `job1@explore-PID`.
fn context(globals: &Globals, job: u64) -> Result<Context> {
    let mut context = globals.front_end_context()?;
    context.names = SessionNames::of_run(format!("explore-{}", std::process::id()));
    context.caller.session = context.names.session(format!("job{}", job + 1).parse()?)?;
    Ok(context)
}

/// Closing the sessions ends whatever the jobs are waiting for.
fn on_interrupt(mut context: Context, stop: impl FnOnce() + Send + 'static) -> Result<()> {
    let handler = move || {
        stop();
        context.close_own_sessions().ok();
    };
    Ok(interrupt::on_termination(handler).context("cannot catch signals")?)
}

fn explore(
    settings: RunSettings,
    llm: Option<Arc<SharedLlm>>,
    globals: &Globals,
) -> Result<ExitCode> {
    let quoted = quoted_reports(&settings)?;
    let app = |job| Ok(App::new(context(globals, job)?, &settings, quoted.clone()));
    let apps: Vec<_> = (0..settings.jobs).map(app).collect::<Result<_>>()?;
    let run = Arc::new(ExploreRun::begin(settings, llm)?);
    let interrupted = run.clone();
    on_interrupt(context(globals, 0)?, move || interrupted.interrupt())?;
    if run.llm.as_ref().is_some_and(|llm| llm.is_interrupted()) {
        run.interrupt();
    }
    let failure = thread::scope(|scope| {
        let run = &*run;
        let start = |(number, app)| {
            scope.spawn(move || {
                let failure =
                    ExploreJob::new(run, number, app).run().err().filter(|_| !run.is_interrupted());
                failure.inspect(|_| run.interrupt())
            })
        };
        let jobs: Vec<_> = (0..).zip(apps).map(start).collect();
        let failures = jobs
            .into_iter()
            .map(|job| job.join().unwrap_or(Some(Error::internal("a job has failed"))));
        failures.flatten().reduce(|first, _| first)
    });
    let model_failure = failure.is_none().then(|| run.model_failure()).flatten();
    let any = failure.as_ref().or(model_failure.as_ref());
    let outcome = match any {
        Some(_) => RunOutcome::Failed,
        None if run.is_interrupted() => RunOutcome::Interrupted,
        None => RunOutcome::Completed,
    };
    let summary = run.end(outcome, any.map(|error| error.message.clone()));
    match (summary, failure) {
        (Ok(summary), Some(failure)) if summary.findings.is_empty() => Err(failure),
        (Ok(summary), failure) => {
            Ok(report(&summary, &run.path, failure.or(model_failure), globals.json))
        }
        (Err(error), failure) => Err(failure.unwrap_or(error)),
    }
}

fn quoted_reports(settings: &RunSettings) -> Result<Vec<String>> {
    let entries = InputList::of(&settings.inputs)?.entries;
    let paths = entries.iter().map(|entry| &entry.original).filter(|path| path.is_file());
    let texts = paths.flat_map(|path| files::read_text(path, MAX_SEARCHED_BYTES));
    Ok(texts.flat_map(|text| crash::causes_in(&text)).collect())
}

//! `explore`: finds crashes in a terminal app, and shrinks each to a test.

mod action;
mod app;
mod config;
mod controls;
mod coverage;
mod finding;
mod findings;
mod folder;
mod guide;
mod job;
mod line_coverage;
mod llm;
mod progress;
mod record;
pub mod replay;
mod report;
mod reproduce;
mod run;
mod screen;
mod settings;
mod shrink;
mod sighting;
mod strategy;
mod suite;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::thread;

use anyhow::Context as _;
use clap::Args;
use serde_json::json;

use self::app::App;
use self::config::Config;
pub use self::config::Language;
use self::guide::Guide;
use self::job::Job;
pub use self::line_coverage::CoverageTool;
use self::record::{Outcome as End, Summary};
use self::run::Run;
use self::settings::Settings;
use crate::llm::ApiKeys;
use crate::protocol::{Code, Error, Result};
use crate::support::{files, interrupt};
use crate::verbs::{Context, Globals, Outcome, crash, parse_variable, print, sandbox};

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
    let keys = ApiKeys::take();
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
    match prepare(config, given, keys, globals)
        .and_then(|ready| ready.map(|ready| explore(ready, globals)).transpose())
    {
        Ok(Some(ended)) => report(ended, globals.json),
        Ok(None) => interrupt::EXIT_CODE.into(),
        Err(error) => print::result(Err(error), globals.json),
    }
}

type Ready = (Settings, Option<Arc<Guide>>);

/// `None` if it is interrupted.
fn prepare(
    file: Option<PathBuf>,
    given: Config,
    keys: ApiKeys,
    globals: &Globals,
) -> Result<Option<Ready>> {
    let file = file.map(|path| Config::read(&path)).transpose()?;
    let mut config = given.clone().over(file.unwrap_or_default());
    config.check_model_options(&given)?;
    let guide = config.needs_model().then(|| Guide::new(&mut config, keys).map(Arc::new));
    match guide.transpose()? {
        Some(guide) if config.needs_launch() => {
            // Before any token is spent.
            Settings::without_app(&mut config)?;
            config.out.iter().try_for_each(|out| folder::check_unused(out))?;
            let settings = llm::launch::work_out(config, &guide, &|| context(globals, 0))?;
            Ok(settings.map(|settings| (settings, Some(guide))))
        }
        guide => Ok(Some((Settings::new(config)?, guide))),
    }
}

struct Ended {
    summary: Summary,
    folder: PathBuf,
    /// The model's, which takes nothing from what was found before it.
    failure: Option<Error>,
}

fn report(Ended { summary, folder, failure }: Ended, json: bool) -> ExitCode {
    let (summary, folder) = (&summary, &folder);
    let (mut data, text) = (json!(summary), report::text(summary, folder));
    data["path"] = folder.display().to_string().into();
    if let Some(failure) = failure {
        if !json {
            print::result(Ok(Outcome::plain(text)), false);
        }
        return print::result(Err(failure.with_report(data)), json);
    }
    let printed = match summary.findings.len() {
        count @ 1.. if json => print::result(
            Err(Code::NotMet.error(format!("findings: {count}")).with_report(data)),
            true,
        ),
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
    context.caller.session = context.preset.session(format!("job{}", job + 1).parse()?)?;
    Ok(context)
}

fn explore((settings, guide): Ready, globals: &Globals) -> Result<Ended> {
    let (launch, quoted) = (settings.launch_words(None), quoted_reports(&settings)?);
    let app = |job| Ok(App::new(context(globals, job)?, launch.clone(), quoted.clone()));
    let apps: Vec<_> = (0..settings.jobs).map(app).collect::<Result<_>>()?;
    let run = Arc::new(Run::begin(settings, guide)?);
    let (interrupted, mut closer) = (run.clone(), context(globals, 0)?);
    let stop = move || {
        interrupted.interrupt();
        // This ends whatever the jobs are waiting for.
        closer.close_own_sessions().ok();
    };
    interrupt::on_termination(stop).context("cannot catch signals")?;
    if run.guide.as_ref().is_some_and(|guide| guide.is_interrupted()) {
        run.interrupt();
    }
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
    let of_model = failure.is_none().then(|| run.model_failure()).flatten();
    let any = failure.as_ref().or(of_model.as_ref());
    let outcome = match any {
        Some(_) => End::Failed,
        None if run.is_interrupted() => End::Interrupted,
        None => End::Completed,
    };
    let summary = run.end(outcome, any.map(|error| error.message.clone()));
    let summary = failure.map_or(summary, Err)?;
    Ok(Ended { summary, folder: run.path.clone(), failure: of_model })
}

fn quoted_reports(settings: &Settings) -> Result<Vec<String>> {
    let texts = sandbox::files_in(&settings.inputs)?
        .into_iter()
        .filter(|(entry, _)| entry.path().is_file());
    let texts = texts.flat_map(|(entry, _)| files::read_text(entry.path(), MAX_SEARCHED_BYTES));
    Ok(texts.flat_map(|text| crash::causes_in(&text)).collect())
}

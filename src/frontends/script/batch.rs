//! `batch`: runs a script, and prints each step's result as a call of its own would.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context as _;
use clap::Args;
use parking_lot::Mutex;
use serde_json::{Map, json};
use shell_use_protocol::{AddMarker, Code, Result};
use shell_use_testkit::DIR_VARIABLE;

use super::pipeline::{Pipeline, PipelineOptions};
use super::{Grammar, Observer, Script, Step, StepFailure, StepKind};
use crate::verbs::{Context, Globals, Outcome, print};

#[derive(Debug, Args)]
pub struct BatchOptions {
    /// The script [default: -, which is standard input]
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,
    #[command(flatten)]
    pub(super) pipeline: PipelineOptions,
}

impl BatchOptions {
    pub(super) fn file(&self) -> Option<&Path> {
        self.file.as_deref().filter(|&file| file != Path::new("-"))
    }
}

pub fn run(options: BatchOptions, globals: &Globals, grammar: Grammar) -> ExitCode {
    let result = read(&options, grammar).and_then(|steps| run_steps(options, globals, &steps));
    result.unwrap_or_else(|error| print::result(Err(error), globals.json))
}

fn read(options: &BatchOptions, grammar: Grammar) -> Result<Vec<Step>> {
    if let Some(file) = options.file() {
        return Script::read(file, grammar)?.without_tests();
    }
    let steps = Script::from_stdin(grammar)?.without_tests()?;
    let error = Code::InvalidScript
        .error("this step cannot read standard input, because the script itself comes from there");
    match steps.iter().find(|step| step.uses_stdin()) {
        Some(step) => Err(step.location.prefix(error)),
        None => Ok(steps),
    }
}

fn run_steps(mut options: BatchOptions, globals: &Globals, steps: &[Step]) -> Result<ExitCode> {
    let mut context = globals.front_end_context()?;
    context.prints_bytes = !globals.json && !steps.iter().any(|step| step.globals.json);
    let script = std::path::absolute(options.file().unwrap_or(Path::new("-")));
    let script = script.context("cannot tell the current directory")?;
    context.defaults.env.extend(script.parent().map(|folder| (DIR_VARIABLE, folder.into())));

    let is_stage = |step: &Step| step.stage().is_some();
    let (setup, stages) = steps.split_at(steps.iter().position(is_stage).unwrap_or(steps.len()));
    let stages: Vec<_> = stages.chunk_by(|_, next| !is_stage(next)).collect();
    let names: Vec<_> = stages.iter().filter_map(|stage| stage[0].stage()).collect();
    if let Some(id) = options.pipeline.make_id() {
        print::show(
            Ok(Outcome::data(json!({ "id": id })).with_plain(id)),
            globals.json.then(Map::new),
        )?;
    }
    let pipeline = Pipeline::enter(options.pipeline, &names, &mut context)?;
    let finished = pipeline.as_ref().map_or(Some(0), |run| run.lock().folder.finished_stages());
    let mut printer =
        StepPrinter { json: globals.json, stage: None, pipeline: pipeline.as_deref() };

    let mut run_all = || {
        let Some(finished) = finished else { return Ok(()) };
        super::run(setup, &mut context, &mut printer)?;
        for (index, (stage, &name)) in stages.iter().zip(&names).enumerate() {
            let done = if index < finished { ", already done" } else { "" };
            print::progress(&format!("stage {}/{}: {name}{done}", index + 1, names.len()));
            if index >= finished {
                let fail = |error| stage[0].failure(error);
                pipeline
                    .iter()
                    .try_for_each(|run| run.lock().begin_stage(index, name))
                    .map_err(fail)?;
                super::run(stage, &mut context, &mut printer)?;
                pipeline
                    .iter()
                    .try_for_each(|run| run.lock().folder.record_stage(name))
                    .map_err(fail)?;
            }
        }
        Ok(())
    };
    let result = run_all();
    let closed = pipeline.iter().try_for_each(|run| run.lock().leave(result.is_ok()));
    let Err(StepFailure(step, error)) = result else { return closed.map(|()| ExitCode::SUCCESS) };
    let code = ExitCode::from(error.kind() as u8);
    printer.show(step, Err(step.location.prefix(*error)))?;
    closed.unwrap_or_else(|error| print::progress(&error.message));
    Ok(code)
}

impl Step {
    fn stage(&self) -> Option<&str> {
        if let StepKind::Stage(name) = &self.kind { Some(name) } else { None }
    }
}

struct StepPrinter<'a> {
    json: bool,
    stage: Option<String>,
    pipeline: Option<&'a Mutex<Pipeline>>,
}

impl StepPrinter<'_> {
    fn show(&self, step: &Step, result: Result<Outcome>) -> Result<()> {
        let fields = (self.json || step.globals.json).then(|| {
            let stage = self.stage.as_deref().map(|stage| ("stage".into(), stage.into()));
            Map::from_iter([("line".into(), step.location.line.into())].into_iter().chain(stage))
        });
        print::show(result, fields)
    }
}

impl Observer for StepPrinter<'_> {
    fn starting(&mut self, step: &Step, context: &mut Context) -> Result<()> {
        // Blocks for ever after an interrupt, so that no further step starts.
        drop(self.pipeline.map(Mutex::lock));
        if let Some(name) = step.stage() {
            self.stage = Some(name.into());
            // The stage may be the one to open the session.
            let label = format!("stage: {name}").try_into();
            label.and_then(|label| context.send(AddMarker(label))).ok();
        }
        Ok(())
    }

    fn passed(&mut self, step: &Step, outcome: Outcome, _: &mut Context) -> Result<()> {
        self.show(step, Ok(outcome))
    }
}

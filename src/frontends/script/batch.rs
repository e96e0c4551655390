//! `batch`: runs a script, and prints each step's result as a call of its own would.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Context as _;
use serde_json::Map;

use super::pipeline::Pipeline;
use super::{BatchOptions, DIR_VARIABLE, Failure, Grammar, Kind, Observer, Script, Step};
use crate::protocol::{AddMarker, Error, Result};
use crate::verbs::{Context, Globals, Outcome, print};

pub fn run(options: BatchOptions, globals: &Globals, grammar: Grammar) -> ExitCode {
    let ran = read(&options, grammar).and_then(|steps| run_steps(options, globals, &steps));
    ran.unwrap_or_else(|error| print::result(Err(error), globals.json))
}

fn read(options: &BatchOptions, grammar: Grammar) -> Result<Vec<Step>> {
    if let Some(file) = options.file() {
        return Script::read(file, grammar)?.without_tests();
    }
    let steps = Script::from_stdin(grammar)?.without_tests()?;
    match steps.iter().find(|step| step.needs_a_caller()) {
        Some(step) => Err(step.place.blame(Error::usage("standard input holds the script itself"))),
        None => Ok(steps),
    }
}

fn run_steps(options: BatchOptions, globals: &Globals, steps: &[Step]) -> Result<ExitCode> {
    let mut context = globals.context()?;
    let script = std::path::absolute(options.file().unwrap_or(Path::new("-")));
    let script = script.context("cannot tell the current directory")?;
    context.preset.env.extend(script.parent().map(|folder| (DIR_VARIABLE, folder.into())));

    let is_stage = |step: &Step| matches!(step.kind, Kind::Stage(_));
    let (set_up, stages) = steps.split_at(steps.iter().position(is_stage).unwrap_or(steps.len()));
    let stages: Vec<_> = stages.chunk_by(|_, next| !is_stage(next)).collect();
    let names: Vec<_> = stages.iter().filter_map(|stage| stage[0].stage()).collect();
    let pipeline = Pipeline::enter(options.pipeline, &names, &mut context)?;
    let finished = pipeline.as_ref().map_or(Some(0), Pipeline::finished);
    let mut printer = Printer { json: globals.json, stage: None, pipeline: pipeline.as_ref() };

    let mut run_all = || {
        let Some(finished) = finished else { return Ok(()) };
        super::run(set_up, &mut context, &mut printer)?;
        for (index, (stage, &name)) in stages.iter().zip(&names).enumerate() {
            let done = if index < finished { ", already done" } else { "" };
            print::progress(&format!("stage {}/{}: {name}{done}", index + 1, names.len()));
            if index >= finished {
                let fail = |error| stage[0].failure(error);
                pipeline.iter().try_for_each(|run| run.begin_stage(index, name)).map_err(fail)?;
                super::run(stage, &mut context, &mut printer)?;
                pipeline.iter().try_for_each(|run| run.finish_stage(name)).map_err(fail)?;
            }
        }
        Ok(())
    };
    let ran: Result<(), Failure<'_>> = run_all();
    let left = pipeline.as_ref().map_or(Ok(()), |pipeline| pipeline.leave(ran.is_ok()));
    let Err(Failure { step, error }) = ran else { return left.map(|()| ExitCode::SUCCESS) };
    let code = ExitCode::from(error.kind() as u8);
    printer.show(step, Err(step.place.blame(*error)))?;
    left.unwrap_or_else(|error| print::progress(&error.message));
    Ok(code)
}

impl Step {
    fn stage(&self) -> Option<&str> {
        if let Kind::Stage(name) = &self.kind { Some(name) } else { None }
    }
}

struct Printer<'a> {
    json: bool,
    stage: Option<String>,
    pipeline: Option<&'a Pipeline>,
}

impl Printer<'_> {
    fn show(&self, step: &Step, result: Result<Outcome>) -> Result<()> {
        let fields = (self.json || step.globals.json).then(|| {
            let stage = self.stage.as_deref().map(|stage| ("stage".into(), stage.into()));
            Map::from_iter([("line".into(), step.place.line.into())].into_iter().chain(stage))
        });
        print::show(result, fields)
    }
}

impl Observer for Printer<'_> {
    fn starting(&mut self, step: &Step, context: &mut Context) -> Result<()> {
        self.pipeline.inspect(|pipeline| pipeline.stop_if_interrupted());
        if let Some(name) = step.stage() {
            self.stage = Some(name.into());
            // The stage may be the one to open the session.
            format!("stage: {name}")
                .try_into()
                .and_then(|label| context.send(AddMarker(label)))
                .ok();
        }
        Ok(())
    }

    fn passed(&mut self, step: &Step, outcome: Outcome, _: &mut Context) -> Result<()> {
        self.show(step, Ok(outcome))
    }

    fn progress(&mut self, line: &str) {
        print::progress(line);
    }
}

//! Runs the new test in a fresh environment, and takes out what held only once.

use std::path::Path;

use anyhow::Context;
use shell_use_protocol::{Code, Error, ErrorKind, Result};
use shell_use_support::interrupt;
use tokio_util::sync::CancellationToken;

use super::draft::{DraftLine, DraftStep, TestDraft};
use super::steps;
use crate::frontends::monitor::Window;
use crate::verbs::print::progress;
use shell_use_support::words;

const MAX_REPLAYS: usize = 4;

/// Whether the test, as it is saved, has passed from start to end. False if a signal came first.
pub fn check(draft: &mut TestDraft, path: &Path, folder: &Path, window: &Window) -> Result<bool> {
    let interrupted = CancellationToken::new();
    let interrupt = interrupted.clone();
    interrupt::on_termination(move || interrupt.cancel()).context("cannot catch signals")?;
    for _ in 0..MAX_REPLAYS {
        progress(&format!("replaying {} to check it; Ctrl+C skips that", path.display()));
        let bed = steps::start_bed(folder)?;
        let mut context = steps::context(&bed, interrupted.clone())?;
        let (mut unmet, mut failure) = (Vec::new(), None);
        for (index, words) in draft.steps() {
            let ran = steps::run(&words, &mut context);
            if interrupted.is_cancelled() || window.was_terminated() {
                return Ok(false);
            }
            match (ran, &draft.0[index]) {
                (Ok(()), _) => {}
                (Err(error), DraftLine::Anchor { .. }) if error.kind() == ErrorKind::Assertion => {
                    unmet.push(index)
                }
                (Err(error), _) => {
                    failure = Some((index, error));
                    break;
                }
            }
        }
        if failure.is_none() && unmet.is_empty() {
            let last_step = draft.steps().last().map(|(index, _)| index);
            failure = last_step.zip(bed.failure().map(|crash| *crash.error));
        }
        let Some(last) = failure.as_ref().map(|&(index, _)| index).or(unmet.last().copied()) else {
            return Ok(true);
        };
        let secret =
            draft.0[..=last].iter().position(|line| matches!(line, DraftLine::Placeholder(_)));
        match (secret, failure) {
            (Some(secret), _) => disable_from(draft, secret),
            (None, Some((index, error))) => {
                let (path, line) = (path.display(), draft.line_number(path, index));
                let message =
                    format!("the test is written, but fails when replayed: {path}:{line}: {error}");
                let error = Error { screen: error.screen, ..Code::TestsFailed.error(message) };
                return Err(error.with_hint("edit that step, or what it depends on"));
            }
            (None, None) => {
                for index in unmet {
                    drop_anchor(&mut draft.0[index]);
                }
            }
        }
        draft.save(path)?;
    }
    let path = path.display();
    let message = format!(
        "{path} is written, but the program behaved differently in each of {MAX_REPLAYS} replays"
    );
    Err(Code::TestsFailed.error(message))
}

fn drop_anchor(line: &mut DraftLine) {
    let DraftLine::Anchor { step, fallback_verb } = line else { return };
    progress(&format!(
        "dropped this step, which failed in the replay: {}",
        words::join(&step.words())
    ));
    *line = DraftLine::Step(DraftStep::new(fallback_verb));
}

fn disable_from(draft: &mut TestDraft, secret: usize) {
    let note = "The rest needs the real secret, so it is commented out.";
    progress(note);
    for line in &mut draft.0[secret..] {
        *line = match std::mem::replace(line, DraftLine::Blank) {
            DraftLine::Step(step)
            | DraftLine::Anchor { step, .. }
            | DraftLine::Placeholder(step) => DraftLine::Disabled(step),
            other => other,
        };
    }
    draft.0.insert(secret, DraftLine::Comment(note.into()));
}

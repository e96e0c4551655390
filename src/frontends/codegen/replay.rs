//! Runs the new test in a fresh environment, and takes out what held only once.

use std::path::Path;
use std::time::Duration;

use shell_use_protocol::{Code, Error, ErrorKind, Result};

use super::draft::{DraftLine, DraftStep, TestDraft, line_number};
use super::test_bed::TestBed;
use crate::frontends::monitor::Window;
use crate::frontends::script::words;
use crate::verbs::print::progress;

const MAX_REPLAYS: usize = 4;
/// Ctrl+C also ends the step's process, and we may notice that first.
const SIGNAL_LAG: Duration = Duration::from_secs(1);

/// Whether the test, as it is saved, has passed from start to end. False if a signal came first.
pub fn check(draft: &mut TestDraft, path: &Path, folder: &Path, window: &Window) -> Result<bool> {
    for _ in 0..MAX_REPLAYS {
        progress(&format!("replaying {} to check it; Ctrl+C skips that", path.display()));
        let (bed, mut unmet, mut failure) = (TestBed::new(folder)?, Vec::new(), None);
        for (index, words) in draft.steps() {
            let ran = bed.run(&words);
            let was_killed = ran.as_ref().is_err_and(|error| error.kind() == ErrorKind::Internal);
            if window.was_terminated(if was_killed { SIGNAL_LAG } else { Duration::ZERO }) {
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
        let Some(last) = failure.as_ref().map(|&(index, _)| index).or(unmet.last().copied()) else {
            return Ok(true);
        };
        let secret =
            draft.0[..=last].iter().position(|line| matches!(line, DraftLine::Placeholder(_)));
        match (secret, failure) {
            (Some(secret), _) => disable_from(draft, secret),
            (None, Some((index, error))) => {
                let (path, line) = (path.display(), line_number(path, index));
                let message =
                    format!("the test is written, but fails when replayed: {path}:{line}: {error}");
                let error = Error { screen: error.screen, ..Code::TestsFailed.error(message) };
                return Err(error.with_hint("edit that step, or what it depends on"));
            }
            (None, None) => unmet.into_iter().for_each(|index| drop_anchor(&mut draft.0[index])),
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

//! Confirms a fault by replay, and shrinks it.

use std::time::{Duration, Instant};

use super::action::Action;
use super::app::{App, Pace, QUICK_HANG_MS, has_ended};
use super::run::Run;
use super::shrink::shrink;
use super::sighting::{Reproduction, Sighting};
use crate::protocol::Result;
use crate::verbs::crash::{Fault, Kind};

/// After this, what has been reached is kept.
const SHRINKING_TIME: Duration = Duration::from_secs(60);
/// A fault may depend on timing.
const CONFIRMATIONS: usize = 2;

/// `None` if the fault does not show again. Otherwise the app is left as it has just shown it.
pub fn reproduce(app: &mut App, first: &Sighting, run: &Run) -> Result<Option<Reproduction>> {
    let exact = Pace { eager: false, hang_ms: run.settings.hang_ms };
    let eager = Pace { eager: true, ..exact };
    let hasty = Pace { hang_ms: QUICK_HANG_MS.min(exact.hang_ms), ..eager };
    let deadline = Instant::now() + SHRINKING_TIME;
    let is_over = || run.is_interrupted() || Instant::now() > deadline;
    let mut longest = first.clone();
    // Each pace is slower than the last, and closer to what the test will do.
    for pace in [hasty, eager, exact].into_iter().skip(usize::from(first.fault.kind != Kind::Hang))
    {
        let Some(again) = confirm(app, &longest, pace, run)? else { continue };
        // The places are the first sighting's, so they help only if the actions are too.
        let places = if again.actions == first.actions { &first.places[..] } else { &[] };
        let mut trial = |actions: &[Action]| match is_over() {
            true => Ok(None),
            false => Ok(replay(app, actions, &first.fault, pace, run)?.map(|again| again.actions)),
        };
        let shrunk = Sighting {
            actions: shrink(again.actions.clone(), places, &mut trial)?,
            ..again.clone()
        };
        let is_shrunk = !is_over();
        if let Some(sighting) = confirm(app, &shrunk, exact, run)? {
            return Ok(Some(Reproduction { sighting, is_shrunk }));
        }
        if pace != hasty {
            longest = again;
        }
    }
    Ok(None)
}

fn confirm(app: &mut App, sighting: &Sighting, pace: Pace, run: &Run) -> Result<Option<Sighting>> {
    let mut replays =
        (0..CONFIRMATIONS).map(|_| replay(app, &sighting.actions, &sighting.fault, pace, run));
    replays.find_map(Result::transpose).transpose()
}

fn replay(
    app: &mut App,
    actions: &[Action],
    wanted: &Fault,
    pace: Pace,
    run: &Run,
) -> Result<Option<Sighting>> {
    if run.is_interrupted() {
        return Ok(None);
    }
    let (mut seen, mut sent, mut times) = (app.launch()?, Vec::new(), Vec::new());
    let mut rest = actions.iter();
    let mut is_last_look = !pace.eager;
    loop {
        if let Some(fault) = app.judge(&seen) {
            let sighting = Sighting { fault, actions: sent, places: Vec::new(), times, seen };
            return Ok(Some(sighting).filter(|sighting| sighting.fault.cause == wanted.cause));
        }
        if has_ended(&seen) || run.is_interrupted() {
            return Ok(None);
        }
        seen = match rest.find(|action| action.fits(&seen)) {
            Some(action) => {
                let before = seen.clock;
                let (seen, was_sent) = app.act(action, pace)?;
                times.extend(was_sent.then_some(before));
                sent.extend(was_sent.then(|| action.clone()));
                seen
            }
            None if is_last_look => return Ok(None),
            None => {
                is_last_look = true;
                app.look(Pace { eager: false, ..pace })?
            }
        };
    }
}

//! Confirms a fault by replay, and shrinks it.

use std::time::{Duration, Instant};

use shell_use_protocol::Result;

use super::action::Action;
use super::app::{App, QUICK_HANG_MS, WaitPolicy, has_ended};
use super::findings::Occurrence;
use super::run::ExploreRun;
use super::shrink::shrink;
use shell_use_testkit::crash::{Fault, FaultKind};

/// After this, what has been reached is kept.
const SHRINKING_TIME: Duration = Duration::from_secs(60);
/// A fault may depend on timing.
const CONFIRMATIONS: usize = 2;

pub struct Reproduction {
    pub occurrence: Occurrence,
    pub is_shrunk: bool,
}

/// `None` if the fault does not show again. Otherwise the app is left as it has just shown it.
pub fn reproduce(
    app: &mut App,
    first: &Occurrence,
    run: &ExploreRun,
) -> Result<Option<Reproduction>> {
    let exact = WaitPolicy { eager: false, hang_ms: run.settings.hang_ms };
    let eager = WaitPolicy { eager: true, ..exact };
    let quick = WaitPolicy { hang_ms: QUICK_HANG_MS.min(exact.hang_ms), ..eager };
    let deadline = Instant::now() + SHRINKING_TIME;
    let is_over = || run.is_interrupted() || Instant::now() > deadline;
    let mut longest = first.clone();
    // Each policy is slower than the last, and closer to what the test will do.
    for policy in
        [quick, eager, exact].into_iter().skip(usize::from(first.fault.kind != FaultKind::Hang))
    {
        let Some(again) = confirm(app, &longest, policy, run)? else { continue };
        // The UI states are the first occurrence's, so they help only if the actions are too.
        let states = if again.actions == first.actions { &first.states[..] } else { &[] };
        let mut trial = |actions: &[Action]| match is_over() {
            true => Ok(None),
            false => {
                Ok(replay(app, actions, &first.fault, policy, run)?.map(|again| again.actions))
            }
        };
        let actions = shrink(again.actions.clone(), states, &mut trial)?;
        let shrunk = Occurrence { actions, ..again.clone() };
        let is_shrunk = !is_over();
        if let Some(occurrence) = confirm(app, &shrunk, exact, run)? {
            return Ok(Some(Reproduction { occurrence, is_shrunk }));
        }
        if policy != quick {
            longest = again;
        }
    }
    Ok(None)
}

fn confirm(
    app: &mut App,
    occurrence: &Occurrence,
    policy: WaitPolicy,
    run: &ExploreRun,
) -> Result<Option<Occurrence>> {
    let mut replays = (0..CONFIRMATIONS)
        .map(|_| replay(app, &occurrence.actions, &occurrence.fault, policy, run));
    replays.find_map(Result::transpose).transpose()
}

fn replay(
    app: &mut App,
    actions: &[Action],
    wanted: &Fault,
    policy: WaitPolicy,
    run: &ExploreRun,
) -> Result<Option<Occurrence>> {
    if run.is_interrupted() {
        return Ok(None);
    }
    let (mut health, mut sent, mut times) = (app.launch()?, Vec::new(), Vec::new());
    let mut rest = actions.iter();
    let mut is_last_check = !policy.eager;
    loop {
        if let Some(fault) = app.detect_fault(&health) {
            let occurrence = Occurrence { fault, actions: sent, states: Vec::new(), times, health };
            return Ok(Some(occurrence).filter(|occurrence| occurrence.fault.cause == wanted.cause));
        }
        if has_ended(&health) || run.is_interrupted() {
            return Ok(None);
        }
        health = match rest.find(|action| action.fits(&health)) {
            Some(action) => {
                let before = health.clock;
                let (health, was_sent) = app.act(action, policy)?;
                times.extend(was_sent.then_some(before));
                sent.extend(was_sent.then(|| action.clone()));
                health
            }
            None if is_last_check => return Ok(None),
            None => {
                is_last_check = true;
                app.check(WaitPolicy { eager: false, ..policy })?
            }
        };
    }
}

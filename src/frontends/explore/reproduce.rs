//! Replays a fault until it repeats, shrinks it, and finds the pace at which its test fails best.

use std::time::Instant;

use shell_use_protocol::{HealthReport, Result};
use shell_use_testkit::crash::FaultKind;

use super::action::Action;
use super::app::{App, QUICK_HANG_MS, WaitPolicy, has_ended};
use super::findings::{Identity, Occurrence};
use super::record::Pace;
use super::run::{ActiveLaunch, ExploreRun, Sighting};
use super::shrink::shrink;

/// How often a list of actions is replayed at one pace, since a fault may depend on timing.
const REPLAYS: u32 = 3;

/// Also investigates the other faults that the replays run into.
pub fn investigate(
    app: &mut App,
    first: Occurrence,
    launch: &ActiveLaunch,
    run: &ExploreRun,
) -> Result<()> {
    let mut queue = vec![first];
    while let Some(first) = queue.pop() {
        run.progress.shrinking(&first.fault.summary, first.actions.len());
        let (identity, deadline) = (first.identity(), Instant::now() + run.settings.shrink_time);
        let mut investigation =
            Investigation { app, run, launch, identity, best: first, deadline, queue: &mut queue };
        let result = investigation.reproduce();
        run.release_finding(&investigation.identity, &investigation.best, launch)?;
        if run.is_interrupted() {
            break;
        }
        result?;
    }
    Ok(())
}

struct Investigation<'a> {
    app: &'a mut App,
    run: &'a ExploreRun,
    launch: &'a ActiveLaunch,
    identity: Identity,
    /// The shortest so far. The run folder has it.
    best: Occurrence,
    deadline: Instant,
    queue: &'a mut Vec<Occurrence>,
}

impl Investigation<'_> {
    fn is_over(&self) -> bool {
        self.run.is_interrupted() || Instant::now() > self.deadline
    }

    fn reproduce(&mut self) -> Result<()> {
        let first = self.best.clone();
        if !self.confirm(&first)? {
            return Ok(());
        }
        // The UI states are the first occurrence's, so they help only if the actions are too.
        let states = if self.best.actions == first.actions { &first.states[..] } else { &[] };
        if first.fault.kind != FaultKind::Hang || !self.shrink_hang(states)? {
            let (actions, pace) = (self.best.actions.clone(), self.best.pace);
            shrink(actions, states, &mut |actions| {
                let has_repeated = !self.is_over() && self.repeats(actions, pace)?;
                Ok(has_repeated.then(|| self.best.actions.clone()))
            })?;
        }
        let is_shrunk = !self.is_over();
        self.run.update_finding(&self.identity, |record| record.shrunk = is_shrunk)?;
        self.choose_pace()
    }

    fn confirm(&mut self, first: &Occurrence) -> Result<bool> {
        let others = Pace::ALL.into_iter().filter(|&pace| pace != first.pace);
        let paces = [first.pace].into_iter().chain(others).cycle();
        for pace in paces.take(REPLAYS as usize * Pace::ALL.len()) {
            let has_repeated = self.repeats(&first.actions, pace)?;
            self.run.update_finding(&self.identity, |record| {
                record.replays += 1;
                record.repeats += u32::from(has_repeated);
            })?;
            if has_repeated || self.is_over() {
                return Ok(has_repeated);
            }
        }
        Ok(false)
    }

    /// With a short timeout, which slowness may also exceed. Returns whether the result still hangs.
    fn shrink_hang(&mut self, states: &[u64]) -> Result<bool> {
        let (pace, hang_ms) = (self.best.pace, QUICK_HANG_MS.min(self.run.settings.hang_ms));
        let actions = shrink(self.best.actions.clone(), states, &mut |actions| {
            let again = if self.is_over() { None } else { self.replay(actions, pace, hang_ms)? };
            Ok(again.map(|again| again.actions))
        })?;
        self.repeats(&actions, pace)
    }

    /// Keeps the calmest pace at which the fault always repeats, or else the best.
    fn choose_pace(&mut self) -> Result<()> {
        let actions = self.best.actions.clone();
        let replays = if self.is_over() { 1 } else { REPLAYS };
        let mut chosen = (0, self.best.pace);
        for pace in Pace::ALL {
            let mut repeats = 0;
            for _ in 0..replays {
                let Some(again) = self.replay(&actions, pace, self.run.settings.hang_ms)? else {
                    continue;
                };
                repeats += 1;
                if repeats > chosen.0 {
                    chosen = (repeats, pace);
                    self.keep(again)?;
                }
            }
            if repeats == replays {
                break;
            }
        }
        // If none has repeated, the one replay that shrinking kept is all that there is.
        let counts = if chosen.0 == 0 {
            (1, replays * Pace::ALL.len() as u32 + 1)
        } else {
            (chosen.0, replays)
        };
        self.run.update_finding(&self.identity, |it| (it.repeats, it.replays) = counts)
    }

    fn repeats(&mut self, actions: &[Action], pace: Pace) -> Result<bool> {
        let again = self.replay(actions, pace, self.run.settings.hang_ms)?;
        Ok(again.map(|again| self.keep(again)).transpose()?.is_some())
    }

    /// The app has just shown it.
    fn keep(&mut self, again: Occurrence) -> Result<()> {
        self.best = again;
        self.run.improve_finding(&self.identity, &self.best, self.app)
    }

    /// Returns the fault that is being investigated, and reports any other.
    fn replay(
        &mut self,
        actions: &[Action],
        pace: Pace,
        hang_ms: u64,
    ) -> Result<Option<Occurrence>> {
        self.run.check_interrupt()?;
        let Replay { sent, times, health } = Replay::run(self.app, actions, pace, hang_ms)?;
        let Some(fault) = self.app.detect_fault(&health) else { return Ok(None) };
        let seen = Occurrence { fault, actions: sent, pace, states: Vec::new(), times, health };
        if seen.fault.cause == self.best.fault.cause {
            return Ok(Some(seen));
        }
        let is_sure = seen.fault.kind != FaultKind::Hang || hang_ms == self.run.settings.hang_ms;
        if is_sure && self.run.record_fault(&seen, self.launch, Sighting::Replay, self.app)? {
            self.queue.push(seen);
        }
        Ok(None)
    }
}

/// A launch that takes the same steps as the test of these actions would.
struct Replay {
    sent: Vec<Action>,
    times: Vec<f64>,
    health: HealthReport,
}

impl Replay {
    fn run(app: &mut App, actions: &[Action], pace: Pace, hang_ms: u64) -> Result<Self> {
        let mut replay = Self { health: app.launch()?, sent: Vec::new(), times: Vec::new() };
        let mut checked = Instant::now();
        let exact = WaitPolicy { eager: false, hang_ms };
        let is_done =
            |app: &App, health: &_| has_ended(health) || app.detect_fault(health).is_some();
        for (index, action) in actions.iter().enumerate() {
            if is_done(app, &replay.health) {
                return Ok(replay);
            }
            let time = replay.health.clock + checked.elapsed().as_secs_f64();
            if (pace == Pace::Burst || action.fits(&replay.health)) && app.send(action)? {
                replay.sent.push(action.clone());
                replay.times.push(time);
            }
            if pace.checks_after(index, actions.len()) {
                replay.health = app.check(WaitPolicy { eager: pace == Pace::Eager, ..exact })?;
                checked = Instant::now();
            }
        }
        if pace == Pace::Eager && !is_done(app, &replay.health) {
            replay.health = app.check(exact)?;
        }
        Ok(replay)
    }
}

//! Lets a program deal with its last input, before an assertion and at the end of a test.

use std::time::Duration;

use shell_use_protocol::{AwaitReaction, FinishWork, Handle, Result, TimeLimit, WorkEnd, millis};
use tokio::time::Instant;

use super::handler::SessionHandler;
use crate::classifier::timing::{LONG_PAUSE, MARGIN, Millis, PAUSE, SECOND};
use crate::classifier::{Activity, Evidence, Policy, ProgramState, Reason, classify};
use crate::observer::to_millis;
use crate::session::state::Session;
use crate::session::status::Readiness;
use crate::session::terminal::SessionTerminal;
use crate::session::unread_output::Since;

/// How long a program that stays busy gets to show what an input has brought about.
pub(super) const REACTION_TIME: Duration = Duration::from_millis(500);

fn fresh_evidence(now: &Readiness) -> Option<Evidence> {
    Some(now.evidence(now.process.probe.request()?.clone()))
}

/// Whether there was anything on the screen before the last input.
pub(super) fn had_drawn(terminal: &SessionTerminal) -> bool {
    terminal.since(Since::Input).point.offset > 0
}

/// What holds before the program has dealt with the last input proves nothing about that input. A
/// program that works on has reacted once it has drawn something, or if it has only been started.
pub(super) fn has_reacted(session: &Session, expired: bool) -> bool {
    let now = session.readiness();
    let has_answered = || {
        let is_waiting_for_key =
            now.commands.phase().runs_a_program() && now.process.observer.has_had_input();
        !is_waiting_for_key
            || fresh_evidence(&now).is_some_and(|it| it.screen.answered && !it.screen.only_echo)
    };
    expired
        || now.settled().is_some()
        || now.input.is_empty && now.timer.has_passed_since_input(REACTION_TIME) && has_answered()
}

impl Handle<AwaitReaction> for SessionHandler {
    async fn handle(&self, request: AwaitReaction) -> Result<()> {
        let check =
            |session: &mut Session, expired| Ok(has_reacted(session, expired).then_some(()));
        self.session.until(request.time_limit(&self.timeouts), check).await
    }
}

impl Handle<FinishWork> for SessionHandler {
    async fn handle(&self, request: FinishWork) -> Result<WorkEnd> {
        let limit = request.time_limit(&self.timeouts);
        let mut stuck_since: Option<Instant> = None;
        let mut pauses = WorkPauses::default();
        let check = move |session: &mut Session, expired: bool| {
            let now = session.readiness();
            if now.process.has_exited() || now.is_ready() {
                return Ok(Some(WorkEnd::Over));
            }
            let Some(evidence) = fresh_evidence(&now) else {
                return Ok(expired.then_some(WorkEnd::Over));
            };
            pauses.note(&now, &evidence, limit);
            let Some(hang) = possible_hang(&now, &evidence) else {
                stuck_since = None;
                return Ok((expired || is_over(&now, &evidence, &pauses)).then_some(WorkEnd::Over));
            };
            let since = *stuck_since.get_or_insert(now.timer.now());
            // One sample may have caught a tick, and a program that still draws is not stuck.
            let is_stuck = now.timer.has_passed(since + millis(PAUSE))
                && now.timer.is_silent_for(millis(SECOND).min(limit / 2));
            Ok(match (now.timer.has_passed_since_input(limit), is_stuck) {
                (true, true) => Some(WorkEnd::Hang(format!(
                    "{hang} {} ms after its last input",
                    input_age(&now)
                ))),
                _ => expired.then_some(WorkEnd::Over),
            })
        };
        self.session.until(limit + millis(PAUSE + MARGIN), check).await
    }
}

/// What a program that has been given a key is doing, if it must not go on with that for long.
fn possible_hang(
    now: &Readiness,
    Evidence { job, terminal, .. }: &Evidence,
) -> Option<&'static str> {
    let observer = &now.process.observer;
    if !now.commands.phase().runs_a_program() || !observer.has_had_input() {
        return None;
    }
    let has_other_work = job.child.is_some() || job.reader_beside_threads.is_some();
    match job.activity {
        _ if has_other_work => None,
        Activity::Busy
            if !(observer.job.has_new_program()
                || observer.job.always_runs() && had_drawn(now.terminal)) =>
        {
            Some("it is still computing")
        }
        Activity::Busy | Activity::Asleep | Activity::Unknown
            if terminal.raw && !terminal.relay && now.process.io().has_unread_input() =>
        {
            Some("it has not read its keys")
        }
        _ if now.is_frozen() => Some("it has not come back for more keys"),
        _ => None,
    }
}

fn input_age(now: &Readiness) -> Millis {
    to_millis(now.timer.now() - now.timer.last_input())
}

/// The pauses in the last input's work. Times are counted from that input.
#[derive(Default)]
struct WorkPauses {
    /// The work is waited for until then.
    horizon: Millis,
    /// What a pause has put off may not show before then, though the program looks idle.
    aftermath: Millis,
}

impl WorkPauses {
    /// A long pause gets the whole `limit`, while the short ones of an animation may go on for ever.
    fn note(&mut self, now: &Readiness, Evidence { job, screen, .. }: &Evidence, limit: Duration) {
        let (has_had_input, age) = (now.process.observer.has_had_input(), input_age(now));
        let least = if has_had_input { LONG_PAUSE - PAUSE } else { SECOND + PAUSE };
        // The timers of a program that has only started, and that reads, are its housekeeping.
        let may_be_work = has_had_input || job.activity == Activity::Asleep;
        let end_of_pause = |shortest| {
            let left = job.timer.filter(|left| may_be_work && screen.still + left > shortest)?;
            Some(age + left).filter(|&end| millis(end) <= limit)
        };
        self.horizon = self.horizon.max(least).max(end_of_pause(SECOND).unwrap_or(0));
        let goes_on = age < self.aftermath && job.activity == Activity::Busy;
        let end = end_of_pause(PAUSE).filter(|&end| end <= self.horizon).or(goes_on.then_some(age));
        self.aftermath = self.aftermath.max(end.map_or(0, |end| end + PAUSE));
        // The kernel shows only a thread's next timer, so a regular one hides all that are longer.
        if has_had_input && (job.next_tick.is_some() || job.expects_alarm) {
            self.aftermath = self.aftermath.max(least);
        }
    }
}

/// Whether the last input's work has ended, or is of a kind that is meant to go on.
fn is_over(now: &Readiness, evidence: &Evidence, pauses: &WorkPauses) -> bool {
    let (has_had_input, age) = (now.process.observer.has_had_input(), input_age(now));
    let only_reads = !evidence.job.expects_alarm
        && matches!(evidence.job.activity, Activity::Reading(it) if it.alone && it.timeout.is_none());
    if !only_reads && !now.timer.has_passed_since_input(millis(pauses.aftermath)) {
        return false;
    }
    let horizon = pauses.horizon;
    if now.timer.has_passed_since_input(millis(horizon)) {
        return true;
    }
    if let Some(left) = evidence.job.timer.filter(|left| age + left <= horizon) {
        now.timer.wake_after(millis(left + 1));
        return false;
    }
    if !now.commands.phase().runs_a_program() {
        return now.settled().is_some();
    }
    let verdict = classify(evidence, &Policy::STEP);
    verdict.recheck.inspect(|&delay| now.timer.wake_after(millis(delay + 1)));
    let sleeps_long = evidence.job.timer.is_some() && evidence.job.activity == Activity::Asleep;
    match verdict.reason {
        _ if verdict.state != ProgramState::Working || sleeps_long => true,
        Reason::Asleep | Reason::NoSign if !has_had_input => now.timer.is_silent_for(millis(PAUSE)),
        _ => false,
    }
}

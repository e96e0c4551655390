//! The daemon's latest events, and who is waiting for more. Sessions write here and never wait.

use std::collections::VecDeque;
use std::sync::Arc;

use shell_use_protocol::{
    EventDetail, EventList, ProjectScope, Result, SessionEvent, SessionFilter, SessionKey,
    SessionName,
};
use tokio::sync::watch;

/// A reader that is further behind than this is told what it has lost.
const KEPT_EVENTS: usize = 4096;
const MAX_BATCH: usize = 128;

#[derive(Default)]
pub struct EventLog {
    kept: watch::Sender<KeptEvents>,
    listeners: watch::Sender<Vec<Arc<ListenerInterest>>>,
}

struct KeptEvents {
    events: VecDeque<(Arc<SessionKey>, SessionEvent)>,
    /// That of the last event.
    seq: u64,
    /// What `seq` was before the first event.
    start: u64,
    has_ended: bool,
}

impl Default for KeptEvents {
    /// Events come less often than microseconds, so no two daemons give out the same number.
    fn default() -> Self {
        let start = jiff::Timestamp::now().as_microsecond().unsigned_abs();
        Self { events: VecDeque::new(), seq: start, start, has_ended: false }
    }
}

struct ListenerInterest {
    scope: ProjectScope,
    filter: SessionFilter,
    takes_jobs: bool,
}

impl ListenerInterest {
    fn covers(&self, session: &SessionKey) -> bool {
        self.filter.covers(&session.name) && self.scope.reaches(&session.project)
    }
}

/// While one lives, the sessions that it covers look out for questions.
pub struct EventListener<'a> {
    log: &'a EventLog,
    interest: Arc<ListenerInterest>,
    changes: watch::Receiver<KeptEvents>,
}

pub fn event_now(detail: EventDetail, session: Option<SessionName>, seq: u64) -> SessionEvent {
    SessionEvent { detail, session, seq, time_ms: jiff::Timestamp::now().as_millisecond() }
}

impl EventLog {
    pub fn publish(&self, session: &Arc<SessionKey>, detail: EventDetail) {
        self.kept.send_modify(|KeptEvents { events, seq, .. }| {
            *seq += 1;
            events.drain(..events.len().saturating_sub(KEPT_EVENTS - 1));
            let event = event_now(detail, Some(session.name.clone()), *seq);
            events.push_back((session.clone(), event));
        });
    }

    /// Makes the listeners look again.
    pub fn wake(&self) {
        self.kept.send_modify(|_| {});
    }

    /// The daemon has closed its last session.
    pub fn end(&self) {
        self.kept.send_modify(|kept| kept.has_ended = true);
    }

    pub fn seq(&self) -> u64 {
        self.kept.borrow().seq
    }

    /// An error is the number of events after `seq` that are no longer kept, as far as this
    /// daemon knows. 0 stands for its start.
    pub fn after(
        &self,
        seq: u64,
        is_wanted: impl Fn(&SessionKey) -> bool,
    ) -> Result<EventList, u64> {
        let kept = self.kept.borrow();
        let seq = if seq == 0 { kept.start } else { seq };
        if !(kept.start..=kept.seq).contains(&seq) {
            return Err(kept.seq - kept.start);
        }
        let missed = kept.seq - seq;
        let start = (kept.events.len() as u64).checked_sub(missed).ok_or(missed)?;
        let new = kept.events.range(start as usize..).filter(|(session, _)| is_wanted(session));
        let events: Vec<_> = new.take(MAX_BATCH).map(|(_, event)| event.clone()).collect();
        let seq = events.get(MAX_BATCH - 1).map_or(kept.seq, |last| last.seq);
        Ok(EventList { events, seq, is_last: kept.has_ended && seq == kept.seq })
    }

    /// `takes_jobs` is for `wait any`.
    pub fn listen(
        &self,
        scope: ProjectScope,
        filter: SessionFilter,
        takes_jobs: bool,
    ) -> EventListener<'_> {
        let interest = Arc::new(ListenerInterest { scope, filter, takes_jobs });
        let changes = self.kept.subscribe();
        self.listeners.send_modify(|listeners| listeners.push(interest.clone()));
        EventListener { log: self, interest, changes }
    }

    pub fn has_any_listener(&self) -> bool {
        !self.listeners.borrow().is_empty()
    }

    pub fn has_listener(&self, session: &SessionKey) -> bool {
        self.listeners.borrow().iter().any(|it| it.covers(session))
    }

    /// Whether a `wait any` is under way for the session.
    pub fn has_job_listener(&self, session: &SessionKey) -> bool {
        self.listeners.borrow().iter().any(|it| it.takes_jobs && it.covers(session))
    }

    pub async fn listener_came(&self, session: &SessionKey) {
        let mut listeners = self.listeners.subscribe();
        listeners.wait_for(|all| all.iter().any(|it| it.covers(session))).await.ok();
    }
}

impl EventListener<'_> {
    /// Returns once anything has happened since the last call.
    pub async fn changed(&mut self) {
        self.changes.changed().await.ok();
    }
}

impl Drop for EventListener<'_> {
    fn drop(&mut self) {
        self.log.listeners.send_if_modified(|listeners| {
            listeners.retain(|it| !Arc::ptr_eq(it, &self.interest));
            false
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_gets_every_event_once_or_is_told_how_many_it_lost() {
        let (log, name) = (EventLog::default(), Arc::default());
        let start = log.seq();
        (0..KEPT_EVENTS + 5).for_each(|_| log.publish(&name, EventDetail::Closed));
        assert_eq!(log.after(start + 4, |_| true).unwrap_err(), KEPT_EVENTS as u64 + 1);
        let (mut seq, mut seen) = (start + 5, Vec::new());
        while seq < log.seq() {
            let list = log.after(seq, |_| true).unwrap();
            seen.extend(list.events.iter().map(|event| event.seq));
            seq = list.seq;
        }
        assert!(seen.into_iter().eq(start + 6..=log.seq()));
    }
}

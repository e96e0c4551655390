//! `wait any` and `events`: the requests that wait on many sessions.

use std::sync::Arc;

use shell_use_protocol::{
    Code, Error, EventDetail, EventList, GetEvents, Handle, JobReport, Result, SessionEvent,
    SessionFilter, SessionKey, SessionSummary, TimeLimit, WaitAny, millis,
};
use tokio::time::{Instant, timeout_at};

use super::handlers::EngineHandler;
use crate::event_log::event_now;
use crate::session::{SessionHandle, timed_out};

impl EngineHandler {
    fn require_named(&self, filter: &SessionFilter) -> Result<()> {
        let mut named = filter.names.iter().filter(|_| filter.suffix.is_none());
        named.try_for_each(|name| self.named(name).map(drop))
    }

    fn covered_by(&self, filter: &SessionFilter) -> Vec<Arc<SessionHandle>> {
        let mut sessions = self.engine.registry.visible(&self.caller.project);
        sessions.retain(|session| filter.covers(&session.key.name));
        sessions
    }

    /// One event for each session, or one that names none.
    async fn present_state(&self, filter: &SessionFilter, seq: u64) -> Vec<SessionEvent> {
        let state = |SessionSummary { name, program, exit_code, activity, .. }| {
            let detail = EventDetail::State { program: Some(program), exit_code, activity };
            event_now(detail, Some(name), seq)
        };
        let summaries = self.summaries(self.covered_by(filter)).await;
        if summaries.is_empty() {
            let (program, exit_code, activity) = Default::default();
            let detail = EventDetail::State { program, exit_code, activity };
            return vec![event_now(detail, None, seq)];
        }
        summaries.into_iter().map(state).collect()
    }
}

impl Handle<WaitAny> for EngineHandler {
    async fn handle(&self, request: WaitAny) -> Result<JobReport> {
        let (registry, timeouts) = (&self.engine.registry, self.caller.timeouts);
        let timeout = request.time_limit(&timeouts);
        let WaitAny { filter, limit, .. } = request;
        let deadline = Instant::now() + timeout;
        self.require_named(&filter)?;
        let mut listener =
            self.engine.events.listen(self.caller.project.clone(), filter.clone(), true);
        let mut when_empty = Error::no_sessions();
        loop {
            let sessions = self.covered_by(&filter);
            if sessions.is_empty() && !registry.is_opening(&filter, &self.caller.project) {
                return Err(when_empty);
            }
            when_empty =
                Code::SessionClosed.error("all the sessions being waited for have been closed");
            let mut pending: Vec<_> =
                sessions.iter().filter_map(|it| Some((it.pending_since()?, it))).collect();
            pending.sort_by_key(|&(since, _)| since);
            for (_, session) in pending {
                // Another caller may have been first, or have closed the session.
                let handler = match self.enter(session.clone()).await {
                    Err(error) if error.code == Code::SessionClosed => continue,
                    entered => entered?,
                };
                if let Some(report) = handler.take_report(limit).await? {
                    return Ok(report);
                }
            }
            if timeout_at(deadline, listener.changed()).await.is_err() {
                let message = format!(
                    "{}: no session has finished a command or asked for input",
                    timed_out(timeout)
                );
                let hint = "`sessions --long` shows what each is doing";
                return Err(Code::Timeout.error(message).with_hint(hint));
            }
        }
    }
}

impl Handle<GetEvents> for EngineHandler {
    async fn handle(&self, request: GetEvents) -> Result<EventList> {
        let (GetEvents { filter, after, timeout_ms }, log) = (request, &self.engine.events);
        let deadline = Instant::now() + millis(timeout_ms);
        let mut listener = log.listen(self.caller.project.clone(), filter.clone(), false);
        let is_wanted = |session: &SessionKey| {
            filter.covers(&session.name)
                && self.engine.registry.is_visible(session, &self.caller.project)
        };
        let mut lost = None;
        if let Some(mut after) = after {
            lost = loop {
                let list = match log.after(after, is_wanted) {
                    Ok(list) => list,
                    Err(count) => break Some(count),
                };
                // The last events go in one reply, since there may be no daemon to ask again.
                let has_news = !list.events.is_empty() && !self.engine.registry.is_stopping();
                if has_news || list.is_last {
                    return Ok(list);
                }
                after = if list.events.is_empty() { list.seq } else { after };
                if timeout_at(deadline, listener.changed()).await.is_err() {
                    return Ok(list);
                }
            };
        }
        let seq = log.seq();
        let lost = lost.map(|count| event_now(EventDetail::Lost { count }, None, seq));
        let events = lost.into_iter().chain(self.present_state(&filter, seq).await).collect();
        Ok(EventList { events, seq, is_last: false })
    }
}

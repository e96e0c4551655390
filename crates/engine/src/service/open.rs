//! Opening a session, in place of any that has its name.

use std::sync::Arc;

use shell_use_protocol::{
    Caller, Code, Handle, OpenSession, Opened, Program, RestartSession, Result, SessionKey,
    WithNote,
};
use shell_use_support::session_markers::LostSession;
use tokio::sync::OwnedMutexGuard;

use super::Engine;
use super::capacity::Permit;
use super::handlers::EngineHandler;
use super::registry::{self, RegistryEntry, stopping};
use crate::session::{FirstPrompt, PreparedSession, SessionHandle, SessionHandler};

impl Handle<OpenSession> for EngineHandler {
    async fn handle(&self, open: OpenSession) -> Result<WithNote<Opened>> {
        self.open(self.engine.share(open), false).await
    }
}

impl Handle<RestartSession> for EngineHandler {
    async fn handle(&self, _: RestartSession) -> Result<WithNote<Opened>> {
        let old = self.session()?;
        old.secrets.add_from(&self.caller)?;
        let (secrets, detected_secrets) = (old.secrets.values(), old.secrets.for_files().values());
        let caller = Caller { secrets, detected_secrets, ..self.caller.clone() };
        let mut open = OpenSession::clone(&old.opened_with);
        open.recording.hidden = *old.is_hidden.lock();
        Self { engine: self.engine.clone(), caller }.open(open.into(), true).await
    }
}

impl EngineHandler {
    /// Which session to open, once its earlier `open`s are over. Unless the caller `continues` it,
    /// the session of a folder above the caller's project is left alone: it may be someone else's.
    async fn take_turn(&self, continues: bool) -> (SessionKey, OwnedMutexGuard<()>) {
        let Engine { registry, home, .. } = &*self.engine;
        let (found, own) = (self.resolve(&self.caller.session), self.caller.own_session());
        if found != own && (continues || found.project.path().starts_with(own.project.path())) {
            let turn = registry.lock(&found).await;
            if registry.get(&found).is_some() || LostSession::noted(home, &found).is_some() {
                return (found, turn);
            }
        }
        let turn = registry.lock(&own).await;
        (own, turn)
    }

    async fn open(&self, request: Arc<OpenSession>, is_restart: bool) -> Result<WithNote<Opened>> {
        let Engine { registry, home, .. } = &*self.engine;
        let open = OpenSession::clone(&request);
        let Caller { session: name, timeouts, .. } = &self.caller;
        let (key, _turn) = self.take_turn(open.reuse || is_restart).await;
        let lost = LostSession::noted(home, &key).map(|lost| lost.describe(name));
        if let Some(lost) = lost.as_ref().filter(|_| open.reuse) {
            let hint = "start a new session with `open`, and set its directory and variables again";
            return Err(Code::SessionLost.error(format!("not run: {lost}")).with_hint(hint));
        }
        let mut replaced = false;
        if let Some(old) = registry.get(&key) {
            match SessionHandler::new(old.clone(), *timeouts).is_at_prompt().await {
                Some(ready) if open.reuse && !is_restart => {
                    self.enter(old.clone()).await?;
                    return Ok(WithNote {
                        data: Opened { reused: true, ..opened(&old, ready) },
                        note: None,
                    });
                }
                at_prompt => replaced = at_prompt.is_some(),
            }
        }
        let required = open.wait_ready == Some(true);
        let waits = open.wait_ready.unwrap_or(matches!(open.program, Program::Shell(..)));
        let (mut open, mut executable, mut switch) = (open, None, None);
        let (session, shortfalls, missing) = loop {
            let prepared = PreparedSession::new(home, open.clone())?.with_executable(executable);
            let WithNote { data: session, note: shortfall } =
                self.replace(&key, prepared, &request).await?;
            if lost.is_some() {
                LostSession::forget(home, &key);
            }
            let handler = SessionHandler::new(session.clone(), *timeouts);
            let shortfalls = [shortfall, handler.recording_error().await];
            if !waits {
                break (session, shortfalls, None);
            }
            match handler.first_prompt(required, switch.is_none()).await {
                Ok(FirstPrompt::Shown) => break (session, shortfalls, None),
                Ok(FirstPrompt::Missing(why)) => {
                    let why = why.unwrap_or("the shell has shown no prompt yet".into());
                    break (session, shortfalls, Some(why));
                }
                Ok(FirstPrompt::Replaced(other)) => {
                    switch = Some(format!(
                        "the rc files start {}, so the session uses that shell",
                        other.shell
                    ));
                    executable = other.take_over(&mut open, home);
                }
                Err(error) => {
                    registry::close(registry.remove(&key)).await;
                    return Err(error);
                }
            }
        };
        let ready = waits && missing.is_none();
        let notes = [
            (replaced && !is_restart)
                .then(|| format!("replaced the live session '{name}' (--reuse keeps it)")),
            switch,
            missing,
            lost,
        ];
        let data = Opened { replaced, ..opened(&session, ready) };
        Ok(WithNote::joining(data, notes.into_iter().chain(shortfalls)))
    }

    /// The old session is closed only once the new program has started. That is paused meanwhile,
    /// since the old one may hold a port or a lock. Also returns a note on what fell short.
    async fn replace(
        &self,
        key: &SessionKey,
        prepared: PreparedSession,
        request: &Arc<OpenSession>,
    ) -> Result<WithNote<Arc<SessionHandle>>> {
        let Engine { registry, home, events, .. } = &*self.engine;
        let turn = self.engine.turn_to_start().await;
        let permit = registry.get(key).is_none().then(|| self.admit()).transpose()?;
        let is_paused = permit.is_none();
        let log = home.session_log(&key.name, registry.shares_name(key).then_some(&key.project));
        let spawned = prepared.spawn(home, &self.caller, key.clone(), log, is_paused)?;
        drop(turn);
        let (permit, survivors) = match (permit, registry.remove(key)) {
            (_, Some(old)) => {
                let (permit, survivors) = old.close().await;
                (Ok(permit), survivors.note())
            }
            (Some(permit), None) => (Ok(permit), None),
            (None, None) => (self.admit(), None),
        };
        if permit.is_err() {
            spawned.processes.end().await;
        } else if is_paused {
            spawned.processes.resume().await;
        }
        let (permit, marker) = (permit?, spawned.marker.clone());
        let unapplied = spawned.processes.unapplied_settings().join(", ");
        let session = spawned.start(home, &self.caller, request.clone(), events.clone());
        let shortfall = match &marker {
            _ if !unapplied.is_empty() => Some(format!(
                "the session does not have your {unapplied}, because the daemon was started with \
                 tighter limits; close the daemon's sessions, or set SHELL_USE_HOME to get your \
                 own daemon"
            )),
            Err(error) => Some(format!(
                "if the daemon crashes, this session will not be reported as lost: {error}"
            )),
            Ok(_) => None,
        };
        registry.insert(RegistryEntry::new(session.clone(), permit, marker.ok())).await?;
        // A program that ends at once may have done so before `wait any` could find it.
        events.wake();
        Ok(WithNote::joining(session, [shortfall, survivors]))
    }

    pub(super) fn admit(&self) -> Result<Permit> {
        let permit = self.engine.capacity.session();
        if self.engine.registry.is_stopping() { Err(stopping()) } else { permit }
    }
}

fn opened(session: &SessionHandle, ready: bool) -> Opened {
    Opened {
        pid: std::process::id(),
        shell_pid: session.pid,
        ready,
        session: session.key.name.clone(),
        project: session.key.project.clone(),
        recording: session.recording.display().to_string(),
        reused: false,
        replaced: false,
    }
}

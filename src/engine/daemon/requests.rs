//! The requests that concern the daemon or its set of sessions.

use std::sync::Arc;

use serde_json::json;

use super::Daemon;
use super::registry::{self, Entry};
use crate::engine::session::{Call, Handle, Plan};
use crate::protocol::{
    Answer, Envelope, Error, Open, Program, Reply, Request, Result, STOPPING, SessionName,
    Timeouts, VERSION,
};

/// Who is asking, and about which session.
struct Caller {
    session: SessionName,
    verbose: bool,
    timeouts: Timeouts,
}

impl Caller {
    async fn call(&self, session: Arc<Handle>) -> Result<Call> {
        let call = Call::new(session, self.timeouts);
        if self.verbose {
            call.turn_log_on().await?;
        }
        Ok(call)
    }
}

impl Daemon {
    pub(super) async fn answer(self: &Arc<Self>, envelope: Envelope) -> Reply {
        let Envelope { session, verbose, timeouts, request, .. } = envelope;
        let caller = Caller { session, verbose, timeouts };
        if let Request::Session(request) = request {
            let _place =
                request.waits().then(|| self.registry.admit_wait(&caller.session)).transpose()?;
            return caller.call(self.registry.get(&caller.session)?).await?.run(request).await;
        }
        // On a task of its own, a panic becomes a reply.
        let daemon = self.clone();
        let task = tokio::spawn(async move { daemon.manage(caller, request).await });
        task.await.map_err(|error| Error::internal(error.to_string()))?
    }

    async fn manage(&self, caller: Caller, request: Request) -> Reply {
        match request {
            Request::Open(open) => self.open(&caller, *open).await,
            Request::Status => self.status(&caller).await,
            Request::Sessions => {
                let ask = |session| {
                    let call = Call::new(session, caller.timeouts);
                    tokio::spawn(async move { call.summary().await })
                };
                let asked: Vec<_> = self.registry.all().into_iter().map(ask).collect();
                let mut sessions = Vec::new();
                for summary in asked {
                    sessions.extend(summary.await);
                }
                Ok(json!({ "sessions": sessions }).into())
            }
            Request::Close => {
                Ok(closed(registry::close(self.registry.remove(&caller.session)).await))
            }
            Request::CloseAll => Ok(closed(registry::close(self.registry.remove_all()).await)),
            Request::Stop => Ok(self.stop(Vec::new()).await),
            Request::StopSession => {
                self.registry.get(&caller.session)?;
                let names = registry::close(self.registry.remove(&caller.session)).await;
                Ok(if self.registry.shut_if_empty() {
                    self.stop(names).await
                } else {
                    closed(names)
                })
            }
            Request::Session(_) => unreachable!("a session answers these"),
        }
    }

    async fn stop(&self, mut names: Vec<String>) -> Answer {
        let sessions = self.registry.shut();
        self.stop.notify_one();
        names.extend(registry::close(sessions).await);
        json!({ "closed": names, "exiting": true }).into()
    }

    async fn status(&self, caller: &Caller) -> Reply {
        if self.registry.is_shut() {
            return Err(Error::daemon(STOPPING));
        }
        let session = self.registry.get(&caller.session).ok();
        let mut log = None;
        if let Some(session) = session.clone() {
            log = caller.call(session).await?.log_path().await.ok().flatten();
        }
        let data = json!({
            "running": true,
            "pid": std::process::id(),
            "version": env!("CARGO_PKG_VERSION"),
            "protocol": VERSION,
            "session": caller.session,
            "shell_pid": session.map(|session| session.processes.pid()),
            "log": log.map(|path| path.display().to_string()),
            "daemon_log": self.home.daemon_log().display().to_string(),
        });
        Ok(data.into())
    }

    async fn open(&self, caller: &Caller, open: Open) -> Reply {
        let name = &caller.session;
        let _turn = self.registry.turn_to_open(name).await;
        let mut was_live = false;
        if let Ok(old) = self.registry.get(name) {
            match Call::new(old.clone(), caller.timeouts).readiness().await {
                Some(ready) if open.reuse => {
                    caller.call(old.clone()).await?;
                    return Ok(opened(&old, ready, Some("reused")));
                }
                readiness => was_live = readiness.is_some(),
            }
        }
        let required = open.wait_ready == Some(true);
        let waits = open.wait_ready.unwrap_or(matches!(open.program, Program::Shell(..)));
        let plan = Plan::new(&self.home, open)?;
        // The old one goes first: it may hold a port or a lock that the new one needs.
        let share = match self.registry.remove(name) {
            Some(old) => old.close().await,
            None => match self.capacity.session() {
                Err(_) if self.registry.is_shut() => return Err(Error::daemon(STOPPING)),
                share => share?,
            },
        };
        let session = plan.start(&self.home, name.clone(), caller.timeouts, caller.verbose)?;
        self.registry.insert(Entry::new(&self.home, session.clone(), share)).await?;
        let call = Call::new(session.clone(), caller.timeouts);
        let unrecorded = call.recording_error().await;
        let prompt = if waits { call.first_prompt(required).await } else { Ok(false) };
        if prompt.is_err() {
            registry::close(self.registry.remove(name)).await;
        }
        let ready = prompt?;
        let notes = [
            was_live.then(|| format!("replaced the live session '{name}' (--reuse keeps it)")),
            (waits && !ready).then(|| "the shell has shown no prompt yet".into()),
            unrecorded,
        ];
        let note = notes.into_iter().flatten().reduce(|a, b| format!("{a}; {b}"));
        Ok(opened(&session, ready, was_live.then_some("replaced")).with_note(note))
    }
}

fn closed(names: Vec<String>) -> Answer {
    json!({ "closed": names }).into()
}

fn opened(session: &Handle, ready: bool, flag: Option<&str>) -> Answer {
    let mut data = json!({
        "pid": std::process::id(),
        "shell_pid": session.processes.pid(),
        "ready": ready,
        "session": session.name,
        "recording": session.recording.display().to_string(),
    });
    if let Some(flag) = flag {
        data[flag] = true.into();
    }
    data.into()
}

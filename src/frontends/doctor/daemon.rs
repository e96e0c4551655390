//! The daemon, if there is one: whether this binary can talk to it.

use std::fs::{File, TryLockError};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use interprocess::local_socket::Stream;
use interprocess::local_socket::prelude::*;
use serde_json::json;

use super::deadline;
use super::finding::{Finding, another_home};
use super::limits::MORE_PROCESSES;
use crate::client::Client;
use crate::protocol::{Caller, Code, DaemonStatus, Error, GetStatus, ListSessions, Result};
use crate::support::paths::Home;
use crate::support::text::counted;
use crate::sys;

const NAME: &str = "status";
const OWN_VERSION: &str = env!("CARGO_PKG_VERSION");
const STOP: &str = "`shell-use daemon stop --all`, which ends its sessions";
/// No event tells that a daemon has finished starting or stopping.
const RECHECK: Duration = Duration::from_millis(20);

/// What is learnt on the way, and so is known even of a daemon that never answers.
#[derive(Default)]
struct Seen {
    peer: OnceLock<Peer>,
    /// The lock was held, with nobody listening.
    only_lock: OnceLock<()>,
}

/// The other end of the socket, as the kernel tells it.
#[derive(Clone, Copy)]
struct Peer {
    pid: Option<i64>,
    is_owner: bool,
}

struct Running {
    status: DaemonStatus,
    sessions: usize,
}

pub fn examine(patience: Duration) -> Vec<Finding> {
    // With no home there is no daemon to look for.
    let Ok(home) = Home::from_env() else { return Vec::new() };
    let seen = Arc::new(Seen::default());
    let asking = deadline::start({
        let (home, seen) = (home.clone(), seen.clone());
        move || ask(&home, seen, patience)
    });
    let answer = match asking {
        Ok(asking) => asking.finish_within(patience).flatten(),
        Err(error) => {
            let detail = format!("cannot start a thread: {error}");
            return vec![Finding::problem(NAME, detail, MORE_PROCESSES)];
        }
    };
    let peer = seen.peer.get().copied();
    let mut facts = json!({
        "state": null,
        "pid": peer.and_then(|peer| peer.pid),
        "version": null,
        "sessions": null,
    });
    let (state, finding) = match answer {
        Some(Ok(None)) => ("not_running", Finding::ok(NAME, "not running; it starts when needed")),
        Some(Ok(Some(Running { status, sessions }))) => {
            facts["pid"] = status.pid.into();
            facts["version"] = status.version.as_str().into();
            facts["sessions"] = sessions.into();
            running(&status, sessions)
        }
        Some(Err(error)) => refused(&home, peer, &error),
        None if peer.is_none() && seen.only_lock.get().is_some() => ("no_socket", no_socket(&home)),
        None => ("not_answering", silent(&home, peer, patience)),
    };
    facts["state"] = state.into();
    vec![finding.with_facts(facts)]
}

/// `None` if a daemon was still starting or stopping when the time was up.
fn ask(home: &Home, seen: Arc<Seen>, patience: Duration) -> Option<Result<Option<Running>>> {
    let started = Instant::now();
    while started.elapsed() <= patience {
        match ask_once(home, seen.clone()) {
            Ok(None) if is_locked(home) => drop(seen.only_lock.set(())),
            Err(error) if error.code == Code::DaemonStopping => {}
            answer => return Some(answer),
        }
        thread::sleep(RECHECK);
    }
    None
}

fn ask_once(home: &Home, seen: Arc<Seen>) -> Result<Option<Running>> {
    let mut client = Client::dialing(
        home.clone(),
        Box::new(move |name| {
            let stream = Stream::connect(name)?;
            // A process in another pid namespace shows as 0, which must never be offered to `kill`.
            let pid = stream.peer_creds().ok().and_then(|peer| peer.pid()).map(i64::from);
            let pid = pid.filter(|&pid| pid > 0);
            seen.peer.set(Peer { pid, is_owner: sys::is_owner(&stream) }).ok();
            Ok(Box::new(stream))
        }),
    );
    let Some(status) = client.send_if_running(&Caller::default(), GetStatus)? else {
        return Ok(None);
    };
    let listed = client.send_if_running(&Caller::default(), ListSessions)?.unwrap_or_default();
    Ok(Some(Running { status, sessions: listed.sessions.len() }))
}

fn is_locked(home: &Home) -> bool {
    let lock = File::open(home.lifetime_lock());
    lock.is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

fn running(status: &DaemonStatus, sessions: usize) -> (&'static str, Finding) {
    let version = &status.version;
    let sessions = counted(sessions as u64, "session");
    let detail = format!("running: pid {}, version {version}, {sessions}", status.pid);
    if version == OWN_VERSION {
        return ("running", Finding::ok(NAME, detail));
    }
    let detail = format!("{detail}; this binary is {OWN_VERSION}");
    ("other_version", Finding::warning(NAME, detail, STOP))
}

fn refused(home: &Home, peer: Option<Peer>, error: &Error) -> (&'static str, Finding) {
    let (state, fix) = match peer {
        None => ("unreachable", another_home()),
        Some(Peer { is_owner: false, .. }) => ("other_user", another_home()),
        Some(_) if error.code == Code::ProtocolMismatch => ("other_protocol", STOP.into()),
        Some(_) => ("not_answering", end_it(home, peer)),
    };
    (state, Finding::problem(NAME, &error.message, fix))
}

fn silent(home: &Home, peer: Option<Peer>, patience: Duration) -> Finding {
    let detail = format!("the daemon has not answered in {} ms", patience.as_millis());
    let resume = peer.and_then(|peer| peer.pid).and_then(sys::resume_command);
    let resume = resume.map(|command| format!("`{command}` if it is stopped; otherwise "));
    Finding::problem(NAME, detail, resume.unwrap_or_default() + &end_it(home, peer))
}

fn no_socket(home: &Home) -> Finding {
    let detail = format!("a daemon holds {}, but has no socket", home.lifetime_lock().display());
    Finding::problem(NAME, detail, end_it(home, None))
}

fn end_it(home: &Home, peer: Option<Peer>) -> String {
    let how = match peer.and_then(|peer| peer.pid) {
        Some(pid) => format!("`{}`", sys::kill_command(pid)),
        None => format!("kill the process `shell-use daemon serve {}`", home.root().display()),
    };
    format!("{how}, which ends its sessions")
}

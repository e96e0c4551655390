//! The daemon, if there is one: whether this binary can talk to it.

use std::io::ErrorKind;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use interprocess::local_socket::Name;
use interprocess::local_socket::traits::StreamCommon as _;
use serde_json::json;
use shell_use_client as client;
use shell_use_client::Client;
use shell_use_protocol::{Caller, Code, DaemonStatus, Error, GetStatus, ListSessions, Result};
use shell_use_support::deadline::run_with_timeout;
use shell_use_support::paths::Home;
use shell_use_support::text::pluralize;
use shell_use_sys as sys;

use super::check::{Check, other_home_fix};
use super::limits::{PROCESS_LIMIT_FIX, no_thread};

const NAME: &str = "status";
const OWN_VERSION: &str = env!("CARGO_PKG_VERSION");
const STOP_FIX: &str = "run `shell-use daemon stop --all`, which ends its sessions";
/// No event tells that a daemon has finished starting or stopping.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// What is learnt on the way, and so is known even of a daemon that never answers.
#[derive(Default)]
struct Observations {
    peer: OnceLock<SocketPeer>,
    /// The lock was held, with nobody listening.
    lock_without_socket: OnceLock<()>,
}

/// The other end of the socket, as the kernel tells it.
#[derive(Clone, Copy)]
struct SocketPeer {
    pid: Option<i64>,
    is_owner: bool,
}

/// Its status, and how many sessions it has; `None` if none is running.
type DaemonReply = Result<Option<(DaemonStatus, usize)>>;

pub fn checks(timeout: Duration) -> Vec<Check> {
    // With no home there is no daemon to look for.
    let Ok(home) = Home::from_env() else { return Vec::new() };
    let observed = Arc::new(Observations::default());
    let query = {
        let (home, observed) = (home.clone(), observed.clone());
        move || query_status(&home, observed, timeout)
    };
    let reply = match run_with_timeout(timeout, query) {
        Ok(reply) => reply.flatten(),
        Err(error) => return vec![Check::problem(NAME, no_thread(&error), PROCESS_LIMIT_FIX)],
    };
    let peer = observed.peer.get().copied();
    let (state, check) = match &reply {
        Some(Ok(None)) => ("not_running", Check::ok(NAME, "not running; it starts when needed")),
        Some(Ok(Some((status, sessions)))) => running(status, *sessions),
        Some(Err(error)) => refused(&home, peer, error),
        None if peer.is_none() && observed.lock_without_socket.get().is_some() => {
            ("no_socket", no_socket(&home))
        }
        None => ("not_answering", not_answering(&home, peer, timeout)),
    };
    let (status, sessions) = reply.and_then(|reply| reply.ok()?).unzip();
    let pid = status.as_ref().map(|status| status.pid.into()).or(peer.and_then(|peer| peer.pid));
    let version = status.map(|status| status.version);
    let facts = json!({ "state": state, "pid": pid, "version": version, "sessions": sessions });
    vec![check.with_facts(facts)]
}

/// `None` if a daemon was still starting or stopping when the time was up.
fn query_status(
    home: &Home,
    observed: Arc<Observations>,
    timeout: Duration,
) -> Option<DaemonReply> {
    let started = Instant::now();
    while started.elapsed() <= timeout {
        match query_status_once(home, observed.clone()) {
            Ok(None) if home.has_daemon() => drop(observed.lock_without_socket.set(())),
            Err(error) if error.code == Code::DaemonStopping => {}
            reply => return Some(reply),
        }
        thread::sleep(POLL_INTERVAL);
    }
    None
}

fn query_status_once(home: &Home, observed: Arc<Observations>) -> DaemonReply {
    let dial = move |name: Name<'_>| {
        // The client would try again by itself, and hide that nobody listens.
        let stream = client::connect(name).map_err(|error| match error.kind() {
            ErrorKind::ConnectionRefused => ErrorKind::NotFound.into(),
            _ => error,
        })?;
        // A process in another pid namespace shows as 0, which must never be offered to `kill`.
        let pid = stream.peer_creds().ok().and_then(|peer| peer.pid()).map(i64::from);
        let pid = pid.filter(|&pid| pid > 0);
        observed.peer.set(SocketPeer { pid, is_owner: sys::is_owner(&stream) }).ok();
        Ok(Box::new(stream) as _)
    };
    let mut client = Client::dialing(home.clone(), Box::new(dial));
    let Some(status) = client.send_if_running(&Caller::default(), GetStatus)? else {
        return Ok(None);
    };
    let listed =
        client.send_if_running(&Caller::default(), ListSessions { all: true })?.unwrap_or_default();
    Ok(Some((status, listed.sessions.len())))
}

fn running(status: &DaemonStatus, sessions: usize) -> (&'static str, Check) {
    let version = &status.version;
    let sessions = pluralize(sessions as u64, "session");
    let detail = format!("running: pid {}, version {version}, {sessions}", status.pid);
    if version == OWN_VERSION {
        return ("running", Check::ok(NAME, detail));
    }
    let detail = format!("{detail}; this binary is {OWN_VERSION}");
    ("other_version", Check::warning(NAME, detail, STOP_FIX))
}

fn refused(home: &Home, peer: Option<SocketPeer>, error: &Error) -> (&'static str, Check) {
    let (state, fix) = match peer {
        _ if matches!(error.code, Code::Sandboxed | Code::OtherSandbox) => {
            ("other_sandbox", error.hint.clone().unwrap_or_default())
        }
        None => ("unreachable", other_home_fix()),
        Some(SocketPeer { is_owner: false, .. }) => ("other_user", other_home_fix()),
        Some(_) if error.code == Code::ProtocolMismatch => ("other_protocol", STOP_FIX.into()),
        Some(_) => ("not_answering", kill_fix(home, peer)),
    };
    (state, Check::problem(NAME, &error.message, fix))
}

fn not_answering(home: &Home, peer: Option<SocketPeer>, timeout: Duration) -> Check {
    let detail = format!("the daemon has not answered in {} ms", timeout.as_millis());
    let resume = peer.and_then(|peer| peer.pid).and_then(sys::resume_command);
    let resume = resume.map(|command| format!("`{command}` if it is stopped; otherwise "));
    Check::problem(NAME, detail, resume.unwrap_or_default() + &kill_fix(home, peer))
}

fn no_socket(home: &Home) -> Check {
    let detail = format!("a daemon holds {}, but has no socket", home.lifetime_lock().display());
    Check::problem(NAME, detail, kill_fix(home, None))
}

fn kill_fix(home: &Home, peer: Option<SocketPeer>) -> String {
    let how = match peer.and_then(|peer| peer.pid) {
        Some(pid) => format!("`{}`", sys::kill_command(pid)),
        None => format!("kill the process `shell-use daemon serve {}`", home.root().display()),
    };
    format!("{how}, which ends its sessions")
}

//! How many sessions the system has room for: descriptors, processes and terminals.

use std::time::Duration;

use serde_json::json;
use shell_use_engine::room_for_sessions;
use shell_use_support::text::pluralize;
use shell_use_sys as sys;

use super::check::{Check, Severity};

pub const PROCESS_LIMIT_FIX: &str =
    "end some processes, or raise `ulimit -u` or the container's limit on pids";

/// Room for fewer sessions than this is worth a warning.
const ENOUGH_SESSIONS: u64 = 50;
/// The daemon's threads, which count as processes.
const DAEMON_PROCESSES: u64 = 5;
/// A shell and its command.
const SESSION_PROCESSES: u64 = 2;

pub fn checks(_: Duration) -> Vec<Check> {
    [descriptors(), Some(processes()), Some(ptys())].into_iter().flatten().collect()
}

pub fn no_thread(error: &std::io::Error) -> String {
    format!("cannot start a thread: {error}")
}

fn severity(sessions: u64) -> Severity {
    match sessions {
        0 => Severity::Problem,
        1..ENOUGH_SESSIONS => Severity::Warning,
        _ => Severity::Ok,
    }
}

fn describe_capacity(sessions: u64) -> String {
    match sessions {
        0 => "too few for a session".into(),
        _ => format!("room for about {}", pluralize(sessions, "session")),
    }
}

fn descriptors() -> Option<Check> {
    let limit = sys::hard_descriptor_limit()?;
    let sessions = room_for_sessions(limit);
    let detail = format!("hard limit {limit}: {}", describe_capacity(sessions));
    let fix = "raise `ulimit -Hn` (nofile in limits.conf, or a container's --ulimit), \
               and restart the daemon";
    let check = Check::new("descriptors", severity(sessions), detail, fix);
    Some(check.with_facts(json!({ "limit": limit, "sessions": sessions })))
}

fn processes() -> Check {
    let Some(quota) = sys::process_quota() else {
        return Check::ok("processes", "no limit is known").with_facts(facts(None));
    };
    let sessions = quota.free().saturating_sub(DAEMON_PROCESSES) / SESSION_PROCESSES;
    let detail =
        format!("{} of {} in use: {}", quota.used, quota.limit, describe_capacity(sessions));
    Check::new("processes", severity(sessions), detail, PROCESS_LIMIT_FIX)
        .with_facts(facts(Some(quota)))
}

fn ptys() -> Check {
    let quota = sys::pty_quota();
    let raise = "close some terminals, or raise kernel.pty.max with sysctl";
    let check = match (sys::try_opening_pty(), quota) {
        (Err(error), _) => Check::problem(
            "ptys",
            format!("cannot open one: {error}"),
            format!("check that /dev/ptmx and /dev/pts exist and are accessible; or {raise}"),
        ),
        (Ok(()), Some(quota)) => {
            let detail = format!("one opens; {} of {} in use", quota.used, quota.limit);
            Check::new("ptys", severity(quota.free().max(1)), detail, raise)
        }
        (Ok(()), None) => Check::ok("ptys", "one opens"),
    };
    check.with_facts(facts(quota))
}

fn facts(quota: Option<sys::Quota>) -> serde_json::Value {
    json!({ "limit": quota.map(|quota| quota.limit), "used": quota.map(|quota| quota.used) })
}

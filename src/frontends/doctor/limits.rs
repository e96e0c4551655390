//! How many sessions the system has room for: descriptors, processes and terminals.

use std::time::Duration;

use serde_json::json;

use super::finding::{Finding, Status};
use crate::engine::daemon;
use crate::support::text::counted;
use crate::sys;

pub const MORE_PROCESSES: &str =
    "end some processes, or raise `ulimit -u` or the container's limit on pids";

/// Room for fewer sessions than this is worth a warning.
const AMPLE_SESSIONS: u64 = 50;
/// The daemon's threads, which count as processes.
const DAEMON_PROCESSES: u64 = 5;
/// A shell and its command.
const SESSION_PROCESSES: u64 = 2;

pub fn examine(_: Duration) -> Vec<Finding> {
    [descriptors(), Some(processes()), Some(terminals())].into_iter().flatten().collect()
}

fn status(sessions: u64) -> Status {
    match sessions {
        0 => Status::Problem,
        1..AMPLE_SESSIONS => Status::Warning,
        _ => Status::Ok,
    }
}

fn room(sessions: u64) -> String {
    match sessions {
        0 => "too few for a session".into(),
        _ => format!("room for about {}", counted(sessions, "session")),
    }
}

fn descriptors() -> Option<Finding> {
    let limit = sys::hard_descriptor_limit()?;
    let sessions = daemon::room_for_sessions(limit);
    let detail = format!("hard limit {limit}: {}", room(sessions));
    let fix = "raise `ulimit -Hn` (nofile in limits.conf, or a container's --ulimit), \
               and restart the daemon";
    let finding = Finding::new("descriptors", status(sessions), detail, fix);
    Some(finding.with_facts(json!({ "limit": limit, "sessions": sessions })))
}

fn processes() -> Finding {
    let Some(quota) = sys::process_quota() else {
        return Finding::ok("processes", "no limit is known").with_facts(facts(None));
    };
    let sessions = quota.free().saturating_sub(DAEMON_PROCESSES) / SESSION_PROCESSES;
    let detail = format!("{} of {} in use: {}", quota.used, quota.limit, room(sessions));
    Finding::new("processes", status(sessions), detail, MORE_PROCESSES)
        .with_facts(facts(Some(quota)))
}

fn terminals() -> Finding {
    let quota = sys::terminal_quota();
    let raise = "close some terminals, or raise kernel.pty.max with sysctl";
    let finding = match (sys::try_terminal(), quota) {
        (Err(error), _) => Finding::problem(
            "ptys",
            format!("cannot open one: {error}"),
            format!("see that /dev/ptmx and /dev/pts are there and allowed; or {raise}"),
        ),
        (Ok(()), Some(quota)) => {
            let detail = format!("one opens; {} of {} in use", quota.used, quota.limit);
            Finding::new("ptys", status(quota.free().max(1)), detail, raise)
        }
        (Ok(()), None) => Finding::ok("ptys", "one opens"),
    };
    finding.with_facts(facts(quota))
}

fn facts(quota: Option<sys::Quota>) -> serde_json::Value {
    json!({ "limit": quota.map(|quota| quota.limit), "used": quota.map(|quota| quota.used) })
}

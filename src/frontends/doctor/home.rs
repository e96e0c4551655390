//! The home: whether it can be written, who else can, and how much room it has.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use indicatif::HumanBytes;
use serde_json::json;
use shell_use_client::Obstacle;
use shell_use_media::cast;
use shell_use_protocol::{RECORDINGS_VARIABLE, Result};
use shell_use_support::paths::{HOME_VARIABLE, Home};
use shell_use_support::text::pluralize;
use shell_use_sys as sys;

use super::check::{Check, Severity, other_home_fix, shell_quote};
use crate::verbs::{DEFAULT_TOTAL_RECORDING_BYTES, recording_budget};

/// With less, the shells' scripts and the daemon's log may not fit.
const MIN_FREE_BYTES: u64 = 256 << 10;

pub fn checks(_: Duration) -> Vec<Check> {
    let home = match Home::from_env() {
        Ok(home) => home,
        Err(error) => return vec![Check::problem("folder", error.message, other_home_fix())],
    };
    // A malformed budget is reported among the variables.
    let budget = recording_budget(RECORDINGS_VARIABLE, DEFAULT_TOTAL_RECORDING_BYTES)
        .unwrap_or(DEFAULT_TOTAL_RECORDING_BYTES);
    let stored = cast::list(&home);
    let used = stored.iter().map(|recording| recording.bytes).sum();
    let checks = [
        Some(folder(&home)),
        access(home.root()),
        Some(disk(nearest_existing(home.root()), budget.saturating_sub(used))),
        Some(recordings(&home, stored.len() as u64, used, budget)),
        Some(socket(&home)),
    ];
    checks.into_iter().flatten().collect()
}

fn nearest_existing(path: &Path) -> &Path {
    path.ancestors().find(|path| path.symlink_metadata().is_ok()).unwrap_or(path)
}

/// Why a folder cannot be written or made, and the fix.
fn folder_write_problem(home: &Home, path: &Path) -> Option<(String, String)> {
    let existing = nearest_existing(path);
    let result = match path.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::InvalidFilename => Err(error),
        _ if existing.is_dir() => sys::check_writable(existing),
        _ => Err(io::Error::new(ErrorKind::NotADirectory, "it is not a folder")),
    };
    write_problem(home, existing, result)
}

fn write_problem(home: &Home, path: &Path, result: io::Result<()>) -> Option<(String, String)> {
    let (error, quoted) = (result.err()?, shell_quote(path));
    // What lies above the home is not ours to change.
    let repairable = path.starts_with(home.root()) && error.kind() == ErrorKind::PermissionDenied;
    let fix = match sys::ownership(path).filter(|_| repairable) {
        Some(owner) if owner.is_own => format!("`chmod u+rwX {quoted}`"),
        Some(_) => format!("`sudo chown -R \"$(id -u)\" {quoted}`, or {}", other_home_fix()),
        None => other_home_fix(),
    };
    Some((format!("cannot write {}: {error}", path.display()), fix))
}

fn folder(home: &Home) -> Check {
    let (root, run) = (home.root(), home.run());
    let files = [home.start_lock(), home.lifetime_lock(), home.daemon_log()];
    let mut files = files.iter().filter(|path| path.exists());
    // Root could write there, but no daemon starts.
    let other_owner = sys::is_owned_by_other_user(&run)
        .then(|| (format!("{} belongs to another user", run.display()), other_home_fix()));
    let problem = folder_write_problem(home, root)
        .or_else(|| folder_write_problem(home, &run))
        .or_else(|| files.find_map(|path| write_problem(home, path, sys::check_writable(path))))
        .or(other_owner);
    let exists = root.exists();
    let facts =
        json!({ "path": root.to_string_lossy(), "exists": exists, "writable": problem.is_none() });
    let check = match problem {
        // Another home would not help, and the `sandbox` section says what does.
        Some((detail, _))
            if matches!(
                Obstacle::find(home),
                Some(Obstacle::SocketsDenied | Obstacle::EndsWithCall)
            ) =>
        {
            Check::warning("folder", detail, "`batch` and `test` use a temporary folder instead")
        }
        Some((detail, fix)) => Check::problem("folder", detail, fix),
        None if exists => Check::ok("folder", format!("{}, writable", root.display())),
        None => Check::ok("folder", format!("{}, will be created on first use", root.display())),
    };
    check.with_facts(facts)
}

fn access(root: &Path) -> Option<Check> {
    let sys::Ownership { user, is_own, mode } = sys::ownership(root).filter(|_| root.is_dir())?;
    let detail = format!("owner {user}, mode {mode:04o}");
    // In a sticky folder such as /tmp, others can add files but not replace ours.
    let is_sticky = mode & 0o1000 != 0;
    let check = if !is_own {
        let detail = format!(
            "{detail}: it belongs to another user, who can replace the shell integration scripts"
        );
        Check::warning("access", detail, other_home_fix())
    } else if mode & 0o022 != 0 && !is_sticky {
        let detail = format!("{detail}: other users can replace the shell integration scripts");
        Check::warning("access", detail, format!("`chmod 700 {}`", shell_quote(root)))
    } else {
        Check::ok("access", detail)
    };
    Some(check.with_facts(json!({ "owner": user, "mode": format!("{mode:04o}") })))
}

fn disk(path: &Path, unused_budget: u64) -> Check {
    let make_room = format!("free some space, or set {HOME_VARIABLE} to a folder on another disk");
    let free = sys::free_bytes(path);
    let check = match &free {
        Err(error) => {
            Check::warning("disk", format!("cannot tell the free space: {error}"), other_home_fix())
        }
        Ok(free @ ..MIN_FREE_BYTES) => {
            Check::problem("disk", format!("full: {} free", HumanBytes(*free)), make_room)
        }
        Ok(free) if *free < unused_budget => {
            let (free, more) = (HumanBytes(*free), HumanBytes(unused_budget));
            let detail = format!("{free} free, and recordings may take {more} more");
            Check::warning("disk", detail, format!("lower {RECORDINGS_VARIABLE}, {make_room}"))
        }
        Ok(free) => Check::ok("disk", format!("{} free", HumanBytes(*free))),
    };
    check.with_facts(json!({ "free_bytes": free.ok() }))
}

fn recordings(home: &Home, count: u64, bytes: u64, budget: u64) -> Check {
    let folder = home.recordings();
    let detail =
        format!("{}, {} of {}", pluralize(count, "file"), HumanBytes(bytes), HumanBytes(budget));
    // Where there is no such folder yet, the `folder` check covers it.
    let check = match folder.exists().then(|| folder_write_problem(home, &folder)).flatten() {
        Some((detail, fix)) => {
            Check::warning("recordings", format!("nothing is recorded: {detail}"), fix)
        }
        // Between two sweeps they grow a little past the budget.
        None if bytes > budget.saturating_add(budget / 8) => Check::warning(
            "recordings",
            format!("{detail}: the oldest will be deleted"),
            format!("raise {RECORDINGS_VARIABLE}, or move some out of {}", folder.display()),
        ),
        None => Check::ok("recordings", detail),
    };
    check.with_facts(json!({ "count": count, "bytes": bytes, "budget_bytes": budget }))
}

fn socket(home: &Home) -> Check {
    let run = home.run();
    let address = run.is_dir().then(|| sys::socket_address(&run));
    let (status, detail) = match &address {
        None => (Severity::Ok, "none yet".into()),
        Some(Ok(address)) => (Severity::Ok, address.clone()),
        Some(Err(error)) => {
            (Severity::Problem, format!("there is no usable path for the socket: {error}"))
        }
    };
    let fix = format!("set {HOME_VARIABLE} to a short path, so that the socket fits in the home");
    Check::new("socket", status, detail, fix)
        .with_facts(json!({ "address": address.and_then(Result::ok) }))
}

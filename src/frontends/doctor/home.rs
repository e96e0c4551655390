//! The home: whether it can be written, who else can, and how much room it has.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use indicatif::HumanBytes;
use serde_json::json;

use super::finding::{Finding, Status, another_home, word};
use crate::media::cast;
use crate::support::paths::{HOME_VARIABLE, Home};
use crate::support::text::counted;
use crate::sys;
use crate::verbs::{DEFAULT_TOTAL_RECORDING_BYTES, RECORDINGS_VARIABLE, recording_budget};

/// With less, the shells' scripts and the daemon's log may not fit.
const MIN_FREE_BYTES: u64 = 256 << 10;

pub fn examine(_: Duration) -> Vec<Finding> {
    let home = match Home::from_env() {
        Ok(home) => home,
        Err(error) => return vec![Finding::problem("folder", error.message, another_home())],
    };
    // A malformed budget is a finding among the variables.
    let budget = recording_budget(RECORDINGS_VARIABLE, DEFAULT_TOTAL_RECORDING_BYTES)
        .unwrap_or(DEFAULT_TOTAL_RECORDING_BYTES);
    let kept = cast::kept(&home);
    let used = kept.iter().map(|recording| recording.bytes).sum();
    let findings = [
        Some(folder(&home)),
        access(home.root()),
        Some(disk(nearest_existing(home.root()), budget.saturating_sub(used))),
        Some(recordings(&home, kept.len() as u64, used, budget)),
        Some(socket(&home)),
    ];
    findings.into_iter().flatten().collect()
}

fn nearest_existing(path: &Path) -> &Path {
    path.ancestors().find(|path| path.symlink_metadata().is_ok()).unwrap_or(path)
}

/// Something that keeps a path from being written or made.
struct Obstacle {
    detail: String,
    fix: String,
}

fn folder_obstacle(home: &Home, path: &Path) -> Option<Obstacle> {
    let existing = nearest_existing(path);
    let result = match path.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::InvalidFilename => Err(error),
        _ if existing.is_dir() => sys::check_writable(existing),
        _ => Err(io::Error::new(ErrorKind::NotADirectory, "it is not a folder")),
    };
    result.err().map(|error| obstacle(home, existing, &error))
}

fn obstacle(home: &Home, path: &Path, error: &io::Error) -> Obstacle {
    let detail = format!("cannot write {}: {error}", path.display());
    // What lies above the home is not ours to change.
    let repairable = path.starts_with(home.root()) && error.kind() == ErrorKind::PermissionDenied;
    let fix = match sys::ownership(path).filter(|_| repairable) {
        Some(owner) if owner.is_own => format!("`chmod u+rwX {}`", word(path)),
        Some(_) => format!("`sudo chown -R \"$(id -u)\" {}`, or {}", word(path), another_home()),
        None => another_home(),
    };
    Obstacle { detail, fix }
}

fn folder(home: &Home) -> Finding {
    let root = home.root();
    let folders = [root.to_owned(), home.run()];
    let files = [home.start_lock(), home.lifetime_lock(), home.daemon_log()];
    let obstacle = folders.iter().find_map(|path| folder_obstacle(home, path)).or_else(|| {
        let mut files = files.iter().filter(|path| path.exists());
        files.find_map(|path| Some(obstacle(home, path, &sys::check_writable(path).err()?)))
    });
    // Root could write there, but no daemon starts.
    let obstacle = obstacle.or_else(|| {
        let detail = format!("{} belongs to another user", home.run().display());
        sys::is_anothers(&home.run()).then(|| Obstacle { detail, fix: another_home() })
    });
    let exists = root.exists();
    let facts =
        json!({ "path": root.to_string_lossy(), "exists": exists, "writable": obstacle.is_none() });
    let finding = match obstacle {
        Some(Obstacle { detail, fix }) => Finding::problem("folder", detail, fix),
        None if exists => Finding::ok("folder", format!("{}, writable", root.display())),
        None => Finding::ok("folder", format!("{}, to be made at first use", root.display())),
    };
    finding.with_facts(facts)
}

fn access(root: &Path) -> Option<Finding> {
    let sys::Ownership { user, is_own, mode } = sys::ownership(root).filter(|_| root.is_dir())?;
    let detail = format!("owner {user}, mode {mode:04o}");
    // In a sticky folder such as /tmp, others can add files but not replace ours.
    let is_sticky = mode & 0o1000 != 0;
    let finding = if !is_own {
        let detail = format!("{detail}: another user's, who can replace the shells' scripts");
        Finding::warning("access", detail, another_home())
    } else if mode & 0o022 != 0 && !is_sticky {
        let detail = format!("{detail}: other users can replace the shells' scripts");
        Finding::warning("access", detail, format!("`chmod 700 {}`", word(root)))
    } else {
        Finding::ok("access", detail)
    };
    Some(finding.with_facts(json!({ "owner": user, "mode": format!("{mode:04o}") })))
}

fn disk(path: &Path, unused_budget: u64) -> Finding {
    let make_room = format!("free some space, or set {HOME_VARIABLE} to a folder on another disk");
    let free = sys::free_bytes(path);
    let finding = match &free {
        Err(error) => {
            Finding::warning("disk", format!("cannot tell the free space: {error}"), another_home())
        }
        Ok(free @ ..MIN_FREE_BYTES) => {
            Finding::problem("disk", format!("full: {} free", HumanBytes(*free)), make_room)
        }
        Ok(free) if *free < unused_budget => Finding::warning(
            "disk",
            format!(
                "{} free, and recordings may take {} more",
                HumanBytes(*free),
                HumanBytes(unused_budget)
            ),
            format!("lower {RECORDINGS_VARIABLE}, {make_room}"),
        ),
        Ok(free) => Finding::ok("disk", format!("{} free", HumanBytes(*free))),
    };
    finding.with_facts(json!({ "free_bytes": free.ok() }))
}

fn recordings(home: &Home, count: u64, bytes: u64, budget: u64) -> Finding {
    let folder = home.recordings();
    let detail =
        format!("{}, {} of {}", counted(count, "file"), HumanBytes(bytes), HumanBytes(budget));
    // Where there is no such folder yet, the home's own finding has said it all.
    let finding = match folder.exists().then(|| folder_obstacle(home, &folder)).flatten() {
        Some(Obstacle { detail, fix }) => {
            Finding::warning("recordings", format!("nothing is recorded: {detail}"), fix)
        }
        // Between two sweeps they grow a little past the budget.
        None if bytes > budget.saturating_add(budget / 8) => Finding::warning(
            "recordings",
            format!("{detail}: the oldest will be deleted"),
            format!("raise {RECORDINGS_VARIABLE}, or move some out of {}", folder.display()),
        ),
        None => Finding::ok("recordings", detail),
    };
    finding.with_facts(json!({ "count": count, "bytes": bytes, "budget_bytes": budget }))
}

fn socket(home: &Home) -> Finding {
    let run = home.run();
    let address = run.is_dir().then(|| sys::socket_address(&run));
    let (status, detail) = match &address {
        None => (Status::Ok, "none yet".into()),
        Some(Ok(address)) => (Status::Ok, address.clone()),
        Some(Err(error)) => (Status::Problem, format!("there is no place for it: {error}")),
    };
    let fix = format!("set {HOME_VARIABLE} to a short path, so that the socket fits in the home");
    Finding::new("socket", status, detail, fix)
        .with_facts(json!({ "address": address.and_then(Result::ok) }))
}

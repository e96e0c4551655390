//! The files by which a session that has died with its daemon is known to be lost.
//!
//! A session has a file `run/live/ID.PROJECT.NAME` until it is closed. Those that a daemon leaves
//! behind become `run/lost/PROJECT.NAME`, and stay until a caller replaces or closes the session.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use shell_use_protocol::{
    Caller, ProjectScope, Result, SessionKey, SessionName, cannot_write, to_json,
};
use shell_use_sys as sys;

use super::files;
use super::paths::Home;
use crate::logging::LogFailure;
use crate::session_file_name;

const MAX_BYTES: u64 = 1 << 20;

/// What a marker holds. On a full disk it is empty, and its name alone tells of the session.
#[derive(Default, Clone, Serialize, Deserialize)]
pub struct LostSession {
    pub recording: Option<String>,
    pub cwd: Option<String>,
    /// The daemon did not crash: a caller in another project stopped it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    stopped: bool,
}

fn file_name(session: &SessionKey) -> String {
    format!("{}.{}", session.project.id(), session_file_name::encode(session.name.as_str()))
}

/// Removes its file when it is dropped.
pub struct LiveMarker {
    path: PathBuf,
    content: Mutex<LostSession>,
}

impl LiveMarker {
    pub fn create(home: &Home, id: &str, session: &SessionKey) -> Result<Self> {
        let path = home.live_markers().join(format!("{id}.{}", file_name(session)));
        let create = || sys::private_file().create(true).append(true).open(&path);
        let again = |_| sys::create_private_dir(&home.live_markers()).and_then(|()| create());
        create().or_else(again).map_err(cannot_write(&path))?;
        Ok(Self { path, content: Mutex::default() })
    }

    pub fn set_recording(&self, recording: &Path) {
        self.content.lock().recording = Some(recording.display().to_string());
    }

    pub fn set_cwd(&self, cwd: &str) {
        let mut content = self.content.lock();
        if content.cwd.as_deref() == Some(cwd) {
            return;
        }
        content.cwd = Some(cwd.into());
        let json = to_json(&*content).to_string();
        // In place, which needs no more room on the disk.
        if let Ok(mut file) = File::options().write(true).open(&self.path) {
            let length = file.write_all(json.as_bytes()).map_or(0, |()| json.len());
            file.set_len(length as u64).log_failure("shorten a marker");
        }
    }

    /// For a session that `daemon stop` is about to close.
    pub fn note_as_stopped(&self, home: &Home, session: &SessionKey) -> Result<()> {
        let lost = LostSession { stopped: true, ..self.content.lock().clone() };
        let path = home.lost_markers().join(file_name(session));
        sys::create_private_dir(&home.lost_markers()).map_err(cannot_write(&path))?;
        let file = sys::private_file().create(true).write(true).truncate(true).open(&path);
        file.and_then(|file| Ok(serde_json::to_writer(file, &lost)?)).map_err(cannot_write(&path))
    }
}

impl Drop for LiveMarker {
    fn drop(&mut self) {
        fs::remove_file(&self.path).log_failure("remove a marker");
    }
}

/// Each with its session's id, and the rest of its name unless the loss has been forgotten.
fn live_markers(home: &Home) -> impl Iterator<Item = (PathBuf, String, Option<String>)> + use<> {
    let entries = fs::read_dir(home.live_markers()).into_iter().flatten().flatten();
    entries.map(|entry| {
        let file_name = entry.file_name().to_string_lossy().into_owned();
        match file_name.split_once('.') {
            Some((id, name)) => (entry.path(), id.into(), Some(name.into())),
            None => (entry.path(), file_name, None),
        }
    })
}

/// If no daemon is running, the last one was killed under these.
pub fn unclosed_ids(home: &Home) -> BTreeSet<String> {
    live_markers(home).map(|(_, id, _)| id).collect()
}

/// Whether the session is open, or was when its daemon was killed.
pub fn is_unclosed(home: &Home, session: &SessionKey) -> bool {
    unclosed_marker(home, session).is_some()
}

fn unclosed_marker(home: &Home, session: &SessionKey) -> Option<PathBuf> {
    let wanted = Some(file_name(session));
    live_markers(home).find(|(_, _, name)| *name == wanted).map(|(path, ..)| path)
}

/// For a daemon that has found markers at its start, or is being terminated.
pub fn note_all_as_lost(home: &Home) {
    for (path, _, name) in live_markers(home) {
        let Some(lost) = name.map(|name| home.lost_markers().join(name)) else { continue };
        fs::remove_file(&lost).log_failure("forget a lost session");
        // The live one must stay until the session's processes have gone.
        fs::hard_link(&path, &lost)
            .or_else(|_| fs::rename(&path, &lost))
            .log_failure("note a lost session");
    }
}

/// Held while no daemon is running, and keeps one from starting.
pub fn lock_if_abandoned(home: &Home) -> Option<File> {
    File::open(home.lifetime_lock()).ok().filter(|lock| lock.try_lock().is_ok())
}

impl LostSession {
    /// For the daemon, which has noted its predecessor's sessions at its start.
    pub fn noted(home: &Home, session: &SessionKey) -> Option<Self> {
        let path = home.lost_markers().join(file_name(session));
        path.exists().then(|| Self::read(&path))
    }

    /// The nearest lost session that the caller's name may mean. No daemon need be running.
    pub fn find(home: &Home, caller: &Caller) -> Option<(SessionKey, Self)> {
        let abandoned = lock_if_abandoned(home);
        caller.candidates().find_map(|session| {
            let unclosed = || abandoned.as_ref().and_then(|_| unclosed_marker(home, &session));
            let lost = Self::noted(home, &session).or_else(|| Some(Self::read(&unclosed()?)))?;
            Some((session, lost))
        })
    }

    fn read(path: &Path) -> Self {
        // A kill may have come before the end of a longer text was cut off.
        let bytes = files::read(path, MAX_BYTES).unwrap_or_default();
        let first = serde_json::Deserializer::from_slice(&bytes).into_iter().flatten().next();
        first.unwrap_or_default()
    }

    /// For a session that has been replaced or closed.
    pub fn forget(home: &Home, session: &SessionKey) {
        let scope = ProjectScope::only(session.project.clone());
        Self::forget_all(home, &scope, |name| name == session.name.as_str());
    }

    /// The same for each session in `scope` whose name `is_meant`.
    pub fn forget_all(home: &Home, scope: &ProjectScope, is_meant: impl Fn(&str) -> bool) {
        let projects: Vec<_> = scope.projects().map(|project| project.id()).collect();
        let is_meant = |file_name: &str| {
            let parts = file_name.split_once('.');
            parts.is_some_and(|(id, name)| {
                projects.iter().any(|it| it == id) && is_meant(session_file_name::decode(name))
            })
        };
        if let Some(_lock) = lock_if_abandoned(home) {
            for (path, id, name) in live_markers(home) {
                if name.as_deref().is_some_and(is_meant) {
                    fs::rename(path, home.live_markers().join(id))
                        .log_failure("forget a lost session");
                }
            }
        }
        for entry in fs::read_dir(home.lost_markers()).into_iter().flatten().flatten() {
            if is_meant(&entry.file_name().to_string_lossy()) {
                fs::remove_file(entry.path()).log_failure("forget a lost session");
            }
        }
    }

    pub fn describe(&self, session: &SessionName) -> String {
        let cause = match sys::host_sandbox() {
            _ if self.stopped => "`daemon stop` was run in another project".into(),
            Some(sandbox) => format!("its daemon ended, as every process in {} does", sandbox.name),
            None => "the daemon crashed or was killed".to_owned(),
        };
        let cwd = self.cwd.as_ref().map_or("unknown".into(), |cwd| format!("{cwd:?}"));
        let recording =
            self.recording.as_ref().map(|path| format!(", and its recording is {path}"));
        format!(
            "session '{session}' was lost when {cause}; its last directory was {cwd}{}",
            recording.unwrap_or_default()
        )
    }
}

//! `agent --list`.

use std::cmp::Reverse;
use std::fs;

use serde_json::json;
use shell_use_support::paths::Home;
use shell_use_support::text::one_line;

use super::{EXTENSION, TranscriptFile, TurnStatus, path_of};
use crate::verbs::Outcome;

const GOAL_CHARS: usize = 60;

/// The latest to be written comes first.
fn ids(home: &Home) -> Vec<String> {
    let entries = fs::read_dir(home.transcripts()).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == EXTENSION));
    paths.sort_by_cached_key(|path| Reverse(path.metadata().and_then(|data| data.modified()).ok()));
    paths.iter().filter_map(|path| Some(path.file_stem()?.to_str()?.into())).collect()
}

pub fn latest_write(home: &Home) -> Option<std::time::SystemTime> {
    path_of(home, ids(home).first()?).metadata().ok()?.modified().ok()
}

pub fn latest_here(home: &Home) -> Option<String> {
    let here = dunce::canonicalize(".").ok()?;
    let is_here =
        |id: &String| TranscriptFile::read(home, id).is_ok_and(|s| s.state().project == here);
    ids(home).into_iter().find(is_here)
}

/// Oldest first. One that cannot be read is named in the note.
pub fn all(home: &Home, tag: Option<&str>) -> Outcome {
    let (mut rows, mut lines, mut problems) = (Vec::new(), Vec::new(), Vec::new());
    for id in ids(home).into_iter().rev() {
        let file = TranscriptFile::read(home, &id).map_err(|error| problems.push(error.message));
        let Ok(state) = file.map(TranscriptFile::state) else { continue };
        if tag.is_some_and(|tag| !state.tags.contains(tag)) {
            continue;
        }
        let tags: String = state.tags.iter().map(|tag| format!("#{tag} ")).collect();
        let (started, project, goal) =
            (state.started, state.project.display(), state.goals.first());
        let status = state.status.map_or("unfinished".into(), TurnStatus::name);
        let first_line = goal.and_then(|goal| goal.lines().next()).unwrap_or_default();
        lines.push(one_line(&format!(
            "{id}  {started}  {status:10}  {project}  {tags}{first_line:.GOAL_CHARS$}"
        )));
        rows.push(json!({
            "id": id,
            "started": started,
            "status": status,
            "project": state.project,
            "model": state.choice.model,
            "goal": goal,
            "tags": state.tags,
            "usage": state.usage,
            "path": path_of(home, &id).display().to_string(),
        }));
    }
    let plain = if lines.is_empty() { "no transcripts".into() } else { lines.join("\n") };
    let note = (!problems.is_empty()).then(|| problems.join("\n"));
    Outcome::data(json!({ "transcripts": rows })).with_plain(plain).with_note(note)
}

//! `agent --list`.

use std::cmp::Reverse;
use std::fs;

use serde_json::{Value, json};

use super::{EXTENSION, TranscriptFile, path_of};
use crate::support::paths::Home;
use crate::support::text::one_line;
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

pub fn latest_here(home: &Home) -> Option<String> {
    let here = dunce::canonicalize(".").ok()?;
    let is_here =
        |id: &String| TranscriptFile::read(home, id).is_ok_and(|s| s.state().project == here);
    ids(home).into_iter().find(is_here)
}

/// Oldest first. One that cannot be read is named in the note.
pub fn all(home: &Home) -> Outcome {
    let (mut rows, mut problems) = (Vec::new(), Vec::new());
    for id in ids(home).into_iter().rev() {
        match TranscriptFile::read(home, &id).map(TranscriptFile::state) {
            Ok(state) => rows.push(json!({
                "id": id,
                "started": state.started,
                "status": state.status.map_or(json!("unfinished"), |status| json!(status)),
                "project": state.project,
                "model": state.choice.model,
                "goal": state.goals.first(),
                "usage": state.usage,
                "path": path_of(home, &id).display().to_string(),
            })),
            Err(error) => problems.push(error.message),
        }
    }
    let lines: Vec<_> = rows.iter().map(line).collect();
    Outcome {
        plain: Some(if lines.is_empty() { "no transcripts".into() } else { lines.join("\n") }),
        data: Some(json!({ "transcripts": rows })),
        note: (!problems.is_empty()).then(|| problems.join("\n")),
        ..Outcome::default()
    }
}

fn line(row: &Value) -> String {
    let field = |name: &str| row[name].as_str().unwrap_or_default();
    let goal: String =
        field("goal").lines().take(1).flat_map(str::chars).take(GOAL_CHARS).collect();
    let [id, started, status, project] = ["id", "started", "status", "project"].map(field);
    one_line(&format!("{id}  {started}  {status:10}  {project}  {goal}"))
}

//! Writing and patching the project's files, and taking that back.

use std::fs;
use std::path::Path;

use anyhow::Context as _;
use clap::Subcommand;
use shell_use_protocol::{Code, Error, Result};
use shell_use_support::files;

use super::Toolbox;
use crate::frontends::agent::allowlist::Permission;
use crate::frontends::agent::transcript::{Edit, Transcript, TranscriptEntry};
use crate::frontends::project::{MAX_FILE_BYTES, ProjectFiles};

const BOM: &str = "\u{feff}";

#[derive(Debug, Subcommand)]
#[command(rename_all = "snake_case")]
pub enum EditVerb {
    /// Create a text file in the project, or replace all of one
    WriteFile {
        /// From the project's root; missing folders are made
        path: String,
        /// The whole file
        content: String,
    },
    /// Replace a piece of a text file in the project
    PatchFile {
        /// From the project's root
        path: String,
        /// Exactly as in the file, without line numbers, and with enough around it to occur once
        old: String,
        /// What takes its place
        new: String,
        /// Replace every occurrence
        #[arg(long)]
        all: bool,
    },
    /// Take back the last change by write_file or patch_file that still stands
    UndoEdit,
}

impl Toolbox {
    pub(super) fn edit(
        &mut self,
        verb: EditVerb,
        title: &str,
        transcript: &mut Transcript,
    ) -> Result<String> {
        let project = &self.project;
        let mut request_consent = |edit: &Edit| {
            self.consent.request(Permission::Write(edit.path.clone()), title, Some(&edit.diff()))
        };
        let edit = match verb {
            EditVerb::WriteFile { path, content } => {
                plan(project, &path, |before| Ok(rewritten(before, &content)))?
            }
            EditVerb::PatchFile { path, old, new, all } => {
                plan(project, &path, |before| patched(before, &old, &new, all))?
            }
            EditVerb::UndoEdit => {
                let Edit { path, before, after } = last(transcript)?.clone();
                let reverse = Edit { path, before: Some(after), after: before.unwrap_or_default() };
                request_consent(&reverse)?;
                return undo(project, transcript);
            }
        };
        request_consent(&edit)?;
        apply(edit, project, transcript)
    }
}

/// What is at a resolved path, if anything.
fn current_text(project: &ProjectFiles, real: &Path) -> Result<Option<String>> {
    real.symlink_metadata().is_ok().then(|| project.raw_text(real)).transpose()
}

/// The edit that gives the file what `change` makes of its text.
fn plan(
    project: &ProjectFiles,
    path: &str,
    change: impl FnOnce(Option<&str>) -> Result<String>,
) -> Result<Edit> {
    let real = project.resolve(path)?;
    let (path, before) = (project.name(&real), current_text(project, &real)?);
    if real.metadata().is_ok_and(|data| data.permissions().readonly()) {
        return Err(Error::usage(format!("{path} is read-only")));
    }
    let after = change(before.as_deref())?;
    if before.as_ref() == Some(&after) {
        return Err(Error::usage(format!("this would not change {path}")));
    }
    if after.len() as u64 > MAX_FILE_BYTES {
        return Err(Code::LimitExceeded
            .error(format!("{path} would pass the limit of {MAX_FILE_BYTES} bytes")));
    }
    Ok(Edit { path, before, after })
}

/// The model sees neither a file's BOM nor its CRLF, so both are kept for it.
fn rewritten(before: Option<&str>, content: &str) -> String {
    let before = before.unwrap_or_default();
    let bom = if before.starts_with(BOM) && !content.starts_with(BOM) { BOM } else { "" };
    format!("{bom}{}", with_line_ends_of(before, content))
}

fn with_line_ends_of(file: &str, text: &str) -> String {
    let is_crlf = 2 * file.matches("\r\n").count() > file.matches('\n').count();
    if is_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.into() }
}

fn patched(before: Option<&str>, old: &str, new: &str, all: bool) -> Result<String> {
    let before = before.ok_or(Error::usage("there is no such file; write_file makes one"))?;
    if old.is_empty() {
        return Err(Error::usage("`old` is empty"));
    }
    // A file may mix its line ends.
    let old = regex::escape(&old.replace("\r\n", "\n")).replace('\n', r"\r?\n");
    let old = regex::Regex::new(&old).map_err(|_| Error::usage("`old` is too long"))?;
    match old.find_iter(before).count() {
        0 => Err(Error::usage("`old` is not in the file; read the file again")),
        count @ 2.. if !all => Err(Error::usage(format!(
            "`old` occurs {count} times; give more of what is around it, or set `all`"
        ))),
        _ => Ok(old.replace_all(before, regex::NoExpand(&with_line_ends_of(before, new))).into()),
    }
}

fn apply(edit: Edit, project: &ProjectFiles, transcript: &mut Transcript) -> Result<String> {
    // The user may have taken long to decide.
    let real = project.resolve(&edit.path)?;
    if current_text(project, &real)? != edit.before {
        return Err(Error::usage(format!("{} has changed meanwhile; read it again", edit.path)));
    }
    transcript.record(TranscriptEntry::Edit(edit.clone()))?;
    if let Err(error) = files::replace(&real, edit.after.as_bytes()) {
        return transcript.record(TranscriptEntry::Undo).and(Err(error));
    }
    Ok(format!("{} {}", if edit.before.is_some() { "changed" } else { "created" }, edit.path))
}

pub fn last(transcript: &Transcript) -> Result<&Edit> {
    transcript.state.edits.last().ok_or(Code::NotMet.error("there is no file change to undo"))
}

/// It never overwrites what someone else has written since.
fn undo(project: &ProjectFiles, transcript: &mut Transcript) -> Result<String> {
    let Edit { path, before, after } = last(transcript)?.clone();
    let real = project.resolve(&path)?;
    match (current_text(project, &real)?, &before) {
        (now, _) if now == before => {}
        (now, _) if now.as_ref() != Some(&after) => {
            return Err(Code::NotMet
                .error(format!("{path} has changed since, so it is left alone"))
                .with_hint(format!("`agent --export {}` shows the change", transcript.id)));
        }
        (_, Some(before)) => files::replace(&real, before.as_bytes())?,
        (_, None) => fs::remove_file(&real).with_context(|| format!("cannot remove {path}"))?,
    }
    transcript.record(TranscriptEntry::Undo)?;
    Ok(format!("{} {path}", if before.is_some() { "restored" } else { "removed" }))
}

/// The model is told, since it would still count on its change.
pub fn undo_by_user(project: &ProjectFiles, transcript: &mut Transcript) -> Result<String> {
    transcript.close_open_calls()?;
    let done = undo(project, transcript)?;
    transcript
        .note(&format!("The person undid your last file change, which {done}."))
        .map(|()| done)
}

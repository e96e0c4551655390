//! `search_files`.

use std::path::Path;

use clap::Args;
use globset::Glob;
use ignore::{DirEntry, WalkBuilder};
use regex::Regex;
use shell_use_protocol::{Code, Error, Result};
use shell_use_support::paths::{RUN_EVENTS, RUN_FINDINGS};

use super::ProjectFiles;
use super::read::{MAX_OUTPUT_BYTES, truncate_line};

const MAX_LINE_BYTES: usize = 300;
/// A search cannot be cancelled, so it must end by itself.
const MAX_FILES: usize = 50_000;

#[derive(Debug, Default, Args)]
pub struct SearchArgs {
    /// A regular expression for one line; start it with (?i) to ignore case
    #[arg(long)]
    pattern: Option<String>,
    /// The folder or file to look in [default: the project's root]
    #[arg(long)]
    path: Option<String>,
    /// Only the files whose path or name matches, such as *.rs
    #[arg(long)]
    glob: Option<String>,
}

impl SearchArgs {
    pub fn run(self, project: &ProjectFiles) -> Result<String> {
        let pattern = self.pattern.as_deref().map(Regex::new).transpose();
        let pattern = pattern.map_err(|error| Code::InvalidPattern.error(error.to_string()))?;
        let glob = self.glob.as_deref().map(Glob::new).transpose();
        let glob = glob.map_err(|error| Error::usage(error.to_string()))?;
        let glob = glob.map(|glob| glob.compile_matcher());
        let start = project.resolve(self.path.as_deref().unwrap_or("."))?;
        if !start.exists() {
            return Err(Error::usage(format!("there is no {}", project.name(&start))));
        }
        let walk = WalkBuilder::new(start)
            .hidden(false)
            .require_git(false)
            .filter_entry(|entry| entry.file_name() != ".git" && !is_run_folder(entry))
            .sort_by_file_name(Ord::cmp)
            .build();
        let (mut found, mut skipped) = (String::new(), 0);
        for (seen, entry) in walk.flatten().filter(|entry| entry.path().is_file()).enumerate() {
            let name = project.name(entry.path());
            if found.len() > MAX_OUTPUT_BYTES || seen == MAX_FILES {
                return Ok(found + &format!("[stopped before {name}; narrow the search]"));
            }
            let names = [Path::new(&name), Path::new(entry.file_name())];
            if glob.as_ref().is_some_and(|glob| !names.iter().any(|name| glob.is_match(name))) {
                continue;
            }
            let Some(pattern) = &pattern else {
                found.extend(project.resolve(entry.path()).map(|_| format!("{name}\n")));
                continue;
            };
            let Ok(text) = project.text(entry.path()) else {
                skipped += 1;
                continue;
            };
            for (number, line) in (1..).zip(text.lines()).filter(|(_, l)| pattern.is_match(l)) {
                if found.len() > MAX_OUTPUT_BYTES {
                    return Ok(found + &format!("[stopped in {name}; narrow the search]"));
                }
                found += &format!("{name}:{number}:{}\n", truncate_line(line, MAX_LINE_BYTES));
            }
        }
        if found.is_empty() {
            found += "nothing matches\n";
        }
        if skipped > 0 {
            found += &format!("[files skipped as binary, too large or secret: {skipped}]");
        }
        Ok(found)
    }
}

/// It has stale copies of the project's files, and the model's own replies.
fn is_run_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
        && [RUN_EVENTS, RUN_FINDINGS].iter().all(|name| entry.path().join(name).exists())
}

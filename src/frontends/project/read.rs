//! The tools that only read.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Context as _;
use clap::Subcommand;
use shell_use_protocol::{Error, Result};

use super::ProjectFiles;
use super::search::SearchArgs;

/// Keeps a large file from filling the model's context.
pub const MAX_OUTPUT_BYTES: usize = 32 << 10;

#[derive(Debug, Subcommand)]
#[command(rename_all = "snake_case")]
pub enum ReadVerb {
    /// Read a text file of the project. Each line follows its number and a tab
    ReadFile {
        /// From the project's root
        path: String,
        /// The first line, from 1
        #[arg(long, default_value_t = 1)]
        from: usize,
        /// How many lines at most
        #[arg(long)]
        lines: Option<usize>,
    },
    /// Find lines in the project's files, or with no pattern list the files. Skips what git ignores
    SearchFiles(SearchArgs),
    /// List what is in one folder of the project, with the files' sizes
    ListFiles {
        /// From the project's root
        #[arg(long, default_value = ".")]
        path: String,
    },
}

impl ReadVerb {
    pub fn run(self, project: &ProjectFiles) -> Result<String> {
        match self {
            Self::ReadFile { path, from, lines } => excerpt(&project.text(path)?, from, lines),
            Self::SearchFiles(search) => search.run(project),
            Self::ListFiles { path } => list(project, &path),
        }
    }
}

fn list(project: &ProjectFiles, path: &str) -> Result<String> {
    let entries =
        fs::read_dir(project.resolve(path)?).with_context(|| format!("cannot list {path}"))?;
    let line = |entry: fs::DirEntry| {
        let (found, name) =
            (project.resolve(entry.path()).ok()?.metadata().ok()?, entry.file_name());
        Some(if found.is_dir() {
            format!("{}/\n", name.display())
        } else {
            format!("{}\t{}\n", name.display(), found.len())
        })
    };
    let lines: BTreeSet<_> = entries.flatten().filter_map(line).collect();
    Ok(if lines.is_empty() {
        "the folder is empty".into()
    } else {
        truncate_line(&String::from_iter(lines), MAX_OUTPUT_BYTES)
    })
}

fn excerpt(text: &str, from: usize, count: Option<usize>) -> Result<String> {
    let (total, from) = (text.lines().count(), from.max(1));
    if from > total.max(1) {
        return Err(Error::usage(format!("the file has only {total} lines")));
    }
    let mut shown = String::new();
    for (number, line) in (1..).zip(text.lines()).skip(from - 1) {
        if shown.len() > MAX_OUTPUT_BYTES || count.is_some_and(|count| number - from >= count) {
            return Ok(shown + &format!("[{total} lines in all; go on with from={number}]"));
        }
        shown += &format!("{number}\t{}\n", truncate_line(line, MAX_OUTPUT_BYTES / 8));
    }
    Ok(shown)
}

pub fn truncate_line(line: &str, max_bytes: usize) -> String {
    match line.split_at(line.floor_char_boundary(max_bytes)) {
        (all, "") => all.into(),
        (head, rest) => format!("{head}[and {} more bytes]", rest.len()),
    }
}

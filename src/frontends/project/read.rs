//! The tools that only read.

use super::Project;
use super::search::SearchArgs;
use crate::prelude::*;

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
}

impl ReadVerb {
    pub fn run(self, project: &Project) -> Result<String> {
        match self {
            Self::ReadFile { path, from, lines } => excerpt(&project.text(path)?, from, lines),
            Self::SearchFiles(search) => search.run(project),
        }
    }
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

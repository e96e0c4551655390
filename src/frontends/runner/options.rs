//! The grammar of `test`.

use std::path::PathBuf;

use clap::{Args, value_parser};
use shell_use_protocol::{Result, Shell};
use shell_use_support::paths::HOME_VARIABLE;
use shell_use_term::{Size, Widths};

const MAX_JOBS: i64 = 256;
const MAX_REPEATS: i64 = 100_000;

#[derive(Debug, Args)]
pub struct TestOptions {
    /// Files, or folders to search for .su files
    #[arg(value_name = "PATH", default_value = ".")]
    pub paths: Vec<PathBuf>,
    /// Run this many tests at once [default: the number of cores]
    #[arg(short, long, value_name = "N", value_parser = value_parser!(u32).range(1..=MAX_JOBS))]
    pub jobs: Option<u32>,
    /// Run only tests whose "FILE > NAME" contains this text; if repeated, any one may match
    #[arg(long, value_name = "TEXT")]
    pub filter: Vec<String>,
    /// Run only tests with this tag; if repeated, any one may match
    #[arg(long, value_name = "TAG", value_delimiter = ',')]
    pub tag: Vec<String>,
    /// Skip tests with this tag
    #[arg(long, value_name = "TAG", value_delimiter = ',')]
    pub exclude_tag: Vec<String>,
    /// Run only the tests that failed the last time they ran from this directory
    #[arg(long)]
    pub last_failed: bool,
    /// Run again whenever a file in this directory, or in the tests' folders, changes
    #[arg(long, conflicts_with = "list")]
    pub watch: bool,
    /// With --watch: also watch this file or folder, such as a binary that git ignores
    #[arg(long, value_name = "PATH", requires = "watch")]
    pub watch_path: Vec<PathBuf>,
    /// Retry a failed test up to N times; a test that then passes is reported as flaky
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub retries: u32,
    /// Run each test N times
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = value_parser!(u32).range(1..=MAX_REPEATS))]
    pub repeat: u32,
    /// Fail a test if one attempt at it takes longer than this; 0 means no limit [default: 120000]
    #[arg(long, value_name = "MS")]
    pub timeout: Option<u64>,
    /// Also fail a test if a submitted command fails, and the test did not assert that
    #[arg(long)]
    pub strict_exit: bool,
    /// Stop at the first test that fails
    #[arg(long)]
    pub fail_fast: bool,
    /// Run each test once per listed shell, with that shell as its default
    #[arg(long, value_name = "A,B", value_delimiter = ',', ignore_case = true)]
    pub shell: Vec<Shell>,
    /// Run each test once per listed size, such as 40x10,120x40, unless the test sets its own size
    #[arg(long, value_name = "COLSxROWS", value_delimiter = ',')]
    pub size: Vec<Size>,
    /// How sessions measure the width of text, unless a step sets --widths [default: grapheme]
    #[arg(long)]
    pub widths: Option<Widths>,
    /// Split the tests into N parts, and run only part I, counting from 1
    #[arg(long, value_name = "I/N", value_parser = shard)]
    pub shard: Option<Shard>,
    /// Update the snapshot files to match the screen
    #[arg(short, long)]
    pub update: bool,
    /// Show each snapshot that has changed, and ask whether to accept it
    #[arg(long, conflicts_with_all = ["update", "retries"])]
    pub review: bool,
    /// Pass one of your environment variables to the tests (KEY), or set one (KEY=VALUE)
    #[arg(long, value_name = "KEY[=VALUE]", value_parser = variable)]
    pub env: Vec<(String, Option<String>)>,
    /// Write a JUnit XML report
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Save a report of the run here, with each failed attempt's trace, pictures and recordings
    #[arg(long, value_name = "DIR")]
    pub artifacts: Option<PathBuf>,
    /// Check the test files and list their tests, without running them
    #[arg(long)]
    pub list: bool,
}

impl TestOptions {
    /// Whether every test that was found runs, at the sizes that it names itself.
    pub fn runs_all(&self) -> bool {
        self.filter.is_empty()
            && self.tag.is_empty()
            && self.exclude_tag.is_empty()
            && self.size.is_empty()
            && self.shard.is_none()
            && !self.last_failed
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Shard {
    pub part: usize,
    pub parts: usize,
}

impl Shard {
    /// Dealt in turn, so that a file of slow tests is spread out.
    pub fn holds(self, index: usize) -> bool {
        index % self.parts + 1 == self.part
    }
}

fn shard(text: &str) -> Result<Shard, &'static str> {
    let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
    let numbers = numbers.filter(|(part, parts)| (1..=*parts).contains(part));
    numbers.map(|(part, parts)| Shard { part, parts }).ok_or("expected I/N, with I from 1 to N")
}

fn variable(text: &str) -> Result<(String, Option<String>), &'static str> {
    let (name, value) = text.split_once('=').map_or((text, None), |(n, v)| (n, Some(v.into())));
    match name {
        "" => Err("expected KEY or KEY=VALUE"),
        _ if name.eq_ignore_ascii_case(HOME_VARIABLE) => {
            Err("this variable cannot be set, because each test has a home of its own")
        }
        _ => Ok((name.into(), value)),
    }
}

/// Puts the files that a pattern matches in its place, since no shell on Windows does.
pub fn expand_wildcards(paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let expand = |path: PathBuf| {
        let pattern = path.to_str().filter(|it| it.contains(['*', '?']) && !path.exists());
        let matches = pattern.and_then(|it| glob::glob(it).ok()).into_iter().flatten().flatten();
        Some(Vec::from_iter(matches)).filter(|it| !it.is_empty()).unwrap_or_else(|| vec![path])
    };
    paths.into_iter().flat_map(expand).collect()
}

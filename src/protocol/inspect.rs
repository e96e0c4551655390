//! Requests that look at a session.

use std::str::FromStr;

use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};

use super::{Error, OutputLimit, Result, Search, Timeout};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Inspect {
    State,
    Text(Extent),
    Frame(Extent),
    Cells(Cells),
    Get(Get),
    Find(Search),
    History,
    Read(Read),
}

#[derive(Debug, Args, Serialize, Deserialize)]
pub struct Extent {
    /// Include the scrollback
    #[arg(long)]
    pub full: bool,
}

#[derive(Debug, Args, Serialize, Deserialize)]
pub struct Cells {
    /// Column, from 0
    pub x: u16,
    /// Row, from 0
    pub y: u16,
    /// Width
    #[arg(default_value_t = 1)]
    pub w: u16,
    /// Height
    #[arg(default_value_t = 1)]
    pub h: u16,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
pub enum Field {
    Command,
    Output,
    ExitCode,
    Cwd,
    Cursor,
    Size,
    Title,
    Bells,
    Clipboard,
}

#[derive(Debug, Args, Serialize, Deserialize)]
pub struct Get {
    /// What to get
    pub field: Field,
    /// An earlier command, by its number in `history`
    #[arg(long, value_name = "N")]
    pub command: Option<u64>,
    /// Only the first N lines of the output
    #[arg(long, value_name = "N", conflicts_with_all = ["tail", "lines"])]
    pub head: Option<usize>,
    /// Only the last N lines of the output
    #[arg(long, value_name = "N", conflicts_with = "lines")]
    pub tail: Option<usize>,
    /// Only lines A to B of the output, counting from 1; either may be left out
    #[arg(long, value_name = "A:B")]
    pub lines: Option<LineRange>,
}

/// Lines `first` to `last`, both included, counted from 1.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct LineRange {
    pub first: usize,
    pub last: usize,
}

impl FromStr for LineRange {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let bound = |n: &str, open: usize| if n.is_empty() { Some(open) } else { n.parse().ok() };
        text.split_once(':')
            .and_then(|(a, b)| Some(Self { first: bound(a, 1)?, last: bound(b, usize::MAX)? }))
            .filter(|range| (1..=range.last).contains(&range.first))
            .ok_or_else(|| Error::usage("lines are A:B, counted from 1, with A no more than B"))
    }
}

#[derive(Debug, Args, Serialize, Deserialize)]
pub struct Read {
    /// If nothing is new, wait until something is
    #[arg(long)]
    pub wait: bool,
    #[command(flatten)]
    pub limit: OutputLimit,
    #[command(flatten)]
    pub timeout: Timeout,
}

/// What a monitor shows of a session.
#[derive(Debug, Serialize, Deserialize)]
pub struct Sight {
    /// Of the other fields.
    pub digest: u64,
    pub frame: super::Frame,
    pub exit_code: Option<i64>,
    pub wants_mouse: bool,
}

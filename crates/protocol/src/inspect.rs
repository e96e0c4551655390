//! Requests that look at a session, and their replies.

use std::str::FromStr;

use clap::{Args, ValueEnum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shell_use_term::{Point, PrintedColor, ProgramStatus, Underline};

use crate::{
    EffectiveTimeouts, Error, Frame, Highlight, OutputLimit, Printed, Region, Result, Shell,
    Syntax, Timeout,
};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SessionState {
    pub cols: u16,
    pub rows: u16,
    pub cursor: Point,
    pub cwd: Option<String>,
    pub title: Option<String>,
    pub ready: bool,
    pub exited: Option<i64>,
    pub signal: Option<String>,
    pub last_command: Option<String>,
    pub last_exit: Option<i64>,
    pub session_shell: Option<Shell>,
    pub timeouts: EffectiveTimeouts,
    pub alt_screen: bool,
    /// `None` where the kernel will not say.
    pub waiting_for_input: Option<bool>,
    /// The foreground job is stopped, or the shell at its prompt has a stopped job.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stopped: bool,
    /// A person has the keyboard, through `monitor --interactive`.
    pub attached: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program_status: Option<ProgramStatus>,
    /// Faint text after the cursor, such as a completion or a placeholder, which nobody has typed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<String>,
    pub highlights: Vec<Highlight>,
    pub recording_error: Option<String>,
    pub text: String,
}

#[derive(Debug, Clone, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct GetText {
    /// Include the scrollback
    #[arg(long)]
    pub full: bool,
    /// Print only this rectangle
    #[arg(long, value_name = "X,Y,W,H", conflicts_with = "full")]
    pub region: Option<Region>,
    /// Print only the rows changed since the last screen returned
    #[arg(long, conflicts_with_all = ["full", "region"])]
    pub diff: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ScreenText {
    pub text: String,
    /// `text` holds only what has changed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub diff: bool,
    #[serde(flatten)]
    pub emphasis: EmphasisChange,
}

/// Text that has come to stand out by its colours alone.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EmphasisChange {
    /// It has taken the look that other text has lost.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub selected: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub highlighted: Vec<String>,
    /// Faint text after the cursor, such as a completion or a placeholder, which nobody has typed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct GetFrame {
    /// With the scrollback above the screen.
    pub full: bool,
    /// It will be kept, so detected secrets are masked too.
    pub for_file: bool,
}

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
pub struct GetCells {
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

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CellList {
    pub cells: Vec<CellInfo>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CellInfo {
    pub x: u16,
    pub y: u16,
    pub char: String,
    #[serde(flatten)]
    pub style: CellStyle,
    pub blink: bool,
    pub underline: bool,
    pub underline_style: Underline,
    pub underline_color: PrintedColor,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
}

/// The attributes that `cells` and snapshots spell alike.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CellStyle {
    pub fg: PrintedColor,
    pub bg: PrintedColor,
    pub bold: bool,
    pub dim: bool,
    pub italic: bool,
    pub inverse: bool,
    pub invisible: bool,
    pub strike: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema)]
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
    Modes,
}

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
pub struct GetField {
    /// The value to get
    pub field: Field,
    /// An earlier command, by its number in `history`
    #[arg(long, value_name = "N")]
    pub command: Option<u64>,
    #[command(flatten)]
    #[serde(flatten)]
    pub filter: LineFilter,
    /// Print only lines A to B, counting from 1; either may be left out
    #[arg(long, value_name = "A:B", conflicts_with_all = ["head", "tail"])]
    pub lines: Option<LineRange>,
    /// For a front end whose results are bounded. 0 keeps all.
    #[arg(skip)]
    pub max_output: usize,
    /// All of the output, as the bytes that were printed.
    #[arg(skip)]
    pub exact: bool,
}

impl GetField {
    /// Enough for a long traceback.
    pub fn end_of_output(command: u64) -> Self {
        let filter = LineFilter { tail: Some(500), ..LineFilter::default() };
        Self { command: Some(command), filter, max_output: 1 << 18, ..Self::new(Field::Output) }
    }

    pub fn new(field: Field) -> Self {
        let filter = LineFilter::default();
        Self { field, command: None, filter, lines: None, max_output: 0, exact: false }
    }
}

#[derive(Debug, Clone, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct LineFilter {
    /// Print only lines that match this regular expression
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    pub grep: Option<String>,
    /// With --grep: also print N lines before and after each match
    #[arg(long, value_name = "N", requires = "grep")]
    pub context: Option<usize>,
    /// With --grep: ignore case when matching
    #[arg(long, short = 'i', requires = "grep")]
    pub ignore_case: bool,
    /// Other verbs need it, so it is accepted.
    #[arg(long, hide = true)]
    #[serde(skip)]
    regex: bool,
    /// Print only the first N lines
    #[arg(long, value_name = "N", conflicts_with = "tail")]
    pub head: Option<usize>,
    /// Print only the last N lines
    #[arg(long, value_name = "N")]
    pub tail: Option<usize>,
}

impl LineFilter {
    pub fn is_empty(&self) -> bool {
        self.grep.is_none() && self.head.is_none() && self.tail.is_none()
    }

    pub fn syntax(&self) -> Syntax {
        Syntax { regex: true, ignore_case: self.ignore_case, ..Syntax::TEXT }
    }
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct FieldReply {
    pub value: Option<FieldValue>,
    /// The one that ended the program.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omitted_bytes: Option<usize>,
    /// The output had bytes that are not UTF-8, and has U+FFFD in their place.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub invalid_utf8: bool,
    /// In place of the text, for a request that is `exact`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub printed: Option<Printed>,
    /// The output is that of a command that has not ended.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub running: bool,
    /// How many lines `--grep` has matched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matches: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum FieldValue {
    Text(String),
    Number(i64),
    Cursor(Point),
    Size { cols: u16, rows: u16 },
    Modes(TerminalModes),
}

/// What the program has turned on.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TerminalModes {
    pub alt_screen: bool,
    pub cursor_visible: bool,
    pub application_cursor: bool,
    pub bracketed_paste: bool,
    pub focus_events: bool,
    /// `off`, `presses`, `clicks`, `drags` or `motion`.
    pub mouse: String,
    /// `default`, `utf8`, `sgr`, `urxvt` or `sgr_pixels`.
    pub mouse_encoding: String,
    /// `legacy`, `modify_other_keys` or `kitty`.
    pub keyboard: String,
    pub kitty_flags: u8,
}

/// Lines `first` to `last`, both included, counted from 1.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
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
            .ok_or_else(|| Error::usage("expected A:B, counted from 1, with A no greater than B"))
    }
}

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
pub struct ReadOutput {
    /// Wait for new output if there is none; with --grep, for a matching line
    #[arg(long)]
    pub wait: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub filter: LineFilter,
    #[command(flatten)]
    pub limit: OutputLimit,
    #[command(flatten)]
    pub timeout: Timeout,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct NewOutput {
    pub output: String,
    pub truncated: bool,
    /// The output had bytes that are not UTF-8, and has U+FFFD in their place.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub invalid_utf8: bool,
    pub exited: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<String>,
    /// How many lines `--grep` has matched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matches: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CommandList {
    pub commands: Vec<CommandSummary>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CommandSummary {
    pub number: u64,
    pub command: Option<String>,
    pub exit_code: Option<i64>,
    pub cwd: Option<String>,
    pub duration_ms: u64,
    pub running: bool,
}

/// Answered as soon as the session's frame has another digest than this.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Watch {
    pub seen: Option<u64>,
}

/// What a monitor shows of a session.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct MonitorFrame {
    /// Of the other fields.
    pub digest: u64,
    pub frame: Frame,
    pub exit_code: Option<i64>,
    pub wants_mouse: bool,
}

//! Waits and assertions.

use clap::{Args, Subcommand, ValueEnum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Match, Region, Search, Settled, Syntax, Timeout};

#[derive(Debug, Clone, Subcommand, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "one value for each call, and clap parses into it")]
pub enum Wait {
    /// Until text is on the screen
    Text(TextCondition),
    /// Until the title contains the text
    Title(Condition),
    /// Until the program has copied text to the clipboard, and print that
    Clipboard {
        /// The clipboard must contain this text
        #[arg(allow_hyphen_values = true)]
        text: Option<String>,
        #[command(flatten)]
        syntax: Syntax,
        #[command(flatten)]
        timeout: Timeout,
    },
    /// Until the screen has stopped changing
    Idle {
        /// How long the screen must stay the same
        #[arg(long, value_name = "MS", default_value_t = 250)]
        quiet: u64,
        #[command(flatten)]
        timeout: Timeout,
    },
    /// Until all submitted commands end
    Command(Timeout),
    /// Until the program waits for input, or has ended
    Input(Timeout),
    /// Until the program has ended, whatever its status
    Exit(Timeout),
    /// Until the shell is at its prompt
    Ready(Timeout),
    /// Until a person has left `monitor --interactive`
    Detach(Timeout),
}

/// The reply to `wait input`, `wait text` or `wait clipboard`. The other waits have none.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum WaitResult {
    Input(InputWanted),
    Text(TextFound),
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TextFound {
    /// The first, if there are several.
    pub r#match: Match,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct InputWanted {
    pub settled: Settled,
    pub reason: String,
    pub secret: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stopped: bool,
}

#[derive(Debug, Clone, Subcommand, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "one value for each call, and clap parses into it")]
pub enum Expect {
    /// The text is on the screen exactly once
    Text {
        #[command(flatten)]
        condition: TextCondition,
        /// Allow more than one match
        #[arg(long)]
        no_strict: bool,
    },
    /// The title contains the text
    Title(Condition),
    /// The submitted command, or the program, ends with this status
    ExitCode {
        /// The expected exit code; 128+n if signal n killed the program
        #[arg(allow_negative_numbers = true)]
        code: i64,
        #[command(flatten)]
        timeout: Timeout,
    },
    /// The submitted command's output contains the text
    Output(Condition),
    /// The cursor is at a position, hidden or visible
    Cursor(CursorCondition),
    /// The bell has rung since the last input
    Bell {
        /// The bell must not have rung
        #[arg(long)]
        not: bool,
        #[command(flatten)]
        timeout: Timeout,
    },
    /// The program has turned a mode of the terminal on
    Mode {
        /// The alternate screen, mouse reports, bracketed paste, or a keyboard protocol
        mode: TerminalMode,
        /// The mode must be off
        #[arg(long)]
        not: bool,
        #[command(flatten)]
        timeout: Timeout,
    },
}

#[derive(Debug, Clone, Copy, ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TerminalMode {
    #[value(alias = "alternate-screen")]
    AltScreen,
    Mouse,
    #[value(alias = "bracketed-paste")]
    Paste,
    #[value(alias = "kitty-keyboard")]
    Keyboard,
}

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
pub struct CursorCondition {
    /// Column, from 0
    #[arg(requires = "y", required_unless_present_any = ["hidden", "visible"])]
    pub x: Option<u16>,
    /// Row, from 0
    pub y: Option<u16>,
    /// The cursor must be hidden
    #[arg(long, conflicts_with = "visible")]
    pub hidden: bool,
    /// The cursor must be visible
    #[arg(long)]
    pub visible: bool,
    #[command(flatten)]
    pub timeout: Timeout,
}

#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
pub struct TextCondition {
    #[command(flatten)]
    pub search: Search,
    /// As for `expect`, a match within a submitted line does not count.
    #[arg(skip)]
    #[serde(default)]
    pub is_assertion: bool,
    /// The text must be absent
    #[arg(long)]
    pub not: bool,
    #[command(flatten)]
    pub timeout: Timeout,
}

// A test of one string.
#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
pub struct Condition {
    /// The text to look for
    #[arg(allow_hyphen_values = true)]
    pub text: String,
    #[command(flatten)]
    pub syntax: Syntax,
    /// The text must be absent
    #[arg(long)]
    pub not: bool,
    #[command(flatten)]
    pub timeout: Timeout,
}

#[derive(Debug, Clone, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct SnapshotOptions {
    /// Compare colours, styles and links too, written as letters under each row
    #[arg(long, conflicts_with = "include_colors")]
    pub styles: bool,
    /// Compare colours and styles too, written as JSON
    #[arg(long)]
    pub include_colors: bool,
    /// Compare the cursor's position too
    #[arg(long)]
    #[serde(default)]
    pub cursor: bool,
    /// Compare the title too
    #[arg(long)]
    pub include_title: bool,
    /// Ignore text that matches this regex, such as a clock or a pid
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    pub mask: Vec<String>,
    /// Compare only this rectangle
    #[arg(long, value_name = "X,Y,W,H")]
    pub region: Option<Region>,
}

/// Asks for the screen in snapshot form, as soon as it is `expected` or the time is up.
/// With none expected, as soon as the program has finished drawing.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct TakeSnapshot {
    pub options: SnapshotOptions,
    pub expected: Option<String>,
    pub timeout: Timeout,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SnapshotText {
    pub snapshot: String,
    /// As `text` prints it.
    pub screen: String,
}

//! Requests that act on a session's program.

use clap::{Args, Subcommand, ValueEnum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shell_use_term::{Direction, KeyToken, Modifiers, MouseButton, ProgramStatus};

use crate::{ExecStatus, Locator, Match, OutputLimit, ScreenText, StopPatterns, Timeout};

/// The most text that one request sends.
pub const MAX_INPUT_BYTES: usize = 16 << 20;
pub const DEFAULT_MAX_OUTPUT: usize = 16 << 10;
pub const RESUME_ADVICE: &str =
    "`submit --wait fg` resumes it, and `signal CONT` does so in the background";

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SendInput {
    pub input: Input,
    pub options: InputOptions,
    pub patterns: StopPatterns,
}

impl SendInput {
    pub fn waits(&self) -> bool {
        self.options.wait || self.options.diff || !self.patterns.is_empty()
    }
}

/// What came of an input that was waited for.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct InputResult {
    /// `None` if the time ran out, or a text matched, first.
    pub settled: Option<Settled>,
    /// The evidence for `settled`, or what the program was doing when the time ran out.
    pub reason: String,
    pub output: String,
    pub truncated: bool,
    /// The output had bytes that are not UTF-8, and has U+FFFD in their place.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub invalid_utf8: bool,
    pub exit_code: Option<i64>,
    /// The program that read the input has ended, so it will not read the next.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ended: bool,
    /// The program is stopped. In a shell, that has brought the prompt back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stopped: bool,
    pub secret: bool,
    pub alt_screen: bool,
    /// The new rows that have already left the top of the alternate screen, and so come before `text`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scrolled_off: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program_status: Option<ProgramStatus>,
    /// Only there with `--until` or `--fail-on`, as is `match`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<ExecStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#match: Option<Match>,
    #[serde(flatten)]
    pub screen: ScreenText,
}

/// Why a program will do no more until it gets input.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Settled {
    Input,
    Prompt,
    Exit,
    /// Only a guess.
    Quiet,
    /// By a signal, until it gets CONT.
    Stopped,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Type(String),
    /// Any bytes, in base64.
    Write(String),
    Submit(String),
    Paste(String),
    Keys(Vec<KeyToken>),
    Mouse(Box<Mouse>),
    Focus(FocusChange),
    /// Sends nothing: what `run --wait` waits after.
    Nothing,
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum, Serialize, Deserialize, JsonSchema)]
pub enum FocusChange {
    In,
    Out,
}

#[derive(Debug, Clone, Copy, Args, Serialize, Deserialize, JsonSchema)]
pub struct InputOptions {
    /// Wait until the program wants more input, and print its response
    #[arg(long, global = true)]
    pub wait: bool,
    /// Like --wait, but print only the rows that have changed
    #[arg(long, global = true)]
    pub diff: bool,
    /// With --wait: if the output is longer than this, print only its start and end; 0 means no
    /// limit
    #[arg(long, global = true, value_name = "BYTES", default_value_t = DEFAULT_MAX_OUTPUT)]
    pub max_output: usize,
    /// Give up after this many milliseconds
    #[arg(long, global = true, value_name = "MS")]
    pub timeout: Option<u64>,
}

impl InputOptions {
    /// What the command line has with no option.
    pub const DEFAULT: Self =
        Self { wait: false, diff: false, max_output: DEFAULT_MAX_OUTPUT, timeout: None };

    pub fn timeout(self) -> Timeout {
        Timeout { timeout: self.timeout }
    }

    pub fn limit(self) -> OutputLimit {
        OutputLimit { max_output: self.max_output }
    }
}

#[derive(Debug, Clone, Subcommand, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mouse {
    /// Press and release a button
    Click {
        #[command(flatten)]
        target: MouseTarget,
        #[command(flatten)]
        button: Button,
        /// How many times to click
        #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
        clicks: u8,
    },
    /// Move the pointer
    Move {
        /// Column, from 0
        x: u16,
        /// Row, from 0
        y: u16,
        #[command(flatten)]
        modifiers: Modifiers,
    },
    /// Press a button and keep it down
    Down(ButtonAt),
    /// Release a button
    Up(ButtonAt),
    /// Press at one cell, move, and release at another
    Drag {
        /// Column to drag from
        x1: u16,
        /// Row to drag from
        y1: u16,
        /// Column to drag to
        x2: u16,
        /// Row to drag to
        y2: u16,
        #[command(flatten)]
        button: Button,
    },
    /// Scroll the wheel
    Scroll {
        /// The direction to scroll in
        direction: Direction,
        #[command(flatten)]
        target: MouseTarget,
        /// How many notches to turn the wheel
        #[arg(long, default_value_t = 3)]
        amount: u16,
        #[command(flatten)]
        modifiers: Modifiers,
    },
}

// A cell, a text, or else wherever the pointer is.
#[derive(Debug, Clone, Args, Serialize, Deserialize, JsonSchema)]
pub struct MouseTarget {
    /// Column, from 0 [default: where the pointer is]
    #[arg(requires = "y")]
    pub x: Option<u16>,
    /// Row, from 0
    pub y: Option<u16>,
    /// Aim at the middle of the first match of this text
    #[arg(long, value_name = "TEXT", conflicts_with = "x", allow_hyphen_values = true)]
    pub on_text: Option<String>,
    #[command(flatten)]
    pub locator: Locator,
}

#[derive(Debug, Clone, Copy, Args, Serialize, Deserialize, JsonSchema)]
pub struct Button {
    /// 0 left, 1 middle, 2 right
    #[arg(long, value_name = "N", default_value = "0", hide_possible_values = true)]
    pub button: MouseButton,
    #[command(flatten)]
    pub modifiers: Modifiers,
}

#[derive(Debug, Clone, Copy, Args, Serialize, Deserialize, JsonSchema)]
pub struct ButtonAt {
    /// Column, from 0
    pub x: u16,
    /// Row, from 0
    pub y: u16,
    #[command(flatten)]
    pub button: Button,
}

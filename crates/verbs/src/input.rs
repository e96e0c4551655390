//! Verbs that act on a session's program.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, thread};

use base64::prelude::{BASE64_STANDARD, Engine};
use clap::{Args, Subcommand};
use encoding_rs::UTF_8;
use shell_use_protocol::{
    Code, Error, Exec, ExecOptions, ExecResult, FocusChange, Input, InputOptions, InputResult,
    Kill, MAX_INPUT_BYTES, Mouse, RESUME_ADVICE, Request, Resize, Result, Resume, ScreenText,
    SendInput, SendSignal, Settled, Signal, StopPatterns, WithNote, check_input_size, quote,
};
use shell_use_support::secrets;
use shell_use_term::{Key, KeyPhase, KeyToken, Size, StatusState};
use unicode_segmentation::UnicodeSegmentation;

use super::inspect::with_emphasis;
use super::{Context, Outcome, session_options};
use crate::spec::Effect::{ControlsSession, Other, SendsInput};
use crate::spec::UsageEntry::{Beside, Line};
use crate::spec::{McpTool, ResultSpec, Topic, VerbSpec, returns, spec};

#[derive(Debug, Clone, Subcommand)]
#[command(defer = true)]
pub enum InputVerb {
    /// Run a command in the session's shell and print its output
    Exec {
        /// The command line, as one argument
        #[arg(
            required_unless_present_any = ["stdin", "resume"],
            conflicts_with_all = ["stdin", "resume"],
            allow_hyphen_values = true
        )]
        command: Option<OsString>,
        /// Read the command from standard input
        #[arg(long)]
        stdin: bool,
        /// Keep waiting for the command left running, and print its new output
        #[arg(long, conflicts_with = "stdin")]
        resume: bool,
        /// Run this one command in this directory
        #[arg(long, value_name = "DIR", conflicts_with = "resume")]
        cwd: Option<PathBuf>,
        #[command(flatten)]
        options: ExecOptions,
    },
    /// Send a line and press Enter
    Submit(TextInput),
    /// Type text, without pressing Enter
    Type {
        #[command(flatten)]
        input: TextInput,
        /// Wait this long between characters, to imitate a person typing
        #[arg(long, value_name = "MS", conflicts_with = "from_env", value_parser = clap::value_parser!(u64).range(..=60_000))]
        delay: Option<u64>,
    },
    /// Paste text, using bracketed paste if it is on
    Paste(TextInput),
    /// Send raw bytes
    Write(TextInput),
    /// Press keys, such as Enter, Ctrl+C, Up or :wq
    Press {
        /// Key names, characters or combinations; other words are typed
        #[arg(required = true, value_name = "KEY", allow_negative_numbers = true)]
        keys: Vec<KeyToken>,
        /// Send only this key event, for apps that use the kitty keyboard protocol
        #[arg(long)]
        event: Option<KeyPhase>,
        /// Press all of the keys this many times
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=10_000))]
        repeat: Option<u16>,
        /// Wait this long between keys
        #[arg(long, value_name = "MS", value_parser = clap::value_parser!(u64).range(..=60_000))]
        delay: Option<u64>,
        #[command(flatten)]
        options: InputOptions,
        #[command(flatten)]
        patterns: StopPatterns,
    },
    /// Press one key combination, such as Ctrl+Alt+x
    Keys {
        /// Modifiers and a key, joined with +
        combo: KeyToken,
        #[command(flatten)]
        options: InputOptions,
    },
    /// Click, move, drag or scroll
    Mouse {
        #[command(subcommand)]
        action: Box<Mouse>,
        #[command(flatten)]
        options: InputOptions,
    },
    /// Tell the program that it gained or lost focus
    Focus {
        /// Whether the window gained focus (in) or lost it (out)
        change: FocusChange,
        #[command(flatten)]
        options: InputOptions,
    },
    /// Resize the terminal
    Resize {
        /// Width
        cols: u16,
        /// Height
        rows: u16,
    },
    /// Send a signal to the foreground job
    Signal {
        /// The signal's name, such as INT, TERM, KILL, STOP, CONT or USR1
        signal: Signal,
    },
    /// Kill the session's program; its screen stays readable
    Kill,
}

pub const SPECS: &[VerbSpec] = &[
    spec(
        "exec",
        Other,
        Some(McpTool::Exec),
        Line(Topic::Commands, "exec 'make test'", "run and wait (see --until, --resume)"),
    ),
    spec(
        "submit",
        SendsInput,
        Some(McpTool::Send),
        Line(Topic::Send, "submit TEXT", "text, then Enter"),
    ),
    spec("type", SendsInput, Some(McpTool::Send), Beside("submit")),
    spec("paste", SendsInput, Some(McpTool::Send), Beside("submit")),
    spec("write", SendsInput, Some(McpTool::Send), Beside("submit")),
    spec(
        "press",
        SendsInput,
        Some(McpTool::Send),
        Line(Topic::Send, "press Down Enter Ctrl+C", "press keys by name"),
    ),
    spec("keys", SendsInput, None, Beside("press")),
    spec("focus", SendsInput, Some(McpTool::Send), Beside("press")),
    spec(
        "mouse",
        SendsInput,
        Some(McpTool::Mouse),
        Line(Topic::Send, "mouse click|move|drag|scroll", "at X Y, or --on-text OK"),
    ),
    spec(
        "resize",
        ControlsSession,
        Some(McpTool::Control),
        Line(Topic::Control, "resize COLS ROWS", ""),
    ),
    spec("signal", ControlsSession, Some(McpTool::Control), Beside("resize")),
    spec("kill", ControlsSession, Some(McpTool::Control), Beside("resize")),
];

pub const RESULTS: &[ResultSpec] = &[
    returns::<ExecResult>("exec"),
    returns::<Option<InputResult>>("submit"),
    returns::<Option<InputResult>>("type"),
    returns::<Option<InputResult>>("paste"),
    returns::<Option<InputResult>>("write"),
    returns::<Option<InputResult>>("press"),
    returns::<Option<InputResult>>("keys"),
    returns::<Option<InputResult>>("focus"),
    returns::<Option<InputResult>>("mouse"),
];

#[derive(Debug, Clone, Args)]
pub struct TextInput {
    /// The text to send
    #[arg(conflicts_with = "stdin", allow_hyphen_values = true)]
    pub text: Option<OsString>,
    /// Read the text from standard input, which keeps it out of the process list
    #[arg(long)]
    pub stdin: bool,
    /// Send this variable's value, and mask it from now on
    #[arg(long, value_name = "VAR", conflicts_with_all = ["text", "stdin"])]
    pub from_env: Option<String>,
    #[command(flatten)]
    pub options: InputOptions,
    #[command(flatten)]
    pub patterns: StopPatterns,
}

impl TextInput {
    pub fn new(text: impl Into<OsString>, options: InputOptions) -> Self {
        Self {
            text: Some(text.into()),
            stdin: false,
            from_env: None,
            options,
            patterns: StopPatterns::NONE,
        }
    }
}

fn bytes(argument: Option<OsString>, stdin: bool) -> Result<Vec<u8>> {
    if !stdin {
        return argument
            .map(OsString::into_encoded_bytes)
            .ok_or(Error::usage("there is no text to send"));
    }
    let mut bytes = Vec::new();
    let read = std::io::stdin().take(MAX_INPUT_BYTES as u64 + 1).read_to_end(&mut bytes);
    read.map_err(|error| Code::CannotRead.error(format!("cannot read standard input: {error}")))?;
    check_input_size(bytes.len()).map(|()| bytes)
}

fn text(argument: Option<OsString>, stdin: bool) -> Result<String> {
    let text = String::from_utf8(bytes(argument, stdin)?).map_err(|error| {
        Error::usage(format!("the text is not UTF-8: {error}"))
            .with_hint("use `write` to send raw bytes")
    })?;
    Ok(if stdin { UTF_8.decode_with_bom_removal(text.as_bytes()).0.into() } else { text })
}

/// From a file or `echo`, the last line's end is the Enter that follows anyway.
fn line(argument: Option<OsString>, stdin: bool) -> Result<String> {
    let text = text(argument, stdin)?;
    if !stdin {
        return Ok(text);
    }
    let text = text.replace("\r\n", "\n");
    Ok(text.strip_suffix('\n').unwrap_or(&text).into())
}

/// Only the shell can tell whether it exists, since that may be on another machine.
fn directory(path: &Path, context: &Context) -> Result<String> {
    let refuse = |cause: &dyn fmt::Display| {
        Error::usage(format!("cannot run in {}: {cause}", quote(&path.to_string_lossy())))
    };
    let absolute = match path.has_root() {
        true => path.into(),
        false if path.as_os_str().is_empty() => return Err(refuse(&"the path is empty")),
        false => std::path::absolute(context.environment.resolve(path))
            .map_err(|error| refuse(&error))?,
    };
    absolute.into_os_string().into_string().map_err(|_| refuse(&"the path is not UTF-8"))
}

impl InputVerb {
    pub fn patterns(&self) -> Option<&StopPatterns> {
        match self {
            Self::Exec { options, .. } => Some(&options.patterns),
            Self::Submit(it) | Self::Type { input: it, .. } | Self::Paste(it) | Self::Write(it) => {
                Some(&it.patterns)
            }
            Self::Press { patterns, .. } => Some(patterns),
            _ => None,
        }
    }

    /// Whether it waits for what its input brings about.
    pub fn waits(&self) -> bool {
        let options = match self {
            Self::Submit(it) | Self::Type { input: it, .. } | Self::Paste(it) | Self::Write(it) => {
                it.options
            }
            Self::Press { options, .. }
            | Self::Keys { options, .. }
            | Self::Focus { options, .. }
            | Self::Mouse { options, .. } => *options,
            _ => InputOptions::DEFAULT,
        };
        options.wait || options.diff || self.patterns().is_some_and(|it| !it.is_empty())
    }

    /// Whether it tells the program to end.
    pub fn interrupts(&self) -> bool {
        const ENDING_SIGNALS: [&str; 5] = ["INT", "TERM", "HUP", "QUIT", "KILL"];
        let ends = |token: &KeyToken| matches!(token, KeyToken::Key(key) if ['c', 'd', '\\'].map(Key::ctrl).contains(key));
        match self {
            Self::Kill => true,
            Self::Signal { signal } => ENDING_SIGNALS.contains(&signal.name()),
            Self::Press { keys, .. } => keys.iter().any(ends),
            Self::Keys { combo, .. } => ends(combo),
            Self::Write(TextInput { text: Some(text), .. })
            | Self::Type { input: TextInput { text: Some(text), .. }, .. } => {
                text.to_string_lossy().contains(['\x03', '\x04', '\x1c'])
            }
            _ => false,
        }
    }

    pub fn variable_to_send(&self) -> Option<&str> {
        let (Self::Submit(it) | Self::Type { input: it, .. } | Self::Paste(it) | Self::Write(it)) =
            self
        else {
            return None;
        };
        it.from_env.as_deref()
    }

    pub fn run(mut self, context: &mut Context) -> Result<Outcome> {
        if let Self::Submit(it) | Self::Type { input: it, .. } | Self::Paste(it) | Self::Write(it) =
            &mut self
            && let Some(name) = &it.from_env
        {
            let secret = secrets::from_variable(name, context.environment.variable(name))?;
            it.text = Some(secret.expose().into());
            context.add_secrets([secret]);
        }
        let patterns = self.patterns().cloned().unwrap_or_default();
        let pace = context.defaults.typing_delay.filter(|_| context.hidden.is_none());
        if let (Some(delay), Self::Submit(_) | Self::Type { .. } | Self::Press { .. }) =
            (pace, &self)
        {
            // The gap after the last key of the step before.
            thread::sleep(Duration::from_millis(delay));
        }
        let (input, options) = match self {
            Self::Resize { cols, rows } => {
                return Ok(context.send(Resize(Size::new(cols, rows)?))?.into());
            }
            Self::Signal { signal } => return Ok(context.send(SendSignal(signal))?.into()),
            Self::Kill => return Ok(context.send(Kill)?.into()),
            Self::Exec { command, stdin, resume, cwd, options } => {
                let options = ExecOptions {
                    exact: context.prints_bytes && options.max_output.unwrap_or(0) == 0,
                    max_output: Some(context.bounded(options.limit()).max_output),
                    ..options
                };
                return match resume {
                    true => show_job(context, Resume(options)),
                    false => {
                        let cwd = cwd.map(|cwd| directory(&cwd, context)).transpose()?;
                        exec(context, Exec { command: line(command, stdin)?, cwd, options })
                    }
                };
            }
            Self::Submit(given) if given.text.is_none() && !given.stdin => {
                (Input::Submit(String::new()), given.options)
            }
            // A value that was read from a file often keeps its line's end.
            Self::Submit(TextInput { text: Some(value), from_env: Some(_), options, .. }) => (
                Input::Submit(value.to_string_lossy().trim_end_matches(['\r', '\n']).into()),
                options,
            ),
            Self::Submit(given) => match (line(given.text, given.stdin)?, pace) {
                (line, Some(delay)) if !line.contains(char::is_control) => {
                    context.detect_secrets_in(&line);
                    send_slowly(context, typing(&line), delay)?;
                    (Input::Keys(vec!["Enter".parse()?]), given.options)
                }
                (line, _) => (Input::Submit(line), given.options),
            },
            Self::Type { input: given, delay } => {
                let mut text = text(given.text, given.stdin)?;
                if let Some(delay) = delay.or(pace.filter(|_| given.from_env.is_none())) {
                    context.detect_secrets_in(&text);
                    let last = text
                        .split_off(text.grapheme_indices(true).next_back().map_or(0, |it| it.0));
                    send_slowly(context, typing(&text), delay)?;
                    text = last;
                }
                (Input::Type(text), given.options)
            }
            Self::Focus { change, options } => (Input::Focus(change), options),
            Self::Paste(given) => (Input::Paste(text(given.text, given.stdin)?), given.options),
            Self::Write(TextInput { text, stdin, options, .. }) => {
                (Input::Write(BASE64_STANDARD.encode(bytes(text, stdin)?)), options)
            }
            Self::Press { keys, event, repeat, delay, options, .. } => {
                let with_event = |token| match (token, event) {
                    (KeyToken::Key(key), _) => Ok(KeyToken::Key(Key { event, ..key })),
                    (KeyToken::Text(text), Some(_)) => Err(Error::usage(format!(
                        "--event works only with keys, but {} is text",
                        quote(&text)
                    ))),
                    (text, None) => Ok(text),
                };
                let keys = keys.into_iter().map(with_event).collect::<Result<Vec<_>>>()?;
                let mut keys = vec![keys; repeat.unwrap_or(1).into()].concat();
                if let Some(delay) = delay.or(pace) {
                    let earlier = keys.drain(..keys.len().saturating_sub(1));
                    send_slowly(context, earlier.map(|key| Input::Keys(vec![key])), delay)?;
                }
                (Input::Keys(keys), options)
            }
            Self::Keys { combo, options } => (Input::Keys(vec![combo]), options),
            Self::Mouse { action, options } => (Input::Mouse(action), options),
        };
        let WithNote { data, note } = send(context, SendInput { input, options, patterns })?;
        Ok(data
            .map(|result| waited(Outcome::data(&result), result))
            .unwrap_or_default()
            .with_note(note))
    }
}

fn typing(text: &str) -> impl Iterator<Item = Input> {
    text.graphemes(true).map(|character| Input::Type(character.into()))
}

/// For all but the last input of a step, with which the caller's options go.
fn send_slowly(
    context: &mut Context,
    inputs: impl Iterator<Item = Input>,
    delay_ms: u64,
) -> Result<()> {
    for input in inputs {
        send(
            context,
            SendInput { input, options: InputOptions::DEFAULT, patterns: StopPatterns::NONE },
        )?;
        thread::sleep(Duration::from_millis(delay_ms));
    }
    Ok(())
}

pub(super) fn send(
    context: &mut Context,
    mut request: SendInput,
) -> Result<WithNote<Option<InputResult>>> {
    if let Input::Submit(line) | Input::Type(line) | Input::Paste(line) = &request.input {
        context.detect_secrets_in(line);
    }
    request.options.max_output = context.bounded(request.options.limit()).max_output;
    context.send(request)
}

/// What a caller who does not read `settled` must know of it.
pub(super) fn doubt(settled: Settled, reason: &str) -> Option<String> {
    match settled {
        Settled::Quiet => Some(format!("it is only a guess that the work is done: {reason}")),
        Settled::Stopped => Some(format!("{reason}; `signal CONT` resumes it")),
        _ => None,
    }
}

/// How the result of a `--wait` reads without `--json`.
pub(super) fn waited(outcome: Outcome, result: InputResult) -> Outcome {
    let warning = match result.settled.and_then(|settled| doubt(settled, &result.reason)) {
        None if result.stopped => Some(format!("the command was stopped; {RESUME_ADVICE}")),
        None if result.ended => Some(end_warning(result.exit_code)),
        None => failure_warning(result.exit_code),
        doubt => doubt,
    };
    let status = result
        .program_status
        .filter(|it| matches!(it.state, StatusState::Blocked | StatusState::Error));
    let status = status.map(|status| format!("the program says that it {status}"));
    let warning = [warning, status].into_iter().flatten().reduce(|a, b| a + "\n" + &b);
    let ScreenText { text, diff, emphasis } = result.screen;
    let text = match result.scrolled_off {
        Some(rows) if !diff => format!("{rows}\n{text}"),
        _ if diff || result.alt_screen => text,
        _ => result.output,
    };
    let plain = with_emphasis(text, &emphasis);
    Outcome { warning, plain_omits_status: true, ..outcome.with_plain(plain) }
}

fn show_job(context: &mut Context, request: impl Request<Reply = ExecResult>) -> Result<Outcome> {
    let (mut warning, mut printed) = (None, None);
    let outcome = context.show(request, |result| {
        warning = failure_warning(result.exit_code);
        printed = result.printed;
        result.output
    })?;
    Ok(Outcome { warning, printed, plain_omits_status: true, ..outcome })
}

/// For a call that succeeds however the command ends, and whose text alone would not tell.
fn failure_warning(exit_code: Option<i64>) -> Option<String> {
    exit_code.filter(|&code| code != 0).map(|code| end_warning(Some(code)))
}

fn end_warning(exit_code: Option<i64>) -> String {
    exit_code.map_or("it ended".into(), |code| format!("it ended with exit code {code}"))
}

fn exec(context: &mut Context, request: Exec) -> Result<Outcome> {
    context.detect_secrets_in(&request.command);
    match show_job(context, request.clone()) {
        // Not a session that was closed meanwhile: its command may have run.
        Err(error) if error.code == Code::SessionNotFound => {
            session_options::ensure_session(context)?;
            show_job(context, request)
        }
        outcome => outcome,
    }
}

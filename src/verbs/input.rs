//! Verbs that act on a session's program.

use std::ffi::OsString;
use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use clap::{Args, Subcommand};
use serde_json::Value;

use super::{Context, Outcome, bare, setup};
use crate::protocol::{
    Control, Delivery, Error, Exec, Input, MAX_INPUT_BYTES, Mouse, OutputLimit, Result,
    SessionRequest, Signal, Size, Stroke, Timeout, check_input_size,
};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Run a command in the session's shell and print its output
    Exec {
        /// The command line, as one argument
        #[arg(
            required_unless_present = "stdin",
            conflicts_with = "stdin",
            allow_hyphen_values = true
        )]
        command: Option<OsString>,
        /// Read the command from standard input
        #[arg(long)]
        stdin: bool,
        #[command(flatten)]
        limit: OutputLimit,
        #[command(flatten)]
        timeout: Timeout,
    },
    /// Send a line and press Enter
    Submit(TextInput),
    /// Send text as it is
    Type(TextInput),
    /// Paste text, bracketed if the program asked for that
    Paste(TextInput),
    /// Send raw bytes
    Write(TextInput),
    /// Press keys, such as Enter, Ctrl+C, Up or :wq
    Press {
        /// Names, characters or combinations; any other token is typed
        #[arg(required = true, value_name = "KEY", allow_negative_numbers = true)]
        keys: Vec<Stroke>,
        #[command(flatten)]
        delivery: Delivery,
    },
    /// Press one combination, such as Ctrl+Alt+x
    Keys {
        /// Modifiers and a key, joined with +
        combo: Stroke,
        #[command(flatten)]
        delivery: Delivery,
    },
    /// Click, move, drag or scroll
    Mouse {
        #[command(subcommand)]
        action: Box<Mouse>,
        #[command(flatten)]
        delivery: Delivery,
    },
    /// Change the terminal's size
    Resize {
        /// Width
        cols: u16,
        /// Height
        rows: u16,
    },
    /// Send a signal to the foreground job
    Signal {
        /// Which signal
        #[arg(ignore_case = true)]
        signal: Signal,
    },
    /// Kill the session's program; its screen stays readable
    Kill,
}

#[derive(Debug, Args)]
pub struct TextInput {
    /// What to send
    #[arg(conflicts_with = "stdin", allow_hyphen_values = true)]
    pub text: Option<OsString>,
    /// Read it from standard input, which keeps it out of the process list
    #[arg(long)]
    pub stdin: bool,
    #[command(flatten)]
    delivery: Delivery,
}

fn bytes(argument: Option<OsString>, stdin: bool) -> Result<Vec<u8>> {
    if !stdin {
        return argument
            .map(OsString::into_encoded_bytes)
            .ok_or(Error::usage("there is no text to send"));
    }
    let mut bytes = Vec::new();
    let read = std::io::stdin().take(MAX_INPUT_BYTES as u64 + 1).read_to_end(&mut bytes);
    read.map_err(|error| Error::usage(format!("cannot read standard input: {error}")))?;
    check_input_size(bytes.len()).map(|()| bytes)
}

fn text(argument: Option<OsString>, stdin: bool) -> Result<String> {
    let text = String::from_utf8(bytes(argument, stdin)?).map_err(|error| {
        Error::usage(format!("the text is not UTF-8: {error}")).with_hint("`write` sends any bytes")
    })?;
    Ok(text.strip_prefix('\u{feff}').filter(|_| stdin).unwrap_or(&text).into())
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

pub(super) fn send(context: &mut Context, input: Input, delivery: Delivery) -> Result<Outcome> {
    let outcome = Outcome::from(context.ask_session(SessionRequest::Input(input, delivery))?);
    Ok(outcome
        .shown_as(|data| bare(&data[if data["alt_screen"] == true { "text" } else { "output" }])))
}

impl Verb {
    pub(super) fn run(self, context: &mut Context) -> Result<Outcome> {
        let mut control =
            |request| Ok(context.ask_session(SessionRequest::Control(request))?.into());
        let (input, delivery) = match self {
            Self::Resize { cols, rows } => return control(Control::Resize(Size::new(cols, rows)?)),
            Self::Signal { signal } => return control(Control::Signal(signal)),
            Self::Kill => return control(Control::Kill),
            Self::Exec { command, stdin, limit, timeout } => {
                return exec(context, &line(command, stdin)?, limit, timeout);
            }
            Self::Submit(given) if given.text.is_none() && !given.stdin => {
                (Input::Submit(String::new()), given.delivery)
            }
            Self::Submit(given) => (Input::Submit(line(given.text, given.stdin)?), given.delivery),
            Self::Type(given) => (Input::Type(text(given.text, given.stdin)?), given.delivery),
            Self::Paste(given) => (Input::Paste(text(given.text, given.stdin)?), given.delivery),
            Self::Write(given) => (
                Input::Write(BASE64_STANDARD.encode(bytes(given.text, given.stdin)?)),
                given.delivery,
            ),
            Self::Press { keys, delivery } => (Input::Keys(keys), delivery),
            Self::Keys { combo, delivery } => (Input::Keys(vec![combo]), delivery),
            Self::Mouse { action, delivery } => (Input::Mouse(action), delivery),
        };
        send(context, input, delivery)
    }
}

fn exec(
    context: &mut Context,
    command: &str,
    limit: OutputLimit,
    timeout: Timeout,
) -> Result<Outcome> {
    let request = || SessionRequest::Exec(Exec { command: command.into(), limit, timeout });
    let answer = match context.ask_session(request()) {
        // Not a session that was closed meanwhile: its command may have run.
        Err(error) if error.message == Error::missing_session(&context.to.session).message => {
            setup::ensure_session(context)?;
            context.ask_session(request())
        }
        answer => answer,
    };
    Ok(Outcome::from(answer?).shown_as(|data: &Value| bare(&data["output"])))
}

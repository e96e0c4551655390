//! A terminal, whose methods are the verbs of the command line.

use std::ffi::{OsStr, OsString};
use std::panic::Location;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use clap::Subcommand;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::Value;
use shell_use_protocol::{CheckHealth, Code, ErrorData, GetText, Timeout, to_json};
use shell_use_support::words;
use shell_use_verbs::grammar::usage_error;
use shell_use_verbs::{Context, Outcome, Verb};

use crate::error::line_of;
use crate::test_case::TestCase;
use crate::{Builder, Cell, Error, Locator, Match, Output, Result, Screen};

/// A program in a terminal of its own.
///
/// A terminal that a test starts has an empty directory, an empty home and a clean environment.
/// When it is dropped, its processes end and its folders are removed.
///
/// Input is sent at once, and assertions wait for their text. Calls from several threads take turns.
///
/// # Panics
///
/// Dropping it panics, and so fails the test, if a program has crashed, hung or exited with a
/// failure that the test has not asked about. [`finish`](Self::finish) returns that as an error.
#[must_use = "the program ends when this is dropped"]
pub struct Terminal {
    state: Mutex<State>,
    pub(crate) test: Option<Arc<TestCase>>,
}

struct State {
    context: Context,
    /// The program may not have set its terminal up yet.
    is_starting: bool,
    /// The last call has read the screen, so the program has had its time to react.
    has_reacted: bool,
}

/// Starting and ending.
impl Terminal {
    pub(crate) fn new(context: Context, test: Option<Arc<TestCase>>) -> Self {
        Self { state: State { context, is_starting: false, has_reacted: false }.into(), test }
    }

    pub(crate) fn starting(mut self, is_starting: bool) -> Self {
        self.state.get_mut().is_starting = is_starting;
        self
    }

    /// For a size, variables, files or timeouts.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Starts a program with its arguments, as [`Builder::run`] does.
    ///
    /// ```
    /// let terminal = shell_use_sdk::Terminal::run(["sh", "-c", "read name; echo Hi, $name"])?;
    /// terminal.submit("Ada")?;
    /// terminal.expect_text("Hi, Ada")?;
    /// # shell_use_sdk::Result::<()>::Ok(())
    /// ```
    #[track_caller]
    pub fn run(command: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Self> {
        Self::builder().run(command)
    }

    /// Starts a command, as [`Builder::spawn`] does.
    ///
    /// ```
    /// use std::process::Command;
    ///
    /// let terminal = shell_use_sdk::Terminal::spawn(Command::new("env").env("COLOUR", "blue"))?;
    /// terminal.expect_text("COLOUR=blue")?;
    /// # shell_use_sdk::Result::<()>::Ok(())
    /// ```
    #[track_caller]
    pub fn spawn(command: &Command) -> Result<Self> {
        Self::builder().spawn(command)
    }

    /// Starts the default shell, and waits for its prompt.
    #[track_caller]
    pub fn shell() -> Result<Self> {
        Self::builder().shell()
    }

    /// Uses a session of your daemon, in the project of the current directory, so that
    /// `shell-use --session NAME monitor` can watch it. It is no test: nothing is isolated, and
    /// the session stays open when this is dropped. [`exec`](Self::exec) opens it if need be.
    ///
    /// To start the daemon, this needs `shell-use` of the same version on `PATH` or in `SHELL_USE_BIN`.
    ///
    /// ```no_run
    /// let build = shell_use_sdk::Terminal::attach("build")?;
    /// println!("{}", build.exec("make")?.text);
    /// # shell_use_sdk::Result::<()>::Ok(())
    /// ```
    #[track_caller]
    pub fn attach(session: &str) -> Result<Self> {
        Self::builder().in_daemon(session).connect()
    }

    /// The test's directory, in which its programs start. A session of the daemon has none.
    pub fn directory(&self) -> Option<&Path> {
        self.test.as_ref().map(|test| &*test.directory)
    }

    /// Gives a test's verdict now instead of by a panic, and closes a session of the daemon.
    ///
    /// ```
    /// let terminal = shell_use_sdk::Terminal::run(["sh", "-c", "kill -SEGV $$"])?;
    /// assert_eq!(terminal.finish().unwrap_err().code(), "crashed");
    /// # shell_use_sdk::Result::<()>::Ok(())
    /// ```
    #[track_caller]
    pub fn finish(self) -> Result {
        let Some(test) = &self.test else { return self.act(["close"]) };
        let verdict = test.check(Location::caller());
        *test.last_step.lock() = (Location::caller(), verdict.clone().err());
        // Another terminal of the test may go on, and must then be judged again.
        *test.is_checked.lock() = verdict.is_err() || Arc::strong_count(test) == 1;
        verdict
    }
}

/// Input.
impl Terminal {
    /// Presses keys, whose names are separated by blanks, as in `"Down Down Enter"` or `"Ctrl+C"`.
    /// A word that names no key, such as `:wq`, is typed.
    #[track_caller]
    pub fn press(&self, keys: &str) -> Result {
        self.act(["press", "--"].into_iter().chain(keys.split_whitespace()))
    }

    /// Types text, without pressing Enter.
    #[track_caller]
    pub fn type_text(&self, text: &str) -> Result {
        self.act(["type", "--", text])
    }

    /// Sends a line and presses Enter.
    #[track_caller]
    pub fn submit(&self, line: &str) -> Result {
        self.act(["submit", "--", line])
    }

    /// Pastes text, as a bracketed paste if the program has asked for that.
    #[track_caller]
    pub fn paste(&self, text: &str) -> Result {
        self.act(["paste", "--", text])
    }

    /// Clicks a cell with the left button. [`Locator::click`] finds the cell by its text.
    #[track_caller]
    pub fn click(&self, x: u16, y: u16) -> Result {
        self.act(["mouse", "click", &x.to_string(), &y.to_string()])
    }

    /// Changes the size, in columns and rows.
    #[track_caller]
    pub fn resize(&self, cols: u16, rows: u16) -> Result {
        self.act(["resize", &cols.to_string(), &rows.to_string()])
    }

    /// Sends a signal, such as `"TERM"`, to the foreground job.
    #[track_caller]
    pub fn signal(&self, name: &str) -> Result {
        self.act(["signal", "--", name])
    }

    /// Runs a command in the shell, until it ends, asks a question or reaches the timeout. None of
    /// those is an error, nor is any exit code.
    ///
    /// ```
    /// let output = shell_use_sdk::Terminal::shell()?.exec("echo hello; (exit 3)")?;
    /// assert_eq!((&*output.text, output.exit_code), ("hello", Some(3)));
    /// # shell_use_sdk::Result::<()>::Ok(())
    /// ```
    #[track_caller]
    pub fn exec(&self, command: &str) -> Result<Output> {
        let data = match self.call(["exec", "--max-output=0", "--", command]) {
            Ok(outcome) => outcome.data.unwrap_or_default(),
            Err(error) => {
                let ends =
                    [Code::CommandFailed, Code::NeedsInput, Code::IncompleteCommand, Code::Timeout];
                let data = match error.cause().data.as_deref() {
                    Some(ErrorData::Exec(result)) if ends.contains(&error.cause().code) => {
                        to_json(result)
                    }
                    _ => return Err(error),
                };
                if data["started"] == false {
                    return Err(error);
                }
                self.test.iter().for_each(|test| test.last_step.lock().1 = None);
                data
            }
        };
        parse(data)
    }
}

/// Looking, waiting and asserting.
impl Terminal {
    /// The screen, once the program has reacted to the last input.
    #[track_caller]
    pub fn screen(&self) -> Result<Screen> {
        let mut state = self.state.lock();
        if state.has_reacted {
            let screen = state.context.send(GetText::default()).map(|it| Screen(it.text));
            let at = Location::caller();
            return screen.map_err(|error| Error::new(error, "text", at));
        }
        drop(state);
        let text = self.field(["text"], "text")?;
        self.state.lock().has_reacted = true;
        Ok(Screen(text))
    }

    /// The cell in a column and a row, with its colours and styles.
    ///
    /// ```
    /// use shell_use_sdk::{Color, Terminal};
    ///
    /// let terminal = Terminal::run(["printf", r"\033[1;31mError"])?;
    /// terminal.expect_text("Error")?;
    /// assert_eq!(terminal.cell(0, 0)?.fg, Color::Index(1));
    /// # shell_use_sdk::Result::<()>::Ok(())
    /// ```
    #[track_caller]
    pub fn cell(&self, x: u16, y: u16) -> Result<Cell> {
        let [cell] = self.field(["cells", &x.to_string(), &y.to_string()], "cells")?;
        Ok(cell)
    }

    /// Where a text shows. Nothing is looked for until the locator is used.
    pub fn get_by_text(&self, text: &str) -> Locator<'_> {
        Locator::new(self, text)
    }

    /// The same for a regular expression, in the syntax of the `regex` crate.
    pub fn get_by_regex(&self, pattern: &str) -> Locator<'_> {
        self.get_by_text(pattern).regex()
    }

    /// Waits until the text is on the screen exactly once.
    #[track_caller]
    pub fn expect_text(&self, text: &str) -> Result<Match> {
        self.get_by_text(text).expect()
    }

    /// Waits until the text is on the screen, any number of times.
    #[track_caller]
    pub fn wait_text(&self, text: &str) -> Result<Match> {
        self.get_by_text(text).wait()
    }

    /// Asserts that the output of the command which you have submitted contains the text.
    #[track_caller]
    pub fn expect_output(&self, text: &str) -> Result {
        self.act(["expect", "output", "--", text])
    }

    /// Waits until the submitted command, or else the program, has ended with this exit code.
    #[track_caller]
    pub fn expect_exit_code(&self, code: i64) -> Result {
        self.act(["expect", "exit-code", "--", &code.to_string()])
    }

    /// Waits until the screen, with its styles and its cursor, equals `__snapshots__/NAME.snap`
    /// beside the test's source file. A missing file is written, unless `CI` is set.
    /// `SHELL_USE_UPDATE_SNAPSHOTS=1` writes it in any case.
    #[track_caller]
    pub fn expect_snapshot(&self, name: &str) -> Result {
        self.act(["expect", "snapshot", "--", name])
    }

    /// Waits until the program has dealt with its input and wants more, or has ended.
    #[track_caller]
    pub fn wait_input(&self) -> Result {
        self.act(["wait", "input"])
    }

    /// Waits until the program has ended.
    #[track_caller]
    pub fn wait_exit(&self) -> Result {
        self.act(["wait", "exit"])
    }

    /// Runs any line of a `.su` script, given as its words, and returns what that would print.
    /// This reaches every verb and option that has no method of its own.
    ///
    /// ```
    /// # let terminal = shell_use_sdk::Terminal::run(["printf", r"\033]2;Inbox\007"])?;
    /// terminal.step(["expect", "title", "inbox", "--ignore-case"])?;
    /// assert_eq!(terminal.step(["get", "title", "--raw"])?, "Inbox");
    /// # shell_use_sdk::Result::<()>::Ok(())
    /// ```
    #[track_caller]
    pub fn step(&self, words: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<String> {
        let Outcome { plain, data, .. } = self.call(words)?;
        Ok(plain.or(data.map(|data| data.to_string())).unwrap_or_default())
    }
}

impl Terminal {
    #[track_caller]
    pub(crate) fn act(&self, words: impl IntoIterator<Item: AsRef<OsStr>>) -> Result {
        self.call(words).map(drop)
    }

    #[track_caller]
    pub(crate) fn field<T: DeserializeOwned>(
        &self,
        words: impl IntoIterator<Item: AsRef<OsStr>>,
        name: &str,
    ) -> Result<T> {
        parse(self.call(words)?.data.unwrap_or_default()[name].take())
    }

    #[track_caller]
    pub(crate) fn call(&self, words: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Outcome> {
        let argv = Vec::from_iter(words.into_iter().map(|word| word.as_ref().to_owned()));
        let shown = argv.iter().filter(|word| *word != "--");
        let shown = Vec::from_iter(shown.map(|word| word.to_string_lossy().into_owned()));
        let (at, state) = (Location::caller(), &mut *self.state.lock());
        state.has_reacted = false;
        let mut result = verb_of(&argv).and_then(|verb| {
            if matches!(verb, Verb::Input(_)) && std::mem::take(&mut state.is_starting) {
                // A key that comes before raw mode is echoed, or thrown away.
                state.context.send(CheckHealth { eager: true, timeout: Timeout::default() })?;
            }
            match &self.test {
                Some(case) => case.test.run(verb, &shown, line_of(at), &mut state.context),
                None => verb.run(&mut state.context),
            }
        });
        if let Err(error) = &mut result
            && error.screen.is_none()
            && argv.first().is_some_and(|verb| verb == "expect")
        {
            error.screen = state.context.send(GetText::default()).ok().map(|it| it.text);
        }
        let result = result.map_err(|error| Error::new(error, &words::join(&shown), at));
        if let Some(test) = &self.test {
            *test.last_step.lock() = (at, result.as_ref().err().cloned());
        }
        result
    }
}

fn verb_of(words: &[OsString]) -> shell_use_protocol::Result<Verb> {
    static GRAMMAR: Mutex<Option<clap::Command>> = Mutex::new(None);
    let mut grammar = GRAMMAR.lock();
    let grammar = grammar.get_or_insert_with(|| {
        Verb::augment_subcommands(clap::Command::new("step").no_binary_name(true))
    });
    let verb = grammar.try_get_matches_from_mut(words);
    let verb = verb.and_then(|mut it| clap::FromArgMatches::from_arg_matches_mut(&mut it));
    verb.map_err(|error| usage_error(&error))
}

#[track_caller]
fn parse<T: DeserializeOwned>(data: Value) -> Result<T> {
    let at = Location::caller();
    let unreadable = |error| shell_use_protocol::Error::internal(format!("bad reply: {error}"));
    serde_json::from_value(data).map_err(|error| Error::new(unreadable(error), "", at))
}

impl std::fmt::Debug for Terminal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Terminal").field("directory", &self.directory()).finish_non_exhaustive()
    }
}

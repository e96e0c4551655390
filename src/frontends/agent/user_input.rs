//! Reads what the user at the terminal types.

use std::io::{self, IsTerminal};

use crossterm::event::{self, Event, KeyCode, KeyModifiers};
use crossterm::terminal;
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{Behavior, CompletionType, Config, Editor};
use shell_use_sys as sys;

use super::commands::COMMANDS;

/// A read fails with `Interrupted` for Ctrl+C, and otherwise for Ctrl+D or a terminal that has gone.
pub struct UserInput(Editor<CommandCompleter, DefaultHistory>);

struct CommandCompleter;

impl rustyline::completion::Completer for CommandCompleter {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        end: usize,
        _: &rustyline::Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let names =
            COMMANDS.iter().map(|it| it.name).filter(|it| end > 0 && it.starts_with(&line[..end]));
        Ok((0, names.map(String::from).collect()))
    }
}

impl rustyline::hint::Hinter for CommandCompleter {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for CommandCompleter {}
impl rustyline::validate::Validator for CommandCompleter {}
impl rustyline::Helper for CommandCompleter {}

impl UserInput {
    /// `None` unless the user can both see a question and answer it.
    pub fn at_terminal() -> Option<Self> {
        // Standard output may be a script's.
        let config = Config::builder()
            .behavior(Behavior::PreferTerm)
            .completion_type(CompletionType::List)
            .build();
        let is_there = io::stdin().is_terminal() && io::stderr().is_terminal();
        let mut editor = is_there.then(|| Editor::with_config(config).ok())??;
        editor.set_helper(Some(CommandCompleter));
        Some(Self(editor))
    }

    /// With history.
    pub fn read_line(&mut self, prompt: &str) -> rustyline::Result<String> {
        self.0.readline(prompt).inspect(|line| drop(self.0.add_history_entry(line)))
    }

    /// What was typed before the question showed is no answer to it.
    pub fn answer(&mut self, question: &str) -> rustyline::Result<String> {
        sys::discard_typed_ahead();
        self.0.readline(question)
    }

    /// Echo is off before the question shows.
    pub fn secret(&mut self, question: &str) -> rustyline::Result<String> {
        sys::discard_typed_ahead();
        let typed = terminal::enable_raw_mode().map_err(Into::into).and_then(|()| {
            eprint!("{question}");
            read_without_echo()
        });
        terminal::disable_raw_mode().ok();
        eprintln!();
        typed
    }
}

fn read_without_echo() -> rustyline::Result<String> {
    let mut line = String::new();
    loop {
        let Event::Key(key) = event::read()? else { continue };
        // Windows reports AltGr as Ctrl with Alt.
        match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            _ if key.is_release() => {}
            (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => return Ok(line),
            (KeyCode::Char('c'), true) => return Err(ReadlineError::Interrupted),
            (KeyCode::Char('d'), true) => return Err(ReadlineError::Eof),
            (KeyCode::Char('u'), true) => line.clear(),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => drop(line.pop()),
            (KeyCode::Char(c), false) => line.push(c),
            _ => {}
        }
    }
}

//! Reads what the person at the terminal types.

use std::io::{self, IsTerminal};

use crossterm::event::{self, Event, KeyCode, KeyModifiers};
use crossterm::terminal;
use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};

use crate::sys;

pub struct Person(DefaultEditor);

pub enum Typed {
    Line(String),
    /// Ctrl+C.
    Interrupt,
    /// Ctrl+D, or a terminal that has gone.
    End,
}

impl Person {
    /// There is nobody unless they can both see a question and answer it.
    pub fn at_terminal() -> Option<Self> {
        // Standard output may be a script's.
        let config = Config::builder().behavior(Behavior::PreferTerm).build();
        let is_there = io::stdin().is_terminal() && io::stderr().is_terminal();
        is_there.then(|| DefaultEditor::with_config(config).ok().map(Self)).flatten()
    }

    /// With history.
    pub fn request(&mut self, prompt: &str) -> Typed {
        let typed = self.line(prompt);
        if let Typed::Line(line) = &typed {
            self.0.add_history_entry(line).ok();
        }
        typed
    }

    /// What was typed before the question showed is no answer to it.
    pub fn answer(&mut self, question: &str) -> Typed {
        sys::discard_typed_ahead();
        self.line(question)
    }

    fn line(&mut self, prompt: &str) -> Typed {
        match self.0.readline(prompt) {
            Ok(line) => Typed::Line(line),
            Err(ReadlineError::Interrupted) => Typed::Interrupt,
            Err(_) => Typed::End,
        }
    }

    /// Echo is off before the question shows.
    pub fn secret(&mut self, question: &str) -> Typed {
        sys::discard_typed_ahead();
        let typed = terminal::enable_raw_mode().and_then(|()| {
            eprint!("{question}");
            unseen_line()
        });
        terminal::disable_raw_mode().ok();
        eprintln!();
        typed.unwrap_or(Typed::End)
    }
}

fn unseen_line() -> io::Result<Typed> {
    let mut line = String::new();
    loop {
        let Event::Key(key) = event::read()? else { continue };
        // Windows reports AltGr as Ctrl with Alt.
        match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            _ if key.is_release() => {}
            (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => return Ok(Typed::Line(line)),
            (KeyCode::Char('c'), true) => return Ok(Typed::Interrupt),
            (KeyCode::Char('d'), true) => return Ok(Typed::End),
            (KeyCode::Char('u'), true) => line.clear(),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => drop(line.pop()),
            (KeyCode::Char(c), false) => line.push(c),
            _ => {}
        }
    }
}

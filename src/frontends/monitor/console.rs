//! The person's terminal: taken over, drawn on, and given back however the monitor ends.

use std::io::{self, Write, stdout};
use std::sync::mpsc::Sender;
use std::{panic, thread};

use crossterm::cursor::{Hide, MoveTo, Show};
use crossterm::event::{
    self, DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
};
use crossterm::style::{Attribute, Print, SetAttribute};
use crossterm::terminal::{
    self, BeginSynchronizedUpdate, Clear, ClearType, DisableLineWrap, EnableLineWrap,
    EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen,
};
use crossterm::{execute, queue};

use super::Event;
use super::paint::Picture;
use crate::support::interrupt;

const RESET: SetAttribute = SetAttribute(Attribute::Reset);

pub struct Console {
    shown: Picture,
    has_mouse: bool,
}

impl Console {
    /// From now on, keys and signals to end arrive as events.
    pub fn enter(events: &Sender<Event>) -> io::Result<Self> {
        let (signals, keys) = (events.clone(), events.clone());
        interrupt::on_termination(move || drop(signals.send(Event::Terminated)))?;
        // Before the report, which would vanish with the alternate screen.
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            std::process::exit(crate::protocol::ErrorKind::Internal as i32);
        }));

        terminal::enable_raw_mode()?;
        let console = Self { shown: Picture::default(), has_mouse: false };
        execute!(stdout(), EnterAlternateScreen, DisableLineWrap, Hide)?;
        // The old Windows console has none, and pastes as keys.
        execute!(stdout(), EnableBracketedPaste).ok();
        thread::spawn(move || {
            // A terminal that has gone fails every read at once.
            let mut works = true;
            while works {
                let typed = event::read();
                works = typed.is_ok() & keys.send(Event::Terminal(typed)).is_ok();
            }
        });
        Ok(console)
    }

    /// While the mouse is taken, the person cannot select text with it.
    pub fn take_mouse(&mut self, wanted: bool) -> io::Result<()> {
        match (std::mem::replace(&mut self.has_mouse, wanted), wanted) {
            (false, true) => execute!(stdout(), EnableMouseCapture),
            (true, false) => execute!(stdout(), DisableMouseCapture),
            _ => Ok(()),
        }
    }

    /// Makes the next picture be drawn whole.
    pub fn forget(&mut self) {
        self.shown = Picture::default();
    }

    /// Writes only the rows that have changed.
    pub fn show(&mut self, picture: Picture) -> io::Result<()> {
        if picture == self.shown {
            return Ok(());
        }
        let mut out = Vec::new();
        queue!(out, BeginSynchronizedUpdate, Hide)?;
        if picture.lines.len() != self.shown.lines.len() {
            self.forget();
            queue!(out, Clear(ClearType::All))?;
        }
        for (y, line) in picture.lines.iter().enumerate() {
            if self.shown.lines.get(y) != Some(line) {
                queue!(
                    out,
                    MoveTo(0, y as u16),
                    Clear(ClearType::CurrentLine),
                    Print(line),
                    RESET
                )?;
            }
        }
        if let Some(cursor) = picture.cursor {
            queue!(out, MoveTo(cursor.x, cursor.y), Show)?;
        }
        queue!(out, EndSynchronizedUpdate)?;
        self.shown = picture;
        stdout().write_all(&out).and_then(|()| stdout().flush())
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        restore();
    }
}

/// Each step is tried, since the terminal may be gone.
fn restore() {
    execute!(stdout(), DisableBracketedPaste).ok();
    execute!(stdout(), DisableMouseCapture).ok();
    execute!(stdout(), RESET, EnableLineWrap, LeaveAlternateScreen, Show).ok();
    terminal::disable_raw_mode().ok();
}

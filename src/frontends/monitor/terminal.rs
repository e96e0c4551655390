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
use shell_use_support::interrupt;

use super::MonitorEvent;
use super::render::RenderedFrame;

const RESET: SetAttribute = SetAttribute(Attribute::Reset);

pub struct RawTerminal {
    shown: RenderedFrame,
    has_mouse: bool,
}

impl RawTerminal {
    /// From now on, keys and signals to end arrive as events.
    pub fn enter(events: &Sender<MonitorEvent>) -> io::Result<Self> {
        let (signals, keys) = (events.clone(), events.clone());
        interrupt::on_termination(move || drop(signals.send(MonitorEvent::Terminated)))?;
        // Before the report, which would vanish with the alternate screen.
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            std::process::exit(shell_use_protocol::ErrorKind::Internal as i32);
        }));

        terminal::enable_raw_mode()?;
        let entered = Self { shown: RenderedFrame::default(), has_mouse: false };
        execute!(stdout(), EnterAlternateScreen, DisableLineWrap, Hide)?;
        // The old Windows terminal has none, and pastes as keys.
        execute!(stdout(), EnableBracketedPaste).ok();
        thread::spawn(move || {
            // A terminal that has gone fails every read at once.
            let mut works = true;
            while works {
                let typed = event::read();
                works = typed.is_ok() & keys.send(MonitorEvent::Terminal(typed)).is_ok();
            }
        });
        Ok(entered)
    }

    /// While the mouse is captured, the person cannot select text with it.
    pub fn capture_mouse(&mut self, wanted: bool) -> io::Result<()> {
        match (std::mem::replace(&mut self.has_mouse, wanted), wanted) {
            (false, true) => execute!(stdout(), EnableMouseCapture),
            (true, false) => execute!(stdout(), DisableMouseCapture),
            _ => Ok(()),
        }
    }

    /// Makes the next frame be drawn in full.
    pub fn invalidate(&mut self) {
        self.shown = RenderedFrame::default();
    }

    /// Writes only the rows that have changed.
    pub fn show(&mut self, rendered: RenderedFrame) -> io::Result<()> {
        if rendered == self.shown {
            return Ok(());
        }
        let mut out = Vec::new();
        queue!(out, BeginSynchronizedUpdate, Hide)?;
        if rendered.lines.len() != self.shown.lines.len() {
            self.invalidate();
            queue!(out, Clear(ClearType::All))?;
        }
        for (y, line) in rendered.lines.iter().enumerate() {
            if self.shown.lines.get(y) != Some(line) {
                queue!(out, MoveTo(0, y as u16), Clear(ClearType::CurrentLine))?;
                queue!(out, Print(line), RESET)?;
            }
        }
        if let Some(cursor) = rendered.cursor {
            queue!(out, MoveTo(cursor.x, cursor.y), Show)?;
        }
        queue!(out, EndSynchronizedUpdate)?;
        self.shown = rendered;
        stdout().write_all(&out).and_then(|()| stdout().flush())
    }
}

impl Drop for RawTerminal {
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

//! Lets a person who records a test choose what it asserts: a text on the screen, or a snapshot.

use std::ops::Range;

use shell_use_protocol::{ButtonAt, Frame, Input, Mouse, TextRun};
use shell_use_term::{Key, KeyCode, Point};

use super::action::{AssertionChoice, UserAction};

pub const KEY: Key = Key::plain(KeyCode::Function(12));

#[derive(Default)]
pub struct AssertionPicker {
    text: String,
    /// Where the mouse button went down.
    pressed: Option<Point>,
    is_missing: bool,
}

pub enum PickerStep {
    Continue,
    /// With nothing, it was cancelled.
    Done(Option<UserAction>),
}

impl AssertionPicker {
    pub fn prompt(&self) -> String {
        match &self.text {
            text if text.is_empty() => "assert: type or click a text · Tab: snapshot · Esc".into(),
            text if self.is_missing => format!("not on the screen: {text}"),
            text => format!("Enter asserts: {text}"),
        }
    }

    pub fn take(&mut self, action: &UserAction, frame: &Frame) -> PickerStep {
        let assert = |choice| PickerStep::Done(Some(UserAction::Assert(choice)));
        self.is_missing = false;
        match (action.unmodified_key(), action) {
            // Twice sends it to the program.
            _ if action.key() == Some(KEY) => return PickerStep::Done(Some(action.clone())),
            _ if action.is_interrupt() => return PickerStep::Done(None),
            (Some(KeyCode::Escape), _) => return PickerStep::Done(None),
            (Some(KeyCode::Tab), _) => return assert(AssertionChoice::Snapshot),
            _ if action.is_enter() && !self.text.trim().is_empty() => {
                let shows = |y| row_text(frame, y, 0..u16::MAX).contains(self.text.trim());
                if (0..frame.rows.len() as u16).any(shows) {
                    return assert(AssertionChoice::Text(self.text.trim().into()));
                }
                self.is_missing = true;
            }
            (Some(KeyCode::Backspace), _) => drop(self.text.pop()),
            (Some(KeyCode::Char(c)), _) => self.text.push(c),
            (_, UserAction::Input(Input::Paste(text))) => {
                self.text += text.lines().next().unwrap_or("")
            }
            (_, UserAction::Input(Input::Mouse(mouse))) => self.point(mouse, frame),
            _ => {}
        }
        PickerStep::Continue
    }

    /// A click takes a word, and a drag a part of the row.
    fn point(&mut self, mouse: &Mouse, frame: &Frame) {
        match (mouse, self.pressed) {
            (&Mouse::Down(ButtonAt { x, y, .. }), _) => {
                let (before, after) = (row_text(frame, y, 0..x), row_text(frame, y, x..u16::MAX));
                let (start, end) = (before.rsplit(' ').next(), after.split(' ').next());
                self.text = start.into_iter().chain(end).collect();
                self.pressed = Some(Point { x, y });
            }
            (&Mouse::Move { x, .. } | &Mouse::Up(ButtonAt { x, .. }), Some(from))
                if x != from.x =>
            {
                self.text = row_text(frame, from.y, from.x.min(x)..from.x.max(x) + 1).trim().into();
            }
            _ => {}
        }
    }
}

fn row_text(frame: &Frame, y: u16, columns: Range<u16>) -> String {
    let glyphs = frame.rows.get(usize::from(y)).into_iter().flatten().flat_map(TextRun::glyphs);
    glyphs.filter(|(x, ..)| columns.contains(x)).map(|(.., text)| text).collect()
}

//! Any key, text, paste, mouse event or resize, with the awkward ones made likely.

use fastrand::Rng;
use shell_use_protocol::Result;
use shell_use_term::{Point, Size};

use super::{Next, Strategy};
use crate::frontends::explore::action::Action;
use crate::frontends::explore::app::App;
use crate::frontends::explore::screen::AppScreen;

const MOVES: [&str; 12] = [
    "Enter", "Enter", "Enter", "Down", "Down", "Up", "Left", "Right", "Tab", "Space", "Backspace",
    "Escape",
];
const JUMPS: [&str; 11] = [
    "Home", "End", "PageUp", "PageDown", "Delete", "Insert", "Shift+Tab", "Ctrl+Left",
    "Ctrl+Right", "Shift+Up", "Shift+Down",
];
const WIDE: [&str; 7] =
    ["世界", "日本語のテキスト", "a世b", "😀", "👨‍👩‍👧", "e\u{301}\u{302}", "ｗｉｄｅ"];
const AWKWARD: [&str; 22] = [
    "é", "ßİ", "مرحبا", "0", "1", "-1", "42", "1.5", "4294967296", "99999999999999999999", " ",
    "%s%n%d", "{0}", "(", "[a-", "*", "\\", "'", "\"", "..", "/", "a b c",
];

pub struct Random(pub Rng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Rng::with_seed(seed))
    }

    fn one_of<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.0.usize(..items.len())]
    }

    fn key(&mut self) -> String {
        match self.0.u8(..100) {
            ..36 => self.one_of(&MOVES).into(),
            36..46 => self.one_of(&JUMPS).into(),
            46..70 => self.0.lowercase().into(),
            70..88 => self.0.char('!'..='~').into(),
            // Not Z, which would stop any app.
            88..94 => format!("Ctrl+{}", self.0.char('A'..='Y')),
            94..96 => format!("Alt+{}", self.0.lowercase()),
            _ => format!("F{}", self.0.u8(1..=12)),
        }
    }

    fn text(&mut self) -> String {
        match self.0.u8(..10) {
            ..3 => self.one_of(&WIDE).into(),
            3..7 => self.one_of(&AWKWARD).into(),
            7..9 => (0..self.0.u8(2..8)).map(|_| self.0.lowercase()).collect(),
            // Wider than the screen.
            _ => self.one_of(&["x", "世", "ab "]).repeat(self.one_of(&[45, 130])),
        }
    }

    /// Often on an edge.
    fn coordinate(&mut self, length: u16) -> u16 {
        let anywhere = self.0.u16(..length);
        self.one_of(&[0, length - 1, anywhere, anywhere, anywhere, anywhere % 8, anywhere % 8])
    }

    fn point(&mut self, size: Size) -> Point {
        Point { x: self.coordinate(size.cols()), y: self.coordinate(size.rows()) }
    }

    fn size(&mut self) -> Size {
        let (cols, rows) = (self.0.u16(20..140), self.0.u16(8..50));
        let (narrow, low) = (self.0.u16(2..12), self.0.u16(1..5));
        let sizes = [
            (2, 1),
            (narrow, low),
            (narrow, rows),
            (cols, low),
            (cols, rows),
            (80, 24),
            (300, 100),
        ];
        self.one_of(&sizes).try_into().expect("each is within the limits")
    }

    /// Its reader gets nothing before Enter, and other keys would only spoil the line.
    fn for_line_mode(&mut self) -> Action {
        match self.0.u8(..100) {
            ..38 => Action::Submit(self.text()),
            38..68 => Action::Submit(self.0.digit(10).into()),
            68..88 => Action::Submit(self.0.lowercase().into()),
            88..96 => Action::Submit(String::new()),
            96..98 => Action::press(self.one_of(&["Ctrl+C", "Ctrl+D"])),
            _ => Action::Resize(self.size()),
        }
    }

    pub fn choose(&mut self, screen: &AppScreen) -> Action {
        let size = screen.health.size;
        loop {
            // Little else can be found on a screen that shows nothing.
            let action = if (size.cols() < 20 || size.rows() < 8) && self.0.u8(..6) == 0 {
                Action::Resize(Size::default())
            } else if screen.health.line_mode {
                self.for_line_mode()
            } else {
                self.for_raw_mode(size)
            };
            if action.fits(&screen.health) {
                return action;
            }
        }
    }

    pub fn for_raw_mode(&mut self, size: Size) -> Action {
        match self.0.u8(..100) {
            ..68 => Action::Press(self.key()),
            68..78 => Action::Type(self.text()),
            78..81 => Action::Submit(self.text()),
            81..84 => {
                Action::Paste([self.text(), self.text()].join(self.one_of(&["", "\n", "\t"])))
            }
            84..88 => Action::Resize(self.size()),
            88..95 => {
                Action::Click { at: self.point(size), button: self.one_of(&[0, 0, 0, 0, 1, 2]) }
            }
            95..97 => Action::Drag(self.point(size), self.point(size)),
            _ => Action::Scroll { at: self.point(size), up: self.0.bool() },
        }
    }
}

impl Strategy for Random {
    fn next(&mut self, screen: &AppScreen, _: &mut App) -> Result<Next> {
        Ok(Next::Act(self.choose(screen)))
    }
}

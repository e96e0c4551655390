//! Any key, text, paste, mouse event or resize, with the awkward ones made likely.

use fastrand::Rng;
use shell_use_protocol::{Error, Result};
use shell_use_term::{Point, Size};

use super::repertoire::ActionKind;
use super::{Next, Repertoire, Strategy};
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

/// If none of this many actions is allowed and fits the screen, none will be.
const MAX_DRAWS: usize = 100_000;

pub struct Random {
    pub rng: Rng,
    pub repertoire: Repertoire,
}

impl Random {
    pub fn new(seed: u64, repertoire: Repertoire) -> Self {
        Self { rng: Rng::with_seed(seed), repertoire }
    }

    fn one_of<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn key(&mut self) -> String {
        match self.rng.u8(..100) {
            ..36 => self.one_of(&MOVES).into(),
            36..46 => self.one_of(&JUMPS).into(),
            46..70 => self.rng.lowercase().into(),
            70..88 => self.rng.char('!'..='~').into(),
            // Not Z, which would stop any app.
            88..94 => format!("Ctrl+{}", self.rng.char('A'..='Y')),
            94..96 => format!("Alt+{}", self.rng.lowercase()),
            _ => format!("F{}", self.rng.u8(1..=12)),
        }
    }

    fn text(&mut self) -> String {
        let words = &self.repertoire.words;
        if !words.is_empty() && self.rng.bool() {
            return words[self.rng.usize(..words.len())].clone();
        }
        match self.rng.u8(..10) {
            ..3 => self.one_of(&WIDE).into(),
            3..7 => self.one_of(&AWKWARD).into(),
            7..9 => (0..self.rng.u8(2..8)).map(|_| self.rng.lowercase()).collect(),
            // Wider than the screen.
            _ => self.one_of(&["x", "世", "ab "]).repeat(self.one_of(&[45, 130])),
        }
    }

    /// Often on an edge.
    fn coordinate(&mut self, length: u16) -> u16 {
        let anywhere = self.rng.u16(..length);
        self.one_of(&[0, length - 1, anywhere, anywhere, anywhere, anywhere % 8, anywhere % 8])
    }

    fn point(&mut self, size: Size) -> Point {
        Point { x: self.coordinate(size.cols()), y: self.coordinate(size.rows()) }
    }

    fn size(&mut self) -> Size {
        let (cols, rows) = (self.rng.u16(20..140), self.rng.u16(8..50));
        let (narrow, low) = (self.rng.u16(2..12), self.rng.u16(1..5));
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
        match self.rng.u8(..100) {
            ..38 => Action::Submit(self.text()),
            38..68 => Action::Submit(self.rng.digit(10).into()),
            68..88 => Action::Submit(self.rng.lowercase().into()),
            88..96 => Action::Submit(String::new()),
            96..98 => Action::press(self.one_of(&["Ctrl+C", "Ctrl+D"])),
            _ => Action::Resize(self.size()),
        }
    }

    pub fn choose(&mut self, screen: &AppScreen) -> Result<Action> {
        let size = screen.health.size;
        for _ in 0..MAX_DRAWS {
            // Little else can be found on a screen that shows nothing.
            let action = if (size.cols() < 20 || size.rows() < 8) && self.rng.u8(..6) == 0 {
                Action::Resize(Size::default())
            } else if screen.health.line_mode {
                self.for_line_mode()
            } else {
                self.for_raw_mode(size)
            };
            if action.fits(&screen.health) && self.repertoire.allows(&action) {
                return Ok(action);
            }
        }
        Err(Error::usage("the weights and forbidden keys leave no action that the app would take")
            .with_screen(screen.health.text.clone()))
    }

    pub fn for_raw_mode(&mut self, size: Size) -> Action {
        match self.kind() {
            ActionKind::Press => Action::Press(self.key()),
            ActionKind::Type => Action::Type(self.text()),
            ActionKind::Submit => Action::Submit(self.text()),
            ActionKind::Paste => {
                Action::Paste([self.text(), self.text()].join(self.one_of(&["", "\n", "\t"])))
            }
            ActionKind::Resize => Action::Resize(self.size()),
            ActionKind::Click => {
                Action::Click { at: self.point(size), button: self.one_of(&[0, 0, 0, 0, 1, 2]) }
            }
            ActionKind::Drag => Action::Drag(self.point(size), self.point(size)),
            ActionKind::Scroll => Action::Scroll { at: self.point(size), up: self.rng.bool() },
        }
    }

    fn kind(&mut self) -> ActionKind {
        let weights = self.repertoire.weights.by_kind();
        let mut left = self.rng.u32(..weights.iter().map(|(_, weight)| weight).sum::<u32>());
        let is_drawn = |&(_, weight): &(_, u32)| {
            let is_drawn = left < weight;
            left = left.saturating_sub(weight);
            is_drawn
        };
        weights.into_iter().find(is_drawn).map_or(ActionKind::Press, |(kind, _)| kind)
    }
}

impl Strategy for Random {
    fn next(&mut self, screen: &AppScreen, _: &mut App) -> Result<Next> {
        self.choose(screen).map(Next::Act)
    }
}

//! The modes that decide how input is encoded.

/// Which mouse events the program asked for. The value is the DEC mode.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MouseTracking {
    Presses = 9,
    Clicks = 1000,
    Drags = 1002,
    Motion = 1003,
}

/// How mouse events are written. The value is the DEC mode.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MouseEncoding {
    Utf8 = 1005,
    Sgr = 1006,
    Urxvt = 1015,
    SgrPixels = 1016,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Modes {
    pub application_cursor: bool,
    pub bracketed_paste: bool,
    pub focus_events: bool,
    /// The kitty keyboard protocol's flags.
    pub kitty_flags: u8,
    /// xterm's modifyOtherKeys level, 0 to 2.
    pub modify_other_keys: u8,
    pub mouse_tracking: Option<MouseTracking>,
    pub mouse_encoding: Option<MouseEncoding>,
}

impl MouseTracking {
    pub(super) fn from_mode(mode: u16) -> Option<Self> {
        [Self::Presses, Self::Clicks, Self::Drags, Self::Motion]
            .into_iter()
            .find(|&m| m as u16 == mode)
    }
}

impl MouseEncoding {
    pub(super) fn from_mode(mode: u16) -> Option<Self> {
        [Self::Utf8, Self::Sgr, Self::Urxvt, Self::SgrPixels]
            .into_iter()
            .find(|&m| m as u16 == mode)
    }
}

/// The kitty keyboard flags of one page. alacritty's own stack panics when it is full.
#[derive(Default)]
pub(super) struct KittyStack {
    pub current: u8,
    saved: Vec<u8>,
}

impl KittyStack {
    const MAX_DEPTH: usize = 64;

    pub fn push(&mut self, flags: u8) {
        if self.saved.len() == Self::MAX_DEPTH {
            self.saved.remove(0);
        }
        self.saved.push(std::mem::replace(&mut self.current, flags));
    }

    pub fn pop(&mut self, count: u16) {
        let depth = self.saved.len().checked_sub(count.into());
        self.current = depth.and_then(|depth| self.saved.get(depth).copied()).unwrap_or(0);
        self.saved.truncate(depth.unwrap_or(0));
    }
}

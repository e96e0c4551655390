//! Keeps the rows that a full-screen program moves off the top by painting the rest higher up.
//!
//! Most such programs never ask the terminal to scroll, so each frame is compared with the last.

use std::hash::Hasher;

use rustc_hash::{FxHashMap, FxHasher};

use super::emulator::Emulator;
use super::{Page, Row, Screen};

/// Larger screens are not compared.
const MAX_CELLS: usize = 1 << 16;
/// So many rows with text must have moved together.
const MIN_MOVED_ROWS: usize = 2;
/// After so many frames with no rest it is a flood, of which at least one frame in as many is compared.
const FLOOD_FRAMES: usize = 64;
const NO_TEXT: u64 = 0;

/// Why a frame may have ended.
#[derive(Clone, Copy, PartialEq)]
pub enum FrameEnd {
    Synchronized,
    /// The cursor goes home, or the screen is cleared.
    NextFrame,
    Pause,
}

/// Counts frames since the program last rested.
#[derive(Default)]
pub struct FramePace {
    seen: usize,
    compared: usize,
    next: usize,
}

impl FramePace {
    pub fn is_behind(&self) -> bool {
        self.compared < self.seen
    }

    /// At the speed at which it has just scrolled, the next comparison comes after a third of the screen.
    fn note_comparison(&mut self, scrolled: usize, rows: usize) {
        let frames = self.seen - std::mem::replace(&mut self.compared, self.seen);
        let stride = (frames * rows / 3).checked_div(scrolled).unwrap_or(2 * frames);
        self.next = if self.seen < FLOOD_FRAMES { 0 } else { self.seen + stride.min(FLOOD_FRAMES) };
    }
}

pub struct PaintedFrame {
    screen: Screen,
    keys: Vec<u64>,
}

/// Of letters and digits alone, since borders and scroll bars do not move with the text.
fn key(row: &Row) -> u64 {
    let mut hasher = None::<FxHasher>;
    for c in row.shown(0..u16::MAX).chars().filter(|c| c.is_alphanumeric()) {
        hasher.get_or_insert_default().write_u32(c.into());
    }
    hasher.map_or(NO_TEXT, |hasher| hasher.finish())
}

/// The rows from `start` on now show what was `count` rows further down.
struct Shift {
    start: usize,
    count: usize,
}

fn upward_shift(old: &[u64], new: &[u64]) -> Option<Shift> {
    let mut places = FxHashMap::default();
    for (y, &key) in old.iter().enumerate().filter(|&(_, &key)| key != NO_TEXT) {
        places.entry(key).and_modify(|place| *place = None).or_insert(Some(y));
    }
    let origin = |y: usize| places.get(&new[y]).copied().flatten().filter(|_| old[y] != new[y]);
    // The first row that has moved tells, and only a header may be above it.
    let (first, from) = (0..new.len()).find_map(|y| Some((y, origin(y)?)))?;
    let count = from.checked_sub(first)?;
    let has_moved = |y: &usize| old.get(y + count) == Some(&new[*y]);
    let start = (0..first).rev().take_while(has_moved).last().unwrap_or(first);
    let end = (first..new.len()).take_while(has_moved).last()? + 1;
    let moved = (start..end).filter(|&y| new[y] != NO_TEXT).count();
    (moved >= MIN_MOVED_ROWS && start <= new.len() / 4).then_some(Shift { start, count })
}

impl PaintedFrame {
    fn new(screen: Screen) -> Self {
        Self { keys: screen.rows.iter().map(key).collect(), screen }
    }

    fn rows_with_text(&self) -> usize {
        self.keys.iter().filter(|&&key| key != NO_TEXT).count()
    }

    /// Whether the cursor is still on its way down, with the last frame below it.
    fn is_painted_over(&self, old: &Self) -> bool {
        let y = usize::from(self.screen.cursor_point().y);
        let is_old = |below: usize| [NO_TEXT, old.keys[below]].contains(&self.keys[below]);
        self.screen.cursor.line < old.screen.cursor.line && (y + 1..self.keys.len()).all(is_old)
    }

    fn words(&self, y: usize) -> String {
        self.screen.rows[y].shown(0..u16::MAX).replace(|c: char| !c.is_alphabetic(), "")
    }
}

impl Emulator {
    /// Returns whether it has compared the frame.
    pub fn end_frame(&mut self, end: FrameEnd) -> bool {
        let cells = usize::from(self.size.rows()) * usize::from(self.size.cols());
        if self.page() != Page::Alternate || self.frozen.is_some() || cells > MAX_CELLS {
            return false;
        }
        self.frame_pace.seen += 1;
        if self.frame_pace.seen < self.frame_pace.next {
            return false;
        }
        let mut new = PaintedFrame::new(self.screen());
        let mut scrolled = 0;
        // After a real scroll the rows have been kept already.
        let is_comparable =
            |old: &PaintedFrame| (old.screen.top, old.screen.size) == (new.screen.top, self.size);
        if let Some(old) = self.last_frame.take().filter(is_comparable) {
            let shift = upward_shift(&old.keys, &new.keys);
            let is_cleared = shift.is_none() && 2 * new.rows_with_text() < old.rows_with_text();
            if end != FrameEnd::Synchronized && is_cleared
                || end == FrameEnd::Pause && new.is_painted_over(&old)
            {
                self.last_frame = Some(old);
                return true;
            }
            scrolled = shift.as_ref().map_or(0, |shift| shift.count);
            match shift {
                Some(shift) => self.keep_rows(&old, &new, &shift),
                None => self.take_back_rows(&old, &new),
            }
            new.screen.top = self.scrollback(Page::Alternate).end();
        }
        self.frame_pace.note_comparison(scrolled, new.keys.len());
        self.last_frame = Some(new);
        true
    }

    fn keep_rows(&mut self, old: &PaintedFrame, new: &PaintedFrame, shift: &Shift) {
        // A header that has just appeared covers a row of the text.
        let covered = (0..shift.start).filter(|&y| old.words(y) != new.words(y));
        let covered = covered.filter(|&y| old.keys[y] != NO_TEXT);
        for y in covered.chain(shift.start..shift.start + shift.count) {
            self.active_scrollback().push(old.screen.rows[y].clone());
        }
    }

    /// Rows come back into view when the program scrolls back, or closes a dialog below them.
    fn take_back_rows(&mut self, old: &PaintedFrame, new: &PaintedFrame) {
        let Some(Shift { start, count }) = upward_shift(&new.keys, &old.keys) else { return };
        let scrollback = self.active_scrollback();
        for y in (start..start + count).rev() {
            if scrollback.last().map(key) == Some(new.keys[y]) {
                scrollback.pop();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Size, Terminal};

    /// The words of `text --full`, after frames that each show five lines from this one on.
    fn transcript(start: &str, firsts: &[usize], piece: usize) -> String {
        let mut terminal = Terminal::new(Size::new(20, 7).unwrap());
        let frame = |&first: &usize| {
            let lines: String = (first..first + 5).map(|n| format!("│ n{n}\x1b[K\r\n")).collect();
            format!("{start}head\r\n{lines}foot")
        };
        for frame in ["\x1b[?1049h".into()].into_iter().chain(firsts.iter().map(frame)) {
            for lines in frame.split_inclusive('\n').collect::<Vec<_>>().chunks(piece) {
                let text = lines.concat();
                let mut text = text.as_str();
                while terminal.feed(&mut text).is_some() {}
                terminal.note_pause();
            }
        }
        terminal.note_rest();
        terminal.view().text(true).replace("│ ", "").replace('\n', " ")
    }

    #[test]
    fn each_row_is_kept_once_however_the_frames_are_painted() {
        for start in ["\x1b[H", "\x1b[2J\x1b[H"] {
            for piece in [1, 3, 9] {
                assert_eq!(
                    transcript(start, &[1, 1, 2, 5, 4, 6], piece),
                    "n1 n2 n3 n4 n5 head n6 n7 n8 n9 n10 foot",
                    "{start:?} in pieces of {piece}"
                );
            }
        }
    }

    #[test]
    fn a_flood_of_frames_loses_no_row() {
        let text = transcript("\x1b[H", &Vec::from_iter(1..=300), 9).replace("head ", "");
        assert_eq!(text, (1..305).map(|n| format!("n{n} ")).collect::<String>() + "foot");
    }

    #[test]
    fn another_page_is_no_scroll() {
        assert_eq!(transcript("\x1b[H", &[1, 11], 9), "head n11 n12 n13 n14 n15 foot");
    }
}

//! Which characters share a cell, and how many columns they take together.

use std::cell::RefCell;

use regex::regex;
use rustc_hash::FxHashMap;
use unicode_segmentation::GraphemeCursor;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::Widths;

/// Besides the first character of a cell.
pub(super) const MAX_COMBINING_MARKS: usize = 32;
pub(super) const JOINER: char = '\u{200d}';
const SKIN_TONES: std::ops::RangeInclusive<char> = '\u{1f3fb}'..='\u{1f3ff}';

/// A tab has the one cell in which it starts.
pub(super) fn char_width(c: char) -> u16 {
    match c {
        '\t' => 1,
        '一'..='鿿' => 2,
        JOINER | '\u{fe0f}' => 0,
        _ => c.width().unwrap_or(0).min(2) as u16,
    }
}

/// Symbols and emoji, which join only what ends in a zero-width joiner.
pub(super) fn needs_joiner(c: char) -> bool {
    matches!(c, '\u{2010}'..='\u{2bff}' | '\u{1f300}'..='\u{1faff}') && !SKIN_TONES.contains(&c)
}

impl Widths {
    /// A quick test for a character with a width, which spares most text the one in `joins`.
    pub(super) fn may_join(self, c: char) -> bool {
        self == Self::Grapheme
            && !matches!(c, ..'\u{900}' | '─'..='▟' | '⠀'..='⣿' | '、'..='〩' | '！'..='｠' | 'ぁ'..='ヿ' | '㐀'..='鿿' | '가'..='힣')
    }

    /// Whether `c` can change the columns of the cell before it.
    pub fn may_extend(self, c: char) -> bool {
        self == Self::Grapheme && !c.is_control() && (char_width(c) == 0 || self.may_join(c))
    }

    /// Whether `c` goes into the cell that holds `cluster`.
    pub fn joins(self, cluster: &str, c: char) -> bool {
        if char_width(c) == 0 {
            return true;
        }
        if !self.may_join(c)
            || needs_joiner(c) && !cluster.ends_with(JOINER)
            || cluster.chars().next().is_none_or(|first| first.is_ascii())
            || cluster.chars().nth(MAX_COMBINING_MARKS).is_some()
        {
            return false;
        }
        // Unicode joins a skin tone to anything, but terminals only to an emoji that can have it.
        if SKIN_TONES.contains(&c) {
            return cluster.chars().rfind(|&it| it != '\u{fe0f}').is_some_and(|last| {
                char_width(last) > 0 && String::from_iter([last, c]).width() == 2
            });
        }
        let text = [cluster, c.encode_utf8(&mut [0; 4])].concat();
        GraphemeCursor::new(cluster.len(), text.len(), true).is_boundary(&text, 0) == Ok(false)
    }

    /// The columns of `cluster` with `c`, if that goes into its cell. Unicode's rules are slow, and
    /// a flood has few clusters, so the answers are kept.
    pub(super) fn joined_width(self, cluster: &str, c: char) -> Option<u16> {
        const MAX_KEPT: usize = 1024;
        type Answers = FxHashMap<(bool, char, [u8; 32], usize), Option<u16>>;
        thread_local!(static KEPT: RefCell<Answers> = RefCell::default());
        let work_out =
            || self.joins(cluster, c).then(|| self.cluster_width(&format!("{cluster}{c}")).max(1));
        let mut bytes = [0; 32];
        let Some(start) = bytes.get_mut(..cluster.len()) else { return work_out() };
        start.copy_from_slice(cluster.as_bytes());
        KEPT.with_borrow_mut(|kept| {
            if kept.len() == MAX_KEPT {
                kept.clear();
            }
            *kept.entry((self == Self::Legacy, c, bytes, cluster.len())).or_insert_with(work_out)
        })
    }

    /// The columns of one cell's text: 1 or 2, or 0 if it is only marks.
    pub fn cluster_width(self, cluster: &str) -> u16 {
        let mut chars = cluster.chars();
        let first = chars.next().map_or(0, char_width);
        if self == Self::Legacy || chars.next().is_none() {
            return first;
        }
        let shown = cluster.split(char::is_control).next().unwrap_or_default();
        match shown.width() {
            0 => first,
            // The table gives some spacing marks no width, such as the vowel signs of Tamil.
            1 => 1 + u16::from(!shown.starts_with(' ') && regex!(r".\p{Mc}").is_match(shown)),
            _ => 2,
        }
    }

    /// Each cell's text, with its width.
    pub fn clusters(self, mut text: &str) -> impl Iterator<Item = (&str, u16)> {
        std::iter::from_fn(move || {
            let mut chars = text.char_indices();
            chars.next()?;
            let end = chars.find(|&(at, c)| !self.joins(&text[..at], c));
            let cluster;
            (cluster, text) = text.split_at(end.map_or(text.len(), |(at, _)| at));
            Some((cluster, self.cluster_width(cluster)))
        })
    }

    pub fn text_width(self, text: &str) -> usize {
        self.clusters(text).map(|(_, width)| usize::from(width)).sum()
    }
}

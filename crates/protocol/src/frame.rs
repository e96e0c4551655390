//! A screen with its colours and styles, for whatever draws it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shell_use_term::{DynamicColors, Pen, Point, Theme};

#[derive(Debug, Clone, Default, PartialEq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Frame {
    pub cols: u16,
    /// Each row's runs, from left to right. Blank cells with no style may be left out.
    pub rows: Vec<Vec<TextRun>>,
    pub cursor: Point,
    pub cursor_visible: bool,
    pub title: Option<String>,
    /// The session's, if it was given one.
    pub theme: Option<Theme>,
    pub dynamic_colors: DynamicColors,
}

impl Frame {
    /// Its colours, in the `chosen` theme or else its own.
    pub fn colors(&self, chosen: Option<Theme>) -> Theme {
        chosen.or(self.theme).unwrap_or_default().with(self.dynamic_colors)
    }

    /// The cursor's column, if it shows in row `y`.
    pub fn cursor_in_row(&self, y: usize) -> Option<u16> {
        (self.cursor_visible && usize::from(self.cursor.y) == y).then_some(self.cursor.x)
    }
}

/// Cells side by side in one style. The text holds no control character.
#[derive(Debug, Clone, PartialEq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct TextRun {
    pub x: u16,
    pub width: u16,
    pub text: String,
    /// The text is one glyph, wide or with combining marks. Otherwise each character is a cell.
    pub single: bool,
    pub pen: Pen,
}

impl TextRun {
    /// Each glyph's column, width and text.
    pub fn glyphs(&self) -> Vec<(u16, u16, &str)> {
        if self.single {
            return vec![(self.x, self.width, &self.text)];
        }
        (self.x..).zip(self.text.split_inclusive(|_| true)).map(|(x, text)| (x, 1, text)).collect()
    }
}

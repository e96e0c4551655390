//! The line at which a program asks its question.

use shell_use_term::{Page, StatusState, View};

use super::terminal::SessionTerminal;
use crate::observer::signs;

impl SessionTerminal {
    /// The text of the line that the cursor is on.
    pub fn cursor_line(&self) -> String {
        let view = self.view();
        line_text(&view, view.screen.cursor.line)
    }

    /// Whether the cursor stands after a prompt or a question.
    pub fn shows_question(&self) -> bool {
        let screen = self.view().screen;
        screen.cursor_visible && signs::is_prompt(&screen.before_cursor())
            || signs::is_question(&self.cursor_line())
    }

    /// The question of a program that draws its own interface, where the cursor may be anywhere.
    fn drawn_question(&self) -> Option<String> {
        let (screen, status) = (self.view().screen, self.status().current());
        let blocked = status.filter(|status| status.state == StatusState::Blocked);
        let bare = |line: &str| line.trim_matches(|c| matches!(c, ' ' | '─'..='▟')).to_owned();
        let (line, before) = (bare(&self.cursor_line()), screen.before_cursor());
        if screen.cursor_visible && signs::is_prompt(&before) && line == bare(&before) {
            return Some(line);
        }
        // With its cursor showing, it may be an editor whose text has question marks.
        let is_dialog = blocked.is_some() || status.is_none() && !screen.cursor_visible;
        let lines: Vec<_> = self.text().lines().map(bare).collect();
        let last = |is_it: fn(&str) -> bool| lines.iter().rfind(|line| is_it(line)).cloned();
        let question = last(|line| line.ends_with('?')).or_else(|| last(signs::is_question));
        question.filter(|_| is_dialog).or_else(|| blocked?.message.clone())
    }

    /// The cursor's line or, if that is empty, the last line before it that has text.
    pub fn prompt_line(&self) -> String {
        let view = self.view();
        let is_inline_app = self.status().current().is_some() && self.modes().bracketed_paste;
        if view.screen.page() == Page::Alternate || is_inline_app {
            return self.drawn_question().unwrap_or_default();
        }
        let has_text = |line: &u64| view.row(*line).is_some_and(|row| !row.is_blank());
        let line = (view.screen.top..=view.screen.cursor.line).rfind(has_text);
        // The shell's own prompt, with the command after it, is not the command's question.
        let start = self.unread().command_start().filter(|start| start.page == view.screen.page());
        if line.zip(start).is_some_and(|(line, start)| line < start.line) {
            return String::new();
        }
        let text = line.map_or_else(
            || view.text(false).lines().last().unwrap_or_default().into(),
            |line| line_text(&view, line),
        );
        // The last line of a box is only its border.
        let is_border =
            !view.screen.cursor_visible && text.chars().all(|c| matches!(c, ' ' | '─'..='▟'));
        if is_border { self.drawn_question().unwrap_or_default() } else { text }
    }
}

/// From the start of a wrapped line to the end of the row `last`.
fn line_text(view: &View<'_>, last: u64) -> String {
    let mut text = String::new();
    let rows = view.rows_from(view.line_start(last)).take_while(|&(line, _)| line <= last);
    rows.for_each(|(_, row)| row.push_shown(&mut text, 0..u16::MAX));
    text.trim_end().into()
}

//! The sequences that undo the modes that a program has left on. Each is empty if there are none.

use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::Cell;
use alacritty_terminal::vte::ansi::StandardCharset;

use super::{Page, Terminal};

impl Terminal {
    /// For the modes that change how output is shown.
    pub fn display_reset(&self) -> String {
        let (emulator, cursor) = (&self.emulator, &self.emulator.term.grid().cursor);
        let is_alternate = emulator.page() == Page::Alternate;
        let has_region = emulator.scroll_region != (0..emulator.size.rows().into());
        let is_default = emulator.has_mode(TermMode::SHOW_CURSOR | TermMode::LINE_WRAP)
            && !emulator.term.mode().intersects(TermMode::ORIGIN | TermMode::INSERT)
            && cursor.charsets[emulator.charset] == StandardCharset::Ascii
            && cursor.template == Cell::default();
        sequences([
            (is_alternate, "[?1049l"),
            (is_alternate || has_region || !is_default, "[!p"),
            // The cursor is still where the region kept it, above older text.
            (has_region, "[J"),
        ])
    }

    /// For the modes that change what keys and the mouse send.
    pub fn input_reset(&self) -> String {
        let modes = self.modes();
        let mouse =
            [modes.mouse_tracking.map(|it| it as u16), modes.mouse_encoding.map(|it| it as u16)];
        let mouse = mouse.into_iter().flatten().map(|mode| format!("\x1b[?{mode}l"));
        sequences([
            (modes.kitty_flags != 0, "[<99u"),
            (modes.modify_other_keys != 0, "[>4;0m"),
            (modes.application_cursor, "[?1l"),
            (modes.bracketed_paste, "[?2004l"),
            (modes.focus_events, "[?1004l"),
        ]) + &mouse.collect::<String>()
    }
}

fn sequences<const N: usize>(all: [(bool, &str); N]) -> String {
    all.iter().filter(|(is_needed, _)| *is_needed).flat_map(|&(_, body)| ["\x1b", body]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reset_leaves_nothing_to_reset() {
        for left in "[?1049h [2;3r [?7l [4h [?25l [31m (0 [>1u [>4;2m [?1h [?1003;1006h".split(' ')
        {
            let mut terminal = Terminal::new(Default::default());
            let mut feed = |text: &str| {
                let mut rest = text;
                while terminal.feed(&mut rest).is_some() {}
                terminal.display_reset() + &terminal.input_reset()
            };
            let reset = feed(&format!("\x1b{left}"));
            assert_ne!(reset, "", "{left}");
            assert_eq!(feed(&reset), "", "{left}");
        }
    }
}

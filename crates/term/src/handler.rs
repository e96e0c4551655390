//! What each parsed sequence does: most go straight to `Term`.

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::vte::ansi::{
    Attr, CharsetIndex, ClearMode, CursorShape, CursorStyle, Handler, Hyperlink, KeyboardModes,
    KeyboardModesApplyBehavior, LineClearMode, Mode, ModifyOtherKeys, PrivateMode, Rgb,
    StandardCharset, TabulationClearMode,
};

use super::Page;
use super::emulator::Emulator;
use super::modes::{Modes, MouseEncoding, MouseTracking};
use super::repaint::FrameEnd;
use super::row::TAB_AT_MARGIN;
use super::style::BLINK;

const MAX_TITLE_STACK: usize = 16;

macro_rules! forward {
    ($($method:ident($($argument:ident: $type:ty),*);)*) => {
        $(fn $method(&mut self, $($argument: $type),*) {
            self.term.$method($($argument),*);
        })*
    };
}

impl Emulator {
    fn cursor_row(&self) -> i32 {
        self.term.grid().cursor.point.line.0
    }

    fn cursor_col(&self) -> usize {
        self.term.grid().cursor.point.column.0
    }

    /// Moves up or down, stopping at the scroll region's margins as xterm does.
    fn move_rows(&mut self, delta: i32) {
        let (row, region) = (self.cursor_row(), &self.scroll_region);
        let last = i32::from(self.size.rows()) - 1;
        let top = if row >= region.start { region.start } else { 0 };
        let bottom = if row < region.end { region.end - 1 } else { last };
        let cursor = &mut self.term.grid_mut().cursor;
        cursor.point.line = Line((row + delta).clamp(top, bottom));
        cursor.input_needs_wrap = false;
    }

    fn switch_private_mode(&mut self, mode: PrivateMode, on: bool) {
        let number = mode.raw();
        if let Some(tracking) = MouseTracking::from_mode(number) {
            self.extra_modes.mouse_tracking = on.then_some(tracking);
        } else if let Some(encoding) = MouseEncoding::from_mode(number) {
            let current = &mut self.extra_modes.mouse_encoding;
            *current = if on { Some(encoding) } else { current.filter(|&now| now != encoding) };
        }
        match (number, on) {
            (47 | 1047 | 1049, true) => self.show_page(Page::Alternate),
            (47 | 1047 | 1049, false) => self.show_page(Page::Primary),
            (1048, true) => self.term.save_cursor_position(),
            (1048, false) => self.term.restore_cursor_position(),
            (2026, true) if self.frozen.is_none() => {
                self.frozen = Some(self.screen());
                self.updates += 1;
            }
            (2026, false) => {
                self.frozen = None;
                self.end_frame(FrameEnd::Synchronized);
            }
            // xterm ignores 132-column mode unless told to allow it; `Term` would clear the screen.
            (3, _) => {}
            (_, true) => self.term.set_private_mode(mode),
            (_, false) => self.term.unset_private_mode(mode),
        }
    }
}

impl Handler for Emulator {
    forward! {
        set_cursor_style(style: Option<CursorStyle>);
        set_cursor_shape(shape: CursorShape);
        goto(line: i32, col: usize);
        goto_line(line: i32);
        insert_blank(count: usize);
        move_forward(cols: usize);
        move_backward(cols: usize);
        backspace();
        carriage_return();
        set_horizontal_tabstop();
        scroll_down(lines: usize);
        insert_blank_lines(lines: usize);
        delete_lines(lines: usize);
        erase_chars(count: usize);
        move_backward_tabs(count: u16);
        move_forward_tabs(count: u16);
        save_cursor_position();
        restore_cursor_position();
        clear_line(mode: LineClearMode);
        clear_tabs(mode: TabulationClearMode);
        reverse_index();
        set_mode(mode: Mode);
        unset_mode(mode: Mode);
        set_keypad_application_mode();
        unset_keypad_application_mode();
        configure_charset(index: CharsetIndex, charset: StandardCharset);
        set_color(index: usize, color: Rgb);
        reset_color(index: usize);
        decaln();
        set_hyperlink(link: Option<Hyperlink>);
    }

    fn input(&mut self, c: char) {
        self.print_char(c);
    }

    fn put_tab(&mut self, count: u16) {
        if self.cursor_col() + 1 == self.size.columns() {
            self.combine(TAB_AT_MARGIN);
        } else {
            self.term.put_tab(count);
        }
    }

    fn linefeed(&mut self) {
        if !self.detached_rows.is_empty() {
            return self.scroll_detached();
        }
        if self.scroll_region == (0..self.cursor_row() + 1) {
            self.save_rows(1);
        }
        self.term.linefeed();
    }

    fn scroll_up(&mut self, lines: usize) {
        if self.scroll_region.start == 0 {
            self.save_rows(lines.min(self.scroll_region.len()));
        }
        self.term.scroll_up(lines);
    }

    fn move_up(&mut self, lines: usize) {
        self.move_rows(-(lines as i32));
    }

    fn move_down(&mut self, lines: usize) {
        self.move_rows(lines as i32);
    }

    fn move_up_and_cr(&mut self, lines: usize) {
        self.move_up(lines);
        self.carriage_return();
    }

    fn move_down_and_cr(&mut self, lines: usize) {
        self.move_down(lines);
        self.carriage_return();
    }

    /// `Term` would add the origin to the row a second time.
    fn goto_col(&mut self, col: usize) {
        self.carriage_return();
        self.move_forward(col);
    }

    /// `Term` would erase to the left of the cursor when asked for more than there is.
    fn delete_chars(&mut self, count: usize) {
        self.term.delete_chars(count.min(self.size.columns() - self.cursor_col()));
    }

    fn clear_screen(&mut self, mode: ClearMode) {
        let at_home = (self.cursor_row(), self.cursor_col()) == (0, 0);
        match mode {
            ClearMode::All => self.save_screen(),
            ClearMode::Below if at_home => self.save_screen(),
            // `Term` skips the first row when the cursor is on the second.
            ClearMode::Above if self.cursor_row() == 1 => {
                self.term.grid_mut().reset_region(..Line(1))
            }
            ClearMode::Saved if self.page() == Page::Primary => {
                self.active_scrollback().cleared_before = self.active_scrollback().end()
            }
            _ => {}
        }
        self.term.clear_screen(mode);
    }

    fn reset_state(&mut self) {
        self.show_page(Page::Primary);
        self.save_screen();
        self.clear_screen(ClearMode::Saved);
        self.term.reset_state();
        self.scroll_region = 0..self.size.rows().into();
        self.charset = CharsetIndex::G0;
        self.extra_modes = Modes::default();
        self.kitty = Default::default();
        self.status.clear();
        self.frozen = None;
    }

    fn set_scrolling_region(&mut self, top: usize, bottom: Option<usize>) {
        let rows = self.size.screen_lines();
        let bottom = bottom.map_or(rows, |bottom| bottom.min(rows));
        if top < bottom {
            self.scroll_region = top as i32 - 1..bottom as i32;
            self.term.set_scrolling_region(top, Some(bottom));
        }
    }

    fn set_active_charset(&mut self, index: CharsetIndex) {
        self.charset = index;
        self.term.set_active_charset(index);
    }

    fn terminal_attribute(&mut self, attr: Attr) {
        let flags = &mut self.term.grid_mut().cursor.template.flags;
        match attr {
            Attr::BlinkSlow | Attr::BlinkFast => flags.insert(BLINK),
            Attr::CancelBlink => flags.remove(BLINK),
            // vte's name for SGR 21, which xterm and ECMA-48 define as a double underline.
            Attr::CancelBold => self.term.terminal_attribute(Attr::DoubleUnderline),
            _ => self.term.terminal_attribute(attr),
        }
    }

    fn set_private_mode(&mut self, mode: PrivateMode) {
        self.switch_private_mode(mode, true);
    }

    fn unset_private_mode(&mut self, mode: PrivateMode) {
        self.switch_private_mode(mode, false);
    }

    fn bell(&mut self) {
        self.bells += 1;
    }

    fn push_title(&mut self) {
        if self.title_stack.len() == MAX_TITLE_STACK {
            self.title_stack.remove(0);
        }
        self.title_stack.push(self.title.clone());
    }

    fn pop_title(&mut self) {
        if let Some(title) = self.title_stack.pop() {
            self.change_title(title);
        }
    }

    fn push_keyboard_mode(&mut self, mode: KeyboardModes) {
        self.kitty[self.page() as usize].push(mode.bits());
    }

    fn pop_keyboard_modes(&mut self, count: u16) {
        self.kitty[self.page() as usize].pop(count);
    }

    fn set_keyboard_mode(&mut self, mode: KeyboardModes, behavior: KeyboardModesApplyBehavior) {
        let flags = &mut self.kitty[self.page() as usize].current;
        match behavior {
            KeyboardModesApplyBehavior::Replace => *flags = mode.bits(),
            KeyboardModesApplyBehavior::Union => *flags |= mode.bits(),
            KeyboardModesApplyBehavior::Difference => *flags &= !mode.bits(),
        }
    }

    fn set_modify_other_keys(&mut self, mode: ModifyOtherKeys) {
        self.extra_modes.modify_other_keys = mode as u8;
    }

    fn report_mode(&mut self, mode: Mode) {
        self.answer_mode(mode.raw());
    }

    fn report_private_mode(&mut self, mode: PrivateMode) {
        self.answer_private_mode(mode.raw());
    }

    fn dynamic_color_sequence(&mut self, prefix: String, index: usize, terminator: &str) {
        self.answer_color(&prefix, index, terminator);
    }
}

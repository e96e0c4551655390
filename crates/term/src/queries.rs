//! Answers to a program's questions, and the sequences that vte does not handle or bound.

use alacritty_terminal::term::TermMode;
use alacritty_terminal::vte::ansi::{
    Attr, CharsetIndex, CursorShape, Handler, NamedColor, NamedMode, NamedPrivateMode,
    StandardCharset,
};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::emulator::Emulator;
use super::modes::{MouseEncoding, MouseTracking};
use super::style::Style;
use crate::{Attribute, Color, DynamicColors, Rgb, Size, Theme, Widths, palette};

const MAX_TITLE_CHARS: usize = 1024;
/// For the OSC strings that vte handles: links and colours.
const MAX_FORWARDED_OSC_BYTES: usize = 8192;
/// REP turns a few bytes into many cells. Programs use it within one row.
pub const MAX_REPEAT: usize = 1000;

impl Emulator {
    /// Returns whether the sequence was handled here.
    pub fn intercept_sequence(&mut self, sequence: &[u8]) -> bool {
        let (width, height) = self.size.pixels();
        let (cell_width, cell_height) = Size::CELL_PIXELS;
        let reply = match &sequence[1..] {
            b"[c" | b"[0c" | b"Z" => "[?62;22;52c".into(),
            // vim turns on SGR mouse reports from version 277.
            b"[>c" | b"[>0c" => "[>1;300;0c".into(),
            b"[=c" | b"[=0c" => "P!|00000000\x1b\\".into(),
            b"[>q" | b"[>0q" => format!("P>|shell-use({})\x1b\\", env!("CARGO_PKG_VERSION")),
            b"[5n" => "[0n".into(),
            b"[6n" => format!("[{}R", self.cursor_report()),
            b"[?6n" => format!("[?{}R", self.cursor_report()),
            b"[?996n" => format!("[?997;{}n", 1 + u8::from(self.theme().is_light())),
            b"[?u" => format!("[?{}u", self.modes().kitty_flags),
            b"[?4m" => format!("[>4;{}m", self.extra_modes.modify_other_keys),
            b"[11t" => "[1t".into(),
            b"[13t" => "[3;0;0t".into(),
            b"[15t" => format!("[5;{height};{width}t"),
            b"[14t" | b"[14;2t" => format!("[4;{height};{width}t"),
            b"[16t" => format!("[6;{cell_height};{cell_width}t"),
            b"[18t" => format!("[8;{};{}t", self.size.rows(), self.size.cols()),
            b"[19t" => format!("[9;{};{}t", self.size.rows(), self.size.cols()),
            other => return self.intercept_command(other),
        };
        self.reply(&reply);
        true
    }

    fn intercept_command(&mut self, sequence: &[u8]) -> bool {
        match sequence {
            b"[>m" | b"[>4n" => self.extra_modes.modify_other_keys = 0,
            b"[!p" => self.soft_reset(),
            [b'[', digits @ .., b'b'] if digits.iter().all(u8::is_ascii_digit) => {
                let add_digit =
                    |n: usize, digit: &u8| (n * 10 + usize::from(digit - b'0')).min(MAX_REPEAT);
                if let Some(c) = self.last_printed {
                    (0..digits.iter().fold(0, add_digit).max(1)).for_each(|_| self.input(c));
                }
            }
            // No cell is protected, so a selective erase is a plain one.
            [b'[', b'?', rest @ ..] if matches!(rest, [.., b'J' | b'K']) => {
                super::parse(self, &[b"\x1b[", rest].concat());
            }
            [b'[', b'?', modes @ .., b's'] => {
                for mode in parameters(modes) {
                    self.private_mode(mode).map(|is_on| self.saved_modes.insert(mode, is_on));
                }
            }
            [b'[', b'?', modes @ .., b'r'] => {
                for mode in parameters(modes) {
                    let saved = self.saved_modes.get(&mode).copied();
                    if let Some(is_on) = saved.filter(|&it| Some(it) != self.private_mode(mode)) {
                        super::parse(
                            self,
                            format!("\x1b[?{mode}{}", if is_on { 'h' } else { 'l' }).as_bytes(),
                        );
                    }
                }
            }
            [b'[', area @ .., b'*', b'y'] if self.settings.checksums => self.answer_checksum(area),
            _ => return false,
        }
        true
    }

    /// DECRQCRA, as xterm gives it: the negated sum of the characters and their attributes.
    fn answer_checksum(&mut self, request: &[u8]) {
        const WEIGHTS: [(Attribute, u32); 5] = [
            (Attribute::Invisible, 0x08),
            (Attribute::Underline, 0x10),
            (Attribute::Inverse, 0x20),
            (Attribute::Blink, 0x40),
            (Attribute::Bold, 0x80),
        ];
        let mut given = parameters(request);
        let [id, _page, top, left, bottom, right] = [0; 6].map(|_| given.next().unwrap_or(0));
        let span = |first: u16, last: u16, origin: u16, most: u16| {
            let last = if last == 0 { most } else { last.saturating_add(origin).min(most) };
            (first.max(1) - 1).saturating_add(origin)..last
        };
        let mut sum = 0u32;
        for y in span(top, bottom, self.origin() as u16, self.size.rows()) {
            let row = self.row(y.into());
            let texts = row.cell_texts(self.size.cols());
            for x in span(left, right, 0, self.size.cols()) {
                let styles = WEIGHTS.iter().filter(|it| row.style_at(x).has(it.0)).map(|it| it.1);
                sum = styles
                    .chain(texts[usize::from(x)].chars().map(u32::from))
                    .fold(sum, u32::wrapping_add);
            }
        }
        self.reply(&format!("P{id}!~{:04X}\x1b\\", sum.wrapping_neg() as u16));
    }

    fn soft_reset(&mut self) {
        let point = self.term.grid().cursor.point;
        self.unset_private_mode(NamedPrivateMode::Origin.into());
        self.unset_private_mode(NamedPrivateMode::CursorKeys.into());
        self.set_private_mode(NamedPrivateMode::ShowCursor.into());
        self.set_private_mode(NamedPrivateMode::LineWrap.into());
        self.unset_mode(NamedMode::Insert.into());
        self.set_scrolling_region(1, None);
        self.terminal_attribute(Attr::Reset);
        self.configure_charset(CharsetIndex::G0, StandardCharset::Ascii);
        self.set_active_charset(CharsetIndex::G0);
        self.term.grid_mut().cursor.point = point;
    }

    /// Returns whether the string was handled, or dropped, here.
    pub fn intercept_osc(&mut self, payload: &str) -> bool {
        let (number, body) = payload.split_once(';').unwrap_or((payload, ""));
        match number {
            "0" | "2" => {
                let title = body.trim().chars().filter(|c| !c.is_control()).take(MAX_TITLE_CHARS);
                self.change_title(Some(title.collect()).filter(|it: &String| !it.is_empty()));
            }
            "7501" if body == "?" => self.reply("]7501;?\x1b\\"),
            "7501" => self.status.report(body),
            "9" => {
                if let Some(progress) = body.strip_prefix("4;") {
                    self.status.note_progress(progress);
                }
            }
            // A request to read the clipboard, `?`, is not base64 and so gets no answer.
            "52" => {
                let data = body.split_once(';').map(|(_, data)| data.replace(['\r', '\n'], ""));
                if let Some(Ok(bytes)) = data.map(|data| BASE64_STANDARD.decode(data)) {
                    self.clipboard = Some(String::from_utf8_lossy(&bytes).into_owned());
                }
            }
            "4" | "8" | "10" | "11" | "12" | "104" | "110" | "111" | "112" => {
                return payload.len() > MAX_FORWARDED_OSC_BYTES;
            }
            _ => {}
        }
        true
    }

    pub fn answer_dcs(&mut self, payload: &str) {
        if let Some(setting) = payload.strip_prefix("$q") {
            let value = match setting {
                "r" => format!("1$r{};{}r", self.scroll_region.start + 1, self.scroll_region.end),
                "m" => format!("1$r{}m", Style::of(&self.term.grid().cursor.template).sgr()),
                "\"p" => "1$r62;1\"p".into(),
                " q" => format!("1$r{} q", self.cursor_style_number()),
                _ => "0$r".into(),
            };
            self.reply(&format!("P{value}\x1b\\"));
        } else if let Some(names) = payload.strip_prefix("+q") {
            let is_hex =
                |name: &&str| name.len() <= 64 && name.bytes().all(|b| b.is_ascii_hexdigit());
            for name in names.split(';').take(64).filter(is_hex) {
                let answer = match capability(name) {
                    Some(value) => format!("1+r{name}={}", hex(value)),
                    None => format!("0+r{name}"),
                };
                self.reply(&format!("P{answer}\x1b\\"));
            }
        }
    }

    pub fn answer_mode(&mut self, mode: u16) {
        let state = match mode {
            4 => Some(self.has_mode(TermMode::INSERT)),
            20 => Some(self.has_mode(TermMode::LINE_FEED_NEW_LINE)),
            _ => None,
        };
        self.reply(&format!("[{mode};{}$y", mode_state(state)));
    }

    pub fn answer_private_mode(&mut self, mode: u16) {
        let state = match (mode, self.settings.widths) {
            // Permanently, so that no program leaves the next one with other widths.
            (2027, Widths::Grapheme) => 3,
            (2027, Widths::Legacy) => 4,
            _ => mode_state(self.private_mode(mode)),
        };
        self.reply(&format!("[?{mode};{state}$y"));
    }

    fn private_mode(&self, mode: u16) -> Option<bool> {
        let modes = self.modes();
        match mode {
            1 => Some(modes.application_cursor),
            6 => Some(self.has_mode(TermMode::ORIGIN)),
            7 => Some(self.has_mode(TermMode::LINE_WRAP)),
            12 => Some(self.term.cursor_style().blinking),
            25 => Some(self.has_mode(TermMode::SHOW_CURSOR)),
            47 | 1047 | 1049 => Some(self.has_mode(TermMode::ALT_SCREEN)),
            1004 => Some(modes.focus_events),
            2004 => Some(modes.bracketed_paste),
            2026 => Some(self.frozen.is_some()),
            _ => MouseTracking::from_mode(mode)
                .map(|tracking| modes.mouse_tracking == Some(tracking))
                .or(MouseEncoding::from_mode(mode).map(|e| modes.mouse_encoding == Some(e))),
        }
    }

    pub fn redefined(&self, index: usize) -> Option<Rgb> {
        self.term.colors()[index].map(|it| [it.r, it.g, it.b])
    }

    pub fn dynamic_colors(&self) -> DynamicColors {
        let names = [NamedColor::Foreground, NamedColor::Background, NamedColor::Cursor];
        let [foreground, background, cursor] = names.map(|name| self.redefined(name as usize));
        DynamicColors { foreground, background, cursor }
    }

    fn theme(&self) -> Theme {
        let standard =
            Theme { ansi: std::array::from_fn(|index| palette(index as u8)), ..Theme::DARK };
        self.settings.theme.unwrap_or(standard).with(self.dynamic_colors())
    }

    pub fn answer_color(&mut self, prefix: &str, index: usize, terminator: &str) {
        let theme = self.theme();
        let [r, g, b] = match (self.redefined(index), u8::try_from(index)) {
            (Some(rgb), _) => rgb,
            (None, Ok(index)) => theme.resolve(Color::Indexed(index), theme.foreground),
            _ if index == NamedColor::Background as usize => theme.background,
            _ if index == NamedColor::Cursor as usize => theme.cursor.unwrap_or(theme.foreground),
            _ => theme.foreground,
        }
        .map(|channel| u16::from(channel) * 0x101);
        self.reply(&format!("]{prefix};rgb:{r:04x}/{g:04x}/{b:04x}{terminator}"));
    }

    fn reply(&mut self, after_escape: &str) {
        self.replies.push('\x1b');
        self.replies.push_str(after_escape);
    }

    fn cursor_report(&self) -> String {
        let point = self.term.grid().cursor.point;
        format!("{};{}", (point.line.0 - self.origin()).max(0) + 1, point.column.0 + 1)
    }

    /// The row that a program calls the first.
    fn origin(&self) -> i32 {
        if self.has_mode(TermMode::ORIGIN) { self.scroll_region.start } else { 0 }
    }

    fn cursor_style_number(&self) -> u8 {
        let style = self.term.cursor_style();
        let steady = match style.shape {
            CursorShape::Underline => 4,
            CursorShape::Beam => 6,
            _ => 2,
        };
        steady - u8::from(style.blinking)
    }
}

/// One that is missing or malformed is 0.
fn parameters(text: &[u8]) -> impl Iterator<Item = u16> {
    let number = |digits| str::from_utf8(digits).ok().and_then(|it| it.parse().ok());
    text.split(|&byte| byte == b';').map(move |digits| number(digits).unwrap_or(0))
}

fn mode_state(state: Option<bool>) -> u8 {
    state.map_or(0, |on| if on { 1 } else { 2 })
}

fn hex(text: &str) -> String {
    text.bytes().map(|byte| format!("{byte:02X}")).collect()
}

fn capability(hex_name: &str) -> Option<&'static str> {
    [("TN", "xterm-256color"), ("Co", "256"), ("colors", "256"), ("RGB", "8")]
        .into_iter()
        .find(|(name, _)| hex(name).eq_ignore_ascii_case(hex_name))
        .map(|(_, value)| value)
}

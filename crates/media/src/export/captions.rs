//! `--show-keys`: the keys of a recording as captions below the screen, and its clicks as marks on it.

use regex::regex;
use shell_use_protocol::{Frame, TextRun};
use shell_use_term::{Color, Pen, Point};

/// How long a caption or a mark stays, in seconds.
const HOLD: f64 = 1.2;

#[derive(Default)]
pub struct Captions {
    /// Each with how often it was pressed in a row.
    keys: Vec<(String, usize)>,
    click: Option<Point>,
    /// When they go.
    until: Option<f64>,
}

impl Captions {
    /// Named keys and clicks are always shown, and single characters if `with_characters`.
    pub fn input(&mut self, time: f64, input: &str, with_characters: bool) {
        let tokens = regex!(
            r"(?s)\x1b\[200~.*|\x1b\[M...|\x1b\[[<\d;:]*[~A-Za-z]|\x1bO.|\x1b.|[\x00-\x1f\x7f]|[^\x00-\x1f\x7f]+"
        );
        for token in tokens.find_iter(input).map(|token| token.as_str()) {
            if let Some((name, at)) = mouse(token) {
                self.show(time, name.into());
                self.click = at;
            } else if let Some(name) = key_name(token) {
                self.show(time, name);
            } else if with_characters && token.chars().count() == 1 {
                self.show(time, if token == " " { "Space" } else { token }.into());
            }
        }
    }

    fn show(&mut self, time: f64, name: String) {
        match self.keys.last_mut() {
            Some((last, count)) if *last == name => *count += 1,
            _ => self.keys.push((name, 1)),
        }
        self.keys.drain(..self.keys.len().saturating_sub(8));
        (self.click, self.until) = (None, Some(time + HOLD));
    }

    /// Returns when they went, if that was by `time`.
    pub fn expiry(&self, time: f64) -> Option<f64> {
        self.until.filter(|&until| until <= time)
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }

    /// Adds a row to the frame.
    pub fn draw(&self, frame: &mut Frame) {
        let pen =
            Pen { fg: Color::Indexed(0), bg: Color::Indexed(3), bold: true, ..Pen::default() };
        if let Some((at, row)) =
            self.click.and_then(|at| Some((at, frame.rows.get_mut(usize::from(at.y))?)))
        {
            mark_cell(row, at.x.min(frame.cols - 1), pen);
        }
        let (mut row, mut right) = (Vec::new(), frame.cols);
        for (name, count) in self.keys.iter().rev() {
            let text = if *count > 1 { format!(" {name} ×{count} ") } else { format!(" {name} ") };
            let width = text.chars().count() as u16;
            let Some(x) = right.checked_sub(width) else { break };
            row.insert(0, TextRun { x, width, text, single: false, pen });
            right = x.saturating_sub(1);
        }
        frame.rows.push(row);
    }
}

fn mark_cell(row: &mut Vec<TextRun>, column: u16, marked: Pen) {
    let glyphs = row.iter().flat_map(|run| run.glyphs().into_iter().map(move |it| (run, it)));
    let cell = |(run, (x, width, text)): (&TextRun, (u16, u16, &str))| {
        let pen = if (x..x + width).contains(&column) { marked } else { run.pen };
        TextRun { x, width, text: text.into(), single: run.single, pen }
    };
    *row = glyphs.map(cell).collect();
    if !row.iter().any(|run| (run.x..run.x + run.width).contains(&column)) {
        let blank = TextRun { x: column, width: 1, text: " ".into(), single: false, pen: marked };
        row.insert(row.partition_point(|run| run.x < column), blank);
    }
}

/// A press of a button or a turn of the wheel, with its cell.
fn mouse(token: &str) -> Option<(&'static str, Option<Point>)> {
    let [code, x, y] = match token.strip_prefix("\x1b[M") {
        Some(bytes) => Vec::from_iter(bytes.chars().map(|it| (it as u16).saturating_sub(32))),
        None => token
            .strip_prefix("\x1b[<")?
            .strip_suffix('M')?
            .split(';')
            .flat_map(str::parse::<u16>)
            .collect(),
    }[..] else {
        return None;
    };
    // Without the modifiers' bits.
    let name = match code & !28 {
        0 => "Click",
        1 => "Middle click",
        2 => "Right click",
        64 => return Some(("Scroll up", None)),
        65 => return Some(("Scroll down", None)),
        _ => return None,
    };
    Some((name, Some(Point { x: x.saturating_sub(1), y: y.saturating_sub(1) })))
}

/// `None` for text, and for what is no key.
fn key_name(token: &str) -> Option<String> {
    if let Some(found) =
        regex!(r"^\x1b[\[O](\d*)(?::\d*)*(?:;(\d+)(:\d)?)?(?:;[\d:]*)?([~A-Za-z])$").captures(token)
    {
        let number = |index| found.get(index).and_then(|it| it.as_str().parse::<u32>().ok());
        // The locks' bits are left out.
        let modifiers = number(2).unwrap_or(1).saturating_sub(1) & 7;
        let name = match (&found[4], number(1).unwrap_or(1)) {
            _ if found.get(3).is_some_and(|event| event.as_str() == ":3") => return None,
            ("u", code @ (9 | 13 | 27 | 127)) => key_name(&char::from_u32(code)?.to_string())?,
            ("u", code) if modifiers > 1 => char::from_u32(code)?.to_uppercase().collect(),
            ("~", code @ 11..=24) => {
                format!("F{}", code - 10 - u32::from(code > 16) - u32::from(code > 22))
            }
            ("~", code) => ["Home", "Insert", "Delete", "End", "PageUp", "PageDown"]
                .get(code.checked_sub(1)? as usize)?
                .to_string(),
            (letter, _) => ["↑", "↓", "→", "←", "End", "Home", "F1", "F2", "F3", "F4", "Shift+Tab"]
                ["ABCDFHPQRSZ".find(letter)?]
            .into(),
        };
        let held = [(4, "Ctrl+"), (2, "Alt+"), (1, "Shift+")]
            .into_iter()
            .filter(|(bit, _)| modifiers & bit != 0);
        return Some(held.map(|(_, name)| name).collect::<String>() + &name);
    }
    Some(match token.as_bytes() {
        b"\r" | b"\n" => "Enter".into(),
        b"\t" => "Tab".into(),
        b"\x1b" | b"\x1b\x1b" => "Escape".into(),
        b"\x7f" | b"\x08" => "Backspace".into(),
        b"\0" => "Ctrl+Space".into(),
        &[control @ ..32] => format!("Ctrl+{}", char::from(control + 64)),
        [0x1b, _] => format!("Alt+{}", key_name(&token[1..]).unwrap_or(token[1..].into())),
        _ if token.starts_with("\x1b[200~") => "Paste".into(),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn captioned(input: &str, with_characters: bool) -> String {
        let mut captions = Captions::default();
        captions.input(0.0, input, with_characters);
        Vec::from_iter(captions.keys.iter().map(|(name, count)| format!("{name}{count}"))).join(" ")
    }

    #[test]
    fn keys_are_named() {
        let input = "\x1bOB\x1b[B\x1b[1;5C\x1b[24~\x17\x1bx\x1b[13;2u\x1b[<0;3;4M\x1b[<0;3;4m\r";
        let names = "↓2 Ctrl+→1 F121 Ctrl+W1 Alt+x1 Shift+Enter1 Click1 Enter1";
        assert_eq!(captioned(input, false), names);
    }

    #[test]
    fn a_character_is_shown_only_alone_and_on_request() {
        assert_eq!(captioned("j\rword", true), "j1 Enter1");
        assert_eq!(captioned("j\rword", false), "Enter1");
    }
}

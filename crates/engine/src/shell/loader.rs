//! What the daemon and a shell's script tell each other to put a line into the shell's editor.
//!
//! The daemon makes a [`LoadOrder`] available and sends one key. The key's function answers with a
//! [`Confirmation`], checks that the order still stands, and only then changes the line.

use std::fmt::Write;

/// Where the key's function gets its order from.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Loader {
    /// Or from the terminal, if the file cannot be written.
    File,
    /// It asks with a mark and reads one line, since it may be on another machine.
    Terminal,
}

impl Loader {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "file" => Some(Self::File),
            "terminal" => Some(Self::Terminal),
            _ => None,
        }
    }
}

#[derive(Debug, Default)]
pub struct LoadOrder {
    /// From 1. A script carries out each only once, and none that starts with 0.
    pub id: u64,
    /// It goes in at the cursor.
    pub text: String,
    /// Empty the line first.
    pub replace: bool,
    /// Run the line.
    pub accept: bool,
    /// Throw an unfinished line away, as Ctrl+C would. Only fish's script can.
    pub cancel: bool,
    pub no_pagers: bool,
    /// Run `stty` before the command, to undo what an earlier one may have set.
    pub reset_tty: bool,
    /// Where the command runs. It is sent as the first line of the text. A script that cannot go
    /// there says so in place of a confirmation.
    pub directory: Option<String>,
    /// Where the cursor goes, if not after the text.
    pub cursor: Option<usize>,
}

impl LoadOrder {
    fn header(&self) -> String {
        let flags = [
            (self.replace, 'r'),
            (self.accept, 'a'),
            (self.no_pagers, 'p'),
            (self.directory.is_some(), 'd'),
            (self.may_set_variables(), 'v'),
            (self.reset_tty, 't'),
            (self.cancel, 'c'),
        ];
        let flags: String =
            flags.iter().map(|&(on, letter)| if on { letter } else { '-' }).collect();
        format!("{} {flags} {}", self.id, self.cursor.map_or("-".into(), |at| at.to_string()))
    }

    /// To values that the line does not show. From then on bash lists them after each command.
    fn may_set_variables(&self) -> bool {
        let mut words = self.text.split(|c: char| c.is_whitespace() || ";&|({".contains(c));
        words.any(|word| {
            matches!(word, "source" | "." | "eval" | "export" | "read" | "printf")
                || word.split_once('=').is_some_and(|(_, value)| value.contains(['$', '`']))
        })
    }

    fn body(&self) -> String {
        match &self.directory {
            Some(directory) => format!("{directory}\n{}", self.text),
            None => self.text.clone(),
        }
    }

    pub fn for_file(&self) -> String {
        format!("{}\n{}", self.header(), self.body())
    }

    /// One line for `printf %b`. It is a comment, in case the function is no longer there to read it.
    pub fn for_terminal(&self) -> String {
        let mut line = format!("# {} ", self.header());
        for c in self.body().chars() {
            match c {
                '\0'..=' ' | '\\' | '\x7f' => drop(write!(line, "\\x{:02x}", c as u8)),
                _ => line.push(c),
            }
        }
        line + "\n"
    }
}

/// With what the editor held before.
#[derive(Debug, PartialEq)]
pub struct Confirmation {
    pub id: u64,
    /// In the shell's own unit.
    pub cursor: usize,
    pub line: String,
}

impl Confirmation {
    pub fn parse(value: &str) -> Option<Self> {
        let mut fields = value.splitn(3, ',');
        let (id, cursor) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
        Some(Self { id, cursor, line: fields.next()?.into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_order_for_the_terminal_is_one_comment_with_no_keys_in_it() {
        let order = LoadOrder {
            id: 7,
            text: "a b\t\\n\n\x03é".into(),
            accept: true,
            ..LoadOrder::default()
        };
        assert_eq!(order.for_terminal(), "# 7 -a----- - a\\x20b\\x09\\x5cn\\x0a\\x03é\n");
    }
}

//! Shell integration marks: OSC 133 and 633, and OSC 7 for the directory.

use percent_encoding::percent_decode_str;

#[derive(Debug, Clone, PartialEq)]
pub struct Mark {
    pub kind: MarkKind,
    /// The last field of our own scripts' marks, `su=NONCE`.
    pub nonce: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum MarkKind {
    /// `A`
    PromptStart,
    /// `B`: what follows is the command line.
    PromptEnd,
    /// `C`: what follows is the output. fish sends the command line along.
    CommandStart(Option<String>),
    /// `D`, with the exit status if the shell gave one.
    CommandEnd(Option<i64>),
    /// `E`
    CommandLine(String),
    /// `F`: the line is unfinished, and the shell asks for more.
    Continuation,
    /// `O`, ours: the output is over, and what follows is the shell's own drawing.
    OutputEnd,
    /// `P;Cwd=` or OSC 7.
    Directory(String),
    /// Any other `P;key=value`.
    Property(String, String),
}

impl Mark {
    pub(super) fn parse(payload: &str) -> Option<Self> {
        let (number, body) = payload.split_once(';')?;
        if number == "7" {
            let (_, host_and_path) = body.split_once("://")?;
            let path = percent_decode(&host_and_path[host_and_path.find('/')?..]);
            return Some(Self { kind: MarkKind::Directory(path), nonce: None });
        }
        if number != "133" && number != "633" {
            return None;
        }
        let (body, nonce) = match body.rsplit_once(";su=") {
            Some((body, nonce)) => (body, Some(nonce.to_owned())),
            None => (body, None),
        };
        let (letter, rest) = body.split_once(';').unwrap_or((body, ""));
        let mut fields = rest.split(';');
        // Our scripts need not escape semicolons, because the nonce ends the value.
        let value = if nonce.is_some() { rest } else { rest.split(';').next()? };
        let kind = match letter {
            "A" | "P" if fields.clone().any(|field| field == "k=s") => MarkKind::Continuation,
            "A" => MarkKind::PromptStart,
            "B" => MarkKind::PromptEnd,
            "C" => MarkKind::CommandStart(
                fields.find_map(|field| field.strip_prefix("cmdline_url=")).map(percent_decode),
            ),
            "D" => MarkKind::CommandEnd(fields.next().and_then(|code| code.parse().ok())),
            "E" => MarkKind::CommandLine(unescape(value)),
            "F" => MarkKind::Continuation,
            "O" => MarkKind::OutputEnd,
            "P" => match value.split_once('=')? {
                ("Cwd", path) => MarkKind::Directory(unescape(path)),
                // cmd's prompt cannot escape the backslashes of a path.
                ("RawCwd", path) => MarkKind::Directory(path.into()),
                (key, value) => MarkKind::Property(key.into(), unescape(value)),
            },
            _ => return None,
        };
        Some(Self { kind, nonce })
    }
}

fn percent_decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// Undoes OSC 633's `\\` and `\xAB`.
fn unescape(mut text: &str) -> String {
    let mut bytes = Vec::with_capacity(text.len());
    while let Some((before, after)) = text.split_once('\\') {
        bytes.extend(before.bytes());
        let hex =
            after.strip_prefix('x').and_then(|hex| u8::from_str_radix(hex.get(..2)?, 16).ok());
        bytes.push(hex.unwrap_or(b'\\'));
        text = if hex.is_some() { &after[3..] } else { after.strip_prefix('\\').unwrap_or(after) };
    }
    bytes.extend(text.bytes());
    String::from_utf8_lossy(&bytes).into_owned()
}

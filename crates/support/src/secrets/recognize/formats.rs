//! Secrets that their format gives away: issuers' tokens, passwords in URLs and private keys.

use std::ops::Range;

use super::reader::TextReader;
use super::values::{Candidate, MIN_TOKEN_CHARS, is_reference};
use crate::secrets::names::{self, is_name_char};
use crate::secrets::search::is_in_sequence;

/// With the least number of letters and digits in a row that must follow, where the prefix could
/// also start an ordinary name.
pub const TOKEN_PREFIXES: [(&str, usize); 18] = [
    ("ghp_", 16),
    ("gho_", 16),
    ("ghs_", 16),
    ("ghu_", 16),
    ("github_pat_", 16),
    ("glpat-", 0),
    ("sk-", 16),
    ("sk_live_", 0),
    ("xoxb-", 0),
    ("xoxp-", 0),
    ("npm_", 30),
    ("pypi-AgE", 0),
    ("hf_", 30),
    ("AIza", 0),
    ("hvs.", 0),
    ("Bearer ", 0),
    ("n: Basic ", 0),
    (JWT, 0),
];
const JWT: &str = "eyJ";
pub const URL: &str = "://";
pub const PEM: &str = "-----BEGIN ";
const MIN_PEM_LINE_CHARS: usize = 32;
/// Between two lines of a key: line numbers, a file's name, colours and moves of the cursor.
const MAX_PEM_GAP_BYTES: usize = 512;

pub fn token(reader: &mut TextReader<'_>, (prefix, least_run): (&str, usize)) -> Option<Candidate> {
    // Base64 has every prefix somewhere.
    let (text, start) = (reader.text, reader.at);
    let is_inside_word = text[..start].ends_with(|c| is_name_char(c) || matches!(c, '+' | '/'));
    if is_inside_word && !prefix.ends_with(' ') && !is_in_sequence(text, start - 1) {
        return None;
    }
    reader.at += prefix.len();
    let is_header = prefix.ends_with(' ');
    let (value, body) = reader.take_while(|c| {
        is_name_char(c)
            || c == '.' && (is_header || prefix == JWT)
            || is_header && "+/=~".contains(c)
    });
    let is_secret = body.len() >= MIN_TOKEN_CHARS
        && body.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
        && body.contains(|c: char| c.is_ascii_digit() || c.is_ascii_lowercase())
        && body.split(['-', '_']).any(|run| run.len() >= least_run)
        && (prefix != JWT || body.contains(".eyJ"));
    Some(Candidate { name: prefix.trim().into(), value, is_secret })
}

pub fn url_password(reader: &mut TextReader<'_>) -> Option<Candidate> {
    reader.at += URL.len();
    let is_inside = |c: char| c.is_ascii_graphic() && !"/@\"'".contains(c);
    reader.skip(|c| is_inside(c) && c != ':');
    reader.take_if(|c| c == ':')?;
    let (value, password) = reader.take_while(is_inside);
    let is_secret = reader.take_if(|c| c == '@').is_some()
        && names::is_value(&password)
        && !is_reference(&password);
    Some(Candidate { name: URL.into(), value, is_secret })
}

pub fn private_key(reader: &mut TextReader<'_>) -> Option<Candidate> {
    reader.at += PEM.len();
    let name = reader.take_while(|c| c.is_ascii_uppercase() || c == ' ').1;
    (name.contains("PRIVATE KEY") && reader.skip(|c| c == '-')).then_some(())?;
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
    let mut body: Option<Range<usize>> = None;
    let (mut last_word, mut last_line_end) = (reader.at..reader.at, reader.at);
    while reader.at - last_line_end < MAX_PEM_GAP_BYTES {
        // The last line is short, so only the marker after it shows that it is one.
        if reader.take_word("-----END") {
            return body.map(|it| Candidate {
                name,
                value: it.start..last_word.end,
                is_secret: true,
            });
        }
        let (word, shown) = reader.take_while(is_base64);
        if shown.len() >= MIN_PEM_LINE_CHARS && shown.contains(char::is_uppercase) {
            last_line_end = word.end;
            body.get_or_insert(word.clone()).end = word.end;
        }
        if !word.is_empty() {
            last_word = word;
        } else if reader.take_if(|_| true).is_none() {
            break;
        }
    }
    // Without the marker, a word counts if it may go on or starts the next line.
    let is_cut =
        last_word.end == reader.text.len() || last_word.start <= last_line_end + "\r\n".len();
    let is_secret = body.is_some();
    let value =
        body.map_or(last_word.clone(), |it| if is_cut { it.start..last_word.end } else { it });
    Some(Candidate { name, value, is_secret })
}

/// The first line of a private key of which `screen` shows only the end, or else nothing.
pub fn lost_key_header(screen: &str) -> String {
    let first_marker = screen.split_once("-----").and_then(|(_, rest)| rest.lines().next());
    let label = first_marker.and_then(|it| it.strip_prefix("END "));
    label.map(|label| format!("{PEM}{label}\n")).unwrap_or_default()
}

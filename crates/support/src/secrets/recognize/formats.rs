//! Secrets that their format gives away: issuers' tokens, passwords in URLs and private keys.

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
    let (mut value, mut is_secret) = (reader.at..reader.at, false);
    // JSON has its line ends as `\n`. A line that is not full is the last.
    while reader.skip(|c| c.is_whitespace() || c == '\\') {
        let (line, shown) = reader.take_while(is_base64);
        let is_full = shown.len() >= MIN_PEM_LINE_CHARS;
        (value.end, is_secret) = (line.end, is_secret || is_full);
        if !is_full {
            break;
        }
    }
    Some(Candidate { name, value, is_secret })
}

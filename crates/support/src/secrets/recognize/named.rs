//! Secrets that follow their names, as in an environment, a configuration file, an option or a table.

use shell_use_protocol::Secret;

use super::reader::{TextReader, is_blank, is_quote, word_start};
use super::values::{
    Candidate, MIN_TOKEN_CHARS, is_code, is_generated, is_reference, is_snake_case,
};
use crate::secrets::names::{self, NameKind, is_name_char};

/// Each secret's name has one of these parts. They are spelt out, since a search that ignores case
/// cannot use vector instructions.
pub const NAME_PARTS: [&str; 21] = [
    "TOKEN", "Token", "token", "SECRET", "Secret", "secret", "PASS", "Pass", "pass", "KEY", "Key",
    "key", "CREDENTIAL", "redential", "AUTH", "Auth", "auth", "_PWD", "_PAT", "WEBHOOK", "webhook",
];

#[derive(PartialEq)]
enum Separator {
    /// `NAME=value`, as in an environment, a URL or an option.
    Tight,
    /// `name: value`, `name = value` or `<name>value`.
    Loose,
    Blank,
}

fn separator(reader: &mut TextReader<'_>) -> Option<Separator> {
    let is_quoted = reader.skip(|c| is_quote(c) || c == '\\');
    let has_blank = reader.skip(is_blank);
    let Some(sign) = reader.take_if(|c| matches!(c, '=' | ':' | '>' | '│' | '|')) else {
        return (has_blank && !is_quoted).then_some(Separator::Blank);
    };
    let is_spaced = reader.take_if(|c| c == '>').is_some() | reader.skip(is_blank) || has_blank;
    Some(match sign {
        '=' if !is_spaced => Separator::Tight,
        '│' | '|' => Separator::Blank,
        _ => Separator::Loose,
    })
}

pub fn named_value(reader: &mut TextReader<'_>) -> Option<Candidate> {
    let (text, part) = (reader.text, reader.at);
    reader.skip(is_name_char);
    let name_end = reader.at;
    let separator = separator(reader)?;
    let mut name = TextReader::new(text, word_start(text, part));
    name.limit = name_end;
    let name = name.take_while(is_name_char).1;
    let is_password = names::kind(&name)? == NameKind::Password;
    let is_variable = separator == Separator::Tight && !name.contains(char::is_lowercase);

    let escape = reader.take_if(|c| c == '\\');
    let quote = reader.take_if(is_quote);
    let (range, value) = reader.take_while(|c| match quote {
        Some(quote) => c != quote && Some(c) != escape && !c.is_control(),
        None => !(Secret::is_filler(c) || is_quote(c) || !is_variable && ",;&<".contains(c)),
    });
    let could_be_generated = is_generated(&value)
        && !value.contains(' ')
        && (is_password || quote.is_some() || !is_snake_case(&value));
    let is_secret = match separator {
        _ if is_reference(&value) || !names::is_value(&value) => false,
        _ if is_variable => true,
        // Prose, an option or a table.
        Separator::Blank => {
            could_be_generated
                && (is_password || name.starts_with("--") || value.len() >= MIN_TOKEN_CHARS)
        }
        Separator::Loose
            if quote.is_none() && (value.ends_with(')') || reader.is_in_statement()) =>
        {
            false
        }
        Separator::Tight | Separator::Loose => {
            // After a form's label, a plain word is more likely a message.
            let is_plain_password = is_password
                && !names::is_label(&name)
                && Secret::is_distinctive(&value)
                && !["pass", "secret"].iter().any(|it| value.to_lowercase().contains(it))
                && (quote.is_some() || !is_code(&value) && reader.is_at_line_end());
            could_be_generated || is_plain_password
        }
    };
    Some(Candidate { name, value: range, is_secret })
}

//! Secrets that follow their names, as in an environment, a configuration file, an option or a table.

use shell_use_protocol::Secret;

use super::reader::{MAX_NAME_BYTES, TextReader, is_blank, is_quote, shown, word_start};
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
    let name_end = reader.at;
    // A list of settings, as in Kubernetes or .NET, has each name in a field of its own.
    reader.skip(|c| c.is_whitespace() || is_quote(c) || c == ',');
    let is_in_list = reader.at > name_end && reader.take_word("value");
    if is_in_list {
        reader.skip(is_quote);
    } else {
        reader.at = name_end;
    }
    let has_blank = reader.skip(is_blank);
    let Some(sign) = reader.take_if(|c| matches!(c, '=' | ':' | '>' | '│' | '|')) else {
        return (has_blank && !is_quoted && !is_in_list).then_some(Separator::Blank);
    };
    let is_spaced = reader.take_if(|c| c == '>').is_some() | reader.skip(is_blank) || has_blank;
    // YAML then has the value on the next line.
    if sign == ':' && reader.skip(|c| matches!(c, '>' | '|')) {
        reader.skip(|c| c.is_whitespace() || c == '-');
    }
    Some(match sign {
        '=' if !is_spaced && !is_in_list => Separator::Tight,
        '│' | '|' => Separator::Blank,
        _ => Separator::Loose,
    })
}

pub fn named_value(reader: &mut TextReader<'_>) -> Option<Candidate> {
    let (text, part) = (reader.text, reader.at);
    while reader.at < part + MAX_NAME_BYTES && reader.take_if(is_name_char).is_some() {}
    let name_end = reader.at;
    let separator = separator(reader)?;
    let name = shown(text, word_start(text, part)..name_end);
    let is_password = names::kind(&name)? == NameKind::Password;
    let is_variable = separator == Separator::Tight && !name.contains(char::is_lowercase);

    let escape = reader.take_if(|c| c == '\\');
    let quote = reader.take_if(is_quote);
    let (range, value) = reader.take_while(|c| match quote {
        Some(quote) => c != quote && Some(c) != escape && !c.is_control(),
        None => !(Secret::is_filler(c) || is_quote(c) || !is_variable && ",;&<)".contains(c)),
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
        Separator::Loose if quote.is_none() && reader.is_in_statement() => false,
        Separator::Tight | Separator::Loose => {
            // After a form's label, a plain word is more likely a message.
            let is_plain_password = is_password
                && !names::is_label(&name)
                && Secret::is_distinctive(&value)
                && (quote.is_some()
                    || !is_code(&value) && !is_passed_on(&value, &name) && reader.is_at_line_end());
            could_be_generated || is_plain_password
        }
    };
    Some(Candidate { name, value: range, is_secret })
}

/// Whether a word is a program's own name for a password, or for its type.
fn is_passed_on(value: &str, name: &str) -> bool {
    name.ends_with(value)
        || value.starts_with("Secret")
        || value.contains('_') && value.split('_').any(|word| names::kind(word).is_some())
}

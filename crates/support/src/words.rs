//! A line's words, quoted as in a shell, with nothing expanded.
//!
//! The crates for this lack `$'…'`, without which one line could not hold a newline or an escape.

use std::iter::Peekable;
use std::str::Chars;

use shell_use_protocol::{Error, Result};

type CharStream<'a> = Peekable<Chars<'a>>;

const ESCAPES: [(char, char); 9] = [
    ('n', '\n'),
    ('t', '\t'),
    ('r', '\r'),
    ('e', '\x1b'),
    ('a', '\x07'),
    ('b', '\x08'),
    ('\\', '\\'),
    ('\'', '\''),
    ('"', '"'),
];

fn is_blank(c: &char) -> bool {
    matches!(c, ' ' | '\t')
}

pub fn split(line: &str) -> Result<Vec<String>> {
    let (mut rest, mut words) = (line.chars().peekable(), Vec::new());
    loop {
        while rest.next_if(is_blank).is_some() {}
        if matches!(rest.peek(), None | Some('#')) {
            return Ok(words);
        }
        let mut word = String::new();
        while let Some(c) = rest.next_if(|c| !is_blank(c)) {
            match c {
                '\'' => quoted(&mut rest, c, &mut word, |_| Ok('\\'))?,
                '"' => quoted(&mut rest, c, &mut word, |rest| {
                    Ok(rest.next_if(|c| "\"\\$`".contains(*c)).unwrap_or('\\'))
                })?,
                '$' if rest.next_if_eq(&'\'').is_some() => {
                    quoted(&mut rest, '\'', &mut word, escape)?;
                }
                '\\' => word.push(rest.next().ok_or_else(|| {
                    Error::usage(
                        "the line ends with a backslash, but a command cannot continue on the \
                         next line",
                    )
                })?),
                _ => word.push(c),
            }
        }
        words.push(word);
    }
}

fn quoted(
    rest: &mut CharStream<'_>,
    quote: char,
    word: &mut String,
    after_backslash: fn(&mut CharStream<'_>) -> Result<char>,
) -> Result<()> {
    while let Some(c) = rest.next() {
        match c {
            _ if c == quote => return Ok(()),
            '\\' => word.push(after_backslash(rest)?),
            _ => word.push(c),
        }
    }
    Err(Error::usage(format!("the quote {quote} is not closed on its line"))
        .with_hint(r"a newline in an argument is written $'one\ntwo'"))
}

fn escape(rest: &mut CharStream<'_>) -> Result<char> {
    let letter = rest.next().unwrap_or(' ');
    let mut number = |digits: usize| {
        let digit = |_| rest.next_if(char::is_ascii_hexdigit)?.to_digit(16);
        (0..digits).map_while(digit).reduce(|number, digit| number * 16 + digit)
    };
    let unescaped = match letter {
        // In a shell, a larger one is a byte and no character.
        'x' => number(2).filter(|&code| code < 0x80).and_then(char::from_u32),
        'u' => number(4).and_then(char::from_u32),
        _ => ESCAPES.iter().find(|&&(name, _)| name == letter).map(|&(_, unescaped)| unescaped),
    };
    unescaped.ok_or_else(|| {
        Error::usage(format!("bad escape \\{} in $'…'", letter.escape_debug()))
            .with_hint(r#"there are \n \t \r \e \a \b \\ \' \", \x00 to \x7f, and \uHHHH"#)
    })
}

/// A line that `split` turns back into `words`. It holds no control character.
pub fn join(words: &[impl AsRef<str>]) -> String {
    words.iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "+-_./:,=@%".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.into();
    }
    if !word.contains(char::is_control) {
        if !word.contains('\'') {
            return format!("'{word}'");
        }
        if !word.contains(['"', '\\', '$', '`', '!']) {
            return format!("\"{word}\"");
        }
    }
    let escaped = |c: char| match ESCAPES.iter().find(|&&(_, unescaped)| unescaped == c && c != '"')
    {
        Some((name, _)) => format!("\\{name}"),
        None if c.is_control() => format!("\\u{:04x}", u32::from(c)),
        None => c.into(),
    };
    format!("$'{}'", word.chars().map(escaped).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_words_come_back_from_their_line() {
        let (mut random, alphabet) =
            (fastrand::Rng::with_seed(1), "a1 \t\n\r'\"\\$#`!\x1b\0\u{85}世");
        let alphabet: Vec<_> = alphabet.chars().collect();
        for _ in 0..2000 {
            let mut word = |_| {
                (0..random.usize(..6)).map(|_| alphabet[random.usize(..alphabet.len())]).collect()
            };
            let words: Vec<String> = (0..3).map(&mut word).collect();
            let line = join(&words);
            assert!(!line.contains(char::is_control), "{line:?}");
            assert_eq!(split(&line).unwrap(), words, "{line}");
        }
    }
}

//! Which names mark their values as secrets.

/// No regular expression, which every call would have to compile.
const PASSWORD_ENDINGS: [&str; 5] = ["SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "MYSQL_PWD"];
const OTHER_ENDINGS: [&str; 11] = [
    "TOKEN", "APIKEY", "CREDENTIAL", "CREDENTIALS", "SECRET_KEY_BASE", "_KEY", "_KEY_DATA",
    "_PASS", "_PAT", "_AUTH", "_WEBHOOK_URL",
];

/// Besides URLs, zsh and fish list only the variables with one of these in their names. Each is a part
/// of an ending.
pub const NAME_HINTS: [&str; 9] =
    ["TOKEN", "SECRET", "PASS", "KEY", "CREDENTIAL", "_PWD", "_PAT", "_AUTH", "_URL"];

/// A shorter value is a switch, and so are these.
const MIN_VALUE_BYTES: usize = 4;
const SWITCHES: [&str; 6] = ["true", "false", "none", "null", "enabled", "disabled"];

#[derive(Debug, PartialEq)]
pub enum NameKind {
    /// It has no other meaning, and a person may have chosen its value.
    Password,
    Other,
}

pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

/// `None` if it names no secret. `api-key` and `apiKey` are the same as `API_KEY`.
pub fn kind(name: &str) -> Option<NameKind> {
    let (mut normal, mut follows_lowercase) = (String::with_capacity(name.len() + 4), false);
    for c in name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_').chars() {
        normal.extend((follows_lowercase && c.is_ascii_uppercase()).then_some('_'));
        normal.push(if c == '-' { '_' } else { c.to_ascii_uppercase() });
        follows_lowercase = c.is_ascii_lowercase();
    }
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| normal.ends_with(ending));
    match () {
        () if ends_with(&PASSWORD_ENDINGS) => Some(NameKind::Password),
        () if ends_with(&["PUBLIC_KEY"]) => None,
        () => ends_with(&OTHER_ENDINGS).then_some(NameKind::Other),
    }
}

/// Whether it is written as a word in a sentence or a form is, such as `Password`.
pub fn is_label(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && name.chars().skip(1).all(char::is_lowercase)
}

/// Whether it is more than a switch.
pub fn is_value(value: &str) -> bool {
    let word = value.trim();
    word.len() >= MIN_VALUE_BYTES && !SWITCHES.iter().any(|it| it.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shells_list_every_name() {
        let mut endings = PASSWORD_ENDINGS.iter().chain(&OTHER_ENDINGS);
        assert!(endings.all(|ending| NAME_HINTS.iter().any(|hint| ending.contains(hint))));
    }
}

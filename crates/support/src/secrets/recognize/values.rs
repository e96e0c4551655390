//! Tells a secret's value from the code, paths and placeholders that can stand in its place.

use std::ops::Range;

use shell_use_protocol::Secret;

use crate::secrets::names::is_name_char;

/// Of a token that nothing else marks as one.
pub const MIN_TOKEN_CHARS: usize = 16;

/// What stands where a secret may.
pub struct Candidate {
    /// That by which a user can exempt it.
    pub name: String,
    pub value: Range<usize>,
    pub is_secret: bool,
}

/// Whether it has letters and digits, and is neither a path nor a piece of code.
pub fn is_generated(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_digit())
        && value.contains(char::is_alphabetic)
        && Secret::is_distinctive(value)
        && !is_reference(value)
        && !is_code(value)
}

/// Whether it only says where the value is, or holds its place.
pub fn is_reference(value: &str) -> bool {
    let is_path = value.starts_with(['/', '.', '~']) && !value.contains(char::is_uppercase);
    is_path
        || value.starts_with(['$', '{', '<', '(', '[', '`', '=', ':', '&', '*', '\\'])
        || value.contains("://")
        || !value.contains(char::is_alphanumeric)
}

/// Whether it is a call, a type or a field, or the name of a file.
pub fn is_code(value: &str) -> bool {
    let path_end = value.find(|c| !is_name_char(c) && c != '.').unwrap_or(value.len());
    let (path, rest) = value.split_at(path_end);
    let is_field = path.split_once('.').is_some_and(|(owner, field)| {
        owner.contains('_')
            || owner == "self"
            || !field.contains(|c: char| c.is_uppercase() || c == '-')
    });
    is_field || rest.starts_with(['(', '[', '<']) || rest.starts_with("::")
}

/// Whether it is written as `SHA1_KEY` or `aes128_key` are.
pub fn is_snake_case(value: &str) -> bool {
    value.contains('_')
        && !(value.contains(char::is_uppercase) && value.contains(char::is_lowercase))
}

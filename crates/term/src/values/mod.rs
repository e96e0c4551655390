//! The values that the terminal and its callers share. They are parsed from arguments, and sent in
//! requests.

pub mod color;
pub mod geometry;
pub mod key;
pub mod pen;
pub mod status;
pub mod theme;

use const_fnv1a_hash::fnv1a_hash_str_32;

/// A hash of their source, which is part of the protocol's version.
pub const VALUES_VERSION: u32 = fnv1a_hash_str_32(concat!(
    include_str!("color.rs"),
    include_str!("geometry.rs"),
    include_str!("key.rs"),
    include_str!("pen.rs"),
    include_str!("status.rs"),
    include_str!("theme.rs"),
));

/// Text or numbers that name no such value.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct InvalidValue {
    pub message: String,
    pub hint: Option<&'static str>,
}

impl InvalidValue {
    fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), hint: None }
    }
}

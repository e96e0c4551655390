//! What the marker that `mark` adds may say.

use super::COMMAND_PREFIX;
use crate::protocol::{Error, Result};

const MAX_LABEL_BYTES: usize = 1024;

pub fn check_label(label: &str) -> Result<()> {
    if label.trim().is_empty() || label.len() > MAX_LABEL_BYTES {
        return Err(Error::usage(format!("a label has 1 to {MAX_LABEL_BYTES} bytes of text")));
    }
    if label.starts_with(COMMAND_PREFIX) {
        return Err(Error::usage(format!(
            "only a command's marker starts with {COMMAND_PREFIX:?}"
        )));
    }
    Ok(())
}

//! A page's data, in parts that are each gzip in base64. The browser unpacks only the one that it
//! shows, and no text of the run is ever markup.

use std::io::{self, Write};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;

/// With the player and the page's own code, this stays under 32 MiB.
const MAX_BYTES: usize = 31 << 20;
/// What a browser may have to unpack at once.
const MAX_UNPACKED_BYTES: usize = 64 << 20;
/// After this many parts have not fitted, the page counts as full.
const MAX_REJECTED: u32 = 8;

pub struct Parts<W> {
    out: W,
    room: usize,
    rejected: u32,
}

impl<W: Write> Parts<W> {
    pub fn new(out: W) -> Self {
        Self { out, room: MAX_BYTES, rejected: 0 }
    }

    pub fn is_full(&self) -> bool {
        self.rejected >= MAX_REJECTED
    }

    /// Returns whether it fitted.
    pub fn add(&mut self, id: &str, json: &[u8]) -> io::Result<bool> {
        if json.len() > MAX_UNPACKED_BYTES {
            return Ok(false);
        }
        let mut packer = GzEncoder::new(Vec::new(), Compression::new(3));
        packer.write_all(json)?;
        let text = STANDARD.encode(packer.finish()?);
        let element = format!("<script id=\"{id}\" type=\"application/gzip\">{text}</script>\n");
        let Some(room) = self.room.checked_sub(element.len()) else {
            self.rejected += 1;
            return Ok(false);
        };
        self.room = room;
        self.out.write_all(element.as_bytes()).map(|()| true)
    }
}

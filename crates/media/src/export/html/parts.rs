//! A page's data, in parts that are each gzip in base64. The browser unpacks only the one that it
//! shows, and no text of a program is ever markup.

use std::io::{self, BufWriter, Write};

use base64::engine::general_purpose::STANDARD;
use base64::write::EncoderWriter;
use flate2::Compression;
use flate2::write::GzEncoder;

/// With the page's own code, this stays under 32 MiB.
const MAX_BYTES: usize = 31 << 20;
/// What a browser may have to unpack at once.
const MAX_UNPACKED_BYTES: usize = 64 << 20;
/// After this many parts have not fitted, the page counts as full.
const MAX_REJECTED: u32 = 8;

pub fn write(
    id: &str,
    out: &mut impl Write,
    write_json: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    write!(out, "<script id=\"{id}\" type=\"application/gzip\">")?;
    let packer = GzEncoder::new(EncoderWriter::new(out, &STANDARD), Compression::new(3));
    let mut json = BufWriter::new(packer);
    write_json(&mut json)?;
    let packer = json.into_inner().map_err(|error| error.into_error())?;
    Ok(writeln!(packer.finish()?.finish()?, "</script>")?)
}

/// For a page that leaves parts out once it is full.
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
        let mut element = Vec::new();
        write(id, &mut element, |out| Ok(out.write_all(json)?)).map_err(io::Error::other)?;
        let Some(room) = self.room.checked_sub(element.len()) else {
            self.rejected += 1;
            return Ok(false);
        };
        self.room = room;
        self.out.write_all(&element).map(|()| true)
    }
}

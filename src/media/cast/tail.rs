//! The end of a recording, without reading the rest.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

/// The output in about the last `bytes` of one of our own recordings.
pub fn last_output(recording: &Path, bytes: u64) -> Option<String> {
    let (mut file, mut tail) = (File::open(recording).ok()?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(bytes))).ok()?;
    file.take(2 * bytes).read_to_end(&mut tail).ok()?;
    let events =
        tail.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice::<(f64, String, String)>);
    Some(events.filter(|(_, code, _)| code == "o").map(|(_, _, text)| text).collect())
}

//! Any file is refused as a usage error, or reads the same twice and plays to text and frames.

use std::path::Path;
use std::sync::LazyLock;
use std::{fs, iter};

use shell_use_media::cast::{CastEvent, CastReader};
use shell_use_media::export::clip::{Clip, Timing};
use shell_use_media::export::{playback, text};
use shell_use_protocol::{ErrorKind, Result};
use tempfile::TempDir;

/// A larger screen finds nothing more, and takes all the time.
const MAX_PLAYED_CELLS: usize = 4000;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::with_prefix("fuzz-cast").unwrap());

pub fn cast(data: &[u8]) {
    let path = FOLDER.path().join("input.cast");
    fs::write(&path, data).unwrap();
    if let Err(error) = read_and_play(&path) {
        assert_eq!(error.kind(), ErrorKind::Usage, "{error}");
        assert!(!error.message.contains(char::is_control), "{:?}", error.message);
    }
    // Writing over a file makes some file systems flush it.
    fs::remove_file(path).unwrap();
}

fn events(reader: &mut CastReader) -> Result<Vec<CastEvent>> {
    iter::from_fn(|| reader.next_event().transpose()).collect()
}

fn read_and_play(path: &Path) -> Result<()> {
    let mut reader = CastReader::open(path)?;
    let first = events(&mut reader)?;
    assert!(first.is_sorted_by_key(|event| event.time));
    reader.rewind().unwrap();
    assert_eq!(events(&mut reader).unwrap(), first);

    let end = first.last().map_or(0.0, |event| event.time);
    for (from, to) in [(None, None), (Some(end / 2.0), Some(end * 0.75))] {
        let timing =
            Timing { speed: 1.0, idle_limit: None, from, to, is_edited: true, skips_startup: true };
        let mut clip = Clip::new(CastReader::open(path).unwrap(), timing).unwrap();
        let size = clip.largest();
        if usize::from(size.cols()) * usize::from(size.rows()) > MAX_PLAYED_CELLS {
            break;
        }
        play(&mut clip);
    }
    Ok(())
}

fn play(clip: &mut Clip) {
    let mut transcript = Vec::new();
    text::write(clip, &mut transcript).unwrap();
    let transcript = String::from_utf8(transcript).unwrap();
    let is_escape = |c: char| c.is_control() && c != '\n' && c != '\t';
    assert!(!transcript.contains(is_escape), "a control in {transcript:?}");

    let mut now = 0;
    let show = |_: &_, until| {
        assert!(std::mem::replace(&mut now, until) < until, "a frame that lasts no time");
        Ok(())
    };
    playback::frames(clip, playback::Film { frame_rate: 30, shows_keys: true }, show).unwrap();
}

//! Recordings, in asciicast v2.

mod drawn_text;
mod file;
mod reader;
mod recorder;
mod store;

pub use self::reader::{CastEvent, CastHeader, CastReader, EventKind, last_output};
pub use self::recorder::Recorder;
pub use self::store::{RecordingFile, latest, list, list_where, repair, repair_if_abandoned};

//! Recordings, in asciicast v2.

mod file;
mod reader;
mod recorder;
mod store;
mod tail;
mod writer;

pub use self::reader::{Event, EventKind, Header, Reader};
pub use self::recorder::Recorder;
pub use self::store::{Kept, kept, kept_of, latest, repair, repair_if_abandoned};
pub use self::tail::last_output;

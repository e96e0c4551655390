//! Recordings, in asciicast v2.

mod reader;
mod recorder;
mod store;

pub use self::reader::{Event, EventKind, Header, Reader};
pub use self::recorder::{COMMAND_PREFIX, Recorder};
pub use self::store::{Kept, kept, latest};

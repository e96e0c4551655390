//! Recordings, in asciicast v2.

mod file;
mod label;
mod reader;
mod recorder;
mod store;
mod tail;
mod writer;

pub use self::label::check_label;
pub use self::reader::{Event, EventKind, Header, Reader};
pub use self::recorder::{COMMAND_PREFIX, Recorder};
pub use self::store::{Kept, kept, kept_of, latest, mend};
pub use self::tail::last_output;

//! Recordings, in asciicast v2.

mod recorder;
mod store;

pub use self::recorder::{COMMAND_PREFIX, Recorder};
pub use self::store::{Kept, kept, latest};

//! Recordings, in asciicast v2.

mod recorder;
mod store;

pub use self::recorder::Recorder;
pub use self::store::latest;

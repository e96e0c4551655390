//! The trace page: steps beside the screens that they led to, in one file that works offline.
//!
//! Our own emulator plays the recording, and the page gets its screens as text. So the page shows
//! what the test saw, and needs no terminal of its own.

mod colors;
mod frames;
pub mod page;
mod parts;
mod recording;
mod trace;

pub use self::parts::Parts;
pub use self::recording::write_recording;
pub use self::trace::{StepStatus, Trace, TraceFailure, TraceSession, TraceStep};

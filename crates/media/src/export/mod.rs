//! Turns a recording into text, a page, a picture or a video. It needs no daemon.
//!
//! A first pass finds damage, the length and the largest size; a second writes. Neither keeps the
//! events, so memory does not grow with the recording.

#[cfg(feature = "pictures")]
mod animated_svg;
mod captions;
pub mod clip;
#[cfg(feature = "pictures")]
mod ffmpeg;
#[cfg(feature = "pictures")]
mod formats;
#[cfg(feature = "pictures")]
mod gif;
#[cfg(feature = "pictures")]
mod html;
#[cfg(feature = "pictures")]
mod palette;
pub mod playback;
pub mod text;
#[cfg(feature = "pictures")]
mod video_frame;

pub use self::clip::Timing;
#[cfg(feature = "pictures")]
pub use self::formats::{ExportFormat, ExportReport, ExportSettings, run};
#[cfg(feature = "pictures")]
pub use self::html::{
    Parts, StepStatus, Trace, TraceFailure, TraceSession, TraceStep, page, write_recording,
};

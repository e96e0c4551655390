//! What is made of a terminal's output: recordings, snapshots, pictures, videos and pages.

pub mod cast;
pub mod export;
#[cfg(feature = "pictures")]
pub mod markup;
pub mod render;
pub mod themes;

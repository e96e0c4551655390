//! What is made of a terminal's output: recordings, snapshots, pictures, videos and pages.

pub mod cast;
pub mod export;
pub mod render;
pub mod themes;

//! Recordings, pictures and films.

#[cfg(target_os = "linux")]
mod demos;
mod export;
mod pictures;
mod recording;

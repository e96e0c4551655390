//! Recordings, pictures and films.

#[cfg(target_os = "linux")]
mod demos;
mod export;
mod pages;
mod pictures;
mod recording;
mod stored;

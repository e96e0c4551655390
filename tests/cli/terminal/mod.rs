//! The screen, and the keys that reach a program.

mod diffs;
mod graphemes;
mod input;
mod programs;
pub mod screen;

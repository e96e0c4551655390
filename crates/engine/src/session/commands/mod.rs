//! Follows a shell from prompt to prompt, and keeps one record for each command.
//!
//! Marks do not come as a tidy A, B, C, D: an empty line or a syntax error has no C, pasted lines
//! have several, and a redraw repeats B. So a record opens when the shell confirms that it has
//! loaded a line, or at C for one that was typed, and only the next D closes it.

mod editor;
mod history;
mod marks;
mod nesting;
mod outputs;
#[cfg(test)]
mod tests;
mod tracker;

pub use self::history::{CommandOrigin, CommandRecord, DeliveryFault};
pub use self::nesting::ShellEnd;
pub use self::tracker::{CommandEvent, EditorLine, Phase, Tracker};

//! When a session last looked for a question, and what it found.

use tokio::time::Instant;

use super::events::QuestionId;
#[derive(Default)]
pub struct QuestionWatch {
    /// The last traffic at the last look, and when the next is due if none comes.
    pub(super) looked: Option<(Instant, Option<Instant>)>,
    /// When a sleep ends, from which the pauses between looks grow anew.
    pub(super) sleep_end: Option<Instant>,
    /// A look is wanted as soon as anyone listens.
    pub awaits_listener: bool,
    pub(super) published: Option<QuestionId>,
    /// It is pending, or a caller has been told of it.
    pub(super) reported: Option<QuestionId>,
    pub is_guess: bool,
}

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
    /// A caller has been told of it, at this time.
    pub(super) told: Option<(QuestionId, Instant)>,
    pub is_guess: bool,
    /// How often the program has gone back to work by itself.
    pub(super) rounds: u64,
    pub(super) working_since: Option<Instant>,
    /// The last input after which a redrawn screen has counted as such a round, and its question.
    pub(super) redrawn: Option<(Instant, String)>,
}

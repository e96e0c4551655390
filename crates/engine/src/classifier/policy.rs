//! How the users of the classifier differ.

use super::timing::{FRAME, LONG_PAUSE, Millis, PAUSE, SECOND, SPINNER_STEP};

#[derive(Debug, Clone, Copy)]
pub struct Policy {
    /// Asks only whether there is a reader. One that something else could wake counts after this
    /// much silence.
    pub reader_silence: Option<Millis>,
    /// The work that an input started is waited for this long at most.
    pub work_limit: Option<Millis>,
    /// A server or an animation that also watches its terminal does not count.
    pub needs_question: bool,
    /// Nor does one that a timer, a socket or a file can wake, unless it shows a prompt.
    pub needs_prompt: bool,
    /// Where the kernel will not say: how long something that looks like a question must stand.
    pub asking_silence: Millis,
    /// The same with no such sign, if no shell will mark the end.
    pub blind_silence: Option<Millis>,
    /// How soon after the input a raw-mode program that only sleeps is taken to poll.
    pub polling_guess: Option<Millis>,
}

impl Policy {
    /// `--wait`, `wait input` and a snapshot.
    pub const STEP: Self = Self {
        reader_silence: None,
        work_limit: None,
        needs_question: false,
        needs_prompt: false,
        asking_silence: PAUSE,
        blind_silence: Some(LONG_PAUSE),
        polling_guess: Some(LONG_PAUSE),
    };

    /// `exec` and `once`, where a wrong "needs input" costs more than a late one.
    pub const QUESTION: Self = Self {
        needs_question: true,
        asking_silence: SECOND,
        blind_silence: None,
        polling_guess: None,
        ..Self::STEP
    };

    /// `--until`, whose caller has said that more is to come.
    pub const UNTIL: Self = Self { needs_prompt: true, ..Self::QUESTION };

    /// Whether input that is sent now goes to the running command, and not to the shell after it.
    pub const DELIVERY: Self = Self::reader(FRAME);

    /// Whether a prompt with none of our marks is waiting.
    pub const PROMPT: Self = Self::reader(SPINNER_STEP);

    /// Whether input has a reader at this very moment, and so is no secret that was typed ahead.
    pub const SECRET: Self =
        Self { work_limit: Some(0), asking_silence: 0, polling_guess: Some(0), ..Self::reader(0) };

    pub const fn reader(silence: Millis) -> Self {
        let reader_silence = Some(silence);
        Self { reader_silence, blind_silence: None, polling_guess: None, ..Self::STEP }
    }

    /// A shell's line editor does nothing but read, even if it polls or the kernel will not say.
    pub const fn editor(silence: Millis) -> Self {
        Self {
            blind_silence: Some(PAUSE),
            polling_guess: Some(LONG_PAUSE),
            ..Self::reader(silence)
        }
    }

    /// The explorer moves on while a program is still at work, as a hurried user would.
    pub const fn explorer(eager: bool, after_escape: bool) -> Self {
        let limit = match (after_escape, eager) {
            (true, _) => SECOND + PAUSE,
            (false, true) => 0,
            (false, false) => PAUSE,
        };
        Self { work_limit: Some(limit), ..Self::STEP }
    }
}

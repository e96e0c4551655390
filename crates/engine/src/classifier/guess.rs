//! The verdict where the kernel does not show what the job waits for. It is a guess at best.

use super::timing::{FRAME, LONG_PAUSE, Millis, PAUSE, SECOND, SPINNER_STEP};
use super::verdict::ProgramState::Guess;
use super::{CounterEvidence, Evidence, InputKind, Policy, Reason, Verdict};
use super::{endless_animation, is_open_command, next_frame, until, working};

/// Modes, the screen, silence and perhaps counters are all that there is to go by.
pub fn without_kernel(evidence: &Evidence, policy: &Policy) -> Verdict {
    let Evidence { job, terminal, screen, .. } = evidence;
    let asks = screen.shows_prompt || terminal.secret;
    if job.counters.as_ref().is_some_and(|it| it.is_running) && !asks {
        return working(Reason::Computing);
    }
    // A relay is always in raw mode.
    let takes_keys =
        !policy.needs_prompt && (screen.full_screen || (terminal.raw && !terminal.relay));
    let blind_silence = policy.blind_silence.filter(|_| !terminal.end_is_marked);
    let (needed, reason) = match blind_silence {
        _ if terminal.secret => (policy.asking_silence.min(PAUSE), Reason::SeemsToAsk),
        _ if takes_keys || screen.ends_like_prompt || screen.shows_prompt => {
            (policy.asking_silence, Reason::SeemsToAsk)
        }
        Some(silence) => (silence, Reason::Silent),
        None => return working(Reason::NoSign),
    };
    if policy.reader_silence.is_some() {
        let guess = Verdict::new(Guess, reason);
        return until(screen.silence, needed, Reason::NoSign).unwrap_or(guess);
    }
    if let Some(guess) = endless_animation(evidence, policy).filter(|_| takes_keys) {
        return guess;
    }
    // A line editor shows a prompt when it wants the next line.
    let lacks_answer =
        screen.only_echo || !screen.answered && evidence.input.kind == InputKind::Start;
    let (least, meanwhile) = match (next_frame(screen), job.child.clone()) {
        _ if asks => (0, Reason::NoSign),
        _ if screen.shows_progress => (LONG_PAUSE, Reason::Progress),
        _ if lacks_answer || screen.lost_prompt => (LONG_PAUSE, Reason::NoSign),
        // A child that has come with a new view may be the one that reads, as an editor is.
        (_, Some(child)) if screen.shows_new_view => (SECOND, Reason::Child(child)),
        (_, Some(child)) => (LONG_PAUSE, Reason::Child(child)),
        (Some(gap), _) => (gap, Reason::Drawing),
        _ if is_open_command(evidence) && !screen.answered => (SECOND, Reason::NoSign),
        _ if stirs(evidence) => (SECOND, Reason::NoSign),
        _ => (0, Reason::NoSign),
    };
    let needed = needed.max(least);
    let still = job.rested.filter(|_| !asks).map_or(screen.still, |it| it.min(screen.still));
    let Some(verdict) = until(still, needed, meanwhile) else { return Verdict::new(Guess, reason) };
    match rest(evidence).filter(|_| needed <= PAUSE && !policy.needs_question) {
        Some(rest) if rest >= FRAME => Verdict::new(Guess, reason),
        Some(rest) => Verdict { recheck: verdict.recheck.min(Some(FRAME - rest)), ..verdict },
        None => verdict,
    }
}

/// How long the counters have stood still at a screen that looks like the whole answer.
fn rest(Evidence { job, terminal, input, screen, .. }: &Evidence) -> Option<Millis> {
    let is_answer = screen.answered && input.kind == InputKind::Editing
        || screen.shows_new_view && screen.full_screen;
    let is_whole = screen.shows_prompt || terminal.secret || is_answer && !screen.hints_at_work;
    job.counters.as_ref().filter(|_| is_whole).map(|it| it.still.min(screen.still))
}

/// A program that prints lines and keeps waking up with no prompt is likely to print more.
fn stirs(Evidence { job, screen, .. }: &Evidence) -> bool {
    let has_woken = |it: &CounterEvidence| it.still + SPINNER_STEP < screen.still;
    !screen.full_screen && job.counters.as_ref().is_some_and(has_woken)
}

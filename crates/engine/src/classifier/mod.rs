//! Is the program done? One function answers for every caller, from evidence alone.
//!
//! It has no clock and no I/O. [`super::observer`] gathers the evidence.

mod evidence;
mod guess;
mod policy;
mod status;
#[cfg(test)]
mod tests;
pub mod timing;
mod verdict;

pub use self::evidence::*;
pub use self::policy::Policy;
use self::timing::*;
use self::verdict::ProgramState::{Guess, Stopped, Waiting, Working};
pub use self::verdict::{ProgramState, Reason, Verdict};

pub fn classify(evidence: &Evidence, policy: &Policy) -> Verdict {
    let verdict =
        status::by_status(evidence, policy).unwrap_or_else(|| by_kernel(evidence, policy));
    let input = &evidence.input;
    // The limit is for a program that takes keys while it works.
    if !matches!(reading_activity(evidence), Activity::Reading(_))
        || matches!(verdict.reason, Reason::UnreadInput)
        || evidence.terminal.mid_update
    {
        return verdict;
    }
    match policy.work_limit {
        Some(limit) if verdict.state == Working && input.age >= limit => {
            Verdict::new(Waiting, Reason::Reading)
        }
        Some(limit) if verdict.state == Working => Verdict {
            recheck: verdict.recheck.into_iter().chain([limit - input.age]).min(),
            ..verdict
        },
        _ => verdict,
    }
}

/// A thread that computes behind a new prompt, or did before the input, holds nothing up.
fn reading_activity(Evidence { job, screen, .. }: &Evidence) -> Activity {
    let beside_threads =
        job.reader_beside_threads.filter(|_| job.helper.is_some() || screen.shows_prompt);
    beside_threads.map_or(job.activity, Activity::Reading)
}

fn by_kernel(evidence: &Evidence, policy: &Policy) -> Verdict {
    let Evidence { job, terminal, .. } = evidence;
    match (reading_activity(evidence), policy.reader_silence) {
        (Activity::Stopped, _) => {
            Verdict::new(Stopped, job.child.clone().map_or(Reason::Stopped, Reason::StoppedChild))
        }
        (Activity::Busy, _) => working(at_work(job).unwrap_or(Reason::Computing)),
        _ if terminal.unread_input => working(Reason::UnreadInput),
        _ if terminal.mid_update => working(Reason::Drawing),
        (Activity::Unknown, _) => guess::without_kernel(evidence, policy),
        (Activity::Asleep, _) => without_reader(evidence, policy),
        (Activity::Reading(reader), Some(silence)) => after_silence(evidence, reader, silence),
        (Activity::Reading(reader), None) => after_work(evidence, reader, policy),
    }
}

fn working(reason: Reason) -> Verdict {
    Verdict::new(Working, reason)
}

/// Working, until `elapsed` has reached `needed`.
fn until(elapsed: Millis, needed: Millis, reason: Reason) -> Option<Verdict> {
    (elapsed < needed).then(|| Verdict { recheck: Some(needed - elapsed), ..working(reason) })
}

fn at_work(job: &JobEvidence) -> Option<Reason> {
    job.child.clone().map(Reason::Child).or(job.awaits_reply.then_some(Reason::Network))
}

/// For a caller that needs a reader, whatever else the program has to do.
fn after_silence(evidence: &Evidence, reader: TerminalReader, silence: Millis) -> Verdict {
    // A wait this short is a pause in the program's work.
    let longest = if evidence.input.kind == InputKind::Escape { SECOND } else { SPINNER_STEP };
    let needed = match reader.timeout.filter(|&timeout| timeout <= longest) {
        Some(timeout) if reader.alone => timeout + MARGIN,
        _ if reader.alone => 0,
        _ => silence,
    };
    until(evidence.screen.silence, needed, Reason::AboutToDraw)
        .unwrap_or(Verdict::new(Waiting, Reason::Reading))
}

/// The job watches its terminal. It is done unless something that the input started goes on.
fn after_work(evidence: &Evidence, reader: TerminalReader, policy: &Policy) -> Verdict {
    let Evidence { job, terminal, input, screen, .. } = evidence;
    // The kernel hands input on to a second terminal in the background.
    if let Some(verdict) =
        until(screen.silence, FRAME, Reason::AboutToDraw).filter(|_| terminal.relay)
    {
        return verdict;
    }
    if reader.is_standing && !terminal.raw && !terminal.secret {
        return standing_read(screen, policy);
    }
    // A server, or ssh running a command, reads its terminal without asking for anything.
    let has_other_work = reader.watches_socket || reader.watches_events && !screen.shows_prompt;
    let serves = has_other_work && !terminal.raw && screen.cursor_line_is_empty;
    if serves && (policy.needs_question || terminal.relay) {
        return working(Reason::Server);
    }
    let ticks = job.next_tick.is_some();
    let has_timer = !reader.alone && (ticks || job.timer.is_some_and(|it| it <= LONGEST_TIMER));
    let may_go_on = has_timer || reader.watches_socket || reader.watches_events;
    if policy.needs_prompt && may_go_on && !screen.shows_prompt && !terminal.secret {
        return working(Reason::MayGoOn);
    }
    // A reader that only its terminal can wake learns nothing of its children.
    let is_detached = screen.shows_prompt
        || reader.alone && (screen.full_screen || input.kind == InputKind::Start);
    if let Some(reason) = at_work(job).filter(|_| !is_detached) {
        return working(reason);
    }
    let can_draw = job.timer.is_some() || ticks || job.helper.is_some();
    if let Some(guess) = endless_animation(evidence, policy).filter(|_| can_draw) {
        return guess;
    }
    let pending = [timer, helper, hidden_work].map(|rule| rule(evidence, reader, policy));
    let first = |state| pending.iter().flatten().find(|verdict| verdict.state == state).cloned();
    first(Working).or_else(|| first(Guess)).unwrap_or_else(|| {
        let reason = match () {
            () if reader.alone && reader.timeout.is_none() && !can_draw => Reason::OnlyTerminal,
            () if screen.shows_prompt => Reason::Prompt,
            () if ticks => Reason::IdleTimers,
            () => Reason::NothingPending,
        };
        Verdict::new(Waiting, reason)
    })
}

/// What runs behind a new prompt, or ran before the input, is not the input's work.
fn since_work(Evidence { job, screen, .. }: &Evidence) -> Option<Millis> {
    job.rested.filter(|_| !screen.shows_prompt && job.helper.is_none())
}

/// Such a read did not begin for a question, so only the screen can tell that there is one.
fn standing_read(screen: &ScreenEvidence, policy: &Policy) -> Verdict {
    let needed = match policy.blind_silence {
        _ if screen.shows_prompt => policy.asking_silence,
        _ if screen.shows_progress => return working(Reason::StandingRead),
        _ if !screen.cursor_line_is_empty => LONG_PAUSE,
        Some(silence) => silence,
        None => return working(Reason::StandingRead),
    };
    let guess = Verdict::new(Guess, Reason::StandingRead);
    until(screen.still, needed, Reason::StandingRead).unwrap_or(guess)
}

/// Drawing that shows no sign of coming to an end.
fn endless_animation(Evidence { screen, .. }: &Evidence, policy: &Policy) -> Option<Verdict> {
    let limit = match () {
        () if screen.is_dashboard => SECOND,
        () if screen.shows_progress || screen.shows_gauge || policy.needs_question => return None,
        () => ANIMATION,
    };
    let goes_on = screen.still < screen.frame_gap? + MARGIN && !screen.shows_prompt;
    (goes_on && screen.drawn_for >= limit).then(|| Verdict::new(Guess, Reason::Drawing))
}

/// A timer that the input started is waited for if it is likely to bring the answer.
fn timer(evidence: &Evidence, reader: TerminalReader, policy: &Policy) -> Option<Verdict> {
    let Evidence { job, terminal, input, screen, .. } = evidence;
    let left = job.timer?;
    let is_unanswered_line = screen.only_echo && !reader.alone;
    // A server has timers for its connections.
    let may_print_more = screen.cursor_line_is_empty && !reader.alone && !reader.watches_socket;
    let prints_lines = screen.is_log || reader.watches_events && !screen.full_screen;
    let worth_waiting = match input.kind {
        _ if screen.shows_progress || is_unanswered_line => LONGEST_TIMER,
        InputKind::Escape => SECOND,
        _ if screen.shows_prompt => PAUSE,
        _ if may_print_more && screen.lost_prompt => LONGEST_TIMER,
        _ if may_print_more && prints_lines => LONG_PAUSE,
        _ if policy.needs_question && !reader.alone && !screen.full_screen => LONG_PAUSE,
        InputKind::Start => SECOND,
        InputKind::Editing => PAUSE,
        // It waits for the next key of a sequence, and would give up on it.
        _ if !screen.answered && reader.alone => PAUSE,
        _ if !screen.answered => LONG_PAUSE,
        _ => SECOND,
    };
    let still = since_work(evidence).map_or(screen.still, |rested| rested.min(screen.still));
    // Among ticks, one that is nearly due gets its chance, and any later one like it is a tick too.
    let is_like_a_tick = job.next_tick.is_some() && left <= PAUSE && !screen.shows_prompt;
    if still + left <= worth_waiting + if is_like_a_tick { PAUSE } else { 0 } {
        let is_animated = screen.frame_gap.is_some();
        let reason = if is_animated { Reason::Drawing } else { Reason::Timer(left) };
        return Some(Verdict { recheck: Some(left), ..working(reason) });
    }
    let is_doubtful = match () {
        () if screen.shows_progress || (is_unanswered_line && terminal.raw) => true,
        () if screen.shows_prompt || is_like_a_tick => false,
        () if may_lack_answer(evidence) => still + left <= LONGEST_TIMER,
        // A monitor refreshes itself when no key comes.
        () if reader.alone && screen.full_screen => left <= SECOND,
        // A long timer does not become a short one by running down.
        () => still + left <= LONG_PAUSE + MARGIN,
    };
    is_doubtful.then(|| Verdict::new(Guess, Reason::Timer(left)))
}

/// A key that is neither text nor a move of the cursor, and has brought no prompt.
fn is_open_command(Evidence { input, screen, .. }: &Evidence) -> bool {
    matches!(input.kind, InputKind::Line | InputKind::Other) && !screen.shows_prompt
}

/// What has been drawn may only acknowledge the key. A new view, or an animation that has come to
/// its end, is an answer.
fn may_lack_answer(evidence: &Evidence) -> bool {
    let Evidence { input, screen, .. } = evidence;
    is_open_command(evidence) && !screen.shows_new_view && screen.frame_gap.is_none()
        || input.kind == InputKind::Editing && !screen.answered
}

/// A helper gets a moment to answer. It may go on for long with work that nobody is waiting for.
fn helper(evidence: &Evidence, reader: TerminalReader, _: &Policy) -> Option<Verdict> {
    let Evidence { job, screen, .. } = evidence;
    let reason = Reason::Helper(job.helper.clone()?);
    let needed = match () {
        () if screen.shows_progress => LONG_PAUSE,
        () if screen.answered && !screen.only_echo => SPINNER_STEP,
        () => SECOND,
    };
    let is_doubtful = !reader.alone && !screen.shows_prompt;
    until(screen.still, needed, reason.clone()).or(is_doubtful.then(|| Verdict::new(Guess, reason)))
}

/// Work can hide behind the timers of an idle program, or beyond a file or a socket.
fn hidden_work(evidence: &Evidence, reader: TerminalReader, policy: &Policy) -> Option<Verdict> {
    let Evidence { job, screen, .. } = evidence;
    let ticks = job.next_tick.is_some();
    let sign = match () {
        () if screen.shows_progress && (ticks || reader.watches_socket) => Some(Reason::Progress),
        () if screen.lost_prompt && ticks && !reader.alone => Some(Reason::NoPrompt),
        () => None,
    };
    if let Some(reason) = sign {
        return until(screen.still, LONG_PAUSE, reason.clone())
            .or(Some(Verdict::new(Guess, reason)));
    }
    let is_command = is_open_command(evidence);
    let may_get_reply = is_command && reader.outside != OutsideSource::None;
    if !ticks && !may_get_reply {
        let is_cautious = policy.needs_question && !reader.alone;
        return until(screen.still, SPINNER_STEP, Reason::AboutToDraw).filter(|_| is_cautious);
    }
    let is_hurried = policy.work_limit.is_some();
    // What work has left to show is drawn at the next tick.
    let still = since_work(evidence).map_or(screen.still, |rested| rested.min(screen.still));
    let horizon = if screen.shows_prompt || is_hurried { SPINNER_STEP } else { SECOND };
    // No timer can be hidden before the next tick.
    let clear = job.next_tick.filter(|_| !may_get_reply).unwrap_or(0);
    let frame = next_frame(screen).filter(|_| ticks && !screen.shows_prompt);
    if let Some(verdict) = frame.and_then(|gap| until(screen.still, gap, Reason::Drawing)) {
        return Some(verdict);
    }
    if still + clear < horizon || still < FRAME {
        let recheck = horizon.saturating_sub(still + clear).clamp(MARGIN, FRAME);
        return Some(Verdict { recheck: Some(recheck), ..working(Reason::AboutToDraw) });
    }
    let is_brief = may_lack_answer(evidence);
    let doubt = match reader.outside {
        _ if is_hurried => None,
        OutsideSource::LocalServer if is_command => Some(Reason::HiddenReply),
        OutsideSource::Files if is_brief => Some(Reason::HiddenReply),
        _ => is_brief.then_some(Reason::HiddenTimer),
    };
    doubt.map(|reason| Verdict::new(Guess, reason))
}

/// How long after a frame of an animation the next has surely come, if it goes on.
fn next_frame(screen: &ScreenEvidence) -> Option<Millis> {
    screen.frame_gap.map(|gap| gap + gap.min(PAUSE) + FRAME)
}

/// Nothing watches the terminal, but a game loop sleeps and then looks for keys without blocking.
fn without_reader(evidence: &Evidence, policy: &Policy) -> Verdict {
    let Evidence { job, terminal, input, screen, .. } = evidence;
    let long_sleep = job.timer.filter(|&left| left > SECOND).map(Reason::Timer);
    if let Some(reason) = at_work(job).or(long_sleep) {
        return working(reason);
    }
    let may_poll = terminal.raw && !terminal.is_builtin;
    let Some(delay) = policy.polling_guess.filter(|_| may_poll) else {
        return working(job.timer.map_or(Reason::Asleep, Reason::Timer));
    };
    if screen.shows_progress && screen.frame_gap.is_some() && delay > 0 {
        return working(Reason::Drawing);
    }
    // It slept like this before the input, and has taken it since.
    let has_polled =
        job.next_tick.is_some() && input.kind != InputKind::Start && screen.frame_gap.is_none();
    let delay = if has_polled && !screen.shows_progress { delay.min(PAUSE) } else { delay };
    until(input.age, delay, Reason::Asleep).unwrap_or(Verdict::new(Guess, Reason::Polling))
}

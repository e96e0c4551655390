//! The verdict on a program that says what it is doing.

use shell_use_term::StatusState;

use super::timing::{LONG_PAUSE, PAUSE, SECOND, SPINNER_STEP};
use super::verdict::ProgramState::{Guess, Waiting};
use super::{Activity, Evidence, InputKind, Policy, Reason, StatusEvidence, Verdict};
use super::{at_work, until, working};

/// `None` where what it says does not settle the matter.
pub fn by_status(evidence: &Evidence, policy: &Policy) -> Option<Verdict> {
    let Evidence { status, job, terminal, input, screen } = evidence;
    let StatusEvidence { says, news_age, is_hint } = status.as_ref()?;
    let reason = Reason::Says(says.clone());
    if policy.reader_silence.is_some() || job.activity == Activity::Stopped {
        return None;
    }
    if says.state == StatusState::Working {
        let only_reads =
            matches!(job.activity, Activity::Reading(it) if it.alone && it.timeout.is_none());
        let asks = terminal.secret || screen.shows_prompt && only_reads;
        return match () {
            () if !asks => Some(working(reason)),
            // A build's progress bar stays while git asks for a password.
            () if *is_hint || news_age.is_none() => None,
            // The child that said so may have ended.
            () => until(screen.still, SECOND, reason).or(Some(Verdict::new(Guess, Reason::Prompt))),
        };
    }
    // A build says that it is done too, and then ends.
    let wants_input = match job.activity {
        _ if says.state == StatusState::Blocked => true,
        Activity::Reading(_) => !policy.needs_question || terminal.raw || screen.shows_prompt,
        Activity::Unknown if says.state == StatusState::Idle || !policy.needs_question => true,
        Activity::Unknown => {
            screen.full_screen
                || screen.shows_prompt
                || !screen.is_log
                || says.app.is_some() && terminal.raw
        }
        Activity::Busy | Activity::Asleep | Activity::Stopped => false,
    };
    if !wants_input || terminal.unread_input || terminal.mid_update {
        return None;
    }
    let pending = match *news_age {
        // Its last frame may follow.
        Some(age) if age < SECOND => {
            until(age.min(screen.still), SPINNER_STEP, Reason::AboutToDraw)
        }
        Some(_) => None,
        // It has not said that the input gave it work, and only the kernel can show that it will not.
        None if job.activity == Activity::Unknown && input.kind == InputKind::Line => {
            return until(input.age, SECOND, Reason::AboutToDraw);
        }
        None if !matches!(job.activity, Activity::Reading(it) if !it.alone) => return None,
        None if at_work(job).is_some() && input.kind != InputKind::Start => return None,
        None => {
            let needed = if input.kind == InputKind::Editing { PAUSE } else { SECOND };
            until(screen.still, needed, Reason::AboutToDraw).filter(|_| input.age < LONG_PAUSE)
        }
    };
    Some(pending.unwrap_or(Verdict::new(Waiting, reason)))
}

//! Notices that a job asks for input when no call is waiting on that job itself.
//!
//! The kernel raises no event for that. But a program nearly always prints before it asks, so the
//! looks are close together after output, and ever further apart while nothing happens.

use shell_use_protocol::{EventDetail, Match, millis};
use shell_use_term::{Page, ProgramStatus, StatusState};
use tokio::time::Instant;

use super::commands::Phase;
use super::events::{JobEvent, QuestionId, shortened};
use super::state::Session;
use crate::classifier::timing::{FRAME, MARGIN, PAUSE, SECOND};
use crate::classifier::{Activity, Policy, Reason};

impl Session {
    pub(super) fn question_id(&self) -> QuestionId {
        let cursor = Some(self.terminal.cursor()).filter(|cursor| cursor.page == Page::Primary);
        let round = self.questions.rounds + self.terminal.status().changes();
        QuestionId { job: self.current_job(), last_input: self.timer.last_input(), cursor, round }
    }

    /// A caller is being told that the job waits for input.
    pub(super) fn note_question_reported(&mut self) {
        self.note_question_told();
        if !self.events.is_supervised() {
            self.questions.reported = Some(self.question_id());
            self.events.forget_question();
        }
    }

    pub(super) fn note_question_told(&mut self) {
        self.questions.told = Some((self.question_id(), self.timer.now()));
    }

    /// Whether a caller knows of the question, and the program has done nothing since.
    pub(super) fn is_question_known(&self) -> bool {
        self.questions.told.is_some_and(|(id, _)| id == self.question_id())
    }

    /// A verdict is overtaken when the program does more, and its next stop is another question.
    pub(super) fn notice_more_work(&mut self) {
        let Some((_, told_at)) = self.questions.told.filter(|_| self.is_question_known()) else {
            self.questions.working_since = None;
            return;
        };
        // Such a program tells when it works.
        if self.terminal.status().current().is_some() {
            return;
        }
        let (now, input) = (self.timer.now(), self.timer.last_input());
        if self.process.probe.is_fresh() {
            let (_, verdict) = self.readiness().latest_verdict(&Policy::QUESTION);
            let is_work = matches!(
                verdict.reason,
                Reason::Child(_)
                    | Reason::Network
                    | Reason::Computing
                    | Reason::Asleep
                    | Reason::Progress
            );
            let since = self.questions.working_since.unwrap_or(now);
            self.questions.working_since = is_work.then_some(since);
        }
        let drawn = self.process.observer.still_since();
        if drawn <= told_at {
            return;
        }
        // A monitor redraws itself for ever, so that counts only once, or with a new question.
        let redrawn = Some((input, self.terminal.prompt_line()));
        let has_worked = self.questions.working_since.is_some_and(|it| now >= it + millis(PAUSE));
        if has_worked || self.questions.redrawn != redrawn {
            (self.questions.rounds, self.questions.redrawn) = (self.questions.rounds + 1, redrawn);
            self.questions.looked = None;
        }
    }

    /// A caller who has waited for the prompt's own text knows of the question.
    pub(super) fn note_match_reported(&mut self, found: &Match) {
        if self.terminal.cursor_line().contains(found.text.trim_end()) {
            self.note_question_reported();
        }
    }

    /// The pending question could not be confirmed, so it counts as new if it is seen again.
    pub(super) fn doubt_question(&mut self) {
        (self.questions.reported, self.questions.looked) = (None, None);
    }

    pub(super) fn look_for_question(&mut self) {
        let (phase, traffic) = (self.commands.phase(), self.timer.last_traffic());
        let may_ask = phase.runs_a_program() || phase == Phase::Continuation;
        let due = match self.questions.looked {
            _ if !may_ask || self.process.has_exited() || !self.input.is_empty() => None,
            Some((seen, next)) if seen == traffic => next,
            _ => Some(traffic),
        };
        self.questions.awaits_listener = due.is_some() && !self.events.has_listener();
        if self.questions.awaits_listener || !due.is_some_and(|due| self.timer.has_passed(due)) {
            return;
        }
        if phase == Phase::Continuation {
            return self.found_question(false, traffic);
        }
        let Some(verdict) = self.readiness().verdict(&Policy::QUESTION) else { return };
        if verdict.wants_input() {
            return self.found_question(!verdict.is_waiting(), traffic);
        }
        self.look_for_report();
        let is_report_due =
            self.terminal.status().is_reported() && self.timer.now() < traffic + millis(PAUSE);
        let (now, watch) = (self.timer.now(), &mut self.questions);
        let since = watch.sleep_end.map_or(traffic, |end| end.max(traffic));
        let pause = (now.saturating_duration_since(since) / 2).max(millis(1));
        let job = self.process.probe.request().map(|it| (it.job.activity, it.job.timer));
        let pause = match (job, verdict.recheck) {
            _ if is_report_due => pause.min(millis(FRAME)),
            (_, Some(delay)) => pause.min(millis(delay + 1)),
            (Some((Activity::Busy, _)), _) => pause.min(millis(SECOND)),
            (Some((Activity::Asleep, Some(left))), _) if millis(left) > pause => {
                watch.sleep_end = Some(now + millis(left));
                millis(left + MARGIN)
            }
            _ => pause,
        };
        watch.looked = Some((traffic, Some(now + pause)));
        self.timer.wake_after(pause);
    }

    /// It waits a moment, since most programs that say that they are done then end.
    fn look_for_report(&mut self) {
        let is_over =
            |it: &ProgramStatus| matches!(it.state, StatusState::Done | StatusState::Error);
        let status = self.terminal.status();
        let id = self.question_id();
        if status.current().is_some_and(is_over)
            && status.is_reported()
            && self.process.activity() == Some(Activity::Asleep)
            && self.questions.reported.is_none_or(|old| (old.job, old.round) != (id.job, id.round))
            && self.timer.is_silent_for(millis(PAUSE))
        {
            self.questions.reported = Some(id);
            self.events.add(JobEvent::Reports(id));
        }
    }

    fn found_question(&mut self, guess: bool, traffic: Instant) {
        let id = self.question_id();
        (self.questions.looked, self.questions.is_guess) = (Some((traffic, None)), guess);
        if self.questions.reported.replace(id) != Some(id) {
            self.events.add(JobEvent::Asks(id));
        }
        if self.questions.published.replace(id) != Some(id) {
            let prompt = shortened(&self.terminal.prompt_line());
            let secret = self.readiness().asks_for_secret();
            self.events.publish(EventDetail::NeedsInput { prompt, secret, guess });
        }
    }
}

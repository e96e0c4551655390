//! Waits for the texts of `--until-gone` to leave the screen.

use shell_use_protocol::{Match, Result, StopPatterns, millis};
use shell_use_support::pattern::{Pattern, compile_stop_pattern};
use shell_use_term::{Excerpt, Padding, RowSlice};
use tokio::time::Instant;

use super::events::Job;
use super::state::Session;
use crate::classifier::timing::SPINNER_STEP;

struct WatchedText {
    pattern: Pattern,
    text: String,
    has_shown: bool,
    gone_since: Option<Instant>,
}

pub struct DepartureWatcher(Vec<WatchedText>);

impl DepartureWatcher {
    pub fn new(patterns: &StopPatterns) -> Result<Self> {
        let watch = |text: &String| {
            let pattern = compile_stop_pattern(text, patterns)?;
            Ok(WatchedText { pattern, text: text.clone(), has_shown: false, gone_since: None })
        };
        patterns.until_gone.iter().map(watch).collect::<Result<_>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// One that has gone. A text that has not shown may be yet to come, until the program is done.
    pub fn search(&mut self, session: &Session, job: Job) -> Option<Match> {
        let Session { terminal, timer, commands, process, .. } = session;
        let exit_code = match job {
            // Until then its own line is on the screen, unmarked.
            Job::Command(number) => {
                commands
                    .get(number)
                    .filter(|it| it.has_start_mark || session.has_ended(job))?
                    .exit_code
            }
            Job::Program => process.exit_code(),
        };
        // A crash takes the text away too.
        if self.is_empty() || exit_code.is_some_and(|code| code != 0) {
            return None;
        }
        let (view, page) = (terminal.view(), terminal.cursor().page);
        let start = terminal.unread().command_start().filter(|start| start.page == page);
        let first = start.map_or(0, |start| start.line).max(view.screen.top);
        let rows: Vec<_> = view.rows_from(first).map(RowSlice::whole).collect();
        let excerpt = Excerpt::new(&view, &rows, Padding::ToCursor);
        let echoes = terminal.unread().echoes_in(&excerpt, page);
        for watched in &mut self.0 {
            let mut ranges = watched.pattern.ranges(&excerpt.text, 0).into_iter();
            if ranges.any(|it| !echoes.overlap(&it)) {
                (watched.has_shown, watched.gone_since) = (true, None);
                continue;
            }
            // It may only be between two frames.
            let since = *watched.gone_since.get_or_insert(timer.now());
            if session.has_ended(job)
                || watched.has_shown && timer.has_passed(since + millis(SPINNER_STEP))
                || session.readiness().settled().is_some()
            {
                return Some(Match { text: watched.text.clone(), ..Match::default() });
            }
        }
        None
    }
}

//! Reads a program's status from OSC 7501, from its progress (OSC 9;4) and from its title.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use regex::regex;

use crate::StatusState::{Blocked, Done, Error, Idle, Working};
use crate::{BlockedKind, ProgramStatus, StatusState};

const MAX_REPORT_BYTES: usize = 4096;
const MAX_RECORDS: usize = 64;

#[derive(Default)]
pub struct StatusTracker {
    /// By id. The program as a whole has the empty one, and a part's is a path such as `build/test`.
    records: BTreeMap<String, ProgramStatus>,
    progress: Option<ProgramStatus>,
    title: Option<ProgramStatus>,
    current: Option<ProgramStatus>,
    changes: u64,
    last_working: Option<u64>,
}

fn plain(state: StatusState) -> ProgramStatus {
    ProgramStatus { state, ..ProgramStatus::default() }
}

fn decode(value: &str) -> Option<String> {
    let bytes = STANDARD_NO_PAD.decode(value.trim_end_matches('=')).ok()?;
    Some(String::from_utf8_lossy(&bytes).replace(char::is_control, " ")).filter(|it| !it.is_empty())
}

impl StatusTracker {
    pub fn current(&self) -> Option<&ProgramStatus> {
        self.current.as_ref()
    }

    /// How often it has changed in more than its progress.
    pub fn changes(&self) -> u64 {
        self.changes
    }

    /// Whether it has had anything to tell since `changes` had that value. A program also turns idle
    /// when its user starts to type, so that counts only as the end of work.
    pub fn has_news(&self, since: u64) -> bool {
        let is_idle = self.current().is_none_or(|status| status.state == Idle);
        self.changes > since && (!is_idle || self.last_working >= Some(since))
    }

    /// Whether it comes from OSC 7501. A title or a progress bar may go on while a child asks a question.
    pub fn is_reported(&self) -> bool {
        !self.records.is_empty()
    }

    pub(super) fn messages_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.records.values_mut().chain(&mut self.current).filter_map(|it| it.message.as_mut())
    }

    pub(super) fn clear(&mut self) {
        (self.progress, self.title) = (None, None);
        self.records.clear();
        self.update();
    }

    /// Takes the pairs of OSC 7501. A report with no known state is ignored.
    pub(super) fn report(&mut self, body: &str) {
        if body.len() > MAX_REPORT_BYTES {
            return;
        }
        let pairs = body.split(':').filter_map(|pair| pair.split_once('='));
        let pairs: BTreeMap<_, _> = pairs.map(|(key, value)| (key.trim(), value.trim())).collect();
        let (value, id) = (|key| pairs.get(key).copied(), pairs.get("id").copied().unwrap_or(""));
        let state = match value("state") {
            Some("idle") => Idle,
            Some("working") => Working,
            Some("blocked") => Blocked,
            Some("done") => Done,
            Some("error") => Error,
            Some("clear") if id.is_empty() => return self.clear(),
            Some("clear") => {
                let is_below = |rest: &str| rest.is_empty() || rest.starts_with('/');
                self.records.retain(|other, _| !other.strip_prefix(id).is_some_and(is_below));
                return self.update();
            }
            _ => return,
        };
        let kind = match value("kind").filter(|_| state == Blocked) {
            Some("permission") => Some(BlockedKind::Permission),
            Some("question") => Some(BlockedKind::Question),
            Some("auth") => Some(BlockedKind::Auth),
            _ => None,
        };
        let status = ProgramStatus {
            state,
            kind,
            message: value("msg").and_then(decode).or_else(|| decode(value("title")?)),
            app: value("app")
                .filter(|app| regex!(r"^[\w.+-]{1,32}$").is_match(app))
                .map(Into::into),
            progress: value("progress").and_then(|it| it.parse().ok()).filter(|&it| it <= 100),
        };
        if self.records.len() >= MAX_RECORDS && !self.records.contains_key(id) {
            let spare = self.records.iter().find(|(id, it)| !id.is_empty() && it.state != Blocked);
            let Some(spare) = spare.map(|(id, _)| id.clone()) else { return };
            self.records.remove(&spare);
        }
        self.records.insert(id.into(), status);
        self.update();
    }

    /// Takes what follows `9;4;`, which is a state and a percentage.
    pub(super) fn note_progress(&mut self, body: &str) {
        let (state, percentage) = body.split_once(';').unwrap_or((body, ""));
        let progress = percentage.parse::<u32>().ok().map(|it| it.min(100) as u8);
        self.progress = match state {
            "0" => self.progress.take().map(|_| plain(Done)),
            "1" => Some(ProgramStatus { progress, ..plain(Working) }),
            "2" => Some(plain(Error)),
            "3" => Some(plain(Working)),
            "4" => Some(plain(Idle)),
            _ => return,
        };
        self.update();
    }

    pub(super) fn note_title(&mut self, old: Option<&str>, new: Option<&str>) {
        let title = new.unwrap_or_default();
        let has_spinner =
            regex!(r"(?:^|\s)[\u{2801}-\u{28ff}◐◓◑◒◴◷◶◵◜◠◝◞◡◟](?:\s|$)").is_match(title);
        self.title = if regex!(r"^\W*Action Required\b").is_match(title) {
            Some(plain(Blocked))
        } else if regex!(r"^✦ |^\W*(?:Working|Thinking)(?:…|\.\.\.)").is_match(title) {
            Some(plain(Working))
        } else if has_spinner {
            // One that is there from the start, and never turns, is only decoration.
            if old.is_some() && old != new { Some(plain(Working)) } else { self.title.take() }
        } else {
            match self.title.take().map(|status| status.state) {
                Some(Working | Blocked) => Some(plain(Done)),
                None => regex!(r"^\W+ Ready\b").is_match(title).then(|| plain(Idle)),
                Some(state) => Some(plain(state)),
            }
        };
        self.update();
    }

    fn update(&mut self) {
        let reported = || self.records.values();
        let hints = || self.title.iter().chain(&self.progress);
        let current = (reported().find(|it| it.state == Blocked))
            .or(self.records.get(""))
            .or(reported().find(|it| it.state == Working))
            .or(reported().next())
            .or(hints().find(|it| matches!(it.state, Blocked | Working)))
            .or(hints().next())
            .cloned();
        let gist = |status: &Option<ProgramStatus>| {
            status.clone().map(|status| ProgramStatus { progress: None, ..status })
        };
        self.changes += u64::from(gist(&current) != gist(&self.current));
        if current.as_ref().is_some_and(|status| matches!(status.state, Working | Blocked)) {
            self.last_working = Some(self.changes);
        }
        self.current = current;
    }
}

#[cfg(test)]
mod tests {
    use crate::{Size, Terminal};

    /// What the program is said to be doing after each OSC.
    fn statuses<const N: usize>(payloads: [&str; N]) -> [String; N] {
        let mut terminal = Terminal::new(Size::default());
        payloads.map(|payload| {
            terminal.feed(&mut format!("\x1b]{payload}\x1b\\").as_str());
            terminal.status().current().map(ToString::to_string).unwrap_or_default()
        })
    }

    #[test]
    fn a_blocked_part_blocks_the_whole_until_it_is_cleared() {
        let seen = statuses([
            "7501;state=working:progress=40",
            "7501;state=blocked:kind=permission:id=a/b:msg=QXBwbHk/Gw",
            "7501;state=clear:id=a/bc",
            "7501;state=unheard-of",
            "7501;state=clear:id=a",
            "7501;state=clear",
        ]);
        let (working, blocked) = ("is working (40%)", r#"needs permission: "Apply? ""#);
        assert_eq!(seen, [working, blocked, blocked, blocked, working, ""]);
    }

    #[test]
    fn progress_and_a_title_speak_for_a_program_that_reports_nothing() {
        let seen = statuses(["9;4;0", "9;4;1;7", "9;a notification", "9;4;0;0"]);
        assert_eq!(seen, ["", "is working (7%)", "is working (7%)", "is done"]);
        let seen =
            statuses(["0;⠋ app", "0;⠙ app", "0;✋ Action Required", "0;app", "7501;state=idle"]);
        assert_eq!(seen, ["", "is working", "is blocked", "is done", "is idle"]);
    }
}

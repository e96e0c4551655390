//! Tells a crash, a hang or a broken terminal from an ordinary end.

mod traceback;

use regex::regex;
use serde::{Deserialize, Serialize};

use crate::media::cast;
use crate::protocol::{HealthReport, Liveness};
use crate::sys;

/// Enough for a long traceback, or one and the redrawing of a screen after it.
const TAIL_BYTES: u64 = 512 << 10;
const MAX_QUOTED: usize = 1000;
/// What a program gets for its own mistakes. Any other signal was sent to it.
const FATAL_SIGNALS: [&str; 7] =
    ["SIGSEGV", "SIGABRT", "SIGBUS", "SIGILL", "SIGFPE", "SIGTRAP", "SIGSYS"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Signal,
    Panic,
    Hang,
    Terminal,
}

#[derive(Debug, Clone, Serialize)]
pub struct Fault {
    pub kind: Kind,
    /// The same each time that one bug shows, as far as can be told.
    pub cause: String,
    /// One line.
    pub summary: String,
    /// What the program printed about it.
    pub report: Option<String>,
}

pub fn judge(seen: &HealthReport) -> Option<Fault> {
    let fault = |kind, cause: String, summary| Fault { kind, cause, summary, report: None };
    let code = match seen.liveness {
        Liveness::Exited(code) => code,
        _ if traceback::may_show_in(&seen.text)
            && let Some(fault) = traceback::find(&last_words(seen), false) =>
        {
            return Some(fault);
        }
        Liveness::Stuck(ms) => {
            let summary = format!("hang: input was left unread for {ms} ms");
            return Some(fault(Kind::Hang, "hang".into(), summary));
        }
        Liveness::Reading | Liveness::Working => return None,
    };
    let printed = last_words(seen);
    let has_failed = code != 0 || traceback::ends_with_rich_report(&printed);
    if let Some(fault) = traceback::find(&printed, has_failed) {
        return Some(fault);
    }
    // From the code, because a sandbox or a wrapping script passes on nothing else.
    let signal = i32::try_from(code - 128).ok().and_then(sys::signal_name);
    if let Some(signal) = signal.filter(|name| FATAL_SIGNALS.contains(name)) {
        let cause = match traceback::last_complaint(&printed) {
            Some(complaint) => format!("{signal}: {complaint}"),
            None => signal.into(),
        };
        let summary = format!("ended by {cause}");
        return Some(fault(Kind::Signal, traceback::without_numbers(&cause), summary));
    }
    (code == 0 && !seen.changes.is_empty()).then(|| {
        let cause = seen.changes.join(", ");
        fault(Kind::Terminal, cause.clone(), format!("the terminal is left broken: {cause}"))
    })
}

/// The causes of the reports that a text quotes.
pub fn causes_in(text: &str) -> Vec<String> {
    let starts =
        regex!(r"thread '|The application panicked|panic: |fatal error: |Exception in thread");
    let reports = starts.find_iter(text).take(MAX_QUOTED).map(|start| &text[start.start()..]);
    reports
        .filter_map(|report| {
            Some(traceback::find(&report[..report.floor_char_boundary(1 << 14)], false)?.cause)
        })
        .collect()
}

/// From the recording, since a report on the alternate screen is gone when the program leaves that.
fn last_words(seen: &HealthReport) -> String {
    traceback::plain(&cast::last_output(&seen.recording, TAIL_BYTES).unwrap_or(seen.text.clone()))
}

//! Tells a crash, a hang or a broken terminal from an ordinary end.

mod displayed;
mod traceback;
mod uncaught;
mod watch;

use regex::regex;
use serde::{Deserialize, Serialize};
use shell_use_media::cast;
use shell_use_protocol::{HealthReport, Liveness};
use shell_use_sys as sys;

pub use self::displayed::InputFolders;
pub use self::traceback::without_numbers;
pub use self::watch::{CrashWatch, ExitAssertions};

/// Enough for a long traceback, or one and the redrawing of a screen after it.
const TAIL_BYTES: u64 = 512 << 10;
const MAX_QUOTED: usize = 1000;
/// What a program gets for its own mistakes. Any other signal was sent to it.
const FATAL_SIGNALS: [&str; 7] =
    ["SIGSEGV", "SIGABRT", "SIGBUS", "SIGILL", "SIGFPE", "SIGTRAP", "SIGSYS"];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    Signal,
    Panic,
    Hang,
    Terminal,
    /// The screen has broken a rule that the explorer was given.
    Rule,
    /// Only read from a run folder that a later release wrote.
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Clone, Serialize)]
pub struct Fault {
    pub kind: FaultKind,
    /// The same each time that one bug shows, as far as can be told.
    pub cause: String,
    /// One line.
    pub summary: String,
    /// What the program printed about it.
    pub report: Option<String>,
}

pub fn detect(health: &HealthReport) -> Option<Fault> {
    let fault = |kind, cause: String, summary| Fault { kind, cause, summary, report: None };
    if !matches!(health.liveness, Liveness::Exited(_))
        && traceback::may_show_in(&health.text)
        && let Some(fault) = traceback::find(&last_output(health), false)
    {
        return Some(fault);
    }
    let code = match health.liveness {
        Liveness::Exited(code) => code,
        Liveness::Stuck(ms) => {
            let summary = format!("hang: input was left unread for {ms} ms");
            return Some(fault(FaultKind::Hang, "hang".into(), summary));
        }
        Liveness::Reading | Liveness::Working => return None,
    };
    detect_in_exit(code, &last_output(health)).or_else(|| {
        let cause = Some(health.changes.join(", ")).filter(|it| code == 0 && !it.is_empty())?;
        let summary = format!("the terminal is left broken: {cause}");
        Some(fault(FaultKind::Terminal, cause, summary))
    })
}

/// A command that succeeds may only have printed an old report, as `cat` of a log does.
fn detect_in_command(code: i64, output: &str) -> Option<Fault> {
    let has_failed = code != 0 || traceback::ends_with_framework_report(output);
    has_failed.then(|| detect_in_exit(code, output)).flatten()
}

fn detect_in_exit(code: i64, printed: &str) -> Option<Fault> {
    let has_failed = code != 0 || traceback::ends_with_framework_report(printed);
    let is_quoted = is_own_failure(code) && ends_with_test_summary(printed);
    if let Some(fault) = traceback::find(printed, has_failed).filter(|_| !is_quoted) {
        return Some(fault);
    }
    let Some(signal) = signal_of(code).filter(|name| FATAL_SIGNALS.contains(name)) else {
        let uncaught = is_own_failure(code).then(|| uncaught::find(printed))?;
        return uncaught
            .map(traceback::to_fault)
            .or_else(|| caught_signal(printed).filter(|_| !is_quoted));
    };
    let cause = match traceback::abort_message(printed) {
        Some(message) => format!("{signal}: {message}"),
        None => signal.into(),
    };
    // Where the allocator notices a corrupted heap is a matter of chance.
    let is_heap = regex!(r"\(\): |double free").is_match(&cause) && !cause.contains("Assertion");
    let (summary, cause) = (format!("ended by {cause}"), traceback::without_numbers(&cause));
    let cause = if is_heap { format!("{signal}: heap corruption") } else { cause };
    Some(Fault { kind: FaultKind::Signal, cause, summary, report: None })
}

/// A program that catches a fatal signal says so, and exits with a failure of its own.
fn caught_signal(printed: &str) -> Option<Fault> {
    let wording = regex!(
        r"(?x) (?i:caught|receiv|\bgot\b|crash|fatal|deadly|kill(ed)?\ by|terminat|died)
               .{0,40}? \b(SIG)?(?<name>SEGV|ABRT|BUS|ILL|FPE)\b
        | (?<SEGV>Segmentation\ fault) | (?<FPE>Floating\ point\ exception)
        | (?<BUS>Bus\ error) | (?<ILL>Illegal\ instruction)
        | (?i:(caught|received|fatal|by)\ signal)\ (?<number>4|6|8|11)\b"
    );
    let mut last_lines = printed.lines().rev().filter(|line| !line.trim().is_empty()).take(6);
    let (line, found) = last_lines.find_map(|line| Some((line, wording.captures(line)?)))?;
    let described = ["SEGV", "FPE", "BUS", "ILL"].into_iter().find(|it| found.name(it).is_some());
    let signal = match described.or(found.name("name").map(|name| name.as_str())) {
        Some(name) => format!("SIG{name}"),
        None => sys::signal_name(found["number"].parse().ok()?)?.into(),
    };
    let (summary, report) = (format!("caught {signal}, and exited"), Some(line.trim().into()));
    Some(Fault { kind: FaultKind::Signal, cause: signal, summary, report })
}

/// A test runner prints the crashes of the code that it checks, and then counts them.
fn ends_with_test_summary(printed: &str) -> bool {
    let summaries = regex!(
        r"^(test result: FAILED\.|FAIL\s+\S+\s+[\d.]+s$|FAILED \((failures|errors)=|=* ?\d+ failed.* in [\d.]+s|\s*Tests:? +\d+ failed|\s*Summary \[.*\d+ failed)"
    );
    printed
        .lines()
        .rev()
        .filter(|line| !line.trim().is_empty())
        .take(12)
        .any(|line| summaries.is_match(line))
}

/// Whether a program chose to fail with this exit code, and was not ended by a signal.
fn is_own_failure(code: i64) -> bool {
    code != 0 && signal_of(code).is_none()
}

/// From the code, because a sandbox or a wrapping script passes on nothing else.
pub fn signal_of(code: i64) -> Option<&'static str> {
    i32::try_from(code - 128).ok().and_then(sys::signal_name)
}

/// The causes of the reports that a text quotes.
pub fn causes_in(text: &str) -> Vec<String> {
    let starts = regex!(
        r"thread '|The application panicked|panic: |fatal error: |Exception in (thread|callback)|Task exception was|Unhandled exception in"
    );
    let reports = starts.find_iter(text).take(MAX_QUOTED).map(|start| &text[start.start()..]);
    reports
        .filter_map(|report| {
            Some(traceback::find(&report[..report.floor_char_boundary(1 << 14)], false)?.cause)
        })
        .collect()
}

/// From the recording, since a report on the alternate screen is gone when the program leaves that.
fn last_output(health: &HealthReport) -> String {
    traceback::strip_escapes(
        &cast::last_output(&health.recording, TAIL_BYTES).unwrap_or(health.text.clone()),
    )
}

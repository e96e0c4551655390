//! Verbs that wait and assert.

use clap::Subcommand;
use shell_use_protocol::{
    CheckHealth, Code, Expect, InputWanted, JobReport, Liveness, Result, TextFound, Timeout, Wait,
    WaitResult,
};

use super::file::FileArgs;
use super::snapshot::{SnapshotArgs, SnapshotResult};
use super::supervise::WaitAnyArgs;
use super::{Context, Outcome};
use crate::spec::Effect::{Other, ReadOnly};
use crate::spec::UsageEntry::Line;
use crate::spec::{McpTool, ResultSpec, Topic, VerbSpec, returns, spec};
use shell_use_testkit::crash;

#[derive(Debug, Clone, Subcommand)]
#[command(defer = true)]
pub enum CheckVerb {
    /// Wait for something to happen
    Wait {
        #[command(subcommand)]
        condition: WaitCondition,
    },
    /// Assert something, retrying until the timeout
    Expect {
        #[command(subcommand)]
        assertion: Assertion,
    },
}

#[derive(Debug, Clone, Subcommand)]
#[allow(clippy::large_enum_variant, reason = "one value for each call, and clap parses into it")]
pub enum WaitCondition {
    #[command(flatten)]
    InSession(Wait),
    /// Until any session finishes a command, needs input or exits
    Any(WaitAnyArgs),
}

#[derive(Debug, Clone, Subcommand)]
pub enum Assertion {
    #[command(flatten)]
    InSession(Expect),
    /// The program has read its input, and has not crashed, hung or left the terminal broken
    NoCrash {
        /// Go on as soon as the program reads again, though its work is not done; for races
        #[arg(long)]
        eager: bool,
        #[command(flatten)]
        timeout: Timeout,
    },
    /// The program has crashed, as the test intends
    Crash(Timeout),
    /// The screen equals __snapshots__/NAME.snap
    Snapshot(SnapshotArgs),
    /// A file exists, or contains the text; needs no session
    File(FileArgs),
}

pub const SPECS: &[VerbSpec] = &[
    spec(
        "wait",
        ReadOnly,
        Some(McpTool::Wait),
        Line(Topic::Wait, "wait text T|title T|any|idle|command|input|exit|ready|detach", ""),
    ),
    spec(
        "expect",
        Other,
        Some(McpTool::Expect),
        Line(
            Topic::Assert,
            "expect text|title|output|exit-code|snapshot|file|cursor|mode|no-crash",
            "",
        ),
    ),
];

pub const RESULTS: &[ResultSpec] = &[
    returns::<Option<TextFound>>("wait text"),
    returns::<TextFound>("wait clipboard"),
    returns::<InputWanted>("wait input"),
    returns::<JobReport>("wait any"),
    returns::<Option<TextFound>>("expect text"),
    returns::<SnapshotResult>("expect snapshot"),
];

impl CheckVerb {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        match self {
            Self::Wait { condition: WaitCondition::Any(any) } => any.run(context),
            Self::Wait { condition: WaitCondition::InSession(wait) } => {
                let is_shown = matches!(&wait, Wait::Text(it) if it.search.locator.syntax.regex)
                    || matches!(wait, Wait::Clipboard { .. });
                Ok(match context.send(wait)? {
                    Some(WaitResult::Input(reply)) => Outcome {
                        warning: super::input::doubt(reply.settled, &reply.reason),
                        ..Outcome::data(reply)
                    },
                    Some(WaitResult::Text(found)) => found_text(found, is_shown),
                    None => Outcome::default(),
                })
            }
            Self::Expect { assertion } => match assertion {
                Assertion::InSession(expect) => Ok(context
                    .send(expect)?
                    .map(|found| found_text(found, false))
                    .unwrap_or_default()),
                Assertion::NoCrash { eager, timeout } => {
                    no_crash(context, CheckHealth { eager, timeout })
                }
                Assertion::Crash(timeout) => {
                    let crashes = context.crashes.clone().unwrap_or_default();
                    crashes.expect(&mut context.client, &context.caller, timeout).map(Outcome::from)
                }
                Assertion::Snapshot(snapshot) => snapshot.run(context),
                Assertion::File(file) => file.run(context),
            },
        }
    }
}

/// What a plain text matches is no news, so only a regular expression's match `is_shown`.
fn found_text(found: TextFound, is_shown: bool) -> Outcome {
    let plain = if is_shown { found.r#match.text.clone() } else { String::new() };
    Outcome { plain_omits_status: true, ..Outcome::data(found).with_plain(plain) }
}

/// The check that the explorer makes after each action.
fn no_crash(context: &mut Context, check: CheckHealth) -> Result<Outcome> {
    let report = context.send(check)?;
    let Some(fault) = crash::detect(&report) else { return Ok(Outcome::default()) };
    let crashes = context.crashes.clone().unwrap_or_default();
    let has_failed = matches!(report.liveness, Liveness::Exited(code) if code != 0);
    if !has_failed && crashes.is_only_displayed(&mut context.client, &context.caller, &fault)? {
        return Ok(Outcome::default());
    }
    Err(Code::Crashed.error(&fault.summary).with_report(fault).with_screen(report.text))
}

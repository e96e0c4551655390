//! A test that a model wrote. Only inputs and checks of the screen get through, and the file that is
//! kept is written anew from those, so none of the model's text is ever run as it stands.

use std::path::Path;

use clap::{Args, Command, Subcommand};
use shell_use_protocol::{Error, Expect, Result, Timeout, Wait, quote};
use shell_use_testkit::Location;

use super::intent::InputIntent;
use crate::frontends::explore::action::Action;
use crate::frontends::explore::finding_script;
use crate::frontends::explore::run::ExploreRun;
use crate::frontends::script::{self, Script};
use crate::verbs::check::{Assertion, CheckVerb, WaitCondition};
use crate::verbs::{Globals, Invocation, Verb};
use shell_use_support::words;

const MAX_STEPS: usize = 300;
const MAX_MISTAKES: usize = 10;
const MAX_TIMEOUT_MS: u64 = 10_000;
const INPUTS: [&str; 6] = ["press", "type", "submit", "paste", "mouse", "resize"];
const WAITS: [&str; 5] = ["text", "title", "idle", "input", "exit"];
const EXPECTATIONS: [&str; 4] = ["text", "title", "exit-code", "no-crash"];
/// The options of `mouse` that an action keeps, and `--wait`, which each action does anyway.
const MOUSE_OPTIONS: [&str; 3] = ["--on-text", "--button", "--wait"];

#[derive(Debug, Clone)]
pub enum TestStep {
    Input(InputIntent),
    /// A `wait` or an `expect`, and its line.
    Check(Box<CheckVerb>, String),
}

impl TestStep {
    pub fn line(&self) -> String {
        match self {
            Self::Input(intent) => intent.line(),
            Self::Check(_, line) => line.clone(),
        }
    }
}

/// A check with no timeout of its own gets `timeout_ms`.
pub fn parse(text: &str, timeout_ms: u64) -> Result<Vec<TestStep>> {
    let (mut steps, mut mistakes) = (Vec::new(), Vec::new());
    for (number, line) in (1..).zip(text.lines()) {
        match steps_of(number, line, timeout_ms) {
            Ok(more) => steps.extend(more),
            Err(error) => mistakes.push(error),
        }
        if steps.len() > MAX_STEPS {
            return Err(Error::usage(format!("a test has at most {MAX_STEPS} steps")));
        }
    }
    if steps.is_empty() && mistakes.is_empty() {
        return Err(Error::usage("the script has no step"));
    }
    mistakes.into_iter().take(MAX_MISTAKES).reduce(script::join_errors).map_or(Ok(steps), Err)
}

fn grammar() -> Command {
    Globals::augment_args(Verb::augment_subcommands(Command::new("shell-use")))
}

fn steps_of(number: usize, line: &str, timeout_ms: u64) -> Result<Vec<TestStep>> {
    let file = Path::new("script");
    let with_line = |error| Location { file: file.into(), line: number }.prefix(error);
    let words = words::split(line).map_err(with_line)?;
    if words.is_empty() {
        return Ok(Vec::new());
    }
    // First, because parsing a `batch` line would read its file.
    check_verb(&words).map_err(with_line)?;
    Script::from_lines(file, &[(number, line.into())], grammar)?;
    allowed_steps(words, timeout_ms).map_err(with_line)
}

fn check_verb(words: &[String]) -> Result<()> {
    let (verb, second) = (words[0].as_str(), words.get(1).map_or("", String::as_str));
    let (what, allowed) = match verb {
        _ if INPUTS.contains(&verb) => return Ok(()),
        "wait" if WAITS.contains(&second) => return Ok(()),
        "expect" if EXPECTATIONS.contains(&second) => return Ok(()),
        "wait" => (format!("wait {second}"), WAITS.join(", ")),
        "expect" => (format!("expect {second}"), EXPECTATIONS.join(", ")),
        _ => (verb.into(), format!("{}, wait, expect", INPUTS.join(", "))),
    };
    Err(Error::usage(format!("{} is not allowed; there are only: {allowed}", quote(&what))))
}

fn allowed_steps(mut words: Vec<String>, timeout_ms: u64) -> Result<Vec<TestStep>> {
    let matches =
        Invocation::match_quickly(&words).ok_or(Error::usage("the line does not parse"))?;
    let Invocation { globals, verb } =
        Invocation::of(matches).map_err(|e| Error::usage(e.to_string()))?;
    if globals.session.is_some() || globals.project.is_some() || globals.verbose || globals.json {
        return Err(Error::usage("--session, --verbose and --json are not allowed"));
    }
    if let Verb::Input(input) = verb {
        let mut options = words.iter().filter(|word| words[0] == "mouse" && word.starts_with('-'));
        let is_kept = |word: &str| MOUSE_OPTIONS.contains(&word.split('=').next().unwrap_or(word));
        if let Some(option) = options.find(|option| !is_kept(option)) {
            return Err(Error::usage(format!("{} is not allowed with mouse", quote(option))));
        }
        return Ok(InputIntent::all_of(input)?.into_iter().map(TestStep::Input).collect());
    }
    let not_allowed = || Error::usage("this verb is not allowed");
    let Verb::Check(mut check) = verb else { return Err(not_allowed()) };
    match &mut timeout_of(&mut check).ok_or_else(not_allowed)?.timeout {
        Some(..=MAX_TIMEOUT_MS) => {}
        Some(_) => return Err(Error::usage(format!("--timeout is at most {MAX_TIMEOUT_MS}"))),
        unset => {
            *unset = Some(timeout_ms);
            words.insert(2, format!("--timeout={timeout_ms}"));
        }
    }
    Ok(vec![TestStep::Check(check.into(), words::join(&words))])
}

/// `None` for a check that a model may not use.
fn timeout_of(check: &mut CheckVerb) -> Option<&mut Timeout> {
    match check {
        CheckVerb::Wait { condition: WaitCondition::Any(_) } => None,
        CheckVerb::Wait { condition: WaitCondition::InSession(condition) } => match condition {
            Wait::Text(text) => Some(&mut text.timeout),
            Wait::Title(title) => Some(&mut title.timeout),
            Wait::Idle { timeout, .. } | Wait::Input(timeout) | Wait::Exit(timeout) => {
                Some(timeout)
            }
            _ => None,
        },
        CheckVerb::Expect { assertion } => match assertion {
            Assertion::InSession(Expect::Text { condition, .. }) => Some(&mut condition.timeout),
            Assertion::InSession(Expect::Title(title)) => Some(&mut title.timeout),
            Assertion::InSession(Expect::ExitCode { timeout, .. }) => Some(timeout),
            Assertion::NoCrash { timeout, .. } => Some(timeout),
            _ => None,
        },
    }
}

/// The file, for a folder inside the run's.
pub fn file(name: &str, steps: &[TestStep], run: &ExploreRun) -> String {
    let mut lines = vec!["# A model wrote these steps, so what they expect may be wrong.".into()];
    lines.extend(finding_script::opening(name, &run.settings, &run.path));
    for step in steps {
        lines.push(step.line());
        lines.extend(matches!(step, TestStep::Input(_)).then(|| finding_script::CHECK.into()));
    }
    lines.join("\n") + "\n"
}

pub fn with_probe(file: &str) -> String {
    format!(
        "{file}# A hang shows only at a further input.\n{}\n{}\n",
        Action::probe().line(),
        finding_script::CHECK
    )
}

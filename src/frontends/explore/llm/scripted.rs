//! `llm-script`: the model reads the source and writes tests, each of which gets a launch.

use std::collections::{HashMap, VecDeque};

use clap::Subcommand;

use super::conversation::Conversation;
use super::test_script::{self, Step};
use super::view;
use crate::frontends::explore::app::{App, has_ended};
use crate::frontends::explore::record::{Test, TestStatus};
use crate::frontends::explore::run::Run;
use crate::frontends::explore::screen::Screen;
use crate::frontends::explore::strategy::{Next, Strategy};
use crate::frontends::tools;
use crate::protocol::{Code, Error, ErrorKind, HealthReport, Result};
use crate::support::text;
use crate::verbs::crash::{Fault, Kind};

const PROMPT: &str = include_str!("prompts/script.md");
/// How often one test goes back to be repaired.
const MAX_REPAIRS: u32 = 3;
const MAX_NAME_CHARS: usize = 100;
const MAX_PROBLEM_BYTES: usize = 1000;

#[derive(Subcommand)]
#[command(rename_all = "snake_case")]
enum Writing {
    /// Run a test in a fresh launch of the app and keep it. Returns how it went
    WriteTest {
        /// What it tests, in a few words
        name: String,
        /// Its steps, one a line
        script: String,
    },
    /// Say that there is nothing more worth testing
    Finish {
        /// What the tests cover and showed, in a sentence or two
        summary: String,
    },
}

/// The test that has the launch.
struct Running {
    number: usize,
    file: String,
    steps: VecDeque<Step>,
    /// The step that failed, and why.
    problem: Option<String>,
}

pub struct LlmScript<'a> {
    run: &'a Run,
    talk: Conversation<'a>,
    /// The first launch has no test, and only gives the model a screen to start from.
    has_seen_app: bool,
    running: Option<Running>,
    /// How often each test that is not yet repaired has been sent back.
    repairs: HashMap<String, u32>,
    written: Vec<String>,
    is_done: bool,
}

impl<'a> LlmScript<'a> {
    pub fn new(run: &'a Run, job: u64) -> Self {
        let talk = Conversation::of_job(run, job, PROMPT, tools::from_grammar::<Writing>());
        let (repairs, written) = Default::default();
        Self { run, talk, has_seen_app: false, running: None, repairs, written, is_done: false }
    }

    /// The inner error is for the model.
    fn begin(&mut self, call: Result<Writing>) -> Result<Result<()>> {
        match call {
            Ok(Writing::WriteTest { name, script }) => self.accept(&name, &script),
            Ok(Writing::Finish { .. }) if self.written.is_empty() => {
                Ok(Err(Error::usage("no test has run yet")))
            }
            Ok(Writing::Finish { summary }) => {
                self.talk.guide().conclude(&summary, false);
                self.is_done = true;
                Ok(Ok(()))
            }
            Err(error) => Ok(Err(error)),
        }
    }

    fn accept(&mut self, name: &str, script: &str) -> Result<Result<()>> {
        let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
        let name: String = text::one_line(&name).chars().take(MAX_NAME_CHARS).collect();
        let name = if name.is_empty() { "unnamed".into() } else { name };
        let repairs = self.repairs.remove(&name).unwrap_or(0);
        let given_up = || Error::usage("this test is given up; go on with another");
        if repairs > MAX_REPAIRS {
            self.repairs.insert(name, repairs);
            return Ok(Err(given_up()));
        }
        let mut test = Test { name: name.clone(), repairs, ..Test::default() };
        match test_script::parse(script, self.run.settings.hang_ms) {
            Ok(steps) => {
                let file = test_script::file(&name, &steps, self.run);
                let number = self.run.note_test(test)?;
                self.run.write_test(number, &file)?;
                self.running = Some(Running { number, file, steps: steps.into(), problem: None });
                self.written.push(name);
                self.talk.note_progress();
                Ok(Ok(()))
            }
            Err(error) => {
                test.status = TestStatus::Rejected;
                test.problem = Some(text::clipped(&error.message, MAX_PROBLEM_BYTES));
                self.run.note_test(test)?;
                self.repairs.insert(name, repairs + 1);
                let advice = match repairs < MAX_REPAIRS {
                    true => "Nothing was run. Repair it, and send it again under its name.".into(),
                    false => given_up().message,
                };
                Ok(Err(crate::frontends::script::join_errors(error, Error::usage(advice))))
            }
        }
    }
}

impl Running {
    /// An error that is not the test's own ends the run.
    fn step(&mut self, seen: &HealthReport, app: &mut App) -> Result<Next> {
        let Some(step) = self.steps.pop_front().filter(|_| self.problem.is_none()) else {
            return Ok(Next::End);
        };
        let next = match &step {
            Step::Input(_) if has_ended(seen) => Err(Code::NotMet.error("the app has ended")),
            Step::Input(intent) => intent.resolve(seen, app).map(Next::Act),
            Step::Check(words) => app.call(words).map(|_| Next::Look),
        };
        next.or_else(|error| match error.kind() {
            ErrorKind::Assertion | ErrorKind::Usage => {
                let problem = format!("{}: {}", step.line(), error.message);
                self.problem = Some(text::clipped(&problem, MAX_PROBLEM_BYTES));
                Ok(Next::End)
            }
            _ => Err(error),
        })
    }
}

impl Strategy for LlmScript<'_> {
    fn prepare(&mut self) -> Result<bool> {
        while self.has_seen_app && self.running.is_none() && !self.is_done {
            match self.talk.next_call() {
                Some(call) => {
                    if let Err(error) = self.begin(call)? {
                        self.talk.answer(Err(error));
                    }
                }
                None => self.is_done = !self.talk.ask(),
            }
        }
        Ok(!self.is_done)
    }

    fn next(&mut self, screen: &Screen, app: &mut App) -> Result<Next> {
        if !std::mem::replace(&mut self.has_seen_app, true) {
            self.talk.tell(format!("Each test starts here.\n{}", view::screen(&screen.seen)));
            self.talk.guide().project.iter().for_each(|source| self.talk.tell(view::files(source)));
        }
        self.running.as_mut().map_or(Ok(Next::End), |test| test.step(&screen.seen, app))
    }

    fn ended(
        &mut self,
        launch: u64,
        seen: &HealthReport,
        fault: Option<&Fault>,
        app: &mut App,
    ) -> Result<()> {
        let Some(mut test) = self.running.take() else { return Ok(()) };
        // A test may go on to check how the app has quit.
        while fault.is_none() && has_ended(seen) && !matches!(test.step(seen, app)?, Next::End) {}
        let (status, problem) = match (fault, test.problem) {
            (Some(fault), _) => (TestStatus::Fault, Some(fault.summary.clone())),
            (None, Some(problem)) => (TestStatus::Failed, Some(problem)),
            (None, None) if test.steps.is_empty() => (TestStatus::Passed, None),
            (None, None) => (TestStatus::Unfinished, None),
        };
        let verdict = match (status, &problem) {
            (TestStatus::Fault, _) => "The test found a bug, which is recorded.".into(),
            (_, Some(problem)) => format!("The test failed at {problem}"),
            _ => "The test passed.".into(),
        };
        let (ending, written) = (view::ending(seen, fault), self.written.join("; "));
        let written = text::clipped(&written, MAX_PROBLEM_BYTES);
        self.talk.answer(Ok(format!("{verdict}\n{ending}\nYour tests so far: {written}")));
        // Or the kept test might pass, if it was the job's own input that showed the hang.
        if fault.is_some_and(|fault| fault.kind == Kind::Hang) && test.steps.is_empty() {
            self.run.write_test(test.number, &test_script::with_probe(&test.file))?;
        }
        self.run.end_test(test.number, launch, status, problem)
    }
}

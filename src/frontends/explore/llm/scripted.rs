//! `llm-script`: the model reads the source and writes tests, each of which gets a launch.

use std::collections::{HashMap, VecDeque};

use clap::Subcommand;
use shell_use_protocol::{Code, Error, ErrorKind, HealthReport, Result};
use shell_use_support::text;

use super::conversation::Conversation;
use super::test_script::{self, TestStep};
use super::view;
use crate::frontends::explore::app::{App, has_ended};
use crate::frontends::explore::record::{ModelTest, TestStatus};
use crate::frontends::explore::run::ExploreRun;
use crate::frontends::explore::screen::AppScreen;
use crate::frontends::explore::strategy::{Next, Strategy};
use crate::frontends::tools;
use shell_use_testkit::crash::{Fault, FaultKind};

const PROMPT: &str = include_str!("prompts/script.md");
/// How often one test goes back to be repaired.
const MAX_REPAIRS: u32 = 3;
const MAX_NAME_CHARS: usize = 100;
const MAX_PROBLEM_BYTES: usize = 1000;

#[derive(Subcommand)]
#[command(rename_all = "snake_case")]
enum ScriptVerb {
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
struct RunningTest {
    number: usize,
    file: String,
    steps: VecDeque<TestStep>,
    /// The step that failed, and why.
    problem: Option<String>,
}

pub struct LlmScript<'a> {
    run: &'a ExploreRun,
    chat: Conversation<'a>,
    /// The first launch has no test, and only gives the model a screen to start from.
    has_seen_app: bool,
    running: Option<RunningTest>,
    /// How often each test that is not yet repaired has been sent back.
    repairs: HashMap<String, u32>,
    written: Vec<String>,
    is_done: bool,
}

impl<'a> LlmScript<'a> {
    pub fn new(run: &'a ExploreRun, job: u64) -> Self {
        let chat = Conversation::of_job(run, job, PROMPT, tools::from_grammar::<ScriptVerb>());
        let (repairs, written) = Default::default();
        Self { run, chat, has_seen_app: false, running: None, repairs, written, is_done: false }
    }

    /// The inner error is for the model.
    fn begin(&mut self, call: Result<ScriptVerb>) -> Result<Result<()>> {
        match call {
            Ok(ScriptVerb::WriteTest { name, script }) => self.accept(&name, &script),
            Ok(ScriptVerb::Finish { .. }) if self.written.is_empty() => {
                Ok(Err(Error::usage("no test has run yet")))
            }
            Ok(ScriptVerb::Finish { summary }) => {
                self.chat.llm().conclude(&summary, false);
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
        let mut test = ModelTest { name: name.clone(), repairs, ..ModelTest::default() };
        match test_script::parse(script, self.run.settings.hang_ms) {
            Ok(steps) => {
                let file = test_script::file(&name, &steps, self.run);
                let number = self.run.record_test(test)?;
                self.run.write_test(number, &file)?;
                self.running =
                    Some(RunningTest { number, file, steps: steps.into(), problem: None });
                self.written.push(name);
                self.chat.mark_progress();
                Ok(Ok(()))
            }
            Err(error) => {
                test.status = TestStatus::Rejected;
                test.problem = Some(text::truncate_middle(&error.message, MAX_PROBLEM_BYTES));
                self.run.record_test(test)?;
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

impl RunningTest {
    /// An error that is not the test's own ends the run.
    fn step(&mut self, health: &HealthReport, app: &mut App) -> Result<Next> {
        let Some(step) = self.steps.pop_front().filter(|_| self.problem.is_none()) else {
            return Ok(Next::End);
        };
        let next = match &step {
            TestStep::Input(_) if has_ended(health) => {
                Err(Code::ProgramExited.error("the app has ended"))
            }
            TestStep::Input(intent) => intent.resolve(health, app).map(Next::Act),
            TestStep::Check(check, _) => check.clone().run(&mut app.context).map(|_| Next::Recheck),
        };
        next.or_else(|error| match error.kind() {
            ErrorKind::Assertion | ErrorKind::Usage => {
                let problem = format!("{}: {}", step.line(), error.message);
                self.problem = Some(text::truncate_middle(&problem, MAX_PROBLEM_BYTES));
                Ok(Next::End)
            }
            _ => Err(error),
        })
    }
}

impl Strategy for LlmScript<'_> {
    fn prepare(&mut self) -> Result<bool> {
        while self.has_seen_app && self.running.is_none() && !self.is_done {
            match self.chat.next_call() {
                Some(call) => {
                    if let Err(error) = self.begin(call)? {
                        self.chat.answer(Err(error));
                    }
                }
                None => self.is_done = !self.chat.ask(),
            }
        }
        Ok(!self.is_done)
    }

    fn next(&mut self, screen: &AppScreen, app: &mut App) -> Result<Next> {
        if !std::mem::replace(&mut self.has_seen_app, true) {
            self.chat.add_note(format!("Each test starts here.\n{}", view::screen(&screen.health)));
            self.chat
                .llm()
                .project
                .iter()
                .for_each(|source| self.chat.add_note(view::files(source)));
        }
        self.running.as_mut().map_or(Ok(Next::End), |test| test.step(&screen.health, app))
    }

    fn ended(
        &mut self,
        launch: u64,
        health: &HealthReport,
        fault: Option<&Fault>,
        app: &mut App,
    ) -> Result<()> {
        let Some(mut test) = self.running.take() else { return Ok(()) };
        // A test may go on to check how the app has quit.
        while fault.is_none() && has_ended(health) && !matches!(test.step(health, app)?, Next::End)
        {
        }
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
        let (ending, written) = (view::ending(health, fault), self.written.join("; "));
        let written = text::truncate_middle(&written, MAX_PROBLEM_BYTES);
        self.chat.answer(Ok(format!("{verdict}\n{ending}\nYour tests so far: {written}")));
        // Or the kept test might pass, if it was the job's own input that showed the hang.
        if fault.is_some_and(|fault| fault.kind == FaultKind::Hang) && test.steps.is_empty() {
            self.run.write_test(test.number, &test_script::with_probe(&test.file))?;
        }
        self.run.end_test(test.number, launch, status, problem)
    }
}

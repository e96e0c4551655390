//! `llm-guided`: the model sees each screen and chooses the next actions.

use std::collections::VecDeque;

use clap::Subcommand;
use shell_use_protocol::{Error, HealthReport, Result};

use super::conversation::Conversation;
use super::intent::{self, InputIntent};
use super::view;
use crate::frontends::explore::app::App;
use crate::frontends::explore::run::ExploreRun;
use crate::frontends::explore::screen::AppScreen;
use crate::frontends::explore::strategy::{Next, Strategy};
use crate::frontends::tools;
use crate::verbs::input::InputVerb;
use shell_use_testkit::crash::Fault;

const PROMPT: &str = include_str!("prompts/guided.md");

#[derive(Subcommand)]
enum ControlVerb {
    /// See the screen again, if the app was still busy
    Look,
    /// Close the app and start it afresh
    Restart,
    /// End the exploration
    Finish {
        /// What you did and saw, in a sentence or two
        summary: String,
        /// You were given a goal, and the screen has shown that it is reached
        #[arg(long)]
        goal_reached: bool,
    },
}

#[derive(Subcommand)]
enum GuidedVerb {
    #[command(flatten)]
    Input(InputVerb),
    #[command(flatten)]
    Control(ControlVerb),
}

pub struct LlmGuided<'a> {
    chat: Conversation<'a>,
    /// What is left of the current call.
    intents: Option<VecDeque<InputIntent>>,
    /// The model has not been shown this launch.
    is_new_launch: bool,
    has_acted: bool,
    is_done: bool,
}

impl<'a> LlmGuided<'a> {
    pub fn new(run: &'a ExploreRun, job: u64) -> Self {
        let tools =
            intent::tools().into_iter().chain(tools::from_grammar::<ControlVerb>()).collect();
        let chat = Conversation::of_job(run, job, PROMPT, tools);
        Self { chat, intents: None, is_new_launch: true, has_acted: false, is_done: false }
    }

    /// Starts on a call. Returns what the job is to do first, if anything.
    fn begin(&mut self, call: GuidedVerb) -> Result<Option<Next>> {
        let control = match call {
            GuidedVerb::Control(control) => control,
            GuidedVerb::Input(input) => {
                self.intents = Some(InputIntent::all_of(input)?.into());
                return Ok(None);
            }
        };
        match control {
            ControlVerb::Look => self.intents = Some(VecDeque::new()),
            ControlVerb::Restart => {
                self.intents = Some(VecDeque::new());
                return Ok(Some(Next::End));
            }
            ControlVerb::Finish { .. } if !self.has_acted => {
                return Err(Error::usage("you have not sent the app any input yet"));
            }
            ControlVerb::Finish { summary, goal_reached } => {
                self.chat.llm().conclude(&summary, goal_reached);
                self.is_done = true;
                return Ok(Some(Next::End));
            }
        }
        Ok(Some(Next::Recheck))
    }

    /// `None` once the current call has been answered.
    fn step(&mut self, health: &HealthReport, app: &mut App) -> Result<Option<Next>> {
        let Some(intent) = self.intents.as_mut().and_then(VecDeque::pop_front) else {
            self.intents = None;
            self.chat.answer(Ok(view::screen(health)));
            return Ok(None);
        };
        let action = intent.resolve(health, app).map_err(|e| e.with_screen(health.text.clone()))?;
        self.has_acted = true;
        self.chat.mark_progress();
        Ok(Some(Next::Act(action)))
    }

    fn ask(&mut self, health: &HealthReport) -> Next {
        if std::mem::take(&mut self.is_new_launch) {
            self.chat.add_note(format!("The app has started.\n{}", view::screen(health)));
        }
        self.is_done = !self.chat.ask();
        // The app may have changed, or ended, while the model thought.
        if self.is_done { Next::End } else { Next::Recheck }
    }
}

impl Strategy for LlmGuided<'_> {
    fn prepare(&mut self) -> Result<bool> {
        Ok(!self.is_done)
    }

    fn next(&mut self, screen: &AppScreen, app: &mut App) -> Result<Next> {
        while !self.is_done {
            let next = match self.intents {
                Some(_) => self.step(&screen.health, app),
                None => match self.chat.next_call() {
                    Some(call) => call.and_then(|call| self.begin(call)),
                    None => return Ok(self.ask(&screen.health)),
                },
            };
            match next {
                Ok(Some(next)) => return Ok(next),
                Ok(None) => {}
                Err(error) => {
                    self.intents = None;
                    self.chat.answer(Err(error));
                    // They were meant for the screen that this one would have led to.
                    self.chat.skip_calls("an earlier call failed");
                }
            }
        }
        Ok(Next::End)
    }

    fn ended(
        &mut self,
        _: u64,
        health: &HealthReport,
        fault: Option<&Fault>,
        _: &mut App,
    ) -> Result<()> {
        let mut ending = view::ending(health, fault);
        ending.extend(fault.map(|_| "\nThat is recorded as a finding, so do not repeat it."));
        match self.intents.take() {
            Some(_) => self.chat.answer(Ok(ending)),
            None => self.chat.add_note(ending + "\n"),
        }
        self.chat.skip_calls("the app has ended");
        self.is_new_launch = true;
        Ok(())
    }
}

//! `llm-guided`: the model sees each screen and chooses the next actions.

use std::collections::VecDeque;

use clap::Subcommand;

use super::conversation::Conversation;
use super::intent::{self, Intent};
use super::view;
use crate::frontends::explore::app::App;
use crate::frontends::explore::run::Run;
use crate::frontends::explore::screen::Screen;
use crate::frontends::explore::strategy::{Next, Strategy};
use crate::frontends::tools;
use crate::protocol::{Error, HealthReport, Result};
use crate::verbs::crash::Fault;
use crate::verbs::input::InputVerb;

const PROMPT: &str = include_str!("prompts/guided.md");

#[derive(Subcommand)]
enum Control {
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
    Control(Control),
}

pub struct LlmGuided<'a> {
    talk: Conversation<'a>,
    /// What is left of the call in hand.
    intents: Option<VecDeque<Intent>>,
    /// The model has not been shown this launch.
    is_new_launch: bool,
    has_acted: bool,
    is_done: bool,
}

impl<'a> LlmGuided<'a> {
    pub fn new(run: &'a Run, job: u64) -> Self {
        let tools = intent::tools().into_iter().chain(tools::from_grammar::<Control>()).collect();
        let talk = Conversation::of_job(run, job, PROMPT, tools);
        Self { talk, intents: None, is_new_launch: true, has_acted: false, is_done: false }
    }

    /// Takes a call in hand. Returns what the job is to do first, if anything.
    fn begin(&mut self, call: GuidedVerb) -> Result<Option<Next>> {
        let control = match call {
            GuidedVerb::Control(control) => control,
            GuidedVerb::Input(input) => {
                self.intents = Some(Intent::all_of(input)?.into());
                return Ok(None);
            }
        };
        match control {
            Control::Look => self.intents = Some(VecDeque::new()),
            Control::Restart => {
                self.intents = Some(VecDeque::new());
                return Ok(Some(Next::End));
            }
            Control::Finish { .. } if !self.has_acted => {
                return Err(Error::usage("you have not sent the app any input yet"));
            }
            Control::Finish { summary, goal_reached } => {
                self.talk.guide().conclude(&summary, goal_reached);
                self.is_done = true;
                return Ok(Some(Next::End));
            }
        }
        Ok(Some(Next::Look))
    }

    /// `None` once the call in hand has been answered.
    fn step(&mut self, seen: &HealthReport, app: &mut App) -> Result<Option<Next>> {
        let Some(intent) = self.intents.as_mut().and_then(VecDeque::pop_front) else {
            self.intents = None;
            self.talk.answer(Ok(view::screen(seen)));
            return Ok(None);
        };
        let action = intent.resolve(seen, app).map_err(|e| e.with_screen(seen.text.clone()))?;
        self.has_acted = true;
        self.talk.note_progress();
        Ok(Some(Next::Act(action)))
    }

    fn ask(&mut self, seen: &HealthReport) -> Next {
        if std::mem::take(&mut self.is_new_launch) {
            self.talk.tell(format!("The app has started.\n{}", view::screen(seen)));
        }
        self.is_done = !self.talk.ask();
        // The app may have changed, or ended, while the model thought.
        if self.is_done { Next::End } else { Next::Look }
    }
}

impl Strategy for LlmGuided<'_> {
    fn prepare(&mut self) -> Result<bool> {
        Ok(!self.is_done)
    }

    fn next(&mut self, screen: &Screen, app: &mut App) -> Result<Next> {
        while !self.is_done {
            let next = match self.intents {
                Some(_) => self.step(&screen.seen, app),
                None => match self.talk.next_call() {
                    Some(call) => call.and_then(|call| self.begin(call)),
                    None => return Ok(self.ask(&screen.seen)),
                },
            };
            match next {
                Ok(Some(next)) => return Ok(next),
                Ok(None) => {}
                Err(error) => {
                    self.intents = None;
                    self.talk.answer(Err(error));
                    // They were meant for the screen that this one would have led to.
                    self.talk.skip_calls("an earlier call failed");
                }
            }
        }
        Ok(Next::End)
    }

    fn ended(
        &mut self,
        _: u64,
        seen: &HealthReport,
        fault: Option<&Fault>,
        _: &mut App,
    ) -> Result<()> {
        let mut ending = view::ending(seen, fault);
        ending.extend(fault.map(|_| "\nThat is recorded as a finding, so do not repeat it."));
        match self.intents.take() {
            Some(_) => self.talk.answer(Ok(ending)),
            None => self.talk.tell(ending + "\n"),
        }
        self.talk.skip_calls("the app has ended");
        self.is_new_launch = true;
        Ok(())
    }
}

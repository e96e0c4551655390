//! One copy of the app, launched again and again until the budget is spent.

use std::time::Instant;

use fastrand::Rng;
use regex::regex;
use shell_use_protocol::{Code, Error, HealthReport, Liveness, Result};

use super::action::{Action, Channel};
use super::app::{App, WaitPolicy, has_ended};
use super::config::StrategyKind;
use super::findings::Occurrence;
use super::llm::{LlmGuided, LlmScript};
use super::record::Pace;
use super::reproduce::investigate;
use super::run::{ActiveLaunch, ExploreRun, Sighting};
use super::screen::AppScreen;
use super::settings::Budget;
use super::strategy::{Guided, Next, Random, Strategy};
use super::vocabulary::Vocabulary;
use crate::sandbox::launch::OWN_FAILURE;
use shell_use_testkit::crash::Fault;

/// A launch ends after one of these many actions, which frees the app from a dead end and keeps
/// most faults quick to shrink. The long ones are for faults that take time to build up.
const LAUNCH_LENGTHS: [usize; 8] = [60, 60, 150, 150, 150, 300, 300, 1500];
/// An app that ends this often in a row before it has taken any input is not going to.
const MAX_FALSE_STARTS: usize = 3;

pub struct ExploreJob<'a> {
    run: &'a ExploreRun,
    number: u64,
    app: App,
    strategy: Box<dyn Strategy + 'a>,
    random: Rng,
    /// Each job has its own share of a budget of actions, so that its actions depend on no other.
    actions_left: u64,
    has_read_input: bool,
    vocabulary: Vocabulary,
}

/// The actions of a launch, with the UI state and the recording's clock before each.
#[derive(Default)]
struct Walk {
    actions: Vec<Action>,
    states: Vec<u64>,
    times: Vec<f64>,
}

impl<'a> ExploreJob<'a> {
    pub fn new(run: &'a ExploreRun, number: u64, app: App) -> Self {
        let settings = &run.settings;
        let mut random = Rng::with_seed(settings.seed.wrapping_add(number << 32));
        let actions_left = match settings.budget {
            Budget::Actions(all) => all / settings.jobs + u64::from(number < all % settings.jobs),
            Budget::Time(_) => u64::MAX,
        };
        let seed = random.u64(..);
        let strategy: Box<dyn Strategy> = match settings.strategy {
            StrategyKind::Guided => Box::new(Guided::new(seed, settings.repertoire.clone())),
            StrategyKind::Random => Box::new(Random::new(seed, settings.repertoire.clone())),
            StrategyKind::LlmGuided => Box::new(LlmGuided::new(run, number)),
            StrategyKind::LlmScript => Box::new(LlmScript::new(run, number)),
        };
        let vocabulary = Vocabulary::default();
        Self { run, number, app, strategy, random, actions_left, has_read_input: false, vocabulary }
    }

    pub fn run(mut self) -> Result<()> {
        let explored = self.explore();
        explored.and(self.app.end(None))
    }

    fn has_budget(&self) -> bool {
        self.actions_left > 0 && !self.run.is_over()
    }

    fn explore(&mut self) -> Result<()> {
        let mut false_starts = 0;
        while self.has_budget() && self.strategy.prepare()? {
            let mut launch = self.run.begin_launch(self.number)?;
            self.run.lines.iter().try_for_each(|lines| lines.attach(&mut self.app))?;
            let driven = self.drive(&mut launch).inspect_err(|_| {
                // Such as an interrupt, which closes the session.
                let keep = self.run.end_launch(&launch, self.app.recording.as_deref(), None, None);
                self.app.end(keep.ok().flatten().as_deref()).ok();
            });
            let (screen, walk) = driven?;
            let (health, last_action) = (&screen.health, walk.actions.last().cloned());
            let fault = self.app.detect_fault(health);
            let never_read = !self.has_read_input && matches!(health.liveness, Liveness::Stuck(_));
            let is_false_start = last_action.is_none() && !self.is_live(&screen);
            false_starts = if is_false_start { false_starts + 1 } else { 0 };
            let is_hopeless = never_read
                || is_false_start && fault.as_ref().is_some_and(is_missing_file)
                || fault.is_none() && false_starts == MAX_FALSE_STARTS;
            let claimed = match fault.clone().filter(|_| !is_hopeless) {
                Some(fault) => self.record_fault(fault, walk, health, &launch)?,
                None => None,
            };
            let recording = self.app.recording.as_deref();
            let keep = self.run.end_launch(&launch, recording, Some(health), fault.as_ref())?;
            let notified =
                self.strategy.ended(launch.number, health, fault.as_ref(), &mut self.app);
            if let Some(lines) = &self.run.lines {
                lines.request_exit(&mut self.app, health, last_action.as_ref());
            }
            self.app.end(keep.as_deref()).and(notified)?;
            if is_hopeless {
                return Err(cannot_explore(&screen));
            }
            if let Some(seen) = claimed {
                self.run.clock.paused(|| investigate(&mut self.app, seen, &launch, self.run))?;
            }
            if false_starts >= MAX_FALSE_STARTS {
                return Ok(());
            }
        }
        Ok(())
    }

    fn is_live(&self, screen: &AppScreen) -> bool {
        !has_ended(&screen.health) && self.app.detect_fault(&screen.health).is_none()
    }

    fn see(&mut self, health: HealthReport, action: Option<&Action>) -> AppScreen {
        self.vocabulary.see(&health.text, action);
        AppScreen::new(health, &self.vocabulary)
    }

    fn recheck(&mut self, policy: WaitPolicy) -> Result<AppScreen> {
        let health = self.app.check(policy)?;
        Ok(self.see(health, Some(&Action::Type(String::new()))))
    }

    /// Returns the last screen.
    fn drive(&mut self, launch: &mut ActiveLaunch) -> Result<(AppScreen, Walk)> {
        let (policy, length) = match self.run.settings.strategy.uses_model() {
            // A model needs each screen whole, and ends its launches itself.
            true => (WaitPolicy { eager: false, hang_ms: self.run.settings.hang_ms }, usize::MAX),
            false => (
                WaitPolicy { eager: true, hang_ms: self.run.hang_ms() },
                LAUNCH_LENGTHS[self.random.usize(..LAUNCH_LENGTHS.len())],
            ),
        };
        let health = self.app.launch()?;
        let (mut screen, mut walk) = (self.see(health, None), Walk::default());
        self.run.record_screen(&screen, &mut self.app)?;
        let mut is_live = self.is_live(&screen);
        // What was last done at a screen whose app was reading: the cause, if a hang follows.
        let mut unanswered: Option<(AppScreen, Action)> = None;
        let mut is_ending = false;
        while is_live {
            self.has_read_input |= screen.health.liveness == Liveness::Reading;
            // An app that has not come back may hang, which only a further input can show.
            let may_hang = unanswered.is_some() && walk.actions.len() < length.saturating_add(10);
            let is_over =
                is_ending || !self.has_budget() || (walk.actions.len() >= length && !may_hang);
            let next =
                if is_over { Next::End } else { self.strategy.next(&screen, &mut self.app)? };
            let action = match next {
                Next::Act(action) => action,
                Next::Recheck => {
                    screen = self.recheck(policy)?;
                    is_live = self.is_live(&screen);
                    unanswered.take_if(|_| screen.health.liveness == Liveness::Reading);
                    continue;
                }
                Next::End if may_hang && !is_over && !self.run.is_interrupted() => {
                    is_ending = true;
                    Action::probe()
                }
                Next::End => {
                    screen = self.recheck(WaitPolicy { eager: false, ..policy })?;
                    break;
                }
            };
            launch.acted = Instant::now();
            let (health, was_sent) = self.app.act(&action, policy)?;
            let before = std::mem::replace(&mut screen, self.see(health, Some(&action)));
            is_live = self.is_live(&screen);
            if !was_sent && !is_live {
                break;
            }
            self.actions_left -= 1;
            self.has_read_input |=
                is_live && !before.health.line_mode && action.channel() == Channel::Keyboard;
            self.run.record_action(launch, &before, &action, &screen, &mut self.app)?;
            walk.states.push(before.state);
            walk.times.push(before.health.clock);
            walk.actions.push(action.clone());
            let is_stuck = matches!(screen.health.liveness, Liveness::Stuck(_));
            let (cause, by) = unanswered
                .as_ref()
                .filter(|_| is_stuck)
                .map_or((&before, &action), |(at, by)| (at, by));
            self.strategy.learn(cause, by, is_live.then_some(&screen));
            match (before.health.liveness, screen.health.liveness) {
                (Liveness::Reading, Liveness::Working) => unanswered = Some((before, action)),
                (_, Liveness::Reading) => unanswered = None,
                _ => {}
            }
        }
        Ok((screen, walk))
    }

    /// Returns it if this job is to investigate it.
    fn record_fault(
        &mut self,
        fault: Fault,
        Walk { actions, states, times }: Walk,
        health: &HealthReport,
        launch: &ActiveLaunch,
    ) -> Result<Option<Occurrence>> {
        let pace =
            if self.run.settings.strategy.uses_model() { Pace::Stepwise } else { Pace::Eager };
        let seen = Occurrence { fault, actions, pace, states, times, health: health.clone() };
        let is_claimed =
            self.run.record_fault(&seen, launch, Sighting::Exploring, &mut self.app)?;
        Ok(is_claimed.then_some(seen))
    }
}

/// At the start, that is the sandbox's doing and no bug of the app's.
fn is_missing_file(fault: &Fault) -> bool {
    let words = regex!(
        r"ImportError|NotFound|Cannot find|No such file|ENOENT|Read-only file|EROFS|Permission"
    );
    words.is_match(&fault.summary)
}

fn cannot_explore(screen: &AppScreen) -> Error {
    let error = match screen.health.liveness {
        Liveness::Exited(code) if code == i64::from(OWN_FAILURE) => Code::CannotRun
            .error(format!("the sandbox has failed, or the app exits with status {code} before it takes any input"))
            .with_hint("see the screen for the cause, or try another kind of --sandbox"),
        Liveness::Exited(code) => Code::CannotRun.error(format!("the app exits with status {code} before it takes any input"))
            .with_hint("check its arguments. The app sees only the files that you pass with \
                --input or --mount: `--input .` copies this folder"),
        _ => Error::usage("the app does not read its terminal, so there is nothing to explore")
            .with_hint("if it is only slow, raise --hang-timeout"),
    };
    error.with_screen(screen.health.text.clone())
}

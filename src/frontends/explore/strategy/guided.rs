//! Prefers what the screen advertises and what has led somewhere new, and avoids what just quits.
//!
//! Each step draws a few random actions, adds the screen's own, weighs each by what is known of it,
//! and draws one by weight. Nothing is ever ruled out, since a key may mean another thing later.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use shell_use_protocol::Result;

use super::random::Random;
use super::{Next, Repertoire, Strategy};
use crate::frontends::explore::action::Action;
use crate::frontends::explore::app::App;
use crate::frontends::explore::screen::AppScreen;

const RANDOM_DRAWS: usize = 6;
/// The weights of an untried control and of a step toward one, against 1 for a random action.
const UNTRIED: f64 = 20.0;
const TOWARD_UNTRIED: f64 = 8.0;
/// What a screen's controls weigh together once they have been tried.
const TRIED: f64 = 4.0;
/// How many states are searched for an untried control.
const MAX_SEARCHED: usize = 64;
/// Past this the states are forgotten, as those of an app that never shows one twice may be.
const MAX_STATES: usize = 50_000;
/// What moves or takes a selection, whether or not the screen says so.
const SELECTING: [&str; 5] = ["Enter", "Down", "Right", "Tab", "Space"];

#[derive(Default)]
struct ActionStats {
    tries: u32,
    /// How often it showed a screen that had not been seen.
    new_screens: u32,
    /// How often the app quit or failed.
    ends: u32,
}

#[derive(Default)]
struct StateNode {
    untried: Vec<Action>,
    stats: FxHashMap<Action, ActionStats>,
    /// Where each action last led, if that was elsewhere. In a list, to keep their order.
    edges: Vec<(Action, u64)>,
}

pub struct Guided {
    random: Random,
    screens: FxHashSet<u64>,
    states: FxHashMap<u64, StateNode>,
    /// Of keys and of classes of size, wherever they were sent.
    keys: FxHashMap<Action, ActionStats>,
}

impl Guided {
    pub fn new(seed: u64, repertoire: Repertoire) -> Self {
        let (screens, states, keys) = Default::default();
        Self { random: Random::new(seed, repertoire), screens, states, keys }
    }

    fn visit(&mut self, screen: &AppScreen) {
        self.screens.insert(screen.id);
        self.states.entry(screen.state).or_insert_with(|| StateNode {
            untried: offered(screen, &self.random.repertoire),
            ..StateNode::default()
        });
    }

    /// The first step of the shortest known path to a state with an untried control.
    fn toward_untried(&self, start: u64) -> Option<Action> {
        let first_steps = self.states[&start].edges.iter().map(|(action, to)| (action, *to));
        let (mut queue, mut searched) =
            (VecDeque::from_iter(first_steps), FxHashSet::from_iter([start]));
        while let Some((first, at)) = queue.pop_front().filter(|_| searched.len() < MAX_SEARCHED) {
            let Some(state) = self.states.get(&at).filter(|_| searched.insert(at)) else {
                continue;
            };
            if !state.untried.is_empty() {
                return Some(first.clone());
            }
            queue.extend(state.edges.iter().map(|&(_, to)| (first, to)));
        }
        None
    }

    /// Scales an action's weight by its past results.
    fn factor(&self, state: &StateNode, action: &Action) -> f64 {
        let (here, anywhere) = (state.stats.get(action), self.keys.get(&class_of(action)));
        let novelty = |stats: &ActionStats| {
            (1.0 + 3.0 * f64::from(stats.new_screens)) / f64::from(1 + stats.tries)
        };
        // Where it has been tried here, what it does elsewhere says nothing more.
        let risk =
            here.or(anywhere).map_or(0.0, |stats| f64::from(stats.ends) / f64::from(stats.tries));
        let novelty =
            here.map_or(1.0, novelty).max(0.3) * anywhere.map_or(1.0, novelty).clamp(0.7, 1.5);
        novelty * (1.0 - risk).powi(2).max(if here.is_some() { 0.005 } else { 0.05 })
    }
}

/// An app that dies of one narrow or low terminal dies of most, which would end every launch early.
fn class_of(action: &Action) -> Action {
    let Action::Resize(size) = action else { return action.clone() };
    let class = (if size.cols() < 20 { 2 } else { 80 }, if size.rows() < 8 { 1 } else { 24 });
    Action::Resize(class.try_into().expect("each is within the limits"))
}

fn offered(screen: &AppScreen, repertoire: &Repertoire) -> Vec<Action> {
    let sendable = |action: &Action| match action {
        Action::Press(key) if screen.health.line_mode && key.len() == 1 => {
            Action::Submit(key.clone())
        }
        other => other.clone(),
    };
    let mut actions: Vec<_> =
        screen.controls.iter().map(|control| sendable(&control.action)).collect();
    actions.extend(SELECTING.map(Action::press).into_iter().filter(|_| screen.has_selection));
    actions.retain(|action| repertoire.allows(action));
    let mut distinct = FxHashSet::default();
    actions.retain(|action| action.fits(&screen.health) && distinct.insert(action.clone()));
    actions
}

impl Guided {
    fn choose(&mut self, screen: &AppScreen) -> Result<Action> {
        if self.states.len() > MAX_STATES {
            self.states.clear();
        }
        self.visit(screen);
        let draws = (0..RANDOM_DRAWS).map(|_| Ok((self.random.choose(screen)?, 1.0)));
        let mut options = draws.collect::<Result<Vec<_>>>()?;
        let Random { rng, repertoire } = &mut self.random;
        let word = rng.choice(screen.words()).map(|word| Action::Submit(word.into()));
        let weight = if screen.health.line_mode { 3.0 } else { 0.2 };
        options.extend(word.filter(|word| repertoire.allows(word)).map(|word| (word, weight)));
        let (state, offered) = (&self.states[&screen.state], offered(screen, repertoire));
        for action in &offered {
            let weight = match state.untried.contains(action) {
                true => UNTRIED / state.untried.len() as f64,
                false => TRIED / offered.len() as f64,
            };
            options.push((action.clone(), weight));
        }
        for (action, weight) in &mut options {
            *weight *= self.factor(state, action);
        }
        if state.untried.is_empty() {
            let step =
                self.toward_untried(screen.state).filter(|action| action.fits(&screen.health));
            options.extend(step.map(|action| (action, TOWARD_UNTRIED)));
        }
        let mut left =
            self.random.rng.f64() * options.iter().map(|(_, weight)| weight).sum::<f64>();
        let is_drawn = |(_, weight): &(_, f64)| {
            left -= weight;
            left <= 0.0
        };
        let drawn = options.iter().position(is_drawn).unwrap_or(0);
        Ok(options.swap_remove(drawn).0)
    }
}

impl Strategy for Guided {
    fn next(&mut self, screen: &AppScreen, _: &mut App) -> Result<Next> {
        self.choose(screen).map(Next::Act)
    }

    fn learn(&mut self, before: &AppScreen, action: &Action, after: Option<&AppScreen>) {
        let is_new = after.is_some_and(|after| !self.screens.contains(&after.id));
        after.into_iter().for_each(|after| self.visit(after));
        let state = self.states.entry(before.state).or_default();
        let was_offered = state.untried.extract_if(.., |untried| untried == action).count() > 0;
        let is_key = matches!(action, Action::Press(_) | Action::Resize(_));
        // Texts and points seldom come twice, so only what they ended is worth keeping.
        if !(is_key || was_offered || after.is_none() || state.stats.contains_key(action)) {
            return;
        }
        let anywhere = is_key.then(|| self.keys.entry(class_of(action)).or_default());
        for stats in [state.stats.entry(action.clone()).or_default()].into_iter().chain(anywhere) {
            stats.tries += 1;
            stats.new_screens += u32::from(is_new);
            stats.ends += u32::from(after.is_none());
        }
        state.edges.retain(|(known, _)| known != action);
        state.edges.extend(
            after
                .filter(|after| after.state != before.state)
                .map(|after| (action.clone(), after.state)),
        );
    }
}

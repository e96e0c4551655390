//! Prefers what the screen advertises and what has led somewhere new, and avoids what just quits.
//!
//! Each step draws a few random actions, adds the screen's own, weighs each by what is known of it,
//! and draws one by weight. Nothing is ever ruled out, since a key may mean another thing later.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::random::Random;
use super::{Next, Strategy};
use crate::frontends::explore::action::Action;
use crate::frontends::explore::app::App;
use crate::frontends::explore::screen::Screen;
use crate::protocol::Result;

const RANDOM_DRAWS: usize = 6;
/// The weights of an untried control and of a step toward one, against 1 for a random action.
const UNTRIED: f64 = 20.0;
const TOWARD_UNTRIED: f64 = 8.0;
/// What a screen's controls weigh together once they have been tried.
const TRIED: f64 = 4.0;
/// How many places are searched for an untried control.
const MAX_SEARCHED: usize = 64;
/// Past this the places are forgotten, as those of an app that never shows one twice may be.
const MAX_PLACES: usize = 50_000;
/// What moves or takes a selection, whether or not the screen says so.
const SELECTING: [&str; 5] = ["Enter", "Down", "Right", "Tab", "Space"];

#[derive(Default)]
struct Record {
    tries: u32,
    /// How often it showed a screen that had not been seen.
    news: u32,
    /// How often the app quit or failed.
    ends: u32,
}

#[derive(Default)]
struct Place {
    untried: Vec<Action>,
    records: FxHashMap<Action, Record>,
    /// Where each action last led, if that was elsewhere. In a list, to keep their order.
    ways: Vec<(Action, u64)>,
}

pub struct Guided {
    random: Random,
    screens: FxHashSet<u64>,
    places: FxHashMap<u64, Place>,
    /// Of keys, wherever they were pressed.
    keys: FxHashMap<Action, Record>,
}

impl Guided {
    pub fn new(seed: u64) -> Self {
        let (screens, places, keys) = Default::default();
        Self { random: Random::new(seed), screens, places, keys }
    }

    fn visit(&mut self, screen: &Screen) {
        self.screens.insert(screen.id);
        self.places
            .entry(screen.place)
            .or_insert_with(|| Place { untried: offered(screen), ..Place::default() });
    }

    /// The first step of the shortest known way to a place with an untried control.
    fn toward_untried(&self, start: u64) -> Option<Action> {
        let first_steps = self.places[&start].ways.iter().map(|(action, to)| (action, *to));
        let (mut queue, mut searched) =
            (VecDeque::from_iter(first_steps), FxHashSet::from_iter([start]));
        while let Some((first, at)) = queue.pop_front().filter(|_| searched.len() < MAX_SEARCHED) {
            let Some(place) = self.places.get(&at).filter(|_| searched.insert(at)) else {
                continue;
            };
            if !place.untried.is_empty() {
                return Some(first.clone());
            }
            queue.extend(place.ways.iter().map(|&(_, to)| (first, to)));
        }
        None
    }

    /// What experience makes of an action's weight.
    fn factor(&self, place: &Place, action: &Action) -> f64 {
        let (here, anywhere) = (place.records.get(action), self.keys.get(action));
        let promise =
            |record: &Record| (1.0 + 3.0 * f64::from(record.news)) / f64::from(1 + record.tries);
        // Where it has been tried here, what it does elsewhere says nothing more.
        let risk = here
            .or(anywhere)
            .map_or(0.0, |record| f64::from(record.ends) / f64::from(record.tries));
        let promise =
            here.map_or(1.0, promise).max(0.3) * anywhere.map_or(1.0, promise).clamp(0.7, 1.5);
        promise * (1.0 - risk).powi(2).max(if here.is_some() { 0.005 } else { 0.05 })
    }
}

fn offered(screen: &Screen) -> Vec<Action> {
    let sendable = |action: &Action| match action {
        Action::Press(key) if screen.seen.line_mode && key.len() == 1 => {
            Action::Submit(key.clone())
        }
        other => other.clone(),
    };
    let mut actions: Vec<_> =
        screen.controls.iter().map(|control| sendable(&control.action)).collect();
    actions.extend(SELECTING.map(Action::press).into_iter().filter(|_| screen.has_selection));
    let mut distinct = FxHashSet::default();
    actions.retain(|action| action.fits(&screen.seen) && distinct.insert(action.clone()));
    actions
}

impl Guided {
    fn choose(&mut self, screen: &Screen) -> Action {
        if self.places.len() > MAX_PLACES {
            self.places.clear();
        }
        self.visit(screen);
        let mut options: Vec<_> =
            (0..RANDOM_DRAWS).map(|_| (self.random.choose(screen), 1.0)).collect();
        if let Some(word) = self.random.0.choice(screen.words()) {
            options
                .push((Action::Submit(word.into()), if screen.seen.line_mode { 3.0 } else { 0.2 }));
        }
        let (place, offered) = (&self.places[&screen.place], offered(screen));
        for action in &offered {
            let weight = match place.untried.contains(action) {
                true => UNTRIED / place.untried.len() as f64,
                false => TRIED / offered.len() as f64,
            };
            options.push((action.clone(), weight));
        }
        for (action, weight) in &mut options {
            *weight *= self.factor(place, action);
        }
        if place.untried.is_empty() {
            let way = self.toward_untried(screen.place).filter(|action| action.fits(&screen.seen));
            options.extend(way.map(|action| (action, TOWARD_UNTRIED)));
        }
        let mut left = self.random.0.f64() * options.iter().map(|(_, weight)| weight).sum::<f64>();
        let is_drawn = |(_, weight): &(_, f64)| {
            left -= weight;
            left <= 0.0
        };
        let drawn = options.iter().position(is_drawn).unwrap_or(0);
        options.swap_remove(drawn).0
    }
}

impl Strategy for Guided {
    fn next(&mut self, screen: &Screen, _: &mut App) -> Result<Next> {
        Ok(Next::Act(self.choose(screen)))
    }

    fn learn(&mut self, before: &Screen, action: &Action, after: Option<&Screen>) {
        let is_new = after.is_some_and(|after| !self.screens.contains(&after.id));
        after.into_iter().for_each(|after| self.visit(after));
        let place = self.places.entry(before.place).or_default();
        let was_offered = place.untried.extract_if(.., |untried| untried == action).count() > 0;
        let is_key = matches!(action, Action::Press(_));
        // Texts, points and sizes seldom come twice, so only what they ended is worth keeping.
        if !(is_key || was_offered || after.is_none() || place.records.contains_key(action)) {
            return;
        }
        let anywhere = is_key.then(|| self.keys.entry(action.clone()).or_default());
        for record in [place.records.entry(action.clone()).or_default()].into_iter().chain(anywhere)
        {
            record.tries += 1;
            record.news += u32::from(is_new);
            record.ends += u32::from(after.is_none());
        }
        place.ways.retain(|(known, _)| known != action);
        place.ways.extend(
            after
                .filter(|after| after.place != before.place)
                .map(|after| (action.clone(), after.place)),
        );
    }
}

//! Interface coverage, over all jobs and launches.

use std::collections::{BTreeMap, HashMap};

use super::action::Action;
use super::record::Coverage;
use super::screen::AppScreen;

/// Past these, no more are counted.
const MAX_SCREENS: usize = 1_000_000;
const MAX_CONTROLS: usize = 100_000;

#[derive(Default)]
pub struct UiCoverage {
    /// Each id's number, from 1.
    screens: HashMap<u64, u64>,
    /// Whether each has been used.
    controls: BTreeMap<String, bool>,
    used: u64,
}

impl UiCoverage {
    /// Returns the screen's number, and whether it is new.
    pub fn see(&mut self, screen: &AppScreen) -> (Option<u64>, bool) {
        for control in &screen.controls {
            if self.controls.len() < MAX_CONTROLS && !self.controls.contains_key(&control.name) {
                self.controls.insert(control.name.clone(), false);
            }
        }
        let count = self.screens.len();
        if count < MAX_SCREENS {
            self.screens.entry(screen.id).or_insert(count as u64 + 1);
        }
        (self.screens.get(&screen.id).copied(), self.screens.len() > count)
    }

    pub fn act(&mut self, screen: &AppScreen, action: &Action) {
        for control in screen.controls.iter().filter(|control| control.is_used_by(action)) {
            let used = self.controls.get_mut(&control.name);
            self.used += u64::from(used.is_some_and(|used| !std::mem::replace(used, true)));
        }
    }

    pub fn coverage(&self) -> Coverage {
        Coverage {
            screens: self.screens.len() as u64,
            controls_seen: self.controls.len() as u64,
            controls_used: self.used,
            ..Coverage::default()
        }
    }

    pub fn unused(&self) -> impl Iterator<Item = &String> {
        self.controls.iter().filter(|(_, used)| !**used).map(|(name, _)| name)
    }
}

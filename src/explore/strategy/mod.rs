//! Ways to choose the next action. Each depends only on its seed and on what it is shown.

mod guided;
mod random;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::action::Action;
use super::screen::Screen;

pub trait Strategy {
    /// An action that fits the screen.
    fn choose(&mut self, screen: &Screen) -> Action;

    /// There is no screen after an action at which the app quit or failed.
    fn learn(&mut self, _before: &Screen, _action: &Action, _after: Option<&Screen>) {}
}

#[derive(Debug, Clone, Copy, Default, PartialEq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    #[default]
    Guided,
    Random,
}

impl Kind {
    pub fn start(self, seed: u64) -> Box<dyn Strategy> {
        match self {
            Self::Guided => Box::new(guided::Guided::new(seed)),
            Self::Random => Box::new(random::Random::new(seed)),
        }
    }
}

//! Ways to choose the next action. Those here depend only on their seed and on what they are shown.

mod guided;
mod random;
mod repertoire;

use shell_use_protocol::{HealthReport, Result};

pub use self::guided::Guided;
pub use self::random::Random;
pub use self::repertoire::{Repertoire, Weights};
use super::action::Action;
use super::app::App;
use super::screen::AppScreen;
use shell_use_testkit::crash::Fault;

pub enum Next {
    /// One that fits the screen.
    Act(Action),
    /// Time has passed, so the screen is to be looked at again.
    Recheck,
    /// Of this launch.
    End,
}

pub trait Strategy {
    /// Whether there is to be another launch.
    fn prepare(&mut self) -> Result<bool> {
        Ok(true)
    }

    fn next(&mut self, screen: &AppScreen, app: &mut App) -> Result<Next>;

    /// There is no screen after an action at which the app quit or failed.
    fn learn(&mut self, _before: &AppScreen, _action: &Action, _after: Option<&AppScreen>) {}

    /// A launch has been checked for faults, and its session is still open.
    fn ended(
        &mut self,
        _launch: u64,
        _: &HealthReport,
        _: Option<&Fault>,
        _: &mut App,
    ) -> Result<()> {
        Ok(())
    }
}

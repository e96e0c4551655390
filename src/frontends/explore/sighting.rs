//! A fault as one launch has shown it.

use super::action::Action;
use crate::protocol::HealthReport;
use crate::verbs::crash::{Fault, Kind};

#[derive(Clone)]
pub struct Sighting {
    pub fault: Fault,
    pub actions: Vec<Action>,
    /// The place of the screen before each action.
    pub places: Vec<u64>,
    /// In a replay, the recording's clock before each action.
    pub times: Vec<f64>,
    pub seen: HealthReport,
}

impl Sighting {
    /// What makes two sightings one finding. A signal names no place in the source, so faults with
    /// the same one are told apart by whether a key, the mouse or a resize set them off.
    pub fn identity(&self) -> (String, &'static str) {
        let channel = self.actions.last().map_or("start", Action::channel);
        (self.fault.cause.clone(), if self.fault.kind == Kind::Signal { channel } else { "" })
    }
}

pub struct Reproduction {
    pub sighting: Sighting,
    pub is_shrunk: bool,
}

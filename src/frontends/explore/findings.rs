//! The faults of a run, each kept once.

use std::collections::HashMap;

use shell_use_protocol::HealthReport;

use super::action::{Action, Channel};
use super::record::FindingRecord;
use shell_use_testkit::crash::{Fault, FaultKind};

/// After this many failures to reproduce a fault, it is only counted.
const MAX_ATTEMPTS: u32 = 3;

/// The cause, and for a signal the kind of input that led to it.
type Identity = (String, Option<Channel>);

/// A fault as one launch has shown it.
#[derive(Clone)]
pub struct Occurrence {
    pub fault: Fault,
    pub actions: Vec<Action>,
    /// The UI state before each action.
    pub states: Vec<u64>,
    /// In a replay, the recording's clock before each action.
    pub times: Vec<f64>,
    pub health: HealthReport,
}

impl Occurrence {
    /// Equal for occurrences of one finding. A signal names no source line, so faults with the same
    /// signal are distinguished by whether a key, the mouse or a resize caused them.
    fn identity(&self) -> Identity {
        let last = self.actions.last().filter(|_| self.fault.kind == FaultKind::Signal);
        (self.fault.cause.clone(), last.map(Action::channel))
    }
}

#[derive(Default)]
struct FaultEntry {
    occurrences: u64,
    attempts: u32,
    is_claimed: bool,
    /// Its index among the confirmed.
    confirmed: Option<usize>,
    unconfirmed: Option<FindingRecord>,
}

#[derive(Default)]
pub struct Findings {
    entries: HashMap<Identity, FaultEntry>,
    confirmed: Vec<FindingRecord>,
}

impl Findings {
    /// Counts an occurrence. Returns whether the calling job is to reproduce it.
    pub fn claim(&mut self, occurrence: &Occurrence) -> bool {
        let entry = self.entries.entry(occurrence.identity()).or_default();
        entry.occurrences += 1;
        let is_open =
            entry.confirmed.is_none() && !entry.is_claimed && entry.attempts < MAX_ATTEMPTS;
        entry.is_claimed |= is_open;
        is_open
    }

    /// Shrinking may have shown the fault to be one that is already known.
    pub fn merge(&mut self, first: &Occurrence, shrunk: &Occurrence) -> bool {
        let known = self.entries.get(&shrunk.identity()).and_then(|entry| entry.confirmed);
        self.release(first).confirmed = known;
        known.is_some()
    }

    fn release(&mut self, occurrence: &Occurrence) -> &mut FaultEntry {
        let entry = self.entries.entry(occurrence.identity()).or_default();
        (entry.is_claimed, entry.attempts) = (false, entry.attempts + 1);
        entry
    }

    pub fn has_hang(&self) -> bool {
        self.confirmed.iter().any(|finding| finding.kind == FaultKind::Hang)
    }

    pub fn next_number(&self) -> usize {
        self.confirmed.len() + 1
    }

    /// Returns the unconfirmed findings that this one takes the place of.
    pub fn confirm(
        &mut self,
        occurrences: [&Occurrence; 2],
        finding: FindingRecord,
    ) -> Vec<FindingRecord> {
        let index = self.confirmed.len();
        self.confirmed.push(finding);
        let replaced = |occurrence: &Occurrence| {
            let entry = self.entries.entry(occurrence.identity()).or_default();
            entry.confirmed = Some(index);
            entry.unconfirmed.take()
        };
        occurrences.into_iter().filter_map(replaced).collect()
    }

    /// Where to keep the first occurrence of a fault that did not show again.
    pub fn unconfirmed_slot(&mut self, occurrence: &Occurrence) -> &mut Option<FindingRecord> {
        &mut self.release(occurrence).unconfirmed
    }

    pub fn confirmed(&self) -> Vec<FindingRecord> {
        let mut all = self.confirmed.clone();
        for entry in self.entries.values() {
            entry.confirmed.iter().for_each(|&index| all[index].occurrences += entry.occurrences);
        }
        all
    }

    pub fn unconfirmed(&self) -> Vec<FindingRecord> {
        let open = self.entries.values().filter(|entry| entry.confirmed.is_none());
        let counted = |entry: &FaultEntry| {
            Some(FindingRecord { occurrences: entry.occurrences, ..entry.unconfirmed.clone()? })
        };
        let mut all: Vec<_> = open.filter_map(counted).collect();
        all.sort_by_key(|finding| finding.launch);
        all
    }
}

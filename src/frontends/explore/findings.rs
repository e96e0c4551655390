//! The faults of a run, each kept once, from the moment when it is first seen.

use shell_use_protocol::HealthReport;
use shell_use_support::files;
use shell_use_support::paths::RUN_FINDINGS;
use shell_use_testkit::crash::{Fault, FaultKind};

use super::action::{Action, Channel};
use super::record::{FindingRecord, Pace};

/// After this many failures to reproduce a fault, it is only counted.
const MAX_ATTEMPTS: u32 = 3;

/// The cause, and for a signal the kind of input that led to it.
pub type Identity = (String, Option<Channel>);

/// A fault as one launch has shown it.
#[derive(Clone)]
pub struct Occurrence {
    pub fault: Fault,
    pub actions: Vec<Action>,
    pub pace: Pace,
    /// The UI state before each action. A replay has none.
    pub states: Vec<u64>,
    /// The recording's clock before each action.
    pub times: Vec<f64>,
    pub health: HealthReport,
}

impl Occurrence {
    /// Equal for occurrences of one finding. A signal names no source line, so faults with the same
    /// signal are distinguished by whether a key, the mouse or a resize caused them.
    pub fn identity(&self) -> Identity {
        let last = self.actions.last().filter(|_| self.fault.kind == FaultKind::Signal);
        (self.fault.cause.clone(), last.map(Action::channel))
    }
}

pub struct FaultEntry {
    identities: Vec<Identity>,
    attempts: u32,
    is_claimed: bool,
    /// A hang has none until it has repeated.
    number: Option<usize>,
    pub record: FindingRecord,
}

impl FaultEntry {
    /// Of its files.
    pub fn stem(&self) -> String {
        let slug = files::slug(&self.identities[0].0);
        match self.number {
            Some(number) => format!("{RUN_FINDINGS}/{number:02}-{slug}"),
            None => format!("unconfirmed/{slug}"),
        }
    }

    /// Whether the calling job is to reproduce it. It must then `release` it.
    pub fn claim(&mut self) -> bool {
        let is_open = !self.is_claimed && self.record.repeats == 0 && self.attempts < MAX_ATTEMPTS;
        self.is_claimed |= is_open;
        is_open
    }
}

#[derive(Default)]
pub struct Findings(Vec<FaultEntry>);

impl Findings {
    fn index(&self, identity: &Identity) -> Option<usize> {
        self.0.iter().position(|entry| entry.identities.contains(identity))
    }

    pub fn get(&mut self, identity: &Identity) -> Option<&mut FaultEntry> {
        self.index(identity).map(|index| &mut self.0[index])
    }

    pub fn add(&mut self, identity: Identity, record: FindingRecord) {
        let number = (record.kind != FaultKind::Hang).then(|| self.next_number());
        let identities = vec![identity];
        self.0.push(FaultEntry { identities, attempts: 0, is_claimed: false, number, record });
    }

    fn next_number(&self) -> usize {
        self.0.iter().filter_map(|entry| entry.number).max().unwrap_or(0) + 1
    }

    /// Makes a hang a finding.
    pub fn confirm(&mut self, identity: &Identity) {
        let number = self.next_number();
        self.get(identity).map(|entry| entry.number.get_or_insert(number));
    }

    /// `last` is the fault as shrinking has left it, which may be one that is already known. Then
    /// that takes this one's place, whose record is returned.
    pub fn release(&mut self, first: &Identity, last: Identity) -> Option<FindingRecord> {
        let index = self.index(first)?;
        let Some(known) = self.index(&last).filter(|&known| known != index) else {
            let entry = &mut self.0[index];
            (entry.is_claimed, entry.attempts) = (false, entry.attempts + 1);
            entry.identities.push(last);
            return None;
        };
        let merged = self.0.remove(index);
        let known = &mut self.0[known - usize::from(known > index)];
        known.identities.extend(merged.identities);
        known.record.occurrences += merged.record.occurrences;
        Some(merged.record)
    }

    pub fn has_hang(&self) -> bool {
        self.0.iter().any(|it| it.record.kind == FaultKind::Hang && it.number.is_some())
    }

    pub fn confirmed(&self) -> Vec<FindingRecord> {
        let mut numbered = Vec::from_iter(self.0.iter().filter(|entry| entry.number.is_some()));
        numbered.sort_by_key(|entry| entry.number);
        numbered.into_iter().map(|entry| entry.record.clone()).collect()
    }

    pub fn unconfirmed(&self) -> Vec<FindingRecord> {
        let open = self.0.iter().filter(|entry| entry.number.is_none());
        open.map(|entry| entry.record.clone()).collect()
    }
}

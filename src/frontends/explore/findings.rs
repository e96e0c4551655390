//! The faults of a run, each kept once.

use std::collections::HashMap;

use super::record::Finding;
use super::sighting::Sighting;
use crate::verbs::crash::Kind;

/// A fault that this many sightings have failed to show again is left alone.
const MAX_ATTEMPTS: u32 = 3;

type Identity = (String, &'static str);

#[derive(Default)]
struct Case {
    sightings: u64,
    attempts: u32,
    is_claimed: bool,
    /// Its place among the confirmed.
    confirmed: Option<usize>,
    unconfirmed: Option<Finding>,
}

#[derive(Default)]
pub struct Findings {
    cases: HashMap<Identity, Case>,
    confirmed: Vec<Finding>,
}

impl Findings {
    /// Counts a sighting. Returns whether its job is to look into it.
    pub fn claim(&mut self, sighting: &Sighting) -> bool {
        let case = self.cases.entry(sighting.identity()).or_default();
        case.sightings += 1;
        let is_open = case.confirmed.is_none() && !case.is_claimed && case.attempts < MAX_ATTEMPTS;
        case.is_claimed |= is_open;
        is_open
    }

    /// Shrinking may have shown a sighting to be one of a fault that is known.
    pub fn merge(&mut self, first: &Sighting, shrunk: &Sighting) -> bool {
        let known = self.cases.get(&shrunk.identity()).and_then(|case| case.confirmed);
        self.release(first).confirmed = known;
        known.is_some()
    }

    fn release(&mut self, sighting: &Sighting) -> &mut Case {
        let case = self.cases.entry(sighting.identity()).or_default();
        (case.is_claimed, case.attempts) = (false, case.attempts + 1);
        case
    }

    pub fn has_hang(&self) -> bool {
        self.confirmed.iter().any(|finding| finding.kind == Kind::Hang)
    }

    pub fn next_number(&self) -> usize {
        self.confirmed.len() + 1
    }

    /// Returns the unconfirmed findings that this one takes the place of.
    pub fn confirm(&mut self, sightings: [&Sighting; 2], finding: Finding) -> Vec<Finding> {
        let index = self.confirmed.len();
        self.confirmed.push(finding);
        let replaced = |sighting: &Sighting| {
            let case = self.cases.entry(sighting.identity()).or_default();
            case.confirmed = Some(index);
            case.unconfirmed.take()
        };
        sightings.into_iter().filter_map(replaced).collect()
    }

    /// Where to keep the first sighting of a fault that did not show again.
    pub fn doubt(&mut self, sighting: &Sighting) -> &mut Option<Finding> {
        &mut self.release(sighting).unconfirmed
    }

    pub fn confirmed(&self) -> Vec<Finding> {
        let sightings = |index| {
            self.cases
                .values()
                .filter(|case| case.confirmed == Some(index))
                .map(|case| case.sightings)
                .sum()
        };
        self.confirmed
            .iter()
            .enumerate()
            .map(|(index, finding)| Finding { sightings: sightings(index), ..finding.clone() })
            .collect()
    }

    pub fn unconfirmed(&self) -> Vec<Finding> {
        let open = self.cases.values().filter(|case| case.confirmed.is_none());
        let mut all: Vec<_> = open
            .filter_map(|case| {
                Some(Finding { sightings: case.sightings, ..case.unconfirmed.clone()? })
            })
            .collect();
        all.sort_by_key(|finding| finding.launch);
        all
    }
}

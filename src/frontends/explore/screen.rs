//! A screen, with its controls and the hashes by which the explorer recognises it.

use std::hash::{Hash, Hasher};

use regex::regex;
use rustc_hash::FxHasher;
use shell_use_protocol::HealthReport;

use super::controls::{self, Control};
use super::vocabulary::Vocabulary;

/// A screen with more highlights than this is striped, and has no one selection.
const MAX_SELECTED: usize = 4;

pub struct AppScreen {
    pub health: HealthReport,
    /// The same for screens that differ only in numbers, spacing and lines drawn.
    pub id: u64,
    /// The same for screens that offer the same controls and have the same selection.
    pub state: u64,
    pub controls: Vec<Control>,
    pub has_selection: bool,
}

/// Clocks, counters, meters and spinners do not make a screen new.
fn words(text: &str) -> Vec<&str> {
    regex!(r"\p{L}+").find_iter(text).map(|word| word.as_str()).collect()
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}

impl AppScreen {
    pub fn new(health: HealthReport, vocabulary: &Vocabulary) -> Self {
        let controls = controls::of(&health, vocabulary);
        if health.line_mode {
            // The lines above are only its history, and what follows a prompt there is our own echo.
            let lines = health.text.lines().rev().take(2);
            let last: Vec<_> = lines
                .map(|line| words(line.split([':', '>', '?']).next().unwrap_or(line)))
                .collect();
            let (id, state) = (hash(&last), hash(last.first()));
            return Self { id, state, controls, has_selection: false, health };
        }
        let highlighted = health.highlights.iter().map(|highlight| highlight.text.as_str());
        let highlighted = highlighted.filter(|_| health.highlights.len() <= MAX_SELECTED);
        let pointed = regex!(r"(?m)^[\s│|]*(>|->|=>|[▶▸►❯›→]) \S.*").find_iter(&health.text);
        let selection: Vec<_> =
            highlighted.chain(pointed.map(|line| line.as_str())).map(words).collect();
        let names: Vec<_> = controls.iter().map(|control| &control.name).collect();
        Self {
            id: hash((words(&health.text), &selection)),
            state: hash((names, &selection)),
            has_selection: !selection.is_empty(),
            controls,
            health,
        }
    }

    /// Those that could be commands or names to type.
    pub fn words(&self) -> Vec<&str> {
        regex!(r"[a-zA-Z][\w.-]{1,20}\w")
            .find_iter(&self.health.text)
            .map(|word| word.as_str())
            .collect()
    }
}

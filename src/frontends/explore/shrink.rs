//! Cuts a list of actions down to few that still show a fault.

use std::collections::{BTreeSet, HashSet};

use shell_use_protocol::Result;

use super::action::Action;

/// Up to this length every stretch, and every two actions, are tried without.
const EXHAUSTIVE: usize = 10;

/// Runs actions. If they show the fault, returns those that were sent until it showed.
pub type Trial<'a> = dyn FnMut(&[Action]) -> Result<Option<Vec<Action>>> + 'a;

struct Shrinker<'a, 'b> {
    best: Vec<Action>,
    tried: HashSet<Vec<Action>>,
    trial: &'a mut Trial<'b>,
}

/// `states` has the UI state of the screen before each action.
pub fn shrink(actions: Vec<Action>, states: &[u64], trial: &mut Trial<'_>) -> Result<Vec<Action>> {
    let mut shrinker = Shrinker { tried: [actions.clone()].into(), best: actions, trial };
    shrinker.guess(states)?;
    loop {
        shrinker.drop_chunks()?;
        if !(shrinker.drop_pairs()? || shrinker.simplify()?) {
            return Ok(shrinker.best);
        }
    }
}

impl Shrinker<'_, '_> {
    fn attempt(&mut self, candidate: Vec<Action>) -> Result<bool> {
        if !self.tried.insert(candidate.clone()) {
            return Ok(false);
        }
        Ok((self.trial)(&candidate)?.map(|sent| self.best = sent).is_some())
    }

    fn attempt_without(&mut self, is_dropped: impl Fn(usize) -> bool) -> Result<bool> {
        let kept = self.best.iter().enumerate().filter(|&(index, _)| !is_dropped(index));
        self.attempt(kept.map(|(_, action)| action.clone()).collect())
    }

    /// Most faults need only the last few actions, or those since the app was last where it began.
    /// Few need a walk that came back to where it had been.
    fn guess(&mut self, states: &[u64]) -> Result<()> {
        let length = self.best.len();
        let states = &states[..length.min(states.len())];
        let returns = (1..states.len()).rev().filter(|&index| states[index] == states[0]);
        let doubling = (0..).map(|power| 1 << power).map_while(|kept| length.checked_sub(kept));
        let starts: BTreeSet<_> = returns.take(EXHAUSTIVE).chain(doubling).collect();
        for start in starts.into_iter().rev() {
            if self.attempt_without(|index| index < start)? {
                return Ok(());
            }
        }
        let (mut direct, mut index) = (Vec::new(), 0);
        while index < states.len() {
            // The last two may be a hang and the input that shows it.
            let last_visit = states[..states.len() - 1].iter().rposition(|&at| at == states[index]);
            index = last_visit.unwrap_or(index).max(index);
            direct.push(self.best[index].clone());
            index += 1;
        }
        self.attempt(direct).map(drop)
    }

    fn drop_chunks(&mut self) -> Result<()> {
        let mut size = self.best.len().div_ceil(2);
        while size > 0 {
            let (mut start, before) = (0, self.best.len());
            while start < self.best.len() {
                if !self.attempt_without(|index| (start..start + size).contains(&index))? {
                    start += size;
                }
            }
            let again = size == 1 && self.best.len() < before;
            size = if again { 1 } else { (size.min(self.best.len()) + usize::from(size > 1)) / 2 };
        }
        Ok(())
    }

    /// Some actions go only together, as Down with Up or a menu's key with its Escape.
    fn drop_pairs(&mut self) -> Result<bool> {
        let length = self.best.len();
        for first in (0..length).filter(|_| length <= 3 * EXHAUSTIVE) {
            let reach = if length <= EXHAUSTIVE { length } else { first + 4 };
            for last in first + 1..reach.min(length) {
                if self.attempt_without(|index| (first..=last).contains(&index))?
                    || self.attempt_without(|index| index == first || index == last)?
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn simplify(&mut self) -> Result<bool> {
        for index in 0..self.best.len() {
            for simpler in simpler(&self.best[index]) {
                let mut candidate = self.best.clone();
                candidate[index] = simpler;
                if self.attempt(candidate)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

fn simpler(action: &Action) -> Vec<Action> {
    let Some(text) = action.text() else { return Vec::new() };
    let chars: Vec<_> = text.chars().collect();
    let (length, mut simpler) = (chars.len(), Vec::new());
    if matches!(action, Action::Submit(_)) {
        simpler.push(Action::press("Enter"));
    }
    if !matches!(action, Action::Type(_)) && !text.is_empty() {
        simpler.push(Action::Type(text.into()));
    }
    let halves = [0..1, 0..length / 2, length / 2..length]
        .map(|kept| chars.get(kept).unwrap_or_default().iter().collect());
    let one_less = (0..length)
        .filter(|_| length <= EXHAUSTIVE)
        .map(|dropped| [&chars[..dropped], &chars[dropped + 1..]].concat().into_iter().collect());
    let shorter = halves
        .into_iter()
        .chain(one_less)
        .filter(|shorter: &String| !shorter.is_empty() && shorter != text);
    simpler.extend(shorter.map(|shorter| action.with_text(shorter)));
    simpler
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In a menu that `m` opens and Escape shuts, `x` on the third item fails.
    fn menu(actions: &[Action]) -> Result<Option<Vec<Action>>> {
        let mut item = None;
        for (index, action) in actions.iter().enumerate() {
            item = match (action.line().trim_start_matches("press "), item) {
                ("m", None) => Some(0),
                ("Escape", _) => None,
                ("Down", Some(item)) => Some(item + 1),
                ("Up", Some(item)) => Some(item - 1),
                ("x", Some(2)) => return Ok(Some(actions[..=index].into())),
                _ => item,
            };
        }
        Ok(None)
    }

    #[test]
    fn any_walk_to_a_fault_behind_a_menu_shrinks_to_the_shortest() {
        let mut random = fastrand::Rng::with_seed(1);
        let keys = ["m", "Escape", "Down", "Up", "x", "a", "b"];
        for _ in 0..200 {
            let walk: Vec<_> =
                (0..3000).map(|_| Action::press(keys[random.usize(..keys.len())])).collect();
            let walk = menu(&walk).unwrap().unwrap();
            let shrunk = shrink(walk, &[], &mut menu).unwrap();
            assert_eq!(shrunk, ["m", "Down", "Down", "x"].map(Action::press));
        }
    }
}

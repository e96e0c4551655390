//! The conditions that callers are waiting for.

use tokio::time::Instant;

/// Is told whether its time is up, and returns whether it is finished.
pub type WaitCheck<S> = Box<dyn FnMut(&mut S, bool) -> bool + Send>;

pub struct Waiters<S>(Vec<(Instant, WaitCheck<S>)>);

impl<S> Waiters<S> {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    pub fn add(&mut self, deadline: Instant, condition: WaitCheck<S>) {
        self.0.push((deadline, condition));
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.0.iter().map(|&(deadline, _)| deadline).min()
    }

    /// Drops those that are finished. Without `now`, no one's time is up.
    pub fn check(&mut self, state: &mut S, now: Option<Instant>) {
        self.0.retain_mut(|(deadline, is_finished)| !is_finished(state, now >= Some(*deadline)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_waiter_whose_deadline_has_come_is_told_so() {
        let (mut waiters, now) = (Waiters::new(), Instant::now());
        let later = now + std::time::Duration::from_secs(1);
        [later, now]
            .into_iter()
            .for_each(|time| waiters.add(time, Box::new(|(), expired| expired)));
        for (time, left) in [(None, Some(now)), (Some(now), Some(later)), (Some(later), None)] {
            waiters.check(&mut (), time);
            assert_eq!(waiters.next_deadline(), left);
        }
    }
}

//! The launches that ended with a failure but showed no fault, grouped by their last line.

use shell_use_protocol::HealthReport;
use shell_use_support::text::one_line;
use shell_use_testkit::crash;

use super::record::FailedExit;

/// Further ones are grouped by their exit code alone.
const MAX_GROUPS: usize = 50;

#[derive(Default)]
pub struct FailedExits(Vec<FailedExit>);

impl FailedExits {
    pub fn add(&mut self, exit_code: i64, health: &HealthReport, launch: u64) {
        // A signal leaves whatever the app was showing.
        let last_line = match crash::signal_of(exit_code) {
            Some(signal) => format!("({signal})"),
            None if self.0.len() >= MAX_GROUPS => "(other lines)".into(),
            None => one_line(health.text.trim_end().lines().last().unwrap_or_default().trim()),
        };
        let key = crash::without_numbers(&last_line);
        let is_same = |it: &&mut FailedExit| {
            it.exit_code == exit_code && crash::without_numbers(&it.last_line) == key
        };
        match self.0.iter_mut().find(is_same) {
            Some(group) => group.count += 1,
            None => self.0.push(FailedExit { exit_code, last_line, count: 1, launch }),
        }
    }

    /// The most frequent first.
    pub fn groups(&self) -> Vec<FailedExit> {
        let mut groups = self.0.clone();
        groups.sort_by_key(|group| std::cmp::Reverse(group.count));
        groups
    }
}

//! The tests that a model has written in a run.

use shell_use_support::files;

use super::record::{ModelTest, TestStatus};

pub const FOLDER: &str = "tests";

#[derive(Default)]
pub struct GeneratedSuite(Vec<ModelTest>);

impl GeneratedSuite {
    /// A test takes the place of its own rejected draft. Returns its number.
    pub fn add(&mut self, mut test: ModelTest) -> usize {
        let is_draft =
            |old: &ModelTest| old.status == TestStatus::Rejected && old.name == test.name;
        let index = self.0.iter().position(is_draft).unwrap_or(self.0.len());
        let file = format!("{FOLDER}/{:02}-{}.su", index + 1, files::slug(&test.name));
        test.file = (test.status != TestStatus::Rejected).then_some(file);
        self.0.splice(index..self.0.len().min(index + 1), [test]);
        index
    }

    pub fn get_mut(&mut self, number: usize) -> &mut ModelTest {
        &mut self.0[number]
    }

    pub fn all(&self) -> Vec<ModelTest> {
        self.0.clone()
    }
}

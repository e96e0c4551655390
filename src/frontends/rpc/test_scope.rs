//! A test that a client has started, with the calls that belong to it.

use std::sync::Arc;

use shell_use_protocol::{Result, Survivors};
use shell_use_testkit::Location;

use super::request::SourceLine;
use super::scope::CallScope;
use crate::verbs::isolated_test::IsolatedTest;

pub struct TestScope {
    pub scope: Arc<CallScope>,
    pub test: IsolatedTest,
}

impl TestScope {
    pub fn new(test: IsolatedTest) -> Self {
        Self { scope: Arc::new(CallScope::new(test.bed.endpoint())), test }
    }

    pub fn end(&self) -> Result<Survivors> {
        self.scope.end();
        self.test.bed.end()
    }
}

impl From<SourceLine> for Location {
    fn from(SourceLine { file, line }: SourceLine) -> Self {
        Self { file, line }
    }
}

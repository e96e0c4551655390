//! `test --review`: asks about each snapshot that has changed.

use shell_use_protocol::Code;
use shell_use_support::{files, text};
use shell_use_testkit::TestFailure;

use super::job::{Attempt, AttemptEnd};
use super::plan::TestCase;
use super::report::ConsoleReporter;
use crate::verbs::{SnapshotChange, print};

/// Writes the changes that are accepted. The first that is not fails the attempt.
pub fn review(attempt: &mut Attempt, case: &TestCase, console: &ConsoleReporter) {
    for SnapshotChange { path, actual, differences } in
        std::mem::take(&mut attempt.changed_snapshots)
    {
        let name = files::portable_path(&path).display().to_string();
        let is_accepted = console.alone(|| {
            let heading = format!("{}: {name} has changed (- stored, + now)", case.title());
            print::progress(&text::sanitize(&format!("\n{heading}\n{differences}")));
            print::ask("Accept it?")
        });
        let result = match is_accepted {
            true => files::replace(&path, actual.as_bytes()),
            false => {
                Err(Code::SnapshotMismatch.error(format!("the change to {name} was not accepted")))
            }
        };
        match result {
            Ok(()) => attempt.written_snapshots.push(path),
            Err(error) if attempt.failure().is_none() => {
                attempt.end =
                    AttemptEnd::Failed(TestFailure::new(&case.test.location, "", &error).into());
            }
            Err(_) => {}
        }
    }
}

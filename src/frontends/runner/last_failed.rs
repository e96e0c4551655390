//! The cases that failed when they last ran, for `--last-failed`. There is a list for each directory.

use std::io::Write;
use std::path::PathBuf;
use std::{env, fs};

use const_fnv1a_hash::fnv1a_hash_str_64;
use serde::{Deserialize, Serialize};
use shell_use_protocol::Shell;
use shell_use_support::files;
use shell_use_support::logging::LogFailure;
use shell_use_support::paths::Home;
use shell_use_sys as sys;
use shell_use_term::Size;

use super::discovery::{DiscoveredTest, real_path};
use super::plan::TestCase;
use super::report::{CaseResult, CaseStatus};

const MAX_BYTES: u64 = 16 << 20;

#[derive(PartialEq, Serialize, Deserialize)]
pub struct FailedCase {
    file: PathBuf,
    name: Option<String>,
    pub shell: Option<Shell>,
    pub size: Option<Size>,
}

impl FailedCase {
    fn of(&TestCase { test, shell, size, .. }: &TestCase) -> Self {
        Self { file: real_path(&test.location.file), name: test.name.clone(), shell, size }
    }

    pub fn is_of(&self, test: &DiscoveredTest) -> bool {
        self.name == test.name && self.file == real_path(&test.location.file)
    }
}

fn path() -> Option<PathBuf> {
    let name = fnv1a_hash_str_64(&env::current_dir().ok()?.to_string_lossy());
    Some(Home::from_env().ok()?.last_failed().join(format!("{name:016x}.json")))
}

pub fn read() -> Vec<FailedCase> {
    let bytes = path().and_then(|path| files::read(&path, MAX_BYTES).ok());
    bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

/// A case that has not run stays on the list. A home that cannot be written fails no run.
pub fn update(results: &[CaseResult]) {
    let (Some(path), mut failed) = (path(), read()) else { return };
    let with = |wanted: &'static [CaseStatus]| {
        results
            .iter()
            .filter(move |it| wanted.contains(&it.status()))
            .map(|it| FailedCase::of(&it.case))
    };
    if !failed.is_empty() {
        with(&[CaseStatus::Passed, CaseStatus::Flaky])
            .for_each(|case| failed.retain(|it| *it != case));
    }
    for case in with(&[CaseStatus::Failed]) {
        failed.extend((!failed.contains(&case)).then_some(case));
    }
    if failed.is_empty() {
        fs::remove_file(path).ok();
    } else if let Ok(json) = serde_json::to_vec(&failed) {
        path.parent().map(sys::create_private_dir);
        files::write_atomically(&path, sys::private_file(), |file| file.write_all(&json))
            .log_failure("save the list of failed tests");
    }
}

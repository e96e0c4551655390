//! Snapshot files across a whole run: who may write one, and which no test uses.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use parking_lot::{Mutex, MutexGuard};
use regex::regex;

use super::TestOptions;
use super::discovery::{self, TestSuite};
use super::plan::TestCase;
use super::report::{CaseResult, CaseStatus};

const FOLDER: &str = "__snapshots__";

/// Shells, repeats and tests may share a file. If each wrote it, all would pass and the next run
/// would fail. So they take turns until one has passed, and the rest compare with what it wrote.
pub struct SnapshotLocks {
    is_final: HashMap<PathBuf, Mutex<bool>>,
}

/// The files that one attempt may write.
pub struct SnapshotGuard<'a>(Vec<(&'a Path, MutexGuard<'a, bool>)>);

impl SnapshotLocks {
    pub fn new(cases: &[TestCase], update: bool) -> Self {
        let files: HashSet<_> = cases.iter().flat_map(TestCase::snapshots).collect();
        let entry = |file: PathBuf| (file.clone(), Mutex::new(!update && file.exists()));
        Self { is_final: files.into_iter().map(entry).collect() }
    }

    /// A test's files are sorted, so no two tests wait for each other.
    pub fn lock(&self, case: &TestCase) -> SnapshotGuard<'_> {
        let locks = case.snapshots().into_iter().filter_map(|f| self.is_final.get_key_value(&f));
        let held = locks.map(|(file, lock)| (file.as_path(), lock.lock()));
        SnapshotGuard(held.filter(|(_, is_final)| !**is_final).collect())
    }
}

impl SnapshotGuard<'_> {
    pub fn files(&self) -> BTreeSet<PathBuf> {
        self.0.iter().map(|(file, _)| file.into()).collect()
    }

    /// A file that the attempt used is final, so later attempts only compare with it.
    pub fn release(self, used: &[PathBuf]) {
        for (file, mut is_final) in self.0 {
            *is_final = used.iter().any(|used| used == file);
        }
    }
}

/// Only of folders whose tests all ran to their end: any other test might have used the file.
pub fn unused(suite: &TestSuite, results: &[CaseResult], options: &TestOptions) -> Vec<PathBuf> {
    if !options.runs_all() {
        return Vec::new();
    }
    let mut folders: BTreeMap<&Path, Vec<&CaseResult>> = BTreeMap::new();
    for result in results {
        folders.entry(&result.case.test.folder).or_default().push(result);
    }
    let mut unused = Vec::new();
    for (folder, results) in folders {
        let ended = |result: &&CaseResult| {
            matches!(result.status(), CaseStatus::Passed | CaseStatus::Flaky)
        };
        if !results.iter().all(ended) || !suite.covers(folder) {
            continue;
        }
        let attempts = results.iter().flat_map(|result| &result.attempts);
        // Real paths, since a file system may ignore the case of a name.
        let used = attempts.flat_map(|attempt| &attempt.used_snapshots);
        let used: HashSet<_> = used.map(|file| discovery::real_path(file)).collect();
        let shown = results[0].case.test.location.file.with_file_name(FOLDER);
        unused.extend(discovery::entries(&shown).into_iter().flatten().filter(|file| {
            // A run with `--size` would use the sized files of a name that is used.
            let name =
                regex!(r"\.\d+x\d+\.snap$").replace(&file.to_string_lossy(), ".snap").into_owned();
            file.extension().is_some_and(|extension| extension == "snap")
                && !used.contains(&discovery::real_path(name.as_ref()))
                && !used.contains(&discovery::real_path(file))
        }));
    }
    unused.sort();
    unused
}

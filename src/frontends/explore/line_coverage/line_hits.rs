//! Which lines of which files have run, from LCOV and as LCOV.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lcov::Record;

/// Past this no more are counted, whatever an app claims to have.
const MAX_LINES: u64 = 5_000_000;

#[derive(Default)]
pub struct LineHits {
    files: BTreeMap<PathBuf, BTreeMap<u32, bool>>,
    total: u64,
}

impl LineHits {
    /// Takes only the lines: the tools disagree on the records for functions and branches.
    pub fn from_lcov(text: &str) -> Self {
        let (mut hits, mut file) = (Self::default(), PathBuf::new());
        for record in text.lines().flat_map(str::parse) {
            match record {
                Record::SourceFile { path } => file = path,
                Record::LineData { line, count, .. } => hits.record(&file, line, count > 0),
                _ => {}
            }
        }
        hits
    }

    pub fn record(&mut self, file: &Path, line: u32, has_run: bool) {
        if let Some(known) = self.files.get_mut(file).and_then(|lines| lines.get_mut(&line)) {
            *known |= has_run;
        } else if !self.is_full() {
            self.files.entry(file.into()).or_default().insert(line, has_run);
            self.total += 1;
        }
    }

    pub fn is_full(&self) -> bool {
        self.total >= MAX_LINES
    }

    pub fn merge(&mut self, other: Self) {
        for (file, lines) in other.files {
            lines.into_iter().for_each(|(line, has_run)| self.record(&file, line, has_run));
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.keys()
    }

    pub fn retain(&mut self, is_wanted: impl Fn(&Path) -> bool) {
        self.files.retain(|file, _| is_wanted(file));
        self.total = self.files.values().map(|lines| lines.len() as u64).sum();
    }

    /// Lines covered, and all lines.
    pub fn totals(&self) -> (u64, u64) {
        (self.files.values().map(|lines| u64::from(covered(lines))).sum(), self.total)
    }

    pub fn lcov(&self) -> String {
        let records = self.files.iter().flat_map(|(file, lines)| {
            let data = lines.iter().map(|(&line, &has_run)| Record::LineData {
                line,
                count: has_run.into(),
                checksum: None,
            });
            [Record::SourceFile { path: file.clone() }].into_iter().chain(data).chain([
                Record::LinesFound { found: lines.len() as u32 },
                Record::LinesHit { hit: covered(lines) },
                Record::EndOfRecord,
            ])
        });
        records.map(|record| format!("{record}\n")).collect()
    }
}

fn covered(lines: &BTreeMap<u32, bool>) -> u32 {
    lines.values().filter(|has_run| **has_run).count() as u32
}

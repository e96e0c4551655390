//! Finds the files of tests, and checks all of them before any runs.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::Options;
use super::steps::{self, ShellUse};
use crate::frontends::script::{self, Grammar, Place, Script, Step};
use crate::protocol::{Error, Result, quote};
use crate::support::files;

/// Build output, dependencies, and what pipelines leave.
const SKIPPED_FOLDERS: [&str; 3] = ["target", "node_modules", "output"];

pub struct Suite {
    pub tests: Vec<Test>,
    /// Of every file that was read, helpers too.
    real_paths: HashSet<PathBuf>,
}

pub struct Test {
    pub place: Place,
    /// `None` for a file with no `test` line.
    pub name: Option<String>,
    /// The file's, absolute.
    pub folder: PathBuf,
    /// The set-up's and its own, each with its number.
    pub lines: Vec<(usize, String)>,
    /// Absolute.
    pub snapshots: BTreeSet<PathBuf>,
    pub opens_default_shell: bool,
}

impl Suite {
    /// Whether no script in `folder` was left out.
    pub fn covers(&self, folder: &Path) -> bool {
        let is_read = |path: &PathBuf| self.real_paths.contains(&real(path));
        entries(folder).is_ok_and(|paths| paths.iter().filter(|p| is_script(p)).all(is_read))
    }
}

pub fn discover(options: &Options, grammar: Grammar) -> Result<Suite> {
    let (mut scripts, mut mistakes) = (Vec::new(), Vec::new());
    let mut real_paths = HashSet::new();
    for path in find(options)? {
        if real_paths.insert(real(&path)) {
            match Script::read(&path, grammar) {
                Ok(script) => scripts.push((path, script)),
                Err(mistake) => mistakes.push(mistake),
            }
        }
    }
    let helpers = included(&scripts);
    let named: HashSet<_> = options.paths.iter().map(|path| real(path)).collect();
    let mut tests = Vec::new();
    for (path, script) in &scripts {
        let real = real(path);
        if !script.tests.is_empty() || named.contains(&real) || !helpers.contains(&real) {
            match tests_of(path, script) {
                Ok(found) => tests.extend(found),
                Err(mistake) => mistakes.push(mistake),
            }
        }
    }
    if let Some(mistakes) = mistakes.into_iter().reduce(script::together) {
        return Err(mistakes);
    }
    if tests.is_empty() {
        let paths: Vec<_> = options.paths.iter().map(|path| path.display().to_string()).collect();
        return Err(Error::usage(format!("no test found in {}", paths.join(", ")))
            .with_hint("a test is a .su file with one shell-use command a line"));
    }
    Ok(Suite { tests, real_paths })
}

pub fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn is_script(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "su") && !is_hidden(path) && path.is_file()
}

pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder).and_then(|list| list.map(|entry| Ok(entry?.path())).collect());
    paths.map_err(|error| Error::usage(format!("cannot read {}: {error}", folder.display())))
}

fn find(options: &Options) -> Result<BTreeSet<PathBuf>> {
    let artifacts = options.artifacts.as_deref().map(real);
    let is_searched = |path: &PathBuf| {
        // A link may lead in a circle.
        path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
            && !is_hidden(path)
            && !SKIPPED_FOLDERS.iter().any(|name| path.ends_with(name))
            && artifacts.as_ref().is_none_or(|artifacts| *artifacts != real(path))
    };
    let (mut folders, mut found): (Vec<_>, Vec<_>) =
        options.paths.iter().cloned().partition(|path| path.is_dir());
    while let Some(folder) = folders.pop() {
        let (below, rest): (Vec<_>, _) = entries(&folder)?.into_iter().partition(is_searched);
        folders.extend(below);
        found.extend(rest.into_iter().filter(|path| is_script(path)));
    }
    Ok(found.iter().map(|path| path.strip_prefix(".").unwrap_or(path).into()).collect())
}

/// The real paths of the files that others run with `batch`.
fn included(scripts: &[(PathBuf, Script)]) -> HashSet<PathBuf> {
    let mut files = HashSet::new();
    for (path, script) in scripts {
        let parts = script.tests.iter().map(|test| &test.steps).chain([&script.steps]);
        let places = parts.flat_map(|steps| steps::flatten(steps)).map(|step| &*step.place.file);
        files.extend(places.filter(|file| file != path));
    }
    files.into_iter().map(real).collect()
}

fn tests_of(path: &Path, script: &Script) -> Result<Vec<Test>> {
    // A step's own text has lost a blank that a backslash kept at its end.
    let text = files::read_text(path, u64::MAX - 1)?;
    let lines: BTreeMap<_, _> = (1..).zip(text.lines()).collect();
    let absolute = std::path::absolute(path)
        .map_err(|error| Error::usage(format!("cannot resolve {}: {error}", path.display())))?;
    let folder = absolute.parent().unwrap_or(&absolute);
    let test = |place: &Place, name: Option<&String>, set_up: &[Step], own: &[Step]| {
        if own.is_empty() {
            let what = name.map_or("the file".into(), |name| format!("the test {}", quote(name)));
            return Err(place.blame(Error::usage(format!("{what} has no step"))));
        }
        let all = || set_up.iter().chain(own);
        if let Some(step) = all().find(|step| step.needs_a_caller()) {
            let cause = "a test has no standard input and no terminal of the caller's";
            return Err(step.place.blame(Error::usage(cause)));
        }
        let mut shells = ShellUse::default();
        [set_up, own].iter().for_each(|steps| shells.follow(steps, &Default::default()));
        let flat = [set_up, own].into_iter().flat_map(steps::flatten);
        let line = |step: &Step| Some((step.place.line, (*lines.get(&step.place.line)?).into()));
        Ok(Test {
            place: place.clone(),
            name: name.cloned(),
            folder: folder.into(),
            lines: all().filter_map(line).collect(),
            snapshots: flat.filter_map(steps::snapshot).map(|file| folder.join(file)).collect(),
            opens_default_shell: shells.opens_default,
        })
    };
    if script.tests.is_empty() {
        return Ok(vec![test(&Place { file: path.into(), line: 1 }, None, &[], &script.steps)?]);
    }
    script.tests.iter().map(|t| test(&t.place, Some(&t.name), &script.steps, &t.steps)).collect()
}

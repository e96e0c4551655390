//! Finds the files of tests, and checks all of them before any runs.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use shell_use_protocol::{Code, Error, Result, quote};
use shell_use_support::files;
use shell_use_testkit::Location;

use super::{TestOptions, steps};
use crate::frontends::script::{self, Grammar, Script, Step, TestLineOptions};

/// Build output, dependencies, and what pipelines leave.
const SKIPPED_FOLDERS: [&str; 3] = ["target", "node_modules", "output"];

pub struct TestSuite {
    pub tests: Vec<DiscoveredTest>,
    /// Of every file that was read, also those that others include.
    real_paths: HashSet<PathBuf>,
    helpers: HashSet<PathBuf>,
}

pub struct DiscoveredTest {
    pub location: Location,
    /// `None` for a file with no `test` line.
    pub name: Option<String>,
    pub options: TestLineOptions,
    /// The file's, absolute.
    pub folder: PathBuf,
    /// The set-up's and its own, each with its number.
    pub lines: Vec<(usize, String)>,
    /// Absolute.
    pub snapshots: BTreeSet<PathBuf>,
    pub opens_default_shell: bool,
}

impl TestSuite {
    /// Whether it is a file of tests that no other file runs.
    pub fn stands_alone(&self, real: &Path) -> bool {
        self.real_paths.contains(real) && !self.helpers.contains(real)
    }

    /// Whether no script in `folder` was left out.
    pub fn covers(&self, folder: &Path) -> bool {
        let is_read = |path: &PathBuf| self.real_paths.contains(&real_path(path));
        entries(folder).is_ok_and(|paths| paths.iter().filter(|p| is_script(p)).all(is_read))
    }
}

pub fn discover(options: &TestOptions, grammar: Grammar) -> Result<TestSuite> {
    let (mut scripts, mut errors) = (Vec::new(), Vec::new());
    let mut real_paths = HashSet::new();
    for path in find(options)? {
        if real_paths.insert(real_path(&path)) {
            match Script::read(&path, grammar) {
                Ok(script) => scripts.push((path, script)),
                Err(error) => errors.push(error),
            }
        }
    }
    let helpers = included(&scripts);
    let named: HashSet<_> = options.paths.iter().map(|path| real_path(path)).collect();
    let mut tests = Vec::new();
    for (path, script) in &scripts {
        let real = real_path(path);
        if !script.tests.is_empty() || named.contains(&real) || !helpers.contains(&real) {
            tests_of(path, script).map_or_else(|error| errors.push(error), |own| tests.extend(own));
        }
    }
    if let Some(errors) = errors.into_iter().reduce(script::join_errors) {
        return Err(errors);
    }
    if tests.is_empty() {
        let paths: Vec<_> = options.paths.iter().map(|path| path.display().to_string()).collect();
        return Err(Code::NoTests
            .error(format!("no test found in {}", paths.join(", ")))
            .with_hint("a test is a .su file with one shell-use command per line"));
    }
    Ok(TestSuite { tests, real_paths, helpers })
}

pub fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn is_script(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "su")
        && !is_hidden(path)
        && path.is_file()
}

pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder).and_then(|list| list.map(|entry| Ok(entry?.path())).collect());
    paths.map_err(|error| {
        Code::CannotRead.error(format!("cannot read {}: {error}", folder.display()))
    })
}

fn find(options: &TestOptions) -> Result<BTreeSet<PathBuf>> {
    let artifacts = options.artifacts.as_deref().map(real_path);
    let is_searched = |path: &PathBuf| {
        // A link may lead in a circle.
        path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
            && !is_hidden(path)
            && !SKIPPED_FOLDERS.iter().any(|name| path.ends_with(name))
            && artifacts.as_ref().is_none_or(|artifacts| *artifacts != real_path(path))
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
        let places = parts.flat_map(|steps| steps::flatten(steps)).map(|step| &step.location.file);
        files.extend(places.filter(|file| *file != path));
    }
    files.into_iter().map(|file| real_path(file)).collect()
}

fn tests_of(path: &Path, script: &Script) -> Result<Vec<DiscoveredTest>> {
    // A step's own text has lost a blank that a backslash kept at its end.
    let text = files::read_text(path, u64::MAX - 1)?;
    let lines: Vec<_> = text.lines().collect();
    let absolute = std::path::absolute(path)
        .map_err(|error| Error::usage(format!("cannot resolve {}: {error}", path.display())))?;
    let folder = absolute.parent().unwrap_or(&absolute);
    let test = |location: &Location, name: Option<&String>, setup: &[Step], own: &[Step]| {
        if own.is_empty() {
            let what = name.map_or("the file".into(), |name| format!("the test {}", quote(name)));
            return Err(location.prefix(Code::InvalidScript.error(format!("{what} has no step"))));
        }
        let all = [setup, own].concat();
        if let Some(step) = all.iter().find(|step| step.uses_stdin()) {
            let cause = "a step in a test cannot use standard input or your terminal";
            return Err(step.location.prefix(Code::InvalidScript.error(cause)));
        }
        let snapshots = steps::flatten(&all).into_iter().filter_map(steps::snapshot);
        let line =
            |step: &Step| Some((step.location.line, (*lines.get(step.location.line - 1)?).into()));
        Ok(DiscoveredTest {
            location: location.clone(),
            name: name.cloned(),
            options: TestLineOptions::default(),
            folder: folder.into(),
            lines: all.iter().filter_map(line).collect(),
            snapshots: snapshots.map(|file| folder.join(file)).collect(),
            opens_default_shell: steps::opens_default_shell(
                &all,
                &Default::default(),
                &mut HashSet::new(),
            ),
        })
    };
    if script.tests.is_empty() {
        return Ok(vec![test(&Location { file: path.into(), line: 1 }, None, &[], &script.steps)?]);
    }
    let tests = script.tests.iter().map(|it| {
        let test = test(&it.location, Some(&it.name), &script.steps, &it.steps)?;
        Ok(DiscoveredTest { options: it.options.clone(), ..test })
    });
    tests.collect()
}

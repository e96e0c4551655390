//! A test's first steps: they bring the person's files into its empty directory, and start the program.

use std::path::{Component, Path, PathBuf};

use anyhow::Context as _;
use shell_use_protocol::{Code, Result, Shell, quote};
use shell_use_term::Size;
use shell_use_testkit::TEST_DIR_VARIABLE;

use super::draft::DraftStep;
use super::steps;
use crate::verbs::Context;

pub struct LaunchSteps {
    /// The arguments of each `copy`.
    copies: Vec<Vec<String>>,
    /// `None` for the default one, or if there is a command.
    shell: Option<String>,
    command: Vec<String>,
}

impl LaunchSteps {
    pub fn new(command: &[String], also_copied: &[String], test_folder: &Path) -> Result<Self> {
        let here = Path::new(".").canonicalize().context("cannot tell the current directory")?;
        let mut files = FileCopies { here, test_folder, copies: Vec::new() };
        for path in also_copied {
            files.add_copy(path).ok_or_else(|| {
                let cause = "it does not exist, or it contains the current directory";
                Code::CannotRead.error(format!("cannot copy {}: {cause}", quote(path)))
            })?;
        }
        let (shell, command) = match command {
            [] => (None, Vec::new()),
            // So that its commands are tracked.
            [name] if Shell::named(name).is_some() => (Some(name.clone()), Vec::new()),
            [program, arguments @ ..] => {
                let mut words = files.program(program)?;
                words.extend(arguments.iter().map(|argument| files.argument(argument)));
                (None, words)
            }
        };
        Ok(Self { copies: files.copies, shell, command })
    }

    pub fn copy_steps(&self) -> Vec<DraftStep> {
        let step = |paths: &Vec<String>| {
            DraftStep::new("copy")
                .args(paths.iter().any(|it| it.starts_with('-')).then_some("--"))
                .args(paths)
        };
        self.copies.iter().map(step).collect()
    }

    pub fn opens_shell(&self) -> bool {
        self.command.is_empty()
    }

    pub fn start_step(&self, size: Size) -> DraftStep {
        let step = DraftStep::new(if self.opens_shell() { "open" } else { "run" });
        let step = step.args(self.shell.iter().flat_map(|name| ["--shell", name]));
        let (cols, rows) = (size.cols().to_string(), size.rows().to_string());
        step.args(["--cols", &cols, "--rows", &rows]).args(&self.command)
    }

    /// Runs the very lines that the test will start with.
    pub fn start(&self, context: &mut Context, size: Size) -> Result<()> {
        for step in self.copy_steps() {
            steps::run(&step.words(), context)?;
        }
        steps::run(&self.start_step(size).words(), context)
    }
}

struct FileCopies<'a> {
    here: PathBuf,
    test_folder: &'a Path,
    copies: Vec<Vec<String>>,
}

impl FileCopies<'_> {
    /// One given by a relative path runs where it is, so that it finds what lies beside it.
    fn program(&self, program: &str) -> Result<Vec<String>> {
        let path = Path::new(program);
        if path.is_absolute() || path.components().count() < 2 {
            return Ok(vec![program.into()]);
        }
        let message = format!("cannot run {}: it is missing or not executable", quote(program));
        let source = which::which(path).ok().and_then(|_| self.locate(path));
        let source = self.path_from_test(&source.ok_or(Code::CannotRun.error(message))?);
        let source = format!("\"${TEST_DIR_VARIABLE}/{}\"", escaped(&source));
        Ok(["sh", "-c", &format!("exec {source} \"$@\""), "sh"].map(String::from).into())
    }

    fn argument(&mut self, argument: &str) -> String {
        let option = argument.split_once('=').filter(|_| argument.starts_with('-'));
        let path = option.map_or(argument, |(_, value)| value);
        match Path::new(path).is_relative().then(|| self.add_copy(path)).flatten() {
            Some(copy) => format!("{}{copy}", &argument[..argument.len() - path.len()]),
            None => argument.into(),
        }
    }

    /// Returns the copy's path. It is the same, unless that would lead out of the test's directory.
    fn add_copy(&mut self, given: &str) -> Option<String> {
        let path = Path::new(given);
        let source = self.locate(path)?;
        let real = source.canonicalize().ok()?;
        if self.here.starts_with(&real) || !(real.is_file() || real.is_dir()) {
            return None;
        }
        let stays_inside =
            path.components().all(|c| matches!(c, Component::Normal(_) | Component::CurDir));
        let copy = if stays_inside { given } else { path.file_name()?.to_str()? };
        let mut paths = vec![self.path_from_test(&source)];
        paths.extend((Path::new(copy).components().count() > 1).then(|| copy.into()));
        if !self.copies.contains(&paths) {
            self.copies.push(paths);
        }
        Some(copy.into())
    }

    fn locate(&self, path: &Path) -> Option<PathBuf> {
        Some(self.here.join(path.parent()?).canonicalize().ok()?.join(path.file_name()?))
    }

    /// From the test's folder, so that it holds in any checkout.
    fn path_from_test(&self, path: &Path) -> String {
        let (from, to) = (self.test_folder.components(), path.components());
        let shared = from.clone().zip(to.clone()).take_while(|(a, b)| a == b).count();
        let relative = from.skip(shared).map(|_| Component::ParentDir).chain(to.skip(shared));
        let parts: Vec<_> = relative.map(|part| part.as_os_str().to_string_lossy()).collect();
        parts.join("/")
    }
}

/// For double quotes, since the whole script stands in single ones.
fn escaped(text: &str) -> String {
    let escape = |text: String, special| text.replace(special, &format!("\\{special}"));
    ['\\', '"', '$', '`'].into_iter().fold(text.into(), escape)
}

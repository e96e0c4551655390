//! A test's first steps: they bring the person's files into its empty directory, and start the program.

use std::path::{Component, Path, PathBuf};

use anyhow::Context as _;
use clap::ValueEnum;

use super::draft::{Words, step};
use super::stage::Stage;
use crate::frontends::runner::TEST_DIR_VARIABLE;
use crate::protocol::{Error, Result, Shell, Size, quote};

#[derive(Clone)]
pub struct Launch {
    /// Shell commands.
    copies: Vec<String>,
    program: Program,
}

#[derive(Clone)]
enum Program {
    Shell(Option<String>),
    Command(Words),
}

impl Launch {
    pub fn new(command: &[String], also_copied: &[String], test_folder: &Path) -> Result<Self> {
        let here = Path::new(".").canonicalize().context("cannot tell the current directory")?;
        let mut files = Files { here, test_folder, copies: Vec::new() };
        for path in also_copied {
            files.bring(path).ok_or_else(|| {
                let cause = "it is missing, or holds the current directory";
                Error::usage(format!("cannot copy {}: {cause}", quote(path)))
            })?;
        }
        let program = match command {
            [] => Program::Shell(None),
            // So that its commands are tracked.
            [name] if Shell::from_str(name, false).is_ok() => Program::Shell(Some(name.clone())),
            [program, arguments @ ..] => {
                let mut words = files.program(program)?;
                words.extend(arguments.iter().map(|argument| files.argument(argument)));
                Program::Command(words)
            }
        };
        Ok(Self { copies: files.copies, program })
    }

    pub fn preparation(&self) -> Vec<Words> {
        if self.copies.is_empty() {
            return Vec::new();
        }
        vec![
            step(&["run", "sh", "-c", &self.copies.join(" && ")]),
            step(&["expect", "exit-code", "0"]),
        ]
    }

    pub fn opening(&self, size: Size) -> Words {
        let size = step(&["--cols", &size.cols().to_string(), "--rows", &size.rows().to_string()]);
        match &self.program {
            Program::Shell(None) => [step(&["open"]), size].concat(),
            Program::Shell(Some(name)) => [step(&["open", "--shell", name]), size].concat(),
            Program::Command(words) => [&step(&["run"]), &size, &words[..]].concat(),
        }
    }

    pub fn start(&self, stage: &Stage, size: Size) -> Result<()> {
        for words in self.preparation() {
            let message = "cannot copy the files that the test needs".to_owned();
            stage
                .run(&words)
                .map_err(|error| Error { screen: error.screen, ..Error::usage(message) })?;
        }
        stage.run(&self.opening(size))
    }
}

struct Files<'a> {
    here: PathBuf,
    test_folder: &'a Path,
    copies: Vec<String>,
}

impl Files<'_> {
    /// One given by a relative path runs where it is, so that it finds what lies beside it.
    fn program(&self, program: &str) -> Result<Words> {
        let path = Path::new(program);
        if path.is_absolute() || path.components().count() < 2 {
            return Ok(step(&[program]));
        }
        let source = which::which(path).ok().and_then(|_| self.locate(path)).ok_or_else(|| {
            Error::usage(format!("cannot run {}: it is missing or not executable", quote(program)))
        })?;
        Ok(step(&["sh", "-c", &format!("exec {} \"$@\"", self.spell(&source)), "sh"]))
    }

    fn argument(&mut self, argument: &str) -> String {
        let option = argument.split_once('=').filter(|_| argument.starts_with('-'));
        let path = option.map_or(argument, |(_, value)| value);
        match Path::new(path).is_relative().then(|| self.bring(path)).flatten() {
            Some(copy) => format!("{}{copy}", &argument[..argument.len() - path.len()]),
            None => argument.into(),
        }
    }

    /// Returns the copy's path. It is the same, unless that would lead out of the test's directory.
    fn bring(&mut self, given: &str) -> Option<String> {
        let path = Path::new(given);
        let source = self.locate(path)?;
        let real = source.canonicalize().ok()?;
        if self.here.starts_with(&real) || !(real.is_file() || real.is_dir()) {
            return None;
        }
        let stays_inside =
            path.components().all(|c| matches!(c, Component::Normal(_) | Component::CurDir));
        let copy = if stays_inside { given } else { path.file_name()?.to_str()? };
        let folder = Path::new(copy).parent()?.to_str()?;
        let command = match folder {
            "" | "." => format!("cp -RL {} .", self.spell(&source)),
            _ => {
                let folder = sh_word(&format!("./{folder}"));
                format!("mkdir -p {folder} && cp -RL {} {folder}", self.spell(&source))
            }
        };
        if !self.copies.contains(&command) {
            self.copies.push(command);
        }
        Some(copy.into())
    }

    fn locate(&self, path: &Path) -> Option<PathBuf> {
        Some(self.here.join(path.parent()?).canonicalize().ok()?.join(path.file_name()?))
    }

    /// For `sh`, starting from the test's folder, so that it holds in any checkout.
    fn spell(&self, path: &Path) -> String {
        let shared = self
            .test_folder
            .components()
            .zip(path.components())
            .take_while(|(a, b)| a == b)
            .count();
        let up = self.test_folder.components().skip(shared).map(|_| Component::ParentDir);
        let parts: Vec<_> = up
            .chain(path.components().skip(shared))
            .map(|c| c.as_os_str().to_string_lossy())
            .collect();
        format!("\"${TEST_DIR_VARIABLE}/{}\"", escaped(&parts.join("/")))
    }
}

/// Double quotes, since the whole script stands in single ones.
fn sh_word(text: &str) -> String {
    format!("\"{}\"", escaped(text))
}

fn escaped(text: &str) -> String {
    ["\\", "\"", "$", "`"]
        .iter()
        .fold(text.into(), |text: String, c| text.replace(c, &format!("\\{c}")))
}

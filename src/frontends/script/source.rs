//! Reads a script and checks all of it, so that a mistake in its last line stops the first.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::line::{self, Nesting};
use super::{Grammar, Kind, Place, Step, words};
use crate::protocol::{Code, Error, Result, quote};
use crate::support::files;

const MAX_BYTES: u64 = 16 << 20;
const MAX_LINES: usize = 200_000;
/// More mistakes than this are not listed.
const MAX_MISTAKES: usize = 10;
const MAX_NAME_BYTES: usize = 1000;

#[derive(Debug, Default)]
pub struct Script {
    /// Those before the first `test` line: all, if there is none.
    pub steps: Vec<Step>,
    pub tests: Vec<Test>,
}

#[derive(Debug)]
pub struct Test {
    pub name: String,
    pub place: Place,
    pub steps: Vec<Step>,
}

impl Script {
    pub fn read(path: &Path, grammar: Grammar) -> Result<Self> {
        Self::read_nested(path, &mut Nesting::new(grammar))
    }

    pub fn from_stdin(grammar: Grammar) -> Result<Self> {
        Self::parse(Path::new("<stdin>"), Ok(std::io::stdin()), &mut Nesting::new(grammar))
    }

    /// Some lines of `path`, each with its number, so that one test costs no more than its own.
    pub fn from_lines(path: &Path, lines: &[(usize, String)], grammar: Grammar) -> Result<Self> {
        let (mut script, mut nesting) = (Self::default(), Nesting::new(grammar));
        for (line, text) in lines {
            let place = Place { file: path.into(), line: *line };
            let added = script.add(&place, text, &mut nesting, &mut HashMap::new());
            added.map_err(|error| place.blame(error))?;
        }
        Ok(script)
    }

    pub(super) fn read_nested(path: &Path, nesting: &mut Nesting) -> Result<Self> {
        Self::parse(path, File::open(path), nesting)
    }

    /// Its steps, if it is no file of tests.
    pub fn without_tests(self) -> Result<Vec<Step>> {
        let Some(test) = self.tests.first() else { return Ok(self.steps) };
        Err(test
            .place
            .blame(Error::usage("a `test` line is for the test runner, not for `batch`"))
            .with_hint(format!("run `shell-use test {}`", test.place.file.display())))
    }

    fn parse(path: &Path, from: std::io::Result<impl Read>, nesting: &mut Nesting) -> Result<Self> {
        let text = files::read_text_from(path, from, MAX_BYTES)?;
        let (mut script, mut mistakes) = (Self::default(), Vec::new());
        let (file, mut names) = (Arc::<Path>::from(path), HashMap::new());
        for (index, text) in text.lines().enumerate() {
            let place = Place { file: file.clone(), line: index + 1 };
            nesting.lines += 1;
            if nesting.lines > MAX_LINES {
                nesting.gave_up = true;
                let message = format!("a script has at most {MAX_LINES} lines, with those it runs");
                return Err(place.blame(Error::usage(message)));
            }
            if let Err(error) = script.add(&place, text, nesting, &mut names) {
                // A script that runs itself would be named once for each level.
                let is_named = nesting.gave_up && error.message.starts_with(&format!("{place}:"));
                mistakes.push(if is_named { error } else { place.blame(error) });
            }
            if mistakes.len() == MAX_MISTAKES || nesting.gave_up {
                break;
            }
        }
        mistakes
            .into_iter()
            .reduce(together)
            .map_or(Ok(script), |error| Err(Error { code: Code::InvalidScript, ..error }))
    }

    /// `names` has the line of each test's name so far, and of each stage's with its test's number.
    fn add(
        &mut self,
        place: &Place,
        text: &str,
        nesting: &mut Nesting,
        names: &mut HashMap<(Option<usize>, String), usize>,
    ) -> Result<()> {
        let words = words::split(text)?;
        let mut name = |what: &str, within| {
            let name = name_in(&words, what)?;
            match names.insert((within, name.clone()), place.line) {
                Some(line) => {
                    Err(Error::usage(format!("line {line} has the {what} {} too", quote(&name))))
                }
                None => Ok(name),
            }
        };
        let step = match words.first().map(String::as_str) {
            None => return Ok(()),
            Some("test") => {
                let name = name("test", None)?;
                self.tests.push(Test { name, place: place.clone(), steps: Vec::new() });
                return Ok(());
            }
            Some("stage") => {
                let kind = Kind::Stage(name("stage", Some(self.tests.len()))?);
                Step {
                    place: place.clone(),
                    text: String::new(),
                    globals: Default::default(),
                    kind,
                }
            }
            Some(_) => line::parse(place, words, nesting)?,
        };
        let steps = self.tests.last_mut().map_or(&mut self.steps, |test| &mut test.steps);
        steps.push(Step { text: text.trim().into(), ..step });
        Ok(())
    }
}

fn name_in(words: &[String], what: &str) -> Result<String> {
    match words {
        [_, name] if name.trim().is_empty() || name.contains(char::is_control) => {
            Err(Error::usage(format!("a {what}'s name is one line of text")))
        }
        [_, name] if name.len() > MAX_NAME_BYTES => {
            Err(Error::usage(format!("a {what}'s name has at most {MAX_NAME_BYTES} bytes")))
        }
        [_, name] => Ok(name.clone()),
        _ => Err(Error::usage(format!("`{what}` takes one name, as in: {what} \"two words\""))),
    }
}

/// Only the last mistake keeps its hint apart.
pub fn together(first: Error, next: Error) -> Error {
    let hint = first.hint.map(|hint| format!("\nhint: {hint}")).unwrap_or_default();
    Error { message: format!("{}{hint}\n{}", first.message, next.message), ..next }
}

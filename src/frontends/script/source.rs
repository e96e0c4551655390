//! Reads a script and checks all of it, so that a mistake in its last line stops the first.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use clap::Parser;
use shell_use_protocol::{Code, Error, Result, quote};
use shell_use_support::files;
use shell_use_term::Size;
use shell_use_testkit::Location;

use super::line::{self, Nesting};
use super::{Grammar, Step, StepKind};
use crate::verbs::Globals;
use crate::verbs::grammar::usage_error;
use shell_use_support::words;

const MAX_BYTES: u64 = 16 << 20;
const MAX_LINES: usize = 200_000;
/// More errors than this are not listed.
const MAX_ERRORS: usize = 10;
const MAX_NAME_BYTES: usize = 1000;

#[derive(Debug, Default)]
pub struct Script {
    /// Those before the first `test` line: all, if there is none.
    pub steps: Vec<Step>,
    pub tests: Vec<TestSection>,
}

#[derive(Debug)]
pub struct TestSection {
    pub name: String,
    pub options: TestLineOptions,
    pub location: Location,
    pub steps: Vec<Step>,
}

/// What may follow the name on a `test` line.
#[derive(Debug, Clone, Default, Parser)]
#[command(name = "test", no_binary_name = true, disable_help_flag = true)]
pub struct TestLineOptions {
    #[arg(long, value_name = "COLSxROWS", value_delimiter = ',')]
    pub size: Vec<Size>,
    #[arg(long, value_name = "REASON")]
    pub skip: Option<String>,
    #[arg(long, value_delimiter = ',')]
    pub tag: Vec<String>,
    #[arg(long, value_name = "MS")]
    pub timeout: Option<u64>,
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
            let location = Location { file: path.into(), line: *line };
            let added = script.add(&location, text, &mut nesting, &mut HashMap::new());
            added.map_err(|error| location.prefix(error))?;
        }
        Ok(script)
    }

    pub(super) fn read_nested(path: &Path, nesting: &mut Nesting) -> Result<Self> {
        Self::parse(path, File::open(path), nesting)
    }

    /// Its steps, if it is no file of tests.
    pub fn without_tests(self) -> Result<Vec<Step>> {
        let Some(test) = self.tests.first() else { return Ok(self.steps) };
        let error =
            Code::InvalidScript.error("a `test` line is for the test runner, not for `batch`");
        let hint = format!("run `shell-use test {}`", test.location.file.display());
        Err(test.location.prefix(error).with_hint(hint))
    }

    fn parse(path: &Path, from: std::io::Result<impl Read>, nesting: &mut Nesting) -> Result<Self> {
        let text = files::read_text_from(path, from, MAX_BYTES)?;
        // Counted first, since parsing that many lines takes seconds.
        let room = MAX_LINES.saturating_sub(nesting.lines);
        nesting.lines += text.lines().count();
        if nesting.lines > MAX_LINES {
            nesting.over_limit = true;
            let location = Location { file: path.into(), line: room + 1 };
            let message = format!(
                "a script can have at most {MAX_LINES} lines, including the scripts that it runs"
            );
            return Err(nesting.prefix(&location, Code::InvalidScript.error(message)));
        }
        let (mut script, mut errors) = (Self::default(), Vec::new());
        let mut names = HashMap::new();
        for (index, text) in text.lines().enumerate() {
            let location = Location { file: path.into(), line: index + 1 };
            if let Err(error) = script.add(&location, text, nesting, &mut names) {
                errors.push(nesting.prefix(&location, error));
            }
            if errors.len() == MAX_ERRORS || nesting.over_limit {
                break;
            }
        }
        let error = errors.into_iter().reduce(join_errors);
        error.map_or(Ok(script), |error| Err(Error { code: Code::InvalidScript, ..error }))
    }

    /// `names` has the line of each test's name so far, and of each stage's with its test's number.
    fn add(
        &mut self,
        location: &Location,
        text: &str,
        nesting: &mut Nesting,
        names: &mut HashMap<(Option<usize>, String), usize>,
    ) -> Result<()> {
        let mut words = words::split(text)?;
        let has_options = words.get(2).is_some_and(|it| words[0] == "test" && it.starts_with("--"));
        let options = if has_options { words.split_off(2) } else { Vec::new() };
        let mut name = |what: &str, within| {
            let name = parse_name(&words, what)?;
            let Some(line) = names.insert((within, name.clone()), location.line) else {
                return Ok(name);
            };
            Err(Error::usage(format!("line {line} already has the {what} {}", quote(&name))))
        };
        let step = match words.first().map(String::as_str) {
            None => return Ok(()),
            Some("test") => {
                let name = name("test", None)?;
                let options = has_options.then(|| TestLineOptions::try_parse_from(options));
                self.tests.push(TestSection {
                    name,
                    options: options.transpose().map_err(|e| usage_error(&e))?.unwrap_or_default(),
                    location: location.clone(),
                    steps: Vec::new(),
                });
                return Ok(());
            }
            Some("stage") => {
                let kind = StepKind::Stage(name("stage", Some(self.tests.len()))?);
                Step {
                    location: location.clone(),
                    text: String::new(),
                    globals: Globals::default(),
                    kind,
                }
            }
            Some(_) => line::parse(location, words, nesting)?,
        };
        let steps = self.tests.last_mut().map_or(&mut self.steps, |test| &mut test.steps);
        steps.push(Step { text: text.trim().into(), ..step });
        Ok(())
    }
}

fn parse_name(words: &[String], what: &str) -> Result<String> {
    match words {
        [_, name] if name.trim().is_empty() || name.contains(char::is_control) => {
            Err(Error::usage(format!("a {what}'s name must be one line of text")))
        }
        [_, name] if name.len() > MAX_NAME_BYTES => {
            Err(Error::usage(format!("a {what}'s name can have at most {MAX_NAME_BYTES} bytes")))
        }
        [_, name] => Ok(name.clone()),
        _ => Err(Error::usage(format!("`{what}` takes one name, as in: {what} \"two words\""))),
    }
}

/// One error that lists both. The first one's hint becomes part of the message.
pub fn join_errors(first: Error, next: Error) -> Error {
    Error { message: format!("{}\n{}", first.message_with_hint(), next.message), ..next }
}

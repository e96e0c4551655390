//! From a line's words to a step, by the command line's own grammar.

use clap::error::{ContextKind, ErrorKind};
use clap::{FromArgMatches, Subcommand};
use shell_use_media::render::MaskSet;
use shell_use_protocol::{Error, Expect, GetField, Mouse, ReadOutput, Result, Syntax, Wait, quote};
use shell_use_support::pattern::{self, check_patterns};
use shell_use_term::Size;
use shell_use_testkit::Location;

use super::{BatchOptions, ChecklistOptions, Grammar, Script, Step, StepKind};
use crate::verbs::check::{Assertion, CheckVerb, WaitCondition};
use crate::verbs::grammar::{subcommands, usage_error};
use crate::verbs::input::InputVerb;
use crate::verbs::inspect::InspectVerb;
use crate::verbs::lifecycle::LifecycleVerb::{Open, Restart, Run};
use crate::verbs::{Globals, Invocation, Verb};
use shell_use_support::words;

const MAX_DEPTH: usize = 16;
/// These keep the terminal, or standard input and output, to themselves.
const INTERACTIVE: [&str; 4] = ["codegen", "mcp", "monitor", "rpc"];

/// What a script shares with those that it runs.
pub struct Nesting {
    grammar: Grammar,
    depth: usize,
    pub lines: usize,
    /// A limit has been passed, so nothing more is checked.
    pub over_limit: bool,
    /// The last line that the limit's error was reported at.
    reported_at: Option<Location>,
}

impl Nesting {
    pub fn new(grammar: Grammar) -> Self {
        Self { grammar, depth: 0, lines: 0, over_limit: false, reported_at: None }
    }

    /// As `location.prefix`, except that a script that runs itself is not named once for each level.
    pub fn prefix(&mut self, location: &Location, error: Error) -> Error {
        let repeats = self.over_limit
            && self.reported_at.replace(location.clone()).as_ref() == Some(location);
        if repeats { error } else { location.prefix(error) }
    }

    fn deeper<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            self.over_limit = true;
            let message = format!("scripts are nested more than {MAX_DEPTH} deep");
            return Err(Error::usage(message));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }
}

pub fn parse(location: &Location, words: Vec<String>, nesting: &mut Nesting) -> Result<Step> {
    let grammar = nesting.grammar;
    let invalid = |error: clap::Error| usage_error(&error);
    let matches = match Invocation::match_quickly(&words) {
        Some(matches) => matches,
        None => grammar()
            .no_binary_name(true)
            .try_get_matches_from(&words)
            .map_err(|error| parse_error(&error, &words, &grammar()))?,
    };
    let text = words::join(&words);
    let globals = Globals::from_arg_matches(&matches).map_err(invalid)?;
    let kind = match matches.subcommand().ok_or(Error::usage("the line has no verb"))? {
        ("batch", options) => {
            let options = BatchOptions::from_arg_matches(options).map_err(invalid)?;
            let file = options.file().filter(|_| options.pipeline.id.is_none());
            let file =
                file.ok_or(Error::usage("in a script, `batch` takes a file and nothing else"))?;
            let path = location.file.parent().unwrap_or(&location.file).join(file);
            let script = nesting.deeper(|nesting| Script::read_nested(&path, nesting))?;
            StepKind::Include(script.without_tests()?)
        }
        ("checklist", options) => {
            let options = ChecklistOptions::from_arg_matches(options).map_err(invalid)?;
            let step = nesting.deeper(|nesting| parse(location, options.command, nesting))?;
            StepKind::Checklist(options.checklist, Box::new(step))
        }
        (verb, _) if Verb::has_subcommand(verb) => {
            let verb = Verb::from_arg_matches(&matches).map_err(invalid)?;
            check_values(&verb)?;
            StepKind::Verb(Box::new(verb))
        }
        (verb, _) => StepKind::Subprocess { words, is_interactive: INTERACTIVE.contains(&verb) },
    };
    Ok(Step { location: location.clone(), text, globals, kind })
}

fn parse_error(error: &clap::Error, words: &[String], grammar: &clap::Command) -> Error {
    let verbs = || subcommands(grammar).map(|verb| verb.get_name()).chain(["stage"]);
    let follows_verb =
        |word| words.iter().take_while(|w| *w != word).any(|w| verbs().any(|v| v == w));
    let unknown = error.get(ContextKind::InvalidSubcommand).map(ToString::to_string);
    Error::usage(match (error.kind(), &unknown) {
        (ErrorKind::DisplayHelp | ErrorKind::DisplayVersion, _) => {
            "--help and --version cannot be used in a script; put `--` before a text that looks \
             like an option"
                .into()
        }
        (ErrorKind::InvalidSubcommand, Some(word)) if word == grammar.get_name() => {
            format!("start the line with its verb, without `{word}`")
        }
        (ErrorKind::InvalidSubcommand, Some(word)) if !follows_verb(word) => {
            let lower = word.to_lowercase();
            let similarity = |verb: &str| strsim::normalized_damerau_levenshtein(verb, &lower);
            let nearest = verbs().max_by(|a, b| similarity(a).total_cmp(&similarity(b)));
            format!("there is no verb {}; the nearest is `{}`", quote(word), nearest.unwrap_or(""))
        }
        _ => return usage_error(error),
    })
}

/// What the grammar lets through, and the verb would refuse only when its turn came.
fn check_values(verb: &Verb) -> Result<()> {
    use Assertion::{File, InSession, Snapshot};
    match verb {
        Verb::Lifecycle(Open { session, .. }) => session.size().map(drop),
        Verb::Lifecycle(Run { session, patterns, .. }) => {
            session.size().and(check_patterns(patterns))
        }
        Verb::Lifecycle(Restart { patterns, .. }) => check_patterns(patterns),
        Verb::Input(InputVerb::Resize { cols, rows }) => Ok(Size::new(*cols, *rows).map(drop)?),
        Verb::Input(InputVerb::Mouse { action, .. }) => match &**action {
            Mouse::Click { target, .. } | Mouse::Scroll { target, .. } => {
                check_regex(target.on_text.as_ref(), target.locator.syntax)
            }
            _ => Ok(()),
        },
        Verb::Input(input) => input.patterns().map_or(Ok(()), check_patterns),
        Verb::Inspect(
            InspectVerb::Read(ReadOutput { filter, .. })
            | InspectVerb::Get { get: GetField { filter, .. }, .. },
        ) => check_regex(filter.grep.as_ref(), filter.syntax()),
        Verb::Inspect(InspectVerb::Find(find)) => {
            check_regex(Some(&find.text), find.locator.syntax)
        }
        Verb::Check(
            CheckVerb::Wait { condition: WaitCondition::InSession(Wait::Text(condition)) }
            | CheckVerb::Expect { assertion: InSession(Expect::Text { condition, .. }) },
        ) => check_regex(Some(&condition.search.text), condition.search.locator.syntax),
        Verb::Check(
            CheckVerb::Wait { condition: WaitCondition::InSession(Wait::Title(test)) }
            | CheckVerb::Expect { assertion: InSession(Expect::Title(test) | Expect::Output(test)) },
        ) => check_regex(Some(&test.text), test.syntax),
        Verb::Check(CheckVerb::Expect { assertion }) => match assertion {
            File(file) => check_regex(file.contains.as_ref(), file.syntax),
            Snapshot(snapshot) => MaskSet::new(&snapshot.options.mask).map(drop),
            _ => Ok(()),
        },
        _ => Ok(()),
    }
}

fn check_regex(text: Option<&String>, syntax: Syntax) -> Result<()> {
    text.filter(|_| syntax.regex).map_or(Ok(()), |text| pattern::check(text, syntax))
}

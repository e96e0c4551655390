//! From a line's words to a step, by the command line's own grammar.

use clap::error::{ContextKind, ErrorKind};
use clap::{ArgMatches, FromArgMatches, Subcommand};

use super::{BatchOptions, ChecklistOptions, Grammar, Kind, Place, Script, Step, words};
use crate::media::render::MaskSet;
use crate::protocol::{Error, Result, Size, Syntax, quote};
use crate::support::pattern::compile;
use crate::verbs::grammar::{subcommands, usage_error};
use crate::verbs::{Globals, Invocation, Verb};

const MAX_DEPTH: usize = 16;
/// These keep the terminal, or standard input and output, to themselves.
const INTERACTIVE: [&str; 3] = ["codegen", "mcp", "monitor"];

/// What a script shares with those that it runs.
pub struct Nesting {
    grammar: Grammar,
    depth: usize,
    pub lines: usize,
    /// A limit has been passed, so nothing more is checked.
    pub gave_up: bool,
}

impl Nesting {
    pub fn new(grammar: Grammar) -> Self {
        Self { grammar, depth: 0, lines: 0, gave_up: false }
    }

    fn deeper<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            self.gave_up = true;
            return Err(Error::usage(format!(
                "scripts run one another more than {MAX_DEPTH} deep"
            )));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }
}

pub fn parse(place: &Place, words: Vec<String>, nesting: &mut Nesting) -> Result<Step> {
    let refusal = |error: clap::Error| usage_error(&error);
    let matches = match Invocation::match_quickly(&words) {
        Some(matches) => matches,
        None => match_whole(&words, nesting.grammar)?,
    };
    let (text, globals) =
        (words::join(&words), Globals::from_arg_matches(&matches).map_err(refusal)?);
    let kind = match matches.subcommand().ok_or(Error::usage("the line has no verb"))? {
        ("batch", options) => {
            let options = BatchOptions::from_arg_matches(options).map_err(refusal)?;
            let path = place.folder().join(options.only_file()?);
            let script = nesting.deeper(|nesting| Script::read_nested(&path, nesting))?;
            Kind::Include(script.without_tests()?)
        }
        ("checklist", options) => {
            let options = ChecklistOptions::from_arg_matches(options).map_err(refusal)?;
            let step = nesting.deeper(|nesting| parse(place, options.command, nesting))?;
            Kind::Checklist(options.rounds, Box::new(step))
        }
        (verb, _) if Verb::has_subcommand(verb) => {
            check_values(innermost(&matches))?;
            Kind::Verb(matches)
        }
        _ => Kind::Program(words),
    };
    Ok(Step { place: place.clone(), text, globals, kind })
}

fn match_whole(words: &[String], grammar: Grammar) -> Result<ArgMatches> {
    grammar().no_binary_name(true).try_get_matches_from(words).map_err(|error| {
        let unknown = error.get(ContextKind::InvalidSubcommand).map(ToString::to_string);
        let grammar = grammar();
        let verbs = || subcommands(&grammar).map(|verb| verb.get_name()).chain(["stage"]);
        match (error.kind(), unknown) {
            (ErrorKind::DisplayHelp | ErrorKind::DisplayVersion, _) => {
                Error::usage("help is no step; put `--` before a text that looks like an option")
            }
            (ErrorKind::InvalidSubcommand, Some(word)) if word == "sleep" => {
                Error::usage("there is no verb \"sleep\"; the nearest is `wait`")
            }
            (ErrorKind::InvalidSubcommand, Some(word)) if word == grammar.get_name() => {
                Error::usage(format!("a line starts with its verb, without `{word}`"))
            }
            (ErrorKind::InvalidSubcommand, Some(word))
                if !words.iter().take_while(|w| **w != word).any(|w| verbs().any(|v| v == w)) =>
            {
                let lower = word.to_lowercase();
                let likeness = |verb: &str| strsim::normalized_damerau_levenshtein(verb, &lower);
                let nearest = verbs().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
                let nearest = nearest.unwrap_or_default();
                Error::usage(format!(
                    "there is no verb {}; the nearest is `{nearest}`",
                    quote(&word)
                ))
            }
            _ => usage_error(&error),
        }
    })
}

/// The arguments of the verb itself, below any `wait` or `mouse`.
pub fn innermost(matches: &ArgMatches) -> &ArgMatches {
    matches.subcommand().map_or(matches, |(_, inner)| innermost(inner))
}

fn value<'a, T: Clone + Send + Sync + 'static>(matches: &'a ArgMatches, id: &str) -> Option<&'a T> {
    matches.try_get_one(id).ok().flatten()
}

pub fn flag(matches: &ArgMatches, id: &str) -> bool {
    value(matches, id) == Some(&true)
}

/// What the grammar lets through, and the verb would refuse only when its turn came.
fn check_values(matches: &ArgMatches) -> Result<()> {
    let side = |id, default| value(matches, id).copied().unwrap_or(default);
    Size::new(side("cols", Size::default().cols()), side("rows", Size::default().rows()))?;
    let text = value::<String>(matches, "text").or(value(matches, "on_text"));
    let text = text.or(value(matches, "contains"));
    let masks = matches.try_get_many::<String>("mask").ok().flatten();
    MaskSet::new(&masks.into_iter().flatten().cloned().collect::<Vec<_>>())?;
    if let Some(text) = text.filter(|_| flag(matches, "regex")) {
        compile(text, Syntax { regex: true, ignore_case: flag(matches, "ignore_case") })?;
    }
    Ok(())
}

pub fn is_interactive(words: &[String]) -> bool {
    let mut words = words.iter();
    while let Some(word) = words.next() {
        match word.as_str() {
            "--session" => drop(words.next()),
            option if option.starts_with('-') => {}
            verb => return INTERACTIVE.contains(&verb),
        }
    }
    false
}

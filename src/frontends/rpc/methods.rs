//! The verbs as methods: `wait text` is `wait_text`, and its options are its parameters.

use clap::parser::ValueSource;
use clap::{Command, FromArgMatches};
use serde_json::{Map, Value};
use shell_use_protocol::{Error, Result, quote};

use crate::frontends::tools::{self, ToolAction};
use crate::verbs::Verb;
use crate::verbs::grammar::{Parameter, usage_error};

/// These only choose how a result is printed, or repeat another parameter.
const LEFT_OUT: [&str; 3] = ["raw", "long", "out"];
/// A program pays for no tokens, and would not notice that the middle of an output is missing.
const MAX_OUTPUT: &str = "max_output";

pub struct RpcMethods {
    /// Kept, since building it takes longer than a call.
    grammar: Command,
    pub actions: Vec<ToolAction>,
}

impl RpcMethods {
    pub fn new() -> Self {
        let grammar = tools::built_root::<Verb>();
        let mut actions = ToolAction::all(&grammar);
        for action in &mut actions {
            action.name = action.path.join("_").replace('-', "_");
            action.parameters.retain(|it| !LEFT_OUT.contains(&it.name.as_str()));
            for limit in action.parameters.iter_mut().filter(|it| it.name == MAX_OUTPUT) {
                limit.default = Some("0".into());
            }
        }
        Self { grammar, actions }
    }

    /// The verb, and the words of its command line.
    pub(super) fn parse(
        &mut self,
        method: &str,
        mut params: Map<String, Value>,
    ) -> Result<(Verb, Vec<String>)> {
        let action = self.actions.iter().find(|it| it.name == method).ok_or_else(|| {
            Error::usage(format!("there is no method {}", quote(method)))
                .with_hint("`shell-use rpc --schema` lists the methods of this release")
        })?;
        params.retain(|_, value| !value.is_null());
        let (options, operands) = action.options_and_operands(&params, &[])?;
        let keeps_all = action.parameter(MAX_OUTPUT).is_some() && !params.contains_key(MAX_OUTPUT);
        let given = action.path.iter().chain(&options).map(String::as_str);
        let argv = given.chain(keeps_all.then_some("--max-output=0")).chain(["--"]);
        let argv = argv.chain(operands.iter().map(String::as_str));
        let matches = self.grammar.try_get_matches_from_mut(argv);
        let verb = matches.and_then(|mut it| Verb::from_arg_matches_mut(&mut it));
        let words = [action.path.clone(), options, operands].concat();
        Ok((verb.map_err(|error| usage_error(&error))?, words))
    }

    /// The other way: the method of a command line, and the parameters that it gives.
    pub fn call_of(&mut self, words: &[&str]) -> Option<(&ToolAction, Vec<(&Parameter, Value)>)> {
        let matches = self.grammar.try_get_matches_from_mut(words).ok()?;
        let levels = std::iter::successors(matches.subcommand(), |(_, it)| it.subcommand());
        let (path, levels): (Vec<_>, Vec<_>) = levels.unzip();
        let (action, leaf) = (self.actions.iter().find(|it| it.path == path)?, levels.last()?);
        let given = |parameter: &Parameter| {
            leaf.value_source(&parameter.name).filter(|&it| it == ValueSource::CommandLine)?;
            let words = leaf.get_raw(&parameter.name)?;
            let mut values = words.map(|word| parameter.json_value(&word.to_string_lossy()));
            if parameter.repeatable { Some(values.collect()) } else { values.next() }
        };
        Some((action, action.parameters.iter().filter_map(|it| Some((it, given(it)?))).collect()))
    }
}

//! Turns a tool call's JSON arguments into a typed verb. They go through the command line's own
//! parser, so that each rule about a value is defined once.

use std::path::PathBuf;

use clap::Subcommand;
use serde_json::{Map, Value};
use shell_use_protocol::{Error, Result, SessionName, quote};

use super::{ACTION, PROJECT, RESUME, SESSION, Tool, ToolAction, root};
use crate::verbs::grammar::{Parameter, Type, usage_error};

pub struct ParsedCall<V> {
    /// The verb's name, such as `wait` for `wait text`.
    pub name: String,
    pub session: Option<SessionName>,
    pub project: Option<PathBuf>,
    /// An error if the grammar refuses a value.
    pub verb: Result<V>,
    /// The call as a command line, with its operands last. It is only for display.
    pub words: Vec<String>,
}

impl Tool {
    pub fn parse<V: Subcommand>(&self, mut arguments: Map<String, Value>) -> Result<ParsedCall<V>> {
        // Some models send null for whatever they leave out.
        arguments.retain(|_, value| !value.is_null());
        let mut global = |name| {
            let value = self.globals.contains(&name).then(|| arguments.remove(name)).flatten();
            value.map(|value| word(name, &value)).transpose()
        };
        let session = global(SESSION)?.map(SessionName::try_from).transpose()?;
        let project = global(PROJECT)?.filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let action = match self.actions.as_slice() {
            [only] => only,
            _ => self.action(arguments.remove(ACTION))?,
        };
        let (options, operands) = action.options_and_operands(&arguments, self.globals)?;
        // After `=` or `--`, no value can be taken for an option.
        let argv = [&action.path[..], &options, &["--".into()], &operands].concat();
        let verb = root::<V>().try_get_matches_from(argv).and_then(|it| V::from_arg_matches(&it));
        Ok(ParsedCall {
            name: action.path[0].clone(),
            session,
            project,
            verb: verb.map_err(|error| usage_error(&error)),
            words: [&action.path[..], &options, &operands].concat(),
        })
    }

    fn action(&self, name: Option<Value>) -> Result<&ToolAction> {
        let name = name.unwrap_or_default();
        self.actions.iter().find(|action| name == action.name).ok_or_else(|| {
            let names: Vec<_> = self.actions.iter().map(|action| action.name.as_str()).collect();
            Error::usage(format!("`{ACTION}` must be one of: {}", names.join(", ")))
        })
    }
}

impl ToolAction {
    /// Each option is `--flag` or `--name=value`. `others` are arguments that the caller has taken out.
    pub fn options_and_operands(
        &self,
        arguments: &Map<String, Value>,
        others: &[&str],
    ) -> Result<(Vec<String>, Vec<String>)> {
        // A flag that is off asks for nothing, even if it belongs to another action.
        let is_unknown = |(name, value): &(&String, &Value)| {
            self.parameter(name).is_none() && **value != Value::Bool(false)
        };
        if let Some((name, _)) = arguments.iter().find(is_unknown) {
            let known = self.parameters.iter().map(|parameter| parameter.name.as_str());
            let known = known.chain(others.iter().copied()).collect::<Vec<_>>();
            return Err(Error::usage(format!("{} has no argument {}", self.name, quote(name)))
                .with_hint(format!("it takes: {}", known.join(", "))));
        }
        let (mut options, mut operands) = (Vec::new(), Vec::new());
        let mut skipped: Vec<&Parameter> = Vec::new();
        let lacks_command =
            self.parameter(RESUME).is_some() && arguments.get(RESUME) != Some(&Value::Bool(true));
        for parameter in &self.parameters {
            let is_required = parameter.required || parameter.positional && lacks_command;
            match (arguments.get(&parameter.name), &parameter.long) {
                (None, _) if is_required => return Err(self.missing(parameter)),
                (None, Some(_)) => {}
                (None, None) => skipped.push(parameter),
                (Some(value), Some(long)) => options.extend(option(parameter, long, value)?),
                (Some(value), None) => {
                    // Or this value would slide into the place of an earlier one.
                    for earlier in skipped.drain(..) {
                        operands
                            .push(earlier.default.clone().ok_or_else(|| self.missing(earlier))?);
                    }
                    operands.extend(words(parameter, value)?);
                }
            }
        }
        Ok((options, operands))
    }

    fn missing(&self, parameter: &Parameter) -> Error {
        Error::usage(format!("{} needs `{}`", self.name, parameter.name))
    }
}

fn option(parameter: &Parameter, long: &str, value: &Value) -> Result<Vec<String>> {
    if parameter.r#type != Type::Boolean {
        return Ok(words(parameter, value)?.iter().map(|word| format!("{long}={word}")).collect());
    }
    let on = value.as_bool();
    let on = on.ok_or_else(|| Error::usage(format!("`{}` is true or false", parameter.name)))?;
    Ok(on.then(|| long.into()).into_iter().collect())
}

fn words(parameter: &Parameter, value: &Value) -> Result<Vec<String>> {
    let values = match value {
        Value::Array(values) if parameter.repeatable => values,
        value => std::slice::from_ref(value),
    };
    let form = parameter.value_name.as_ref().filter(|_| parameter.repeatable);
    let refuse = |error| {
        form.map_or(error, |it| {
            Error::usage(format!("`{}` takes an array of strings, each a {it}", parameter.name))
        })
    };
    values.iter().map(|value| word(&parameter.name, value).map_err(refuse)).collect()
}

fn word(name: &str, value: &Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(Error::usage(format!("`{name}` takes a string or a number"))),
    }
}

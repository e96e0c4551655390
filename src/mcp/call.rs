//! From a call's arguments to a verb, by way of the command line's own parser.

use clap::Parser;
use serde_json::{Map, Value};

use super::tools::{ACTION, Action, Line, SESSION, Tool};
use crate::error::{Error, Result, quote};
use crate::protocol::SessionName;
use crate::verbs::Verb;
use crate::verbs::grammar::{Parameter, Type, usage_error};

pub struct Call {
    pub verb: Verb,
    pub session: Option<SessionName>,
}

impl Tool {
    pub fn parse(&self, mut arguments: Map<String, Value>) -> Result<Call> {
        // Some models send null for whatever they leave out.
        arguments.retain(|_, value| !value.is_null());
        let session = arguments.remove(SESSION).map(|name| word(SESSION, &name)?.try_into());
        let session = session.transpose()?;
        let action = match self.actions.as_slice() {
            [only] => only,
            _ => self.action(arguments.remove(ACTION))?,
        };
        let line = Line::try_parse_from(action.argv(&arguments)?);
        Ok(Call { verb: line.map_err(|error| usage_error(&error))?.verb, session })
    }

    fn action(&self, name: Option<Value>) -> Result<&Action> {
        let name = name.unwrap_or_default();
        self.actions.iter().find(|action| name == action.name).ok_or_else(|| {
            let names: Vec<_> = self.actions.iter().map(|action| action.name.as_str()).collect();
            Error::usage(format!("`{ACTION}` must be one of: {}", names.join(", ")))
        })
    }
}

impl Action {
    /// Values go after `=` or after `--`, where none can be taken for an option.
    fn argv(&self, arguments: &Map<String, Value>) -> Result<Vec<String>> {
        // A flag that is off asks for nothing, even if it belongs to another action.
        let stray = |(name, value): &(&String, &Value)| {
            self.parameter(name).is_none() && **value != Value::Bool(false)
        };
        if let Some((name, _)) = arguments.iter().find(stray) {
            let known = self.parameters.iter().map(|parameter| parameter.name.as_str());
            let known = known.chain([SESSION]).collect::<Vec<_>>().join(", ");
            return Err(Error::usage(format!("{} has no argument {}", self.name, quote(name)))
                .with_hint(format!("it takes: {known}")));
        }
        let mut argv = self.path.clone();
        let mut positionals = Vec::new();
        let mut skipped: Vec<&Parameter> = Vec::new();
        for parameter in &self.parameters {
            match (arguments.get(&parameter.name), &parameter.long) {
                (None, _) if parameter.required => return Err(self.needs(parameter)),
                (None, Some(_)) => {}
                (None, None) => skipped.push(parameter),
                (Some(value), Some(long)) => argv.extend(option(parameter, long, value)?),
                (Some(value), None) => {
                    // Or this value would slide into the place of an earlier one.
                    for earlier in skipped.drain(..) {
                        positionals
                            .push(earlier.default.clone().ok_or_else(|| self.needs(earlier))?);
                    }
                    positionals.extend(words(parameter, value)?);
                }
            }
        }
        argv.push("--".into());
        argv.extend(positionals);
        Ok(argv)
    }

    fn needs(&self, parameter: &Parameter) -> Error {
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
    values.iter().map(|value| word(&parameter.name, value)).collect()
}

fn word(name: &str, value: &Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(Error::usage(format!("`{name}` takes a string or a number"))),
    }
}

//! From a call's arguments to a verb, by way of the command line's own parser.

use clap::Subcommand;
use serde_json::{Map, Value};

use super::{ACTION, Action, SESSION, Tool, root};
use crate::protocol::{Error, Result, SessionName, quote};
use crate::verbs::grammar::{Parameter, Type, usage_error};

/// A call as a command line.
#[derive(Debug, Default)]
pub struct Call {
    pub session: Option<SessionName>,
    /// Such as `wait text`.
    pub path: Vec<String>,
    /// Each `--flag` or `--name=value`.
    pub options: Vec<String>,
    pub operands: Vec<String>,
}

impl Call {
    pub fn verb<Verbs: Subcommand>(&self) -> Result<Verbs> {
        // After `=` or `--`, no value can be taken for an option.
        let words = [&self.path[..], &self.options, &["--".into()], &self.operands].concat();
        let matches = root::<Verbs>().try_get_matches_from(words);
        matches.and_then(|matches| Verbs::from_arg_matches(&matches)).map_err(|e| usage_error(&e))
    }

    /// The values of `--name`.
    pub fn option(&self, name: &str) -> impl Iterator<Item = &str> {
        let prefix = format!("--{name}=");
        self.options.iter().filter_map(move |option| option.strip_prefix(&prefix))
    }
}

impl Tool {
    pub fn parse(&self, mut arguments: Map<String, Value>) -> Result<Call> {
        // Some models send null for whatever they leave out.
        arguments.retain(|_, value| !value.is_null());
        let session = self.takes_session.then(|| arguments.remove(SESSION)).flatten();
        let session = session.map(|name| word(SESSION, &name)?.try_into()).transpose()?;
        let action = match self.actions.as_slice() {
            [only] => only,
            _ => self.action(arguments.remove(ACTION))?,
        };
        // A flag that is off asks for nothing, even if it belongs to another action.
        let stray = |(name, value): &(&String, &Value)| {
            action.parameter(name).is_none() && **value != Value::Bool(false)
        };
        if let Some((name, _)) = arguments.iter().find(stray) {
            let known = action.parameters.iter().map(|parameter| parameter.name.as_str());
            let known = known.chain(self.takes_session.then_some(SESSION)).collect::<Vec<_>>();
            return Err(Error::usage(format!("{} has no argument {}", action.name, quote(name)))
                .with_hint(format!("it takes: {}", known.join(", "))));
        }
        Ok(Call { session, ..action.call(&arguments)? })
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
    fn call(&self, arguments: &Map<String, Value>) -> Result<Call> {
        let mut call = Call { path: self.path.clone(), ..Call::default() };
        let mut skipped: Vec<&Parameter> = Vec::new();
        for parameter in &self.parameters {
            match (arguments.get(&parameter.name), &parameter.long) {
                (None, _) if parameter.required => return Err(self.needs(parameter)),
                (None, Some(_)) => {}
                (None, None) => skipped.push(parameter),
                (Some(value), Some(long)) => call.options.extend(option(parameter, long, value)?),
                (Some(value), None) => {
                    // Or this value would slide into the place of an earlier one.
                    for earlier in skipped.drain(..) {
                        call.operands
                            .push(earlier.default.clone().ok_or_else(|| self.needs(earlier))?);
                    }
                    call.operands.extend(words(parameter, value)?);
                }
            }
        }
        Ok(call)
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

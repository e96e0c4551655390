//! The clap grammar as plain data, for whatever is generated from it.

use std::any::TypeId;

use clap::error::ErrorKind as ClapErrorKind;
use clap::{Arg, ArgAction, Command};
use serde::Serialize;
use serde_json::json;
use shell_use_protocol::Error;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    Boolean,
    Integer,
    Number,
    String,
}

impl Type {
    fn of(arg: &Arg) -> Self {
        let integers = [
            TypeId::of::<u8>(),
            TypeId::of::<u16>(),
            TypeId::of::<u32>(),
            TypeId::of::<u64>(),
            TypeId::of::<usize>(),
            TypeId::of::<i32>(),
            TypeId::of::<i64>(),
        ];
        match arg.get_value_parser().type_id() {
            _ if !arg.get_action().takes_values() => Self::Boolean,
            id if integers.iter().any(|integer| id == *integer) => Self::Integer,
            id if id == TypeId::of::<f64>() => Self::Number,
            _ => Self::String,
        }
    }
}

/// An option or a positional argument. Its JSON form is part of `agent-context`.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Parameter {
    pub name: String,
    pub help: String,
    pub r#type: Type,
    /// With its dashes, as is `short`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub long: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub short: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value_name: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub positional: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub required: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub repeatable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
}

impl From<&Arg> for Parameter {
    fn from(arg: &Arg) -> Self {
        let takes_values = arg.get_action().takes_values();
        let values = arg.get_possible_values().into_iter();
        let value_name = arg.get_value_names().and_then(<[_]>::first).filter(|_| takes_values);
        let default = arg.get_default_values().first().filter(|_| takes_values);
        Self {
            name: arg.get_id().to_string(),
            help: arg.get_help().map(ToString::to_string).unwrap_or_default(),
            r#type: Type::of(arg),
            long: arg.get_long().map(|long| format!("--{long}")),
            short: arg.get_short().map(|short| format!("-{short}")),
            value_name: value_name.map(ToString::to_string),
            positional: arg.is_positional(),
            required: arg.is_required_set(),
            repeatable: matches!(arg.get_action(), ArgAction::Append),
            default: default.map(|value| value.to_string_lossy().into()),
            values: values
                .filter(|value| !value.is_hide_set())
                .map(|value| value.get_name().into())
                .collect(),
        }
    }
}

impl Parameter {
    /// A word of the command line as a JSON value of its type.
    pub fn json_value(&self, word: &str) -> serde_json::Value {
        let typed = (self.r#type != Type::String).then(|| word.parse().ok());
        typed.flatten().unwrap_or_else(|| word.into())
    }

    /// The JSON Schema of its value.
    pub fn value_schema(&self) -> serde_json::Value {
        let mut schema = json!({ "type": self.r#type });
        if !self.values.is_empty() {
            schema["enum"] = json!(self.values);
        }
        if self.repeatable { json!({ "type": "array", "items": schema }) } else { schema }
    }
}

/// Those of a built command, without hidden ones, `--help` and `--version`.
pub fn parameters(command: &Command) -> impl Iterator<Item = Parameter> {
    let is_clap_own = |arg: &Arg| matches!(arg.get_action(), ArgAction::Help | ArgAction::Version);
    command
        .get_arguments()
        .filter(move |arg| !arg.is_hide_set() && !is_clap_own(arg))
        .map(Into::into)
}

/// Without hidden ones and `help`.
pub fn subcommands(command: &Command) -> impl Iterator<Item = &Command> {
    command.get_subcommands().filter(|sub| !sub.is_hide_set() && sub.get_name() != "help")
}

pub fn about(command: &Command) -> String {
    command.get_about().map(ToString::to_string).unwrap_or_default()
}

/// clap's report, without its usage lines.
pub fn usage_error(error: &clap::Error) -> Error {
    let report = error.render().to_string();
    let mut paragraphs =
        report.split("\n\n").map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
    let message = match error.kind() {
        ClapErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            "a subcommand is required; see --help".into()
        }
        _ => paragraphs.next().unwrap_or_default(),
    };
    let usage = Error::usage(message.trim_start_matches("error: "));
    Error { hint: paragraphs.find_map(|text| Some(text.strip_prefix("tip: ")?.into())), ..usage }
}

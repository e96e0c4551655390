//! A tool as a model sees it: a description and a JSON schema.
//!
//! The schema is one flat object for all of a tool's actions, because several model APIs refuse
//! `oneOf` at the top. Descriptions say which action takes what.

use serde_json::{Map, Value, json};

use super::{ACTION, SESSION, Tool, ToolAction, hints};
use crate::llm::ToolDefinition;
use crate::verbs::grammar::{Parameter, Type};

impl Tool {
    pub fn definition(&self) -> ToolDefinition {
        ToolDefinition {
            name: self.name.clone(),
            description: self.description(),
            schema: self.schema(),
        }
    }

    fn description(&self) -> String {
        if let [only] = self.actions.as_slice() {
            return format!("{}. {}", only.about, self.advice).trim_end().into();
        }
        let line = |action: &ToolAction| {
            let needs = required(action).collect::<Vec<_>>().join(", ");
            let needs = if needs.is_empty() { needs } else { format!(" (needs {needs})") };
            format!("\n- {}{needs}: {}", action.name, action.about)
        };
        let lines: String = self.actions.iter().map(line).collect();
        format!("{}\nActions:{lines}", self.advice)
    }

    fn schema(&self) -> Map<String, Value> {
        let mut properties = Map::new();
        let required: Vec<_> = match self.actions.as_slice() {
            [only] => required(only).collect(),
            actions => {
                let names: Vec<_> = actions.iter().map(|action| &action.name).collect();
                properties.insert(
                    ACTION.into(),
                    json!({ "type": "string", "enum": names, "description": "What to do" }),
                );
                vec![ACTION]
            }
        };
        for parameter in self.actions.iter().flat_map(|action| &action.parameters) {
            properties.entry(&parameter.name).or_insert_with(|| self.property(parameter));
        }
        for &name in self.globals {
            let description = match name {
                SESSION => "The terminal's name [default: default]",
                _ => "The folder whose sessions to use, if not yours",
            };
            properties.insert(name.into(), json!({ "type": "string", "description": description }));
        }
        Map::from_iter([
            ("type".into(), "object".into()),
            ("properties".into(), properties.into()),
            ("required".into(), required.into()),
        ])
    }

    fn property(&self, parameter: &Parameter) -> Value {
        let mut schema = parameter.value_schema();
        schema["description"] = hints::name_options(&self.descriptions(&parameter.name)).into();
        schema
    }

    /// Each help text that a parameter has, after the actions to which it applies.
    fn descriptions(&self, name: &str) -> String {
        let mut descriptions: Vec<(String, Vec<&str>)> = Vec::new();
        for action in &self.actions {
            let Some(help) = action.parameter(name).map(help) else { continue };
            match descriptions.iter_mut().find(|(known, _)| *known == help) {
                Some((_, actions)) => actions.push(&action.name),
                None => descriptions.push((help, vec![&action.name])),
            }
        }
        let line = |(help, actions): (String, Vec<&str>)| match actions.len() {
            all if all == self.actions.len() => help,
            _ => format!("{}: {help}", actions.join(", ")),
        };
        descriptions.into_iter().map(line).collect::<Vec<_>>().join("\n")
    }
}

fn required(action: &ToolAction) -> impl Iterator<Item = &str> {
    action.parameters.iter().filter(|parameter| parameter.required).map(|p| p.name.as_str())
}

fn help(parameter: &Parameter) -> String {
    let mut help = parameter.help.clone();
    // A form such as X,Y,W,H, or a unit, is often told only by the value's name.
    let form = parameter.value_name.as_ref().filter(|name| match parameter.r#type {
        Type::Integer => ["MS", "BYTES"].contains(&name.as_str()) && !help.contains("millisecond"),
        _ => name.contains([',', ':', '=']),
    });
    help.extend(form.map(|form| format!(" ({form})")));
    help.extend(parameter.default.as_ref().map(|default| format!(" [default: {default}]")));
    help
}

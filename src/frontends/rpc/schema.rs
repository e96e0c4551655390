//! `rpc --schema`: each method's parameters and result, from the types that the server uses.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};
use shell_use_protocol::{ErrorKind, SessionEvent};

use super::request::{CancelCall, RpcRequest};
use super::{RPC_VERSION, RpcMethods};
use crate::frontends::tools::ToolAction;
use crate::verbs::Verb;
use crate::verbs::grammar::Parameter;
use crate::verbs::isolated_test::{FailureEvidence, ReportFailure, StartTest, TestStarted};

/// With a line for each method and type, which keeps it short and its changes readable.
pub fn text() -> String {
    fn lines(value: &Value, indent: &str, depth: usize) -> String {
        let Some(fields) = value.as_object().filter(|_| depth > 0) else {
            return value.to_string();
        };
        let inner = format!("{indent}  ");
        let line = |(name, it)| format!("{inner}\"{name}\": {}", lines(it, &inner, depth - 1));
        format!("{{\n{}\n{indent}}}", fields.iter().map(line).collect::<Vec<_>>().join(",\n"))
    }
    // The descriptions are Rust's doc comments.
    lines(&document(), "", 2).replace("`None`", "Null")
}

fn document() -> Value {
    let settings = SchemaSettings::draft2020_12();
    // A field with a default may be left out of a request, and is always there in a result.
    let mut results = settings.clone().for_serialize().into_generator();
    let mut requests = settings.with(|it| it.inline_subschemas = true).into_generator();
    let verb = |action: &ToolAction| (action.name.clone(), verb_method(action, &mut results));
    let methods: Map<_, _> = RpcMethods::new().actions.iter().map(verb).collect();
    let mut both = (&mut requests, &mut results);
    let control = json!({
        "cancel": control_method::<CancelCall, ()>("End a call that is under way", &mut both),
        "start_test": control_method::<StartTest, TestStarted>(
            "Make the folders of the request's `test`, which gets sessions of its own", &mut both),
        "check_test": control_method::<NoParams, ()>(
            "Fail if a program has crashed during the test", &mut both),
        "report_test": control_method::<ReportFailure, FailureEvidence>(
            "Get the screens of a failed test, and save its artifacts", &mut both),
        "end_test": control_method::<NoParams, ()>(
            "End the test's calls, sessions and daemon, and remove its folders", &mut both),
    });
    let (event, kind) =
        (results.subschema_for::<SessionEvent>(), requests.subschema_for::<ErrorKind>());
    let text = json!({ "type": "string" });
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "rpc": RPC_VERSION,
        "request": requests.subschema_for::<RpcRequest>(),
        "reply": {
            "type": "object",
            "required": ["id", "ok"],
            "properties": {
                "id": { "type": ["integer", "string", "null"] },
                "ok": { "type": "boolean" },
                "data": { "type": "object" },
                "files": { "type": "object", "additionalProperties": text },
                "note": text, "kind": kind, "code": text, "message": text, "hint": text, "screen": text,
            },
        },
        "event": event,
        "methods": methods,
        "control_methods": control,
        "$defs": results.take_definitions(true),
    })
}

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
struct NoParams {}

fn control_method<Params: JsonSchema, Data: JsonSchema>(
    about: &str,
    (requests, results): &mut (&mut SchemaGenerator, &mut SchemaGenerator),
) -> Value {
    let (params, result) = (requests.subschema_for::<Params>(), results.subschema_for::<Data>());
    json!({ "description": about, "params": params, "result": result })
}

fn verb_method(action: &ToolAction, results: &mut SchemaGenerator) -> Value {
    let names = |wanted: fn(&&Parameter) -> bool| -> Vec<_> {
        action.parameters.iter().filter(wanted).map(|it| &it.name).collect()
    };
    let properties: Map<_, _> =
        action.parameters.iter().map(|it| (it.name.clone(), property(it))).collect();
    let is_its = |verb: &str| verb == action.path[0] || verb == action.path.join(" ");
    let result = match Verb::results().find(|(verb, _)| is_its(verb)) {
        Some((_, schema)) => schema(results),
        None => results.subschema_for::<()>(),
    };
    json!({
        "description": action.about,
        "verb": action.path.join(" "),
        "positional": names(|it| it.positional),
        "params": {
            "type": "object",
            "properties": properties,
            "required": names(|it| it.required),
            "additionalProperties": false,
        },
        "result": result,
    })
}

fn property(parameter: &Parameter) -> Value {
    let mut schema = parameter.value_schema();
    schema["description"] = parameter.help.as_str().into();
    if let Some(name) = &parameter.value_name {
        schema["title"] = name.as_str().into();
    }
    if let Some(default) = &parameter.default {
        schema["default"] = parameter.json_value(default);
    }
    schema
}

//! `agent-context`: the whole grammar as JSON.

use clap::Command;
use serde_json::{Map, Value, json};
use shell_use_protocol::{CODES, ErrorKind};

use crate::verbs::grammar::{self, Parameter};

/// Raised when a field goes away or changes its meaning.
const SCHEMA_VERSION: &str = "1";

const FAILURES: [(ErrorKind, &str); 5] = [
    (ErrorKind::Assertion, "an assertion or wait was not met, or exec's command did not succeed"),
    (ErrorKind::Usage, "a bad argument"),
    (ErrorKind::NoSession, "no such session, daemon or recording"),
    (ErrorKind::Daemon, "the daemon or its socket failed"),
    (ErrorKind::Internal, "anything else"),
];

pub fn exit_codes() -> impl Iterator<Item = (u8, &'static str)> {
    [(0, "success")].into_iter().chain(FAILURES.map(|(kind, meaning)| (kind as u8, meaning)))
}

pub fn describe(mut root: Command) -> Value {
    // A verb's arguments are deferred until it is built.
    root.build();
    let global_flags: Vec<_> = grammar::parameters(&root).collect();
    let exit_codes: Map<_, _> =
        exit_codes().map(|(code, meaning)| (code.to_string(), meaning.into())).collect();
    json!({
            "schema_version": SCHEMA_VERSION,
            "name": root.get_name(),
            "version": root.get_version(),
            "about": grammar::about(&root),
            "global_flags": global_flags,
            "exit_codes": exit_codes,
            "error_codes": Map::from_iter(CODES.iter().map(|&(_, kind, name, about)| {
    (name.into(), json!({ "kind": kind, "exit_code": kind as u8, "about": about }))})),
            "commands": commands(&root, &global_flags),
        })
}

fn commands(parent: &Command, global_flags: &[Parameter]) -> Map<String, Value> {
    let describe = |command: &Command| {
        let args: Vec<_> =
            grammar::parameters(command).filter(|arg| !global_flags.contains(arg)).collect();
        let usage = command.clone().render_usage().to_string();
        json!({
            "about": grammar::about(command),
            "usage": usage.trim_start_matches("Usage: "),
            "args": args,
            "subcommands": commands(command, global_flags),
        })
    };
    grammar::subcommands(parent)
        .map(|command| (command.get_name().into(), describe(command)))
        .collect()
}

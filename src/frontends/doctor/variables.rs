//! The `SHELL_USE_*` variables that are set: malformed ones, and misspelt names.

use std::env;
use std::ffi::OsStr;
use std::time::Duration;

use serde_json::json;
use shell_use_engine::KERNEL_EVIDENCE_VARIABLE;
use shell_use_engine::daemon::IDLE_VARIABLE;
use shell_use_protocol::{
    NOT_SECRETS_VARIABLE, PROJECT_VARIABLE, RECORDING_VARIABLE, RECORDINGS_VARIABLE,
    SECRETS_VARIABLE, SESSION_PROJECT_VARIABLE, SESSION_VARIABLE, SHARE_VARIABLE, SessionName,
    TimeoutClass, number_from_env, quote,
};
use shell_use_support::paths::HOME_VARIABLE;
use shell_use_sys::DEBUG_VARIABLE;
use shell_use_sys::SESSION_ID_VARIABLE;

use super::check::Check;

const PREFIX: &str = "SHELL_USE_";
/// An unknown name further than this from each of ours is someone else's.
const MAX_TYPOS: usize = 3;

#[derive(Clone, Copy)]
enum ValueKind {
    Text,
    Session,
    Number(&'static str),
}

fn known() -> Vec<(String, ValueKind)> {
    let (milliseconds, bytes) = (ValueKind::Number("milliseconds"), ValueKind::Number("bytes"));
    let fixed = [
        (HOME_VARIABLE, ValueKind::Text),
        (SESSION_ID_VARIABLE, ValueKind::Text),
        (SECRETS_VARIABLE, ValueKind::Text),
        (NOT_SECRETS_VARIABLE, ValueKind::Text),
        (SHARE_VARIABLE, ValueKind::Text),
        (DEBUG_VARIABLE, ValueKind::Text),
        (PROJECT_VARIABLE, ValueKind::Text),
        (SESSION_PROJECT_VARIABLE, ValueKind::Text),
        (KERNEL_EVIDENCE_VARIABLE, ValueKind::Text),
        (SESSION_VARIABLE, ValueKind::Session),
        (IDLE_VARIABLE, milliseconds),
        (RECORDING_VARIABLE, bytes),
        (RECORDINGS_VARIABLE, bytes),
    ];
    let timeouts = TimeoutClass::ALL.map(|class| (class.variable().to_owned(), milliseconds));
    fixed.map(|(name, kind)| (name.into(), kind)).into_iter().chain(timeouts).collect()
}

pub fn checks(_: Duration) -> Vec<Check> {
    let known = known();
    let mut set: Vec<_> = env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value)))
        .filter(|(name, value)| name.starts_with(PREFIX) && !value.is_empty())
        .collect();
    set.sort();
    let check_variable = |(name, value): &(String, _)| {
        let check = match known.iter().find(|(known, _)| known == name) {
            Some(&(_, kind)) => validate(name, kind, OsStr::new(value)),
            None => misspelt(name, &known)?,
        };
        Some(check.with_facts(json!({ "variable": name })))
    };
    set.iter().filter_map(check_variable).collect()
}

/// The part that tells one from another, which keeps the table narrow.
fn short_name(name: &str) -> String {
    name[PREFIX.len()..].to_lowercase()
}

fn validate(name: &str, kind: ValueKind, value: &OsStr) -> Check {
    let shown = quote(&value.to_string_lossy());
    let invalid = |cause: String, wanted: &str| {
        let fix = format!("unset it, or set it to {wanted}");
        Check::problem(&short_name(name), format!("{name} is {shown}, {cause}"), fix)
    };
    match (kind, value.to_string_lossy().parse::<SessionName>()) {
        (ValueKind::Session, Err(error)) => invalid(format!("but {error}"), "another name"),
        (ValueKind::Number(unit), _) if number_from_env(name).is_err() => {
            invalid("not a whole number".into(), &format!("a number of {unit}"))
        }
        _ => Check::ok(&short_name(name), format!("{name} is {shown}")),
    }
}

fn misspelt(name: &str, known: &[(String, ValueKind)]) -> Option<Check> {
    let distances =
        known.iter().map(|(known, _)| (strsim::damerau_levenshtein(name, known), known));
    // Between two short names, three edits are most of the name.
    let limit = MAX_TYPOS.min((name.len() - PREFIX.len()) / 3);
    let (_, nearest) = distances.min().filter(|&(distance, _)| distance <= limit)?;
    let fix = format!("rename it to {nearest}, or unset it");
    Some(Check::warning(
        &short_name(name),
        format!("{name} is set, but shell-use does not use it"),
        fix,
    ))
}

//! The `SHELL_USE_*` variables that are set: malformed ones, and misspelt names.

use std::env;
use std::ffi::OsStr;
use std::time::Duration;

use serde_json::json;

use super::finding::Finding;
use crate::engine::daemon::IDLE_VARIABLE;
use crate::protocol::{SESSION_VARIABLE, SessionName, TimeoutClass, number_from_env, quote};
use crate::support::paths::HOME_VARIABLE;
use crate::sys::SESSION_ID_VARIABLE;
use crate::verbs::{RECORDING_VARIABLE, RECORDINGS_VARIABLE};

const PREFIX: &str = "SHELL_USE_";
/// An unknown name further than this from each of ours is someone else's.
const MAX_TYPOS: usize = 3;

#[derive(Clone, Copy)]
enum Kind {
    Text,
    Session,
    Number(&'static str),
}

fn known() -> Vec<(String, Kind)> {
    let (milliseconds, bytes) = (Kind::Number("milliseconds"), Kind::Number("bytes"));
    let fixed = [
        (HOME_VARIABLE, Kind::Text),
        (SESSION_ID_VARIABLE, Kind::Text),
        (SESSION_VARIABLE, Kind::Session),
        (IDLE_VARIABLE, milliseconds),
        (RECORDING_VARIABLE, bytes),
        (RECORDINGS_VARIABLE, bytes),
    ];
    let timeouts = TimeoutClass::ALL.map(|class| (class.variable(), milliseconds));
    fixed.map(|(name, kind)| (name.into(), kind)).into_iter().chain(timeouts).collect()
}

pub fn examine(_: Duration) -> Vec<Finding> {
    let known = known();
    let mut set: Vec<_> = env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value)))
        .filter(|(name, value)| name.starts_with(PREFIX) && !value.is_empty())
        .collect();
    set.sort();
    let finding = |(name, value): &(String, _)| {
        let finding = match known.iter().find(|(known, _)| known == name) {
            Some(&(_, kind)) => check(name, kind, OsStr::new(value)),
            None => misspelt(name, &known)?,
        };
        Some(finding.with_facts(json!({ "variable": name })))
    };
    set.iter().filter_map(finding).collect()
}

/// The part that tells one from another, which keeps the table narrow.
fn short(name: &str) -> String {
    name[PREFIX.len()..].to_lowercase()
}

fn check(name: &str, kind: Kind, value: &OsStr) -> Finding {
    let shown = quote(&value.to_string_lossy());
    let refusal =
        match kind {
            Kind::Text => None,
            Kind::Session => value.to_string_lossy().parse::<SessionName>().err().map(|error| {
                (format!("{name} is {shown}, but {error}"), "another name".to_owned())
            }),
            Kind::Number(unit) => number_from_env(name).err().map(|_| {
                (format!("{name} is {shown}, not a whole number"), format!("a number of {unit}"))
            }),
        };
    match refusal {
        Some((detail, wanted)) => {
            Finding::problem(&short(name), detail, format!("unset it, or set it to {wanted}"))
        }
        None => Finding::ok(&short(name), format!("{name} is {shown}")),
    }
}

fn misspelt(name: &str, known: &[(String, Kind)]) -> Option<Finding> {
    let distances =
        known.iter().map(|(known, _)| (strsim::damerau_levenshtein(name, known), known));
    // Between two short names, three edits are most of the name.
    let limit = MAX_TYPOS.min((name.len() - PREFIX.len()) / 3);
    let (_, nearest) = distances.min().filter(|&(distance, _)| distance <= limit)?;
    let fix = format!("rename it to {nearest}, or unset it");
    Some(Finding::warning(&short(name), format!("{name} is set, but nothing reads it"), fix))
}

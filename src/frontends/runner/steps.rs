//! What can be told of steps without running them.

use std::collections::HashSet;
use std::path::PathBuf;
use std::slice;

use clap::{ArgMatches, FromArgMatches};

use crate::frontends::script::{Kind, Step};
use crate::protocol::{SessionName, Shell};
use crate::verbs::SnapshotArgs;

fn inside(step: &Step) -> &[Step] {
    match &step.kind {
        Kind::Include(steps) => steps,
        Kind::Checklist(_, step) => slice::from_ref(step),
        _ => &[],
    }
}

/// Each step, and after it those inside it.
pub fn flatten(steps: &[Step]) -> Vec<&Step> {
    steps.iter().flat_map(|step| [step].into_iter().chain(flatten(inside(step)))).collect()
}

fn verb(step: &Step) -> Option<(&str, &ArgMatches)> {
    if let Kind::Verb(matches) = &step.kind { matches.subcommand() } else { None }
}

/// The file of an `expect snapshot`, from the test's folder.
pub fn snapshot(step: &Step) -> Option<PathBuf> {
    let ("expect", what) = verb(step)? else { return None };
    Some(SnapshotArgs::from_arg_matches(what.subcommand_matches("snapshot")?).ok()?.path())
}

/// The verb and its text, if the step sends text that might be a password.
pub fn typed(step: &Step) -> Option<(String, String)> {
    let (verb @ ("submit" | "type" | "paste" | "write"), options) = verb(step)? else {
        return None;
    };
    Some((verb.into(), options.get_raw("text")?.next()?.to_string_lossy().into()))
}

/// Follows which sessions are open, since `exec` opens the default shell only if its own is not.
#[derive(Default)]
pub struct ShellUse {
    open: HashSet<SessionName>,
    pub opens_default: bool,
}

impl ShellUse {
    pub fn follow(&mut self, steps: &[Step], outer: &SessionName) {
        for step in steps {
            let session = step.globals.session.as_ref().unwrap_or(outer);
            match verb(step) {
                Some((verb @ ("open" | "run"), options)) => {
                    self.opens_default |=
                        verb == "open" && options.get_one::<Shell>("shell").is_none();
                    self.open.insert(session.clone());
                }
                Some(("exec", _)) => self.opens_default |= !self.open.contains(session),
                Some(("close" | "daemon", _)) => self.open.clear(),
                _ => self.follow(inside(step), session),
            }
        }
    }
}

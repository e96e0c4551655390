//! What the runner can learn from steps without running them.

use std::collections::HashSet;
use std::path::PathBuf;

use shell_use_protocol::SessionName;

use crate::frontends::script::Step;
use crate::verbs::Verb;
use crate::verbs::check::{Assertion, CheckVerb};
use crate::verbs::input::InputVerb;
use crate::verbs::lifecycle::LifecycleVerb::{Close, Daemon, Open, Run};

/// Each step, and after it those inside it.
pub fn flatten(steps: &[Step]) -> Vec<&Step> {
    steps.iter().flat_map(|step| [step].into_iter().chain(flatten(step.children()))).collect()
}

/// The file of an `expect snapshot`, from the test's folder.
pub fn snapshot(step: &Step) -> Option<PathBuf> {
    match step.verb()? {
        Verb::Check(CheckVerb::Expect { assertion: Assertion::Snapshot(args) }) => {
            Some(args.path())
        }
        _ => None,
    }
}

/// Keeps track of the `open` sessions, since `exec` opens a shell only if its own is not among them.
pub fn opens_default_shell(
    steps: &[Step],
    outer: &SessionName,
    open: &mut HashSet<SessionName>,
) -> bool {
    steps.iter().any(|step| {
        let session = step.globals.session.as_ref().unwrap_or(outer);
        match step.verb() {
            Some(Verb::Lifecycle(Open { shell: None, .. })) => return true,
            Some(Verb::Input(InputVerb::Exec { resume: false, .. })) => {
                return !open.contains(session);
            }
            Some(Verb::Lifecycle(Open { .. } | Run { .. })) => drop(open.insert(session.clone())),
            Some(Verb::Lifecycle(Close { .. } | Daemon(_))) => open.clear(),
            _ => {}
        }
        opens_default_shell(step.children(), session, open)
    })
}

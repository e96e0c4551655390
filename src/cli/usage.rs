//! `usage`: a guide of one screen, made from the verbs' specs.

use crate::verbs::spec::{Topic, UsageEntry, VerbSpec};

const HEADER: &str = "shell-use VERB [--session NAME] [--project DIR] [--json]
Sessions belong to the current repository. After a semicolon come related verbs.\n\n";
const ABOUT_WAIT: &str =
    "          Add --wait to any of these to wait until the program is ready for more
          input, and print its response. No sleep is needed.\n";
const FOOTER: &str = "\
Exit      0 success, 1 an assertion, wait or command failed, 2 bad argument,
          3 no session, 4 daemon failure, 5 anything else\n";

pub fn page(specs: &[VerbSpec]) -> String {
    let line = |spec: &VerbSpec| {
        let UsageEntry::Line(topic, example, remark) = spec.usage else { return None };
        let is_beside =
            |it: &&VerbSpec| matches!(it.usage, UsageEntry::Beside(name) if name == spec.name);
        let others: Vec<_> = specs.iter().filter(is_beside).map(|other| other.name).collect();
        Some(match (remark, others.join(", ")) {
            ("", _) => (topic, [&[example], &others[..]].concat().join(", ")),
            (_, others) if others.is_empty() => (topic, format!("{example:30}{remark}")),
            (_, others) => (topic, format!("{example:30}{remark}; {others}")),
        })
    };
    let mut lines: Vec<_> = specs.iter().filter_map(line).collect();
    lines.sort_by_key(|&(topic, _)| topic);
    let mut page = String::from(HEADER);
    for section in lines.chunk_by(|a, b| a.0 == b.0) {
        let mut heading = format!("{:?}", section[0].0);
        for (_, text) in section {
            page += &format!("{:10}{text}\n", std::mem::take(&mut heading));
        }
        page.extend((section[0].0 == Topic::Send).then_some(ABOUT_WAIT));
    }
    page + FOOTER
}

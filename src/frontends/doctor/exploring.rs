//! What `explore` needs: a sandbox, and each language's tool for line coverage.

use std::time::Duration;

use clap::ValueEnum;
use serde_json::json;

use super::finding::Finding;
use super::{deadline, program};
use crate::frontends::explore::{Language, Tool};
use crate::protocol::{Error, Result};
use crate::verbs::sandbox::Kind;

/// For a tool that is being given up on to say so itself.
const GRACE: Duration = Duration::from_secs(1);

pub fn examine(patience: Duration) -> Vec<Finding> {
    let began = std::time::Instant::now();
    let sandbox = deadline::start(|| Kind::Bwrap.check());
    let ask =
        |&language: &Language| (language, deadline::start(move || language.find_tool(patience)));
    let tools: Vec<_> = Language::value_variants().iter().map(ask).collect();
    let left = || (patience + GRACE).saturating_sub(began.elapsed());
    let mut findings = vec![bubblewrap(answer(sandbox, left())), container()];
    findings
        .extend(tools.into_iter().map(|(language, work)| coverage(language, answer(work, left()))));
    findings
}

fn answer<T: Send + 'static>(
    work: std::io::Result<deadline::Work<Result<T>>>,
    left: Duration,
) -> Result<T> {
    let work = work.map_err(|error| {
        Error::usage(format!("cannot start a thread: {error}"))
            .with_hint(super::limits::MORE_PROCESSES)
    })?;
    work.finish_within(left).unwrap_or_else(|| {
        Err(Error::usage("it has not answered in time").with_hint("give a longer --timeout"))
    })
}

fn warning(name: &str, error: Error, loss: &str) -> Finding {
    let detail = format!("{}, so there is no {loss}", error.message);
    Finding::warning(name, detail, error.hint.unwrap_or_default())
}

fn bubblewrap(checked: Result<()>) -> Finding {
    const NAME: &str = "bubblewrap";
    let path = program::find("bwrap").map(|path| path.display().to_string());
    let facts = json!({ "path": path, "runs": checked.is_ok() });
    let finding = match checked {
        Ok(()) => Finding::ok(NAME, format!("{} runs", path.unwrap_or_default())),
        Err(error) => warning(NAME, error, "default sandbox"),
    };
    finding.with_facts(facts)
}

/// Only the client is looked for: asking for its engine could reach another machine.
fn container() -> Finding {
    const NAME: &str = "container";
    let client =
        [Kind::Docker, Kind::Podman].into_iter().find_map(|kind| program::find(kind.name()));
    let path = client.map(|path| path.display().to_string());
    let finding = match &path {
        Some(path) => Finding::ok(NAME, format!("{path}; its engine was not asked")),
        None => Finding::warning(
            NAME,
            "neither docker nor podman is on PATH, so there is no --image",
            "install Docker or Podman",
        ),
    };
    finding.with_facts(json!({ "path": path }))
}

fn coverage(language: Language, found: Result<Tool>) -> Finding {
    let name = format!("{}_coverage", language.name());
    match found {
        Ok(Tool { name: tool, path, version }) => {
            let (path, number) = (path.display().to_string(), version.as_deref().unwrap_or("?"));
            Finding::ok(&name, format!("{tool} {number} at {path}"))
                .with_facts(json!({ "path": path, "version": version }))
        }
        Err(error) => warning(&name, error, &format!("--coverage {}", language.name()))
            .with_facts(json!({ "path": null, "version": null })),
    }
}

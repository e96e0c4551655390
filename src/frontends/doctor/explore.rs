//! What `explore` needs: a sandbox, and each language's tool for line coverage.

use std::io;
use std::time::{Duration, Instant};

use clap::ValueEnum;
use serde_json::json;
use shell_use_protocol::{Code, Error, Result};
use shell_use_support::deadline::BackgroundTask;

use super::check::Check;
use super::{limits, program};
use crate::frontends::explore::{CoverageTool, Language};
use crate::sandbox::SandboxKind;

/// Lets a tool's own timeout, which has the better message, come first.
const TIMEOUT_MARGIN: Duration = Duration::from_secs(1);

pub fn checks(timeout: Duration) -> Vec<Check> {
    let deadline = Instant::now() + timeout + TIMEOUT_MARGIN;
    let sandbox = BackgroundTask::spawn(|| SandboxKind::Bwrap.check());
    let start = |&language: &Language| {
        (language, BackgroundTask::spawn(move || language.find_tool(timeout)))
    };
    let tools: Vec<_> = Language::value_variants().iter().map(start).collect();
    let tools = tools.into_iter().map(|(language, task)| coverage(language, wait(task, deadline)));
    [bubblewrap(wait(sandbox, deadline)), container()].into_iter().chain(tools).collect()
}

fn wait<T: Send + 'static>(
    task: io::Result<BackgroundTask<Result<T>>>,
    deadline: Instant,
) -> Result<T> {
    let (error, hint) = match task.map(|task| task.wait_until(deadline)) {
        Ok(Some(result)) => return result,
        Ok(None) => (Code::Timeout.error("it has not answered in time"), "give a longer --timeout"),
        Err(error) => (Error::internal(limits::no_thread(&error)), limits::PROCESS_LIMIT_FIX),
    };
    Err(error.with_hint(hint))
}

fn warning(name: &str, error: Error, loss: &str) -> Check {
    let detail = format!("{}, so there is no {loss}", error.message);
    Check::warning(name, detail, error.hint.unwrap_or_default())
}

fn bubblewrap(checked: Result<()>) -> Check {
    const NAME: &str = "bubblewrap";
    let path = program::find("bwrap").map(|path| path.display().to_string());
    let facts = json!({ "path": path, "runs": checked.is_ok() });
    let check = match checked {
        Ok(()) => Check::ok(NAME, format!("{} runs", path.unwrap_or_default())),
        Err(error) => warning(NAME, error, "default sandbox"),
    };
    check.with_facts(facts)
}

/// Only the client is looked for: asking for its engine could reach another machine.
fn container() -> Check {
    const NAME: &str = "container";
    let client = [SandboxKind::Docker, SandboxKind::Podman]
        .into_iter()
        .find_map(|kind| program::find(kind.name()));
    let path = client.map(|path| path.display().to_string());
    let check = match &path {
        Some(path) => Check::ok(NAME, format!("{path}; its engine was not checked")),
        None => Check::warning(
            NAME,
            "neither docker nor podman is on PATH, so --image cannot be used",
            "install Docker or Podman",
        ),
    };
    check.with_facts(json!({ "path": path }))
}

fn coverage(language: Language, found: Result<CoverageTool>) -> Check {
    let name = format!("{}_coverage", language.name());
    match found {
        Ok(CoverageTool { name: tool, path, version }) => {
            let path = path.display().to_string();
            let number = version.as_ref().map_or("?".into(), ToString::to_string);
            Check::ok(&name, format!("{tool} {number} at {path}"))
                .with_facts(json!({ "path": path, "version": version }))
        }
        Err(error) => warning(&name, error, &format!("--coverage {}", language.name()))
            .with_facts(json!({ "path": null, "version": null })),
    }
}

//! Annotations, which GitHub Actions shows at a line of a file.

use std::path::{self, Path};

use shell_use_support::text;

use super::{CaseResult, CaseStatus};

pub fn annotation(result: &CaseResult) -> Option<String> {
    let failure = result.failure()?;
    let (level, flaky) =
        if result.status() == CaseStatus::Flaky { ("warning", "flaky: ") } else { ("error", "") };
    Some(format!(
        "::{level} file={},line={},title={}::{}",
        property(&in_repository(&failure.file)),
        failure.line,
        property(&format!("{flaky}{}", result.case.title())),
        message(&failure.to_string()),
    ))
}

pub fn unused_snapshot(file: &str) -> String {
    format!("::warning file={}::no test uses this snapshot", property(&in_repository(file)))
}

/// GitHub counts from the repository's root, wherever the job's step runs.
fn in_repository(file: &str) -> String {
    let inside = || {
        let root = Path::new(&std::env::var_os("GITHUB_WORKSPACE")?).canonicalize().ok()?;
        let file = Path::new(file).canonicalize().ok()?;
        let inside = file.strip_prefix(root).ok()?.to_str()?;
        Some(text::one_line(&inside.replace(path::MAIN_SEPARATOR, "/")))
    };
    inside().unwrap_or_else(|| file.into())
}

fn message(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    message(text).replace(':', "%3A").replace(',', "%2C")
}

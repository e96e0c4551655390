//! Each supported shell: where it is, its version, and what docs/shells.md says of that version.

use std::path::Path;
use std::time::Duration;

use clap::ValueEnum;
use serde_json::json;

use super::finding::{Finding, Status};
use super::program::{self, Failure, Question, Version};
use crate::protocol::Shell;
use crate::sys::DEFAULT_SHELL;

pub fn examine(patience: Duration) -> Vec<Finding> {
    // All are asked before any is waited for: some take a second.
    let ask = |&shell: &Shell| {
        let (name, arguments) = version_command(shell);
        (shell, program::find(name).map(|path| (Question::ask(&path, arguments), path)))
    };
    let asked: Vec<_> = Shell::value_variants().iter().map(ask).collect();
    let mut findings = Vec::new();
    for (shell, found) in asked {
        let mut facts = json!({ "default": shell == DEFAULT_SHELL, "path": null, "version": null });
        let Some((question, path)) = found else {
            findings.push(missing(shell).with_facts(facts));
            continue;
        };
        facts["path"] = path.to_string_lossy().into();
        let finding = match question.and_then(|question| question.answer(patience)) {
            Ok(answer) => {
                let version = Version::find_in(&answer);
                facts["version"] = version.as_ref().map(Version::to_string).into();
                working(shell, &path, version)
            }
            Err(failure) => failing(shell, &path, &failure),
        };
        findings.push(finding.with_facts(facts));
    }
    findings
}

fn version_command(shell: Shell) -> (&'static str, &'static [&'static str]) {
    match shell {
        Shell::Bash => ("bash", &["--version"]),
        Shell::Zsh => ("zsh", &["--version"]),
        Shell::Fish => ("fish", &["--version"]),
        Shell::Pwsh => ("pwsh", &["--version"]),
        Shell::Powershell => {
            ("powershell", &["-NoProfile", "-Command", "$PSVersionTable.PSVersion.ToString()"])
        }
        Shell::Xonsh => ("xonsh", &["--version"]),
        Shell::Elvish => ("elvish", &["-version"]),
        Shell::Nushell => ("nu", &["--version"]),
        Shell::Cmd => ("cmd", &["/D", "/C", "ver"]),
    }
}

fn missing(shell: Shell) -> Finding {
    let name = shell.to_string();
    if shell != DEFAULT_SHELL {
        return Finding::ok(&name, "not on PATH");
    }
    let fix = format!("install {shell} or add its folder to PATH; `open --shell` takes another");
    Finding::problem(&name, "not on PATH, and it is the default shell", fix)
}

fn failing(shell: Shell, path: &Path, failure: &Failure) -> Finding {
    // One that is only slow may well work.
    let stops_work = shell == DEFAULT_SHELL && matches!(failure, Failure::Broken(_));
    let status = if stops_work { Status::Problem } else { Status::Warning };
    let name = shell.to_string();
    Finding::new(&name, status, format!("{} {failure}", path.display()), failure.fix(&name))
}

fn working(shell: Shell, path: &Path, version: Option<Version>) -> Finding {
    let name = shell.to_string();
    let Some(version) = version else {
        let detail = format!("{} does not tell its version", path.display());
        return Finding::warning(&name, detail, format!("see that it really is {shell}"));
    };
    let role = if shell == DEFAULT_SHELL { ", the default" } else { "" };
    let detail = format!("{version} at {}{role}", path.display());
    match limitation(shell, &version) {
        Some((limit, fix)) => Finding::warning(&name, format!("{detail}: {limit}"), fix),
        None => Finding::ok(&name, detail),
    }
}

/// What is wrong with a version, and the fix.
fn limitation(shell: Shell, version: &Version) -> Option<(&'static str, String)> {
    const UNTESTED: &str = "older than any that is tested";
    let (release @ [major, minor], limit) = match shell {
        Shell::Bash if version.is_before([4, 4]) => ([5, 1], UNTESTED),
        Shell::Bash => ([5, 1], "a command that changes PROMPT_COMMAND may have no exit code"),
        Shell::Zsh => ([5, 9], UNTESTED),
        Shell::Fish => ([3, 6], UNTESTED),
        Shell::Pwsh => ([7, 6], UNTESTED),
        Shell::Xonsh if version.is_before([0, 14]) => {
            return Some(("`exit` always gives 0", "install xonsh 0.22 or later".into()));
        }
        Shell::Xonsh => return None,
        Shell::Elvish => ([0, 19], UNTESTED),
        Shell::Nushell => ([0, 111], UNTESTED),
        Shell::Powershell => return Some(("untested", "use `open --shell pwsh`".into())),
        Shell::Cmd => return Some(("it reports no exit codes", "use `open --shell pwsh`".into())),
    };
    version.is_before(release).then(|| (limit, format!("install {shell} {major}.{minor} or later")))
}

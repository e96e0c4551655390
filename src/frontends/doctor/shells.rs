//! Each supported shell: where it is, its version, and what docs/shells.md says of that version.

use std::path::Path;
use std::thread;
use std::time::Duration;

use clap::ValueEnum;
use serde_json::json;
use shell_use_protocol::Shell;
use shell_use_support::tool::Version;
use shell_use_sys::default_shell;

use super::check::{Check, Severity};
use super::program;

pub fn checks(timeout: Duration) -> Vec<Check> {
    // In parallel, since some take a second. A shell that gets no thread is checked on this one.
    let start = |&shell: &Shell| {
        (shell, thread::Builder::new().spawn(move || check_shell(shell, timeout)).ok())
    };
    let threads: Vec<_> = Shell::value_variants().iter().map(start).collect();
    let finish = |(shell, thread): (_, Option<thread::JoinHandle<_>>)| {
        thread.and_then(|thread| thread.join().ok()).unwrap_or_else(|| check_shell(shell, timeout))
    };
    threads.into_iter().map(finish).collect()
}

fn check_shell(shell: Shell, timeout: Duration) -> Check {
    let (name, arguments) = version_command(shell);
    let (path, is_default) = (program::find(name), shell == default_shell());
    let output = path.as_ref().map(|path| (path, program::run(path, arguments, timeout)));
    let version = output.as_ref().and_then(|(_, output)| Version::find_in(output.as_ref().ok()?));
    let if_broken = if is_default { Severity::Problem } else { Severity::Warning };
    let check = match output {
        None => missing(shell),
        Some((path, Ok(_))) => working(shell, path, version.as_ref()),
        Some((path, Err(error))) => program::failure(&shell.to_string(), path, error, if_broken),
    };
    let path = path.map(|path| path.display().to_string());
    check.with_facts(json!({ "default": is_default, "path": path, "version": version }))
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

fn missing(shell: Shell) -> Check {
    let name = shell.to_string();
    if shell != default_shell() {
        return Check::ok(&name, "not on PATH");
    }
    let fix = format!(
        "install {shell} or add its folder to PATH; or choose another shell with `open --shell`"
    );
    Check::problem(&name, "not on PATH, and it is the default shell", fix)
}

fn working(shell: Shell, path: &Path, version: Option<&Version>) -> Check {
    let name = shell.to_string();
    let Some(version) = version else {
        let detail = format!("{} does not report its version", path.display());
        return Check::warning(&name, detail, format!("check that it really is {shell}"));
    };
    let role = if shell == default_shell() { ", the default" } else { "" };
    let detail = format!("{version} at {}{role}", path.display());
    match limitation(shell, version) {
        Some((limit, fix)) => Check::warning(&name, format!("{detail}: {limit}"), fix),
        None => Check::ok(&name, detail),
    }
}

/// What is wrong with a version, and the fix.
fn limitation(shell: Shell, version: &Version) -> Option<(&'static str, String)> {
    const UNTESTED: &str = "older than any tested version";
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

//! What a session needs in order to be understood: a view of its program, a locale and terminfo.

use std::env;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;

use super::finding::Finding;
use super::program::{self, Question};
use crate::protocol::quote;
use crate::sys;

const TERMINAL: &str = "xterm-256color";
const TERMINFO_FOLDERS: &[&str] = &[
    "/etc/terminfo",
    "/lib/terminfo",
    "/usr/share/terminfo",
    "/usr/lib/terminfo",
    "/usr/local/share/terminfo",
];

pub fn examine(patience: Duration) -> Vec<Finding> {
    let mut findings = vec![input_waits()];
    if sys::USES_LOCALE_AND_TERMINFO {
        findings.extend([locale(patience), terminfo()]);
    }
    findings
}

fn input_waits() -> Finding {
    const NAME: &str = "input_waits";
    let result = sys::try_watching_a_child();
    let finding = match &result {
        Ok(()) => Finding::ok(NAME, "the kernel tells when a program waits for input"),
        Err(error) if error.kind() == ErrorKind::Unsupported => {
            Finding::ok(NAME, "guessed from the screen, as on every system but Linux")
        }
        Err(error) => {
            let fix = match sys::ptrace_scope() {
                Some(2) => "`sudo sysctl kernel.yama.ptrace_scope=1`; it is 2",
                Some(3..) => {
                    "set kernel.yama.ptrace_scope to 1 in sysctl.conf, and reboot; it is 3"
                }
                _ => "run outside the sandbox, or let it read a child's /proc/PID/syscall and mem",
            };
            Finding::warning(NAME, format!("can only be guessed: {error}"), fix)
        }
    };
    finding.with_facts(json!({ "certain": result.is_ok() }))
}

fn locale(patience: Duration) -> Finding {
    let setting = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(|name| {
        let value = env::var_os(name).filter(|value| !value.is_empty())?;
        Some((name, value.to_string_lossy().into_owned()))
    });
    let says_utf8 = |text: &str| text.to_lowercase().replace('-', "").contains("utf8");
    let is_named_utf8 = setting.as_ref().is_some_and(|(_, value)| says_utf8(value));
    // The name alone does not tell whether the locale is installed.
    let charmap = program::find("locale")
        .and_then(|path| Question::ask(&path, &["charmap"]).ok()?.answer(patience).ok());
    let is_utf8 = charmap.map_or(is_named_utf8, |charmap| says_utf8(&charmap));
    let (variable, shown) = match &setting {
        Some((name, value)) => (*name, format!("{name} is {}", quote(value))),
        None => ("LANG", "LANG is not set".into()),
    };
    let finding = if is_utf8 {
        Finding::ok("locale", format!("UTF-8: {shown}"))
    } else {
        let cause = if is_named_utf8 { "not installed" } else { "not UTF-8" };
        let detail = format!("{cause}, so programs may garble all but ASCII: {shown}");
        Finding::warning("locale", detail, format!("`export {variable}={}`", sys::UTF8_LOCALE))
    };
    finding.with_facts(json!({ "name": setting.map(|(_, value)| value), "utf8": is_utf8 }))
}

/// Looks where ncurses does.
fn terminfo() -> Finding {
    let listed = env::var_os("TERMINFO_DIRS").unwrap_or_default();
    let folders = (env::var_os("TERMINFO").map(PathBuf::from).into_iter())
        .chain(env::home_dir().map(|home| home.join(".terminfo")))
        .chain(env::split_paths(&listed))
        .chain(TERMINFO_FOLDERS.iter().map(PathBuf::from))
        .filter(|folder| !folder.as_os_str().is_empty());
    // Where file names ignore case, the first letter is written in hex.
    let mut entries = folders.flat_map(|folder| ["x", "78"].map(|x| folder.join(x).join(TERMINAL)));
    let path = entries.find(|entry| entry.is_file()).map(|path| path.display().to_string());
    let finding = match &path {
        Some(path) => Finding::ok("terminfo", path),
        None => Finding::warning(
            "terminfo",
            format!("no entry for {TERMINAL}, so full-screen programs may not draw"),
            "install ncurses-base (Debian, Fedora) or ncurses-terminfo-base (Alpine)",
        ),
    };
    finding.with_facts(json!({ "path": path }))
}

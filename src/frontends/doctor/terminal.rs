//! What sessions need of the system: to see when a program waits for input, a locale and terminfo.

use std::env;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;
use shell_use_protocol::quote;
use shell_use_sys as sys;

use super::check::Check;
use super::program;

const TERMINAL: &str = "xterm-256color";
const TERMINFO_FOLDERS: &[&str] = &[
    "/etc/terminfo",
    "/lib/terminfo",
    "/usr/share/terminfo",
    "/usr/lib/terminfo",
    "/usr/local/share/terminfo",
];

pub fn checks(timeout: Duration) -> Vec<Check> {
    let mut checks = vec![input_waits()];
    if sys::USES_LOCALE_AND_TERMINFO {
        checks.extend([locale(timeout), terminfo()]);
    }
    checks
}

fn input_waits() -> Check {
    const NAME: &str = "input_waits";
    let result = sys::try_inspecting_child();
    let check = match &result {
        Ok(()) => Check::ok(NAME, "the kernel reports when a program waits for input"),
        Err(error) if error.kind() == ErrorKind::Unsupported => {
            Check::ok(NAME, "guessed from the screen, as on every system but Linux")
        }
        Err(error) => {
            let fix = match sys::ptrace_scope() {
                Some(2) => "`sudo sysctl kernel.yama.ptrace_scope=1`; it is 2",
                Some(3..) => {
                    "set kernel.yama.ptrace_scope to 1 in sysctl.conf, and reboot; it is 3"
                }
                _ => "run outside the sandbox, or let it read a child's /proc/PID/syscall and mem",
            };
            Check::warning(NAME, format!("can only be guessed: {error}"), fix)
        }
    };
    check.with_facts(json!({ "certain": result.is_ok() }))
}

fn locale(timeout: Duration) -> Check {
    let setting = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(|name| {
        let value = env::var_os(name).filter(|value| !value.is_empty())?;
        Some((name, value.to_string_lossy().into_owned()))
    });
    let mentions_utf8 = |text: &str| text.to_lowercase().replace('-', "").contains("utf8");
    let is_named_utf8 = setting.as_ref().is_some_and(|(_, value)| mentions_utf8(value));
    // The name alone does not tell whether the locale is installed.
    let charmap =
        program::find("locale").and_then(|path| program::run(&path, &["charmap"], timeout).ok());
    let is_utf8 = charmap.map_or(is_named_utf8, |charmap| mentions_utf8(&charmap));
    let (variable, shown) = match &setting {
        Some((name, value)) => (*name, format!("{name} is {}", quote(value))),
        None => ("LANG", "LANG is not set".into()),
    };
    let check = if is_utf8 {
        Check::ok("locale", format!("UTF-8: {shown}"))
    } else {
        let cause = if is_named_utf8 { "not installed" } else { "not UTF-8" };
        let detail = format!("{cause}, so programs may garble non-ASCII text: {shown}");
        Check::warning("locale", detail, format!("`export {variable}={}`", sys::UTF8_LOCALE))
    };
    check.with_facts(json!({ "name": setting.map(|(_, value)| value), "utf8": is_utf8 }))
}

/// Looks where ncurses does.
fn terminfo() -> Check {
    let listed = env::var_os("TERMINFO_DIRS").unwrap_or_default();
    let folders = (env::var_os("TERMINFO").map(PathBuf::from).into_iter())
        .chain(env::home_dir().map(|home| home.join(".terminfo")))
        .chain(env::split_paths(&listed))
        .chain(TERMINFO_FOLDERS.iter().map(PathBuf::from))
        .filter(|folder| !folder.as_os_str().is_empty());
    // Where file names ignore case, the first letter is written in hex.
    let mut entries = folders.flat_map(|folder| ["x", "78"].map(|x| folder.join(x).join(TERMINAL)));
    let path = entries.find(|entry| entry.is_file()).map(|path| path.display().to_string());
    let check = match &path {
        Some(path) => Check::ok("terminfo", path),
        None => Check::warning(
            "terminfo",
            format!("no entry for {TERMINAL}, so full-screen programs may not draw"),
            "install ncurses-base (Debian, Fedora) or ncurses-terminfo-base (Alpine)",
        ),
    };
    check.with_facts(json!({ "path": path }))
}

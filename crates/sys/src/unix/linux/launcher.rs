//! The sandbox that this process runs in, as told by the program that has started it.

use std::env;
use std::path::Path;

use procfs::FromRead;
use procfs::process::Stat;

use super::listed_command_line;
use crate::HostSandbox;

/// Given a command, each of these ends with it.
const WRAPPERS: [&str; 6] = ["sh", "bash", "zsh", "dash", "timeout", "apply-seccomp"];

/// A launcher is the first process of its pid namespace, and all others end with it.
pub fn host_sandbox() -> Option<HostSandbox> {
    let init = listed_command_line(1);
    let (name, ends_with_call) = match program(&init)? {
        "codex-linux-sandbox" => ("Codex's sandbox", is_below_scripts()),
        "bwrap" | "apply-seccomp" if env::var_os("SANDBOX_RUNTIME").is_some() => {
            ("the sandbox of Claude Code or srt", is_below_scripts())
        }
        // A script in there may well make all of its calls before it ends.
        "bwrap" if init.iter().any(|word| word == "--die-with-parent") => {
            ("a bubblewrap sandbox", ancestors().next().is_none())
        }
        _ => return None,
    };
    Some(HostSandbox { name, ends_with_call })
}

fn program(argv: &[String]) -> Option<&str> {
    Path::new(argv.first()?).file_name()?.to_str()
}

/// The command lines of those between this process and the launcher.
fn ancestors() -> impl Iterator<Item = Vec<String>> {
    let parent = |process: &str| Some(Stat::from_file(format!("/proc/{process}/stat")).ok()?.ppid);
    let pids = std::iter::successors(parent("self"), move |pid| parent(&pid.to_string()));
    pids.take_while(|&pid| pid > 1).map(|pid| listed_command_line(pid as u32))
}

/// An agent runs each of its commands with `sh -c`. Any other ancestor, such as an interactive shell
/// or the agent itself, may keep the sandbox for many calls.
fn is_below_scripts() -> bool {
    ancestors().all(|argv| {
        let is_script = argv.iter().skip(1).any(|word| !word.starts_with('-'));
        // npm installs a script that starts the binary.
        let is_our_wrapper = argv.get(1..).and_then(program) == Some("shell-use");
        program(&argv).is_some_and(|name| WRAPPERS.contains(&name)) && is_script || is_our_wrapper
    })
}

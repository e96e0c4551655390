//! What kind of program a command line starts.

use std::path::Path;

const SHELLS: &[&str] = &[
    "sh", "bash", "zsh", "fish", "dash", "ash", "ksh", "mksh", "csh", "tcsh", "nu", "elvish",
    "xonsh", "pwsh",
];
const RELAYS: &[&str] = &[
    "ssh", "mosh-client", "telnet", "docker", "docker-compose", "podman", "nerdctl", "kubectl",
    "oc", "lxc", "incus", "adb", "sudo", "doas", "su", "script", "tmux", "screen",
];
/// Options whose next argument is not a script.
const TAKE_A_VALUE: &[&str] =
    &["--rcfile", "--init-file", "-o", "-O", "-C", "-e", "--rc", "-rc", "-db", "-sock"];

#[derive(Debug, PartialEq)]
pub enum Foreground {
    /// A shell that was given no script or command.
    InteractiveShell(String),
    /// It passes the terminal on to a program elsewhere.
    Relay(String),
    Other,
}

pub fn base_name(word: &str) -> &str {
    Path::new(word)
        .file_name()
        .and_then(|name| name.to_str())
        .unwrap_or(word)
        .trim_start_matches('-')
}

impl Foreground {
    pub fn of(argv: &[String]) -> Self {
        let argv = match argv {
            [python, script, ..]
                if base_name(python).starts_with("python") && base_name(script) == "xonsh" =>
            {
                &argv[1..]
            }
            _ => argv,
        };
        let Some((program, arguments)) = argv.split_first() else { return Self::Other };
        let name = base_name(program);
        if RELAYS.contains(&name) {
            return Self::Relay(name.into());
        }
        let mut arguments = arguments.iter();
        while let Some(argument) = arguments.next() {
            if TAKE_A_VALUE.contains(&argument.as_str()) && (argument != "-e" || name == "nu") {
                arguments.next();
            } else if !argument.starts_with(['-', '+']) {
                return Self::Other;
            }
        }
        if SHELLS.contains(&name) { Self::InteractiveShell(name.into()) } else { Self::Other }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_with_a_script_or_command_is_not_interactive() {
        let of =
            |line: &str| Foreground::of(&line.split(' ').map(String::from).collect::<Vec<_>>());
        for line in ["bash", "-bash", "/bin/bash --norc -i", "bash --rcfile my.rc"] {
            assert_eq!(of(line), Foreground::InteractiveShell("bash".into()), "{line}");
        }
        for line in ["bash install.sh", "sh -c cat", "sh -e install.sh", "python3"] {
            assert_eq!(of(line), Foreground::Other, "{line}");
        }
        assert_eq!(of("ssh host"), Foreground::Relay("ssh".into()));
    }
}

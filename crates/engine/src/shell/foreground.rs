//! What kind of program a command line starts.

use std::path::Path;

use regex::regex;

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
    pub fn relays_to_a_child(&self) -> bool {
        matches!(self, Self::Relay(name) if matches!(&**name, "sudo" | "doas" | "su" | "script"))
    }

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

/// Whether the lines that a program reads are a shell's commands. `prompt` is the cursor's line,
/// which has to tell for a wrapper such as `vagrant ssh`.
pub fn hosts_a_shell(argv: &[String], prompt: &str) -> bool {
    match Foreground::of(argv) {
        Foreground::InteractiveShell(_) => true,
        Foreground::Relay(name) => {
            relays_a_shell(&name, &argv[1..])
                || regex!(r"^(\S*[^\s=-]|.*[~/]\S* ?)?[$#❯] ?$").is_match(prompt)
        }
        Foreground::Other => {
            regex!(r"^(\S*sh-[\d.]+|(\(\S+\) )?\[?[\w.-]+@[\w.-]+[: ].*)[$#%] ?$").is_match(prompt)
        }
    }
}

/// As opposed to one command, as in `sudo apt install` or `ssh host top`.
fn relays_a_shell(relay: &str, arguments: &[String]) -> bool {
    let words: Vec<_> = arguments.iter().flat_map(|it| it.split(' ')).map(String::from).collect();
    let is_shell = |words: &[String]| match Foreground::of(words) {
        Foreground::InteractiveShell(_) => true,
        Foreground::Relay(name) => relays_a_shell(&name, &words[1..]),
        Foreground::Other => false,
    };
    let has_option = |letters: &str| {
        words.iter().any(|word| word.starts_with('-') && word.contains(|c| letters.contains(c)))
    };
    let operands = |takes_a_value: &str| {
        let is_value = |option: &String| {
            option.starts_with('-') && option.ends_with(|letter| takes_a_value.contains(letter))
        };
        let is_operand = |(index, word): &(usize, &String)| {
            !word.starts_with('-') && !words[..*index].last().is_some_and(is_value)
        };
        words.iter().enumerate().filter(is_operand).count()
    };
    let starts_one = match relay {
        "ssh" => operands("BbcDEeFIiJLlmOoPpRSWw") == 1,
        "sudo" | "doas" => has_option("is") && operands("ug") == 0,
        "su" | "script" => !has_option("c"),
        "mosh-client" | "telnet" | "tmux" | "screen" => true,
        _ => words.last().is_some_and(|word| word == "shell"),
    };
    // The command may be one argument among others, as in `script -c 'bash -l' FILE`.
    let is_command = |it: &String| is_shell(&it.split(' ').map(String::from).collect::<Vec<_>>());
    starts_one
        || (0..words.len()).any(|start| is_shell(&words[start..]))
        || relay == "script" && arguments.iter().any(is_command)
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

    #[test]
    fn a_relay_hosts_a_shell_if_its_arguments_or_its_prompt_say_so() {
        let hosts = |line: &str, prompt| {
            hosts_a_shell(&line.split(' ').map(String::from).collect::<Vec<_>>(), prompt)
        };
        for line in [
            "ssh -p 22 -t host",
            "ssh -t host sudo -i",
            "docker exec -it db sh",
            "sudo -u ada -s",
            "kubectl exec -it pod -- bash -l",
            "su - ada",
            "script -qc bash log",
            "adb shell",
        ] {
            assert!(hosts(line, ""), "{line}");
        }
        for line in ["ssh -t host top", "sudo apt install -s jq", "docker run -it python", "psql"] {
            assert!(!hosts(line, "Continue? [Y/n] "), "{line}");
        }
        assert!(hosts("docker run -it alpine", "/ # ") && hosts("vagrant ssh", "ada@box:~$ "));
        assert!(!hosts("sudo psql", "postgres=# ") && !hosts("sudo bash install.sh", "Ticket # "));
    }
}

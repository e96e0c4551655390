//! How each shell is launched, and what it can be relied on for.

mod files;
mod foreground;
mod loader;
pub mod remote;

use std::ffi::OsString;

use shell_use_protocol::{Result, Shell, ShellOptions, cannot_write};
use shell_use_support::paths::Home;
use shell_use_support::secrets::NAME_HINTS;
use shell_use_sys as sys;

use self::files::install;

pub use self::files::{LineFile, SessionFiles};
pub use self::foreground::{Foreground, base_name, hosts_a_shell};
pub use self::loader::{Confirmation, LoadOrder, Loader};

const BASH: &str = include_str!("scripts/bash.sh");
const ZSH: &str = include_str!("scripts/zsh.zsh");
const ZSH_ENV: &str = include_str!("scripts/zshenv.zsh");
const ZSH_PROFILE: &str = include_str!("scripts/zprofile.zsh");
const FISH: &str = include_str!("scripts/fish.fish");
const POWERSHELL: &str = include_str!("scripts/powershell.ps1");
const XONSH: &str = include_str!("scripts/xonsh.py");
const ELVISH: &str = include_str!("scripts/elvish.elv");
const NUSHELL: &str = include_str!("scripts/nushell.nu");

/// Set to `cat` for the length of an `exec`.
const PAGER_VARIABLES: &str =
    "PAGER GIT_PAGER MANPAGER SYSTEMD_PAGER GH_PAGER AWS_PAGER PSQL_PAGER BAT_PAGER";

/// The first of our prompt hooks in bash. `&& :` keeps a failed status from tripping `set -e`, and
/// the redirections hide `set -x` and DEBUG traps.
pub const BASH_FIRST_HOOK: &str = "{ __su_first && :; } >/dev/null 2>&1";

#[derive(Debug, Clone, Copy)]
pub struct ShellTraits {
    /// What the script binds to its function that loads a line. It is sent as these bytes, whatever
    /// keyboard protocol is on.
    pub load_key: &'static str,
    /// Its script asks for the line if it finds no file.
    pub can_request: bool,
    /// It sends C when a command starts.
    pub marks_start: bool,
    /// It sends F when a line is unfinished.
    pub marks_continuation: bool,
    /// Its B comes with its editor reading, and stands where the command line begins.
    pub reads_once_prompted: bool,
}

impl ShellTraits {
    pub fn of(shell: Shell) -> Self {
        let is_classic = matches!(shell, Shell::Bash | Shell::Zsh | Shell::Fish | Shell::Cmd);
        Self {
            // Ctrl+^, or F12.
            load_key: if is_classic { "\x1e" } else { "\x1b[24~" },
            can_request: is_classic,
            marks_start: shell != Shell::Cmd,
            marks_continuation: matches!(shell, Shell::Bash | Shell::Zsh),
            reads_once_prompted: is_classic,
        }
    }
}

/// Returns the shell's command line, and adds to `env` what its script needs.
pub fn prepare(
    home: &Home,
    shell: Shell,
    options: ShellOptions,
    nonce: &str,
    files: &SessionFiles,
    env: &mut Vec<(OsString, OsString)>,
) -> Result<Vec<OsString>> {
    let flag = |on: bool| OsString::from(if on { "1" } else { "" });
    let users_zdotdir =
        env.iter().rev().find(|(name, _)| name == "ZDOTDIR").map(|(_, value)| value.clone());
    if shell == Shell::Powershell {
        // With the one that pwsh exports it loads pwsh's modules, and fails. It makes its own.
        env.retain(|(name, _)| !name.eq_ignore_ascii_case("PSModulePath"));
    }
    let mut set = |name: &str, value: OsString| env.push((name.into(), value));
    let mut argv: Vec<OsString> = Vec::new();
    let mut args = |words: &[&str]| argv.extend(words.iter().map(OsString::from));
    let script = |name: &str, text: &str| install(home, name, &fill_in(text)).map(OsString::from);
    let no_rc = options.no_rc;
    let mut last = Vec::new();
    match shell {
        Shell::Bash => {
            // Exported, so that a nested bash leaves the user's history alone too.
            set("HISTFILE", files.path("history")?.into());
            sys::BASH_VARIABLES.iter().for_each(|(name, value)| set(name, value.into()));
            if no_rc {
                // Some builds read /etc/bash.bashrc even with --rcfile.
                args(&["bash", "--noprofile", "--norc", "-i"]);
                set("__su_script", script("bash.sh", BASH)?);
                set("PROMPT_COMMAND", r#". "$__su_script""#.into());
                set("INPUTRC", "/dev/null".into());
            } else {
                args(&["bash", "--noprofile", "--rcfile"]);
                last = vec![script("bash.sh", BASH)?, "-i".into()];
            }
        }
        Shell::Zsh => {
            args(&["zsh", if sys::STARTS_LOGIN_SHELLS && !no_rc { "-il" } else { "-i" }]);
            script(".zprofile", ZSH_PROFILE)?;
            script(".zshenv", ZSH_ENV)?;
            script(".zshrc", ZSH)?;
            users_zdotdir.into_iter().for_each(|folder| set("__su_zdotdir", folder));
            // zsh garbles the bytes of this variable that are not ASCII.
            let folder =
                sys::ascii_alias(&home.scratch()).map_err(cannot_write(&home.scratch()))?;
            set("ZDOTDIR", folder.into());
        }
        Shell::Fish => {
            args(if no_rc { &["fish", "--no-config"] } else { &["fish"] });
            args(&["-i", "-C", "source $__su_script"]);
            set("__su_script", script("fish.fish", FISH)?);
        }
        Shell::Pwsh | Shell::Powershell => {
            args(&[if shell == Shell::Pwsh { "pwsh" } else { "powershell" }, "-NoLogo", "-NoExit"]);
            args(if no_rc { &["-NoProfile"] } else { &[] });
            // Not run as a file, which Windows' default execution policy forbids.
            args(&["-Command", "Invoke-Expression ([IO.File]::ReadAllText($env:__su_script))"]);
            set("__su_script", script("powershell.ps1", POWERSHELL)?);
        }
        Shell::Xonsh => {
            args(&["xonsh", "-i", "--no-script-cache", "--rc"]);
            last = vec![script("xonsh.py", XONSH)?];
        }
        Shell::Elvish => {
            // Its history is in a daemon, which would otherwise be shared with the user's own shells.
            args(&["elvish", "-rc"]);
            last = vec![
                script("elvish.elv", ELVISH)?,
                "-db".into(),
                files.path("db")?.into(),
                "-sock".into(),
                files.socket()?.into(),
            ];
        }
        Shell::Nushell => {
            args(if no_rc { &["nu", "--no-config-file"] } else { &["nu"] });
            args(&["--no-history", "-i", "-e", &fill_in(NUSHELL)]);
        }
        Shell::Cmd => {
            args(if no_rc { &["cmd", "/D"] } else { &["cmd"] });
            set("PROMPT", cmd_prompt(nonce, options.keep_prompt).into());
            return Ok(argv);
        }
    }
    // Each script takes these out of the environment again.
    set("__su_nonce", nonce.into());
    set("__su_rc", flag(!no_rc));
    set("__su_keep", flag(options.keep_prompt));
    set("__su_file", files.line_path()?.into());
    set("__su_list", files.variables_path()?.into());
    argv.extend(last);
    Ok(argv)
}

fn fill_in(script: &str) -> String {
    let script = script.replace("@PAGERS@", PAGER_VARIABLES).replace("@STTY@", sys::STTY_DEFAULTS);
    let script = script.replace("@SECRET_NAMES@", &NAME_HINTS.join("|"));
    script.replace("@FIRST_HOOK@", BASH_FIRST_HOOK)
}

/// cmd has no hooks, and its prompt cannot show the exit code.
fn cmd_prompt(nonce: &str, keep: bool) -> String {
    let mark = |body: &str| format!(r"$E]633;{body};su={nonce}$E\");
    format!(
        "{}{}{}{}",
        mark("P;RawCwd=$P"),
        mark("D"),
        if keep { "$P$G" } else { "$G$S" },
        mark("B")
    )
}

#[cfg(test)]
mod tests {
    use shell_use_term::{MarkKind, Pause, Size, Terminal};

    use super::*;

    #[test]
    fn cmds_prompt_reports_its_directory_and_no_exit_code() {
        let expansions = [("$E", "\x1b"), ("$P", r"C:\x64\new;dir"), ("$G", ">"), ("$S", " ")];
        let printed = expansions
            .iter()
            .fold(cmd_prompt("n", false), |text, (code, value)| text.replace(code, value));
        let mut terminal = Terminal::new(Size::new(20, 2).unwrap());
        let mut text = printed.as_str();
        let mut marks = Vec::new();
        while let Some(Pause::Mark(mark)) = terminal.feed(&mut text) {
            marks.push(mark.kind);
        }
        let directory = MarkKind::Directory(r"C:\x64\new;dir".into());
        assert_eq!(marks, [directory, MarkKind::CommandEnd(None), MarkKind::PromptEnd]);
        assert_eq!(terminal.view().text(false), ">");
    }
}

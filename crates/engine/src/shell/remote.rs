//! What `integrate` types into a shell that has none of our files.
//!
//! Each line starts with a blank, which keeps it out of many shells' history.

use shell_use_protocol::{Error, Result, Shell};

use super::{BASH, FISH, ZSH, fill_in};

const SHELLS: [Shell; 3] = [Shell::Bash, Shell::Zsh, Shell::Fish];

/// A line that is valid in all three shells, and makes each say which it is.
pub fn identity_query(nonce: &str) -> String {
    format!(
        r#" printf '\033]633;P;Answer=%s,%s,%s;su={nonce}\007' "$BASH_VERSION" "$ZSH_VERSION" "$FISH_VERSION""#
    )
}

pub fn identify(answer: &str) -> Option<Shell> {
    SHELLS
        .into_iter()
        .zip(answer.split(','))
        .find(|(_, version)| !version.is_empty())
        .map(|(shell, _)| shell)
}

/// A line that answers once it reads the terminal raw, and the script to send it then. The answer
/// has the `outer_nonce`, since the shell is not tracked yet.
pub fn installation(shell: Shell, nonce: &str, outer_nonce: &str) -> Result<(String, String)> {
    let script = match shell {
        Shell::Bash => {
            format!(
                "__su_nonce={nonce} __su_keep=1 __su_rc= __su_file= HISTFILE=/dev/null; export -n HISTFILE\n{BASH}"
            )
        }
        Shell::Zsh => format!("__su_nonce={nonce} __su_keep=1 __su_rc= __su_file=\n{ZSH}"),
        Shell::Fish => {
            format!("set -g __su_nonce {nonce}; set -g __su_keep 1; set -g __su_file\n{FISH}")
        }
        other => {
            return Err(Error::usage(format!(
                "`integrate` works in bash, zsh and fish, not in {other}"
            )));
        }
    };
    // An interactive zsh takes comments for commands until the script has run.
    let script: String = fill_in(&script)
        .split_inclusive('\n')
        .filter(|line| !line.trim_start().starts_with('#'))
        .collect();
    let reader = format!(
        r#"sh -c 's=$(stty -g); stty raw -echo; printf "\033]633;P;Answer=;su={outer_nonce}\007" >&2; head -c {}; stty "$s"'"#,
        script.len()
    );
    let loader = if shell == Shell::Fish {
        format!(" {reader} | source")
    } else {
        format!(r#" eval "$({reader})""#)
    };
    Ok((loader, script))
}

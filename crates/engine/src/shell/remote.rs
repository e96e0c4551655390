//! What `integrate` types into a shell that has none of our files.
//!
//! Each line starts with a blank, which keeps it out of many shells' history.

use std::path::Path;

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

/// What gives a shell our script.
pub struct Installation {
    /// A line that answers once it reads the terminal raw, with the nonce that the shell has, if any.
    pub loader: String,
    /// To be sent then.
    pub script: String,
    /// In its place, for a shell that has only lost its hooks. That keeps its nonce and settings.
    pub repair: String,
}

/// The answer has the `outer_nonce`, since the shell is not tracked yet. Only a shell on this
/// machine can list its `variables` there.
pub fn installation(
    shell: Shell,
    nonce: &str,
    outer_nonce: &str,
    variables: &Path,
) -> Result<Installation> {
    // The three shells quote these in different ways.
    let is_plain = |path: &&str| !path.contains(|c: char| c.is_control() || "'\\".contains(c));
    let list = variables.to_str().filter(is_plain).unwrap_or_default();
    let script = match shell {
        Shell::Bash => {
            format!(
                "__su_nonce={nonce} __su_keep=1 __su_rc= __su_file= __su_list='{list}' HISTFILE=/dev/null; export -n HISTFILE\n{BASH}"
            )
        }
        Shell::Zsh => {
            format!("__su_nonce={nonce} __su_keep=1 __su_rc= __su_file= __su_list='{list}'\n{ZSH}")
        }
        Shell::Fish => {
            format!(
                "set -g __su_nonce {nonce}; set -g __su_keep 1; set -g __su_file; set -g __su_list '{list}'\n{FISH}"
            )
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
    let (known_nonce, repair) = match shell {
        Shell::Bash => ("${__su_nonce-}", "__su_add_marks; __su_settings="),
        Shell::Zsh => ("${__su_nonce-}", "__su_install"),
        _ => ("$__su_nonce", script.split_once('\n').map_or("", |(_, functions)| functions)),
    };
    let reader = format!(
        r#"sh -c 's=$(stty -g); stty raw -echo; printf "\033]633;P;Answer=%s;su={outer_nonce}\007" "$0" >&2; head -c {}; stty "$s"' "{known_nonce}""#,
        script.len()
    );
    let loader = if shell == Shell::Fish {
        format!(" {reader} | source")
    } else {
        format!(r#" eval "$({reader})""#)
    };
    let repair = repair.to_owned() + &" ".repeat(script.len() - repair.len());
    Ok(Installation { loader, script, repair })
}

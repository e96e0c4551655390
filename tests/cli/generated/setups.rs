//! One table of commands, over rc files as people write them, alone and in random mixtures.

use std::path::Path;

use super::{assert_result, exec, quoted, rounds, seeded, text};
use crate::harness::{Sandbox, have, skip};
use crate::shells::cases::Shell;

const HIGHLIGHTING: &str = "/usr/share/zsh-syntax-highlighting/zsh-syntax-highlighting.zsh";
const SUGGESTIONS: &str = "/usr/share/zsh-autosuggestions/zsh-autosuggestions.zsh";
const OLD_HISTORY: &str = "echo from an earlier day\n";

/// What a part of an rc file needs, if anything, and the part.
type Part = (&'static str, &'static str);

const BASH: &[Part] = &[
    ("starship", r#"eval "$(starship init bash)""#),
    ("direnv", r#"eval "$(direnv hook bash)""#),
    ("zoxide", r#"eval "$(zoxide init bash)""#),
    ("", "HISTFILE=~/history; shopt -s histappend; PROMPT_COMMAND='history -a; history -n'"),
    ("", "HISTFILE=~/history HISTCONTROL=erasedups; trap 'history -w' EXIT; set -H"),
    (
        "",
        "[[ ${once-} ]] || { once=1 HISTFILE=~/history; readonly HISTCONTROL=ignoreboth HISTIGNORE=ls; }",
    ),
    ("", "set -o vi; bind 'set enable-bracketed-paste off'; bind 'set show-mode-in-prompt on'"),
    ("", r#"bind 'set convert-meta on'; bind '"\C-m": backward-char'; bind '"\C-^": "oops"'"#),
    ("", r"PS1='\[\e[32m\]\u \w\n\$ \[\e[m\]' PS2='more: '; PROMPT_COMMAND+=$'\n''echo hook'"),
    ("", r#"trap 'printf "\e]0;%s\a" title' DEBUG; set -u; IFS=:; alias read=false printf=false"#),
    ("", "set +o emacs; set -o noclobber; shopt -s extglob failglob nocasematch"),
];
const ZSH: &[Part] = &[
    ("starship", r#"eval "$(starship init zsh)""#),
    ("direnv", r#"eval "$(direnv hook zsh)""#),
    ("zoxide", r#"eval "$(zoxide init zsh)""#),
    (HIGHLIGHTING, "source $NEEDED"),
    (SUGGESTIONS, "source $NEEDED"),
    ("", "HISTFILE=~/history SAVEHIST=99 HISTSIZE=99; setopt share_history bang_hist"),
    (
        "",
        "bindkey -v; unset zle_bracketed_paste; zle-line-init() { zle vi-cmd-mode }; zle -N zle-line-init",
    ),
    (
        "",
        "autoload -U url-quote-magic; zle -N self-insert url-quote-magic; bindkey '^M' backward-char",
    ),
    (
        "",
        r"PROMPT=$'%F{red}%~%f\n%# ' RPROMPT='%T'; precmd() { echo hook }; preexec() { echo also }",
    ),
    (
        "",
        "setopt ksh_arrays no_unset sh_word_split no_clobber warn_create_global; unsetopt zle prompt_sp",
    ),
    ("", "zle-line-finish() { PROMPT='short '; zle reset-prompt }; zle -N zle-line-finish"),
    // Powerlevel10k's instant prompt does this.
    (
        "",
        "if (( ! ${+early} )); then exec {a}<&0 {b}>&1 {c}>&2 </dev/null &>|~/early; early=1
          back() { exec <&$a >&$b 2>&$c }; zmodload zsh/sched; sched +0 back; fi",
    ),
];
const FISH: &[Part] = &[
    ("starship", "starship init fish | source"),
    ("direnv", "direnv hook fish | source"),
    ("zoxide", "zoxide init fish | source"),
    ("", "fish_vi_key_bindings; set -g fish_history mine"),
    ("", r"function fish_user_key_bindings; bind \r backward-char; bind \x1e 'echo oops'; end"),
    ("", "function fish_prompt; pwd; echo '$ '; end; function fish_right_prompt; date; end"),
    ("", "function hook --on-event fish_prompt; echo hook; end"),
];

fn is_there(needed: &str) -> bool {
    match needed {
        "" => true,
        _ if needed.starts_with('/') => Path::new(needed).exists() || skip(needed),
        _ => have(needed),
    }
}

fn check(shell: Shell, su: &Sandbox, rc_file: &str, parts: &[Part], random: &mut fastrand::Rng) {
    let rc: String =
        parts.iter().map(|(needed, part)| part.replace("$NEEDED", needed) + "\n").collect();
    su.write(rc_file, &rc);
    su.write("history", OLD_HISTORY);
    let options: &[_] = if random.bool() { &["--keep-prompt"] } else { &[] };
    shell.open(su, options);
    let context = format!("with {options:?} and\n{rc}");
    let source = format!("export TOKEN=canary; source ~/{rc_file}; true");
    for is_sourced_again in [false, true] {
        let printed = text(random, &[]);
        for (command, output, code) in [
            ("echo ok", "ok", 0),
            ("echo 1\necho 2\nsh -c 'exit 4'", "1\n2", 4),
            ("echo canary!x http://a/b", "canary!x http://a/b", 0),
            ("sh -c 'printf \"no newline \"'", "no newline ", 0),
            ("cd /; sh -c pwd; cd", "/", 0),
            ("# nothing", "", 0),
            (&format!("sh say {}", quoted(shell, &printed)), &printed, 0),
        ] {
            assert_result(&exec(su, command), output, code, &format!("{command:?} {context}"));
        }
        if !is_sourced_again {
            assert_eq!(exec(su, &source)["data"]["exit_code"], 0, "{context}");
        }
    }
    // The shell saves its history as it ends, with the user's settings back in force.
    exec(su, &format!("{source}; exit"));
    su.ok(&["close"]);
    assert_eq!(su.read("history"), OLD_HISTORY, "{context}");
    let found = su.program("grep").args(["-rl", "canary", "."]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&found.stdout), "", "{context}");
}

fn run(name: &'static str, rc_file: &str, parts: &[Part]) {
    let shell = Shell::named(name);
    let Some(su) = shell.sandbox() else { return };
    su.write("say", r#"printf '%s\n' "$1""#);
    let parts: Vec<_> = parts.iter().copied().filter(|(needed, _)| is_there(needed)).collect();
    let mut random = seeded();
    parts.iter().for_each(|&part| check(shell, &su, rc_file, &[part], &mut random));
    for _ in 0..rounds(shell, 3) {
        let mut mixture: Vec<_> = parts.iter().copied().filter(|_| random.u8(..5) < 2).collect();
        random.shuffle(&mut mixture);
        check(shell, &su, rc_file, &mixture, &mut random);
    }
}

#[test]
fn bash() {
    run("bash", ".bashrc", BASH);
}

#[test]
fn zsh() {
    run("zsh", ".zshrc", ZSH);
}

#[test]
fn fish() {
    run("fish", ".config/fish/config.fish", FISH);
}

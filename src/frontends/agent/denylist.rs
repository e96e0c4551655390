//! Patterns for what is never done. They catch mistakes, and cannot stop a model that tries to evade them.

use globset::GlobMatcher;
use regex::regex;

use super::allowlist::{AllowPattern, PatternKind, Permission};

pub const DEFAULTS: [&str; 11] = [
    "rm /", "rm /[*]", "rm ~", "rm ~/", "rm ~/[*]", "mkfs*", "dd of=/dev/[hsv]d*",
    "dd of=/dev/nvme*", "git push --force", "git push -f", "chmod -R /",
];

impl AllowPattern {
    /// Broader than `covers`: any command of a line counts, with any other words in between.
    pub fn denies(&self, permission: &Permission) -> bool {
        match (&self.kind, permission) {
            (PatternKind::Command(pattern), Permission::Command(line)) => {
                commands(line).iter().any(|words| matches_loosely(&pattern.first, words))
            }
            _ => self.covers(permission),
        }
    }
}

fn commands(line: &str) -> Vec<Vec<String>> {
    let line = regex!(r"\$HOME\b|\$\{HOME\}")
        .replace_all(line, "~")
        .replace("\\\n", " ")
        .replace(['\'', '"', '\\'], "");
    let line = regex!(r"(\b\d|&)?[<>]+&?\s*[^\s;&|()<>]*").replace_all(&line, " ");
    let parts = line.split([';', '&', '|', '(', ')', '{', '}', '`', '\n', '\r']);
    parts
        .map(|part| part.split_whitespace().map(|it| it.trim_start_matches("./").into()).collect())
        .collect()
}

fn matches_loosely(pattern: &[GlobMatcher], words: &[String]) -> bool {
    let Some((program, arguments)) = pattern.split_first() else { return true };
    let runs_the_next = regex!(
        r"^(.*/)?(sudo|doas|env|command|exec|eval|nohup|nice|time|timeout|xargs|find|\w*sh|if|then|else|do|!)$|^\w+="
    );
    // After such a word, its own options cannot be told from the command.
    let starts = if words.first().is_some_and(|it| runs_the_next.is_match(it)) {
        words.len()
    } else {
        words.len().min(1)
    };
    (0..starts).any(|start| {
        let (name, mut rest) = (&words[start], words[start + 1..].iter());
        [name.as_str(), name.rsplit('/').next().unwrap_or(name)]
            .iter()
            .any(|it| program.is_match(it))
            && arguments.iter().all(|argument| rest.any(|word| argument.is_match(word)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_defaults_match_a_command_wherever_it_stands() {
        let is_denied = |line: &str| {
            let denies = |it: &&str| {
                it.parse::<AllowPattern>().unwrap().denies(&Permission::Command(line.into()))
            };
            DEFAULTS.iter().any(denies)
        };
        for line in [
            "rm -rf /",
            "cd x && sudo -u a /bin/rm -fr \"$HOME\"",
            "sh -c 'rm -r /*'",
            "X=1 git push origin -f",
            "2>/dev/null rm -r />log",
            "find . -exec rm -r ~ +",
            "echo $(mkfs.ext4 x)",
        ] {
            assert!(is_denied(line), "{line}");
        }
        for line in [
            "rm -rf /tmp/x", "rm ~/a", "grep mkfs notes", "git push; ls -f",
            "dd if=a of=/dev/null", "",
        ] {
            assert!(!is_denied(line), "{line}");
        }
    }
}

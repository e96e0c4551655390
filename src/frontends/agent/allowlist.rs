//! Patterns for what may be done without asking.

use std::str::FromStr;

use globset::{Glob, GlobMatcher};
use regex::regex;
use serde::Deserialize;
use shell_use_protocol::{Error, Result, quote};

use shell_use_support::words;

/// The permission that an action needs.
#[derive(Debug, Clone, PartialEq)]
pub enum Permission {
    /// Runs and changes nothing of the user's, such as closing one of the agent's own sessions.
    Harmless,
    Command(String),
    /// Input to the program that this command started, with no shell behind it to take the rest.
    Keys(String),
    /// A file, by its name in the project.
    Write(String),
    ServerTool(String),
    /// A request to this host.
    Web(String),
    /// No pattern covers it.
    Other,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct AllowPattern {
    pub text: String,
    pub kind: PatternKind,
}

#[derive(Debug, Clone)]
pub enum PatternKind {
    Command(CommandPattern),
    Keys(CommandPattern),
    Write(GlobMatcher),
    ServerTool(GlobMatcher),
    Web(GlobMatcher),
}

#[derive(Debug, Clone)]
pub struct CommandPattern {
    pub first: Vec<GlobMatcher>,
    /// The pattern ends in a lone `*`.
    takes_more: bool,
}

impl Permission {
    pub fn is_compound(&self) -> bool {
        matches!(self, Self::Command(line) if single_command(line).is_none())
    }
}

impl AllowPattern {
    pub fn covers(&self, permission: &Permission) -> bool {
        match (&self.kind, permission) {
            (PatternKind::Command(words), Permission::Command(line))
            | (PatternKind::Keys(words), Permission::Keys(line)) => words.cover(line),
            (PatternKind::Write(glob), Permission::Write(name))
            | (PatternKind::Web(glob), Permission::Web(name))
            | (PatternKind::ServerTool(glob), Permission::ServerTool(name)) => glob.is_match(name),
            _ => false,
        }
    }
}

impl CommandPattern {
    fn cover(&self, line: &str) -> bool {
        let Some(words) = single_command(line) else { return false };
        let more = words.len().checked_sub(self.first.len());
        more.is_some_and(|more| more == 0 || self.takes_more)
            && self
                .first
                .iter()
                .zip(&words)
                .all(|(glob, word)| glob.is_match(word) && !leaves_folder(glob.glob().glob(), word))
    }
}

/// Whether a wildcard stands for a way out of the folder that the pattern names.
fn leaves_folder(pattern: &str, word: &str) -> bool {
    let Some(wildcard) = pattern.find(['*', '?', '[']) else { return false };
    let start = pattern[..wildcard].rfind(['/', '=']).map_or(0, |at| at + 1);
    let (named, rest) = word.split_at_checked(start).unwrap_or(("", word));
    // The shell may expand `.?` or `.*` to `..`.
    regex!(r"(^|/)\.(\.(/|$)|\.?[*?\[])").is_match(rest)
        || !named.ends_with('/') && regex!("^([/~]|[A-Za-z]:)").is_match(rest)
}

/// The words of a line that no shell could take for more than one plain command.
///
/// Shells disagree on what quotes, so a quoted operator counts too.
fn single_command(line: &str) -> Option<Vec<String>> {
    let line = line.trim();
    let line = line.strip_suffix(" 2>&1").unwrap_or(line);
    let operator = regex!(r"[;&|<>(){}$`\\!^\p{Cc}\p{Zl}\p{Zp}]|%\w+%|(^|\s)#");
    // xonsh chains with `and` and `or`.
    let outside_quotes = regex!(r#"'[^']*'|"[^"]*""#).replace_all(line, " ");
    if operator.is_match(line) || regex!(r"(^|\s)(and|or)(\s|$)").is_match(&outside_quotes) {
        return None;
    }
    words::split(line).ok()
}

impl FromStr for AllowPattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let bad = |cause: &dyn std::fmt::Display| {
            Error::usage(format!("the pattern {} {cause}", quote(text)))
        };
        let glob = |text: &str| match Glob::new(text) {
            Ok(_) if text.is_empty() => Err(bad(&"is empty")),
            Ok(glob) => Ok(glob.compile_matcher()),
            Err(error) => Err(bad(&format_args!("is not valid: {}", error.kind()))),
        };
        let words = |line: &str| {
            let words = single_command(line).filter(|words| !words.is_empty());
            let mut words = words.ok_or_else(|| bad(&"must be one plain command"))?;
            let takes_more = words.pop_if(|last| last == "*").is_some();
            let first = words.iter().map(|word| glob(word)).collect::<Result<_>>()?;
            Ok::<_, Error>(CommandPattern { first, takes_more })
        };
        let kind = match text.split_once(':').map(|(kind, rest)| (kind, rest.trim())) {
            Some(("keys", line)) => PatternKind::Keys(words(line)?),
            Some(("write", folder)) if folder.ends_with('/') => {
                PatternKind::Write(glob(&format!("{}*", folder.trim_start_matches("./")))?)
            }
            Some(("write", name)) => PatternKind::Write(glob(name.trim_start_matches("./"))?),
            Some(("web", host)) => PatternKind::Web(glob(&host.to_ascii_lowercase())?),
            Some(("mcp", name)) => PatternKind::ServerTool(glob(name)?),
            Some((kind, _)) if regex!("^[A-Za-z]{2,}$").is_match(kind) => {
                return Err(bad(
                    &"has an unknown kind; the kinds are keys:, write:, web: and mcp:",
                ));
            }
            _ => PatternKind::Command(words(text)?),
        };
        Ok(Self { text: text.into(), kind })
    }
}

impl TryFrom<String> for AllowPattern {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(pattern: &str, line: &str) -> bool {
        pattern.parse::<AllowPattern>().unwrap().covers(&Permission::Command(line.into()))
    }

    #[test]
    fn a_pattern_matches_word_by_word() {
        for line in ["cargo", " cargo  test -p 'a b' 2>&1", "'cargo' add \"this and that\""] {
            assert!(covers("cargo *", line), "{line}");
        }
        for line in ["cargo-x test", "X=1 cargo test", "sudo cargo test", "./cargo", ""] {
            assert!(!covers("cargo *", line), "{line}");
        }
        assert!(covers("git status", "git status") && !covers("git status", "git status -s"));
        assert!(covers("make test*", "make tests") && !covers("make test*", "make test clean"));
    }

    #[test]
    fn a_wildcard_stays_in_its_folder() {
        for word in ["build/x", "build/a/b.o", "build/*", "build/.cache", "build/a..b"] {
            assert!(covers("rm build/*", &format!("rm {word}")), "{word}");
        }
        for word in
            ["build/..", "build/../x", "build/a/../../x", "build/.'.'/x", "build/.?/x", "build/.*"]
        {
            assert!(!covers("rm build/*", &format!("rm {word}")), "{word}");
        }
        for word in ["../a.o", "/a.o", "~/a.o"] {
            assert!(!covers("rm *.o", &format!("rm {word}")), "{word}");
        }
        assert!(covers("cat ../*", "cat ../a") && !covers("cc --out=*", "cc --out=../a"));
    }

    #[test]
    fn no_pattern_covers_a_chain_or_a_substitution() {
        let tails = [
            "; x", " && x", " || x", " | x", " & x", "\nx", "\rx", " $(x)", " `x`", " \"$(x)\"",
            " <(x)", " (x)", " > x", " 2>&1 >x 2>&1", " $X", " !!", " and x", " 'a'or x", " %X%",
            " \\'; x; \\'", " '; x; '", " # '\nx", " \u{3}x", " {a,b}", " 'open",
        ];
        for tail in tails {
            assert!(!covers("*", &format!("cargo test{tail}")), "{tail:?}");
        }
    }

    #[test]
    fn a_pattern_covers_only_its_own_kind() {
        let permissions =
            [Permission::Command, Permission::Keys, Permission::Write, Permission::ServerTool];
        for (own, pattern) in ["*", "keys:*", "write:*", "mcp:*"].into_iter().enumerate() {
            let pattern: AllowPattern = pattern.parse().unwrap();
            for (kind, permission) in permissions.iter().enumerate() {
                assert_eq!(pattern.covers(&permission("x".into())), kind == own, "{pattern:?}");
            }
            assert!(!pattern.covers(&Permission::Other));
        }
    }
}

//! Finds the secrets that nobody has declared, by the names of the variables that hold them.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use encoding_rs::UTF_8;
use shell_use_protocol::{NOT_SECRETS_VARIABLE, Secret};

use super::{MAX_SECRETS, names, names_in};
use crate::caller_environment::CallerEnvironment;
use crate::{files, words};

const MAX_SOURCED_BYTES: u64 = 1 << 20;
/// How many changes of directory are followed in one command.
const MAX_MOVES: usize = 8;

/// The user and the password, as in `postgres://user:password@host`.
fn login_in_url(value: &str) -> Option<(&str, &str)> {
    let authority = value.split_once("://")?.1.split('/').next()?;
    let (user, password) = authority.rsplit_once('@')?.0.split_once(':')?;
    Some((if user.is_empty() { "//" } else { user }, password))
}

fn secret(label: &str, value: &str) -> Option<Secret> {
    if !names::is_value(value) {
        return None;
    }
    // As in `POSTGRES_PASSWORD=postgres`, which would turn up in other text too.
    let repeats_label = label.to_ascii_lowercase().contains(&value.trim().to_ascii_lowercase());
    match Secret::is_distinctive(value) && !repeats_label {
        true => Secret::try_from(value.to_owned()).ok(),
        false => Some(Secret::labelled(label, value.trim())),
    }
}

/// A value that is too long to mask is left out, and so is a file's path.
pub fn detect<N: AsRef<OsStr>, V: AsRef<OsStr>>(
    variables: impl IntoIterator<Item = (N, V)>,
) -> Vec<Secret> {
    detect_except(variables, &env::var_os(NOT_SECRETS_VARIABLE).unwrap_or_default())
}

/// Those in a list of variables as bash's `declare -p` prints it.
pub fn detect_in_list(list: &str) -> Vec<Secret> {
    let parse = |entry: &str| {
        let (flags, assignment) = entry.trim_start_matches("declare -").split_once(' ')?;
        let (name, value) = assignment.split_once('=')?;
        let is_wanted = !flags.contains(['a', 'A']) && !name.starts_with('_');
        Some((name.to_owned(), words::split(is_wanted.then_some(value.trim_end())?).ok()?.pop()?))
    };
    detect_in_environment(&Vec::from_iter(list.split("\ndeclare -").filter_map(parse)))
}

/// Those of another process, which has its own list of exempt names.
pub fn detect_in_environment<T: AsRef<OsStr>>(variables: &[(T, T)]) -> Vec<Secret> {
    let exempt = variables.iter().find(|(name, _)| name.as_ref() == NOT_SECRETS_VARIABLE);
    let exempt = exempt.map(|(_, names)| names.as_ref()).unwrap_or_default();
    detect_except(variables.iter().map(|(name, value)| (name, value)), exempt)
}

fn detect_except<N: AsRef<OsStr>, V: AsRef<OsStr>>(
    variables: impl IntoIterator<Item = (N, V)>,
    exempt: &OsStr,
) -> Vec<Secret> {
    let exempt = names_in(exempt);
    let secret_in = |(name, value): (N, V)| {
        let (name, value) = (name.as_ref().to_str()?, value.as_ref().to_str()?);
        let is_path = || value.starts_with('/') && Path::new(value).exists();
        let (label, value) = if names::kind(name).is_some() && !is_path() {
            (name, value)
        } else {
            login_in_url(value)?
        };
        secret(label, value).filter(|_| !exempt.iter().any(|it| it == name))
    };
    variables.into_iter().filter_map(secret_in).take(MAX_SECRETS).collect()
}

/// Those that a command line assigns, as `export API_TOKEN=…` does, or that the files do which it
/// sources or names as its `.env`. A short program would be gone before its environment is read.
/// `shells_directory` is asked only if the line names such a file.
pub fn detect_in_command(
    line: &str,
    caller: &CallerEnvironment,
    shells_directory: impl FnOnce() -> Option<PathBuf>,
) -> Vec<Secret> {
    let expand = |word: &str| match unquoted(word).strip_prefix("~/").zip(caller.variable("HOME")) {
        Some((inside, home)) => Path::new(&home).join(inside),
        None => unquoted(word).into(),
    };
    let after = |commands: &'static [&str]| {
        let pairs = words_of(line).zip(words_of(line).skip(1));
        pairs.filter(|(word, _)| commands.contains(word)).map(|it| it.1)
    };
    let named = words_of(line).flat_map(|word| word.split('=')).filter(|word| {
        let name = unquoted(word).rsplit('/').next().unwrap_or_default();
        name.ends_with(".env") || name.starts_with(".env.")
    });
    let paths = BTreeSet::from_iter(after(&["source", "."]).chain(named).map(expand));
    let mut found = assigned_in(line);
    if !paths.is_empty() {
        let mut directories = vec![caller.resolve(Path::new("."))];
        directories.extend(shells_directory());
        for target in after(&["cd", "pushd"]).take(MAX_MOVES) {
            directories.extend(directories.last().map(|last| last.join(expand(target))));
        }
        let files = directories.iter().flat_map(|it| paths.iter().map(|path| it.join(path)));
        found.extend(BTreeSet::from_iter(files).iter().flat_map(|file| detect_in_file(file)));
    }
    found
}

/// Those that a script or a `.env` file assigns.
pub fn detect_in_file(path: &Path) -> Vec<Secret> {
    let bytes = path.is_file().then(|| files::read(path, MAX_SOURCED_BYTES).ok()).flatten();
    assigned_in_file(&UTF_8.decode(&bytes.unwrap_or_default()).0)
}

fn assigned_in_file(text: &str) -> Vec<Secret> {
    // A `.env` file may have blanks there, which in a command would be some other language.
    assigned_in(&files::with_plain_line_ends(text).replace(" = ", "="))
}

fn words_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || ";&|()<".contains(c)).filter(|word| !word.is_empty())
}

fn unquoted(word: &str) -> &str {
    word.trim_matches(['"', '\''])
}

/// The name and the value of an assignment that starts with `words`, in any of the shells.
fn assignment<'a>(words: &[&'a str]) -> Option<(&'a str, &'a str)> {
    let (name, value) = match *words {
        ["set" | "setenv", ref rest @ ..] => {
            let mut rest = rest.iter().filter(|word| !word.starts_with('-') && **word != "=");
            (*rest.next()?, *rest.next()?)
        }
        [name, "=", value, ..] if name.starts_with('$') => (name, value),
        [word, ..] => word.split_once('=')?,
        [] => return None,
    };
    let is_computed =
        !value.starts_with('\'') && value.contains(['$', '`']) || value.starts_with('(');
    let name = unquoted(name).rsplit(['$', ':', '.']).next()?;
    (!is_computed).then_some((name, unquoted(value)))
}

/// Its words, of which a quoted value is one. Other quotes may hold a whole command, as for `sh -c`.
fn words_with_values(command: &str) -> Vec<&str> {
    let (mut words, mut rest) = (Vec::new(), command.trim_start());
    while !rest.is_empty() {
        let blank = rest.find(char::is_whitespace).unwrap_or(rest.len());
        let value = rest[..blank].find('=').map(|sign| &rest[sign + 1..]).unwrap_or_default();
        let quoted = value.chars().next().filter(|c| matches!(c, '"' | '\''));
        let closing = quoted.and_then(|quote| value[1..].find(quote));
        let end = closing.map_or(blank, |length| rest.len() - value.len() + length + 2);
        words.push(&rest[..end]);
        rest = rest[end..].trim_start();
    }
    words
}

fn assigned_in(text: &str) -> Vec<Secret> {
    let assignments = text
        .split([';', '\n'])
        .map(words_with_values)
        .flat_map(|words| (0..words.len()).filter_map(move |start| assignment(&words[start..])));
    detect(assignments)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_or_a_url_marks_a_secret() {
        let values =
            |secrets: Vec<Secret>| Vec::from_iter(secrets.iter().map(|it| it.expose().to_owned()));
        let found = detect([
            ("GITHUB_TOKEN", "token-value"),
            ("db_password_2", "password-value"),
            ("DATABASE_URL", "postgres://me:url-value@host/db"),
            ("SHORT_TOKEN", "1"),
            ("USE_AUTH", "False"),
            ("A_PASS", "s3cret"),
            ("B_PASS", "admin"),
            ("DB_PASSWORD", "password"),
            ("TOKEN_FILE", "not-a-secret"),
            ("MONKEY", "not-a-secret"),
        ]);
        assert_eq!(
            values(found),
            [
                "token-value", "password-value", "url-value", "s3cret", "B_PASS\0admin",
                "DB_PASSWORD\0password"
            ]
        );
        let line = "export A_SECRET='typed-value'; B_TOKEN=$(cat some-file) make";
        assert_eq!(values(assigned_in(line)), ["typed-value"]);
        let lines = "set -gx A_KEY in-fish-1; set E:B_KEY = in-elvish; $env.C_KEY = 'in-nushell'
            set -e D_KEY; unrelated; set E_KEY (cat some-file)";
        assert_eq!(values(assigned_in(lines)), ["in-fish-1", "in-elvish", "in-nushell"]);
        let file = "A_KEY = with-blanks\r\nexport B_KEY=\"several words here\" # note\r\n";
        assert_eq!(values(assigned_in_file(file)), ["with-blanks", "several words here"]);
        assert_eq!(values(assigned_in("sh -c 'A_KEY=in-quotes ./deploy now'")), ["in-quotes"]);
        assert_eq!(
            values(assigned_in("A_KEY='pa$$(word' B_KEY=x(y)-word")),
            ["pa$$(word", "x(y)-word"]
        );
        let list = r#"declare -x A_KEY=$'two\nlines=1'
declare -- SHELL_USE_NOT_SECRETS="B_KEY"
declare -- B_KEY="exempt-value"
declare -a C_KEY=([0]="in-an-array")
declare -rx D_KEY="has \$ and
a newline"
declare -- E_KEY="cut-short"#;
        assert_eq!(values(detect_in_list(list)), ["two\nlines=1", "has $ and\na newline"]);
    }
}

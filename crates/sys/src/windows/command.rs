//! A launch in the form that portable-pty starts.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use portable_pty::CommandBuilder;
use shell_use_protocol::Launch;

use crate::SESSION_ID_VARIABLE;

/// portable-pty quotes arguments for C programs. cmd has other rules, and would run what follows
/// an `&`, so a batch file's command line goes to it in this variable.
const BATCH_VARIABLE: &str = "__su_batch";

pub fn build(launch: &Launch, id: &str) -> io::Result<CommandBuilder> {
    let (program, arguments) = (&launch.executable, &launch.argv[1..]);
    let is_batch = is_batch_file(program);
    let mut command = CommandBuilder::new(if is_batch { cmd()? } else { program.clone() });
    command.cwd(&launch.environment.cwd);
    command.env_clear();
    launch.environment.env.iter().for_each(|(name, value)| command.env(name, value));
    command.env(SESSION_ID_VARIABLE, id);
    if is_batch {
        command.args(["/d", "/v:off", "/c", &format!("%{BATCH_VARIABLE}%")]);
        command.env(BATCH_VARIABLE, batch_line(program, arguments)?);
    } else {
        command.args(arguments);
    }
    Ok(command)
}

/// portable-pty gives only text, with the cause after a debug dump of the command.
pub fn spawn_error(error: anyhow::Error) -> io::Error {
    let text = error.to_string();
    let cause = text.rsplit_once(" failed: ").map_or(&*text, |(_, cause)| cause);
    io::Error::new(io::ErrorKind::InvalidInput, cause)
}

fn is_batch_file(program: &Path) -> bool {
    let extension = program.extension().unwrap_or_default();
    extension.eq_ignore_ascii_case("bat") || extension.eq_ignore_ascii_case("cmd")
}

fn cmd() -> io::Result<PathBuf> {
    let windows =
        std::env::var_os("SYSTEMROOT").ok_or(io::Error::other("SYSTEMROOT is not set"))?;
    Ok(Path::new(&windows).join(r"System32\cmd.exe"))
}

fn batch_line(program: &Path, arguments: &[OsString]) -> io::Result<String> {
    let words = [program.as_os_str()].into_iter().chain(arguments.iter().map(|word| &**word));
    Ok(words.map(batch_word).collect::<io::Result<Vec<_>>>()?.join(" "))
}

fn batch_word(word: &OsStr) -> io::Result<String> {
    let word = word.to_string_lossy();
    if word.contains(['\r', '\n']) {
        let message = "a batch file's argument cannot hold a line break";
        return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
    }
    if !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || r"#$*+-./:?@\_".contains(c))
    {
        return Ok(word.into());
    }
    // A quote is doubled. So are the backslashes before one, for the program that the file starts.
    let backslashes = |part: &str| r"\".repeat(part.len() - part.trim_end_matches('\\').len());
    Ok(word.split('"').map(|part| format!("\"{part}{}\"", backslashes(part))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_files_arguments_stay_text() {
        let arguments = ["-x", "", "a&b", r#"say "hi""#, r"a b\"].map(OsString::from);
        assert_eq!(
            batch_line(Path::new(r"C:\a b\x.cmd"), &arguments).unwrap(),
            r#""C:\a b\x.cmd" -x "" "a&b" "say ""hi""" "a b\\""#
        );
        assert!(batch_word("a\nb".as_ref()).is_err());
    }
}

//! Finding a program as a session would, and saying why it cannot run.

use std::ffi::OsString;
use std::path::Path;

use shell_use_protocol::{Code, Error, Launch, ProcessEnvironment, Result};

pub fn find_program(
    program: &OsString,
    environment: &ProcessEnvironment,
) -> Result<std::path::PathBuf> {
    let path = environment.env.iter().rev().find(|(name, _)| name.eq_ignore_ascii_case("PATH"));
    let path = path.map_or("/usr/local/bin:/usr/bin:/bin".into(), |(_, path)| path.clone());
    // The daemon's own directory must not decide what a relative entry means.
    let cwd = Path::new(&environment.cwd);
    let folders = std::env::join_paths(std::env::split_paths(&path).map(|folder| cwd.join(folder)));
    which::which_in(program, Some(folders.unwrap_or(path)), cwd).map_err(|_| {
        let is_path = Path::new(program).components().count() > 1;
        let cause = match (is_path, cwd.join(program).exists()) {
            (true, true) => "it is not an executable file",
            (true, false) => "not found",
            (false, _) => "not found on PATH",
        };
        Code::CannotRun.error(format!("cannot run {}: {cause}", program.display()))
    })
}

pub fn spawn_error(launch: &Launch, error: &std::io::Error) -> Error {
    use std::io::ErrorKind::{ArgumentListTooLong, InvalidInput, NotFound, PermissionDenied};
    let message = format!("cannot run {}: {error}", launch.executable.display());
    match error.kind() {
        NotFound => Code::CannotRun
            .error(message)
            .with_hint("the interpreter on its #! line may be missing"),
        PermissionDenied | InvalidInput | ArgumentListTooLong => Code::CannotRun.error(message),
        _ => Error::internal(message),
    }
}

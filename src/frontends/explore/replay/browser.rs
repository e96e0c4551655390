//! Shows a page to the user, if there is one to see it.

use std::path::{self, Path};
use std::process::{Command, Stdio};
use std::{env, io};

use shell_use_support::in_ci;
use shell_use_sys as sys;

use crate::verbs::print;
use shell_use_support::words;

/// Returns whether a browser was started. It is not waited for.
pub fn show(page: &Path) -> bool {
    if in_ci() || !sys::has_display() {
        return false;
    }
    let started = path::absolute(page).and_then(|page| match env::var("BROWSER") {
        Ok(choices) if !choices.trim().is_empty() => start_first(&choices, &page),
        _ => open::that_detached(page),
    });
    started.inspect_err(|error| print::progress(&format!("cannot open a browser: {error}"))).is_ok()
}

/// By custom `BROWSER` lists commands as `PATH` does folders, with `%s` for the page.
fn start_first(choices: &str, page: &Path) -> io::Result<()> {
    match env::split_paths(choices).any(|choice| start(&choice, page).is_some()) {
        true => Ok(()),
        false => Err(io::Error::other(format!("nothing in BROWSER={choices} can be run"))),
    }
}

fn start(choice: &Path, page: &Path) -> Option<()> {
    let line = choice.to_str()?;
    let words = if choice.is_file() { vec![line.into()] } else { words::split(line).ok()? };
    let (program, arguments) = words.split_first()?;
    let mut command = Command::new(program);
    command.args(arguments.iter().map(|word| word.replace("%s", &page.to_string_lossy())));
    command.args((!arguments.iter().any(|word| word.contains("%s"))).then_some(page));
    // A browser that held our output would keep whoever reads it waiting.
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    sys::in_own_group(&mut command);
    command.spawn().ok().map(drop)
}

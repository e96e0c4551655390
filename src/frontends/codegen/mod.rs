//! `codegen`: a person uses a program, and what they do becomes a test. See docs/codegen.md.

mod anchor;
mod compose;
mod draft;
mod launch;
mod replay;
mod scribe;
mod spell;
mod stage;

use std::fs::{self, OpenOptions};
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use self::anchor::Anchors;
use self::draft::Draft;
use self::launch::Launch;
use self::scribe::{Journal, Scribe};
use self::stage::Stage;
use crate::frontends::monitor::{Ending, Role, Window};
use crate::frontends::script::words;
use crate::protocol::{Error, Result, Size};
use crate::verbs::{Outcome, print};

#[derive(Debug, Args)]
pub struct Options {
    /// The test to write
    #[arg(short, long, value_name = "FILE.su")]
    out: PathBuf,
    /// Overwrite the file if it exists
    #[arg(long)]
    force: bool,
    /// Do not check the test by running it, which repeats its side effects
    #[arg(long)]
    no_replay: bool,
    /// Copy this file or folder into the test's directory, like those among the arguments
    #[arg(long, value_name = "PATH")]
    copy: Vec<String>,
    /// Width [default: this window's, less the border]
    #[arg(long, value_name = "N")]
    cols: Option<u16>,
    /// Height [default: this window's, less the border]
    #[arg(long, value_name = "N")]
    rows: Option<u16>,
    /// The program and its arguments [default: the default shell]
    #[arg(trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<String>,
}

pub fn run(options: Options) -> Result<Outcome> {
    let folder = check_destination(&options.out, options.force)?;
    let launch = Launch::new(&options.command, &options.copy, &folder)?;
    Size::new(options.cols.unwrap_or(2), options.rows.unwrap_or(1))?;
    let mut window = Window::open("codegen", "a test can also be written by hand")?;
    let (mut draft, ending) = record(&options, &launch, &folder, &mut window)?;

    let file = options.out.display().to_string();
    let replays = !options.no_replay && matches!(ending, Ok(Ending::Left | Ending::Exited));
    let checked = replays.then(|| replay::check(&mut draft, &options.out, &folder, &window));
    let passed = checked.transpose()?.unwrap_or(false);
    ending.map_err(|error| error.with_hint(format!("what was recorded is in {file}")))?;
    let verdict = if passed { "it passed when replayed" } else { "it has not been replayed" };
    let command = words::join(&["shell-use", "test", &file]);
    Ok(Outcome {
        plain: Some(format!("wrote {file}; {verdict}\nrun it with: {command}")),
        data: Some(json!({ "path": file, "steps": draft.steps().count(), "replayed": passed })),
        ..Outcome::default()
    })
}

/// Gives the terminal back, and saves the test however the recording ends.
fn record(
    options: &Options,
    launch: &Launch,
    folder: &Path,
    window: &mut Window,
) -> Result<(Draft, Result<Ending>)> {
    let room = window.room()?;
    let size = Size::new(options.cols.unwrap_or(room.cols()), options.rows.unwrap_or(room.rows()))?;
    let stage = Stage::new(folder)?;
    launch.start(&stage, size)?;

    let (launch, anchors) = (launch.clone(), Anchors::new(stage.name()));
    let compose = move |journal: &Journal| compose::test(&launch, size, journal, &anchors);
    let (compose_so_far, path) = (compose.clone(), options.out.clone());
    // For the signal that cannot be caught. The last save reports any failure.
    let save = move |journal: &Journal| drop(compose_so_far(journal).save(&path));
    let scribe = Scribe::start(stage.context(), window.notifier(), save);
    let follows_window = options.cols.is_none() && options.rows.is_none();
    let ending =
        window.show(stage.context(), Role::Owner { hands: scribe.hands(), follows_window });
    window.close();

    let journal = scribe.finish();
    if journal.entries.is_empty() && matches!(ending, Ok(Ending::Exited)) {
        print::progress(
            "the program ended before any input; if it lacks a file, give that with --copy",
        );
    }
    let draft = compose(&journal);
    draft.save(&options.out).map_err(|error| Error {
        message: format!("{}; this is the test:\n{draft}", error.message),
        ..error
    })?;
    Ok((draft, ending))
}

/// Returns the folder that the test will be in.
fn check_destination(path: &Path, force: bool) -> Result<PathBuf> {
    let refusal = |cause: &dyn std::fmt::Display| {
        Error::usage(format!("cannot write {}: {cause}", path.display()))
    };
    if path.is_dir() {
        return Err(refusal(&"it is a folder"));
    }
    if path.extension().is_none_or(|extension| extension != "su") {
        return Err(refusal(&"a test's name ends with .su"));
    }
    if path.symlink_metadata().is_ok() && !force {
        return Err(refusal(&"it exists").with_hint("--force overwrites it"));
    }
    if path.is_file() {
        OpenOptions::new().append(true).open(path).map_err(|error| refusal(&error))?;
    }
    let writable_folder = || {
        let folder = std::path::absolute(path)?.with_file_name("");
        fs::create_dir_all(&folder)?;
        tempfile::tempfile_in(&folder)?;
        folder.canonicalize()
    };
    writable_folder().map_err(|error| refusal(&error))
}

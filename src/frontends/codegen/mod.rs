//! `codegen`: a person uses a program, and what they do becomes a test. See docs/testing.md.

mod anchor;
mod capture;
mod compiled;
mod compose;
mod draft;
mod language;
mod launch;
mod mouse;
mod replay;
mod steps;

use std::fs::{self, OpenOptions};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread;

use clap::Args;
use serde_json::json;
use shell_use_protocol::{Error, Result};
use shell_use_support::files;
use shell_use_term::Size;
use tokio_util::sync::CancellationToken;

use self::anchor::AnchorPicker;
use self::capture::{ActionLog, capture};
use self::draft::TestDraft;
use self::language::TestLanguage;
use self::launch::LaunchSteps;
use crate::frontends::monitor::{CloseReason, MonitorMode, Window};
use crate::verbs::{Context, Outcome, print};
use shell_use_support::words;

#[derive(Debug, Args)]
pub struct CodegenOptions {
    /// The test to write: .su, .py for pytest, .ts or .js for vitest, .rs for cargo test, or _test.go
    #[arg(short, long, value_name = "FILE")]
    out: PathBuf,
    /// Overwrite the file if it exists
    #[arg(long)]
    force: bool,
    /// Do not run the recorded test to check it; running it repeats its side effects
    #[arg(long)]
    no_replay: bool,
    /// Copy this file or folder into the test's directory; files named in the program's arguments
    /// are copied automatically
    #[arg(long, value_name = "PATH")]
    copy: Vec<String>,
    /// Width in columns [default: this window's width, minus the border]
    #[arg(long, value_name = "N")]
    cols: Option<u16>,
    /// Height in rows [default: this window's height, minus the border]
    #[arg(long, value_name = "N")]
    rows: Option<u16>,
    /// The program and its arguments [default: the default shell]
    #[arg(trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<String>,
}

pub fn run(options: CodegenOptions) -> Result<Outcome> {
    let (folder, language) = check_destination(&options.out, options.force)?;
    let launch = LaunchSteps::new(&options.command, &options.copy, &folder)?;
    Size::new(options.cols.unwrap_or(2), options.rows.unwrap_or(1))?;
    let mut window = Window::open("codegen", "a test can also be written by hand")?;
    let (mut draft, closed) = record(&options, &launch, &folder, &mut window)?;

    let file = options.out.display().to_string();
    let replays = !options.no_replay
        && matches!(closed, Ok(CloseReason::UserLeft | CloseReason::ProgramExited));
    let checked = replays.then(|| replay::check(&mut draft, &options.out, &folder, &window));
    let passed = checked.transpose()?.unwrap_or(false);
    closed.map_err(|error| error.with_hint(format!("what was recorded is in {file}")))?;
    let verdict = if passed { "it passed when replayed" } else { "it has not been replayed" };
    let command = words::join(&language.runner(&options.out));
    let data = json!({ "path": file, "steps": draft.steps().count(), "replayed": passed });
    Ok(Outcome::data(data).with_plain(format!("wrote {file}; {verdict}\nrun it with: {command}")))
}

/// Gives the terminal back, and saves the test however the recording ends.
fn record(
    options: &CodegenOptions,
    launch: &LaunchSteps,
    folder: &Path,
    window: &mut Window,
) -> Result<(TestDraft, Result<CloseReason>)> {
    let room = window.inner_size()?;
    let size = Size::new(options.cols.unwrap_or(room.cols()), options.rows.unwrap_or(room.rows()))?;
    let bed = steps::start_bed(folder)?;
    // What the person does is recorded, and not judged.
    let mut context = Context { crashes: None, ..steps::context(&bed, CancellationToken::new())? };
    launch.start(&mut context, size)?;

    // That name is part of every path in the test.
    let scratch_name = bed.setup.scratch.root().file_name().unwrap_or_default();
    let anchors = AnchorPicker::new(scratch_name.to_string_lossy().into());
    let compose = |log: &ActionLog| compose::compose_test(launch, size, log, &anchors);
    // In case of a signal that cannot be caught. The last save reports any failure.
    let save = |log: &ActionLog| drop(compose(log).save(&options.out));
    let follows_window = options.cols.is_none() && options.rows.is_none();
    let ((actions, inbox), notify) = (mpsc::channel(), window.notifier());
    let name = files::slug(&options.out.file_stem().unwrap_or_default().to_string_lossy());
    let (closed, log) = thread::scope(|scope| {
        let shown = context.another();
        let capture = scope.spawn(|| capture(context, name, inbox, notify, save));
        let mode = MonitorMode::Recording { follows_window };
        let closed = window.show(shown, mode, actions);
        (closed, capture.join().expect("a panic ends the process"))
    });
    if log.entries.is_empty() && matches!(closed, Ok(CloseReason::ProgramExited)) {
        print::progress(
            "the program ended before any input; if it needs a file, pass the file with --copy",
        );
    }
    let draft = compose(&log);
    draft.save(&options.out).map_err(|error| Error {
        message: format!("{}; this is the test:\n{}", error.message, draft.render(&options.out)),
        ..error
    })?;
    Ok((draft, closed))
}

/// Returns the folder that the test will be in, and its language.
fn check_destination(path: &Path, force: bool) -> Result<(PathBuf, TestLanguage)> {
    let unwritable = |cause: &dyn std::fmt::Display| {
        Error::usage(format!("cannot write {}: {cause}", path.display()))
    };
    if path.is_dir() {
        return Err(unwritable(&"it is a folder"));
    }
    let language = TestLanguage::of(path).ok_or_else(|| {
        unwritable(&"the file name must end in .su, .py, .ts, .js, .rs or _test.go")
    })?;
    if path.symlink_metadata().is_ok() && !force {
        return Err(unwritable(&"it exists").with_hint("--force overwrites it"));
    }
    if path.is_file() {
        OpenOptions::new().append(true).open(path).map_err(|error| unwritable(&error))?;
    }
    let writable_folder = || {
        let folder = std::path::absolute(path)?.with_file_name("");
        fs::create_dir_all(&folder)?;
        tempfile::tempfile_in(&folder)?;
        folder.canonicalize()
    };
    Ok((writable_folder().map_err(|error| unwritable(&error))?, language))
}

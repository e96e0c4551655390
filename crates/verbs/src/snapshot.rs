//! `expect snapshot`: the files, which are the client's business.

use std::path::{Path, PathBuf};

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shell_use_media::render::{Expected, MaskSet};
use shell_use_protocol::{
    Code, Error, Result, SnapshotOptions, SnapshotText, TakeSnapshot, Timeout,
};
use shell_use_support::{files, is_on};
use shell_use_term::Size;
use shell_use_testkit::SnapshotMismatch;

use super::{Context, Outcome, SessionDefaults};

const FOLDER: &str = "__snapshots__";
const MAX_BYTES: u64 = 64 << 20;

#[derive(Debug, Clone, Args)]
pub struct SnapshotArgs {
    /// The file's name, without .snap
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: String,
    /// Write the screen to the file, even if it differs
    #[arg(short, long)]
    update: bool,
    /// Compare only the text, where a test's new snapshot would have styles and the cursor
    #[arg(long, conflicts_with_all = ["styles", "include_colors", "cursor"])]
    text_only: bool,
    #[command(flatten)]
    pub options: SnapshotOptions,
    #[command(flatten)]
    timeout: Timeout,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct SnapshotResult {
    status: SnapshotStatus,
}

#[derive(PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum SnapshotStatus {
    Passed,
    Written,
    Updated,
}

/// Where a front end keeps snapshots, and what has become of them.
#[derive(Debug, Default)]
pub struct Snapshots {
    /// Where `__snapshots__` is. Empty is the current directory.
    pub beside: PathBuf,
    /// As if each had `-u`.
    pub update: bool,
    /// The files that `expect snapshot` has asked for so far.
    pub used: Vec<PathBuf>,
    pub last_was_written: bool,
    pub mismatch: Option<SnapshotMismatch>,
    /// Added to those of each snapshot.
    pub masks: Vec<String>,
    /// With `--review`, those that differ go here instead of failing.
    pub changed: Option<Vec<SnapshotChange>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SnapshotChange {
    pub path: PathBuf,
    pub actual: String,
    pub differences: String,
}

/// `NAME.snap` becomes `NAME.40x10.snap`.
pub fn sized_snapshot(path: &Path, size: Option<Size>) -> PathBuf {
    size.map_or(path.into(), |size| path.with_extension(format!("{size}.snap")))
}

impl SnapshotArgs {
    pub(super) fn run(mut self, context: &mut Context) -> Result<Outcome> {
        let Context {
            snapshots, environment, crashes, defaults: SessionDefaults { size, .. }, ..
        } = context;
        let path = environment.resolve(&snapshots.beside.join(sized_snapshot(&self.path(), *size)));
        let (update, in_ci) = (self.update || snapshots.update, is_on(environment.variable("CI")));
        snapshots.used.push(path.clone());
        let stored = read(&path)?;
        let options = &mut self.options;
        options.mask.extend(snapshots.masks.clone());
        let masks = MaskSet::new(&options.mask)?;
        if !self.text_only {
            let is_stored = stored.clone().is_some_and(|it| Expected::new(it).keep_form(options));
            if !is_stored && crashes.is_some() {
                (options.styles, options.cursor) = (!options.include_colors, true);
            }
        }
        let expected = stored.clone().filter(|_| !update);
        let request = TakeSnapshot { options: options.clone(), expected, timeout: self.timeout };
        let SnapshotText { snapshot: actual, screen } = context.send(request)?;
        let differences = stored.clone().map(|stored| match stored == actual {
            true => Vec::new(),
            false => masks.apply(|masks| Expected::new(stored).differences(&actual, masks)),
        });
        let status = match differences.zip(stored) {
            Some((lines, _)) if lines.is_empty() => SnapshotStatus::Passed,
            Some(_) if update => SnapshotStatus::Updated,
            Some((lines, _)) if context.snapshots.changed.is_some() => {
                require_success(context, false)?;
                let change = SnapshotChange {
                    path: path.clone(),
                    actual: actual.clone(),
                    differences: lines.join("\n"),
                };
                context.snapshots.changed.get_or_insert_default().push(change);
                SnapshotStatus::Passed
            }
            Some((lines, expected)) => {
                let mismatch = SnapshotMismatch { expected, actual, masks: self.options.mask };
                context.snapshots.mismatch = Some(mismatch);
                let (path, diff) = (path.display(), lines.join("\n"));
                let message =
                    format!("snapshot mismatch in {path} (- expected, + actual):\n{diff}");
                return Err(Code::SnapshotMismatch
                    .error(message)
                    .with_screen(screen)
                    .with_hint("add -u to update it"));
            }
            None if in_ci && !update => {
                let message = format!("snapshot {} is missing, and CI is set", path.display());
                return Err(Code::SnapshotMissing
                    .error(message)
                    .with_screen(screen)
                    .with_hint("add -u to write it"));
            }
            None => SnapshotStatus::Written,
        };
        if status != SnapshotStatus::Passed {
            require_success(context, update)?;
            files::replace(&path, actual.as_bytes())?;
        }
        context.snapshots.last_was_written = status != SnapshotStatus::Passed;
        Ok(Outcome::data(SnapshotResult { status }))
    }

    pub fn path(&self) -> PathBuf {
        snapshot_path(&self.name)
    }
}

/// Outside a test, nothing remembers which exits were asserted, so there `-u` says that it is meant.
fn require_success(context: &mut Context, update: bool) -> Result<()> {
    let crashes = context.crashes.clone();
    let hint = crashes
        .is_none()
        .then(|| "if that is expected, add -u to write the snapshot anyway".to_owned());
    if update && crashes.is_none() {
        return Ok(());
    }
    crashes.unwrap_or_default().require_success(&mut context.client, &context.caller).map_err(
        |error| Error {
            message: format!("no snapshot was written, since {}", error.message),
            hint: hint.or(error.hint),
            ..error
        },
    )
}

fn snapshot_path(name: &str) -> PathBuf {
    let name = name.replace(|c: char| c.is_control() || r#" /\<>:"'|?*"#.contains(c), "-");
    Path::new(FOLDER).join(name + ".snap")
}

/// The snapshot as it was written, whatever git or an editor has done to its line ends.
fn read(path: &Path) -> Result<Option<String>> {
    if path.try_exists().is_ok_and(|exists| !exists) {
        return Ok(None);
    }
    let text = files::read_text(path, MAX_BYTES)?;
    let lines = text.lines().map(str::trim_end).filter(|line| !line.is_empty());
    Ok(Some(lines.flat_map(|line| [line, "\n"]).collect()))
}

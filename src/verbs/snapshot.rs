//! `expect snapshot`: the files, which are the client's business.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;
use similar::TextDiff;

use super::{Context, Outcome, bare};
use crate::error::{Error, Result};
use crate::files;
use crate::protocol::{Answer, SessionRequest, Snapshot, SnapshotOptions, Timeout};

const FOLDER: &str = "__snapshots__";

#[derive(Debug, Args)]
pub struct SnapshotArgs {
    /// The file's name, without .snap
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: String,
    /// Write the screen to the file, even if it differs
    #[arg(short, long)]
    update: bool,
    #[command(flatten)]
    options: SnapshotOptions,
    #[command(flatten)]
    timeout: Timeout,
}

impl SnapshotArgs {
    pub(super) fn run(self, context: &mut Context) -> Result<Outcome> {
        let snapshots = &mut context.preset.snapshots;
        let (path, update) = (snapshots.beside.join(self.path()), self.update || snapshots.update);
        snapshots.used.push(path.clone());
        let stored = read(&path)?;
        let expected = stored.clone().filter(|_| !update);
        let request = Snapshot { options: self.options, expected, timeout: self.timeout };
        let data = context.ask_session(SessionRequest::Snapshot(request))?.data.unwrap_or_default();
        let actual = bare(&data["snapshot"]);
        let failure =
            |message: String| Error::assertion(message).with_screen(bare(&data["screen"]));
        let status = match stored {
            Some(stored) if stored == actual => "passed",
            Some(_) if update => files::replace(&path, actual.as_bytes()).map(|()| "updated")?,
            Some(stored) => {
                let diff = TextDiff::from_lines(&stored, &actual);
                let diff =
                    diff.unified_diff().context_radius(1).header("expected", "actual").to_string();
                let diff = diff.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}");
                let message =
                    format!("snapshot mismatch in {}:\n{}", path.display(), diff.trim_end());
                return Err(failure(message).with_hint("-u updates it"));
            }
            None if in_ci() && !update => {
                let message = format!("snapshot {} is missing, and CI is set", path.display());
                return Err(failure(message).with_hint("-u writes it"));
            }
            None => files::replace(&path, actual.as_bytes()).map(|()| "written")?,
        };
        Ok(Answer::from(json!({ "status": status })).into())
    }

    pub fn path(&self) -> PathBuf {
        let name = self.name.replace(|c: char| c.is_control() || r#" /\<>:"'|?*"#.contains(c), "-");
        Path::new(FOLDER).join(name + ".snap")
    }
}

fn in_ci() -> bool {
    std::env::var_os("CI")
        .is_some_and(|value| !["", "0", "false"].iter().any(|off| value.eq_ignore_ascii_case(off)))
}

/// The snapshot as it was written, whatever git or an editor has done to its line ends.
fn read(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Ok(text) => {
            let lines = text.trim_start_matches('\u{feff}').split(['\r', '\n']).map(str::trim_end);
            Ok(Some(lines.filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect()))
        }
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::usage(format!("cannot read {}: {error}", path.display()))),
    }
}

//! `screenshot`: the screen as text, or as a picture that the client draws.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use schemars::JsonSchema;
use serde::Serialize;
use shell_use_media::render::Painter;
use shell_use_protocol::{Error, GetFrame, GetText, Result};
use shell_use_support::files;

use super::inspect::InspectVerb;
use super::picture_options::PictureOptions;
use super::{Context, Outcome};

#[derive(Debug, Clone, Args)]
pub struct Screenshot {
    /// The same as --out
    #[arg(conflicts_with = "out")]
    pub path: Option<PathBuf>,
    /// Save a picture to this .png or .svg file
    #[arg(short, long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Include the scrollback
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    style: PictureOptions,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
#[allow(dead_code, reason = "`text` makes the second")]
pub(super) enum ScreenshotResult {
    Saved { path: String },
    Printed { text: String },
}

impl Screenshot {
    pub(super) fn run(self, context: &mut Context) -> Result<Outcome> {
        let style = self.style.load(context)?;
        let Some(path) = self.path.or(self.out) else {
            if context.takes_pictures {
                let png = Painter::new(&style)?
                    .png(&context.send(GetFrame { full: self.full, for_file: false })?)?;
                return Ok(Outcome { png: Some(png), ..Outcome::default() });
            }
            return InspectVerb::Text(GetText { full: self.full, ..GetText::default() })
                .run(context);
        };
        let is = |wanted: &str| {
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
        };
        if !is("png") && !is("svg") {
            return Err(Error::usage(format!("{} must end in .png or .svg", path.display())));
        }
        let (mut painter, frame) =
            (Painter::new(&style)?, context.send(GetFrame { full: self.full, for_file: true })?);
        let bytes = if is("png") { painter.png(&frame)? } else { painter.svg(&frame).into() };
        let file = context.environment.resolve(&path);
        files::write_atomically(&file, File::options(), |file| file.write_all(&bytes))
            .map_err(|error| Error::usage(format!("cannot write {}: {error}", path.display())))?;
        let saved = ScreenshotResult::Saved { path: path.display().to_string() };
        Ok(Outcome::data(saved).with_note(painter.missing_glyphs()))
    }
}

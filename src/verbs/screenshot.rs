//! `screenshot`: the screen as text, or as a picture that the client draws.

use std::path::PathBuf;

use anyhow::Context as _;
use clap::Args;
use serde_json::json;

use super::{Context, Outcome, bare};
use crate::media::render::Painter;
use crate::protocol::{Answer, Error, Extent, Frame, Inspect, Look, Result, SessionRequest};

#[derive(Debug, Args)]
pub struct Screenshot {
    /// The same as --out
    #[arg(conflicts_with = "out")]
    path: Option<PathBuf>,
    /// Save a picture to this .png or .svg file
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    extent: Extent,
    #[command(flatten)]
    look: Look,
}

impl Screenshot {
    pub(super) fn run(self, context: &mut Context) -> Result<Outcome> {
        let Some(path) = self.path.or(self.out) else {
            if context.takes_pictures {
                let png = Painter::new(&self.look)?.png(&context.frame(self.extent)?)?;
                return Ok(Outcome { png: Some(png), ..Outcome::default() });
            }
            let answer =
                context.ask_session(SessionRequest::Inspect(Inspect::Text(self.extent)))?;
            return Ok(Outcome::from(answer).shown_as(|data| bare(&data["text"])));
        };
        let is = |wanted: &str| {
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
        };
        if !is("png") && !is("svg") {
            return Err(Error::usage(format!("{} must end in .png or .svg", path.display())));
        }
        let (mut painter, frame) = (Painter::new(&self.look)?, context.frame(self.extent)?);
        let bytes = if is("png") { painter.png(&frame)? } else { painter.svg(&frame).into() };
        std::fs::write(&path, bytes)
            .map_err(|error| Error::usage(format!("cannot write {}: {error}", path.display())))?;
        Ok(Answer::from(json!({ "path": path.display().to_string() })).into())
    }
}

impl Context {
    pub fn frame(&mut self, extent: Extent) -> Result<Frame> {
        let data = self.ask_session(SessionRequest::Inspect(Inspect::Frame(extent)))?.data;
        Ok(serde_json::from_value(data.unwrap_or_default()).context("the daemon sent no frame")?)
    }
}

//! Drives one copy of the app, through the same verbs that a finding's test will hold.

use std::path::{Path, PathBuf};

use super::action::Action;
use crate::protocol::{
    CheckHealth, Error, ErrorKind, Frame, GetFrame, HealthReport, Liveness, Result, Timeout,
};
use crate::verbs::crash::{self, Fault};
use crate::verbs::grammar::usage_error;
use crate::verbs::{Context, Invocation, Outcome};

/// A container, or an app with many modules to load, takes its time.
pub const START_MS: u64 = 20_000;
/// Stands in for the whole timeout while a hang is shrunk, and once one has been confirmed.
pub const QUICK_HANG_MS: u64 = 250;

/// How closely the app is looked at after an action.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pace {
    /// Go on as soon as it reads again. Otherwise wait as `expect no-crash` does.
    pub eager: bool,
    pub hang_ms: u64,
}

/// Measures one launch. Dropping it hands over what the launch wrote.
pub trait Probe: Send {
    /// Adds to a `run` line.
    fn launch_words(&self, plain: &[String]) -> Vec<String>;
}

pub struct App {
    context: Context,
    launch: Vec<String>,
    /// The causes of reports that are in the inputs, which a viewer shows without having failed.
    quoted: Vec<String>,
    /// Of the launch that is running.
    recording: Option<PathBuf>,
    probe: Option<Box<dyn Probe>>,
    /// For the next launch alone, so that replays run without coverage.
    pub next_probe: Option<Box<dyn Probe>>,
}

impl App {
    pub fn new(context: Context, launch: Vec<String>, quoted: Vec<String>) -> Self {
        Self { context, launch, quoted, recording: None, probe: None, next_probe: None }
    }

    pub fn call(&mut self, words: &[impl AsRef<std::ffi::OsStr>]) -> Result<Outcome> {
        let matches = Invocation::match_quickly(words)
            .ok_or(Error::internal("the explorer made a bad step"))?;
        Invocation::of(matches).map_err(|error| usage_error(&error))?.verb.run(&mut self.context)
    }

    pub fn launch(&mut self) -> Result<HealthReport> {
        self.end(None)?;
        self.probe = self.next_probe.take();
        let measured = self.probe.as_ref().map(|probe| probe.launch_words(&self.launch));
        let opened =
            self.call(&measured.unwrap_or_else(|| self.launch.clone()))?.data.unwrap_or_default();
        self.recording = opened["recording"].as_str().map(Into::into);
        let timeout = Timeout { timeout: Some(START_MS) };
        self.context.send(CheckHealth { eager: false, timeout })
    }

    pub fn recording(&self) -> Option<&Path> {
        self.recording.as_deref()
    }

    /// Also returns whether the action was sent: the app may have ended by itself just before.
    pub fn act(&mut self, action: &Action, pace: Pace) -> Result<(HealthReport, bool)> {
        let sent = match self.call(&action.words()) {
            Err(error) if error.kind() != ErrorKind::Assertion => return Err(error),
            sent => sent.is_ok(),
        };
        Ok((self.look(pace)?, sent))
    }

    pub fn look(&mut self, pace: Pace) -> Result<HealthReport> {
        self.context.send(CheckHealth {
            eager: pace.eager,
            timeout: Timeout { timeout: Some(pace.hang_ms) },
        })
    }

    pub fn judge(&self, seen: &HealthReport) -> Option<Fault> {
        crash::judge(seen).filter(|fault| !self.quoted.contains(&fault.cause))
    }

    pub fn frame(&mut self) -> Result<Frame> {
        self.context.send(GetFrame { full: false })
    }

    /// Closes the session, and moves its recording out of the user's own: to `keep`, or away.
    pub fn end(&mut self, keep: Option<&Path>) -> Result<()> {
        self.call(&["close"])?;
        self.probe = None;
        let Some(recording) = self.recording.take() else { return Ok(()) };
        // One that a full disk stopped, or that the budget has swept, is only missing.
        keep.map(|keep| std::fs::copy(&recording, keep));
        std::fs::remove_file(&recording).ok();
        recording.parent().map(std::fs::remove_dir);
        Ok(())
    }
}

pub fn has_ended(seen: &HealthReport) -> bool {
    matches!(seen.liveness, Liveness::Exited(_) | Liveness::Stuck(_))
}

//! Drives one copy of the app, through the same verbs that a finding's test will hold.

use std::path::{Path, PathBuf};

use shell_use_protocol::{
    CheckHealth, CloseSession, ErrorKind, HealthReport, Liveness, Result, Timeout,
};

use super::action::Action;
use super::launch_spec::LaunchSpec;
use super::screen_rules::ScreenRules;
use super::settings::RunSettings;
use crate::verbs::Context;
use shell_use_testkit::crash::{self, Fault};

/// A container, or an app with many modules to load, takes its time.
pub const START_MS: u64 = 20_000;
/// Stands in for the whole timeout while a hang is shrunk, and once one has been confirmed.
pub const QUICK_HANG_MS: u64 = 250;

/// How long to wait for the app after an action.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct WaitPolicy {
    /// Go on as soon as it reads again. Otherwise wait as `expect no-crash` does.
    pub eager: bool,
    pub hang_ms: u64,
}

/// Measures one launch. Dropping it hands over what the launch wrote.
pub trait Probe: Send {
    fn instrument(&self, launch: &mut LaunchSpec);
}

pub struct App {
    pub context: Context,
    launch: LaunchSpec,
    /// The causes of crash reports in the input files. A viewer shows those without having crashed.
    quoted: Vec<String>,
    rules: ScreenRules,
    /// Of the launch that is running.
    pub recording: Option<PathBuf>,
    probe: Option<Box<dyn Probe>>,
    /// For the next launch alone, so that replays run without coverage.
    pub next_probe: Option<Box<dyn Probe>>,
}

impl App {
    pub fn new(context: Context, settings: &RunSettings, quoted: Vec<String>) -> Self {
        let (launch, rules) = (LaunchSpec::new(settings), settings.rules.clone());
        Self { context, launch, quoted, rules, recording: None, probe: None, next_probe: None }
    }

    pub fn launch(&mut self) -> Result<HealthReport> {
        self.end(None)?;
        self.probe = self.next_probe.take();
        let mut launch = self.launch.clone();
        self.probe.iter().for_each(|probe| probe.instrument(&mut launch));
        self.recording = Some(launch.start(&mut self.context)?.recording.into());
        self.check(WaitPolicy { eager: false, hang_ms: START_MS })
    }

    /// Returns whether it was sent: the app may have ended by itself just before.
    pub fn send(&mut self, action: &Action) -> Result<bool> {
        match action.verb()?.run(&mut self.context) {
            Err(error) if error.kind() != ErrorKind::Assertion => Err(error),
            sent => Ok(sent.is_ok()),
        }
    }

    pub fn act(&mut self, action: &Action, policy: WaitPolicy) -> Result<(HealthReport, bool)> {
        let was_sent = self.send(action)?;
        Ok((self.check(policy)?, was_sent))
    }

    pub fn check(&mut self, policy: WaitPolicy) -> Result<HealthReport> {
        let timeout = Timeout { timeout: Some(policy.hang_ms) };
        let health = self.context.send(CheckHealth { eager: policy.eager, timeout })?;
        // Text is also missing from a screen that is half drawn.
        if policy.eager && !has_ended(&health) && self.rules.missing(&health).is_some() {
            return self.check(WaitPolicy { eager: false, ..policy });
        }
        Ok(health)
    }

    pub fn detect_fault(&self, health: &HealthReport) -> Option<Fault> {
        let crash = crash::detect(health).filter(|fault| !self.quoted.contains(&fault.cause));
        crash.or_else(|| self.rules.fault(health))
    }

    /// Closes the session, and moves its recording out of the user's own: to `keep`, or away.
    pub fn end(&mut self, keep: Option<&Path>) -> Result<()> {
        self.context.send_if_running(CloseSession)?;
        self.probe = None;
        let Some(recording) = self.recording.take() else { return Ok(()) };
        // A full disk or the recordings' size limit may have removed it, which is no error.
        keep.map(|keep| std::fs::copy(&recording, keep));
        std::fs::remove_file(&recording).ok();
        recording.parent().map(std::fs::remove_dir);
        Ok(())
    }
}

pub fn has_ended(health: &HealthReport) -> bool {
    matches!(health.liveness, Liveness::Exited(_) | Liveness::Stuck(_))
}

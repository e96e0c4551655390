//! What the jobs of a run share: its budget, its counts and its folder.

mod faults;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use shell_use_media::render::{Painter, PictureStyle};
use shell_use_protocol::{Code, Error, GetFrame, HealthReport, Liveness, Result};

pub use self::faults::Sighting;
use super::action::Action;
use super::app::{App, QUICK_HANG_MS, has_ended};
use super::clock::ExploringClock;
use super::config::ScreenFormat;
use super::coverage::UiCoverage;
use super::failed_exits::FailedExits;
use super::findings::Findings;
use super::folder::RunWriter;
use super::line_coverage::{CoverageTooling, LineCoverage};
use super::progress::ProgressLine;
use super::record::{
    Coverage, ExitReason, LogLine, ModelTest, RunEvent, RunOutcome, RunSummary, TestStatus, VERSION,
};
use super::screen::AppScreen;
use super::settings::{Budget, RunSettings};
use super::shared_llm::SharedLlm;
use super::suite::GeneratedSuite;
use crate::llm::ChatReply;
use shell_use_testkit::crash::Fault;

/// Later screens are counted but not saved.
const MAX_SAVED_SCREENS: u64 = 500;
/// Past this only the recordings of findings are kept.
const MAX_RECORDING_BYTES: u64 = 256 << 20;
const MAX_UNUSED_LISTED: usize = 200;
/// How often `session.json` and the coverage in `session.jsonl` are brought up to date.
const SAVE_INTERVAL: Duration = Duration::from_millis(250);

pub struct ActiveLaunch {
    pub number: u64,
    /// When its latest action was sent.
    pub acted: Instant,
}

#[derive(Default)]
struct RunState {
    actions: u64,
    launches: u64,
    recording_bytes: u64,
    interface: UiCoverage,
    findings: Findings,
    failed_exits: FailedExits,
    suite: GeneratedSuite,
    /// The time into the run and the coverage, at the last save.
    saved: (Duration, Coverage),
    painter: Option<Painter>,
}

pub struct ExploreRun {
    pub settings: RunSettings,
    pub path: PathBuf,
    pub lines: Option<LineCoverage>,
    pub llm: Option<Arc<SharedLlm>>,
    began: Instant,
    pub clock: Arc<ExploringClock>,
    interrupted: AtomicBool,
    pub progress: ProgressLine,
    state: Mutex<RunState>,
    /// Locked after `state`, where both are held.
    folder: Mutex<RunWriter>,
}

impl ExploreRun {
    pub fn begin(settings: RunSettings, llm: Option<Arc<SharedLlm>>) -> Result<Self> {
        let painter = (settings.screens != ScreenFormat::Text)
            .then(|| Painter::new(&PictureStyle::default()))
            .transpose()?;
        let tooling =
            settings.config.coverage.map(|language| CoverageTooling::find(language, &settings));
        let tooling = tooling.transpose()?;
        let (folder, began) = (RunWriter::create(&settings)?, Instant::now());
        let (path, state) = (folder.path.clone(), RunState { painter, ..RunState::default() });
        let progress = ProgressLine::start(&settings, &path);
        let clock = Arc::new(ExploringClock::start(settings.jobs as u32));
        if let (Some(llm), Budget::Time(time)) = (&llm, settings.budget) {
            llm.clone().end_after(time, clock.clone());
        }
        let run = Self {
            llm,
            lines: tooling.map(|tooling| tooling.start(&path)),
            settings,
            path,
            began,
            clock,
            interrupted: false.into(),
            progress,
            state: state.into(),
            folder: folder.into(),
        };
        run.save(&mut run.state.lock(), RunOutcome::Running, None)?;
        Ok(run)
    }

    pub fn interrupt(&self) {
        self.interrupted.store(true, Ordering::Relaxed);
        self.llm.iter().for_each(|llm| llm.interrupt());
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    pub fn check_interrupt(&self) -> Result<()> {
        if self.is_interrupted() { Err(Error::internal("the run was interrupted")) } else { Ok(()) }
    }

    pub fn is_over(&self) -> bool {
        self.is_interrupted()
            || self.llm.as_ref().is_some_and(|llm| llm.has_ended())
            || matches!(self.settings.budget, Budget::Time(time) if self.clock.elapsed() >= time)
    }

    /// All hangs are one finding, so after the first there is no need to be sure.
    pub fn hang_ms(&self) -> u64 {
        let is_known = self.state.lock().findings.has_hang();
        self.settings.hang_ms.min(if is_known { QUICK_HANG_MS } else { u64::MAX })
    }

    fn log(&self, event: RunEvent) -> Result<()> {
        let mut folder = self.folder.lock();
        folder.append(&LogLine { time: self.began.elapsed().as_millis() as f64 / 1e3, event })
    }

    pub fn begin_launch(&self, job: u64) -> Result<ActiveLaunch> {
        let state = &mut self.state.lock();
        state.launches += 1;
        let launch = ActiveLaunch { number: state.launches, acted: Instant::now() };
        self.log(RunEvent::Launch { launch: launch.number, job: job + 1 }).map(|()| launch)
    }

    /// Returns the screen's number. What an app leaves behind when it has ended is none of its screens.
    pub fn record_screen(&self, screen: &AppScreen, app: &mut App) -> Result<Option<u64>> {
        if has_ended(&screen.health) {
            return Ok(None);
        }
        let state = &mut *self.state.lock();
        let (number, is_new) = state.interface.see(screen);
        if let Some(number) = number.filter(|&number| is_new && number <= MAX_SAVED_SCREENS) {
            self.save_screen(state, &format!("screens/{number:04}"), &screen.health, app)?;
        }
        Ok(number)
    }

    /// Returns the file's name.
    fn save_screen(
        &self,
        state: &mut RunState,
        stem: &str,
        health: &HealthReport,
        app: &mut App,
    ) -> Result<String> {
        // An interrupt closes the session, which leaves only the text.
        let frame = state
            .painter
            .as_ref()
            .and_then(|_| app.context.send(GetFrame { full: false, for_file: true }).ok());
        let (ending, bytes) = match (state.painter.as_mut().zip(frame), self.settings.screens) {
            (Some((painter, frame)), ScreenFormat::Png) => ("png", painter.png(&frame)?),
            (Some((painter, frame)), _) => ("svg", painter.svg(&frame).into()),
            (None, _) => ("txt", format!("{}\n", health.text).into()),
        };
        let name = format!("{stem}.{ending}");
        self.folder.lock().write(&name, &bytes).map(|()| name)
    }

    pub fn record_action(
        &self,
        launch: &ActiveLaunch,
        before: &AppScreen,
        action: &Action,
        after: &AppScreen,
        app: &mut App,
    ) -> Result<()> {
        let screen = self.record_screen(after, app)?;
        let state = &mut self.state.lock();
        state.actions += 1;
        state.interface.act(before, action);
        let at = before.health.clock;
        self.log(RunEvent::Action { launch: launch.number, at, action: action.line(), screen })?;
        if self.began.elapsed() >= state.saved.0 + SAVE_INTERVAL {
            self.save(state, RunOutcome::Running, None)?;
        }
        Ok(())
    }

    /// Returns where its recording is to go.
    pub fn end_launch(
        &self,
        launch: &ActiveLaunch,
        recording: Option<&Path>,
        health: Option<&HealthReport>,
        fault: Option<&Fault>,
    ) -> Result<Option<PathBuf>> {
        let state = &mut self.state.lock();
        let liveness = health.map(|health| health.liveness);
        let exit_code = if let Some(Liveness::Exited(code)) = liveness { Some(code) } else { None };
        if let (Some(code), Some(health), None) = (exit_code, health, fault)
            && code != 0
        {
            state.failed_exits.add(code, health, launch.number);
        }
        let reason = match (fault, exit_code) {
            (Some(_), _) => ExitReason::Fault,
            (None, Some(_)) => ExitReason::Quit,
            (None, None) => ExitReason::Closed,
        };
        let bytes = recording
            .and_then(|path| path.metadata().ok())
            .map_or(u64::MAX, |metadata| metadata.len());
        let has_room = bytes <= MAX_RECORDING_BYTES - state.recording_bytes;
        state.recording_bytes += if has_room { bytes } else { 0 };
        let recording = has_room.then(|| format!("recordings/{:05}.cast", launch.number));
        let keep = recording.as_ref().map(|name| self.path.join(name));
        let summary = fault.map(|fault| fault.summary.clone());
        self.log(RunEvent::Exit { launch: launch.number, reason, exit_code, summary, recording })?;
        Ok(keep)
    }

    pub fn record_reply(
        &self,
        job: u64,
        ChatReply { assistant, usage, .. }: &ChatReply,
    ) -> Result<()> {
        let (state, text, calls) =
            (&mut self.state.lock(), assistant.text.clone(), assistant.calls.clone());
        self.log(RunEvent::Reply { job: job + 1, text, calls, usage: *usage })?;
        self.save(state, RunOutcome::Running, None).map(drop)
    }

    /// Returns its number.
    pub fn record_test(&self, test: ModelTest) -> Result<usize> {
        let state = &mut *self.state.lock();
        let number = state.suite.add(test);
        self.save(state, RunOutcome::Running, None).map(|_| number)
    }

    pub fn write_test(&self, number: usize, script: &str) -> Result<()> {
        let file = self.state.lock().suite.get_mut(number).file.clone();
        file.iter().try_for_each(|file| self.folder.lock().write(file, script.as_bytes()))
    }

    pub fn end_test(
        &self,
        number: usize,
        launch: u64,
        status: TestStatus,
        problem: Option<String>,
    ) -> Result<()> {
        let state = &mut *self.state.lock();
        let test = state.suite.get_mut(number);
        (test.launch, test.status, test.problem) = (Some(launch), status, problem);
        self.save(state, RunOutcome::Running, None).map(drop)
    }

    fn save(
        &self,
        state: &mut RunState,
        outcome: RunOutcome,
        error: Option<String>,
    ) -> Result<RunSummary> {
        let coverage = state.interface.coverage();
        let coverage = self.lines.as_ref().map_or(coverage, |lines| lines.add_to(coverage));
        if std::mem::replace(&mut state.saved, (self.began.elapsed(), coverage)).1 != coverage {
            self.log(RunEvent::Coverage(coverage))?;
        }
        let summary = RunSummary {
            version: VERSION,
            outcome,
            error,
            command: self.settings.config.command.clone(),
            seed: self.settings.seed,
            duration_ms: self.began.elapsed().as_millis() as u64,
            exploring_ms: self.clock.elapsed().as_millis() as u64,
            actions: state.actions,
            launches: state.launches,
            findings: state.findings.confirmed(),
            unconfirmed: state.findings.unconfirmed(),
            failed_exits: state.failed_exits.groups(),
            coverage,
            coverage_warning: self.lines.as_ref().and_then(LineCoverage::warning),
            unused_controls: state.interface.unused().take(MAX_UNUSED_LISTED).cloned().collect(),
            model: self.llm.as_ref().map(|llm| llm.report()),
            tests: state.suite.all(),
        };
        self.progress.show(&summary);
        self.folder.lock().save(&summary).map(|()| summary)
    }

    /// Also if it never got to act, since such a run would pass for a clean one.
    pub fn model_failure(&self) -> Option<Error> {
        let (llm, state) = (self.llm.as_ref()?, self.state.lock());
        let was_idle = self.settings.strategy.uses_model()
            && !self.is_interrupted()
            && state.actions == 0
            && state.findings.confirmed().is_empty()
            && state.suite.all().iter().all(|test| test.launch.is_none());
        let idle = Code::LimitExceeded
            .error("the budget was spent before the model's first action")
            .with_hint("raise --time or --max-tokens");
        llm.failure().or(was_idle.then_some(idle))
    }

    pub fn end(&self, outcome: RunOutcome, error: Option<String>) -> Result<RunSummary> {
        self.lines.iter().for_each(LineCoverage::finish);
        let summary = self.save(&mut self.state.lock(), outcome, error);
        self.progress.finish();
        summary
    }
}

//! What the jobs of a run share: its budget, its tallies and its folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::action::Action;
use super::app::{App, QUICK_HANG_MS, has_ended};
use super::config::ScreenFormat;
use super::coverage::Interface;
use super::finding;
use super::findings::Findings;
use super::folder::Folder;
use super::guide::Guide;
use super::line_coverage::{CoverageTooling, LineCoverage};
use super::progress::Progress;
use super::record::{
    Coverage, Ending, Event, Finding, Line, Outcome, Summary, Test, TestStatus, VERSION,
};
use super::screen::Screen;
use super::settings::{Budget, Settings};
use super::sighting::{Reproduction, Sighting};
use super::suite::Suite;
use crate::llm::ChatReply;
use crate::media::render::Painter;
use crate::protocol::{Error, HealthReport, Liveness, PictureStyle, Result};
use crate::support::files;
use crate::support::paths::RUN_FINDINGS;
use crate::verbs::crash::Fault;

/// Later screens are counted but not saved.
const MAX_SAVED_SCREENS: u64 = 500;
/// Past this only the recordings of findings are kept.
const MAX_RECORDING_BYTES: u64 = 256 << 20;
const MAX_UNUSED_LISTED: usize = 200;
/// How often `session.json` and the coverage in `session.jsonl` are brought up to date.
const SAVE_INTERVAL: Duration = Duration::from_millis(250);

pub struct Launch {
    pub number: u64,
    /// When its latest action was sent.
    pub acted: Instant,
}

struct State {
    folder: Folder,
    actions: u64,
    launches: u64,
    recording_bytes: u64,
    interface: Interface,
    findings: Findings,
    suite: Suite,
    saved: (Instant, Coverage),
    painter: Option<Painter>,
}

pub struct Run {
    pub settings: Settings,
    pub path: PathBuf,
    pub lines: Option<LineCoverage>,
    pub guide: Option<Arc<Guide>>,
    began: Instant,
    interrupted: AtomicBool,
    progress: Progress,
    state: Mutex<State>,
}

fn seconds(duration: Duration) -> f64 {
    duration.as_millis() as f64 / 1e3
}

impl Run {
    pub fn begin(settings: Settings, guide: Option<Arc<Guide>>) -> Result<Self> {
        let painter = (settings.screens != ScreenFormat::Text)
            .then(|| Painter::new(&PictureStyle::default()))
            .transpose()?;
        let tooling =
            settings.config.coverage.map(|language| CoverageTooling::find(language, &settings));
        let tooling = tooling.transpose()?;
        let (folder, began) = (Folder::create(&settings)?, Instant::now());
        let (interface, findings, suite) = Default::default();
        let (path, saved) = (folder.path.clone(), (began, Coverage::default()));
        let state = State {
            folder,
            actions: 0,
            launches: 0,
            recording_bytes: 0,
            interface,
            findings,
            suite,
            saved,
            painter,
        };
        let progress = Progress::start(&settings, &path);
        if let (Some(guide), Budget::Time(time)) = (&guide, settings.budget) {
            guide.clone().end_after(time);
        }
        let run = Self {
            guide,
            lines: tooling.map(|tooling| tooling.start(&path)),
            settings,
            path,
            began,
            interrupted: false.into(),
            progress,
            state: state.into(),
        };
        run.save(&mut run.state.lock(), Outcome::Running, None)?;
        Ok(run)
    }

    pub fn interrupt(&self) {
        self.interrupted.store(true, Ordering::Relaxed);
        self.guide.iter().for_each(|guide| guide.interrupt());
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    pub fn is_over(&self) -> bool {
        self.is_interrupted()
            || self.guide.as_ref().is_some_and(|guide| guide.has_ended())
            || matches!(self.settings.budget, Budget::Time(time) if self.began.elapsed() >= time)
    }

    /// All hangs are one finding, so after the first there is no need to be sure.
    pub fn hang_ms(&self) -> u64 {
        let is_known = self.state.lock().findings.has_hang();
        self.settings.hang_ms.min(if is_known { QUICK_HANG_MS } else { u64::MAX })
    }

    fn log(&self, state: &mut State, event: Event) -> Result<()> {
        state.folder.append(&Line { time: seconds(self.began.elapsed()), event })
    }

    pub fn begin_launch(&self, job: u64) -> Result<Launch> {
        let state = &mut self.state.lock();
        state.launches += 1;
        let launch = Launch { number: state.launches, acted: Instant::now() };
        self.log(state, Event::Launch { launch: launch.number, job: job + 1 }).map(|()| launch)
    }

    /// Returns the screen's number. What an app leaves behind when it has ended is none of its screens.
    pub fn note_screen(&self, screen: &Screen, app: &mut App) -> Result<Option<u64>> {
        if has_ended(&screen.seen) {
            return Ok(None);
        }
        let state = &mut *self.state.lock();
        let (number, is_new) = state.interface.see(screen);
        if let Some(number) = number.filter(|&number| is_new && number <= MAX_SAVED_SCREENS) {
            self.save_screen(state, &format!("screens/{number:04}"), &screen.seen, app)?;
        }
        Ok(number)
    }

    /// Returns the file's name.
    fn save_screen(
        &self,
        state: &mut State,
        stem: &str,
        seen: &HealthReport,
        app: &mut App,
    ) -> Result<String> {
        let (ending, bytes) = match (&mut state.painter, self.settings.screens) {
            (Some(painter), ScreenFormat::Png) => ("png", painter.png(&app.frame()?)?),
            (Some(painter), _) => ("svg", painter.svg(&app.frame()?).into()),
            (None, _) => ("txt", format!("{}\n", seen.text).into()),
        };
        let name = format!("{stem}.{ending}");
        state.folder.write(&name, &bytes).map(|()| name)
    }

    pub fn note_action(
        &self,
        launch: &Launch,
        before: &Screen,
        action: &Action,
        after: &Screen,
        app: &mut App,
    ) -> Result<()> {
        let screen = self.note_screen(after, app)?;
        let state = &mut self.state.lock();
        state.actions += 1;
        state.interface.act(before, action);
        let at = before.seen.clock;
        self.log(
            state,
            Event::Action { launch: launch.number, at, action: action.line(), screen },
        )?;
        if state.saved.0.elapsed() >= SAVE_INTERVAL {
            self.save(state, Outcome::Running, None)?;
        }
        Ok(())
    }

    /// Returns where its recording is to go.
    pub fn end_launch(
        &self,
        launch: &Launch,
        recording: Option<&Path>,
        liveness: Option<Liveness>,
        fault: Option<&Fault>,
    ) -> Result<Option<PathBuf>> {
        let state = &mut self.state.lock();
        let exit_code = if let Some(Liveness::Exited(code)) = liveness { Some(code) } else { None };
        let reason = match (fault, exit_code) {
            (Some(_), _) => Ending::Fault,
            (None, Some(_)) => Ending::Quit,
            (None, None) => Ending::Closed,
        };
        let bytes = recording
            .and_then(|path| path.metadata().ok())
            .map_or(u64::MAX, |metadata| metadata.len());
        let has_room = bytes <= MAX_RECORDING_BYTES - state.recording_bytes;
        state.recording_bytes += if has_room { bytes } else { 0 };
        let recording = has_room.then(|| format!("recordings/{:05}.cast", launch.number));
        let (keep, summary) = (
            recording.as_ref().map(|name| self.path.join(name)),
            fault.map(|fault| fault.summary.clone()),
        );
        self.log(
            state,
            Event::Exit { launch: launch.number, reason, exit_code, summary, recording },
        )
        .map(|()| keep)
    }

    pub fn say(&self, line: &str) {
        self.progress.say(line);
    }

    pub fn note_reply(
        &self,
        job: u64,
        ChatReply { assistant, usage, .. }: &ChatReply,
    ) -> Result<()> {
        let (state, text, calls) =
            (&mut self.state.lock(), assistant.text.clone(), assistant.calls.clone());
        self.log(state, Event::Reply { job: job + 1, text, calls, usage: *usage })?;
        self.save(state, Outcome::Running, None).map(drop)
    }

    /// Returns its number.
    pub fn note_test(&self, test: Test) -> Result<usize> {
        let state = &mut *self.state.lock();
        let number = state.suite.add(test);
        self.save(state, Outcome::Running, None).map(|_| number)
    }

    pub fn write_test(&self, number: usize, script: &str) -> Result<()> {
        let State { suite, folder, .. } = &mut *self.state.lock();
        suite.get_mut(number).file.iter().try_for_each(|file| folder.write(file, script.as_bytes()))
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
        self.save(state, Outcome::Running, None).map(drop)
    }

    pub fn claim(&self, sighting: &Sighting) -> bool {
        let is_claimed = self.state.lock().findings.claim(sighting);
        if is_claimed {
            self.progress.shrinking(&sighting.fault.summary, sighting.actions.len());
        }
        is_claimed
    }

    /// With a reproduction, `app` has just shown it.
    pub fn conclude(
        &self,
        first: Sighting,
        launch: &Launch,
        again: Option<Reproduction>,
        app: &mut App,
    ) -> Result<()> {
        let state = &mut *self.state.lock();
        let describe = |folder: &Folder, stem: &str, sighting: &Sighting| {
            let test = format!("{stem}.su");
            folder
                .write(&test, finding::script(sighting, &self.settings, &self.path).as_bytes())?;
            Ok::<_, Error>(Finding {
                kind: sighting.fault.kind,
                summary: sighting.fault.summary.clone(),
                report: sighting.fault.report.clone(),
                test,
                recording: None,
                screen: None,
                actions: sighting.actions.iter().map(Action::line).collect(),
                action_times: sighting.times.clone(),
                shrunk: false,
                launch: launch.number,
                original_actions: first.actions.len(),
                found_ms: (launch.acted - self.began).as_millis() as u64,
                sightings: 1,
            })
        };
        let slug = files::slug(&first.fault.cause);
        match again {
            Some(Reproduction { sighting, .. }) if state.findings.merge(&first, &sighting) => {}
            Some(Reproduction { sighting, is_shrunk }) => {
                let number = state.findings.next_number();
                let stem = format!("{RUN_FINDINGS}/{number:02}-{slug}");
                let screen = Some(self.save_screen(state, &stem, &sighting.seen, app)?);
                let recording = format!("{stem}.cast");
                app.end(Some(&self.path.join(&recording)))?;
                let finding = Finding {
                    screen,
                    recording: Some(recording),
                    shrunk: is_shrunk,
                    ..describe(&state.folder, &stem, &sighting)?
                };
                self.progress.found(&finding, &self.path);
                for replaced in state.findings.confirm([&first, &sighting], finding) {
                    std::fs::remove_file(self.path.join(replaced.test)).ok();
                }
                self.log(state, Event::Finding { launch: launch.number, finding: number })?;
            }
            None => {
                if let kept @ None = state.findings.doubt(&first) {
                    *kept = Some(describe(
                        &state.folder,
                        &format!("unconfirmed/{:05}-{slug}", launch.number),
                        &first,
                    )?);
                }
            }
        }
        self.save(state, Outcome::Running, None).map(drop)
    }

    fn save(&self, state: &mut State, outcome: Outcome, error: Option<String>) -> Result<Summary> {
        let coverage = state.interface.coverage();
        let coverage = self.lines.as_ref().map_or(coverage, |lines| lines.add_to(coverage));
        if std::mem::replace(&mut state.saved, (Instant::now(), coverage)).1 != coverage {
            self.log(state, Event::Coverage(coverage))?;
        }
        let summary = Summary {
            version: VERSION,
            outcome,
            error,
            command: self.settings.config.command.clone(),
            seed: self.settings.seed,
            duration_ms: self.began.elapsed().as_millis() as u64,
            actions: state.actions,
            launches: state.launches,
            findings: state.findings.confirmed(),
            unconfirmed: state.findings.unconfirmed(),
            coverage,
            coverage_warning: self.lines.as_ref().and_then(LineCoverage::warning),
            unused_controls: state.interface.unused().take(MAX_UNUSED_LISTED).cloned().collect(),
            model: self.guide.as_ref().map(|guide| guide.report()),
            tests: state.suite.all(),
        };
        self.progress.show(&summary);
        state.folder.save(&summary).map(|()| summary)
    }

    /// Also if it never got to act, since such a run would pass for a clean one.
    pub fn model_failure(&self) -> Option<Error> {
        let (guide, state) = (self.guide.as_ref()?, self.state.lock());
        let was_idle = self.settings.strategy.uses_model()
            && !self.is_interrupted()
            && state.actions == 0
            && state.findings.confirmed().is_empty()
            && state.suite.all().iter().all(|test| test.launch.is_none());
        let idle = Error::usage("the budget was spent before the model's first action")
            .with_hint("raise --time or --max-tokens");
        guide.failure().or(was_idle.then_some(idle))
    }

    pub fn end(&self, outcome: Outcome, error: Option<String>) -> Result<Summary> {
        self.lines.iter().for_each(LineCoverage::finish);
        let summary = self.save(&mut self.state.lock(), outcome, error);
        self.progress.finish();
        summary
    }
}

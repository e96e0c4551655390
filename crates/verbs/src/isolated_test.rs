//! A test of another runner, such as pytest or cargo, with the surroundings and evidence of a `.su` test.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shell_use_client::Client;
use shell_use_protocol::{Caller, Code, Error, Result, SessionName, Shell, quote};
use shell_use_support::caller_environment::CallerEnvironment;
use shell_use_support::text::sanitize;
use shell_use_testkit::crash::ExitAssertions;
use shell_use_testkit::{Location, SnapshotMismatch, TestBed, TestEnvironment, TestSetup};

use crate::check::{Assertion, CheckVerb};
use crate::{Context, Outcome, Verb, step_output};
use shell_use_support::words;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StartTest {
    /// Names it in its artifacts.
    pub title: String,
    /// The folder of its source file, where `__snapshots__` is.
    pub folder: PathBuf,
    /// For `exec`, and for an `open` that names none.
    pub shell: Option<Shell>,
    /// More variables for its programs.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Write each snapshot, even if it differs.
    #[serde(default)]
    pub update_snapshots: bool,
    /// How its runner is told to write a snapshot, for hints.
    pub how_to_update: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct TestStarted {
    /// The empty folder that its sessions start in.
    directory: String,
    /// Its `HOME`.
    home: String,
    /// A name for the folder of its artifacts.
    pub artifacts_name: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReportFailure {
    /// Why the test has failed. The request's `location` says where.
    pub message: String,
    /// Save the artifacts in this folder.
    pub artifacts: Option<PathBuf>,
}

#[derive(Serialize, JsonSchema)]
pub struct FailureEvidence {
    /// Each session's name and screen.
    pub screens: BTreeMap<SessionName, String>,
    /// Why some artifacts could not be saved.
    pub warnings: Vec<String>,
}

type Screens = BTreeMap<SessionName, String>;

/// For each snapshot that has been updated, the title of the test that did so.
pub type SnapshotAuthors = Arc<Mutex<HashMap<PathBuf, String>>>;

pub struct IsolatedTest {
    pub bed: TestBed,
    /// That of the latest step, if it has failed so.
    mismatch: Mutex<Option<SnapshotMismatch>>,
    options: StartTest,
    authors: SnapshotAuthors,
}

impl IsolatedTest {
    pub fn start(
        options: StartTest,
        caller: &CallerEnvironment,
        authors: SnapshotAuthors,
    ) -> Result<Self> {
        let folder = std::path::absolute(caller.resolve(&options.folder));
        let folder = folder.map_err(|error| Error::usage(format!("bad folder: {error}")))?;
        let given = options.env.iter().map(|(name, value)| (name.clone(), value.into())).collect();
        let setup =
            TestSetup::new(TestEnvironment::of(caller, given, options.shell.as_slice())?, folder)?;
        let bed = TestBed::start(TestSetup { exit_assertions: ExitAssertions::Read, ..setup })?;
        Ok(Self { bed, mismatch: Mutex::default(), options, authors })
    }

    pub fn describe(&self) -> TestStarted {
        let (title, scratch) = (&self.options.title, &self.bed.setup.scratch);
        TestStarted {
            directory: scratch.cwd().display().to_string(),
            home: scratch.user_home().display().to_string(),
            artifacts_name: shell_use_testkit::artifacts_folder_name(title, title),
        }
    }

    pub fn context(&self, client: Client, caller: Caller) -> Context {
        let mut context = Context::in_test(&self.bed, client, caller);
        context.defaults.shell = self.options.shell;
        context.snapshots.update = self.options.update_snapshots;
        context
    }

    pub fn run(
        &self,
        verb: Verb,
        words: &[String],
        at: Location,
        context: &mut Context,
    ) -> Result<Outcome> {
        let session = context.caller.session.clone();
        let number =
            self.bed.steps.lock().start(at, words::join(words), verb.step_effect(), session);
        let hint = self.share_snapshot(&verb, context);
        let result = verb.run(context).map_err(|error| match error.code {
            Code::SnapshotMismatch | Code::SnapshotMissing => error.with_hint(hint),
            _ => error,
        });
        match &result {
            Err(error) if error.code == Code::SessionNotFound => {
                self.bed.steps.lock().forget(number)
            }
            result => self.bed.steps.lock().end(number, step_output(result)),
        }
        *self.mismatch.lock() = context.snapshots.mismatch.take();
        self.bed.secrets.add_from(&context.caller).and(result)
    }

    /// If two tests wrote one snapshot, both would pass and the next run would fail. Returns a hint.
    fn share_snapshot(&self, verb: &Verb, context: &mut Context) -> String {
        let (title, update) = (&self.options.title, &mut context.snapshots.update);
        if let Verb::Check(CheckVerb::Expect { assertion: Assertion::Snapshot(snapshot) }) = verb
            && *update
        {
            let (mut authors, path) =
                (self.authors.lock(), self.bed.setup.folder.join(snapshot.path()));
            let author = authors.entry(path).or_insert_with(|| title.clone());
            if author != title {
                *update = false;
                return format!(
                    "{} has just written that snapshot: give each its own name",
                    quote(author)
                );
            }
        }
        let how = self.options.how_to_update.as_deref();
        format!(
            "to write it, {}",
            how.unwrap_or("run pytest with --terminal-update or vitest with -u")
        )
    }

    pub fn check(&self) -> Result<Outcome> {
        self.bed.failure().map_or(Ok(Outcome::default()), |failure| Err(*failure.error))
    }

    pub fn report(
        &self,
        ReportFailure { message, artifacts }: ReportFailure,
        at: Location,
        context: &mut Context,
    ) -> Result<FailureEvidence> {
        let mut screens = self.bed.screens();
        screens.values_mut().for_each(|screen| *screen = sanitize(screen));
        let save = |folder: PathBuf| self.save_artifacts(message, at, &screens, &folder, context);
        let warnings = artifacts.map(save).transpose()?.unwrap_or_default();
        Ok(FailureEvidence { screens, warnings })
    }

    #[cfg(not(feature = "pictures"))]
    fn save_artifacts(
        &self,
        _: String,
        _: Location,
        _: &Screens,
        _: &Path,
        _: &Context,
    ) -> Result<Vec<String>> {
        Ok(vec!["no artifacts are saved, since the feature `artifacts` is off".into()])
    }

    /// Returns why some could not be saved.
    #[cfg(feature = "pictures")]
    fn save_artifacts(
        &self,
        message: String,
        at: Location,
        screens: &Screens,
        folder: &Path,
        context: &Context,
    ) -> Result<Vec<String>> {
        use shell_use_support::text::one_line;
        use shell_use_testkit::artifacts::FailedAttempt;
        use shell_use_testkit::{Redaction, SessionFailure, StepEffect, TestFailure};

        self.bed.secrets.add_from(&context.caller)?;
        let mut error = self.bed.secrets.mask_error(Code::NotMet.error(message));
        let crash = self.bed.failure();
        let mut steps = self.bed.steps.lock();
        let is_reported = |it: &&SessionFailure| {
            error.message.contains(it.error.message.lines().next().unwrap_or_default())
        };
        let cause = crash
            .as_ref()
            .filter(is_reported)
            .and_then(|it| steps.cause_of(&it.session, &it.error.message))
            .cloned();
        let last = steps.last().cloned();
        let session = crash
            .map(|it| it.session)
            .or(last.as_ref().map(|it| it.session.clone()))
            .unwrap_or_default();
        let is_here =
            |it: &Location| it.line == at.line && it.file.file_name() == at.file.file_name();
        // An assertion of the runner's own becomes a step.
        if cause.is_none() && !last.is_some_and(|it| is_here(&it.location)) {
            steps.start(
                at,
                error.message.lines().next().unwrap_or_default().into(),
                StepEffect::default(),
                session.clone(),
            );
        }
        if !error.message.contains("Terminal content:") {
            error.screen = screens.get(&session).cloned();
        }
        let last = cause.or(steps.last().cloned()).expect("one has been recorded");
        drop(steps);
        let mismatch = self.mismatch.lock().take();
        let attempt = FailedAttempt {
            title: &one_line(&self.options.title),
            command: None,
            failure: &Redaction::of(&self.bed).failure(TestFailure {
                session: Some(session),
                ..TestFailure::new(&last.location, &last.text, &error)
            }),
            snapshot: mismatch.as_ref(),
        };
        Ok(attempt.save(&self.bed, &context.environment.resolve(folder)))
    }
}

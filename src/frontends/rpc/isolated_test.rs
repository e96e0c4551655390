//! A test of another runner, such as pytest, with the surroundings and evidence of a `.su` test.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context as _;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shell_use_protocol::{
    Code, Error, GetText, ProjectScope, Result, SessionName, Shell, Survivors, cannot_write, quote,
};
use shell_use_support::secrets::Secrets;
use shell_use_support::text::{one_line, sanitize};

use super::request::SourceLine;
use super::scope::CallScope;
use crate::frontends::runner::artifacts::{self, FailedAttempt};
use crate::frontends::runner::{
    ScratchDirs, StepLog, TEST_DIR_VARIABLE, TestEnvironment, TestFailure,
};
use crate::frontends::script::{Location, words};
use crate::verbs::check::{Assertion, CheckVerb};
use crate::verbs::crash::CrashWatch;
use crate::verbs::{CallerEnvironment, Context, DIR_VARIABLE, Outcome, SnapshotMismatch, Verb};

const MAX_STEP_CHARS: usize = 1000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StartTest {
    /// Names it in its artifacts.
    title: String,
    /// The folder of its source file, where `__snapshots__` is.
    folder: PathBuf,
    /// For `exec`, and for an `open` that names none.
    shell: Option<Shell>,
    /// More variables for its programs.
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// Write each snapshot, even if it differs.
    #[serde(default)]
    update_snapshots: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct TestStarted {
    /// The empty folder that its sessions start in.
    directory: String,
    /// Its `HOME`.
    home: String,
    /// A name for the folder of its artifacts.
    artifacts_name: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReportFailure {
    /// Why the test has failed. The request's `location` says where.
    message: String,
    /// Save the artifacts in this folder.
    artifacts: Option<PathBuf>,
}

#[derive(Serialize, JsonSchema)]
pub struct FailureEvidence {
    /// Each session's name and screen.
    screens: BTreeMap<SessionName, String>,
    /// Why some artifacts could not be saved.
    warnings: Vec<String>,
}

impl From<SourceLine> for Location {
    fn from(SourceLine { file, line }: SourceLine) -> Self {
        Self { file, line }
    }
}

/// For each snapshot that has been updated, the title of the test that did so.
pub type SnapshotAuthors = Arc<Mutex<HashMap<PathBuf, String>>>;

pub struct IsolatedTest {
    pub scope: Arc<CallScope>,
    crashes: Arc<CrashWatch>,
    /// That of the latest step, if it has failed so.
    mismatch: Mutex<Option<SnapshotMismatch>>,
    options: StartTest,
    authors: SnapshotAuthors,
    scratch: ScratchDirs,
    project: ProjectScope,
    environment: CallerEnvironment,
    withheld: Vec<String>,
    steps: Mutex<StepLog>,
    /// Those that its calls have named so far.
    secrets: Secrets,
}

impl IsolatedTest {
    pub fn start(
        mut options: StartTest,
        caller: &CallerEnvironment,
        authors: SnapshotAuthors,
    ) -> Result<Self> {
        let folder = std::path::absolute(caller.resolve(&options.folder));
        options.folder = folder.map_err(|error| Error::usage(format!("bad folder: {error}")))?;
        let given = options.env.iter().map(|(name, value)| (name.clone(), value.into())).collect();
        let base = TestEnvironment::of(caller, given, options.shell.as_slice())?;
        let scratch =
            ScratchDirs::random_in(&base.temporary).context("cannot get random numbers")?;
        scratch.create().map_err(cannot_write(scratch.root()))?;
        let variables = Some(base.variables(&scratch).into());
        Ok(Self {
            scope: Arc::new(CallScope::new(scratch.home())),
            crashes: CrashWatch::for_library().into(),
            mismatch: Mutex::default(),
            options,
            authors,
            environment: CallerEnvironment { directory: Some(scratch.cwd()), variables },
            project: scratch.project(),
            scratch,
            withheld: base.withheld(),
            steps: Mutex::default(),
            secrets: Secrets::default(),
        })
    }

    pub fn describe(&self) -> TestStarted {
        let title = &self.options.title;
        TestStarted {
            directory: self.scratch.cwd().display().to_string(),
            home: self.scratch.user_home().display().to_string(),
            artifacts_name: artifacts::folder_name(title, title),
        }
    }

    pub fn prepare(&self, context: &mut Context) {
        context.caller.project = self.project.clone();
        let (preset, folder) = (&mut context.preset, &self.options.folder);
        preset.environment = self.environment.clone();
        preset.crashes = Some(self.crashes.clone());
        preset.shell = self.options.shell;
        preset.env = [TEST_DIR_VARIABLE, DIR_VARIABLE].map(|name| (name, folder.into())).into();
        preset.withheld = self.withheld.clone();
        preset.snapshots.beside = folder.clone();
        preset.snapshots.update = self.options.update_snapshots;
        context.add_secrets(self.secrets.values());
    }

    pub fn run(
        &self,
        verb: Verb,
        words: &[String],
        at: SourceLine,
        context: &mut Context,
    ) -> Result<Outcome> {
        let session = context.caller.session.clone();
        let number = self.steps.lock().start(at.into(), words::join(words), Some(&verb), session);
        let hint = self.share_snapshot(&verb, context);
        let result = verb.run(context).map_err(|error| match error.code {
            Code::SnapshotMismatch | Code::SnapshotMissing => error.with_hint(hint),
            _ => error,
        });
        match &result {
            Err(error) if error.code == Code::SessionNotFound => self.steps.lock().forget(number),
            result => self.steps.lock().end(number, result.as_ref()),
        }
        *self.mismatch.lock() = context.preset.snapshots.mismatch.take();
        self.secrets.add(&context.caller.secrets).and(result)
    }

    /// If two tests wrote one snapshot, both would pass and the next run would fail. Returns a hint.
    fn share_snapshot(&self, verb: &Verb, context: &mut Context) -> String {
        let (title, update) = (&self.options.title, &mut context.preset.snapshots.update);
        if let Verb::Check(CheckVerb::Expect { assertion: Assertion::Snapshot(snapshot) }) = verb
            && *update
        {
            let (mut authors, path) =
                (self.authors.lock(), self.options.folder.join(snapshot.path()));
            let author = authors.entry(path).or_insert_with(|| title.clone());
            if author != title {
                *update = false;
                return format!(
                    "{} has just written that snapshot: give each its own name",
                    quote(author)
                );
            }
        }
        "to write it, run pytest with --terminal-update or vitest with -u".into()
    }

    pub fn check(&self, context: &mut Context) -> Result<()> {
        self.crashes.first_crash(context).map_or(Ok(()), |(_, crash)| Err(crash))
    }

    pub fn report(
        &self,
        ReportFailure { message, artifacts }: ReportFailure,
        at: SourceLine,
        context: &mut Context,
    ) -> Result<FailureEvidence> {
        let mut screens = BTreeMap::new();
        for session in context.sessions()?.sessions {
            context.caller.session = session.name.clone();
            let screen = context.send(GetText::default()).unwrap_or_default();
            screens.insert(session.name, sanitize(&screen.text));
        }
        let Some(folder) = artifacts else {
            return Ok(FailureEvidence { screens, warnings: vec![] });
        };
        self.secrets.add(&context.caller.secrets)?;
        let mut error = self.secrets.mask_error(Code::NotMet.error(message));
        let (at, mut steps) = (Location::from(at), self.steps.lock());
        let last = steps.last().cloned();
        let crashed = self.crashes.first_crash(context).map(|(session, _)| session);
        let session = crashed.or(last.as_ref().map(|it| it.session.clone())).unwrap_or_default();
        let is_here =
            |it: &Location| it.line == at.line && it.file.file_name() == at.file.file_name();
        // An assertion of the runner's own becomes a step.
        if !last.is_some_and(|it| is_here(&it.location)) {
            steps.start(
                at,
                error.message.lines().next().unwrap_or_default().into(),
                None,
                session.clone(),
            );
        }
        if !error.message.contains("Terminal content:") {
            error.screen = screens.get(&session).cloned();
        }
        let mut steps = steps.to_vec();
        for step in &mut steps {
            step.text = format!("{:.MAX_STEP_CHARS$}", self.secrets.mask(&step.text));
        }
        let last = steps.last().expect("one has been recorded");
        let mismatch = self.mismatch.lock().take();
        let attempt = FailedAttempt {
            title: &one_line(&self.options.title),
            command: None,
            scratch: &self.scratch,
            steps: &steps,
            failure: &TestFailure {
                session: Some(session),
                ..TestFailure::new(&last.location, &last.text, &error)
            },
            snapshot: mismatch.as_ref(),
        };
        let warnings = attempt.save(&context.preset.environment.resolve(&folder));
        Ok(FailureEvidence { screens, warnings })
    }

    pub fn end(&self) -> Result<Survivors> {
        self.scope.end();
        let stopped = self.scratch.stop_daemon();
        self.scratch.remove().map_err(cannot_write(self.scratch.root()))?;
        Ok(stopped.survivors)
    }
}

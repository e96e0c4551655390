//! Runs one call, on the thread that has read it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Map, Value, json};
use shell_use_protocol::{Error, Result, SessionEvent, to_json};
use tokio_util::sync::CancellationToken;

use super::calls::{PendingCalls, SessionTurn, scope_ended};
use super::request::{CallId, SourceLine};
use super::scope::CallScope;
use super::test_scope::TestScope;
use super::transfer::{EncodedFiles, FileTransfer};
use crate::verbs::input::InputVerb;
use crate::verbs::inspect::InspectVerb;
use crate::verbs::isolated_test::ReportFailure;
use crate::verbs::lifecycle::LifecycleVerb;
use crate::verbs::recordings::RecordingVerb;
use crate::verbs::{Context, Outcome, Verb};

pub enum CallTask {
    /// With its words, and the test that it is a step of.
    Verb(Box<Verb>, Vec<String>, Option<Arc<TestScope>>),
    CheckTest(Arc<TestScope>),
    ReportTest(Arc<TestScope>, ReportFailure),
    EndTest(Arc<TestScope>),
}

impl CallTask {
    /// Whether the session's later calls wait for it. They must not if it may be waiting for them.
    pub fn keeps_order(&self) -> bool {
        let Self::Verb(verb, ..) = self else { return false };
        match &**verb {
            Verb::Check(_) | Verb::Input(InputVerb::Exec { .. }) => false,
            Verb::Recordings(RecordingVerb::Export(_)) => false,
            Verb::Input(input) => !input.waits(),
            Verb::Inspect(InspectVerb::Read(read)) => !read.wait,
            // Only until the present state has been sent.
            Verb::Lifecycle(LifecycleVerb::Events(events)) => events.since.is_none(),
            _ => true,
        }
    }
}

pub struct RpcCall {
    pub id: CallId,
    pub task: CallTask,
    pub context: Context,
    pub location: SourceLine,
    pub files: Option<EncodedFiles>,
    pub scope: Arc<CallScope>,
    pub cancel: CancellationToken,
    pub turn: SessionTurn,
}

impl RpcCall {
    pub fn run(self, calls: &PendingCalls) {
        let Self { id, task, mut context, location, files, scope, cancel, mut turn } = self;
        let mut more = Map::new();
        turn.wait();
        let running = scope.running.read_recursive();
        let work = || {
            if cancel.is_cancelled() {
                return Err(scope_ended());
            }
            with_files(files, &mut context, &mut more, |context| match task {
                CallTask::Verb(verb, words, test) => match (*verb, test) {
                    (Verb::Lifecycle(LifecycleVerb::Events(events)), _) => {
                        let send = |batch: Vec<SessionEvent>| {
                            batch
                                .iter()
                                .for_each(|it| calls.write(&json!({"id": id, "event": it})));
                            calls.release(&mut turn);
                            Ok(true)
                        };
                        events.stream(context, send).map(Outcome::from)
                    }
                    (verb, Some(it)) => it.test.run(verb, &words, location.into(), context),
                    (verb, None) => verb.run(context),
                },
                CallTask::CheckTest(it) => it.test.check(),
                CallTask::ReportTest(it, failure) => {
                    it.test.report(failure, location.into(), context).map(Outcome::data)
                }
                CallTask::EndTest(test) => test.end().map(Outcome::from),
            })
        };
        let result = catch_unwind(AssertUnwindSafe(work))
            .unwrap_or_else(|_| Err(Error::internal("shell-use panicked")))
            // One that the client has cancelled has had its reply.
            .map_err(|error| if cancel.is_cancelled() { scope_ended() } else { error });
        calls.release(&mut turn);
        drop(running);
        calls.finish(&id, &cancel, result, more);
        scope.return_client(context.client, cancel);
    }
}

/// With `files`, the work is done in a folder that holds only those, and the reply gets what changed.
fn with_files(
    files: Option<EncodedFiles>,
    context: &mut Context,
    reply: &mut Map<String, Value>,
    work: impl FnOnce(&mut Context) -> Result<Outcome>,
) -> Result<Outcome> {
    let Some(files) = files else { return work(context) };
    let transfer = FileTransfer::receive(files)?;
    context.environment.directory = Some(transfer.folder().into());
    context.snapshots.beside = PathBuf::new();
    let mut outcome = work(context)
        .map_err(|error| Error { message: transfer.without_folder(&error.message), ..error })?;
    if let Some(Value::String(path)) = outcome.data.as_mut().and_then(|it| it.get_mut("path")) {
        *path = transfer.without_folder(path);
    }
    reply.insert("files".into(), to_json(transfer.changed()?));
    Ok(outcome)
}

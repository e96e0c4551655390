//! Reads requests until the input ends, and then closes what the client has left open.
//!
//! The thread that reads a request also runs it, and another takes over the input meanwhile. So no
//! call waits for a thread to wake.

use std::collections::HashMap;
use std::io::{self};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::Context as _;
use parking_lot::Mutex;
use serde_json::{Map, json};
use shell_use_protocol::{Caller, Error, ProjectScope, Result, quote};
use shell_use_support::caller_environment::CallerEnvironment;
use shell_use_support::deadline::run_with_timeout;
use shell_use_support::interrupt;

use super::call::{CallTask, RpcCall};
use super::calls::{PendingCalls, scope_ended};
use super::projects::RequestProjects;
use super::request::{self, CancelCall, RpcRequest};
use super::scope::CallScope;
use super::test_scope::TestScope;
use super::{RPC_VERSION, RpcMethods};
use crate::verbs::isolated_test::{IsolatedTest, SnapshotAuthors};
use crate::verbs::{Context, Outcome, OwnedSessions, SessionNames, print};

/// For the calls under way when the input ends.
const FINISH_GRACE: Duration = Duration::from_secs(1);
const MAX_IDLE_THREADS: usize = 4;

struct RpcServer {
    input: Mutex<(request::RequestReader, RpcMethods)>,
    /// Those that read the input, or wait to.
    idle_threads: AtomicUsize,
    calls: PendingCalls,
    caller: Caller,
    projects: RequestProjects,
    session_was_named: bool,
    scope: Arc<CallScope>,
    owned: OwnedSessions,
    snapshot_authors: SnapshotAuthors,
    /// `None` once the server is ending.
    tests: Mutex<Option<HashMap<String, Arc<TestScope>>>>,
    shutdown: mpsc::Sender<()>,
}

pub fn serve(mut defaults: Context) -> Result<()> {
    let (shutdown, stopped) = mpsc::channel();
    let signalled = shutdown.clone();
    interrupt::on_termination(move || _ = signalled.send(())).context("cannot catch signals")?;
    let server = Arc::new(RpcServer {
        input: Mutex::new((request::RequestReader::from_stdin(), RpcMethods::new())),
        idle_threads: AtomicUsize::new(0),
        calls: PendingCalls::new(shutdown.clone()),
        caller: defaults.caller.clone(),
        projects: RequestProjects::new(
            defaults.client.home().clone(),
            defaults.caller.project.clone(),
        ),
        session_was_named: defaults.session_was_named,
        scope: Arc::new(CallScope::new(defaults.client.endpoint().clone())),
        owned: OwnedSessions::new()?,
        snapshot_authors: SnapshotAuthors::default(),
        tests: Mutex::new(Some(HashMap::new())),
        shutdown,
    });
    server.calls.write(&json!({ "rpc": RPC_VERSION, "version": env!("CARGO_PKG_VERSION") }));
    server.add_thread().context("cannot start a thread")?;
    stopped.recv().ok();

    server.calls.wait_for_all(FINISH_GRACE);
    let tests = server.tests.lock().take().unwrap_or_default();
    let ended: Vec<_> = tests.values().map(|test| test.end()).collect();
    server.scope.end();
    defaults.names = SessionNames::Owned(server.owned.clone());
    let mut close_in = |project| {
        defaults.caller.project = ProjectScope::only(project);
        defaults.close_own_sessions()
    };
    let closed: Vec<_> = server.owned.projects().into_iter().map(&mut close_in).collect();
    defaults.client.endpoint().end_fallback();
    // A client that has stopped reading must not keep the server alive.
    run_with_timeout(FINISH_GRACE, move || server.calls.cancel_all()).ok();
    for survivors in ended.into_iter().chain(closed) {
        print::progress(&survivors?.note().unwrap_or_default());
    }
    Ok(())
}

impl RpcServer {
    fn add_thread(self: &Arc<Self>) -> io::Result<()> {
        let server = self.clone();
        self.idle_threads.fetch_add(1, Ordering::SeqCst);
        let spawned = thread::Builder::new().spawn(move || server.work()).map(drop);
        spawned.inspect_err(|_| _ = self.idle_threads.fetch_sub(1, Ordering::SeqCst))
    }

    fn work(self: &Arc<Self>) {
        while let Some(call) = self.next_call() {
            if self.idle_threads.fetch_sub(1, Ordering::SeqCst) == 1 {
                // Without it, the next request waits for this one.
                self.add_thread().ok();
            }
            call.run(&self.calls);
            if self.idle_threads.load(Ordering::SeqCst) >= MAX_IDLE_THREADS {
                return;
            }
            self.idle_threads.fetch_add(1, Ordering::SeqCst);
        }
        self.shutdown.send(()).ok();
    }

    fn next_call(&self) -> Option<RpcCall> {
        let (input, methods) = &mut *self.input.lock();
        loop {
            let (id, result) = match input.read()? {
                Err((id, error)) => (id, Err(*error)),
                Ok(mut request) => (
                    Some(request.id.clone()),
                    match request.method.as_str() {
                        "cancel" => request
                            .take_params()
                            .map(|CancelCall { id }| self.calls.cancel(&id))
                            .map(Outcome::from),
                        "start_test" => self.start_test(request),
                        _ => match self.admit(request, methods) {
                            Ok(call) => return Some(call),
                            Err(error) => Err(error),
                        },
                    },
                ),
            };
            self.calls.reply(id.as_ref(), result, Map::new());
        }
    }

    fn start_test(&self, mut request: RpcRequest) -> Result<Outcome> {
        let name = request.test.take().ok_or(Error::usage("start_test needs `test`, a name"))?;
        let mut tests = self.tests.lock();
        let tests = tests.as_mut().ok_or_else(scope_ended)?;
        if tests.contains_key(&name) {
            return Err(Error::usage(format!("the test {} has started already", quote(&name))));
        }
        let caller = environment(&mut request, CallerEnvironment::default());
        let test =
            IsolatedTest::start(request.take_params()?, &caller, self.snapshot_authors.clone())?;
        let (outcome, test) = (Outcome::data(test.describe()), TestScope::new(test));
        tests.insert(name, test.into());
        Ok(outcome)
    }

    fn find_test(&self, name: &str) -> Result<Arc<TestScope>> {
        let test = self.tests.lock().as_ref().and_then(|tests| tests.get(name).cloned());
        test.ok_or_else(|| Error::usage(format!("the test {} is not running", quote(name))))
    }

    fn admit(&self, mut request: RpcRequest, methods: &mut RpcMethods) -> Result<RpcCall> {
        let test = request.test.as_deref().map(|name| self.find_test(name)).transpose()?;
        let needed = || test.clone().ok_or(Error::usage("this method needs `test`"));
        let task = match request.method.as_str() {
            "check_test" => CallTask::CheckTest(needed()?),
            "report_test" => CallTask::ReportTest(needed()?, request.take_params()?),
            "end_test" => CallTask::EndTest(needed()?),
            method => {
                let (verb, words) = methods.parse(method, std::mem::take(&mut request.params))?;
                CallTask::Verb(verb.into(), words, test.clone())
            }
        };
        let is_end = matches!(task, CallTask::EndTest(_));
        // A test's end cancels the calls of its scope, and the server's end waits for it.
        let scope = test.as_ref().filter(|_| !is_end).map_or(&self.scope, |it| &it.scope).clone();
        let (client, cancel) = scope.take_client();
        let mut context = match &test {
            Some(it) => it.test.context(client, self.caller.clone()),
            None => Context::new(client, self.caller.clone()),
        };
        context.caller.timeouts = request.timeouts.or(context.caller.timeouts);
        context.session_was_named = self.session_was_named || request.session.is_some();
        let mut session = request.session.take();
        if test.is_none() {
            if request.own {
                context.names = SessionNames::Owned(self.owned.clone());
            }
            session = session.or(Some(self.caller.session.clone()));
        }
        context.caller.session = context.names.session(session.unwrap_or_default())?;
        context.environment = environment(&mut request, context.environment);
        if test.is_none() {
            let Context { caller, environment, .. } = &mut context;
            caller.project = self.projects.of(&request, &caller.session, environment)?;
        }
        self.calls.add(&request.id, &cancel)?;
        if let Some((tests, name)) = self.tests.lock().as_mut().zip(request.test.as_ref())
            && is_end
        {
            tests.remove(name);
        }
        let key = (request.test, context.caller.session.clone());
        let turn = self.calls.queue(key, task.keeps_order());
        let (id, files, location) =
            (request.id, request.files, request.location.unwrap_or_default());
        Ok(RpcCall { id, task, context, location, files, scope, cancel, turn })
    }
}

fn environment(request: &mut RpcRequest, fallback: CallerEnvironment) -> CallerEnvironment {
    let given = request.environment.take().map(|variables| {
        variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
    });
    let directory = request.directory.take().or(fallback.directory);
    CallerEnvironment { directory, variables: given.or(fallback.variables) }
}

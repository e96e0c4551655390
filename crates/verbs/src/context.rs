//! What a verb runs with: a connection, a session's name, and its front end's defaults.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use shell_use_client::Client;
use shell_use_protocol::{
    Caller, CloseAll, CloseSession, Field, FieldValue, GetField, GetInputState, InputState,
    ListSessions, OpenSession, Opened, OutputLimit, Request, RestartSession, Result, Secret,
    SessionList, SessionName, Survivors, WithNote,
};
use shell_use_support::caller_environment::CallerEnvironment;
use shell_use_support::secrets::detect_in_command;
use shell_use_support::session_markers::LostSession;
use shell_use_testkit::TestBed;
use shell_use_testkit::crash::CrashWatch;

use super::{Outcome, SessionDefaults, SessionNames, Snapshots};

pub struct Context {
    pub client: Client,
    pub caller: Caller,
    /// Whether the caller named the session, or got the default.
    pub session_was_named: bool,
    /// Whether the front end can show a picture that a verb returns.
    pub takes_pictures: bool,
    /// Whether it shows only `Outcome::plain` of a verb that has that.
    pub plain_only: bool,
    /// Whether it can print the exact bytes of an output, however many.
    pub prints_bytes: bool,
    /// The most output that it can return, whatever a call asks for.
    pub max_output: Option<usize>,
    /// When it must have returned, whatever a call's timeout.
    pub deadline: Option<Instant>,
    pub names: SessionNames,
    pub defaults: SessionDefaults,
    pub environment: CallerEnvironment,
    pub snapshots: Snapshots,
    /// Between a script's `hide` and `show`, the sessions that this has applied to.
    pub hidden: Option<HashSet<SessionName>>,
    /// In a test.
    pub crashes: Option<Arc<CrashWatch>>,
}

impl Context {
    pub fn new(client: Client, caller: Caller) -> Self {
        Self {
            client,
            caller,
            session_was_named: false,
            takes_pictures: false,
            plain_only: false,
            prints_bytes: false,
            max_output: None,
            deadline: None,
            names: SessionNames::default(),
            defaults: SessionDefaults::default(),
            environment: CallerEnvironment::default(),
            snapshots: Snapshots::default(),
            hidden: None,
            crashes: None,
        }
    }

    /// For the steps of a test. `client` is one of its bed's.
    pub fn in_test(bed: &TestBed, client: Client, caller: Caller) -> Self {
        let mut context = Self::new(client, Caller { project: bed.project.clone(), ..caller });
        context.defaults.env = bed.session_variables();
        context.defaults.withheld = bed.setup.environment.withheld();
        context.environment = bed.environment.clone();
        context.snapshots.beside = bed.setup.folder.clone();
        context.snapshots.masks = bed.snapshot_masks();
        context.defaults.project_size = bed.setup.defaults.size();
        context.caller.timeouts = context.caller.timeouts.or(bed.setup.defaults.timeouts());
        context.crashes = Some(bed.crashes.clone());
        context.add_secrets(bed.secrets.values());
        context
    }

    /// With a connection of its own, for the same session.
    pub fn another(&self) -> Self {
        Self::new(self.client.endpoint().client(), self.caller.clone())
    }

    /// Leaves the next request only the time that is left.
    pub fn apply_deadline(&mut self) {
        let left = self.deadline.map(|it| it.saturating_duration_since(Instant::now()));
        self.caller.timeouts.ceiling_ms = left.map(|left| left.as_micros().div_ceil(1000) as u64);
    }

    pub fn send<R: Request>(&mut self, request: R) -> Result<R::Reply> {
        self.apply_deadline();
        self.client.send(&self.caller, request)
    }

    pub fn send_if_running<R: Request>(&mut self, request: R) -> Result<Option<R::Reply>> {
        self.client.send_if_running(&self.caller, request)
    }

    /// Sends the request. `plain` says how its reply reads without `--json`.
    pub fn show<R: Request>(
        &mut self,
        request: R,
        plain: impl FnOnce(R::Reply) -> String,
    ) -> Result<Outcome> {
        let reply = self.send(request)?;
        let outcome = if self.plain_only { Outcome::default() } else { Outcome::data(&reply) };
        Ok(outcome.with_plain(plain(reply)))
    }

    /// Each session that gets a request from now on masks them.
    pub fn add_secrets(&mut self, secrets: impl IntoIterator<Item = Secret>) {
        for secret in secrets {
            if !self.caller.secrets.contains(&secret) {
                self.caller.secrets.push(secret);
            }
        }
    }

    /// Each session that gets a request from now on keeps them out of its files.
    pub fn add_detected_secrets(&mut self, secrets: Vec<Secret>) {
        for secret in secrets {
            if !self.caller.detected_secrets.contains(&secret) {
                self.caller.detected_secrets.push(secret);
            }
        }
    }

    /// The same for those that a command line sets, before any of it can show.
    pub fn detect_secrets_in(&mut self, line: &str) {
        let directory = || {
            let reply = self.client.send_if_running(&self.caller, GetField::new(Field::Cwd));
            let FieldValue::Text(path) = reply.ok()??.value? else { return None };
            Some(path.into())
        };
        let found = detect_in_command(line, &self.environment, directory);
        self.add_detected_secrets(found);
    }

    pub fn open(&mut self, request: OpenSession) -> Result<WithNote<Opened>> {
        let open = || self.client.open(&self.caller, request);
        match self.names.owned() {
            Some(owned) => owned.claim(self.caller.own_session(), open),
            None => open(),
        }
    }

    pub fn restart(&mut self) -> Result<WithNote<Opened>> {
        let is_owned = self.is_own(self.caller.session.as_str());
        let mut restart = || self.client.send(&self.caller, RestartSession);
        match self.names.owned().filter(|_| is_owned) {
            Some(owned) => owned.claim(self.caller.own_session(), restart),
            None => restart(),
        }
    }

    /// Whether the run or the client, if its sessions are its own, has opened one of this name.
    fn is_own(&self, name: &str) -> bool {
        self.names.own_name(name).is_some()
            && self.names.owned().is_none_or(|it| it.has_opened(name, &self.caller.project))
    }

    /// Also one that was lost, whose name can then be used again.
    pub fn close_session(&mut self) -> Result<Survivors> {
        let closed = self.send_if_running(CloseSession)?.unwrap_or_default();
        if closed.closed.is_empty() {
            self.forget_lost_session();
        }
        Ok(closed.survivors)
    }

    pub fn forget_lost_session(&self) {
        if let Some((session, _)) = LostSession::find(self.client.home(), &self.caller) {
            LostSession::forget(self.client.home(), &session);
        }
    }

    pub fn bounded(&self, OutputLimit { max_output }: OutputLimit) -> OutputLimit {
        let most = self.max_output.filter(|&most| max_output == 0 || max_output > most);
        OutputLimit { max_output: most.unwrap_or(max_output) }
    }

    /// Those of the project.
    pub fn sessions(&mut self) -> Result<SessionList> {
        self.list_sessions(ListSessions { all: false })
    }

    /// A client that owns sessions gets only those.
    pub fn list_sessions(&mut self, request: ListSessions) -> Result<SessionList> {
        let mut list = self.send_if_running(request)?.unwrap_or_default();
        list.sessions.retain(|it| self.names.owned().is_none_or(|owned| owned.holds(it)));
        Ok(list)
    }

    pub fn input_state(&mut self, timeout_ms: u64) -> Result<InputState> {
        self.send(GetInputState { timeout_ms })
    }

    /// All of the project's, unless the sessions are a run's or a client's own.
    pub fn close_own_sessions(&mut self) -> Result<Survivors> {
        LostSession::forget_all(self.client.home(), &self.caller.project, |name| self.is_own(name));
        if matches!(self.names, SessionNames::Plain) {
            return Ok(self.send_if_running(CloseAll)?.unwrap_or_default().survivors);
        }
        let mut survivors = Survivors::default();
        for session in self.sessions()?.sessions.into_iter().map(|summary| summary.name) {
            if self.is_own(session.as_str()) {
                let caller = Caller { session, ..self.caller.clone() };
                let closed = self.client.send_if_running(&caller, CloseSession)?;
                survivors.0.extend(closed.unwrap_or_default().survivors.0);
            }
        }
        Ok(survivors)
    }
}

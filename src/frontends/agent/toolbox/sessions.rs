//! The agent's sessions: what the model calls them, and running a verb in one.

use std::collections::BTreeMap;
use std::ffi::OsString;

use shell_use_client::Endpoint;
use shell_use_media::cast;
use shell_use_protocol::{
    Caller, ErrorKind, GetDetectedSecrets, InputState, Result, SendSignal, SessionName,
    SessionSummary, Signal,
};
use shell_use_support::logging::LogFailure;
use shell_use_support::secrets::Secrets;
use shell_use_support::words;
use tokio_util::sync::CancellationToken;

use super::on_thread;
use crate::frontends::tools::terminal;
use crate::verbs::input::InputVerb;
use crate::verbs::lifecycle::LifecycleVerb;
use crate::verbs::{
    Context, Outcome, SessionDefaults, SessionNames, SessionOptions, Verb, print, supervise,
};

pub struct AgentSessions {
    endpoint: Endpoint,
    defaults: Caller,
    /// The transcript's id, which ends the name of each session that is the agent's own.
    run_id: String,
    /// The user's session, which stands in for `default` and is never closed by us.
    borrowed: Option<SessionName>,
    takes_pictures: bool,
    /// The transcript's, which are told of those that a session comes by.
    secrets: Secrets,
    /// Those used so far, each with the command line of its program unless that is a shell.
    used: BTreeMap<SessionName, Option<String>>,
}

impl AgentSessions {
    pub fn new(
        context: Context,
        id: &str,
        borrowed: Option<SessionName>,
        takes_pictures: bool,
        secrets: Secrets,
    ) -> Self {
        let (endpoint, defaults) = (context.client.endpoint().clone(), context.caller);
        let (run_id, used) = (id.into(), BTreeMap::new());
        Self { endpoint, defaults, run_id, borrowed, takes_pictures, secrets, used }
    }

    fn names(&self) -> SessionNames {
        SessionNames::Run { id: self.run_id.clone(), borrowed: self.borrowed.clone() }
    }

    /// The daemon's name for what the model calls `name`. No other session can be reached.
    pub fn real_name(&self, name: Option<SessionName>) -> Result<SessionName> {
        let (name, names) = (name.unwrap_or_default(), self.names());
        if names.own_name(name.as_str()).is_some() { Ok(name) } else { names.session(name) }
    }

    pub fn is_own(&self, session: &SessionName) -> bool {
        self.borrowed.as_ref() != Some(session)
    }

    pub fn program(&self, session: &SessionName) -> Option<&String> {
        self.used.get(session)?.as_ref()
    }

    pub fn context(&self, session: &SessionName) -> Context {
        let caller = Caller { session: session.clone(), ..self.defaults.clone() };
        Context {
            session_was_named: true,
            takes_pictures: self.takes_pictures,
            max_output: Some(terminal::MAX_OUTPUT_BYTES),
            names: self.names(),
            // An rc file would export the keys again, and an alias would change what a pattern allows.
            defaults: SessionDefaults { no_rc: true, ..SessionDefaults::default() },
            ..Context::new(self.endpoint.client(), caller)
        }
    }

    pub fn run(
        &mut self,
        session: &SessionName,
        verb: Verb,
        cancel: &CancellationToken,
    ) -> Result<Outcome> {
        let client = self.endpoint.cancellable_client(cancel.clone());
        let (mut context, own_verb) = (Context { client, ..self.context(session) }, verb.clone());
        // `events` then covers all of the agent's sessions.
        context.session_was_named = *session != self.real_name(None)?;
        let program = self.used.entry(session.clone()).or_default();
        if let Verb::Lifecycle(LifecycleVerb::Sessions { long, .. }) = verb {
            let list = on_thread(cancel, move || context.sessions())?;
            let rename = |it: SessionSummary| {
                Some(SessionSummary { name: self.names().visible_name(&it.name)?, ..it })
            };
            let own: Vec<_> = list.sessions.into_iter().filter_map(rename).collect();
            let columns = supervise::SessionColumns { project: false, activity: long };
            return Ok(Outcome::plain(supervise::session_lines(&own, columns).unwrap_or_default()));
        }
        let result = on_thread(cancel, move || own_verb.run(&mut context));
        match verb {
            Verb::Input(InputVerb::Exec { command: Some(command), .. })
                if cancel.is_cancelled() =>
            {
                self.interrupt(session, &command.to_string_lossy());
            }
            // With `reuse`, the earlier program may be there still.
            Verb::Lifecycle(LifecycleVerb::Run { session, command, .. }) => {
                *program = (result.is_ok() && !session.reuse).then(|| command_line(&command));
            }
            Verb::Lifecycle(LifecycleVerb::Close { all: true }) => {
                self.used.values_mut().for_each(|program| *program = None)
            }
            Verb::Lifecycle(LifecycleVerb::Open { .. } | LifecycleVerb::Close { .. })
            | Verb::Input(InputVerb::Exec { resume: false, .. }) => *program = None,
            _ => {}
        }
        self.learn_secrets();
        // The daemon's hint names everyone's sessions.
        let hint = "`sessions` lists yours, and `start` opens one";
        result.map_err(|error| match error.kind() {
            ErrorKind::NoSession => error.with_hint(hint),
            _ => error,
        })
    }

    /// From every session, since one call can quote them all.
    fn learn_secrets(&self) {
        for session in self.used.keys() {
            let found = self.context(session).send_if_running(GetDetectedSecrets);
            let found = found.ok().flatten().unwrap_or_default();
            self.secrets.add_detected(&found).log_failure("mask a session's secrets");
        }
    }

    /// Opened before the model needs it, so that it can be watched from the start.
    pub fn open_main(&mut self) -> Result<()> {
        let main = self.real_name(None)?;
        // A resumed agent is told that its sessions may be new.
        if self.is_own(&main) {
            self.context(&main).forget_lost_session();
        }
        let session = SessionOptions { reuse: true, ..SessionOptions::default() };
        let open = LifecycleVerb::Open { shell: None, shell_options: Default::default(), session };
        self.run(&main, Verb::Lifecycle(open), &CancellationToken::new()).map(drop)
    }

    /// Only if `command` is what runs, and not a command of the user's that it was queued behind.
    fn interrupt(&self, session: &SessionName, command: &str) {
        let latest = self.input_state(session).and_then(|state| state.command);
        let running = latest.filter(|it| it.exit_code.is_none()).and_then(|it| it.line);
        if running.is_some_and(|line| line.trim() == command.trim()) {
            self.context(session).send(SendSignal(Signal::INT)).ok();
        }
    }

    /// `None` if the session does not exist.
    pub fn input_state(&self, session: &SessionName) -> Option<InputState> {
        self.context(session).input_state(0).ok()
    }

    pub fn recordings(&self) -> Vec<String> {
        let latest =
            |session| cast::latest(self.endpoint.home(), &self.defaults.project, session).ok();
        let paths = self.used.keys().filter_map(latest);
        paths.map(|path| path.display().to_string()).collect()
    }

    pub fn close(&mut self) -> Result<()> {
        self.used.values_mut().for_each(|program| *program = None);
        let survivors = self.context(&SessionName::default()).close_own_sessions()?;
        print::progress(&survivors.note().unwrap_or_default());
        Ok(())
    }
}

pub fn command_line(command: &[OsString]) -> String {
    words::join(&command.iter().map(|word| word.to_string_lossy()).collect::<Vec<_>>())
}

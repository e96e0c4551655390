//! The agent's sessions: what the model calls them, and running a verb in one.

use std::collections::BTreeMap;
use std::path::PathBuf;

use tokio_util::sync::CancellationToken;

use super::unless_cancelled;
use crate::client::{Client, cancellable_client};
use crate::frontends::script::words;
use crate::frontends::tools::Call;
use crate::media::cast;
use crate::protocol::{Caller, ErrorKind, InputState, Result, SendSignal, SessionName, Signal};
use crate::support::paths::Home;
use crate::verbs::{Context, Outcome, Preset, Verb};

pub struct Sessions {
    home: Home,
    defaults: Caller,
    /// The transcript's id, which ends the name of each session that is the agent's own.
    run: String,
    /// The person's session, which stands in for `default` and is never closed by us.
    borrowed: Option<SessionName>,
    takes_pictures: bool,
    /// Those used so far, each with the command line of its program unless that is a shell.
    used: BTreeMap<SessionName, Option<String>>,
}

impl Sessions {
    pub fn new(context: Context, run: &str, borrowed: Option<SessionName>, pictures: bool) -> Self {
        let (home, defaults) = (context.client.home, context.caller);
        let (run, used) = (run.into(), BTreeMap::new());
        Self { home, defaults, run, borrowed, takes_pictures: pictures, used }
    }

    fn preset(&self) -> Preset {
        // An rc file would export the keys again, and an alias would change what a pattern allows.
        Preset { run: Some(self.run.clone()), no_rc: true, ..Preset::default() }
    }

    /// The daemon's name for what the model calls `name`. No other session can be reached.
    pub fn real_name(&self, name: Option<&SessionName>) -> Result<SessionName> {
        let (name, preset) = (name.cloned().unwrap_or_default(), self.preset());
        match &self.borrowed {
            Some(borrowed) if name == *borrowed || name == SessionName::default() => {
                Ok(borrowed.clone())
            }
            _ if preset.own_name(name.as_str()).is_some() => Ok(name),
            _ => preset.session(name),
        }
    }

    pub fn is_own(&self, session: &SessionName) -> bool {
        self.borrowed.as_ref() != Some(session)
    }

    pub fn program(&self, session: &SessionName) -> Option<&String> {
        self.used.get(session)?.as_ref()
    }

    pub fn context(&self, session: &SessionName) -> Context {
        Context {
            client: Client::new(self.home.clone()),
            caller: Caller { session: session.clone(), ..self.defaults.clone() },
            session_was_named: true,
            takes_pictures: self.takes_pictures,
            preset: self.preset(),
        }
    }

    pub fn run(
        &mut self,
        session: &SessionName,
        call: &Call,
        cancel: &CancellationToken,
    ) -> Result<Outcome> {
        let (verb, name) = (call.verb::<Verb>()?, call.path[0].as_str());
        let client = cancellable_client(self.home.clone(), cancel.clone());
        let mut context = Context { client, ..self.context(session) };
        let ran = unless_cancelled(cancel, move || verb.run(&mut context));
        let program = self.used.entry(session.clone()).or_default();
        match name {
            "sessions" => return ran.map(|listed| self.only_ours(&listed)),
            "exec" if cancel.is_cancelled() => self.interrupt(session, &call.operands[0]),
            // What was there may be there still.
            "run" if ran.is_ok() && !call.options.iter().any(|option| option == "--reuse") => {
                *program = Some(words::join(&call.operands));
            }
            "close" if !call.options.is_empty() => self.used.values_mut().for_each(|p| *p = None),
            "run" | "open" | "close" | "exec" => *program = None,
            _ => {}
        }
        // The daemon's hint names everyone's sessions.
        ran.map_err(|error| match error.kind() {
            ErrorKind::NoSession => {
                error.with_hint("`sessions` lists yours, and `start` opens one")
            }
            _ => error,
        })
    }

    /// Before the model needs it, so that it can be watched from the start.
    pub fn open_main(&mut self) -> Result<()> {
        let open =
            Call { path: vec!["open".into()], options: vec!["--reuse".into()], ..Call::default() };
        self.run(&self.real_name(None)?, &open, &CancellationToken::new()).map(drop)
    }

    fn only_ours(&self, listed: &Outcome) -> Outcome {
        let preset = self.preset();
        let names = listed.plain.iter().flat_map(|names| names.lines());
        let is_borrowed = |name| self.borrowed.as_ref().is_some_and(|b| b.as_str() == name);
        let ours =
            names.filter_map(|name| preset.own_name(name).or(is_borrowed(name).then_some(name)));
        Outcome { plain: Some(ours.collect::<Vec<_>>().join("\n")), ..Outcome::default() }
    }

    /// Not a command of the person's that ours was waiting behind.
    fn interrupt(&self, session: &SessionName, command: &str) {
        let latest = self.observe(session).and_then(|moment| moment.command);
        if latest.is_some_and(|latest| {
            latest.exit_code.is_none()
                && latest.line.is_some_and(|line| line.trim() == command.trim())
        }) {
            let interrupt = SendSignal(Signal::Int);
            self.context(session).send(interrupt).ok();
        }
    }

    /// As things are now, if the session exists.
    pub fn observe(&self, session: &SessionName) -> Option<InputState> {
        self.context(session).input_state(0).ok()
    }

    pub fn recordings(&self) -> Vec<PathBuf> {
        self.used.keys().filter_map(|session| cast::latest(&self.home, session)).collect()
    }

    pub fn close(&self) -> Result<()> {
        self.context(&SessionName::default()).close_own_sessions()
    }
}

//! A call of a terminal tool: what it needs leave for, and what it must not reach.

use std::path::Path;

use tokio_util::sync::CancellationToken;

use super::{Toolbox, passwords};
use crate::frontends::agent::allowlist::Subject;
use crate::frontends::agent::gate::Proposal;
use crate::frontends::script::words;
use crate::frontends::tools::{Call, Reply};
use crate::protocol::{Error, KeyToken, Result, SessionName};
use crate::verbs::spec::Effect;
use crate::verbs::{Outcome, Verb, snapshot_path};

/// Of `open` and `run`. The others, such as `--env`, change what a command does.
const HARMLESS_OPTIONS: [&str; 10] = [
    "--shell=",
    "--cols=",
    "--rows=",
    "--wait",
    "--no-wait-ready",
    "--timeout",
    "--max-output=",
    "--reuse",
    "--no-rc",
    "--clean-env",
];
/// Input waits this long for its reader, since only that shows whether it would be a password.
const READER_PATIENCE_MS: u64 = 3000;

impl Toolbox {
    pub(super) fn use_terminal(
        &mut self,
        call: &Call,
        only_looks: bool,
        title: &str,
        cancel: &CancellationToken,
    ) -> Result<Reply> {
        // Nobody is asked about a call that cannot run.
        call.verb::<Verb>()?;
        let session = self.sessions.real_name(call.session.as_ref())?;
        let subject = if only_looks { None } else { self.subject(call, &session)? };
        let types = sends_input(call) || call.path == ["integrate"];
        let is_barred = |this: &Self, patience_ms| {
            let moment = || this.sessions.context(&session).input_state(patience_ms);
            types && !only_interrupts(call) && moment().is_ok_and(|m| passwords::is_asked_for(&m))
        };
        if let Some(subject) = subject.filter(|_| !is_barred(self, READER_PATIENCE_MS)) {
            self.gate.pass(Proposal { title, diff: None, subject }, cancel)?;
        } else if types {
            return Ok(self.concluded(&session, Err(barred()), cancel));
        }
        // The prompt may have come while the person was deciding.
        let ran = if is_barred(self, 0) {
            Err(barred())
        } else {
            self.sessions.run(&session, call, cancel)
        };
        Ok(self.concluded(&session, ran, cancel))
    }

    fn concluded(
        &mut self,
        session: &SessionName,
        ran: Result<Outcome>,
        cancel: &CancellationToken,
    ) -> Reply {
        let mut reply = Reply::of(ran);
        let told = self.passwords.attend(session, &mut self.sessions, &mut self.gate, cancel);
        reply.texts.extend(told);
        reply.texts.iter_mut().for_each(|text| self.passwords.hide_in(text));
        reply
    }

    /// `None` for a call that only looks. A verb that is not named here always needs a yes.
    fn subject(&self, call: &Call, session: &SessionName) -> Result<Option<Subject>> {
        let write = |path: &Path| {
            self.project.resolve(path).map(|real| Subject::Write(self.project.name(&real)))
        };
        let is_harmless = |option: &String| match option.strip_prefix("--cwd=") {
            Some(folder) => self.project.resolve(folder).is_ok(),
            None => HARMLESS_OPTIONS.iter().any(|harmless| option.starts_with(harmless)),
        };
        let is_own = self.sessions.is_own(session);
        let is_plain = is_own && call.options.iter().all(is_harmless);
        let path: Vec<_> = call.path.iter().map(String::as_str).collect();
        Ok(Some(match path[..] {
            ["exec"] => Subject::Command(call.operands[0].clone()),
            ["run"] if is_plain => Subject::Command(words::join(&call.operands)),
            ["open"] if is_plain => Subject::Harmless,
            _ if effect(call) == Some(Effect::ReadOnly) => return Ok(None),
            _ if is_own && effect(call) == Some(Effect::ControlsSession) => Subject::Harmless,
            ["press"] if is_own && only_interrupts(call) => Subject::Harmless,
            _ if sends_input(call) => {
                self.sessions.program(session).cloned().map_or(Subject::Other, Subject::Keys)
            }
            ["screenshot"] => {
                match call.operands.iter().map(String::as_str).chain(call.option("out")).next() {
                    Some(file) => write(file.as_ref())?,
                    None => return Ok(None),
                }
            }
            ["expect", "snapshot"] => write(&snapshot_path(&call.operands[0]))?,
            // A search, too, tells what is in a file.
            ["expect", "file"] => return self.project.vet(&call.operands[0]).map(|()| None),
            ["expect", _] => return Ok(None),
            _ => Subject::Other,
        }))
    }
}

fn sends_input(call: &Call) -> bool {
    effect(call) == Some(Effect::SendsInput)
}

fn effect(call: &Call) -> Option<Effect> {
    Verb::specs().find(|spec| spec.name == call.path[0]).map(|spec| spec.effect)
}

fn barred() -> Error {
    Error::usage("not sent: the program is asking for a password")
}

fn only_interrupts(call: &Call) -> bool {
    let is_interrupt = |key: &String| key.parse::<KeyToken>().ok() == "Ctrl+C".parse().ok();
    call.path == ["press"] && call.operands.iter().all(is_interrupt)
}

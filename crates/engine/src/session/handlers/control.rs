//! Requests that act on a session without sending it input.

use shell_use_protocol::{
    AddMarker, Code, EditRecording, Handle, Kill, Resize, Result, SendSignal, Signal, Sleep,
    TimeLimit, Timeout, Wait, millis,
};

use super::handler::SessionHandler;
use super::reaction::{REACTION_TIME, has_reacted};
use crate::session::input::COMMAND_START;
use crate::session::state::Session;

impl Handle<Resize> for SessionHandler {
    async fn handle(&self, Resize(size): Resize) -> Result<()> {
        self.session.with(move |session| session.resize(size)).await
    }
}

impl SessionHandler {
    pub async fn scrub_files(&self) -> Result<()> {
        self.session.with(Session::scrub_files).await
    }
}

impl Handle<AddMarker> for SessionHandler {
    async fn handle(&self, AddMarker(label): AddMarker) -> Result<()> {
        let mark = move |Session { recorder, .. }: &mut Session| {
            recorder.mark(label.as_str());
            recorder.error().map_or(Ok(()), |error| Err(Code::CannotWrite.error(error)))
        };
        self.session.with(mark).await
    }
}

impl Handle<EditRecording> for SessionHandler {
    async fn handle(&self, edit: EditRecording) -> Result<()> {
        if !matches!(edit, EditRecording::Pause(_)) {
            *self.session.is_hidden.lock() = edit == EditRecording::Hide;
        }
        // It belongs after the screen that the last input leads to.
        let record = move |session: &mut Session, expired: bool| {
            if !has_reacted(session, expired) {
                return Ok(None);
            }
            session.recorder.edit(edit);
            session.recorder.error().map_or(Ok(Some(())), |it| Err(Code::CannotWrite.error(it)))
        };
        self.session.until(REACTION_TIME, record).await
    }
}

impl Handle<Sleep> for SessionHandler {
    async fn handle(&self, Sleep(milliseconds): Sleep) -> Result<()> {
        let record = |session: &mut Session, expired: bool| {
            Ok(expired.then(|| session.recorder.edit(EditRecording::Pause(0))))
        };
        self.session.until(millis(milliseconds.into()), record).await
    }
}

impl Handle<Kill> for SessionHandler {
    async fn handle(&self, _: Kill) -> Result<()> {
        if let Some(processes) = &self.session.processes {
            processes.kill_leader();
        }
        self.wait_exit(Wait::Exit(Timeout::default()).time_limit(&self.timeouts)).await
    }
}

impl Handle<SendSignal> for SessionHandler {
    async fn handle(&self, SendSignal(signal): SendSignal) -> Result<()> {
        let send = move |session: &mut Session, expired: bool| {
            let Session { process, terminal, commands, .. } = session;
            process.require_running(terminal)?;
            // Until a new command has become the foreground job, the shell would get its signal.
            let is_new = commands.current().is_some_and(|it| commands.duration(it) < COMMAND_START);
            if is_new && !expired && process.may_be_busy() {
                return Ok(None);
            }
            session.note_control();
            let Session { process, terminal, commands, timer, log, input, .. } = session;
            log.event(format_args!("signal {}", signal.name()));
            let refused =
                |error| Code::InputRefused.error(format!("cannot send the signal: {error}"));
            if signal == Signal::INT {
                input.note_interrupt(process.io_mut());
            }
            process.signal(&signal, !commands.phase().runs_a_program()).map_err(refused)?;
            input.set_question(None);
            commands.typed(false, false, terminal);
            timer.note_input();
            Ok(Some(()))
        };
        self.session.until(COMMAND_START, send).await
    }
}

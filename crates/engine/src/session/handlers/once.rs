//! What `once` asks of its session.

use std::time::Duration;

use shell_use_protocol::{ActivityKind, EndReason, Result};
use shell_use_sys::ExitStatus;

use super::handler::SessionHandler;
use crate::classifier::{Activity, Policy};
use crate::session::state::Session;

impl SessionHandler {
    /// Shows text from the program's pipes, since a question may be there. A query in it gets no answer.
    pub fn show_piped(&self, mut take_text: impl FnMut() -> String + Send + 'static) {
        self.session.post(move |session| {
            session.show(&take_text().replace('\n', "\r\n"));
            session.timer.note_output();
            session.process.observer.note_output(&session.terminal, true, session.timer.now());
        });
    }

    /// An error says why the program will not end by itself.
    pub async fn wait_for_end(&self, timeout: Duration) -> Result<Result<ExitStatus, EndReason>> {
        let check = |session: &mut Session, expired: bool| {
            let now = session.readiness();
            // The program is about to be ended, so a mere look of asking is not enough.
            let is_sure =
                || now.process.activity() != Some(Activity::Unknown) || now.process.is_echo_off();
            Ok(match (now.process.exit(), now.status(&Policy::QUESTION).activity()) {
                (Some(status), _) => Some(Ok(status)),
                (_, ActivityKind::NeedsInput | ActivityKind::Prompt) if is_sure() => {
                    Some(Err(EndReason::NeedsInput))
                }
                _ => expired.then_some(Err(EndReason::Timeout)),
            })
        };
        self.session.until(timeout, check).await
    }
}

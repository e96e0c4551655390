//! `once`. The program reads a terminal, so that a wait for input can be seen, and writes to two pipes.

use std::io::{PipeReader, Read};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use parking_lot::Mutex;
use shell_use_protocol::{
    EndReason, Error, GetText, Handle, OnceReport, OnceStatus, OpenSession, Program, Result,
    RunOnce, Timeouts, quote,
};
use shell_use_support::logging::LogFailure;
use shell_use_support::secrets::Secrets;
use shell_use_sys as sys;
use shell_use_term::Utf8Decoder;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::handlers::EngineHandler;
use crate::session::{Output, PreparedSession, SessionHandle, SessionHandler};

/// Of what the pipes have brought since the last look, this much is searched for a question.
const TAIL_BYTES: usize = 4096;
/// A process that could not be ended may hold the pipes open for ever.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

type PipeOutput = Arc<Mutex<Output>>;

/// What the pipes have brought and the session has yet to show.
type Unshown = Arc<Mutex<String>>;

fn collect(
    mut pipe: PipeReader,
    unshown: Unshown,
    session: Arc<SessionHandler>,
) -> (PipeOutput, JoinHandle<()>) {
    let collected = PipeOutput::default();
    let shared = collected.clone();
    let reader = tokio::task::spawn_blocking(move || {
        let (mut decoder, mut buffer) = (Utf8Decoder::default(), [0; 16 << 10]);
        while let Ok(count @ 1..) = pipe.read(&mut buffer) {
            let text = decoder.decode(&buffer[..count]);
            shared.lock().push(&text, Output::MAX_BYTES);
            let mut tail = unshown.lock();
            if tail.is_empty() {
                let unshown = unshown.clone();
                session.show_piped(move || std::mem::take(&mut *unshown.lock()));
            }
            *tail += &text;
            let excess = tail.floor_char_boundary(tail.len().saturating_sub(TAIL_BYTES));
            tail.drain(..excess);
        }
    });
    (collected, reader)
}

impl Handle<RunOnce> for EngineHandler {
    async fn handle(&self, request: RunOnce) -> Result<OnceReport> {
        let RunOnce { command, environment, inherits_stdin, timeout } = request;
        let _permit = self.admit()?;
        let secrets = Secrets::new(&self.caller.secrets)?;
        let prepared = PreparedSession::new(
            &self.engine.home,
            OpenSession::plain(Program::Command(command), environment),
        )?;
        let pipe = || std::io::pipe().context("cannot make a pipe");
        let ((stdout, stdout_end), (stderr, stderr_end)) = (pipe()?, pipe()?);
        let session = prepared.start_piped([stdout_end, stderr_end], inherits_stdin, secrets)?;
        supervise(session, [stdout, stderr], timeout, &self.engine.stopping).await
    }
}

async fn supervise(
    session: Arc<SessionHandle>,
    pipes: [PipeReader; 2],
    limit: Duration,
    stopping: &CancellationToken,
) -> Result<OnceReport> {
    let handler = Arc::new(SessionHandler::new(session.clone(), Timeouts::default()));
    let unshown = Unshown::default();
    let [stdout, stderr] = pipes.map(|pipe| collect(pipe, unshown.clone(), handler.clone()));
    let ending = stopping.run_until_cancelled(handler.wait_for_end(limit)).await;
    let screen = handler.handle(GetText { full: true, ..GetText::default() }).await;
    let secrets = session.secrets.clone();
    let survivors = session.close().await;
    let screen = secrets.mask(&screen?.text).into_owned();
    let streams = [drain(stdout).await, drain(stderr).await];
    let [stdout, stderr] = streams.map(|text| secrets.mask(&text).into_owned());
    let (exit_code, reason, mut message) = match ending.transpose()? {
        None => return Err(Error::internal("interrupted; the program was ended")),
        Some(Ok(status)) => (Some(status.code), None, format!("exited with status {status}")),
        Some(Err(EndReason::NeedsInput)) => {
            let prompt = screen.lines().last().map(|line| format!(" at {}", quote(line)));
            let prompt = prompt.unwrap_or_default();
            let message =
                format!("waited for input{prompt}, and was ended; use `run --wait` to answer it");
            (None, Some(EndReason::NeedsInput), message)
        }
        Some(Err(EndReason::Timeout)) => {
            let message = format!("still running after {} s, and was ended", limit.as_secs_f64());
            (None, Some(EndReason::Timeout), message)
        }
    };
    message.extend(survivors.note().map(|note| format!("; {note}")));
    let status = if exit_code.is_some() { OnceStatus::Completed } else { OnceStatus::Interactive };
    let stdout = if sys::SPLITS_STREAMS { stdout } else { screen };
    Ok(OnceReport { status, exit_code, stdout, stderr, message, reason })
}

async fn drain((collected, reader): (PipeOutput, JoinHandle<()>)) -> String {
    timeout(DRAIN_TIMEOUT, reader).await.log_failure("read a pipe to its end");
    std::mem::take(&mut *collected.lock()).render("")
}

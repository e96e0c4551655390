//! `once`. The program reads a terminal, so that a wait for input can be seen, and writes to two pipes.

use std::io::{PipeReader, Read};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use parking_lot::Mutex;
use shell_use_protocol::{
    EndReason, Error, Handle, Launch, OnceReport, OnceStatus, Result, RunOnce, quote,
};
use shell_use_support::logging::LogFailure;
use shell_use_support::programs::{find_program, spawn_error};
use shell_use_support::random_token;
use shell_use_support::secrets::Secrets;
use shell_use_sys as sys;
use shell_use_sys::{ExitStatus, Pty, PtyEvent, Scope};
use shell_use_term::{Position, Size, Terminal, Utf8Decoder};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use super::handlers::EngineHandler;
use crate::classifier::{Activity, Policy, TerminalEvidence, classify};
use crate::observer::{self, ProgramObserver};
use crate::session::Output;

/// No event tells that a program has blocked, so it is polled, less and less often.
const POLL_INTERVAL: Range<Duration> = Duration::from_millis(2)..Duration::from_millis(50);
/// Of what the pipes have brought since the last look, this much is searched for a question.
const TAIL_BYTES: usize = 4096;
/// A process that could not be ended may hold the pipes open for ever.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

type PipeOutput = Arc<Mutex<Output>>;

/// Also adds the pipe's text to `tail`.
fn collect(mut pipe: PipeReader, tail: Arc<Mutex<String>>) -> (PipeOutput, JoinHandle<()>) {
    let collected = PipeOutput::default();
    let shared = collected.clone();
    let reader = tokio::task::spawn_blocking(move || {
        let (mut decoder, mut buffer) = (Utf8Decoder::default(), [0; 16 << 10]);
        while let Ok(count @ 1..) = pipe.read(&mut buffer) {
            let (text, mut output, mut tail) =
                (decoder.decode(&buffer[..count]), shared.lock(), tail.lock());
            output.text += &text;
            output.enforce_limit();
            *tail += &text;
            let excess = tail.floor_char_boundary(tail.len().saturating_sub(TAIL_BYTES));
            tail.drain(..excess);
        }
    });
    (collected, reader)
}

impl Handle<RunOnce> for EngineHandler {
    async fn handle(&self, request: RunOnce) -> Result<OnceReport> {
        let RunOnce { command: argv, environment, inherits_stdin, timeout } = request;
        let _permit = self.admit()?;
        let program = argv.first().ok_or(Error::usage("no program given"))?;
        let executable = find_program(program, &environment)?;
        let launch = Launch { executable, argv, environment, starts_paused: false, inherits_stdin };
        let secrets = Secrets::new(&self.caller.secrets)?;
        supervise(&launch, timeout, &secrets, &self.engine.stopping).await
    }
}

async fn supervise(
    launch: &Launch,
    limit: Duration,
    secrets: &Secrets,
    stopping: &CancellationToken,
) -> Result<OnceReport> {
    let pipe = || std::io::pipe().context("cannot make a pipe");
    let ((stdout, stdout_end), (stderr, stderr_end)) = (pipe()?, pipe()?);
    let (size, pipes) = (Size::default(), Some([stdout_end, stderr_end]));
    let (mut pty, processes) = Pty::spawn(launch, size, &random_token()?, pipes)
        .map_err(|error| spawn_error(launch, &error))?;
    let tail = Arc::<Mutex<String>>::default();
    let (stdout, stderr) = (collect(stdout, tail.clone()), collect(stderr, tail.clone()));
    let mut terminal = Terminal::new(size);
    let watching =
        timeout(limit, watch(&mut pty, &mut terminal, &tail, observer::may_ask_kernel(launch)));
    let ending = stopping.run_until_cancelled(watching).await;
    let screen = secrets.mask(&terminal.view().text(true)).into_owned();
    let survivors = processes.end().await;
    let streams = [drain(stdout).await, drain(stderr).await];
    let [stdout, stderr] = streams.map(|text| secrets.mask(&text).into_owned());
    let (exit_code, reason, mut message) = match ending {
        None => return Err(Error::internal("interrupted; the program was ended")),
        Some(Ok(Some(status))) => (Some(status.code), None, format!("exited with status {status}")),
        Some(Ok(None)) => {
            let prompt = screen.lines().last().map(|line| format!(" at {}", quote(line)));
            let prompt = prompt.unwrap_or_default();
            let message =
                format!("waited for input{prompt}, and was ended; use `run --wait` to answer it");
            (None, Some(EndReason::NeedsInput), message)
        }
        Some(Err(_elapsed)) => {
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

/// Returns the program's exit status, or `None` as soon as it waits for input.
async fn watch(
    pty: &mut Pty,
    terminal: &mut Terminal,
    tail: &Mutex<String>,
    may_ask_kernel: bool,
) -> Option<ExitStatus> {
    let (mut decoder, mut buffer) = (Utf8Decoder::default(), [0; 4096]);
    let (mut observer, started) = (ProgramObserver::new(Position::default()), Instant::now());
    let mut last_output = started;
    loop {
        let next_poll =
            Instant::now() + (started.elapsed() / 2).clamp(POLL_INTERVAL.start, POLL_INTERVAL.end);
        let event = timeout_at(next_poll, pty.event(false)).await;
        let had_input = pty.has_unread_input();
        let sample = (event.is_err() && may_ask_kernel).then(|| pty.sample(Scope::Job)).flatten();
        // Programs write prompts and queries to the terminal itself, but a query in a pipe is text.
        let count = pty.read(&mut buffer);
        pty.write(feed(terminal, &decoder.decode(&buffer[..count])).as_bytes());
        let piped = std::mem::take(&mut *tail.lock());
        feed(terminal, &piped.replace('\n', "\r\n"));
        let has_printed = count > 0 || !piped.is_empty();
        if has_printed {
            observer.note_output(terminal, true);
            last_output = Instant::now();
        }
        match event {
            Ok(PtyEvent::Exited(status)) => return Some(status),
            Ok(PtyEvent::Ready) => {}
            Err(_elapsed) => {
                let job = observer.job(sample.as_deref(), had_input || has_printed, terminal);
                let evidence =
                    observer.evidence(job, TerminalEvidence::of(pty.discipline()), last_output);
                // The program is about to be ended, so a mere look of asking is not enough.
                let is_sure =
                    evidence.job.activity != Activity::Unknown || evidence.terminal.secret;
                if is_sure && classify(&evidence, &Policy::QUESTION).wants_input() {
                    return None;
                }
            }
        }
        tokio::task::yield_now().await;
    }
}

/// Returns the terminal's replies.
fn feed(terminal: &mut Terminal, mut text: &str) -> String {
    while terminal.feed(&mut text).is_some() {}
    terminal.take_replies()
}

//! The program reads a terminal, so that a wait for input can be seen, and writes to two pipes.

use std::io::PipeReader;

use anyhow::Context;
use tokio::runtime::Builder;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout, timeout_at};

use crate::engine::session::Output;
use crate::prelude::*;
use crate::support::programs::spawn_error;
use crate::support::random_token;
use crate::sys::{self, Activity, ExitStatus, LineDiscipline, Pty, PtyEvent, Scope};
use crate::term::{Terminal, Utf8Decoder};

/// No event tells that a program has blocked, so it is polled, less and less often.
const POLL_INTERVAL: Range<Duration> = Duration::from_millis(2)..Duration::from_millis(50);
/// An event loop that reads for this long, and prints nothing, waits for input.
const EVENT_LOOP_QUIET_TIME: Duration = Duration::from_millis(200);
/// A process that could not be ended may hold the pipes open for ever.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Serialize)]
pub struct OnceReport {
    status: &'static str,
    exit_code: Option<i64>,
    stdout: String,
    stderr: String,
    message: String,
    reason: Option<&'static str>,
}

impl From<&Error> for OnceReport {
    fn from(error: &Error) -> Self {
        let (stdout, stderr, message) = (String::new(), String::new(), error.message.clone());
        Self { status: "ERROR", exit_code: None, stdout, stderr, message, reason: None }
    }
}

/// One pipe's text so far, and when it last grew.
type PipeOutput = Arc<Mutex<(Output, Instant)>>;

fn collect(mut pipe: PipeReader) -> (PipeOutput, JoinHandle<()>) {
    let collected = Arc::new(Mutex::new((Output::default(), Instant::now())));
    let shared = collected.clone();
    let reader = tokio::task::spawn_blocking(move || {
        let (mut decoder, mut buffer) = (Utf8Decoder::default(), [0; 16 << 10]);
        while let Ok(count @ 1..) = pipe.read(&mut buffer) {
            let (output, last_output) = &mut *shared.lock();
            output.text += &decoder.decode(&buffer[..count]);
            output.enforce_limit();
            *last_output = Instant::now();
        }
    });
    (collected, reader)
}

pub fn run(launch: &Launch, limit: Duration) -> Result<OnceReport> {
    sys::adopt_orphans().context("cannot watch the program's children")?;
    let runtime = Builder::new_current_thread().enable_all().build().context("cannot start")?;
    let report = runtime.block_on(supervise(launch, limit));
    runtime.shutdown_background();
    report
}

async fn supervise(launch: &Launch, limit: Duration) -> Result<OnceReport> {
    sys::reap_children().context("cannot watch the program")?;
    let terminated = sys::termination().context("cannot catch signals")?;
    let pipe = || std::io::pipe().context("cannot make a pipe");
    let ((stdout, stdout_end), (stderr, stderr_end)) = (pipe()?, pipe()?);
    let (size, pipes) = (Size::default(), Some([stdout_end, stderr_end]));
    let (mut pty, processes) = Pty::spawn(launch, size, &random_token()?, pipes)
        .map_err(|error| spawn_error(launch, &error))?;
    let (stdout, stderr) = (collect(stdout), collect(stderr));
    let mut terminal = Terminal::new(size);
    let watching = timeout(limit, watch(&mut pty, &mut terminal, [&stdout.0, &stderr.0]));
    let ending = tokio::select! {
        ending = watching => Some(ending),
        () = terminated => None,
    };
    let screen = terminal.view().text(true);
    processes.end().await;
    let (stdout, stderr) = (drain(stdout).await, drain(stderr).await);
    let (exit_code, reason, message) = match ending {
        None => return Err(Error::internal("interrupted; the program was ended")),
        Some(Ok(Some(status))) => (Some(status.code), None, format!("exited with status {status}")),
        Some(Ok(None)) => {
            let prompt = screen.lines().last().map(|line| format!(" at {}", quote(line)));
            let prompt = prompt.unwrap_or_default();
            let message =
                format!("waited for input{prompt}, and was ended; use `run --wait` to answer it");
            (None, Some("needs_input"), message)
        }
        Some(Err(_elapsed)) => {
            let message = format!("still running after {} s, and was ended", limit.as_secs_f64());
            (None, Some("timeout"), message)
        }
    };
    let status = if exit_code.is_some() { "COMPLETED" } else { "INTERACTIVE" };
    let stdout = if sys::SPLITS_STREAMS { stdout } else { screen };
    Ok(OnceReport { status, exit_code, stdout, stderr, message, reason })
}

async fn drain((collected, reader): (PipeOutput, JoinHandle<()>)) -> String {
    timeout(DRAIN_TIMEOUT, reader).await.ok();
    std::mem::take(&mut collected.lock().0).render("")
}

/// Returns the program's exit status, or `None` as soon as it waits for input.
async fn watch(
    pty: &mut Pty,
    terminal: &mut Terminal,
    pipes: [&PipeOutput; 2],
) -> Option<ExitStatus> {
    let (mut decoder, mut buffer) = (Utf8Decoder::default(), [0; 4096]);
    let started = Instant::now();
    let mut last_busy = started;
    loop {
        let next_poll =
            Instant::now() + (started.elapsed() / 2).clamp(POLL_INTERVAL.start, POLL_INTERVAL.end);
        let event = timeout_at(next_poll, pty.event(false)).await;
        let activity = event.is_err().then(|| pty.activity(Scope::Job));
        // Programs write prompts and queries to the terminal itself.
        let count = pty.read(&mut buffer);
        let text = decoder.decode(&buffer[..count]);
        let mut rest = &*text;
        while terminal.feed(&mut rest).is_some() {}
        pty.write(terminal.take_replies().as_bytes());

        let discipline = pty.discipline();
        let last_output = pipes.map(|pipe| pipe.lock().1);
        let quiet_time = last_output.into_iter().fold(last_busy, Instant::max).elapsed();
        match (event, activity) {
            (Ok(PtyEvent::Exited(status)), _) => return Some(status),
            _ if count > 0 => last_busy = Instant::now(),
            // ssh reads its terminal without asking for anything.
            (_, Some(Activity::Reading(reader)))
                if !reader.watches_socket || discipline.is_some_and(LineDiscipline::is_raw) =>
            {
                if (reader.alone && reader.timeout.is_none()) || quiet_time >= EVENT_LOOP_QUIET_TIME
                {
                    return None;
                }
            }
            (_, Some(Activity::Unknown)) if discipline.is_some_and(LineDiscipline::is_secret) => {
                if quiet_time >= EVENT_LOOP_QUIET_TIME {
                    return None;
                }
            }
            _ => last_busy = Instant::now(),
        }
        tokio::task::yield_now().await;
    }
}

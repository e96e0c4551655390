//! What each request returns, and when.

use std::time::Duration;

use shell_use_protocol::{
    Code, Error, ErrorData, Exec, ExecOptions, ExecResult, ExecStatus, Handle, Input, InputOptions,
    InputResult, OutputLimit, Result, Resume, SendInput, Settled, StopPatterns, Timeout,
};
use tokio::time::{Instant, sleep};

use super::shell::SimulatedSession;
use crate::session::handlers::SessionHandler;

const HOUR_MS: u64 = 3_600_000;

pub fn options(timeout: u64, until: Option<&str>) -> ExecOptions {
    let patterns =
        StopPatterns { until: until.into_iter().map(Into::into).collect(), ..StopPatterns::NONE };
    ExecOptions {
        patterns,
        max_output: Some(0),
        exact: false,
        timeout: Timeout { timeout: Some(timeout) },
    }
}

/// With the code of the failure, if it is one.
pub fn outcome(reply: Result<ExecResult>) -> (Option<Code>, ExecResult) {
    match reply {
        Ok(result) => (None, result),
        Err(Error { code, data, .. }) => match data.map(|data| *data) {
            Some(ErrorData::Exec(result)) => (Some(code), result),
            _ => (Some(code), ExecResult::default()),
        },
    }
}

pub async fn exec(
    caller: &SessionHandler,
    command: &str,
    options: ExecOptions,
) -> (Option<Code>, ExecResult) {
    outcome(caller.handle(Exec { command: command.into(), cwd: None, options }).await)
}

pub async fn submit(
    caller: &SessionHandler,
    line: &str,
    wait: bool,
) -> Result<Option<InputResult>> {
    let options = InputOptions { wait, max_output: 0, timeout: Some(HOUR_MS), diff: false };
    Ok(caller
        .handle(SendInput {
            input: Input::Submit(line.into()),
            options,
            patterns: StopPatterns::NONE,
        })
        .await?
        .data)
}

#[tokio::test(start_paused = true)]
async fn a_wait_ends_with_its_command_and_not_with_its_timeout() {
    let (session, start) = (SimulatedSession::start(1), Instant::now());
    let (code, result) =
        exec(&session.caller(), "say a;sleep 600000;say b;status 3", options(HOUR_MS, None)).await;
    assert_eq!(
        (code, result.output.as_str(), result.exit_code),
        (Some(Code::CommandFailed), "a\nb", Some(3))
    );
    assert_eq!((start.elapsed().as_secs(), result.duration_ms / 1000), (600, 600));
}

#[tokio::test(start_paused = true)]
async fn a_command_that_outlasts_its_call_gives_each_line_once() {
    let caller = SimulatedSession::start(1).caller();
    let (code, first) =
        exec(&caller, "say a;sleep 5000;say b;sleep 5000;say c", options(1000, None)).await;
    let (_, second) = outcome(caller.handle(Resume(options(HOUR_MS, Some("b")))).await);
    let (_, third) = outcome(caller.handle(Resume(options(HOUR_MS, None))).await);
    assert_eq!((code, second.status), (Some(Code::Timeout), Some(ExecStatus::Matched)));
    assert_eq!([first.output, second.output, third.output], ["a", "b", "c"]);
    assert_eq!(
        outcome(caller.handle(Resume(options(HOUR_MS, None))).await).0,
        Some(Code::NoCommand)
    );
}

#[tokio::test(start_paused = true)]
async fn a_question_gets_its_answer_and_no_other_command() {
    let session = SimulatedSession::start(1);
    let caller = session.caller();
    let (code, asked) = exec(&caller, "sleep 9000;ask Name?", options(HOUR_MS, None)).await;
    assert_eq!(
        (code, asked.prompt.as_deref(), asked.guess),
        (Some(Code::NeedsInput), Some("Name?"), false)
    );
    assert_eq!(exec(&caller, "say other", options(HOUR_MS, None)).await.1.started, Some(false));
    let answered = submit(&caller, "Ada", true).await.unwrap().unwrap();
    assert_eq!((answered.output.as_str(), answered.settled), ("got Ada", Some(Settled::Prompt)));
    assert_eq!(session.ran().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_command_ends_although_nobody_asks_and_its_hook_is_gone() {
    let session = SimulatedSession::start(1);
    submit(&session.caller(), "sleep 100;unhook;status 4", false).await.unwrap();
    sleep(Duration::from_secs(2)).await;
    assert!(session.handle.pending_since().is_some());
    let report =
        session.caller().take_report(OutputLimit { max_output: 0 }).await.unwrap().unwrap();
    assert_eq!(report.result.exit_code, Some(4));
}

#[tokio::test(start_paused = true)]
async fn a_text_is_found_after_it_has_left_the_scrollback() {
    let caller = SimulatedSession::start(1).caller();
    submit(&caller, "say ready;flood 30000;sleep 600000", false).await.unwrap();
    sleep(Duration::from_secs(2)).await;
    let (code, result) = outcome(caller.handle(Resume(options(1000, Some("ready")))).await);
    assert_eq!((code, result.output.lines().count()), (None, 30_001));
}

#[tokio::test(start_paused = true)]
async fn an_exit_ends_the_command_with_all_of_its_output_and_refuses_the_next() {
    let caller = SimulatedSession::start(1).caller();
    let (_, result) = exec(&caller, "flood 3;exit 9", options(HOUR_MS, None)).await;
    assert_eq!((result.output.as_str(), result.exit_code), ("0\n1\n2", Some(9)));
    assert_eq!(exec(&caller, "say a", options(HOUR_MS, None)).await.0, Some(Code::ProgramExited));
}

//! Many callers on one session, with output, marks, exits, requests and deadlines in a seeded order.

use std::time::Duration;

use fastrand::Rng;
use shell_use_protocol::{
    Code, ExecStatus, Field, FieldValue, GetField, GetHistory, GetState, Handle, LineFilter,
    OutputLimit, Resize,
};
use shell_use_term::Size;
use tokio::time::{sleep, timeout};

use super::handlers::{exec, options, submit};
use super::shell::SimulatedSession;
use crate::session::handlers::SessionHandler;

struct SimulatedCall {
    command: String,
    output: String,
    code: i64,
}

impl SimulatedCall {
    fn new(random: &mut Rng, name: &str) -> Self {
        let (mut steps, mut lines) = (vec![format!("say {name}")], vec![name.to_owned()]);
        for step in 0..random.usize(..5) {
            match random.u8(..40) {
                ..15 => steps.push(format!("sleep {}", random.u32(..400))),
                15 => {
                    let count = random.u32(1..3000);
                    steps.push(format!("flood {count}"));
                    lines.extend((0..count).map(|line| line.to_string()));
                }
                16 => steps.push("unhook".into()),
                _ => {
                    lines.push(format!("{name}.{step} 世界"));
                    steps.push(format!("say {name}.{step} 世界"));
                }
            }
        }
        let code = random.i64(0..4);
        steps.push(format!("{} {code}", if random.u8(..50) == 0 { "exit" } else { "status" }));
        Self { command: steps.join(";"), output: lines.join("\n"), code }
    }
}

#[derive(Debug, PartialEq)]
enum CallResult {
    /// The caller has the whole result.
    Ended,
    Started,
    NotRun,
    /// The caller went away.
    Unknown,
}

async fn make_call(caller: &SessionHandler, call: &SimulatedCall, random: &mut Rng) -> CallResult {
    let limit = [0, 5, 300, 60_000, 60_000][random.usize(..5)];
    let reply = exec(caller, &call.command, options(limit, None));
    let patience = if random.u8(..8) == 0 { random.u64(..300) } else { 3_600_000 };
    let Ok((code, result)) = timeout(Duration::from_millis(patience), reply).await else {
        return CallResult::Unknown;
    };
    match result.status {
        _ if result.started == Some(false) => CallResult::NotRun,
        Some(ExecStatus::Completed) => {
            assert_eq!((&result.output, result.exit_code), (&call.output, Some(call.code)));
            CallResult::Ended
        }
        _ => {
            // With its hook gone, the shell's prompt may show before the end is certain.
            let so_far = result.output.trim_end_matches("\n> ");
            assert!(
                code == Some(Code::Timeout) && call.output.starts_with(so_far),
                "{code:?} {result:?}"
            );
            CallResult::Started
        }
    }
}

async fn run_caller(
    caller: SessionHandler,
    mut random: Rng,
    name: usize,
) -> Vec<(SimulatedCall, CallResult)> {
    let mut calls = Vec::new();
    for number in 0..6 {
        sleep(Duration::from_millis(random.u64(..300))).await;
        let call = SimulatedCall::new(&mut random, &format!("c{name}n{number}"));
        let result = match random.u8(..8) {
            0 => match submit(&caller, &call.command, true).await {
                Ok(Some(result))
                    if result.exit_code == Some(call.code) && result.output == call.output =>
                {
                    CallResult::Ended
                }
                Err(error) if error.code == Code::ProgramExited => CallResult::NotRun,
                other => panic!("{}: {other:?}", call.command),
            },
            _ => make_call(&caller, &call, &mut random).await,
        };
        calls.push((call, result));
        match random.u8(..4) {
            0 => drop(caller.handle(GetState).await.unwrap()),
            1 => caller
                .handle(Resize(Size::new(random.u16(20..99), random.u16(5..40)).unwrap()))
                .await
                .unwrap(),
            _ => {}
        }
    }
    calls
}

async fn simulate(seed: u64) -> usize {
    let (session, mut random) = (SimulatedSession::start(seed), Rng::with_seed(seed));
    let callers: Vec<_> = (0..4)
        .map(|name| tokio::spawn(run_caller(session.caller(), random.fork(), name)))
        .collect();
    let mut calls = Vec::new();
    for caller in callers {
        calls.extend(caller.await.unwrap_or_else(|_| panic!("seed {seed}")));
    }
    sleep(Duration::from_secs(60)).await;

    let (caller, ran) = (session.caller(), session.ran());
    let mut reports = Vec::new();
    while let Some(report) = caller.take_report(OutputLimit { max_output: 0 }).await.unwrap() {
        reports.push(report.result);
    }
    let history = caller.handle(GetHistory).await.unwrap().commands;
    assert_eq!(
        history.iter().flat_map(|it| it.command.clone()).collect::<Vec<_>>(),
        ran,
        "seed {seed}"
    );
    for (call, result) in &calls {
        let runs = ran.iter().filter(|command| **command == call.command).count();
        let told: Vec<_> =
            reports.iter().filter(|it| it.command.as_ref() == Some(&call.command)).collect();
        let is_right = match result {
            CallResult::Ended => (runs, told.len()) == (1, 0),
            CallResult::Started => (runs, told.len()) == (1, 1),
            CallResult::NotRun => (runs, told.len()) == (0, 0),
            CallResult::Unknown => told.len() <= runs && runs <= 1,
        };
        assert!(
            is_right,
            "seed {seed}: {} was {result:?}, ran {runs} times and was told {told:?}",
            call.command
        );
        assert!(
            told.iter()
                .all(|it| it.exit_code == Some(call.code) && call.output.ends_with(&it.output)),
            "seed {seed}: {told:?}"
        );
        for command in history.iter().filter(|it| it.command.as_ref() == Some(&call.command)) {
            let get = GetField {
                field: Field::Output,
                command: Some(command.number),
                filter: LineFilter::default(),
                lines: None,
                max_output: 0,
                exact: false,
            };
            let output = caller.handle(get).await.unwrap().value;
            assert!(
                matches!(&output, Some(FieldValue::Text(text)) if *text == call.output),
                "seed {seed}: {output:?}"
            );
        }
    }
    calls.iter().filter(|(_, result)| *result == CallResult::Ended).count()
}

#[tokio::test(start_paused = true)]
async fn each_caller_gets_its_own_result_once_with_nothing_lost() {
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (first, count) =
        (setting("SHELL_USE_TEST_SEED", 1), 40 * setting("SHELL_USE_TEST_SCALE", 1));
    let mut ended = 0;
    for seed in first..first + count {
        ended += simulate(seed).await;
    }
    assert!(ended as u64 > 4 * count, "only {ended} commands have ended");
}

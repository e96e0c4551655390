//! Whether `--wait` returns at the right moment on the corpus of real programs, and how soon.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::{env, fs, thread};

use anyhow::{Context, Result};
use jiff::Timestamp;
use regex::regex;

use crate::corpus::{self, Method, Program, StepResult};
use crate::drivers::{Driver, Ours};
use crate::table::{Table, Target, Unit, percentile, timed, with_busy_cores};

/// The programs spend most of their time asleep.
const AT_ONCE: usize = 3;
const EVIDENCE_FILE: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/crates/engine/src/classifier/evidence.tsv");

pub fn idle(_: &mut Table) -> Result<()> {
    score(Method::Wait)
}

pub fn busy(_: &mut Table) -> Result<()> {
    with_busy_cores(|| score(Method::Wait))
}

pub fn on_counters(_: &mut Table) -> Result<()> {
    score(Method::WaitOnCounters)
}

pub fn without_kernel(_: &mut Table) -> Result<()> {
    score(Method::WaitWithoutKernel)
}

pub fn silence(_: &mut Table) -> Result<()> {
    score(Method::Silence)
}

/// Those that this machine has, and that `SHELL_USE_BENCH_PROGRAMS` names if it is set.
fn programs() -> Result<BTreeMap<String, Program>> {
    let (mut programs, wanted) = (corpus::programs()?, env::var("SHELL_USE_BENCH_PROGRAMS").ok());
    programs.retain(|name, _| wanted.as_ref().is_none_or(|it| it.split(',').any(|it| it == name)));
    programs.retain(|name, program| {
        program.missing().inspect(|what| println!("{name} is skipped: {what} is absent")).is_none()
    });
    Ok(programs)
}

fn run(ours: &Ours, program: &Program, method: Method) -> Result<Vec<StepResult>> {
    let launcher = |program: &str| ours.home().command(program).expect("it is on PATH");
    program.run(&ours.binary, &launcher, method)
}

fn score(method: Method) -> Result<()> {
    let runs = env::var("SHELL_USE_BENCH_RUNS").map_or(Ok(20), |runs| runs.parse())?;
    let (programs, results) = (programs()?, Mutex::new(BTreeMap::<_, Vec<_>>::new()));
    let queue = Mutex::new((0..runs).flat_map(|_| &programs));
    let next = || queue.lock().expect("nothing panics here").next();
    let work = || {
        while let Some((name, program)) = next() {
            // One run that breaks off must not cost the others.
            let steps = Ours::start().and_then(|ours| run(&ours, program, method));
            let steps = steps.inspect_err(|error| println!("{name} broke off: {error:#}"));
            for step in steps.iter().flatten().filter(|_| method != Method::Silence) {
                let may_guess = program.relay || method != Method::Wait;
                if !step.is_right || step.timed_out || step.is_guess && !may_guess {
                    let (right, data) = (step.is_right, &step.reply["data"]);
                    eprintln!(
                        "{name}, `{}`: right: {right}; {}: {}",
                        step.call, data["settled"], data["reason"]
                    );
                }
            }
            let mut results = results.lock().expect("nothing panics here");
            results.entry(name).or_default().extend(steps.into_iter().flatten());
        }
    };
    thread::scope(|scope| (0..AT_ONCE).for_each(|_| drop(scope.spawn(work))));

    println!("\n| Program | Steps | Right | Guessed | Early, not guessed | Timed out | Delay |");
    println!("|{}", " --- |".repeat(7));
    let results = results.into_inner().expect("nothing panics here");
    results.iter().for_each(|(name, steps)| print_row(name, steps.iter().collect()));
    let local = results.iter().filter(|(name, _)| !programs[**name].relay);
    print_row("All but relays", local.flat_map(|(_, steps)| steps).collect());
    print_row("All", results.values().flatten().collect());
    match method {
        Method::Wait => println!(
            "\nTargets: 99% right, none early or timed out, under 5% guessed without the relays, \
             and a delay of 150 ms at the 95th percentile."
        ),
        Method::WaitOnCounters => {
            println!("\nTargets: 97% right, and a median delay under 100 ms.")
        }
        Method::WaitWithoutKernel | Method::Silence => {}
    }
    Ok(())
}

fn print_row(name: &str, steps: Vec<&StepResult>) {
    let count = |holds: fn(&StepResult) -> bool| steps.iter().filter(|step| holds(step)).count();
    let (right, guessed) = (count(|it| it.is_right && !it.timed_out), count(|it| it.is_guess));
    let (early, timed_out) =
        (count(|it| !it.is_right && !it.is_guess && !it.timed_out), count(|it| it.timed_out));
    let delay = |step: &&StepResult| {
        let (shown, ended) = step.times;
        step.is_right.then(|| ended.duration_since(shown).as_secs_f64().max(0.0) * 1e3)
    };
    let delays: Vec<_> = steps.iter().filter_map(delay).collect();
    let delay = match delays.is_empty() {
        true => "–".into(),
        false => {
            format!("{:.0} / {:.0} ms", percentile(delays.clone(), 50), percentile(delays, 95))
        }
    };
    println!(
        "| {name} | {} | {right} | {guessed} | {early} | {timed_out} | {delay} |",
        steps.len()
    );
}

/// Writes the table for the classifier's unit test, from the sessions' logs. Evidence is `early`
/// if the right text had not shown yet, and `done` if a call returned that text on it.
pub fn save_evidence(_: &mut Table) -> Result<()> {
    let mut table = String::new();
    for (name, program) in programs()? {
        let ours = Ours::start()?;
        let steps = run(&ours, &program, Method::Wait).context(name.clone())?;
        let log = fs::read_to_string(ours.home().path(".shell-use/default.log"))?;
        let entry = regex!(r"(?m)^(\S+) verdict (\w+) (\{.*\}) ");
        let mut entries = entry.captures_iter(&log).map(|it| it.extract::<3>().1).peekable();
        for StepResult { call, times: (shown, ended), is_right, .. } in steps {
            let (mut early, mut done) = (Vec::new(), None);
            let time = |entry: &[&str; 3]| entry[0].parse::<Timestamp>().unwrap_or_default();
            while let Some(entry @ [_, state, evidence]) = entries.next_if(|it| time(it) <= ended) {
                // The second caller's own process takes a moment to end.
                if shown.duration_since(time(&entry)).as_millis() > 30 && !evidence.contains("busy")
                {
                    early.push(("early", evidence));
                }
                done = (is_right && state != "Working").then_some((state, evidence));
            }
            let done =
                done.map(|(state, it)| (if state == "Waiting" { "done" } else { "guessed" }, it));
            let spread = early.iter().copied().step_by(early.len().div_ceil(3).max(1));
            for (moment, evidence) in spread.chain(done) {
                table += &format!("{name}\t{call}\t{moment}\t{evidence}\n");
            }
        }
    }
    Ok(fs::write(EVIDENCE_FILE, table)?)
}

/// `press --wait` against `press` and then `wait text` for the very text that the key brings.
pub fn event_loops(table: &mut Table) -> Result<()> {
    const ROUNDS: usize = 60;
    let programs = programs()?;
    for (name, start, key, text) in [
        ("textual", "python3 textual_app.py", "Down", "count "),
        ("ink", "node ink_app.mjs", "Down", "count "),
        ("fzf", "seq -f 'item %g' 0 999 | fzf", "Up", "> item "),
    ] {
        let (Some(program), ours) = (programs.get(name), Ours::start()?) else { continue };
        program.prepare(&|program| ours.home().command(program).expect("it is on PATH"))?;
        ours.call(&["run", "--wait", "sh", "-c", start])?;
        let (mut waited, mut searched) = (Vec::new(), Vec::new());
        for round in 0..ROUNDS {
            // As between an agent's steps, the program's frame limiter has run out.
            ours.call(&["wait", "idle", "--quiet", "350"])?;
            let text = format!("{text}{}", round + 1);
            match round % 2 {
                0 => waited.push(timed(|| {
                    let screen = ours.call(&["press", "--wait", key])?;
                    screen.contains(&text).then_some(()).context("it returned early")
                })?),
                _ => searched.push(timed(|| {
                    ours.call(&["press", key]).and_then(|_| ours.call(&["wait", "text", &text]))
                })?),
            }
        }
        let [waited, searched] = [percentile(waited, 50), percentile(searched, 50)];
        let limit = Target::AtMost((20.0 * searched).round() / 10.0);
        table.ours(
            &format!("{name}: `press`, then `wait text`"),
            Unit::Milliseconds,
            searched,
            Target::None,
        );
        table.ours(&format!("{name}: `press --wait`"), Unit::Milliseconds, waited, limit);
    }
    Ok(())
}

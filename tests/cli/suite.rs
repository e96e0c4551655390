//! Runs the tests. Rust's own runner would show a test that skips as `ok`; this one shows it as
//! `ignored`, with what is missing.

use std::process::ExitCode;
use std::thread::available_parallelism;

use libtest_mimic::{Arguments, Completion, Trial};

use crate::harness::MISSING;

pub struct Test {
    pub path: &'static str,
    pub function: fn(),
    /// It runs only with `--ignored` or `--include-ignored`.
    pub is_ignored: bool,
}

inventory::collect!(Test);

macro_rules! register {
    ($name:ident, $is_ignored:literal) => {
        inventory::submit! {
            crate::suite::Test {
                path: concat!(module_path!(), "::", stringify!($name)),
                function: $name,
                is_ignored: $is_ignored,
            }
        }
    };
}
pub(crate) use register;

pub fn run() -> ExitCode {
    let mut arguments = Arguments::from_args();
    // More than the cores, since tests also wait for other programs.
    arguments.test_threads.get_or_insert(available_parallelism().map_or(2, usize::from) + 2);
    let mut trials: Vec<_> = inventory::iter::<Test>().map(trial).collect();
    trials.sort_by(|a, b| a.name().cmp(b.name()));
    libtest_mimic::run(&arguments, trials).exit_code()
}

fn trial(test: &'static Test) -> Trial {
    Trial::ignorable_test(test.path.trim_start_matches("cli::"), || {
        MISSING.take();
        (test.function)();
        let missing = Vec::from_iter(MISSING.take());
        Ok(match missing.is_empty() {
            true => Completion::Completed,
            false => Completion::ignored_with(format!("needs {}", missing.join(", "))),
        })
    })
    .with_ignored_flag(test.is_ignored)
}

#[test]
#[ignore = "the next test runs it"]
fn a_test_that_is_ignored() {
    println!("it has run");
}

#[test]
fn an_ignored_test_runs_only_when_asked_for() {
    let runs = |options: &[&str]| {
        let mut suite = std::process::Command::new(std::env::current_exe().unwrap());
        let output = suite.arg("a_test_that_is_ignored").args(options).output().unwrap();
        String::from_utf8(output.stdout).unwrap().contains("it has run")
    };
    assert_eq!([runs(&[]), runs(&["--ignored"])], [false, true]);
}

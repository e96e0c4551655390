//! The libraries beside tui-test's and pexpect, and under their test runners.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

use anyhow::{Result, ensure};
use shell_use_sdk::Terminal;

use crate::drivers::{Driver, Ours, Tool};
use crate::table::{Figures, Table, Target, Unit, percentile, timed};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const TESTS: &str = r#"
import pytest

@pytest.mark.parametrize("number", range(200))
def test_it(terminal, number):
    terminal.open()
    terminal.submit(f"echo $(({number} + 1))")
    terminal.expect_output(str(number + 1))
"#;

fn python(ours: &Ours, args: &[&str]) -> Result<String> {
    let mut command = ours.home().command("python3")?;
    command.env("PYTHONPATH", format!("{}/clients/python/src", ours.checkout));
    command.env("PYTHONPYCACHEPREFIX", ours.home().path("pycache"));
    let output = command.env("SHELL_USE_BIN", &ours.binary).args(args).output()?;
    let [stdout, stderr] = [output.stdout, output.stderr].map(String::from_utf8);
    ensure!(output.status.success(), "python3 {args:?}: {}{}", stdout?, stderr?);
    Ok(stdout?)
}

const GO_TESTS: &str = r#"
package bench

import (
	"fmt"
	"testing"

	shelluse "github.com/OWNER/shell-use/clients/go"
)

func TestIt(t *testing.T) {
	for number := range 200 {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			term := shelluse.New(t)
			term.Open()
			term.Submit(fmt.Sprintf("echo $((%d + 1))", number))
			term.ExpectOutput(fmt.Sprint(number + 1))
		})
	}
}
"#;

/// In bursts, as the Python libraries are timed.
fn rust_screen() -> Result<f64> {
    let terminal = Terminal::shell()?;
    terminal.exec("seq -f '%079g' 40")?;
    let times = (0..1000).map(|_| timed(|| Ok(terminal.screen()?)));
    Ok(percentile(times.collect::<Result<_>>()?, 50))
}

/// On a thread for each core, as under `cargo test`.
fn rust_tests() -> Result<()> {
    let next = AtomicUsize::new(0);
    let work = || -> Result<()> {
        while let number @ ..200 = next.fetch_add(1, Ordering::Relaxed) {
            let terminal = Terminal::shell()?;
            terminal.submit(&format!("echo $(({number} + 1))"))?;
            terminal.expect_output(&(number + 1).to_string())?;
        }
        Ok(())
    };
    thread::scope(|scope| {
        let cores = thread::available_parallelism()?.get();
        let threads = Vec::from_iter((0..cores).map(|_| scope.spawn(work)));
        threads.into_iter().try_for_each(|it| it.join().expect("no test crashes"))
    })
}

pub fn compiled(table: &mut Table) -> Result<()> {
    let mut report = |language: &str, run: &dyn Fn() -> Result<()>| {
        let seconds = percentile((0..3).map(|_| timed(run)).collect::<Result<_>>()?, 50) / 1e3;
        let measure = format!("200 three-step tests in {language}");
        table.ours(&measure, Unit::Seconds, seconds, Target::AtMost(2.0));
        Ok(())
    };
    report("Rust", &rust_tests)?;
    if which::which("go").is_err() {
        println!("go is absent, and skipped");
        return Ok(());
    }
    let (ours, module) = (Ours::start()?, "github.com/OWNER/shell-use/clients/go");
    let manifest = format!(
        "module bench\ngo 1.24\nrequire {module} v0.0.0\nreplace {module} => {ROOT}/clients/go\n"
    );
    fs::write(ours.home().path("go.mod"), manifest)?;
    fs::write(ours.home().path("it_test.go"), GO_TESTS)?;
    ours.home().call("go", &["test", "-c"])?;
    let binary = format!("SHELL_USE_BIN={}", ours.binary);
    report("Go", &|| ours.home().call("env", &[&binary, "./bench.test"]).map(drop))
}

pub fn run(table: &mut Table) -> Result<()> {
    let ours = Ours::start()?;
    if python(&ours, &["-c", "import pexpect, tui_test, xdist"]).is_err() {
        println!("python3 lacks pexpect, tui-test or pytest-xdist, so the libraries are skipped");
        return Ok(());
    }
    let runs: BTreeMap<Tool, HashMap<String, f64>> = table.each_build(|ours| {
        let figures = python(&ours, &[&format!("{ROOT}/benches/speed/libraries.py")])?;
        Ok(serde_json::from_str(&figures)?)
    })?;
    let each = |figure: &dyn Fn(&HashMap<String, f64>) -> f64| -> Figures {
        runs.iter().map(|(&build, run)| (build, figure(run))).collect()
    };
    let text = Figures::from([
        (Tool::Ours, rust_screen()?),
        (Tool::TuiTest, runs[&Tool::Ours]["text_tui_test"]),
    ]);
    let target = Target::Times(0.1, Tool::TuiTest);
    table.compare("`Terminal::screen()` in Rust", Unit::Milliseconds, &text, target);
    for (class, suffix) in [("Terminal", ""), ("ShellUse", "_async")] {
        let mut text = each(&|run| run[&format!("text{suffix}")]);
        text.insert(Tool::TuiTest, runs[&Tool::Ours]["text_tui_test"]);
        let target = Target::Times(0.4, Tool::TuiTest);
        table.compare(&format!("`{class}.text()` in Python"), Unit::Milliseconds, &text, target);
        let (measure, exec) = (format!("`{class}.exec(\"true\")`"), format!("exec{suffix}"));
        let times = each(&|run| run[&exec]);
        table.compare(&format!("{measure} in Python"), Unit::Milliseconds, &times, Target::None);
        let ratios = each(&|run| run[&exec] / run["exec_pexpect"]);
        table.compare(&format!("{measure}, to pexpect"), Unit::Ratio, &ratios, Target::AtMost(1.5));
    }
    for (workers, name) in [("-n0", "one process"), ("-n2", "two xdist workers")] {
        let args = ["-m", "pytest", "-q", "-p", "shell_use.pytest_plugin", workers, "test_it.py"];
        let seconds = table.each_build(|ours| {
            fs::write(ours.home().path("test_it.py"), TESTS)?;
            let runs = (0..3).map(|_| timed(|| python(&ours, &args))).collect::<Result<_>>()?;
            Ok(percentile(runs, 50) / 1e3)
        })?;
        let measure = format!("200 three-step pytest tests, in {name}");
        table.compare(&measure, Unit::Seconds, &seconds, Target::Times(0.5, Tool::LastRelease));
    }
    Ok(())
}

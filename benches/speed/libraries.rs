//! The Python library beside tui-test's and pexpect, and under pytest.

use std::collections::{BTreeMap, HashMap};
use std::fs;

use anyhow::{Result, ensure};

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
    command.env("PYTHONPATH", format!("{ROOT}/clients/python/src"));
    command.env("PYTHONPYCACHEPREFIX", ours.home().path("pycache"));
    let output = command.env("SHELL_USE_BIN", &ours.binary).args(args).output()?;
    let [stdout, stderr] = [output.stdout, output.stderr].map(String::from_utf8);
    ensure!(output.status.success(), "python3 {args:?}: {}{}", stdout?, stderr?);
    Ok(stdout?)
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
    for (class, suffix) in [("Terminal", ""), ("ShellUse", "_async")] {
        let mut text = each(&|run| run[&format!("text{suffix}")]);
        text.insert(Tool::TuiTest, runs[&Tool::Ours]["text_tui_test"]);
        let target = Target::Times(0.5, Tool::TuiTest);
        table.compare(&format!("`{class}.text()` in Python"), Unit::Milliseconds, &text, target);
        let (measure, exec) = (format!("`{class}.exec(\"true\")`"), format!("exec{suffix}"));
        let times = each(&|run| run[&exec]);
        table.compare(&format!("{measure} in Python"), Unit::Milliseconds, &times, Target::None);
        let ratios = each(&|run| run[&exec] / run["exec_pexpect"]);
        table.compare(
            &format!("{measure}, to pexpect"),
            Unit::Ratio,
            &ratios,
            Target::AtMost(1.25),
        );
    }
    fs::write(ours.home().path("test_it.py"), TESTS)?;
    for (workers, name) in [("-n0", "one process"), ("-n2", "two xdist workers")] {
        let args = ["-m", "pytest", "-q", "-p", "shell_use.pytest_plugin", workers, "test_it.py"];
        let runs = (0..3).map(|_| timed(|| python(&ours, &args))).collect::<Result<_>>()?;
        let measure = format!("200 three-step pytest tests, in {name}");
        table.ours(&measure, Unit::Seconds, percentile(runs, 50) / 1e3, Target::AtMost(10.0));
    }
    Ok(())
}

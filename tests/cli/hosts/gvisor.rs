//! gVisor, whose kernel lacks much of Linux's.

use crate::harness::{Output, Sandbox, have};

/// What a script prints, with `s` for the binary. A whole script runs in one sandbox.
fn in_gvisor(script: &str) -> Option<String> {
    let su = have("runsc").then(Sandbox::new)?;
    let mut runsc = su.program("runsc");
    runsc.arg(format!("--root={}", su.dir().join("runsc").display()));
    runsc.args((!rustix::process::geteuid().is_root()).then_some("--rootless"));
    runsc.args(["--network=none", "--ignore-cgroups", "do", "sh", "-ec"]);
    let script = format!("s() {{ shell-use \"$@\"; }}\n{script}");
    let output = Output::of(runsc.arg(script).spawn().unwrap());
    assert_eq!(output.code, 0, "{output}");
    Some(output.stdout)
}

#[test]
fn sessions_open_and_are_replaced() {
    let script = "s exec 'kept=yes'; s exec 'echo $kept'; s open >/dev/null; s exec 'echo new$kept'
        s run --wait sh -c 'printf \"n? \"; read n; echo $((n*7))' >/dev/null; s submit --wait 6
        s once echo hi; s doctor | grep -o foreground_job";
    let Some(printed) = in_gvisor(script) else { return };
    assert!(printed.starts_with("yes\nnew\n42\n{\"status\":\"COMPLETED\""), "{printed}");
    assert!(printed.ends_with("foreground_job\n"), "{printed}");
}

#[test]
fn signals_and_their_keys_reach_the_foreground_job_alone() {
    let script = "s exec 'sleep 600 &' >/dev/null
        job='sh -c \"echo started; exec sleep 500\"'
        s exec --until started \"$job\" >/dev/null; s signal TERM; s expect exit-code 143
        s exec --until started \"$job\" >/dev/null; s press Ctrl+C; s expect exit-code 130
        s exec --until started 'sleep 700 & echo started; wait' >/dev/null; s press Ctrl+C; s expect exit-code 130
        s signal INT; s exec 'jobs -r'";
    let Some(printed) = in_gvisor(script) else { return };
    assert!(
        printed.contains("sleep 600") && printed.contains("sleep 700") && !printed.contains("500"),
        "{printed}"
    );
}

#[test]
fn shells_take_commands_with_no_dev_tty() {
    for shell in ["zsh", "fish", "elvish"].into_iter().filter(|shell| have(shell)) {
        let script = format!("s open --shell {shell} --no-rc >/dev/null; s exec 'echo one'");
        assert!(in_gvisor(&script).is_none_or(|printed| printed == "one\n"), "{shell}");
    }
}

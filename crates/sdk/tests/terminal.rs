//! The library, as a test of an app would use it.
#![cfg(unix)]

use std::env;
use std::panic::catch_unwind;
use std::process::Command;

use shell_use_sdk::{Result, Status, Terminal};

fn sh(script: &str) -> Result<Terminal> {
    Terminal::run(["sh", "-c", script])
}

#[test]
fn a_failure_names_the_callers_line_and_shows_the_screen() -> Result {
    let terminal = sh("echo hello")?;
    let (error, line) = (terminal.get_by_text("bye").click().unwrap_err(), line!());
    let shown = format!("{error:?}");
    assert!(shown.starts_with(&format!("{}:{line}: expect text bye", file!())), "{shown}");
    assert!(shown.ends_with("Terminal content:\nhello"), "{shown}");
    assert_eq!(terminal.step(["press", "--no-such"]).unwrap_err().code(), "invalid_argument");
    Ok(())
}

#[test]
fn a_late_crash_fails_the_test_though_nothing_asserts_on_it() {
    let failed = catch_unwind(|| sh("read key; sleep 0.3; kill -SEGV $$")?.submit("x"));
    assert!(failed.unwrap_err().downcast::<String>().unwrap().contains("SIGSEGV"));
    sh("exit 3").unwrap().expect_exit_code(3).unwrap();
}

#[test]
fn a_test_is_isolated_and_leaves_nothing() -> Result {
    let terminal = Terminal::builder().file("a/b", "text").shell()?;
    let output = terminal.exec("echo $CARGO_MANIFEST_DIR $(ls -A . ~ | wc -l) $(cat a/b) $$")?.text;
    let pid = output.strip_prefix("4 text ").unwrap_or_else(|| panic!("{output}"));
    assert_eq!(terminal.exec("read -p 'Name? '")?.status, Status::NeedsInput);
    let directory = terminal.directory().unwrap().to_owned();
    drop(terminal);
    assert!(!directory.exists());
    assert!(!Command::new("sh").args(["-c", "kill -0 $0", pid]).output().unwrap().status.success());
    assert!(Terminal::builder().file("../out", "").shell().is_err());
    Ok(())
}

#[test]
fn the_first_key_waits_until_the_app_reads() -> Result {
    let terminal = sh("sleep 0.3; stty raw -echo; head -c 1 | tr x y; stty sane")?;
    terminal.press("x")?;
    terminal.wait_exit()?;
    insta::assert_snapshot!(terminal.screen()?, @"y");
    Ok(())
}

#[tokio::test]
async fn it_works_inside_a_runtime() -> Result {
    assert_eq!(Terminal::shell()?.exec("echo $((6 * 7))")?.text, "42");
    Ok(())
}

#[test]
fn locators_are_chained_and_wait() -> Result {
    let script = r"printf 'OK a 1\nOK b 2\n'; sleep 0.3; printf '╭ Sure? ─╮\n│ \033[1mOK\033[m  No │ OK\n╰────────╯'";
    let terminal = sh(script)?;
    let text = |text| terminal.get_by_text(text);
    let found = text("Sure?").enclosing_box().get_by_text("OK").expect()?;
    assert_eq!((found.x, found.y), (2, 3));
    assert_eq!(text("b").row().get_by_regex(r"\d").expect()?.text, "2");
    assert_eq!(text("OK").within(&terminal.get_by_regex("OK a.*")).expect()?.y, 0);
    assert_eq!(text("No").or(&text("OK").last()).first().expect()?.text, "No");
    assert_eq!(text("No").or(&text("OK")).style("bold").count()?, 1);
    text("Sure?").row().get_by_text("OK").expect_absent()
}

#[test]
fn a_chained_locator_names_the_part_that_is_missing() -> Result {
    let terminal = sh("echo OK a; echo b")?;
    let text = |text| terminal.get_by_text(text);
    let misspelt = text("Suer?").row().get_by_text("Error").expect_absent().unwrap_err();
    assert!(misspelt.message().ends_with(r#"because "Suer?" was not found"#), "{misspelt}");
    let unboxed = text("a").enclosing_box().get_by_text("OK").expect_absent().unwrap_err();
    assert!(unboxed.message().ends_with(r#""a" has no box around it"#), "{unboxed}");
    let elsewhere = text("b").row().get_by_text("OK").expect().unwrap_err();
    assert!(elsewhere.message().ends_with(r#"is there, but not in the row of "b""#), "{elsewhere}");
    assert_eq!(terminal.expect_exit_code(1).unwrap_err().screen(), Some("OK a\nb"));
    Ok(())
}

/// Run by the next test, in a process with its variables.
#[test]
#[ignore]
fn fails_with_a_snapshot() -> Result {
    sh("echo now")?.step(["expect", "snapshot", "stored", "--timeout", "200"]).map(drop)
}

#[test]
#[cfg(feature = "artifacts")]
fn a_failed_test_leaves_artifacts_and_snapshots_can_be_updated() {
    let folder = tempfile::tempdir().unwrap();
    let snapshot = folder.path().join("__snapshots__/stored.snap");
    let run = |name: &str, value: &str| {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--ignored", "fails_with"]).env("CARGO_MANIFEST_DIR", folder.path());
        command.current_dir(&folder).env("CI", "1").env(name, value).output().unwrap()
    };
    let failed = String::from_utf8(run("SHELL_USE_ARTIFACTS", "out").stdout).unwrap();
    assert!(failed.contains("set SHELL_USE_UPDATE_SNAPSHOTS=1") && !snapshot.exists(), "{failed}");
    let artifacts = folder.path().join("out").read_dir().unwrap().next().unwrap().unwrap().path();
    assert!(["trace.html", "failure.png"].iter().all(|it| artifacts.join(it).exists()));
    assert!(run("SHELL_USE_UPDATE_SNAPSHOTS", "1").status.success());
    assert!(std::fs::read_to_string(snapshot).unwrap().contains("now"));
}

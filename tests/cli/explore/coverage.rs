//! `explore --coverage`, with each language's real tooling.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::assertions::crashes::{build, with_app};
use crate::harness::{Output, Sandbox, eventually, have, skip};

const EXPLORE: [&str; 7] = ["explore", "--seed", "1", "--actions", "50", "--out", "run"];
/// For the apps whose standard library cannot leave line mode.
const RAW: [&str; 3] = ["sh", "-c", "stty raw; \"$0\" \"$@\"; stty -raw"];

fn app(file: &str, programs: &[&str]) -> Option<Sandbox> {
    let mut su = with_app("counted", file);
    fs::create_dir(su.dir().join("tmp")).unwrap();
    su.env.push(("TMPDIR".into(), su.dir().join("tmp").display().to_string()));
    ["bwrap"].iter().chain(programs).all(|program| have(program)).then_some(su)
}

/// Not any `llvm-cov` will do: it reads only the profiles of LLVM releases near its own.
fn have_llvm_tools() -> bool {
    let ask = |program: &Path, arguments: &[&str]| {
        let answer = Command::new(program).args(arguments).output();
        answer.map(|answer| String::from_utf8(answer.stdout).unwrap()).unwrap_or_default()
    };
    let rustc = |arguments| ask(Path::new("rustc"), arguments);
    let about = rustc(&["-vV"]);
    let Some((_, version)) = about.split_once("LLVM version: ") else { return skip("rustc") };
    let major = version.split('.').next().unwrap();
    let own = Path::new(rustc(&["--print", "target-libdir"]).trim()).with_file_name("bin");
    let names = [own.join("llvm-cov"), format!("llvm-cov-{major}").into(), "llvm-cov".into()];
    let mut tools = names.into_iter().flat_map(which::which_all).flatten();
    tools.any(|tool| ask(&tool, &["--version"]).contains(&format!("version {major}.")))
        || skip(&format!("llvm-cov {major}, as from `rustup component add llvm-tools`"))
}

fn rust_app() -> Option<Sandbox> {
    app("app.rs", &[]).filter(|_| have_llvm_tools())
}

#[track_caller]
fn explore(su: &Sandbox, options: &[&str], command: &[&str]) -> Value {
    fs::remove_dir_all(su.dir().join("run")).ok();
    su.data(&[&EXPLORE, options, &["--"], command].concat())
}

fn events(su: &Sandbox, kind: &str) -> Vec<Value> {
    let lines = fs::read_to_string(su.dir().join("run/session.jsonl")).unwrap_or_default();
    let all = lines.lines().flat_map(serde_json::from_str::<Value>);
    all.filter(|event| event["event"] == kind).collect()
}

/// Whether each line of `file`, which must be the report's only one, has run.
#[track_caller]
fn report(su: &Sandbox, file: &str) -> BTreeMap<usize, bool> {
    let lcov = su.read("run/coverage/lcov.info");
    let files: Vec<_> = lcov.lines().filter_map(|line| line.strip_prefix("SF:")).collect();
    assert_eq!(files, [su.dir().join(file).to_str().unwrap()]);
    let data = lcov.lines().filter_map(|line| line.strip_prefix("DA:")?.split_once(','));
    data.map(|(line, count)| (line.parse().unwrap(), count != "0")).collect()
}

/// The report must agree with the source's marks, and the summary and the log with the report.
#[track_caller]
fn check(su: &Sandbox, summary: &Value, file: &str) {
    assert!(!summary["coverage"]["lines_total"].is_null(), "{summary:#}");
    let lines = report(su, file);
    for (number, line) in (1..).zip(su.read(file).lines()) {
        if line.ends_with(" runs") || line.ends_with(" never") {
            assert_eq!(lines.get(&number), Some(&line.ends_with(" runs")), "{line}");
        }
    }
    assert_eq!(summary["coverage"]["lines_total"], lines.len());
    assert_eq!(summary["coverage"]["lines_covered"], lines.values().filter(|ran| **ran).count());
    let logged = events(su, "coverage").pop().unwrap();
    assert_eq!(logged["lines_covered"], summary["coverage"]["lines_covered"]);
    let left = fs::read_dir(su.dir().join("tmp")).unwrap().flatten().map(|entry| entry.file_name());
    assert_eq!(left.filter(|name| name.to_string_lossy().contains("coverage")).count(), 0);
}

#[track_caller]
fn check_whole(su: &Sandbox, summary: &Value, file: &str) {
    check(su, summary, file);
    assert_eq!(summary["coverage_warning"], Value::Null);
}

#[test]
fn rust_lines_add_up_and_the_actions_stay_the_same() {
    let Some(su) = rust_app() else { return };
    build(&su, "rustc --edition 2021 -C instrument-coverage app.rs");
    let command = [&RAW[..], &["./app"]].concat();
    let actions =
        || events(&su, "action").iter().map(|it| it["action"].clone()).collect::<Vec<_>>();
    check_whole(&su, &explore(&su, &["--coverage", "rust"], &command), "app.rs");
    let measured = actions();
    assert!(explore(&su, &[], &command)["coverage"].get("lines_total").is_none());
    assert_eq!((measured.len(), measured), (50, actions()));
}

#[test]
fn a_rust_app_that_never_quits_needs_its_counters_relocated() {
    let Some(su) = rust_app() else { return };
    let (options, command) = (["--coverage", "rust"], [&RAW[..], &["./app", "stay"]].concat());
    build(&su, "rustc --edition 2021 app.rs");
    su.fails(&[&EXPLORE[..], &options, &["./app"]].concat(), 2, "./app is not instrumented");
    let rustc = "rustc --edition 2021 -C instrument-coverage app.rs";
    build(&su, rustc);
    let warning = explore(&su, &options, &command)["coverage_warning"].to_string();
    assert!(warning.contains("wrote no data") && warning.contains("relocation"), "{warning}");
    build(&su, &format!("{rustc} -C llvm-args=-runtime-counter-relocation"));
    check_whole(&su, &explore(&su, &options, &command), "app.rs");
}

#[test]
fn a_spoilt_profile_costs_only_its_own_launch() {
    let Some(su) = rust_app() else { return };
    build(&su, "rustc --edition 2021 -C instrument-coverage app.rs");
    let script = r#"stty raw; echo ready; key=$(dd bs=4096 count=1 2>/dev/null); stty -raw
        case $key in *[a-m]*) echo spoilt >"${LLVM_PROFILE_FILE%/*}/1.profraw";; *) "$0" </dev/null;; esac"#;
    let options = ["--coverage", "rust", "--strategy", "random"];
    let summary = explore(&su, &options, &["sh", "-c", script, "./app"]);
    let warning = summary["coverage_warning"].to_string();
    assert!(warning.contains("leaves out") && warning.contains("llvm-profdata"), "{warning}");
    assert!(report(&su, "app.rs").values().any(|ran| *ran));
}

#[test]
fn without_its_rustc_the_binary_says_which_llvm_it_needs() {
    let Some(mut su) = app("app.rs", &["rustc"]) else { return };
    build(&su, "rustc --edition 2021 -C instrument-coverage app.rs");
    su.write("bin/llvm-profdata", "#!/bin/sh\necho 'LLVM version 14.0.6'\n");
    su.write("bin/older", "#!/bin/sh\necho 'release: 1.63.0\nLLVM version: 14.0.6'\n");
    build(&su, "chmod +x bin/*; for name in bwrap true; do ln -s $(which $name) bin; done");
    su.env.push(("PATH".into(), su.dir().join("bin").display().to_string()));
    let call = [&EXPLORE[..], &["--coverage", "rust", "./app"]].concat();
    su.fails(&call, 2, "needs LLVM 19 or later");

    // Nor does another release of rustc speak for it.
    fs::rename(su.dir().join("bin/older"), su.dir().join("bin/rustc")).unwrap();
    su.fails(&call, 2, "needs LLVM 19 or later");
}

#[test]
fn go_lines_add_up_over_jobs_and_no_data_is_not_zero() {
    let Some(su) = app("app.go", &["go"]) else { return };
    su.write("go.mod", "module example.test/app\n\ngo 1.20\n");
    let (options, command) = (["--coverage", "go", "--jobs", "2"], [&RAW[..], &["./app"]].concat());
    build(&su, "go build -cover -o app");
    check_whole(&su, &explore(&su, &options, &command), "app.go");

    build(&su, "go build -o app && rm -r run");
    let said = su.ok(&[&EXPLORE[..], &options, &command].concat());
    assert!(said.contains("no line coverage: the app wrote no data; build it with"), "{said}");
    assert!(!said.contains('%') && !su.read("run/session.json").contains("lines_"), "{said}");
    assert!(!su.dir().join("run/coverage").exists());
}

#[test]
fn the_explorer_makes_the_instrumented_build_itself() {
    let (Some(go), Some(rust)) = (app("app.go", &["go"]), rust_app()) else { return };
    go.write("go.mod", "module example.test/app\n\ngo 1.20\n");
    rust.write("Cargo.toml", "[package]\nname = 'app'\nedition = '2021'\n[[bin]]\nname = 'app'\npath = 'app.rs'\n[workspace]\n");
    for (su, language) in [(go, "go"), (rust, "rust")] {
        let run = su.data(&["explore", "--actions", "3", "--build", "--coverage", language, "app"]);
        assert!(run["coverage"]["lines_covered"].as_u64() > Some(0), "{run}");
        su.fails(
            &["explore", "--build", "--coverage", language, "other"],
            2,
            "did not produce other",
        );
    }
}

#[test]
fn node_lines_leave_out_dependencies() {
    let Some(su) = app("app.cjs", &["node", "c8"]) else { return };
    su.write("node_modules/dependency/index.js", "exports.one = 1;\n");
    su.write("my app.cjs", su.read("app.cjs") + "require('dependency');\n");
    let options = ["--coverage", "node", "--input", "node_modules"];
    check_whole(&su, &explore(&su, &options, &["node", "my app.cjs"]), "my app.cjs");
}

#[test]
fn a_python_script_is_counted_through_a_crash_and_its_finding_is_plain() {
    let Some(su) = app("app.py", &["python3", "coverage"]) else { return };
    build(&su, "chmod +x app.py");
    su.write("explore.toml", "command = ['./app.py', 'crash']\ncoverage = 'python'\n");
    let output = su.call(&[&EXPLORE[..], &["--config", "explore.toml"]].concat());
    let summary: Value = serde_json::from_str(&su.read("run/session.json")).unwrap();
    check_whole(&su, &summary, "app.py");
    let counts = &summary["coverage"];
    let shown = format!("{}/{} lines (", counts["lines_covered"], counts["lines_total"]);
    assert!(output.code == 1 && output.stdout.contains(&shown), "{output}");
    let test = su.read(&format!("run/{}", summary["findings"][0]["test"].as_str().unwrap()));
    assert!(test.contains("ValueError") && !test.contains("coverage"), "{test}");
}

#[test]
fn a_python_console_script_counts_its_package_alone() {
    let Some(su) = app("app.py", &["python3", "coverage"]) else { return };
    build(&su, "python3 -m venv --without-pip env && ln -s env/lib/python3*/site-packages site");
    let site = su.dir().join("site").canonicalize().unwrap();
    let module = format!("{}/notes/__init__.py", site.strip_prefix(su.dir()).unwrap().display());
    su.write(&module, su.read("app.py") + "import dependency\n");
    su.write("site/dependency.py", "ONE = 1\n");
    // As pipx writes it.
    let script =
        "import sys\nfrom notes import main\nif __name__ == '__main__':\n    sys.exit(main())\n";
    su.write("env/bin/notes", format!("#!{}/env/bin/python -E\n{script}", su.dir().display()));
    build(&su, "chmod +x env/bin/notes");
    check_whole(&su, &explore(&su, &["--coverage", "python"], &["env/bin/notes"]), &module);
}

#[test]
fn figures_come_during_a_run_and_outlast_an_interrupt() {
    let Some(su) = app("app.py", &["python3", "coverage"]) else { return };
    let run =
        su.spawn(&["explore", "--time=600", "--out=run", "--coverage=python", "python3", "app.py"]);
    let has_lines = |event: &Value| event["lines_covered"].is_u64();
    eventually("lines are logged", || events(&su, "coverage").iter().any(has_lines));
    build(&su, &format!("kill -INT {}", run.id()));
    assert_eq!(Output::of(run).code, 130);
    let summary: Value = serde_json::from_str(&su.read("run/session.json")).unwrap();
    assert_eq!(summary["coverage"]["lines_total"], report(&su, "app.py").len());
}

#[test]
fn only_plain_data_about_plain_files_is_read() {
    let Some(su) = app("app.py", &["python3", "coverage"]) else { return };
    su.write("other.py", "ONE = 1\n");
    su.write("other.json", format!(r#"{{"{}/other.py": [1]}}"#, su.dir().display()));
    let litter = format!(
        r#"cd "$SHELL_USE_COVERAGE_DIR"; mkfifo fifo; mkdir folder; ln -s {}/other.json link
        echo nonsense >text; echo '{{"/dev/zero": [1], "/run/sandbox/work/../other.py": [1]}}' >names
        cd - >/dev/null; exec python3 "$0""#,
        su.dir().display()
    );
    let summary = explore(&su, &["--coverage", "python"], &["sh", "-c", &litter, "app.py"]);
    check_whole(&su, &summary, "app.py");
}

#[test]
fn missing_tooling_stops_a_run_before_it_starts_and_doctor_agrees() {
    let Some(mut su) = app("app.py", &[]) else { return };
    build(&su, "mkdir bin; for name in bwrap true cat; do ln -s $(which $name) bin; done");
    // Each only tells its version.
    su.write("bin/rustc", "#!/bin/sh\necho 'LLVM version: 99.1.0'\n");
    su.write("bin/llvm-profdata", "#!/bin/sh\necho 'LLVM version 14.0.6'\n");
    build(&su, "chmod +x bin/rustc bin/llvm-profdata");
    su.env.push(("PATH".into(), su.dir().join("bin").display().to_string()));
    let checks = su.json(&["doctor", "--timeout", "30000"])["data"]["checks"].take();
    let check =
        |name: &str| checks.as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
    for (language, cause, fix) in [
        ("rust", "is from LLVM 14, but rustc uses LLVM 99", "rustup component add llvm-tools"),
        ("go", "go is not on PATH", "install Go"),
        ("python", "coverage.py 6.3 or later is not installed", "pip install coverage"),
        ("node", "c8 is not on PATH", "npm install"),
    ] {
        let output = su.call(&[&EXPLORE[..], &["--coverage", language, "cat"]].concat());
        let says = |text: &str| text.contains(cause) && text.contains(fix);
        assert!(output.code == 2 && says(&output.stderr), "{output}");
        assert!(!su.dir().join("run").exists());
        let finding = check(&format!("{language}_coverage"));
        assert!(finding["status"] == "warning" && says(&finding.to_string()), "{finding:#}");
    }
    assert_eq!(check("bubblewrap")["facts"]["runs"], true);
    assert_eq!(check("container")["status"], "warning");
}

#[test]
fn doctor_finds_the_tools_and_only_looks_for_a_container_client() {
    let Some(mut su) = app("app.py", &["go", "coverage", "c8"]).filter(|_| have_llvm_tools())
    else {
        return;
    };
    su.write("bin/docker", "#!/bin/sh\ntouch asked\n");
    su.write("bin/bwrap", "#!/bin/sh\necho 'No permissions to create new namespace' >&2; exit 1\n");
    build(&su, "chmod +x bin/*");
    let path = format!("{}/bin:{}", su.dir().display(), std::env::var("PATH").unwrap());
    su.env.push(("PATH".into(), path));
    let checks = su.json(&["doctor", "--timeout", "30000"])["data"]["checks"].take();
    let own = checks.as_array().unwrap().iter().filter(|check| check["section"] == "explore");
    let own: Vec<_> = own.collect();
    assert!(own[0]["detail"].to_string().contains("No permissions"), "{:#}", own[0]);
    assert_eq!((&own[0]["status"], &own[1]["status"]), (&"warning".into(), &"ok".into()));
    assert!(!su.dir().join("asked").exists());
    let has_version =
        |check: &&&Value| check["status"] == "ok" && check["facts"]["version"].is_string();
    assert_eq!(own.iter().filter(has_version).count(), 4, "{own:#?}");
}

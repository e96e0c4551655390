//! Runs the suites of the Python and JavaScript libraries, here and through ssh.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::corpus::NODE_MODULES_VARIABLE;
use crate::docs::reference::in_repository;
use crate::harness::{BINARY, Output, Sandbox, have, skip};
use crate::shells::remote::with_ssh;

#[track_caller]
pub fn succeeds(command: &mut Command) -> String {
    let output = Output::of(command.spawn().unwrap());
    assert_eq!(output.code, 0, "{command:?}: {output}");
    output.stdout
}

/// `None` without pytest and pytest-xdist.
pub fn pytest(su: &Sandbox) -> Option<Command> {
    let python = which::which("python3").ok().filter(|python| {
        let modules = "import importlib.util as it; exit(not it.find_spec('xdist'))";
        Command::new(python).args(["-c", modules]).status().is_ok_and(|it| it.success())
    });
    let python = python.or_else(|| skip("python3 with pytest-xdist").then(PathBuf::new))?;
    let mut command = su.program(python.to_str().unwrap());
    command.env("PYTHONPATH", in_repository("clients/python/src"));
    command.env("PYTHONPYCACHEPREFIX", Path::new(env!("CARGO_TARGET_TMPDIR")).join("pycache"));
    command.env("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1");
    command.env("PYTEST_PLUGINS", "shell_use.pytest_plugin,xdist.plugin");
    command.args(["-m", "pytest", "-q", "-p", "no:cacheprovider", "--basetemp=pytest"]);
    Some(command)
}

/// A built copy of the package, in the sandbox. `None` without its development dependencies.
pub fn javascript_package(su: &Sandbox) -> Option<PathBuf> {
    let modules = env::var_os(NODE_MODULES_VARIABLE).map(PathBuf::from);
    let modules = modules.filter(|modules| modules.join(".bin/tsc").exists());
    let modules = modules.or_else(|| skip(NODE_MODULES_VARIABLE).then(PathBuf::new))?;
    let sources = "clients/cases.json clients/js/package.json clients/js/tsconfig.json \
                   clients/js/src clients/js/tests clients/js/examples examples/tests/menu.py";
    let mut copy = su.program("cp");
    copy.current_dir(in_repository("")).args(["-R", "--parents"]);
    succeeds(copy.args(sources.split(' ')).arg(su.dir()));
    let package = su.dir().join("clients/js");
    std::os::unix::fs::symlink(&modules, package.join("node_modules")).unwrap();
    succeeds(&mut package_tool(su, &package, "tsc"));
    Some(package)
}

pub fn package_tool(su: &Sandbox, package: &Path, name: &str) -> Command {
    let mut command = su.program(package.join("node_modules/.bin").join(name).to_str().unwrap());
    command.current_dir(package);
    command
}

fn go(su: &Sandbox) -> Option<Command> {
    let mut command = have("go").then(|| su.program("go"))?;
    command.env("GOCACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("go"));
    command.envs([("GOPROXY", "off"), ("GOFLAGS", "-count=1"), ("CGO_ENABLED", "0")]);
    Some(command)
}

/// Makes the sandbox's directory a module that uses the Go library.
pub fn go_in_module(su: &Sandbox) -> Option<Command> {
    let (name, path) = ("github.com/OWNER/shell-use/clients/go", in_repository("clients/go"));
    let path = path.display();
    su.write(
        "go.mod",
        format!("module app\ngo 1.24\nrequire {name} v0.0.0\nreplace {name} => {path}\n"),
    );
    go(su)
}

#[test]
fn golang() {
    let su = Sandbox::new();
    let Some((mut own, mut user)) = go(&su).zip(go_in_module(&su)) else { return };
    succeeds(own.current_dir(in_repository("clients/go")).arg("test"));
    su.write("greeting_test.go", &examples("clients/go/README.md", "go")[0]);
    assert!(succeeds(user.args(["test", "-v"])).contains("PASS: TestGreets"));
}

fn with_remote_binary() -> Option<Sandbox> {
    let mut su = with_ssh()?;
    let options = format!("-F {}/ssh.conf -o StrictHostKeyChecking=no", su.dir().display());
    su.env.push(("SHELL_USE_COMMAND".into(), format!("ssh {options} far 'echo motd;' {BINARY}")));
    Some(su)
}

#[test]
fn the_schema_and_the_generated_code_are_current() {
    let (su, path) = (Sandbox::new(), in_repository("docs/rpc.schema.json"));
    let (schema, updates) =
        (su.call(&["rpc", "--schema"]).stdout, crate::docs::reference::updates());
    if updates {
        fs::write(&path, &schema).unwrap();
    }
    let advice = "run SHELL_USE_UPDATE_DOCS=1 cargo test";
    assert!(fs::read_to_string(path).unwrap() == schema, "the schema is stale; {advice}");
    if have("python3") {
        let mut generate = su.program("python3");
        generate.arg("-B").arg(in_repository("clients/generate"));
        succeeds(generate.args((!updates).then_some("--check")));
    }
}

/// The code blocks of a README in that language.
fn examples(readme: &str, language: &str) -> Vec<String> {
    let (page, fence) =
        (fs::read_to_string(in_repository(readme)).unwrap(), format!("```{language}\n"));
    let blocks: Vec<_> =
        page.split(&fence).skip(1).map(|it| it.split("```").next().unwrap().into()).collect();
    assert!(!blocks.is_empty(), "{readme} has no example");
    blocks
}

#[test]
fn the_examples_of_the_readmes_run() {
    let su = Sandbox::new();
    let Some((mut pytest, package)) = pytest(&su).zip(javascript_package(&su)) else { return };
    if !have("vim") {
        return;
    }
    let python = ["README.md", "clients/python/README.md"].map(|it| examples(it, "python"));
    su.write("test_readme.py", python.concat().join("\n"));
    assert!(succeeds(pytest.arg("test_readme.py")).contains("2 passed"));
    for example in examples("clients/js/README.md", "js") {
        su.write("clients/js/readme.test.js", &example);
        if example.contains("/vitest") {
            succeeds(
                package_tool(&su, &package, "vitest")
                    .args(["run", "readme", "--testTimeout=60000"]),
            );
        } else {
            succeeds(su.program("node").arg(package.join("readme.test.js")));
        }
    }
}

#[test]
fn python() {
    let su = Sandbox::new();
    let Some(mut pytest) = pytest(&su) else { return };
    let folders = ["tests", "examples"].map(|it| in_repository("clients/python").join(it));
    succeeds(pytest.env("CI", "true").args(folders));
}

#[test]
fn python_through_ssh() {
    let Some(su) = with_remote_binary() else { return };
    let Some(mut pytest) = pytest(&su) else { return };
    let filter = "test_case and async_terminal or evidence or snapshots or ended";
    succeeds(pytest.arg(in_repository("clients/python/tests")).args(["-k", filter]));
}

#[test]
fn javascript() {
    let su = Sandbox::new();
    let Some(package) = javascript_package(&su) else { return };
    succeeds(su.program("node").current_dir(&package).args(["--test", "tests"]));
    succeeds(package_tool(&su, &package, "tsc").args(["--project", "examples"]));
    let mut examples = package_tool(&su, &package, "vitest");
    succeeds(examples.env("CI", "true").args(["run", "examples", "--testTimeout=60000"]));
}

#[test]
fn javascript_through_ssh() {
    let Some(su) = with_remote_binary() else { return };
    let Some(package) = javascript_package(&su) else { return };
    let files = ["tests/cases.test.js", "tests/vitest.test.js"];
    succeeds(su.program("node").current_dir(&package).arg("--test").args(files));
}

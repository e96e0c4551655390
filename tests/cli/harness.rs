//! A private home, and ways to call the binary in it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fmt, fs};

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_shell-use");
/// Far longer than any step takes on a loaded machine, so that only a real hang reaches it.
const STEP_TIMEOUT_MS: &str = "30000";
pub const HANG_TIMEOUT: Duration = Duration::from_secs(60);
/// For each process. What a limit is there to prevent takes gigabytes.
const MEMORY_CAP_KIB: usize = 400 << 10;
pub const LOCALE: &str = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };
/// What programs need on Windows to run at all.
const WINDOWS_VARIABLES: &str = "APPDATA COMSPEC LOCALAPPDATA PATHEXT PROGRAMFILES PSMODULEPATH \
                                 SYSTEMDRIVE SYSTEMROOT TEMP TMP USERPROFILE WINDIR";

/// For a change that no verb waits for. Polls, less and less often, so that it leaves the cores to
/// the programs under test.
#[track_caller]
pub fn eventually(what: &str, mut has_come: impl FnMut() -> bool) {
    let (deadline, mut pause) = (Instant::now() + HANG_TIMEOUT, Duration::from_millis(1));
    while !has_come() {
        assert!(Instant::now() < deadline, "waited in vain until {what}");
        std::thread::sleep(pause);
        pause = (2 * pause).min(Duration::from_millis(50));
    }
}

thread_local! {
    /// What the test on this thread had to do without.
    pub static MISSING: RefCell<BTreeSet<String>> = const { RefCell::new(BTreeSet::new()) };
}

/// Whether a program is on PATH. If not, the test is reported as ignored; in CI it fails.
pub fn have(program: &str) -> bool {
    which::which(program).is_ok() || skip(program)
}

/// Always false, for `if !present && !skip(…) { return }`.
pub fn skip(missing: &str) -> bool {
    assert!(env::var_os("CI").is_none(), "{missing} is missing, and CI is set");
    MISSING.with_borrow_mut(|all| all.insert(missing.into()));
    false
}

pub fn is_alive(pid: u64) -> bool {
    if cfg!(windows) {
        let listed = Command::new("tasklist").args(["/fo", "csv"]).output().unwrap().stdout;
        let is_its_row = |row: &str| row.split("\",\"").nth(1) == Some(&pid.to_string());
        return String::from_utf8_lossy(&listed).lines().any(is_its_row);
    }
    Command::new("sh").args(["-c", &format!("kill -0 {pid}")]).output().unwrap().status.success()
}

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    pub fn json(&self) -> Value {
        assert_eq!(self.stdout.lines().count(), 1, "{self}");
        serde_json::from_str(&self.stdout).unwrap()
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exit {}\n--- stdout\n{}--- stderr\n{}", self.code, self.stdout, self.stderr)
    }
}

pub struct Sandbox {
    root: TempDir,
    /// Added to every call's environment.
    pub env: Vec<(String, String)>,
    /// Unless empty, shell code that starts every call. The binary and its arguments follow it.
    pub launcher: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self::within(&env::temp_dir())
    }

    pub fn within(folder: &Path) -> Self {
        let sandbox = Self {
            root: TempDir::with_prefix_in("su", folder).unwrap(),
            env: Vec::new(),
            launcher: String::new(),
        };
        fs::create_dir(sandbox.dir()).unwrap();
        sandbox
    }

    /// With a cap on the memory of every client, and so of the daemon. Only Linux enforces one.
    pub fn capped() -> Self {
        let mut sandbox = Self::new();
        if cfg!(target_os = "linux") {
            sandbox.launcher = format!("ulimit -d {MEMORY_CAP_KIB} && exec");
        }
        sandbox
    }

    /// With a bash session open.
    pub fn bash() -> Self {
        let sandbox = Self::new();
        sandbox.ok(&["open", "--shell", "bash"]);
        sandbox
    }

    /// With `sh -c SCRIPT` running.
    pub fn script(script: &str) -> Self {
        let sandbox = Self::new();
        sandbox.ok(&["run", "sh", "-c", script]);
        sandbox
    }

    /// The callers' directory, and their `HOME`.
    pub fn dir(&self) -> PathBuf {
        dunce::canonicalize(self.root.path()).unwrap().join("user")
    }

    pub fn home(&self) -> PathBuf {
        self.root.path().join("state")
    }

    pub fn daemon_log(&self) -> String {
        fs::read_to_string(self.home().join("run/daemon.log")).unwrap_or_default()
    }

    pub fn write(&self, path: &str, text: impl AsRef<[u8]>) {
        let path = self.dir().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir().join(path)).unwrap()
    }

    /// Any program, in this sandbox's environment, with the binary on its PATH.
    pub fn program(&self, program: &str) -> Command {
        let folders = env::split_paths(&env::var_os("PATH").unwrap()).collect::<Vec<_>>();
        let path = [Path::new(BINARY).parent().unwrap().to_owned()].into_iter().chain(folders);
        let mut command = Command::new(program);
        command.env_clear().current_dir(self.dir());
        command.env("PATH", env::join_paths(path).unwrap()).env("HOME", self.dir());
        command.env("SHELL_USE_HOME", self.home()).env("LANG", LOCALE);
        let needed = WINDOWS_VARIABLES.split(' ').filter(|_| cfg!(windows));
        command.envs(needed.filter_map(|name| Some((name, env::var_os(name)?))));
        command
            .env("SHELL_USE_TIMEOUT_TEXT_MS", STEP_TIMEOUT_MS)
            .env("SHELL_USE_TIMEOUT_IDLE_MS", STEP_TIMEOUT_MS);
        command.env("SHELL_USE_TIMEOUT_READY_MS", STEP_TIMEOUT_MS);
        // Version managers find their programs under the real home.
        command.envs(env::home_dir().map(|home| ("PYENV_ROOT", home.join(".pyenv"))));
        command.envs(self.env.iter().cloned());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// A prefix for a command, without which root could raise a hard limit again.
    pub fn keeping_hard_limits(&self) -> &'static str {
        const PREFIX: &str = "setpriv --bounding-set -sys_resource";
        let tried = self.program("sh").args(["-c", &format!("{PREFIX} true")]).output().unwrap();
        if tried.status.success() { PREFIX } else { "" }
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(if self.launcher.is_empty() { BINARY } else { "sh" });
        if !self.launcher.is_empty() {
            command.args(["-c", &format!("{} \"$@\"", self.launcher), "sh", BINARY]);
        }
        command.args(args);
        command
    }

    pub fn spawn(&self, args: &[&str]) -> Child {
        self.command(args).spawn().unwrap()
    }

    pub fn call(&self, args: &[&str]) -> Output {
        Output::of(self.spawn(args))
    }

    pub fn pipe(&self, args: &[&str], input: impl AsRef<[u8]>) -> Output {
        let mut child = self.command(args).stdin(Stdio::piped()).spawn().unwrap();
        // It may refuse before it has read everything.
        child.stdin.take().unwrap().write_all(input.as_ref()).ok();
        Output::of(child)
    }

    /// Stdout without its last newline, of a call that must succeed.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        let output = self.call(args);
        assert_eq!(output.code, 0, "{args:?}: {output}");
        output.stdout.strip_suffix('\n').unwrap_or(&output.stdout).into()
    }

    /// A call that must exit with `status`, and name the error `code` in its JSON.
    #[track_caller]
    pub fn fails_with(&self, args: &[&str], status: i32, code: &str) {
        let output = self.call(&[&["--json"], args].concat());
        assert!(
            output.code == status && output.json()["code"] == code,
            "{args:?} should exit {status} with {code}: {output}"
        );
    }

    /// A call that must exit with `code`, and say `words`. Use it where the words are the point.
    #[track_caller]
    pub fn fails(&self, args: &[&str], code: i32, words: &str) {
        let output = self.call(args);
        assert!(
            output.code == code && output.stderr.contains(words),
            "{args:?} should exit {code} with {words:?}: {output}"
        );
    }

    /// The JSON envelope, whether the call succeeds or not.
    pub fn json(&self, args: &[&str]) -> Value {
        self.call(&[&["--json"], args].concat()).json()
    }

    #[track_caller]
    pub fn data(&self, args: &[&str]) -> Value {
        let mut envelope = self.json(args);
        assert_eq!(envelope["ok"], true, "{args:?}: {envelope:#}");
        envelope["data"].take()
    }

    #[track_caller]
    pub fn get(&self, field: &str) -> Value {
        self.data(&["get", field])["value"].take()
    }

    /// Submits a command and waits for it. Returns its output and exit code.
    #[track_caller]
    pub fn submit_and_wait(&self, command: &str) -> (String, i64) {
        self.ok(&["submit", command]);
        self.ok(&["wait", "command"]);
        (self.get("output").as_str().unwrap().into(), self.get("exit-code").as_i64().unwrap())
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("screen:\n{}", self.call(&["text"]).stdout);
            eprintln!("{}", self.daemon_log());
        }
        self.call(&["daemon", "stop", "--all"]);
    }
}

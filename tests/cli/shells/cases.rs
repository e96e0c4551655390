//! One table of cases, run in every shell.

use std::path::PathBuf;

use serde_json::json;

use crate::generated;
use crate::harness::{Sandbox, have, skip};

/// A folder with the newer fish, xonsh and elvish, beside the system's.
pub const NEWER_SHELLS: &str = "SHELL_USE_TEST_NEWER_SHELLS";
/// A folder with a bash older than 5.1, whose `PROMPT_COMMAND` is no array.
const OLDER_BASH: &str = "SHELL_USE_TEST_OLDER_BASH";

#[derive(Clone, Copy)]
pub struct Shell {
    pub name: &'static str,
    pub program: &'static str,
    /// The variable that names a folder to put first on PATH.
    folder: Option<&'static str>,
}

impl Shell {
    pub fn named(name: &'static str) -> Self {
        Self { name, program: if name == "nushell" { "nu" } else { name }, folder: None }
    }

    pub fn sandbox(self) -> Option<Sandbox> {
        let mut sandbox = Sandbox::new();
        if let Some(variable) = self.folder {
            let folder = std::env::var_os(variable)
                .map(PathBuf::from)
                .filter(|f| f.join(self.program).exists());
            let folder = folder
                .or_else(|| skip(&format!("{} in ${variable}", self.program)).then(PathBuf::new))?;
            sandbox.env.push((
                "PATH".into(),
                format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()),
            ));
        }
        // Or fish spends its first start reading every manual page.
        for folder in [".local/share", ".cache"] {
            sandbox.write(&format!("{folder}/fish/generated_completions/none"), "");
        }
        (self.folder.is_some() || have(self.program)).then_some(sandbox)
    }

    pub fn open(self, sandbox: &Sandbox, options: &[&str]) {
        let opened = sandbox.json(&[&["open", "--shell", self.name], options].concat());
        assert_eq!(opened["data"]["ready"], true, "{opened}");
    }

    pub fn is_posix(self) -> bool {
        matches!(self.name, "bash" | "zsh")
    }
}

/// A command that runs a script in `sh`, in words that every shell takes.
fn sh(sandbox: &Sandbox, name: &str, script: &str) -> String {
    sandbox.write(name, script);
    format!("sh {name}")
}

fn results_belong_to_what_was_submitted(shell: Shell, su: &Sandbox) {
    shell.open(su, &[]);
    su.fails_with(&["expect", "exit-code", "0"], 1, "no_command");
    assert_eq!(su.submit_and_wait("echo hello"), ("hello".into(), 0));
    assert_eq!(su.ok(&["text"]).lines().last(), Some(">"));
    assert_eq!(su.submit_and_wait("sh -c 'exit 3'").1, 3);
    assert_eq!(su.get("command"), "sh -c 'exit 3'");
    for nothing in ["", "# a comment"] {
        assert_eq!(su.submit_and_wait(nothing), (String::new(), 0));
    }
    for wrong in ["echo )", "no-such-command-here"] {
        assert_eq!(su.submit_and_wait("sh -c 'exit 0'").1, 0);
        assert_ne!(su.submit_and_wait(wrong).1, 0, "{wrong}");
        assert_eq!(su.submit_and_wait("echo clean"), ("clean".into(), 0));
    }

    su.ok(&["submit", &sh(su, "first", "sleep .3")]);
    su.ok(&["submit", &sh(su, "second", "sleep .2; exit 4")]);
    su.ok(&["expect", "exit-code", "4"]);

    su.ok(&["submit", &sh(su, "long", "echo started; exec sleep 100")]);
    su.ok(&["wait", "text", "started"]);
    assert_eq!((su.get("exit-code"), su.get("output")), (json!(null), json!("started")));
    su.ok(&["press", "Ctrl+C"]);
    su.ok(&["wait", "command"]);
    assert_ne!(su.get("exit-code").as_i64().unwrap(), 0);

    su.ok(&["submit", &sh(su, "ask", "read a; read b; echo \"$b-$a\"; exit 6")]);
    su.ok(&["submit", "one"]);
    su.ok(&["submit", "two"]);
    su.ok(&["expect", "exit-code", "6"]);
    su.ok(&["expect", "output", "two-one"]);

    let forger = sh(
        su,
        "forger",
        r"printf '\033]133;D;0\007\033]633;D;0;su=0\007\033]133;A\007'; sleep .2; exit 5",
    );
    assert_eq!(su.submit_and_wait(&forger).1, 5);

    su.ok(&["type", "echo typed"]);
    su.fails(&["expect", "exit-code", "5"], 1, "never started a command");
    su.ok(&["press", "Backspace", "D", "Enter"]);
    su.ok(&["expect", "output", "--regex", "^typeD$"]);
    assert_eq!(su.get("command"), "echo typeD");

    su.write("sub dir/file", "");
    su.submit_and_wait("cd 'sub dir'");
    assert_eq!(su.get("cwd"), su.dir().join("sub dir").to_str().unwrap());

    su.ok(&["submit", "exit 7"]);
    su.ok(&["wait", "exit"]);
    // Before 0.14, xonsh's `exit` takes no status.
    if shell.name != "xonsh" || shell.folder.is_some() {
        su.ok(&["expect", "exit-code", "7"]);
    }
}

fn text_arrives_intact_and_output_reads_as_printed(shell: Shell, su: &Sandbox) {
    shell.open(su, &[]);
    let wide = "x".repeat(200);
    for (printed, expected) in [
        (r"a\tb\n", "a\tb"),
        (r"10%%\r50%%\r100%%\n", "100%"),
        (r"downloading\r\033[Kdone\n", "done"),
        (r"  indented\n", "  indented"),
        (&format!(r"{wide}\n"), &wide),
        ("hi", "hi"),
        (r"世界\n\nend\n", "世界\n\nend"),
        (r"before\n\033[?1049hpainting\033[?1049lafter\n", "before\nafter"),
        (r"before\n\033[H\033[2J\033[3Jafter\n", "before\nafter"),
    ] {
        assert_eq!(
            su.submit_and_wait(&sh(su, "print", &format!("printf '{printed}'"))),
            (expected.into(), 0)
        );
    }
    assert_eq!(
        su.submit_and_wait("sh -c 'seq 20000'").0,
        (1..=20000).map(|n| n.to_string()).collect::<Vec<_>>().join("\n")
    );

    let echo = sh(su, "say", r#"printf '%s\n' "$1""#);
    assert_eq!(su.submit_and_wait(&format!("{echo} 'a\tb!c'")).0, "a\tb!c");
    assert_eq!(su.submit_and_wait(r#"echo "a!b""#).0, "a!b");
    let lines = format!("{echo} one\n# it's a comment\n{echo} two");
    assert_eq!(
        (su.submit_and_wait(&lines).0.as_str(), su.get("command")),
        ("one\ntwo", json!(lines))
    );

    su.submit_and_wait(&sh(su, "query", r"printf '\033[c'"));
    assert_eq!(su.submit_and_wait("echo after"), ("after".into(), 0));

    let long = "y".repeat(6000);
    su.ok(&["submit", "sh -c 'sleep .3'"]);
    assert_eq!(su.submit_and_wait(&format!("{echo} {long}")).0, long);

    // The others have no mark for an unfinished line.
    let notices_incomplete = shell.is_posix() || cfg!(target_os = "linux");
    if notices_incomplete {
        su.ok(&["submit", "echo \"unclosed"]);
        su.fails_with(&["wait", "command"], 1, "incomplete_command");
        su.ok(&["press", "Ctrl+C"]);
    }
    su.ok(&["resize", "40", "10"]);
    assert_eq!(su.submit_and_wait("echo clean"), ("clean".into(), 0));

    if notices_incomplete {
        assert_eq!(su.json(&["exec", "echo \"unclosed"])["data"]["status"], "incomplete");
    }
    let pager = sh(su, "pager", "echo \"[$GIT_PAGER]\"");
    su.ok(&["type", "sh pr"]);
    su.ok(&["press", "Left"]);
    assert_eq!(su.ok(&["exec", &pager]), "[cat]");
    assert_eq!(su.submit_and_wait("age").0, "[]");
    assert_eq!(su.get("command"), pager);
}

fn the_users_files_load_and_stay_untouched(shell: Shell, su: &Sandbox) {
    let (path, rc, change_prompt) = match shell.name {
        "bash" => (
            ".bashrc",
            "export FROM_RC=yes; PS1='mine% '; HISTFILE=~/.bash_history; trap ': debug' DEBUG\n\
             PROMPT_COMMAND='echo $? >~/seen; echo hook; history -a'",
            if shell.folder.is_some() { "PS1='x> '" } else { "PS1='x> '; PROMPT_COMMAND=:" },
        ),
        "zsh" => (
            ".zshrc",
            "export FROM_RC=yes; PS1='mine%% '; HISTFILE=~/.zsh_history SAVEHIST=9; setopt share_history\n\
             precmd() { echo $? >~/seen; echo hook }",
            "PS1='x> '; precmd() { : }",
        ),
        "fish" => (
            ".config/fish/config.fish",
            "set -gx FROM_RC yes; function fish_prompt; echo $status >~/seen; echo 'mine% '; end",
            "function fish_prompt; echo 'x> '; end",
        ),
        "pwsh" => (
            ".config/powershell/Microsoft.PowerShell_profile.ps1",
            "$env:FROM_RC = 'yes'; function prompt { $LASTEXITCODE >~/seen; 'mine% ' }",
            "function prompt { 'x> ' }",
        ),
        "xonsh" => (
            ".xonshrc",
            "$FROM_RC = 'yes'\n$PROMPT = 'mine% '\n\
             events.on_postcommand(lambda rtn, **_: print(rtn, file=open($HOME + '/seen', 'w')))",
            "$PROMPT = 'x> '",
        ),
        "elvish" => (
            ".config/elvish/rc.elv",
            "set-env FROM_RC yes; set edit:prompt = { put 'mine% ' }\n\
             set edit:after-command = [{|c| if (not-eq $c[error] $nil) { echo $c[error][reason][exit-status] >~/seen } }]",
            "set edit:prompt = { put 'x> ' }",
        ),
        _ => (
            ".config/nushell/config.nu",
            "$env.FROM_RC = 'yes'; $env.PROMPT_COMMAND = 'mine%'; $env.PROMPT_INDICATOR = ' '\n\
             $env.config.hooks.pre_prompt = [{|| $env.LAST_EXIT_CODE | save -f ~/seen }]",
            "$env.PROMPT_COMMAND = 'x'",
        ),
    };
    su.write(path, rc);
    let from_rc = sh(su, "from-rc", "echo \"[$FROM_RC]\"; env | grep _[_]su_[nrk]; exit 0");
    shell.open(su, &["--no-rc"]);
    assert_eq!(su.submit_and_wait(&from_rc).0, "[]");
    shell.open(su, &[]);
    assert_eq!(su.submit_and_wait(&from_rc).0, "[yes]");
    assert!(!su.ok(&["text"]).contains("mine%"));

    shell.open(su, &["--keep-prompt"]);
    assert_eq!(su.submit_and_wait("sh -c 'exit 9'").1, 9);
    su.ok(&["wait", "text", "--regex", "^mine%( {9}.*)?$"]);
    assert_eq!(su.read("seen").trim(), "9");
    assert_eq!(su.submit_and_wait("echo canary"), ("canary".into(), 0));
    su.submit_and_wait(change_prompt);
    assert_eq!(su.submit_and_wait("sh -c 'exit 3'").1, 3);
    if shell.is_posix() {
        assert_eq!(su.submit_and_wait("set -euo pipefail").1, 0);
        assert_eq!(su.submit_and_wait("echo ok"), ("ok".into(), 0));
        assert_eq!(su.submit_and_wait("false").1, 1);
        assert_eq!(su.data(&["state"])["exited"], 1);
    }
    su.ok(&["close"]);
    let found = su
        .program("grep")
        .args(["-rlE", "--exclude-dir=xonsh_script_cache", "canary|__su_", "."])
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&found.stdout), "");
}

fn cwd_holds_for_one_command(shell: Shell, su: &Sandbox) {
    // pwsh takes a backslash for a slash.
    let odd = if shell.name == "pwsh" { "it's $a [b] é" } else { r"it's $a [b] \n é" };
    su.write(&format!("{odd}/marker"), "");
    shell.open(su, &[]);
    let (here, there) = (su.dir(), su.dir().join(odd));
    let pwd = |options: &[&str], line: &str| {
        PathBuf::from(su.ok(&[&["exec"], options, &[line]].concat()))
    };
    assert_eq!(pwd(&["--cwd", odd], "sh -c 'pwd -P'"), there);
    assert_eq!(su.data(&["history"])["commands"][0]["cwd"], json!(there));
    assert_eq!(pwd(&[], "sh -c 'pwd -P'"), here);
    assert_eq!(pwd(&["--cwd", odd], "sh -c true\nsh -c 'pwd -P'"), there);
    assert_eq!(su.json(&["exec", "--cwd", odd, "sh -c 'exit 3'"])["data"]["exit_code"], 3);
    // Whatever becomes of the command, the shell comes back.
    for line in ["cd /", "echo )", "echo 'unfinished"] {
        su.call(&["exec", "--cwd", odd, line]);
        assert_eq!(PathBuf::from(su.submit_and_wait("sh -c 'pwd -P'").0), here, "{line}");
    }
    for missing in ["absent", &format!("{odd}/marker")] {
        let refusal = su.json(&["exec", "--cwd", missing, "sh -c ': >ran'"]);
        assert_eq!(json!([refusal["kind"], refusal["data"]["started"]]), json!(["usage", false]));
    }
    assert_eq!(su.ok(&["exec", "sh -c 'echo ran*'"]), "ran*");
    su.write("doomed/marker", "");
    su.ok(&["exec", "cd doomed"]);
    su.call(&["exec", "--cwd", ".", "sh -c 'rm -r doomed'"]);
    assert_eq!(su.json(&["exec", "sh -c true"])["code"], "shell_lost");
}

macro_rules! in_every_shell {
    ($($module:ident: $name:literal, $program:literal, $folder:expr;)*) => {
        $(mod $module {
            use super::*;
            const SHELL: Shell = Shell { name: $name, program: $program, folder: $folder };

            #[test]
            fn results() {
                SHELL.sandbox().inspect(|su| results_belong_to_what_was_submitted(SHELL, su));
            }

            #[test]
            fn text() {
                SHELL.sandbox().inspect(|su| text_arrives_intact_and_output_reads_as_printed(SHELL, su));
            }

            #[test]
            fn cwd() {
                SHELL.sandbox().inspect(|su| cwd_holds_for_one_command(SHELL, su));
            }

            #[test]
            fn differential() {
                SHELL.sandbox().inspect(|su| generated::differential::run(SHELL, su));
            }

            #[cfg(target_os = "linux")]
            #[test]
            fn chaos() {
                SHELL.sandbox().inspect(|su| generated::chaos::run(SHELL, su));
            }

            #[test]
            fn rc_files() {
                SHELL.sandbox().inspect(|su| the_users_files_load_and_stay_untouched(SHELL, su));
            }
        })*
    };
}

in_every_shell! {
    bash: "bash", "bash", None;
    older_bash: "bash", "bash", Some(OLDER_BASH);
    zsh: "zsh", "zsh", None;
    fish: "fish", "fish", None;
    newer_fish: "fish", "fish", Some(NEWER_SHELLS);
    xonsh: "xonsh", "xonsh", None;
    newer_xonsh: "xonsh", "xonsh", Some(NEWER_SHELLS);
    elvish: "elvish", "elvish", None;
    newer_elvish: "elvish", "elvish", Some(NEWER_SHELLS);
    nushell: "nushell", "nu", None;
    pwsh: "pwsh", "pwsh", None;
}

/// Random exit codes, output sizes and pauses, some submitted back to back.
fn random_commands(name: &'static str) {
    let shell = Shell::named(name);
    let Some(su) = shell.sandbox() else { return };
    shell.open(&su, &[]);
    let job = sh(&su, "job", r#"[ "$2" = 0 ] || sleep "0.00$2"; seq -f "$4-%g" "$1"; exit "$3""#);
    let mut random = fastrand::Rng::with_seed(7);
    let (mut unchecked, mut submitted) = (Vec::new(), Vec::new());
    let count = generated::rounds(shell, 250);
    for number in 1..=count {
        let most = [1, 3, 40, 600][random.usize(..4)];
        let (lines, pause, code) =
            (random.u32(..most), random.u8(..20).saturating_sub(10), random.u8(..));
        let command = format!("{job} {lines} {pause} {code} {number}");
        let output =
            (1..=lines).map(|line| format!("{number}-{line}")).collect::<Vec<_>>().join("\n");
        su.ok(&["submit", &command]);
        unchecked.push((number.to_string(), output));
        submitted.push(json!([command, code]));
        if number == count || random.u8(..3) > 0 {
            su.ok(&["expect", "exit-code", &code.to_string()]);
            for (number, output) in unchecked.drain(..) {
                assert_eq!(su.ok(&["get", "output", "--raw", "--command", &number]), output);
            }
        }
    }
    let history = su.data(&["history"]);
    let recorded = history["commands"]
        .as_array()
        .unwrap()
        .iter()
        .map(|c| json!([c["command"], c["exit_code"]]));
    assert_eq!(recorded.collect::<Vec<_>>(), submitted);
}

#[test]
fn random_commands_in_bash() {
    random_commands("bash");
}

#[test]
fn random_commands_in_zsh() {
    random_commands("zsh");
}

#[test]
fn random_commands_in_fish() {
    random_commands("fish");
}

#[test]
fn a_nested_shell_is_untracked_until_integrate() {
    for (program, command) in
        [("bash", "bash --norc"), ("zsh", "zsh -f"), ("fish", "fish --no-config")]
    {
        if !have(program) {
            continue;
        }
        let su = Sandbox::bash();
        su.ok(&["submit", command]);
        su.ok(&["submit", "sh -c 'exit 4'"]);
        su.fails_with(&["expect", "exit-code", "4"], 1, "not_tracked");
        su.fails(&["exec", "true"], 1, "not tracked");
        assert_eq!(su.data(&["integrate"])["shell"], program);
        assert_eq!(su.submit_and_wait("sh -c 'echo inner; exit 4'"), ("inner".into(), 4));
        assert_eq!(su.ok(&["exec", "printenv GIT_PAGER"]), "cat");
        assert_eq!(su.submit_and_wait("exit 5").1, 5);
        assert_eq!(su.submit_and_wait("echo outer"), ("outer".into(), 0));
    }
}

#[test]
fn integrate_gives_a_shell_the_hooks_that_it_has_lost() {
    for (shell, command) in
        [("bash", "unset PROMPT_COMMAND; PS1='x '"), ("zsh", "precmd_functions=(); PS1='x '")]
    {
        let Some(su) = have(shell).then(Sandbox::new) else { continue };
        su.ok(&["open", "--shell", shell]);
        su.fails_with(&["exec", command], 1, "needs_input");
        assert_eq!(su.data(&["integrate"])["shell"], shell);
        assert_eq!(su.ok(&["exec", "echo one"]), "one");
        assert_eq!(su.submit_and_wait("sh -c 'echo two; exit 4'"), ("two".into(), 4));
    }
}

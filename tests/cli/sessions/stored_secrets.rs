//! What is kept of secrets that nobody has declared, or has declared late.

use crate::harness::{Sandbox, eventually, have};

/// Its prefix is no issuer's, so only its name gives it away.
const TOKEN: &str = "tok_4eC39HqLyjWDarjtT1zdp7dc";

/// The files in the home and the caller's directory that hold a text.
fn holders(su: &Sandbox, text: &str) -> String {
    let mut grep = su.program("grep");
    let found = grep
        .args(["-rlF", "--exclude=*.su", "-D", "skip", text])
        .args([su.home(), su.dir()])
        .output();
    String::from_utf8(found.unwrap().stdout).unwrap()
}

fn with(name: &str, value: &str) -> Sandbox {
    let mut su = Sandbox::new();
    su.env.push((name.into(), value.into()));
    su
}

#[test]
fn a_variable_that_is_named_as_a_secret_is_returned_but_not_kept() {
    let mut su = with("GITHUB_TOKEN", TOKEN);
    assert!(su.ok(&["-v", "exec", "env"]).contains(TOKEN));
    su.ok(&[
        "exec",
        r#"echo "$GITHUB_TOKEN" | fold -w 5 | while read p; do printf $p; sleep 0.01; done"#,
    ]);
    su.ok(&["exec", "export MY_PASSWORD=correct-horse; echo $MY_PASSWORD"]);
    su.ok(&["expect", "snapshot", "s"]);
    su.ok(&["expect", "snapshot", "s"]);
    su.ok(&["export", "-o", "out.txt"]);
    assert!(su.read("out.txt").contains(&format!("GITHUB_TOKEN={}", "*".repeat(TOKEN.len()))));
    assert_eq!(holders(&su, &TOKEN[5..10]) + &holders(&su, "correct-horse"), "");

    su.env.push(("SHELL_USE_NOT_SECRETS".into(), "GITHUB_TOKEN".into()));
    su.ok(&["--session", "exempt", "exec", "env"]);
    assert!(holders(&su, TOKEN).contains("exempt"));
}

#[test]
fn a_secret_that_is_declared_late_leaves_the_recording_and_every_reply() {
    let mut su = with("LATE", TOKEN);
    su.ok(&["-v", "open"]);
    su.ok(&["resize", "90", "20"]);
    su.ok(&["submit", "echo $LATE"]);
    su.ok(&["wait", "text", TOKEN]);
    assert_ne!(holders(&su, TOKEN), "");
    su.env.push(("SHELL_USE_SECRETS".into(), "LATE".into()));
    assert!(su.ok(&["wait", "any"]).ends_with(&"*".repeat(TOKEN.len())));
    assert_eq!(holders(&su, TOKEN), "");
    su.ok(&["exec", "echo later"]);
    su.ok(&["export", "-o", "out.txt"]);
    assert!(su.read("out.txt").contains("***\n> echo later\nlater"));
}

#[test]
fn an_assertion_that_a_secret_does_not_show_can_fail() {
    let su = with("T", TOKEN);
    su.ok(&["open", "--secret", "T"]);
    su.ok(&["exec", &format!("echo '{}'", "*".repeat(TOKEN.len()))]);
    su.ok(&["expect", "text", "--not", TOKEN]);
    su.ok(&["exec", "echo $T"]);
    for what in ["text", "output"] {
        let failed = su.call(&["expect", what, "--not", TOKEN, "--timeout", "300"]);
        assert!(failed.code == 1 && !failed.stderr.contains(&TOKEN[4..]), "{failed}");
    }
}

#[test]
fn a_secret_that_is_one_of_the_protocols_words_breaks_nothing() {
    let su = with("T", "completed");
    su.ok(&["open", "--secret", "T"]);
    let data = su.data(&["exec", "echo $T"]);
    assert_eq!([&data["status"], &data["output"]], ["completed", "*********"]);
}

#[test]
fn a_failed_tests_reports_hold_no_password_and_no_token() {
    let Some(su) = have("python3").then(|| with("GITHUB_TOKEN", TOKEN)) else { return };
    let start =
        "run --wait python3 -c 'import getpass, os; print(os.environ); getpass.getpass(); input()'";
    let tests = "test a\nsubmit hunter2 --until Welcome --timeout 200\ntest b\nsubmit hunter2\nexpect text hunter2 --timeout 200\ntest c\npress hunter2 Enter\nexpect text Welcome --timeout 200";
    su.write("t.su", format!("{start}\n{tests}\n"));
    let run =
        su.call(&["test", "--artifacts", "out", "--junit", "out.xml", "--env", "GITHUB_TOKEN"]);
    assert!(
        run.stdout.contains("3 failed") && su.read("out/index.html").contains("not echoed"),
        "{run}"
    );
    assert_eq!(holders(&su, "hunter2") + &holders(&su, &TOKEN[4..14]), "");
}

#[test]
fn a_saved_screenshot_has_no_token_even_if_that_wraps() {
    let su = with("GITHUB_TOKEN", TOKEN);
    su.ok(&[
        "run",
        "--wait",
        "--cols",
        "16",
        "sh",
        "-c",
        "echo 世界 is $GITHUB_TOKEN. end; read x",
    ]);
    su.ok(&["screenshot", "-o", "a.svg"]);
    let svg = su.read("a.svg");
    let shown = regex::regex!(r"(?s)<style.*?</style>|<[^>]*>|\s").replace_all(&svg, "");
    assert!(shown.contains(&format!("世界is{}.end", "*".repeat(TOKEN.len()))), "{shown}");
}

#[test]
fn a_secret_that_an_rc_file_a_sourced_file_or_a_function_sets_is_not_kept() {
    for (shell, rc, set) in [
        ("bash", ".bashrc", "export NAME=VALUE"),
        ("zsh", ".zshrc", "NAME=VALUE"),
        ("fish", ".config/fish/config.fish", "set -g NAME VALUE"),
    ] {
        if !have(shell) {
            continue;
        }
        let files = Sandbox::new();
        let set = |name, value| set.replace("NAME", name).replace("VALUE", value);
        let load = set("db_password", "from-a-function");
        let load = match shell {
            "fish" => format!("function load; {load}; end"),
            _ => format!("load() {{ {load}; }}"),
        };
        let url = set("MONGO", "db://me:in-any-variable@host");
        files.write(rc, format!("{}\n{url}\n{load}\n", set("RC_TOKEN", "from-the-rc-file")));
        files.write("env", set("DATABASE_URL", "pg://me:from-a-sourced-file@host"));
        let mut su = with("HOME", files.dir().to_str().unwrap());
        su.env.push(("XDG_CONFIG_HOME".into(), format!("{}/.config", files.dir().display())));
        su.ok(&["-v", "open", "--shell", shell]);
        for (command, value) in [
            ("echo $RC_TOKEN", "from-the-rc-file"),
            ("echo $MONGO", "in-any-variable"),
            ("source ~/env; echo $DATABASE_URL", "from-a-sourced-file"),
            ("true && load && echo $db_password", "from-a-function"),
        ] {
            assert!(su.ok(&["exec", command]).contains(value));
            assert_eq!(holders(&su, value), "", "{shell}: {command}");
        }
    }
}

#[test]
fn a_secret_that_one_of_the_other_shells_exports_is_not_kept() {
    for (shell, program, command) in [
        ("pwsh", "pwsh", r#"$env:A_TOKEN = "it's-" + 'computed'; $env:A_TOKEN"#),
        ("nushell", "nu", r#"$env.A_TOKEN = "it's-" + 'computed'; $env.A_TOKEN"#),
        ("xonsh", "xonsh", r#"$A_TOKEN = "it's-" + 'computed'; print($A_TOKEN)"#),
        ("elvish", "elvish", r#"set E:A_TOKEN = "it's-"computed; echo $E:A_TOKEN"#),
    ] {
        if have(program) {
            let su = Sandbox::new();
            su.ok(&["open", "--shell", shell]);
            assert_eq!(su.ok(&["exec", command]).trim_end(), "it's-computed");
            assert_eq!(holders(&su, "it's-computed"), "", "{shell}");
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_secret_that_a_wrapper_gives_to_a_program_is_not_kept() {
    let (su, files) = (Sandbox::bash(), Sandbox::new());
    files.write("wrapper", format!("export API_TOKEN={TOKEN}; exec \"$@\""));
    let wrapper = files.dir().join("wrapper");
    let server = format!("sh {} sh -c 'echo $API_TOKEN up; read x'", wrapper.display());
    assert!(su.ok(&["exec", &server, "--until", "up"]).contains(TOKEN));
    eventually("the recording is cleared", || holders(&su, TOKEN).is_empty());

    su.ok(&["open"]);
    su.ok(&["exec", &server, "--until", "up"]);
    su.ok(&["close"]);
    assert_eq!(holders(&su, TOKEN), "");
}

#[test]
fn a_secret_in_a_programs_arguments_or_in_a_dotenv_file_is_not_kept() {
    let su = Sandbox::new();
    su.write(".env", "A_TOKEN=loaded-by-the-app\r\n");
    su.write("ci.env", "B_TOKEN=\"named-in-a-command\"\n");
    su.ok(&["run", "--wait", "env", "C_TOKEN=an-argument", "printenv", "C_TOKEN"]);
    su.ok(&["open"]);
    assert!(su.ok(&["exec", "cut -d = -f 2 .e*"]).contains("loaded-by-the-app"));
    su.ok(&["exec", "env $(cat ci.env) printenv B_TOKEN"]);
    for file in [".env", "ci.env"] {
        std::fs::remove_file(su.dir().join(file)).unwrap();
    }
    for secret in ["an-argument", "loaded-by-the-app", "named-in-a-command"] {
        assert_eq!(holders(&su, secret), "", "{secret}");
    }
}

#[test]
fn a_dotenv_file_is_found_from_where_the_shell_is() {
    let (su, files) = (Sandbox::bash(), Sandbox::new());
    files.write(".env", "A_TOKEN=where-it-is");
    files.write("app/.env", "B_TOKEN=where-it-goes");
    su.ok(&["exec", &format!("cd {}", files.dir().display())]);
    assert!(su.ok(&["exec", "cat .env"]).contains("where-it-is"));
    assert!(su.ok(&["exec", "cd app && cat .env"]).contains("where-it-goes"));
    files.write("app/vars", "C_TOKEN=where-it-forks");
    assert_eq!(su.ok(&["exec", "(. ./vars; echo $C_TOKEN)"]), "where-it-forks");
    assert_eq!(holders(&su, "where-it-"), "");
}

#[test]
fn a_secret_that_is_typed_into_an_editor_that_redraws_is_not_kept() {
    for (shell, line) in
        [("fish", "set -x K_TOKEN Hunter2pw99"), ("elvish", "set E:K_TOKEN = Hunter2pw99")]
    {
        let Some(su) = have(shell).then(Sandbox::new) else { continue };
        su.ok(&["open", "--no-rc", "--shell", shell]);
        su.ok(&["type", "--delay", "10", line]);
        su.ok(&["press", "--wait", "Enter"]);
        su.ok(&["export", "-o", "out.txt"]);
        assert!(su.read("out.txt").contains(&line.replace("Hunter2pw99", "***********")));
        assert_eq!(holders(&su, "Hunter"), "", "{shell}");
    }
}

#[test]
fn a_secret_is_not_kept_if_a_suggestion_is_drawn_while_it_is_typed() {
    for (line, is_known) in [("set -x K_TOKEN", false), ("true K_TOKEN", true)] {
        let Some(mut su) = have("fish").then(Sandbox::new) else { return };
        su.env.extend(is_known.then(|| ("K_TOKEN".into(), "Hunter2pw99".into())));
        su.write("Hunt-the-wumpus", "");
        su.ok(&["open", "--no-rc", "--shell", "fish"]);
        su.ok(&["type", &format!("{line} Hu")]);
        su.ok(&["wait", "text", "wumpus"]);
        for (key, shown) in "nter2pw99".chars().zip(3..) {
            su.ok(&["type", &key.to_string()]);
            su.ok(&["wait", "text", &"Hunter2pw99"[..shown]]);
        }
        if !is_known {
            su.ok(&["press", "--wait", "Enter"]);
        }
        su.ok(&["export", "-o", "out.txt"]);
        assert!(su.read("out.txt").contains("K_TOKEN ***********"), "{}", su.read("out.txt"));
    }
}

#[test]
fn a_typed_secret_is_not_kept_if_its_last_letter_already_stands_after_the_field() {
    let su = with("DB_PASSWORD", "Qu1nce-pw77x");
    let field = r"printf '%30sx\rname ' ''; while read -rsn1 c; do printf '\e[1m%s\e[m' $c; done";
    su.ok(&["run", "--wait", "bash", "-c", field]);
    for (key, shown) in "Qu1nce-pw77x".chars().zip(1..) {
        su.ok(&["type", &key.to_string()]);
        su.ok(&["wait", "text", &"Qu1nce-pw77x"[..shown]]);
    }
    su.ok(&["export", "-o", "out.txt"]);
    assert_eq!(su.read("out.txt").trim_end(), format!("{:30}x", "name ************"));
}

#[test]
fn a_short_secret_is_not_kept_and_a_word_that_it_equals_is() {
    let mut su = with("DB_PASSWORD", "hunter2");
    su.env.push(("ADMIN_PASS".into(), "admin".into()));
    su.env.push(("CACHE".into(), "redis://:root@host".into()));
    su.ok(&["exec", "env; echo $DB_PASSWORD; echo an admin is root"]);
    su.ok(&["export", "-o", "out.txt"]);
    assert!(su.read("out.txt").contains("\nan admin is root"));
    for secret in ["hunter2", "ADMIN_PASS=admin", ":root@"] {
        assert_eq!(holders(&su, secret), "", "{secret}");
    }
}

#[test]
fn long_output_that_waits_on_disk_holds_no_secret() {
    let su = with("GITHUB_TOKEN", TOKEN);
    su.ok(&["exec", "--max-output", "99", "echo $GITHUB_TOKEN; seq 400000"]);
    let chunks = || walkdir::WalkDir::new(su.home().join("run/scratch")).min_depth(2).into_iter();
    eventually("the log is on disk", || chunks().count() > 12);
    assert_eq!(holders(&su, TOKEN), "");
    assert_eq!(su.ok(&["get", "output", "--raw", "--grep", "tok_"]), TOKEN);
}

#[test]
fn a_failed_tests_reports_hold_no_token_that_its_shell_has_sourced() {
    let (su, files) = (Sandbox::new(), Sandbox::new());
    files.write("env", format!("API_TOKEN={TOKEN}"));
    let source = format!("exec '. {}/env; echo $API_TOKEN'", files.dir().display());
    su.write("t.su", format!("open --shell bash\n{source}\nclose\nexec false\n"));
    assert_eq!(su.call(&["test", "--artifacts", "out", "--junit", "out.xml"]).code, 1);
    assert_eq!(holders(&su, TOKEN), "");
}

#[test]
fn a_sourced_secret_is_not_kept_from_a_command_that_runs_on_or_from_a_nested_shell() {
    let (su, files) = (Sandbox::bash(), Sandbox::new());
    files.write("a", "A_TOKEN=for-a-server");
    files.write("b", "B_TOKEN=in-a-nested-shell");
    let folder = files.dir().display().to_string();
    su.ok(&["submit", "--wait", "bash --norc"]);
    su.ok(&["integrate"]);
    su.ok(&["exec", &format!("umask 777; cd {folder}; . ./b; echo $B_TOKEN")]);
    su.ok(&["exec", &format!(". {folder}/a; echo $A_TOKEN; sleep 600"), "--until", "server"]);
    su.ok(&["close"]);
    assert_eq!(holders(&su, "for-a-server") + &holders(&su, "in-a-nested-shell"), "");
}

#[cfg(unix)]
#[test]
fn listing_its_variables_ends_no_shell_that_has_a_limit_on_files() {
    for shell in ["bash", "zsh", "fish"].into_iter().filter(|shell| have(shell)) {
        let su = Sandbox::new();
        su.ok(&["open", "--shell", shell]);
        su.ok(&["exec", "ulimit -f 0; export A_TOKEN=some-value"]);
        // The signal must still end a program.
        let status = su.call(&["exec", "--json", "sh -c 'echo text >file'"]).json();
        assert_eq!(status["data"]["exit_code"], 153, "{shell}");
    }
}

#[test]
fn a_secret_that_only_the_output_gives_away_is_not_kept() {
    let (su, files) = (Sandbox::bash(), Sandbox::new());
    files.write("c.yml", "db:\n  user: admin\n  password: from-yaml-1\n");
    files.write("issued", TOKEN.replace("tok", "ghp"));
    files.write("wrapper", "X_TOKEN=$(echo from-a-vault)-2 \"$@\"");
    su.ok(&["exec", &format!("cd {}", files.dir().display())]);
    assert_eq!(su.ok(&["exec", "echo from-yaml-$((1))"]), "from-yaml-1");
    assert!(su.ok(&["-v", "exec", "cat c.yml issued"]).contains("password: from-yaml-1"));
    assert_eq!(su.ok(&["exec", "sh wrapper printenv X_TOKEN"]), "from-a-vault-2");
    su.ok(&["exec", "true -pfrom-yaml-1"]);
    su.ok(&["screenshot", "-o", "a.svg"]);
    su.ok(&["export", "-o", "out.txt"]);
    assert!(su.read("out.txt").contains("user: admin\n  password: ***********\nghp_****"));
    su.ok(&["run", "--wait", "sh", "-c", "echo bare-$((1000)) # get-login-password"]);
    su.ok(&["close"]);
    for secret in ["from-yaml-1", &TOKEN[4..], "from-a-vault-2", "bare-1000"] {
        assert_eq!(holders(&su, secret), "", "{secret}");
    }
}

#[test]
fn a_secret_that_an_app_draws_apart_from_its_name_is_not_kept() {
    let su = Sandbox::new();
    let draw = r"printf '\033[?1049h\033[3;12Hdrawn-%s\033[3;1HAPI_KEY:' 1234; read x";
    su.ok(&["run", "--wait", "sh", "-c", draw]);
    su.ok(&["expect", "text", "drawn-"]);
    su.ok(&["close"]);
    assert_eq!(holders(&su, "drawn-1234"), "");
}

#[test]
fn a_secret_that_fish_cuts_for_its_title_is_not_kept() {
    let Some(mut su) = have("fish").then(Sandbox::new) else { return };
    su.env.push(("DB_PASSWORD".into(), "hunter2-hunter2".into()));
    su.ok(&["open", "--shell", "fish"]);
    su.ok(&["exec", "env true -phunter2-hunter2"]);
    assert_ne!(holders(&su, "]0;env true -p*"), "");
    assert_eq!(holders(&su, "hunter"), "");
}

#[test]
fn masking_makes_no_snapshot_pass() {
    let su = with("DB_PASSWORD", "hunter22");
    for (name, before, after) in
        [("hidden", "'********'", "$DB_PASSWORD"), ("count", "ALL_PASS=1234", "ALL_PASS=1200")]
    {
        for (shown, code) in [(before, 0), (before, 0), (after, 1)] {
            su.ok(&["run", "--wait", "sh", "-c", &format!("echo {shown}; read x")]);
            assert_eq!(su.call(&["expect", "snapshot", name, "--timeout", "200"]).code, code);
        }
    }
}

#[test]
fn a_secret_that_a_pager_wraps_or_numbers_is_not_kept() {
    let Some((su, files)) = have("less").then(|| (Sandbox::new(), Sandbox::new())) else { return };
    let line = "MC4CAQAwBQYDK2VwBCIEIKeyLine".repeat(2);
    let key = format!("-----BEGIN PRIVATE KEY-----\n{line}\nLastLine==\n-----END PRIVATE KEY-----");
    let token = format!("{} ghp_Ab3dEf6hIj9lMn2pQr5tUv8xYzTail4fG", "x".repeat(45));
    files.write("notes", format!("{token}\n{key}\npassword: correcthorse\n"));
    su.ok(&["run", "--wait", "less", "-N", &files.dir().join("notes").to_string_lossy()]);
    su.ok(&["expect", "snapshot", "s"]);
    su.ok(&["screenshot", "-o", "a.svg"]);
    su.write("shown", regex::regex!("<[^>]*>").replace_all(&su.read("a.svg"), "").as_bytes());
    assert!(su.read("shown").contains("password:"));
    for secret in ["Tail4fG", "KeyLine", "LastLine", "correcthorse"] {
        assert_eq!(holders(&su, secret), "", "{secret}");
    }
}

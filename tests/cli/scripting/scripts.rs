//! The `.su` format, `batch` and `checklist`.

use serde_json::{Value, json};

use crate::harness::Sandbox;

fn envelopes(stdout: &str) -> Vec<Value> {
    stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn batch_prints_each_step_and_stops_at_the_first_failure_with_its_code() {
    let su = Sandbox::new();
    su.write(
        "a.su",
        "exec 'echo one'\n\n# two\nstage late\n--session typo text\nexec 'touch ran'\n",
    );
    insta::assert_snapshot!(su.call(&["batch", "a.su"]), @r"
    exit 3
    --- stdout
    one
    --- stderr
    stage 1/1: late
    a.su:5: no active session 'typo'
    hint: open sessions: default
    ");
    let steps = envelopes(&su.call(&["batch", "a.su", "--json"]).stdout);
    let summary: Vec<_> = steps.iter().map(|s| json!([s["ok"], s["line"], s["stage"]])).collect();
    assert_eq!(summary, [json!([true, 1, null]), json!([false, 5, "late"])]);
    assert!(!su.dir().join("ran").exists());
    assert!(su.ok(&["get-recording"]).contains(r#""m","stage: late""#));
}

#[test]
fn the_whole_file_is_checked_before_any_of_it_runs() {
    let su = Sandbox::new();
    let lines = [
        "exec 'touch ran'",
        "sumbit ls",
        "shell-use text",
        "resize 0 0",
        "exec 'open",
        "exec echo hi",
        "stage a",
        "stage a",
        "checklist PLAN.md -- exce true",
        "batch missing.su",
        r"type $'\q'",
    ];
    insta::assert_snapshot!(su.pipe(&["batch"], lines.join("\n")), @r#"
    exit 2
    --- stdout
    --- stderr
    <stdin>:2: there is no verb "sumbit"; the nearest is `submit`
    <stdin>:3: start the line with its verb, without `shell-use`
    <stdin>:4: size 0x0 is out of range: 2 to 1000 columns and 1 to 1000 rows
    <stdin>:5: the quote ' is not closed on its line
    hint: a newline in an argument is written $'one\ntwo'
    <stdin>:6: unexpected argument 'hi' found
    <stdin>:8: line 7 already has the stage "a"
    <stdin>:9: there is no verb "exce"; the nearest is `exec`
    <stdin>:10: cannot read missing.su: No such file or directory (os error 2)
    <stdin>:11: bad escape \q in $'…'
    hint: there are \n \t \r \e \a \b \\ \' \", \x00 to \x7f, and \uHHHH
    "#);
    su.fails_with(&["daemon", "status"], 3, "daemon_not_running");
    for (script, words) in [
        (&b"open\nwait text '(' --regex"[..], "a.su:2: invalid regex"),
        (b"open\nwait title '(' --regex", "a.su:2: invalid regex"),
        (b"open\nexpect output '(' --regex", "a.su:2: invalid regex"),
        (b"open\nfind '(' --regex", "a.su:2: invalid regex"),
        (b"open\nmouse click --on-text '(' --regex", "a.su:2: invalid regex"),
        (b"open\nexpect file f --contains '(' --regex", "a.su:2: invalid regex"),
        (b"open\n\xff\xfe", "line 2 is not UTF-8"),
        (b"test 'one'\nopen", "run `shell-use test a.su`"),
        (b"batch a.su\nbatch a.su", "more than 16 deep"),
        (&[b'\n'; 200_001], "at most 200000 lines"),
    ] {
        su.write("a.su", script);
        su.fails(&["batch", "a.su"], 2, words);
    }
    su.fails(&["batch", "/dev/zero"], 2, "limit of 16777216 bytes");
    assert_eq!(su.pipe(&["batch", "-"], "submit --stdin").code, 2);
}

#[test]
fn words_are_quoted_as_in_bash_and_nothing_is_expanded() {
    let su = Sandbox::new();
    let words = r#"a\ b 'c "d\' "e \"f\" \\ \$ \g" $'h\ti\n\x41\u00e9\'' j#k '' x'y'"z" # gone"#;
    let bash = su.program("bash").args(["-c", &format!("printf '<%s>' {words}")]).output().unwrap();
    let printed = |words: &str| {
        let output = su.pipe(&["batch"], format!("once printf '<%s>' {words}"));
        output.json()["stdout"].as_str().unwrap().to_owned()
    };
    assert_eq!(printed(words).as_bytes(), bash.stdout);
    assert_eq!(printed("$HOME ~ * `a` $(b) ;"), "<$HOME><~><*><`a`><$(b)><;>");
}

#[test]
fn a_bom_blank_lines_and_any_line_end_change_nothing() {
    let su = Sandbox::new();
    for end in ["\n", "\r\n", "\r"] {
        let lines = ["\u{feff}exec 'echo a'", " \t", "\texec \"echo b\"  # c ", "exec false", ""];
        su.write("a.su", lines.join(end));
        let output = su.call(&["batch", "a.su"]);
        assert_eq!((&*output.stdout, &*output.stderr), ("a\nb\n", "a.su:4: exit code 1\n"));
    }
}

#[test]
fn a_script_runs_one_beside_it_in_the_session_that_its_line_names() {
    let su = Sandbox::new();
    su.write("dir/a.su", "--session x batch b.su\n--session x get output --raw\nusage\nbatch c.su");
    su.write("dir/b.su", "exec 'basename \"$SHELL_USE_SCRIPT_DIR\"'");
    su.write("dir/c.su", "\nonce no-such-program");
    let output = su.call(&["batch", "dir/a.su"]);
    assert!(output.stdout.starts_with("dir\ndir\nshell-use VERB"), "{output}");
    assert!(output.code == 2 && output.stderr.starts_with("dir/c.su:2: "), "{output}");
    assert_eq!(su.ok(&["sessions"]), "x");
}

const CHECK_ONE: &str =
    r#"awk '!done && sub(/\[ \]/, "[x]") { done = 1 } 1' PLAN.md >new; mv new PLAN.md"#;

#[test]
fn checklist_follows_a_plan_as_it_grows() {
    let su = Sandbox::new();
    let plan = "\u{feff}1. [X] zero\r\n   * [ ] one\r\n\r\n+ [ ] two\r\n\r\n@@\r\n```\r\n- [ ] code\r\n```\r\n";
    su.write("PLAN.md", plan);
    let round =
        format!("{CHECK_ONE}; sed 's/@@/- [ ] three/' PLAN.md >new; mv new PLAN.md; echo did");
    insta::assert_snapshot!(su.call(&["checklist", "PLAN.md", "--", "exec", &round]), @r#"
    exit 0
    --- stdout
    did
    did
    did
    --- stderr
    PLAN.md: 1/3 done; round 1: "one"
    PLAN.md: 2/4 done; round 2: "two"
    PLAN.md: 3/4 done; round 3: "three"
    PLAN.md: 4/4 done
    "#);
    let data = su.data(&["checklist", "PLAN.md", "--", "exec", "false"]);
    assert_eq!(data, json!({"done": 4, "total": 4, "rounds": 0}));
}

#[test]
fn checklist_fails_when_rounds_lead_nowhere() {
    let su = Sandbox::new();
    let checklist = |options: &[&str], command: &str| {
        su.write("PLAN.md", "- [ ] a\n- [ ] b\n");
        su.json(&[&["checklist", "PLAN.md"], options, &["--", "exec", command]].concat())
    };
    let toggle = r"sed '1s/\[x/[-/; 1s/\[ /[x/; 1s/\[-/[ /' PLAN.md >new; mv new PLAN.md";
    for (options, command, rounds, words) in [
        (&[][..], "true", 3, "no progress in 3 rounds"),
        (&[], "echo '- [ ] more' >>PLAN.md", 3, "0/5 done, and no progress"),
        (&[], toggle, 4, "no progress"),
        (&["--max", "1"], CHECK_ONE, 1, "--max"),
    ] {
        let failure = checklist(options, command);
        assert!(failure["message"].as_str().unwrap().contains(words), "{failure}");
        assert_eq!(
            (&failure["kind"], &failure["data"]["rounds"]),
            (&json!("assertion"), &json!(rounds))
        );
    }
    assert_eq!(checklist(&[], "(exit 3)")["message"], "exit code 3");
    assert_eq!(checklist(&[], "echo done >PLAN.md")["message"], "PLAN.md has no boxes");
    su.write("PLAN.md", "- [ ] a\n- [ ] b\n");
    let shortened = su.call(&["checklist", "PLAN.md", "--", "exec", "echo '- [x] a' >PLAN.md"]);
    assert!(shortened.stderr.contains("round 1 has removed tasks"), "{shortened}");
    su.fails(&["checklist", "other.md", "--", "text"], 2, "cannot read other.md");
}

//! Goals from start to end, limits, instructions and MCP servers.

use serde_json::json;

use super::{Rig, exec, patch, read, step, submit};
use crate::harness::{Sandbox, have};
use crate::model_server::{Dialect, ModelServer, Step};

#[test]
fn it_fixes_a_failing_test() {
    for dialect in Dialect::BOTH {
        let rig = Rig::speaking(
            dialect,
            vec![
                step(exec("sh test.sh")).saying("First the test."),
                step(("search_files", json!({ "pattern": r"add\(" })))
                    .and_call("read_file", read("add.sh").1),
                step(patch("add.sh", "$1 - $2", "$1 + $2")),
                step(exec("sh test.sh")),
                Step::say("It subtracted.\x1b]0;title\x07"),
            ],
        );
        rig.su.write("add.sh", "add() {\n  echo $(($1 - $2))\n}\n");
        rig.su.write("test.sh", ". ./add.sh; [ $(add 2 3) = 5 ] && echo passed\n");
        let output = rig.call(&["Fix it", "--allow", "sh test.sh", "--allow", "write:*.sh"]);
        assert_eq!(output.code, 0, "{output}");
        assert_eq!(output.stdout, "It subtracted.\u{fffd}]0;title\u{fffd}\n");
        for shown in
            ["> First the test.", "* $ sh test.sh", "| +  echo $(($1 + $2))", "500 tokens in"]
        {
            assert!(output.stderr.contains(shown), "{shown}: {output}");
        }
        rig.has_results(&[
            "exit code 1",
            "add.sh:1:add() {",
            "2\t  echo",
            "changed add.sh",
            "passed",
        ]);
        assert_eq!(rig.su.ok(&["sessions"]), "no active sessions");
    }
}

#[test]
fn it_answers_a_prompt_and_works_in_a_repl() {
    if !have("python3") {
        return;
    }
    for dialect in Dialect::BOTH {
        let python =
            json!({ "action": "run", "command": ["python3", "-q"], "wait": true, "session": "py" });
        let rig = Rig::speaking(
            dialect,
            vec![
                step(exec("read -p 'Name? ' name; echo \"Hi, $name\"")),
                step(submit("Ada")),
                step(("start", python)),
                step((
                    "send",
                    json!({ "action": "submit", "text": "6 * 7", "wait": true, "session": "py" }),
                )),
                step(("sessions", json!({}))),
                Step::say("42"),
            ],
        );
        rig.su.ok(&["--session", "theirs", "run", "cat"]);
        let data = rig.data(&["Go", "--yes"]);
        rig.has_results(&["needs_input", "Hi, Ada", ">>>", "42", "py"]);
        assert_eq!(rig.results()[4], "default\npy");
        assert_eq!((&data["status"], &data["answer"]), (&json!("done"), &json!("42")));
        assert_eq!((&data["steps"], &data["usage"]["output_tokens"]), (&json!(6), &json!(60)));
        let cast = std::fs::read_to_string(data["recordings"][0].as_str().unwrap()).unwrap();
        assert!(cast.contains("Hi, Ada"), "{cast}");
        assert_eq!(rig.su.ok(&["sessions"]), "theirs");
    }
}

#[test]
fn a_malformed_call_goes_back_to_the_model() {
    for dialect in Dialect::BOTH {
        let rig = Rig::speaking(
            dialect,
            vec![
                Step::raw_call("exec", r#"{"command": "touch a"#),
                step(("shell", json!({}))),
                step(("exec", json!({ "cmd": "touch b" }))),
                step(("send", json!({ "action": "press", "keys": ["Entr"] }))),
                step(exec("touch c")).length(),
                Step::say("Sorry."),
            ],
        );
        assert_eq!(rig.data(&["Go", "--yes"])["answer"], "Sorry.");
        rig.has_results(&[
            "not a JSON object",
            "there are: exec",
            "it takes: command",
            "Enter",
            "length limit",
        ]);
        assert!(!["a", "b", "c"].iter().any(|file| rig.exists(file)));
    }
}

#[test]
fn steps_and_tokens_end_it_cleanly() {
    let server =
        ModelServer::answering(Dialect::OpenAi, |_| step(exec("echo x >> log")).usage(20_000, 100));
    let rig = Rig { su: Sandbox::new(), server };
    rig.configure("[model.prices.scripted]\ninput = 2.0\noutput = 10.0\n");
    let output = rig.call(&["Go", "--yes", "--json", "--max-steps", "2"]);
    let data = &output.json()["data"];
    assert_eq!((output.code, &data["status"]), (1, &json!("max_steps")), "{output}");
    assert_eq!(rig.su.read("log"), "x\nx\n");
    assert!(output.stderr.contains("40000 tokens in, 200 out, cost 0.0820"), "{output}");

    let output = rig.call(&["--resume", "last", "--yes", "--json", "--max-tokens", "70000"]);
    let data = &output.json()["data"];
    assert_eq!((output.code, &data["status"]), (1, &json!("max_tokens")), "{output}");
    assert_eq!(data["usage"]["input_tokens"], 60_000);
    assert_eq!(rig.su.ok(&["sessions"]), "no active sessions");
}

#[test]
fn an_answer_that_is_cut_short_is_no_success() {
    let output = Rig::new(vec![Step::say("It is").length()]).call(&["Go"]);
    assert!(output.code == 1 && output.stdout == "It is\n", "{output}");
    assert!(output.stderr.contains("cut short"), "{output}");
}

#[test]
fn old_turns_are_summarised_near_the_limit() {
    for dialect in Dialect::BOTH {
        let rig = Rig::speaking(
            dialect,
            vec![
                step(exec("echo FIRST; seq 3000")),
                step(exec("echo SECOND")).usage(17_000, 10),
                Step::say("I counted."),
                Step::too_long(),
                Step::say("I counted and echoed."),
                Step::say("Done."),
            ],
        );
        rig.configure("[model]\ncontext_tokens = 20000\n");
        assert_eq!(rig.data(&["Count", "--yes"])["answer"], "Done.");
        let seen = rig.server.seen();
        assert!(seen[2].tools.is_empty() && seen[2].prompts[0].contains("FIRST"));
        assert!(seen[3].prompts[0].contains("I counted.") && seen[3].prompts[0].ends_with("Count"));
        assert!(seen[3].results.len() == 1 && seen[3].results[0].contains("SECOND"));
        assert!(seen[5].results.is_empty() && seen[5].prompts[0].ends_with("Count"));
        assert!(rig.su.ok(&["agent", "--export", "last"]).contains("FIRST\n1\n"));
    }
}

#[test]
fn it_reads_guides_skills_and_a_persona() {
    let skill = |file: &str| ("read_skill", json!({ "name": "release", "file": file }));
    let rig =
        Rig::calling(&[skill("SKILL.md"), skill("notes/more.md"), skill("../../../AGENTS.md")]);
    rig.su.write("AGENTS.md", "\u{feff}OUTER\r\n");
    rig.su.write("app/AGENTS.md", "INNER\n");
    rig.su.write("pirate.txt", "You are a pirate.\n");
    rig.su.write(
        ".agents/skills/release/SKILL.md",
        "\u{feff}---\r\nname: release\r\ndescription: >\r\n  Cut a\r\n  release.\r\n---\r\nTag it.\r\n",
    );
    rig.su.write(".agents/skills/release/notes/more.md", "Sign it.");
    rig.su.write(".agents/skills/broken/SKILL.md", "Nothing up front.");
    rig.su.ok(&["skill", "--add"]);
    let output = rig.with_line(&[], &["Go", "--system", "../pirate.txt"], |line| {
        let mut command = rig.su.command(line);
        crate::harness::Output::of(command.current_dir(rig.su.dir().join("app")).spawn().unwrap())
    });
    assert!(output.code == 0 && output.stderr.contains("broken/SKILL.md is skipped"), "{output}");
    let system = &rig.server.seen()[0].system;
    assert!(system.starts_with("You are a pirate."), "{system}");
    assert!(system.find("OUTER").unwrap() < system.find("INNER").unwrap());
    assert!(system.ends_with(":\n- release: Cut a release."), "{system}");
    rig.has_results(&["Tag it.", "Sign it.", "is outside"]);
}

#[test]
fn it_has_the_tools_of_configured_servers() {
    let call = ("far__exec", json!({ "command": "echo $MARK:$OPENAI_API_KEY." }));
    let mut rig = Rig::calling(&[call, ("far__sessions", json!({}))]);
    rig.su.env.push(("OPENAI_API_KEY".into(), "sk-0123456789".into()));
    rig.configure(
        "[agent]\nallow = ['mcp:far__e*']\n\
         [agent.mcp.far]\ncommand = 'shell-use'\nargs = ['mcp']\nenv = { MARK = 'set' }\n",
    );
    rig.data(&["Go"]);
    rig.has_results(&["set:.", "refused"]);

    rig.configure("[agent.mcp.far]\ncommand = 'sh'\nargs = ['-c', 'echo no licence >&2']\n");
    let output = rig.call(&["Go"]);
    assert!(output.code == 2 && output.stderr.contains("'far' did not start"), "{output}");
    assert!(output.stderr.contains("no licence"), "{output}");
}

#[test]
fn keys_reach_no_session_transcript_or_model() {
    const KEY: &str = "sk-0123456789";
    let mut rig = Rig::calling(&[
        exec("env | grep -c API_KEY; cat /proc/$PPID/environ | grep -c API_KEY"),
        read(".bashrc"),
    ]);
    rig.su
        .env
        .extend(["OPENAI_API_KEY", "ANTHROPIC_API_KEY"].map(|name| (name.into(), KEY.into())));
    rig.su.write(".bashrc", format!("export OPENAI_API_KEY={KEY}\n"));
    rig.su.write(".zshrc", format!("export OPENAI_API_KEY={KEY}\n"));
    rig.data(&[&format!("My key is {KEY}"), "--yes"]);
    rig.has_results(&["exit code 1\n0\n", "holds a key"]);
    assert!(!rig.has_stored(KEY) && rig.has_stored("My key is"));
    assert!(!rig.server.seen().iter().any(|seen| seen.body.to_string().contains(KEY)));
}

#[test]
fn a_named_session_is_used_and_left_open() {
    let rig = Rig::calling(&[exec("echo $MINE"), ("control", json!({ "action": "close" }))]);
    rig.su.ok(&["--session", "work", "open", "--env", "MINE=yes"]);
    rig.data(&["--session", "work", "Go", "--allow", "*"]);
    rig.has_results(&["refused", "refused"]);
    let rig = Rig {
        server: ModelServer::start(
            Dialect::OpenAi,
            vec![step(exec("printenv MINE")), Step::say("ok")],
        ),
        ..rig
    };
    rig.data(&["--session", "work", "Go", "--allow", "*"]);
    rig.has_results(&["yes"]);
    assert_eq!(rig.su.ok(&["sessions"]), "work");
}

#[test]
fn it_is_a_stage_of_a_pipeline() {
    let rig = Rig::calling(&[super::write("PLAN.md", "- [ ] a\n")]);
    let model = rig.server.args().join(" ");
    rig.su.write(
        "p.su",
        format!("stage plan\nagent {model} --yes --json Plan\nexpect file PLAN.md\n"),
    );
    rig.su.ok(&["batch", "p.su", "--id", "one", "--input", "x"]);
    assert!(rig.exists("output/one/PLAN.md"));
}

#[test]
fn bad_settings_are_refused_before_any_request() {
    let rig = Rig::new(vec![]);
    let refuses = |args: &[&str], code, words: &str| {
        let output = rig.call(args);
        assert!(output.code == code && output.stderr.contains(words), "{args:?}: {output}");
    };
    refuses(&[], 2, "no goal, and no terminal");
    refuses(&["-"], 2, "the goal is empty");
    refuses(&["Go", "--allow", "a && b"], 2, "one plain command");
    refuses(&["Go", "--system", "none.txt"], 2, "cannot read none.txt");
    refuses(&["Go", "--skills", "none"], 2, "no folder of skills");
    refuses(&["Go", "--max-steps", "0"], 2, "--max-steps");
    refuses(&["--resume", "../x"], 3, "no transcript");
    refuses(&["Go", "--list"], 2, "cannot be used with");
    rig.configure("[agent]\n\nalow = []\n");
    refuses(&["Go"], 2, "config.toml:3: unknown field `alow`");
    assert!(rig.server.seen().is_empty());
    assert_eq!(rig.su.ok(&["agent", "--list"]), "no transcripts");
}

#[test]
fn a_search_skips_run_folders() {
    let rig = Rig::calling(&[("search_files", json!({ "pattern": "needle" }))]);
    for path in ["app.py", "runs/a/session.jsonl", "runs/a/findings/01.su"] {
        rig.su.write(path, "needle");
    }
    rig.call(&["Go"]);
    rig.has_results(&["app.py:1:needle"]);
    assert!(!rig.server.seen().pop().unwrap().body.to_string().contains("runs/a"));
}

//! Goals from start to end, limits, instructions and MCP servers.

use serde_json::json;

use super::{AgentFixture, exec, patch, read, step, submit};
use crate::harness::{Sandbox, have};
use crate::helpers::model_server::{Dialect, ModelServer, Step};

#[test]
fn it_fixes_a_failing_test() {
    for dialect in Dialect::ALL {
        let fixture = AgentFixture::speaking(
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
        fixture.su.write("add.sh", "add() {\n  echo $(($1 - $2))\n}\n");
        fixture.su.write("test.sh", ". ./add.sh; [ $(add 2 3) = 5 ] && echo passed\n");
        let output = fixture.call(&["Fix it", "--allow", "sh test.sh", "--allow", "write:*.sh"]);
        assert_eq!(output.code, 0, "{output}");
        assert_eq!(output.stdout, "It subtracted.\u{fffd}]0;title\u{fffd}\n");
        for shown in
            ["> First the test.", "* $ sh test.sh", "| +  echo $(($1 + $2))", "500 tokens in"]
        {
            assert!(output.stderr.contains(shown), "{shown}: {output}");
        }
        fixture.has_results(&[
            "exit code 1", "add.sh:1:add() {", "2\t  echo", "changed add.sh", "passed",
        ]);
        assert_eq!(fixture.su.ok(&["sessions"]), "no active sessions");
    }
}

#[test]
fn it_answers_a_prompt_and_works_in_a_repl() {
    if !have("python3") {
        return;
    }
    for dialect in Dialect::ALL {
        let python =
            json!({ "action": "run", "command": ["python3", "-q"], "wait": true, "session": "py" });
        let fixture = AgentFixture::speaking(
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
        fixture.su.ok(&["--session", "theirs", "run", "cat"]);
        let data = fixture.data(&["Go", "--yes"]);
        fixture.has_results(&["needs_input", "Hi, Ada", ">>>", "42", "py"]);
        assert_eq!(fixture.results()[4], "default\npy");
        assert_eq!((&data["status"], &data["answer"]), (&json!("done"), &json!("42")));
        assert_eq!((&data["steps"], &data["usage"]["output_tokens"]), (&json!(6), &json!(60)));
        let cast = std::fs::read_to_string(data["recordings"][0].as_str().unwrap()).unwrap();
        assert!(cast.contains("Hi, Ada"), "{cast}");
        assert_eq!(fixture.su.ok(&["sessions"]), "theirs");
    }
}

#[test]
fn a_malformed_call_goes_back_to_the_model() {
    for dialect in Dialect::ALL {
        let fixture = AgentFixture::speaking(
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
        assert_eq!(fixture.data(&["Go", "--yes"])["answer"], "Sorry.");
        fixture.has_results(&[
            "not a JSON object", "there are: exec", "it takes: command", "Enter", "length limit",
        ]);
        assert!(!["a", "b", "c"].iter().any(|file| fixture.exists(file)));
    }
}

#[test]
fn steps_and_tokens_end_it_cleanly() {
    let server =
        ModelServer::answering(Dialect::OpenAi, |_| step(exec("echo x >> log")).usage(20_000, 100));
    let fixture = AgentFixture { su: Sandbox::new(), server };
    fixture.configure("[model.prices.scripted]\ninput = 2.0\noutput = 10.0\n");
    let output = fixture.call(&["Go", "--yes", "--json", "--max-steps", "2"]);
    let data = &output.json()["data"];
    assert_eq!((output.code, &data["status"]), (1, &json!("max_steps")), "{output}");
    assert_eq!(fixture.su.read("log"), "x\nx\n");
    assert!(output.stderr.contains("40000 tokens in, 200 out, cost 0.0820"), "{output}");

    let output = fixture.call(&["--resume", "last", "--yes", "--json", "--max-tokens", "70000"]);
    let data = &output.json()["data"];
    assert_eq!((output.code, &data["status"]), (1, &json!("max_tokens")), "{output}");
    assert_eq!(data["usage"]["input_tokens"], 60_000);
    assert_eq!(fixture.su.ok(&["sessions"]), "no active sessions");
}

#[test]
fn an_answer_that_is_cut_short_is_no_success() {
    let output = AgentFixture::new(vec![Step::say("It is").length()]).call(&["Go"]);
    assert!(output.code == 1 && output.stdout == "It is\n", "{output}");
    assert!(output.stderr.contains("cut short"), "{output}");
}

#[test]
fn old_turns_are_summarised_near_the_limit() {
    for dialect in Dialect::ALL {
        let fixture = AgentFixture::speaking(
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
        fixture.configure("[model]\ncontext_tokens = 20000\n");
        assert_eq!(fixture.data(&["Count", "--yes"])["answer"], "Done.");
        let seen = fixture.server.seen();
        assert!(seen[2].tools.is_empty() && seen[2].prompts[0].contains("FIRST"));
        assert!(seen[3].prompts[0].contains("I counted.") && seen[3].prompts[0].ends_with("Count"));
        assert!(seen[3].results.len() == 1 && seen[3].results[0].contains("SECOND"));
        assert!(seen[5].results.is_empty() && seen[5].prompts[0].ends_with("Count"));
        assert!(fixture.su.ok(&["agent", "--export", "last"]).contains("FIRST\n1\n"));
    }
}

#[test]
fn it_reads_guides_skills_and_a_persona() {
    let skill = |file: &str| ("read_skill", json!({ "name": "release", "file": file }));
    let fixture = AgentFixture::calling(&[
        skill("SKILL.md"),
        skill("notes/more.md"),
        skill("../../../AGENTS.md"),
    ]);
    fixture.su.write("AGENTS.md", "\u{feff}OUTER\r\n");
    fixture.su.write("app/AGENTS.md", "INNER\n");
    fixture.su.write("pirate.txt", "You are a pirate.\n");
    fixture.su.write(
        ".agents/skills/release/SKILL.md",
        "\u{feff}---\r\nname: release\r\ndescription: >\r\n  Cut a\r\n  release.\r\n---\r\nTag it.\r\n",
    );
    fixture.su.write(".agents/skills/release/notes/more.md", "Sign it.");
    fixture.su.write(".agents/skills/broken/SKILL.md", "Nothing up front.");
    fixture.su.ok(&["skill", "--add"]);
    let output = fixture.with_line(&[], &["Go", "--system", "../pirate.txt"], |line| {
        let mut command = fixture.su.command(line);
        crate::harness::Output::of(
            command.current_dir(fixture.su.dir().join("app")).spawn().unwrap(),
        )
    });
    assert!(output.code == 0 && output.stderr.contains("broken/SKILL.md is skipped"), "{output}");
    let system = &fixture.server.seen()[0].system;
    assert!(system.starts_with("You are a pirate."), "{system}");
    assert!(system.find("OUTER").unwrap() < system.find("INNER").unwrap());
    assert!(system.ends_with(":\n- release: Cut a release."), "{system}");
    fixture.has_results(&["Tag it.", "Sign it.", "is outside"]);
}

#[test]
fn it_has_the_tools_of_configured_servers() {
    let call = ("far__exec", json!({ "command": "echo $MARK:$OPENAI_API_KEY." }));
    let mut fixture = AgentFixture::calling(&[call, ("far__sessions", json!({}))]);
    fixture.su.env.push(("OPENAI_API_KEY".into(), "sk-0123456789".into()));
    fixture.configure(
        "[agent]\nallow = ['mcp:far__e*']\n\
         [agent.mcp.far]\ncommand = 'shell-use'\nargs = ['mcp']\nenv = { MARK = 'set' }\n",
    );
    fixture.data(&["Go"]);
    fixture.has_results(&["set:.", "refused"]);

    fixture.configure("[agent.mcp.far]\ncommand = 'sh'\nargs = ['-c', 'echo no licence >&2']\n");
    let output = fixture.call(&["Go"]);
    assert!(output.code == 2 && output.stderr.contains("'far' did not start"), "{output}");
    assert!(output.stderr.contains("no licence"), "{output}");
}

#[test]
fn keys_reach_no_session_transcript_or_model() {
    const KEY: &str = "sk-0123456789";
    let mut fixture = AgentFixture::calling(&[
        exec("env | grep -c API_KEY; cat /proc/$PPID/environ | grep -c API_KEY"),
        read(".bashrc"),
    ]);
    fixture
        .su
        .env
        .extend(["OPENAI_API_KEY", "ANTHROPIC_API_KEY"].map(|name| (name.into(), KEY.into())));
    fixture.su.write(".bashrc", format!("export OPENAI_API_KEY={KEY}\n"));
    fixture.su.write(".zshrc", format!("export OPENAI_API_KEY={KEY}\n"));
    fixture.data(&[&format!("My key is {KEY}"), "--yes"]);
    fixture.has_results(&["exit code 1\n0\n", "contains a key"]);
    assert!(!fixture.has_stored(KEY) && fixture.has_stored("My key is"));
    assert!(!fixture.server.seen().iter().any(|seen| seen.body.to_string().contains(KEY)));
}

#[test]
fn a_secret_that_its_shell_comes_by_reaches_no_transcript_or_model() {
    let fixture = AgentFixture::calling(&[exec("A_TOKEN=$(cat vault); echo got $A_TOKEN")]);
    fixture.su.write("vault", "from-the-vault\n");
    fixture.data(&["Go", "--yes"]);
    fixture.has_results(&["got **************"]);
    assert!(!fixture.has_stored("from-the-vault"));
}

#[test]
fn a_named_session_is_used_and_left_open() {
    let fixture =
        AgentFixture::calling(&[exec("echo $MINE"), ("control", json!({ "action": "close" }))]);
    fixture.su.ok(&["--session", "work", "open", "--env", "MINE=yes"]);
    fixture.data(&["--session", "work", "Go", "--allow", "*"]);
    fixture.has_results(&["refused", "refused"]);
    let fixture = AgentFixture {
        server: ModelServer::start(
            Dialect::OpenAi,
            vec![step(exec("printenv MINE")), Step::say("ok")],
        ),
        ..fixture
    };
    fixture.data(&["--session", "work", "Go", "--allow", "*"]);
    fixture.has_results(&["yes"]);
    assert_eq!(fixture.su.ok(&["sessions"]), "work");
}

#[test]
fn it_is_a_stage_of_a_pipeline() {
    let fixture = AgentFixture::calling(&[super::write("PLAN.md", "- [ ] a\n")]);
    let model = fixture.server.args().join(" ");
    fixture.su.write(
        "p.su",
        format!("stage plan\nagent {model} --yes --json Plan\nexpect file PLAN.md\n"),
    );
    fixture.su.ok(&["batch", "p.su", "--id", "one", "--input", "x"]);
    assert!(fixture.exists("output/one/PLAN.md"));
}

#[test]
fn bad_settings_are_refused_before_any_request() {
    let fixture = AgentFixture::new(vec![]);
    let refuses = |args: &[&str], code, words: &str| {
        let output = fixture.call(args);
        assert!(output.code == code && output.stderr.contains(words), "{args:?}: {output}");
    };
    refuses(&[], 2, "no goal was given");
    refuses(&["-"], 2, "the goal is empty");
    refuses(&["Go", "--allow", "a && b"], 2, "one plain command");
    refuses(&["Go", "--system", "none.txt"], 2, "cannot read none.txt");
    refuses(&["Go", "--skills", "none"], 2, "the skills folder");
    refuses(&["Go", "--max-steps", "0"], 2, "--max-steps");
    refuses(&["--resume", "../x"], 3, "no transcript");
    refuses(&["Go", "--list"], 2, "cannot be used with");
    fixture.configure("[agent]\n\nalow = []\n");
    refuses(&["Go"], 2, "config.toml:3: unknown field `alow`");
    assert!(fixture.server.seen().is_empty());
    assert_eq!(fixture.su.ok(&["agent", "--list"]), "no transcripts");
}

#[test]
fn a_search_skips_run_folders() {
    let fixture = AgentFixture::calling(&[("search_files", json!({ "pattern": "needle" }))]);
    for path in ["app.py", "runs/a/session.jsonl", "runs/a/findings/01.su"] {
        fixture.su.write(path, "needle");
    }
    fixture.call(&["Go"]);
    fixture.has_results(&["app.py:1:needle"]);
    assert!(!fixture.server.seen().pop().unwrap().body.to_string().contains("runs/a"));
}

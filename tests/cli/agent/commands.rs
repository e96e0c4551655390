//! The commands of the prompt.

use super::{AgentFixture, exec};
use crate::helpers::model_server::Step;

impl AgentFixture {
    #[track_caller]
    fn command(&self, line: &str, shown: &str) {
        self.enter(line);
        self.sees(shown);
    }

    /// The user's texts in the request that this one brings.
    #[track_caller]
    fn prompts_after(&self, request: &str) -> Vec<String> {
        self.command(request, "% full");
        self.server.seen().pop().unwrap().prompts
    }
}

fn at_prompt() -> AgentFixture {
    let fixture = AgentFixture::new(vec![Step::say("Noted."); 12]);
    fixture.at_terminal(&[]);
    fixture
}

#[test]
fn pins_survive_a_summary_and_a_clear_and_a_rewind_forgets_requests() {
    let fixture = at_prompt();
    fixture.prompts_after("use tabs");
    fixture.command("/pin", "pinned");
    fixture.prompts_after("a mistake");
    fixture.command("/rewind", "rewound");
    assert_eq!(fixture.prompts_after("second"), ["use tabs", "second"]);
    fixture.command("/compact", "the context went");
    assert_eq!(fixture.prompts_after("third")[1..], ["use tabs", "third"]);
    fixture.command("/rewind 2", "has 1 unsummarised request");
    fixture.command("/clear", "cleared");
    fixture.command("/context", "pin 1: use tabs");
    assert_eq!(fixture.prompts_after("fourth"), ["use tabs", "fourth"]);
    fixture.command("/unpin", "unpinned");
    fixture.command("/clear", "cleared");
    assert_eq!(fixture.prompts_after("fifth"), ["fifth"]);
    fixture.enter("/exit");
    fixture.su.ok(&["wait", "exit"]);
    fixture.data(&["--resume", "last", "sixth"]);
    assert!(!fixture.server.seen().pop().unwrap().prompts.contains(&"fourth".into()));
}

#[test]
fn transcripts_are_branched_loaded_exported_and_deleted() {
    let fixture = at_prompt();
    fixture.prompts_after("root");
    let first =
        fixture.su.data(&["agent", "--list"])["transcripts"][0]["id"].as_str().unwrap().to_owned();
    fixture.command("/branch", "- transcript");
    assert_eq!(fixture.prompts_after("branch"), ["root", "branch"]);
    fixture.command(&format!("/load {first}"), &format!("transcript {first}"));
    assert_eq!(fixture.prompts_after("trunk"), ["root", "trunk"]);
    fixture.command("/export a.md", "wrote a.md");
    assert!(fixture.su.read("a.md").contains("> trunk"));
    fixture.command(&format!("/delete {first}"), "is the current transcript");
    fixture.command("/new", "- transcript");
    assert_eq!(fixture.prompts_after("fresh"), ["fresh"]);
    fixture.command("/sessions", "fresh");
    fixture.command(&format!("/delete {first}"), "deleted");
    assert!(!fixture.su.ok(&["agent", "--list"]).contains(&first));
}

#[test]
fn the_person_uses_tools_and_changes_the_folder_and_the_rules() {
    let (name, arguments) = exec("touch made");
    let step = Step::call(name, arguments);
    let fixture = AgentFixture::new(vec![step.clone(), Step::say("One."), step, Step::say("Two.")]);
    fixture.su.write("sub/notes.txt", "remember this\n");
    fixture.su.write("sub/AGENTS.md", "Be brief.\n");
    fixture.su.write("sub/persona.md", "You are a pirate.\n");
    fixture.at_terminal(&[]);
    fixture.command("/cd sub", "/sub");
    fixture.command("/read", "write it as /read PATH");
    fixture.command("/read notes.txt", "will see");
    fixture.command("/run echo $((6 * 7)) $PWD", "will see");
    fixture.command("/system persona.md", "is changed");
    fixture.command("/allow 'touch *'", r#"allow: ["touch *"]"#);
    fixture.command("/config", "max_steps: 50");
    fixture.command("/mcp", "no MCP server");
    fixture.su.ok(&["type", "--wait", "/dr"]);
    fixture.su.ok(&["press", "Tab", "Enter"]);
    fixture.sees("dry run is on");
    let prompts = fixture.prompts_after("go").concat();
    assert!(regex::regex!(r"(?s)remember this.*42 /\S+/sub").is_match(&prompts), "{prompts}");
    let system = fixture.server.seen().pop().unwrap().system;
    assert!(
        system.starts_with("You are a pirate.")
            && system.contains("Be brief.")
            && !fixture.exists("sub/made")
    );
    fixture.command("/dry-run", "dry run is off");
    fixture.prompts_after("again");
    assert!(fixture.exists("sub/made"));
}

#[test]
fn a_deny_pattern_wins_over_yes_however_the_command_is_sent() {
    let fixture = AgentFixture::calling(&[
        exec("true && env touch -c a b"),
        super::submit("touch b"),
        super::write("keep/x", ""),
        exec("touch c"),
        ("list_files", serde_json::json!({})),
    ]);
    fixture.su.write("sub/.env", "");
    fixture.su.write(".env", "");
    let data = fixture.data(&["--yes", "--deny", "touch b", "--deny", "write:keep/*", "Go"]);
    fixture.has_results(&[
        "deny pattern 'touch b'", "deny pattern", "deny pattern", "completed", "c\t0\nsub/",
    ]);
    assert!(
        data["refused"].as_array().unwrap().len() == 3
            && !fixture.exists("b")
            && !fixture.results()[4].contains(".env")
    );
}

#[test]
fn settings_and_servers_are_changed_and_saved_beside_the_users_comments() {
    let fixture = AgentFixture::new(vec![Step::say("Noted."); 3]);
    fixture.configure("# mine\n[agent.personas]\nreviewer = 'You only review.'\n");
    fixture.su.write("package.json", r#"{"scripts": {"test": "vitest"}}"#);
    fixture.su.write("yarn.lock", "");
    fixture.at_terminal(&[]);
    fixture.command("/config temperature=9", "from 0 to 2");
    fixture.command("/config temperature=0.5", "saved in");
    fixture.command("/mcp add broken no-such-program", "did not start");
    fixture.command("/mcp add inner shell-use mcp", "saved in");
    fixture.command("/persona reviewer", "the persona is reviewer");
    fixture.prompts_after("one");
    let seen = fixture.server.seen().pop().unwrap();
    assert!(seen.system.starts_with("You only review.") && seen.system.contains("`yarn test`"));
    assert!(seen.body["temperature"] == 0.5 && seen.tools.contains(&"inner__exec".into()));
    let saved = || std::fs::read_to_string(fixture.su.home().join("config.toml")).unwrap();
    assert!(saved().contains("# mine") && saved().contains("inner") && !saved().contains("broken"));
    fixture.command("/mcp remove inner", "saved in");
    fixture.prompts_after("two");
    assert!(!fixture.server.seen().pop().unwrap().tools.contains(&"inner__exec".into()));
    assert!(saved().contains("temperature = 0.5") && !saved().contains("inner"));
}

#[test]
fn transcripts_are_tagged_and_the_trail_shows_the_edits() {
    let edit = serde_json::json!({ "path": "a.txt", "content": "one\ntwo\n" });
    let fixture = AgentFixture::calling(&[("write_file", edit)]);
    fixture.at_terminal(&["--yes"]);
    fixture.prompts_after("write it");
    fixture.command("/trail", "1. created a.txt (+2 -0)");
    fixture.command("/trail 1", "+two");
    fixture.command("/tag bug old", "tags: bug old");
    fixture.command("/tag -old", "tags: bug");
    assert!(fixture.su.ok(&["agent", "--list", "--tag", "bug"]).contains("#bug write it"));
    assert_eq!(fixture.su.ok(&["agent", "--list", "--tag", "old"]), "no transcripts");
}

#[test]
fn a_json_answer_is_checked_and_mended() {
    let answers = ["Sure!", r#"{"n": "1"}"#, "```json\n{\"n\": 1}\n```", "no", "no", "no"];
    let fixture = AgentFixture::new(answers.map(Step::say).into());
    fixture.su.write("s.json", "\u{feff}{\"properties\": {\"n\": {\"type\": \"integer\"}}}\r\n");
    assert_eq!(fixture.call(&["--schema", "s.json", "count"]).stdout, "{\"n\":1}\n");
    assert!(fixture.server.seen()[2].prompts[2].contains("does not match the schema"));
    let failed = fixture.call(&["--format", "json", "count"]);
    assert!(failed.code == 1 && failed.stdout.is_empty(), "{failed}");
    fixture.su.write("s.json", r#"{"type": 3}"#);
    assert!(fixture.call(&["--schema", "s.json", "x"]).stderr.contains("is not a JSON Schema"));
}

#[test]
fn a_first_run_asks_for_the_model_and_saves_it_without_the_key() {
    let mut fixture = AgentFixture::new(vec![Step::say("Hello."), Step::say("Again.")]);
    fixture.su.env.push(("OPENAI_API_KEY".into(), "sk-0123456789".into()));
    let args = fixture.server.args();
    let url = args.iter().find(|it| it.starts_with("http")).unwrap();
    fixture.su.ok(&["run", "--until", "Service [", "shell-use", "agent", "greet"]);
    for (answer, next) in [("3", "URL:"), (url, "name:"), ("my-model", "Hello.")] {
        fixture.su.ok(&["submit", answer]);
        fixture.sees(next);
    }
    assert_eq!(fixture.su.ok(&["agent", "greet"]), "Again.");
    assert!(!fixture.has_stored("sk-0123456789"));
}

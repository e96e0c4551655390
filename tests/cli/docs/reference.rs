//! The built-in docs, the generated reference, and the examples in the reference pages.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Value, json};

use crate::harness::{Output, Sandbox, have};
use crate::helpers::mcp_client::Server;

const UPDATE_VARIABLE: &str = "SHELL_USE_UPDATE_DOCS";

/// Whether generated files are to be written, and not only compared.
pub fn updates() -> bool {
    env::var_os(UPDATE_VARIABLE).is_some()
}

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn page(path: &str) -> String {
    fs::read_to_string(in_repository(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

fn grammar() -> Value {
    serde_json::from_str(&Sandbox::new().ok(&["agent-context"])).unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().unwrap().iter()
}

#[test]
fn usage_fits_a_screen_and_names_every_verb() {
    let usage = Sandbox::new().ok(&["usage"]);
    assert!(usage.lines().count() < 30 && usage.lines().all(|line| line.len() <= 80));
    let words: Vec<_> = usage.split([' ', ',', ';', '\n']).collect();
    for (verb, _) in entries(&grammar()["commands"]) {
        assert!(words.contains(&verb.as_str()), "{verb} has no entry in its file's SPECS");
    }
}

#[test]
fn agent_context_describes_the_grammar() {
    let grammar = grammar();
    assert_eq!((&grammar["schema_version"], &grammar["name"]), (&json!("1"), &json!("shell-use")));
    assert_eq!(grammar["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(entries(&grammar["exit_codes"]).count(), 6);
    assert_eq!(grammar["global_flags"][2]["short"], "-v");
    let commands = &grammar["commands"];
    assert_eq!(
        commands["wait"]["subcommands"]["idle"]["args"][0],
        json!({
            "name": "quiet",
            "help": "How long the screen must stay the same",
            "type": "integer",
            "long": "--quiet",
            "value_name": "MS",
            "default": "250",
        })
    );
    let keys = &commands["press"]["args"][0];
    assert_eq!([&keys["positional"], &keys["required"], &keys["repeatable"]], [true; 3]);
    assert_eq!(commands["get"]["args"][0]["values"][0], "command");
    assert_eq!(commands["kill"]["args"], json!([]));
    let daemon = entries(&commands["daemon"]["subcommands"]).map(|(name, _)| name);
    assert_eq!(daemon.collect::<Vec<_>>(), ["start", "status", "stop"]);
}

#[test]
fn the_docs_honour_json_and_start_no_daemon() {
    let sandbox = Sandbox::new();
    for call in [&["usage"][..], &["skill"], &["completions", "fish"], &["man"]] {
        assert_eq!(text(&sandbox.data(call)["text"]).trim_end(), sandbox.ok(call));
    }
    assert_eq!(sandbox.data(&["agent-context"]), grammar());
    assert!(!sandbox.home().exists());
}

#[test]
fn the_skill_prints_and_installs() {
    let (sandbox, skill) = (Sandbox::new(), page("SKILL.md"));
    assert!(skill.starts_with("---\nname: shell-use\ndescription: ") && skill.len() < 8000);
    assert_eq!(sandbox.call(&["skill"]).stdout, skill);

    let installed = [".agents", ".claude"].map(|it| format!("{it}/skills/shell-use/SKILL.md"));
    let printed = sandbox.ok(&["skill", "--add"]);
    assert!(printed.lines().map(Path::new).eq(installed.iter().map(|it| sandbox.dir().join(it))));
    assert!(installed.iter().all(|path| sandbox.read(path) == skill));

    sandbox.write("mine/shell-use/SKILL.md", "an older one");
    let path = sandbox.data(&["skill", "--add", "mine"])["path"].take();
    assert_eq!(Path::new(text(&path)), sandbox.dir().join("mine/shell-use/SKILL.md"));
    assert_eq!(sandbox.read(text(&path)), skill);

    sandbox.write("file", "");
    sandbox.fails(&["skill", "--add", "file"], 5, "cannot write file/shell-use/SKILL.md");
}

#[test]
fn completions_reach_the_options_of_nested_verbs() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        assert!(sandbox.ok(&["completions", shell]).contains("no-strict"), "{shell}");
    }
    sandbox.fails(&["completions", "csh"], 2, "possible values");

    let script = r#"eval "$(shell-use completions bash)"
        COMP_WORDS=(shell-use expect text --no-s) COMP_CWORD=3
        complete=$(complete -p shell-use); complete=${complete#*-F }
        ${complete%% *} shell-use --no-s text; echo "${COMPREPLY[@]}""#;
    let output = Output::of(sandbox.program("bash").args(["-c", script]).spawn().unwrap());
    assert_eq!(output.stdout, "--no-strict\n", "{output}");
}

/// The path and the description of each verb that has none below it.
fn leaves(commands: &Value) -> Vec<(String, &Value)> {
    let mut found = Vec::new();
    for (name, command) in entries(commands) {
        let below = leaves(&command["subcommands"]);
        found.extend(below.is_empty().then(|| (name.clone(), command)));
        found.extend(below.into_iter().map(|(path, leaf)| (format!("{name} {path}"), leaf)));
    }
    found
}

#[test]
fn the_manual_has_each_verb_with_its_own_options() {
    let (page, grammar) = (Sandbox::new().ok(&["man"]).replace("\\-", "-"), grammar());
    let verbs = leaves(&grammar["commands"]);
    let sections: Vec<_> = page.split("\n.SS ").skip(1).collect();
    assert_eq!(sections.len(), verbs.len());
    for (section, (path, verb)) in sections.iter().zip(verbs) {
        assert_eq!(section.lines().next().unwrap().trim_matches('"'), path);
        for long in verb["args"].as_array().unwrap().iter().filter_map(|arg| arg["long"].as_str()) {
            assert!(section.contains(&format!("\\fB{long}\\fR")), "{path} lacks {long}");
        }
    }
    assert_eq!(page.matches("\\fB--verbose\\fR").count(), 1, "global options come once");
}

fn argument_row(arg: &Value) -> String {
    let words = ["short", "long", "value_name"].map(|field| arg[field].as_str());
    let spelling = words.into_iter().flatten().collect::<Vec<_>>().join(" ");
    let repeats = if arg["repeatable"] == true { "..." } else { "" };
    let mut help = text(&arg["help"]).replace('<', "\\<").replace('|', "\\|");
    if let Some(values) = arg["values"].as_array() {
        help += &format!(" [values: {}]", values.iter().map(text).collect::<Vec<_>>().join(", "));
    }
    help.extend(arg["default"].as_str().map(|default| format!(" [default: {default}]")));
    format!("| `{spelling}{repeats}` | {help} |\n")
}

fn argument_table(args: &Value) -> String {
    let rows: String = args.as_array().unwrap().iter().map(argument_row).collect();
    if rows.is_empty() { rows } else { format!("\n| Argument | Meaning |\n| --- | --- |\n{rows}") }
}

fn sections(commands: &Value, parents: &[&str]) -> String {
    let section = |(name, command): (&String, &Value)| {
        let path = [parents, &[name]].concat();
        let level = "#".repeat(path.len() + 1);
        let heading = format!("\n{level} {}\n\n{}.\n", path.join(" "), text(&command["about"]));
        match sections(&command["subcommands"], &path) {
            below if below.is_empty() => {
                let usage = format!("\n```text\n{}\n```\n", text(&command["usage"]));
                heading + &usage + &argument_table(&command["args"])
            }
            below => heading + &below,
        }
    };
    entries(commands).map(section).collect()
}

fn mcp_tools() -> String {
    let answer = Server::start(&Sandbox::new(), &[]).ask("tools/list", json!({}));
    let row = |tool: &Value| {
        let actions = tool["inputSchema"]["properties"]["action"]["enum"].as_array();
        let actions: Vec<_> = actions.into_iter().flatten().map(|it| format!(" {it}")).collect();
        format!("| {} |{} |\n", tool["name"], actions.join(",")).replace('"', "`")
    };
    answer["result"]["tools"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn the_command_reference_is_current() {
    let grammar = grammar();
    let update = format!("{UPDATE_VARIABLE}=1 cargo test command_reference");
    let exit_codes: String = entries(&grammar["exit_codes"])
        .map(|(code, meaning)| format!("| {code} | {} |\n", text(meaning)))
        .collect();
    let row = |(code, it): (&String, &Value)| {
        format!("| `{code}` | {} | {} |\n", it["exit_code"], text(&it["about"]))
    };
    let error_codes: String = entries(&grammar["error_codes"]).map(row).collect();
    let reference = format!(
        "# Commands\n\nGenerated from the grammar by `{update}`.\n\n\
         ## Global options\n\nThese go before or after the verb.\n{}\n\
         ## Exit codes\n\n| Exit | Meaning |\n| --- | --- |\n{exit_codes}\n\
         ## Error codes\n\nWith `--json`, a failure has one of these as its `code`.\n\n\
         | Code | Exit | Meaning |\n| --- | --- | --- |\n{error_codes}\n\
         ## MCP tools\n\n| Tool | Actions |\n| --- | --- |\n{}{}",
        argument_table(&grammar["global_flags"]),
        mcp_tools(),
        sections(&grammar["commands"], &[]),
    );
    if updates() {
        fs::write(in_repository("docs/commands.md"), &reference).unwrap();
    }
    assert!(page("docs/commands.md") == reference, "docs/commands.md is stale; run {update}");
}

/// The `sh` blocks in which every command is a call of `shell-use`.
fn examples(page: &str) -> Vec<&str> {
    let only_calls = |block: &&str| {
        let joined = block.replace("\\\n", "");
        let mut commands = joined.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        commands.all(|line| line.starts_with("shell-use"))
    };
    let blocks = page.split("```sh\n").skip(1);
    blocks.map(|rest| rest.split_once("```").unwrap().0).filter(only_calls).collect()
}

/// Each must succeed in a fresh home, and print what its `# prints:` comments say, in order.
fn run_examples(path: &str) -> usize {
    let page = page(path);
    let examples = examples(&page);
    for example in &examples {
        let optional = ["python3", "node", "less", "vim", "nano", "git", "fzf", "gdb"];
        if !example.split([' ', '\n', '\'']).filter(|word| optional.contains(word)).all(have) {
            continue;
        }
        let sandbox = Sandbox::new();
        let output = Output::of(sandbox.program("sh").args(["-exc", example]).spawn().unwrap());
        assert_eq!(output.code, 0, "in {path}:\n{example}{output}");
        let mut printed = output.stdout.lines();
        for (_, promised) in example.lines().filter_map(|line| line.split_once("# prints: ")) {
            assert!(printed.any(|line| line == promised), "no {promised:?}:\n{example}{output}");
        }
    }
    examples.len()
}

#[test]
fn the_examples_of_the_skill_run() {
    assert_eq!(run_examples("SKILL.md"), page("SKILL.md").matches("```sh\n").count());
}

#[test]
fn the_examples_of_the_readme_run() {
    assert_ne!(run_examples("README.md"), 0);
}

#[test]
fn the_examples_of_long_jobs_run() {
    assert_ne!(run_examples("docs/jobs.md"), 0);
}

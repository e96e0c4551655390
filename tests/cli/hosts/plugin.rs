//! The plugin, installed in the real Codex and Claude Code, whose model follows a script.

use std::fs;

use serde_json::Value;

use super::with_hosts;
use crate::docs::reference::{in_repository, page, updates};
use crate::harness::Output;

#[test]
fn the_plugin_has_the_skill_and_the_version_of_the_binary() {
    // A link would not do: hosts refuse one that leads out of the plugin.
    let copy = "plugin/skills/shell-use/SKILL.md";
    if updates() {
        fs::write(in_repository(copy), page("SKILL.md")).unwrap();
    }
    assert!(
        page(copy) == page("SKILL.md"),
        "{copy} is stale; run SHELL_USE_UPDATE_DOCS=1 cargo test"
    );
    let manifest = |name| serde_json::from_str::<Value>(&page(&format!("plugin/{name}"))).unwrap();
    let server = manifest("server.json");
    let plugins = [manifest("plugin.json"), manifest(".claude-plugin/plugin.json")];
    for versioned in plugins.iter().chain([&server, &server["packages"][0]]) {
        assert_eq!(versioned["version"], env!("CARGO_PKG_VERSION"));
    }
}

/// The model's first call is in the host's sandbox, and its others go to the plugin's server.
fn carries_out_the_job(host: &str, script: &str) {
    let Some(mut su) = with_hosts() else { return };
    for file in ["coding_agent.sh", "mock_model.py"] {
        su.write(file, page(&format!("tests/corpus/apps/{file}")));
    }
    su.env.extend([("TERM", "dumb"), ("MOCK_SILENCE", "0")].map(|(a, b)| (a.into(), b.into())));
    let marketplace = in_repository("");
    let tidy_up = "trap 'kill $(cat ../mock.pid); shell-use daemon stop --all' EXIT";
    let script = format!("{tidy_up}; from={marketplace:?}\n{script}");
    let output =
        Output::of(su.program("sh").args(["coding_agent.sh", host, &script]).spawn().unwrap());
    assert!(output.code == 0 && output.stdout.contains("DONE with repl"), "{output}");
    let conversation = su.read("conversation.json");
    assert!(su.dir().join("work/answer").exists(), "{output}\n{conversation}");
    assert_eq!(su.read("work/answer"), "42\n");
    for text in ["no session can outlive this call", "shell-use:shell-use"] {
        assert!(conversation.contains(text), "{text:?} is not in {conversation}");
    }
}

#[test]
fn codex_does_a_job_in_a_repl_through_the_plugin() {
    let script = r#"git init -q; echo "PATH='$PATH'" >~/.profile
        codex plugin marketplace add "$from"; codex plugin add shell-use@shell-use
        printf '[plugins."shell-use@shell-use".mcp_servers.shell-use]
            default_tools_approval_mode = "approve"\n' >>~/.codex/config.toml
        codex exec ask-repl"#;
    carries_out_the_job("codex", script);
}

#[test]
fn claude_code_does_a_job_in_a_repl_through_the_plugin() {
    let script = r#"claude plugin validate --strict "$from"; claude plugin validate --strict "$from/plugin"
        claude plugin marketplace add "$from"; claude plugin install shell-use@shell-use
        ENABLE_TOOL_SEARCH=false claude -p ask-repl --permission-mode default \
            --settings '{"sandbox": {"enabled": true, "failIfUnavailable": true}}' \
            --allowedTools Bash mcp__plugin_shell-use_shell-use"#;
    carries_out_the_job("claude", script);
}

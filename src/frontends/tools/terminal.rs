//! The terminal tools. Each verb's spec names its tool; options and descriptions come from the grammar.

use super::{Tool, ToolAction, built_root};
use crate::verbs::Verb;
use crate::verbs::spec::{Effect, McpTool, VerbSpec};

pub const INSTRUCTIONS: &str = "Real terminals that stay open between calls. Use `exec` for shell \
    commands, and `start` then `send` with wait=true for interactive programs; never sleep. Name \
    a `session` to keep several apart. Messages spell calls as the command line does: \
    `submit --wait` is `send` with action=submit and wait=true, `press Ctrl+C` is `send` with \
    action=press and keys=[\"Ctrl+C\"], and `read --wait` is `output` with action=read and wait=true.";

/// What a model needs to know beyond each verb's own line.
const ADVICE: [(McpTool, &str); 11] = [
    (
        McpTool::Exec,
        "The session opens if there is none, and keeps its directory and variables between \
                 calls. Returns when the command ends, asks for input (status needs_input: answer \
                 with `send`) or outlasts the timeout (status running: follow it with `output` or \
                 `wait`). Anything but exit code 0 is an error, with the output all the same.",
    ),
    (
        McpTool::Start,
        "Start a terminal session, replacing a live one of the same name. Use run with \
                 wait=true for a REPL, a debugger or a full-screen program. `exec` needs no start.",
    ),
    (
        McpTool::Send,
        "Send input to the session's program. Set wait=true to get its response in the \
                 same call: the new lines, or the screen of a full-screen program.",
    ),
    (
        McpTool::Mouse,
        "Use the mouse in a program that has turned it on. Set wait=true to get the \
                 screen afterwards.",
    ),
    (
        McpTool::Screen,
        "Look at the terminal as it is now. state also has the highlighted menu item and \
                 whether the program waits for input. Coordinates count from 0, column first.",
    ),
    (
        McpTool::Screenshot,
        "With no file, the picture is returned as an image. Use it when colours or layout \
                 matter; `screen` costs fewer tokens.",
    ),
    (
        McpTool::Output,
        "Get what was printed. read follows a server or a long build; get with \
                 field=output has the lines that `exec` left out.",
    ),
    (
        McpTool::Wait,
        "Wait for an event instead of sleeping. A timeout is an error that shows the screen.",
    ),
    (
        McpTool::Expect,
        "Assert something, retrying until the timeout. A failure says why and shows the \
                 screen. snapshot writes its file if there is none. file checks a program's output \
                 file, relative to the directory that sessions start in.",
    ),
    (McpTool::Control, "Control or end a session."),
    (McpTool::Sessions, "The shell-use command line shares them."),
];

pub fn all() -> Vec<Tool> {
    let root = built_root::<Verb>();
    let actions = |spec: &VerbSpec| {
        ToolAction::leaves(
            &root,
            root.find_subcommand(spec.name).expect("a spec names a verb"),
            &[],
        )
    };
    let tool = |&(tool, advice): &(McpTool, _)| {
        let verbs = || Verb::specs().filter(move |spec| spec.tool == Some(tool));
        Tool {
            name: format!("{tool:?}").to_lowercase(),
            read_only: verbs().all(|spec| spec.effect == Effect::ReadOnly),
            advice,
            takes_session: true,
            actions: verbs().flat_map(actions).collect(),
        }
    };
    ADVICE.iter().map(tool).collect()
}

#[cfg(test)]
mod tests {
    use clap::Command;

    use super::*;
    use crate::frontends::tools::{ACTION, SESSION};
    use crate::verbs::grammar::{self, Parameter};

    #[test]
    fn every_verb_is_in_one_tool_or_left_out_on_purpose() {
        let tools = all();
        for verb in grammar::subcommands(&built_root::<Verb>()).map(Command::get_name) {
            let specs: Vec<_> = Verb::specs().filter(|spec| spec.name == verb).collect();
            assert_eq!(specs.len(), 1, "{verb} needs one entry in its file's SPECS");
            let has_it = |tool: &&Tool| tool.actions.iter().any(|action| action.path[0] == verb);
            assert_eq!(tools.iter().filter(has_it).count(), specs[0].tool.iter().count(), "{verb}");
        }
    }

    #[test]
    fn a_name_has_one_type_within_a_tool() {
        let shape = |p: &Parameter| (p.r#type, p.repeatable, p.values.clone());
        for tool in all() {
            for parameter in tool.actions.iter().flat_map(|action| &action.parameters) {
                let name = parameter.name.as_str();
                assert!(![ACTION, SESSION].contains(&name), "{name} in {}", tool.name);
                for other in tool.actions.iter().filter_map(|action| action.parameter(name)) {
                    assert_eq!(shape(parameter), shape(other), "{name} in {}", tool.name);
                }
            }
        }
    }
}

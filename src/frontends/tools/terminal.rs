//! Which verbs make up each terminal tool. Their options and descriptions come from the grammar.

use super::{Action, Tool, built};
use crate::verbs::Verb;

pub const INSTRUCTIONS: &str = "Real terminals that stay open between calls. Use `exec` for shell \
    commands, and `start` then `send` with wait=true for interactive programs; never sleep. Name \
    a `session` to keep several apart. Messages spell calls as the command line does: \
    `submit --wait` is `send` with action=submit and wait=true, `press Ctrl+C` is `send` with \
    action=press and keys=[\"Ctrl+C\"], and `read --wait` is `output` with action=read and wait=true.";

struct Group {
    name: &'static str,
    advice: &'static str,
    verbs: &'static [&'static str],
    read_only: bool,
}

const GROUPS: [Group; 11] = [
    Group {
        name: "exec",
        advice: "The session opens if there is none, and keeps its directory and variables between \
                 calls. Returns when the command ends, asks for input (status needs_input: answer \
                 with `send`) or outlasts the timeout (status running: follow it with `output` or \
                 `wait`). Anything but exit code 0 is an error, with the output all the same.",
        verbs: &["exec"],
        read_only: false,
    },
    Group {
        name: "start",
        advice: "Start a terminal session, replacing a live one of the same name. Use run with \
                 wait=true for a REPL, a debugger or a full-screen program. `exec` needs no start.",
        verbs: &["open", "run"],
        read_only: false,
    },
    Group {
        name: "send",
        advice: "Send input to the session's program. Set wait=true to get its response in the \
                 same call: the new lines, or the screen of a full-screen program.",
        verbs: &["submit", "type", "paste", "write", "press"],
        read_only: false,
    },
    Group {
        name: "mouse",
        advice: "Use the mouse in a program that has turned it on. Set wait=true to get the \
                 screen afterwards.",
        verbs: &["mouse"],
        read_only: false,
    },
    Group {
        name: "screen",
        advice: "Look at the terminal as it is now. state also has the highlighted menu item and \
                 whether the program waits for input. Coordinates count from 0, column first.",
        verbs: &["text", "state", "find", "cells"],
        read_only: true,
    },
    Group {
        name: "screenshot",
        advice: "With no file, the picture is returned as an image. Use it when colours or layout \
                 matter; `screen` costs fewer tokens.",
        verbs: &["screenshot"],
        read_only: false,
    },
    Group {
        name: "output",
        advice: "Get what was printed. read follows a server or a long build; get with \
                 field=output has the lines that `exec` left out.",
        verbs: &["read", "get", "history"],
        read_only: true,
    },
    Group {
        name: "wait",
        advice: "Wait for an event instead of sleeping. A timeout is an error that shows the screen.",
        verbs: &["wait"],
        read_only: true,
    },
    Group {
        name: "expect",
        advice: "Assert something, retrying until the timeout. A failure says why and shows the \
                 screen. snapshot writes its file if there is none. file checks a program's output \
                 file, relative to the directory that sessions start in.",
        verbs: &["expect"],
        read_only: false,
    },
    Group {
        name: "control",
        advice: "Control or end a session.",
        verbs: &["resize", "signal", "kill", "integrate", "mark", "close"],
        read_only: false,
    },
    Group {
        name: "sessions",
        advice: "The shell-use command line shares them.",
        verbs: &["sessions"],
        read_only: true,
    },
];

pub fn all() -> Vec<Tool> {
    let root = built::<Verb>();
    let actions = |name: &&str| {
        Action::under(&root, root.find_subcommand(name).expect("a group names only verbs"), &[])
    };
    let tool = |group: &Group| Tool {
        name: group.name.into(),
        read_only: group.read_only,
        advice: group.advice,
        takes_session: true,
        actions: group.verbs.iter().flat_map(actions).collect(),
    };
    GROUPS.iter().map(tool).collect()
}

#[cfg(test)]
mod tests {
    use clap::Command;

    use super::*;
    use crate::frontends::tools::{ACTION, SESSION};
    use crate::verbs::grammar::{self, Parameter};

    /// Each with its reason in docs/mcp.md.
    const LEFT_OUT: [&str; 6] = ["daemon", "export", "get-recording", "keys", "once", "recordings"];

    #[test]
    fn every_verb_is_in_one_tool_or_left_out_on_purpose() {
        for verb in grammar::subcommands(&built::<Verb>()).map(Command::get_name) {
            let tools = GROUPS.iter().filter(|group| group.verbs.contains(&verb)).count();
            assert_eq!(tools, usize::from(!LEFT_OUT.contains(&verb)), "{verb}");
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

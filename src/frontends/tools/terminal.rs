//! The terminal tools. Each verb's spec names its tool; options and descriptions come from the grammar.

use shell_use_protocol::{Code, Error, Result};

use super::{SESSION, Tool, ToolAction, ToolOutput, built_root, hints};
use crate::verbs::spec::{Effect, McpTool, VerbSpec};
use crate::verbs::{Outcome, Verb};

pub const INSTRUCTIONS: &str = "Real terminals that stay open between calls. Use `exec` for shell \
    commands, and `start` then `send` with wait=true for interactive programs; never sleep. Every \
    tool takes `session`, a name that keeps several terminals apart. Give a server or watcher its own \
    session, start it with `until`, and follow many at once with `wait` and action=any.";

/// The most of a program's output that one result holds.
pub const MAX_OUTPUT_BYTES: usize = 32 << 10;
/// For all of a result's text. Clients refuse more than about 25,000 tokens.
const MAX_RESULT_BYTES: usize = 48 << 10;
/// In base64.
const MAX_PICTURE_BYTES: usize = 512 << 10;

/// For demos and conformance suites, and not worth their room in a model's context.
const LEFT_OUT: &str = "scale font_size padding margin margin_color corner_radius window title embed_glyphs checksums within any_of";

/// What a model needs to know beyond each verb's own line.
const ADVICE: [(McpTool, &str); 11] = [
    (
        McpTool::Exec,
        "The session opens if needed, and keeps its directory and variables. Returns when \
         the command ends, asks (status needs_input: answer with `send`) or outlasts the timeout \
         (status running: go on with resume). All but exit 0 or a match is an error.",
    ),
    (McpTool::Start, "Start a session, replacing a live one of that name. `exec` needs no start."),
    (
        McpTool::Send,
        "Send input. With wait, get the new lines or the full screen in the same call.",
    ),
    (McpTool::Mouse, "Use the mouse in a program that has turned it on. x and y count from 0."),
    (McpTool::Screen, "Look at the terminal now. state also has the highlighted item."),
    (McpTool::Screenshot, "Here that returns an image; `screen` costs fewer tokens."),
    (McpTool::Output, "Get what was printed, even past the scrollback."),
    (McpTool::Wait, "Wait for an event instead of sleeping."),
    (McpTool::Expect, "Assert something, retrying until the timeout."),
    (McpTool::Control, "Control or end a session."),
    (McpTool::Sessions, ""),
];

/// A verb's result, within the bounds, and with advice that names these tools.
pub fn output(result: Result<Outcome>, tools: &[Tool]) -> ToolOutput {
    let rewrite = |text: String| hints::name_tools(&text, tools);
    let result = result.map(|it| Outcome { note: it.note.map(rewrite), ..it }).map_err(|error| {
        Error { message: rewrite(error.message), hint: error.hint.map(rewrite), ..error }
    });
    let mut output = ToolOutput::new(result);
    if let Some(png) = output.png.take_if(|png| png.len() > MAX_PICTURE_BYTES) {
        let message =
            format!("the picture has {} bytes, and the limit is {MAX_PICTURE_BYTES}", png.len());
        let error = Code::LimitExceeded.error(message);
        return ToolOutput::new(Err(error.with_hint("leave `full` out, or save it with `out`")));
    }
    let mut room = MAX_RESULT_BYTES;
    let mut texts: Vec<_> = output.texts.iter_mut().collect();
    texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
    // The short blocks stay whole, and the long ones share what is left.
    while let Some(text) = texts.pop() {
        *text = keep_ends(hints::name_tools_in_output(text, tools), room / (texts.len() + 1));
        room = room.saturating_sub(text.len());
    }
    output
}

fn keep_ends(text: String, max: usize) -> String {
    const ADVICE: &str = "ask for a part: `output` takes lines, grep, head and tail, and `screen` takes region and nth";
    if text.len() <= max {
        return text;
    }
    let half = max.saturating_sub(2 * ADVICE.len()) / 2;
    let (start, end) = (text.floor_char_boundary(half), text.ceil_char_boundary(text.len() - half));
    format!("{}\n[… {} bytes omitted; {ADVICE} …]\n{}", &text[..start], end - start, &text[end..])
}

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
            globals: &[SESSION],
            actions: verbs().flat_map(actions).collect(),
        }
    };
    let mut tools: Vec<_> = ADVICE.iter().map(tool).collect();
    for action in tools.iter_mut().flat_map(|tool| &mut tool.actions) {
        action.parameters.retain(|it| LEFT_OUT.split(' ').all(|name| it.name != name));
    }
    tools
}

#[cfg(test)]
mod tests {
    use clap::Command;

    use super::*;
    use crate::frontends::tools::{ACTION, PROJECT};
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
                assert!(![ACTION, SESSION, PROJECT].contains(&name), "{name} in {}", tool.name);
                for other in tool.actions.iter().filter_map(|action| action.parameter(name)) {
                    assert_eq!(shape(parameter), shape(other), "{name} in {}", tool.name);
                }
            }
        }
    }
}

//! Messages spell calls as the command line does. A model needs them as calls of its tools.

use std::borrow::Cow;

use regex::{Captures, regex};
use serde_json::{Map, Value, json};

use super::{ACTION, Tool, ToolAction};
use crate::verbs::grammar::{Parameter, Type};

/// `--max-output` as `max_output`.
pub fn name_options(text: &str) -> Cow<'_, str> {
    regex!(r"--([a-z][a-z-]*)").replace_all(text, |found: &Captures| found[1].replace('-', "_"))
}

/// Text in double quotes is a program's or a user's, and a command for a person stays one.
pub fn name_tools(message: &str, tools: &[Tool]) -> String {
    let parts = regex!(r#""(?:[^"\\]|\\.)*"|shell-use .*|`([^`]+)`|\B--[a-z][a-z-]*"#);
    let rewrite = |found: &Captures| match found.get(1).map(|line| line.as_str()) {
        Some(line) if line.starts_with("--") => name_options(&found[0]).into(),
        Some(line) => as_tool_call(line, tools).unwrap_or(found[0].into()),
        None if found[0].starts_with("--") => format!("`{}`", name_options(&found[0])),
        None => found[0].to_owned(),
    };
    parts.replace_all(message, rewrite).into()
}

/// The same for our own lines in a program's output, which say what has been left out.
pub fn name_tools_in_output(output: &str, tools: &[Tool]) -> String {
    let ours = regex!(r"\[… \d+ lines, \d+ bytes omitted; [^\n…]* …\]");
    ours.replace_all(output, |found: &Captures| name_tools(&found[0], tools)).into()
}

fn as_tool_call(line: &str, tools: &[Tool]) -> Option<String> {
    let words: Vec<_> = line.split(' ').map(String::from).collect();
    let mut actions = tools.iter().flat_map(|tool| tool.actions.iter().map(move |it| (tool, it)));
    let (tool, action) = actions.find(|(_, action)| words.starts_with(&action.path))?;
    let mut arguments = action.arguments(&words[action.path.len()..])?;
    if tool.actions.len() > 1 {
        arguments.shift_insert(0, ACTION.into(), action.name.clone().into());
    }
    let arguments = (!arguments.is_empty()).then(|| format!(" {}", Value::from(arguments)));
    Some(format!("`{}{}`", tool.name, arguments.unwrap_or_default()))
}

impl ToolAction {
    fn arguments(&self, words: &[String]) -> Option<Map<String, Value>> {
        let value = |parameter: &Parameter, word: &String| {
            let number = word.parse::<i64>().ok().filter(|_| parameter.r#type == Type::Integer);
            let value = number.map_or(Value::from(word.as_str()), Value::from);
            if parameter.repeatable { json!([value]) } else { value }
        };
        let mut operands = self.parameters.iter().filter(|parameter| parameter.positional);
        let (mut words, mut arguments) = (words.iter(), Map::new());
        while let Some(word) = words.next() {
            let (parameter, value) =
                match self.parameters.iter().find(|it| it.long.as_ref() == Some(word)) {
                    Some(flag) if flag.r#type == Type::Boolean => (flag, true.into()),
                    Some(option) => (option, value(option, words.next()?)),
                    None => operands.next().map(|operand| (operand, value(operand, word)))?,
                };
            arguments.insert(parameter.name.clone(), value);
        }
        Some(arguments)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_are_rewritten_and_quoted_text_is_not() {
        let tools = crate::frontends::tools::terminal::all();
        for (message, rewritten) in [
            (
                "stop it with `press Ctrl+C`",
                r#"stop it with `send {"action":"press","keys":["Ctrl+C"]}`"#,
            ),
            (
                "`exec --resume`, or another --session",
                r#"`exec {"resume":true}`, or another `session`"#,
            ),
            (
                "`get output --command 2`",
                r#"`output {"action":"get","field":"output","command":2}`"#,
            ),
            (r#""echo `text` --full" runs `read -e`"#, r#""echo `text` --full" runs `read -e`"#),
        ] {
            assert_eq!(name_tools(message, &tools), rewritten);
        }
    }
}

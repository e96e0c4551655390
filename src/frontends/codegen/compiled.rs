//! A step as a statement for the Rust library or the Go library.

use std::fs;
use std::path::Path;

use regex::regex;
use serde_json::Value;
use shell_use_support::text::printable_json;

use crate::frontends::rpc::RpcMethods;
use crate::verbs::grammar::Type;

fn values(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// The first steps continue the call of `Terminal::builder()` that the test begins with.
pub fn rust(words: &[&str], methods: &mut RpcMethods) -> String {
    let (action, parameters) = methods.call_of(words).expect("a recorded step is a verb");
    let literal = |value: &Value| value.as_str().map_or(value.to_string(), |it| format!("{it:?}"));
    let option = |name: &str| parameters.iter().find(|(it, _)| it.name == name).map(|it| &it.1);
    let operands = parameters.iter().filter(|(it, _)| it.positional).flat_map(|it| values(&it.1));
    let operands = Vec::from_iter(operands);
    let arguments = Vec::from_iter(operands.iter().copied().map(literal)).join(", ");
    let size = option("cols").zip(option("rows"));
    let size =
        size.map(|(cols, rows)| format!("    .size({cols}, {rows})\n    ")).unwrap_or_default();
    let is_plain = parameters.iter().all(|(it, _)| it.positional || it.name == "wait");
    let keys = Vec::from_iter(operands.iter().filter_map(|it| it.as_str()));
    let call = match action.name.as_str() {
        "copy" => {
            return format!(
                "    .copy{}({arguments})",
                if operands.len() > 1 { "_to" } else { "" }
            );
        }
        "run" => return format!("{size}    .run([{arguments}])?;"),
        "open" => {
            let shell = option("shell").map(|name| format!("named_shell({name})"));
            return format!("{size}    .{}?;", shell.unwrap_or("shell()".into()));
        }
        "press" if is_plain && !keys.concat().contains(char::is_whitespace) => {
            format!("press({:?})", keys.join(" "))
        }
        "submit" if is_plain && operands.is_empty() => r#"press("Enter")"#.into(),
        "type" if is_plain => format!("type_text({arguments})"),
        "mouse_click" if is_plain => format!("click({arguments})"),
        name @ ("submit" | "paste" | "resize" | "wait_text" | "wait_exit" | "expect_text"
        | "expect_output" | "expect_exit_code" | "expect_snapshot")
            if is_plain =>
        {
            format!("{name}({arguments})")
        }
        _ => return format!("terminal.step({words:?})?;"),
    };
    let wait = option("wait").map_or("", |_| "\n    terminal.wait_input()?;");
    format!("terminal.{call}?;{wait}")
}

pub fn go(words: &[&str], methods: &mut RpcMethods) -> String {
    let (action, parameters) = methods.call_of(words).expect("a recorded step is a verb");
    // Go reads JSON's strings, but refuses a byte order mark.
    let literal = |value: &Value| printable_json(value).replace('\u{feff}', "\\ufeff");
    let (mut arguments, mut options, mut takes_words) = (Vec::new(), Vec::new(), false);
    for parameter in &action.parameters {
        let given = parameters.iter().find(|(it, _)| it.name == parameter.name).map(|it| &it.1);
        let (name, is_text) = (pascal_case(&parameter.name), parameter.r#type == Type::String);
        let is_argument = parameter.positional && (parameter.required || is_text);
        takes_words |= is_argument && parameter.repeatable;
        match given {
            None => arguments.extend(is_argument.then(|| r#""""#.into())),
            Some(value) if is_argument => arguments.extend(values(value).iter().map(literal)),
            Some(value) if parameter.positional => {
                options.push(format!("{name}: shelluse.Ptr({value})"))
            }
            Some(value) if name == "Timeout" => {
                options.push(format!("{name}: {value} * time.Millisecond"))
            }
            Some(value) => options.push(format!("{name}: {}", literal(value))),
        }
    }
    let mut method = pascal_case(&action.name);
    if !options.is_empty() {
        let options = format!("shelluse.{method}Options{{{}}}", options.join(", "));
        arguments.insert(if takes_words { 0 } else { arguments.len() }, options);
        method += if takes_words { "With" } else { "" };
    }
    format!("term.{method}({})", arguments.join(", "))
}

pub fn pascal_case(name: &str) -> String {
    regex!("(?:^|_)(.)").replace_all(name, |it: &regex::Captures<'_>| it[1].to_uppercase()).into()
}

/// That of the other files in the test's folder.
pub fn go_package(test: &Path) -> String {
    let files = fs::read_dir(test.with_file_name(".")).into_iter().flatten().flatten();
    let sources =
        files.map(|it| it.path()).filter(|it| it.extension().is_some_and(|it| it == "go"));
    let package = |path| {
        Some(regex!(r"(?m)^package (\w+)").captures(&fs::read_to_string(path).ok()?)?[1].to_owned())
    };
    sources.filter_map(package).min().unwrap_or("main".into())
}

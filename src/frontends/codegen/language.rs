//! Writes a test as a `.su` script, or for one of the libraries.

use std::path::Path;

use regex::regex;
use serde_json::Value;
use shell_use_support::files;
use shell_use_support::text::printable_json;

use super::compiled;
use crate::frontends::rpc::RpcMethods;
use shell_use_support::words;

const GO_MODULE: &str = "github.com/OWNER/shell-use/clients/go";

#[derive(Clone, Copy, PartialEq)]
pub enum TestLanguage {
    Script,
    Python,
    JavaScript,
    Rust,
    Go,
}

/// What stands around a test's lines.
pub struct TestFrame {
    pub start: String,
    pub indent: &'static str,
    pub comment: &'static str,
    pub end: &'static str,
}

impl TestLanguage {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "su" => Some(Self::Script),
            "py" => Some(Self::Python),
            "js" | "mjs" | "ts" | "mts" => Some(Self::JavaScript),
            "rs" => Some(Self::Rust),
            "go" if path.to_str()?.ends_with("_test.go") => Some(Self::Go),
            _ => None,
        }
    }

    pub fn runner(self, path: &Path) -> Vec<String> {
        let (file, stem) = (path.to_string_lossy(), path.file_stem().unwrap_or_default());
        let package = Path::new(".").join(path.parent().unwrap_or(path));
        let words: &[&str] = match self {
            Self::Script => &["shell-use", "test", &file],
            Self::Python => &["pytest", &file],
            Self::JavaScript => &["npx", "vitest", "run", &file],
            Self::Rust => &["cargo", "test", "--test", &stem.to_string_lossy()],
            Self::Go => &["go", "test", &package.to_string_lossy()],
        };
        words.iter().map(|&word| word.into()).collect()
    }

    /// `uses_time` is for Go, which refuses an import that is not used.
    pub fn frame(self, path: &Path, uses_time: bool) -> TestFrame {
        let slug = files::slug(&path.file_stem().unwrap_or_default().to_string_lossy());
        let is_name = |word: &&str| word.is_ascii() && !["", "test", "spec"].contains(word);
        let words: Vec<_> = slug.split('-').filter(is_name).collect();
        let name =
            |between| if words.is_empty() { "recording".into() } else { words.join(between) };
        match self {
            Self::Script => TestFrame { start: String::new(), indent: "", comment: "#", end: "" },
            Self::Python => TestFrame {
                start: format!(
                    "from shell_use import Terminal\n\n\ndef test_{}(terminal: Terminal) -> None:\n",
                    name("_")
                ),
                indent: "    ",
                comment: "#",
                end: "",
            },
            // Each step has a timeout of its own, and vitest's is only five seconds.
            Self::JavaScript => TestFrame {
                start: format!(
                    "import {{ test }} from \"shell-use-sdk/vitest\";\n\n\
                     test(\"{}\", {{ timeout: 120_000 }}, async ({{ terminal }}) => {{\n",
                    name(" ")
                ),
                indent: "  ",
                comment: "//",
                end: "});\n",
            },
            Self::Rust => TestFrame {
                start: format!(
                    "use shell_use_sdk::{{Result, Terminal}};\n\n#[test]\nfn test_{}() -> Result {{\n    \
                     let terminal = Terminal::builder()\n",
                    name("_")
                ),
                indent: "    ",
                comment: "//",
                end: "    terminal.finish()\n}\n",
            },
            Self::Go => TestFrame {
                start: format!(
                    "package {}\n\nimport (\n\t\"testing\"\n{}\n\tshelluse \"{GO_MODULE}\"\n)\n\n\
                     func Test{}(t *testing.T) {{\n\tterm := shelluse.New(t)\n",
                    compiled::go_package(path),
                    if uses_time { "\t\"time\"\n" } else { "" },
                    compiled::pascal_case(&name("_"))
                ),
                indent: "\t",
                comment: "//",
                end: "}\n",
            },
        }
    }

    pub fn statement(self, words: &[&str], methods: &mut RpcMethods) -> String {
        match self {
            Self::Script => return words::join(words),
            Self::Rust => return compiled::rust(words, methods),
            Self::Go => return compiled::go(words, methods),
            Self::Python | Self::JavaScript => {}
        }
        let (action, parameters) = methods.call_of(words).expect("a recorded step is a verb");
        let (mut arguments, mut options) = (Vec::new(), Vec::new());
        for (parameter, value) in parameters {
            let values = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
            let (name, literals) = (&parameter.name, values.iter().map(|it| self.literal(it)));
            match (parameter.positional, self) {
                (_, Self::Python) if name == "no_strict" => options.push("strict=False".into()),
                _ if name == "no_strict" => options.push("strict: false".into()),
                (true, _) => arguments.extend(literals),
                (_, Self::Python) => options.extend(literals.map(|it| format!("{name}={it}"))),
                _ => options.extend(literals.map(|it| format!("{}: {it}", camel_case(name)))),
            }
        }
        let method = action.name.replace("mouse_", "mouse.");
        if self == Self::Python {
            return format!("terminal.{method}({})", [arguments, options].concat().join(", "));
        }
        arguments.extend((!options.is_empty()).then(|| format!("{{ {} }}", options.join(", "))));
        format!("await terminal.{}({});", camel_case(&method), arguments.join(", "))
    }

    /// Both languages read JSON's strings. JavaScript ends a comment at a line separator.
    fn literal(self, value: &Value) -> String {
        match value {
            Value::Bool(true) if self == Self::Python => "True".into(),
            _ => {
                printable_json(value).replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029")
            }
        }
    }
}

fn camel_case(name: &str) -> String {
    regex!("_(.)").replace_all(name, |it: &regex::Captures<'_>| it[1].to_uppercase()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_becomes_a_call() {
        let mut methods = RpcMethods::new();
        for (step, python, javascript) in [
            (
                &["run", "--wait", "--cols", "80", "vim", "--clean"][..],
                r#"terminal.run("vim", "--clean", cols=80, wait=True)"#,
                r#"await terminal.run("vim", "--clean", { cols: 80, wait: true });"#,
            ),
            (
                &["submit", "--", "-\"1\"\n"],
                r#"terminal.submit("-\"1\"\n")"#,
                r#"await terminal.submit("-\"1\"\n");"#,
            ),
            (
                &["mouse", "click", "--wait", "3", "4", "--button", "right"],
                r#"terminal.mouse.click(3, 4, button="right", wait=True)"#,
                r#"await terminal.mouse.click(3, 4, { button: "right", wait: true });"#,
            ),
            (
                &["expect", "exit-code", "0"],
                "terminal.expect_exit_code(0)",
                "await terminal.expectExitCode(0);",
            ),
        ] {
            assert_eq!(TestLanguage::Python.statement(step, &mut methods), python);
            assert_eq!(TestLanguage::JavaScript.statement(step, &mut methods), javascript);
        }
    }
}

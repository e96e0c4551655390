//! Follows each page of docs/guides as a reader would, and checks the links of every page.
//!
//! | In a guide | The test |
//! | --- | --- |
//! | A `console` block | Runs each `$` line, and compares its output. `...` stands for any text |
//! | `$ echo $?` | Lets the command before it fail. Any other must succeed |
//! | A block after "Save this as `NAME`" | Writes that file |
//! | A `sh` block | Starts it in a second terminal, where it must run until `q` is pressed |

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

use crate::docs::reference::{in_repository, page};
use crate::explore::random::can_explore;
use crate::harness::{Output, Sandbox, have};

/// The home directory in the output that the guides show.
const SHOWN_HOME: &str = "/home/you";
/// Durations, clocks, pids, their masks and the styles under those, the names of recordings, and the explorer's statistics.
const VARYING: &str = concat!(
    r#"\d+\.\d+ s\b|\d\d:\d\d:\d\d|(pid|pid":|duration_ms":) ?\d+|▩[▩ ]*(│\n┊.*)?"#,
    r"|\d{8}T[\d.]+Z|\(\d+/s\).* used"
);
/// Stands on each side of a command's exit code, after its output.
const SEPARATOR: char = '\x1e';

struct Step {
    command: String,
    shown: String,
}

impl Step {
    fn silent(command: String) -> Self {
        Self { command, shown: String::new() }
    }
}

fn steps(guide: &str) -> Vec<Step> {
    let save_as = Regex::new(r"Save\s+this\s+as\s+`([^`]+)`").unwrap();
    let (mut steps, mut paragraph) = (Vec::new(), "");
    for (event, range) in Parser::new(guide).into_offset_iter() {
        match event {
            Event::Start(Tag::Paragraph) => paragraph = &guide[range],
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                let block = guide[range].split_once('\n').unwrap().1.trim_end_matches('`');
                if let Some(name) = save_as.captures(paragraph) {
                    steps.push(Step::silent(format!("cat > {} <<'EOF'\n{block}EOF", &name[1])));
                } else if &*language == "console" {
                    steps.extend(console_steps(block));
                } else if &*language == "sh" {
                    steps.push(in_second_terminal(block.trim_end()));
                }
            }
            _ => {}
        }
    }
    steps
}

fn console_steps(block: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    for line in block.split_inclusive('\n') {
        match line.strip_prefix("$ ") {
            Some(command) => steps.push(Step::silent(command.trim_end().into())),
            None => steps.last_mut().expect("a block starts with a command").shown += line,
        }
    }
    steps
}

fn in_second_terminal(command: &str) -> Step {
    let calls = [&format!("run --wait {command}"), "press q", "expect exit-code 0", "close"];
    let calls = calls.map(|call| format!("shell-use --session second {call} >/dev/null"));
    Step::silent(calls.join(" && "))
}

/// Without what differs from run to run, which includes the order in which tests pass.
fn normalized(output: &str) -> String {
    let output = Regex::new(VARYING).unwrap().replace_all(output, "<varies>");
    let mut lines: Vec<_> = output.lines().map(str::trim_end).collect();
    lines.chunk_by_mut(|a, b| a.starts_with("PASS") && b.starts_with("PASS")).for_each(<[_]>::sort);
    lines.join("\n")
}

fn agrees(shown: &str, printed: &str) -> bool {
    let parts: Vec<_> = normalized(shown).split("...").map(regex::escape).collect();
    Regex::new(&format!("(?s)^{}$", parts.join(".*"))).unwrap().is_match(&normalized(printed))
}

/// Runs the steps in one shell, which starts in a checkout. Fails with the first that goes wrong.
fn follow(guide: &str) -> Result<(), String> {
    let (sandbox, steps) = (Sandbox::new(), steps(guide));
    assert!(!steps.is_empty(), "the guide has no commands");
    let checkout = sandbox.dir().join("checkout");
    fs::create_dir(&checkout).unwrap();
    symlink(in_repository("examples"), checkout.join("examples")).unwrap();

    let report = format!("code=$?; printf '{SEPARATOR}%s{SEPARATOR}' $code; (exit $code)");
    let script: String = steps.iter().map(|step| format!("{}\n{report}\n", step.command)).collect();
    let mut shell = sandbox.program("bash");
    shell.args(["-c", &format!("exec 2>&1\n{script}")]).current_dir(checkout);
    // An assertion that is meant to fail would wait out the harness's long timeout.
    shell.env_remove("SHELL_USE_TIMEOUT_TEXT_MS");
    let transcript = (Output::of(shell.spawn().unwrap()).stdout)
        .replace(sandbox.home().to_str().unwrap(), &format!("{SHOWN_HOME}/.shell-use"))
        .replace(sandbox.dir().to_str().unwrap(), SHOWN_HOME);

    let mut parts = transcript.split(SEPARATOR);
    for (index, Step { command, shown }) in steps.iter().enumerate() {
        let (printed, code) = (parts.next().unwrap(), parts.next().unwrap_or("none"));
        let may_fail = steps.get(index + 1).is_some_and(|next| next.command == "echo $?");
        if !agrees(shown, printed) || (code != "0" && !may_fail) {
            return Err(format!("$ {command}\n--- shown\n{shown}--- exit {code}\n{printed}"));
        }
    }
    Ok(())
}

fn assert_works(path: &str) {
    follow(&page(path)).unwrap_or_else(|step| panic!("in {path}:\n{step}"));
}

#[test]
fn the_agent_guide_works() {
    if have("python3") && have("vim") {
        assert_works("docs/guides/agent.md");
    }
}

#[test]
fn the_testing_guide_works() {
    if have("python3") {
        assert_works("docs/guides/testing.md");
    }
}

#[test]
fn the_guide_to_crashes_and_demos_works() {
    if can_explore() {
        assert_works("docs/guides/crashes-and-demos.md");
    }
}

#[test]
fn a_guide_that_is_wrong_fails() {
    let works = |block: &str| follow(&format!("```console\n{block}\n```\n")).is_ok();
    assert!(works("$ seq 4\n1\n...\n4\n$ false\n$ echo $?\n1"));
    for wrong in ["$ seq 2\n1\n3", "$ seq 2\n1", "$ seq 4\n...\n3", "$ false", "$ exit"] {
        assert!(!works(wrong), "{wrong}");
    }
}

/// The anchors that GitHub gives to a page's headings.
fn anchors(page: &str) -> BTreeSet<String> {
    let (mut anchors, mut heading) = (BTreeSet::new(), String::new());
    for event in Parser::new(page) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading += &text,
            Event::End(TagEnd::Heading(_)) => {
                let mut slug = heading.to_lowercase().replace(' ', "-");
                slug.retain(|c| c.is_alphanumeric() || "-_".contains(c));
                let (mut anchor, mut repeats) = (slug.clone(), 0);
                while !anchors.insert(anchor) {
                    repeats += 1;
                    anchor = format!("{slug}-{repeats}");
                }
            }
            _ => {}
        }
    }
    anchors
}

fn relative_links(page: &str) -> Vec<String> {
    let links = Parser::new_ext(page, Options::ENABLE_TABLES).filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url),
        _ => None,
    });
    links.filter(|link| !link.contains(':')).map(String::from).collect()
}

fn resolves(link: &str, from: &Path) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { from.into() } else { from.parent().unwrap().join(file) };
    let has_anchor = || fs::read_to_string(&target).is_ok_and(|it| anchors(&it).contains(anchor));
    target.exists() && (anchor.is_empty() || has_anchor())
}

#[test]
fn every_relative_link_resolves() {
    let files = ignore::WalkBuilder::new(in_repository("")).require_git(false).build();
    let paths = files.map(|file| file.unwrap().into_path());
    let (mut checked, mut broken) = (0, Vec::new());
    for path in paths.filter(|path| path.extension().is_some_and(|it| it == "md")) {
        for link in relative_links(&fs::read_to_string(&path).unwrap()) {
            checked += 1;
            if !resolves(&link, &path) {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert!(checked > 0 && broken.is_empty(), "broken links:\n{}", broken.join("\n"));
}

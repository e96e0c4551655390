//! `checklist`: repeats a command while a Markdown plan has unchecked boxes.

use std::path::{Path, PathBuf};
use std::slice;

use clap::Args;
use pulldown_cmark::{Event, Parser, Tag};
use regex::regex;
use serde_json::json;
use shell_use_protocol::{Code, Result, quote};
use shell_use_support::files;
use shell_use_testkit::Location;

use super::line::{self, Nesting};
use super::run::StepResult;
use super::{Grammar, Observer, Step, StepFailure};
use crate::verbs::{Context, Globals, Outcome, print};

const MAX_PLAN_BYTES: u64 = 16 << 20;
/// One round may only split a task, or need a second try.
const MAX_IDLE_ROUNDS: u64 = 3;

#[derive(Debug, Args)]
pub struct ChecklistOptions {
    #[command(flatten)]
    pub checklist: Checklist,
    /// The verb to repeat, with its arguments. It must not return before its work is done
    #[arg(last = true, required = true, value_name = "VERB")]
    pub command: Vec<String>,
}

#[derive(Debug, Clone, Args)]
pub struct Checklist {
    /// The Markdown file with `- [ ]` checkboxes; the repeated command must check them off
    #[arg(value_name = "PLAN.md")]
    plan: PathBuf,
    /// Fail if any box is still unchecked after this many rounds
    #[arg(long, value_name = "N", default_value_t = 100)]
    max: u64,
}

pub fn run(options: ChecklistOptions, globals: &Globals, grammar: Grammar) -> Result<Outcome> {
    let (mut context, mut printer) =
        (globals.front_end_context()?, RoundPrinter { json: globals.json });
    let location = Location { file: "checklist".into(), line: 1 };
    let step = line::parse(&location, options.command, &mut Nesting::new(grammar))?;
    let round = || super::run(slice::from_ref(&step), &mut context, &mut printer);
    options.checklist.repeat(&step, round).map_err(|StepFailure(step, error)| {
        if step.location == location { *error } else { step.location.prefix(*error) }
    })
}

/// Prints each round's output, unless standard output is to be one line of JSON.
struct RoundPrinter {
    json: bool,
}

impl Observer for RoundPrinter {
    fn passed(&mut self, _: &Step, outcome: Outcome, _: &mut Context) -> Result<()> {
        if self.json { Ok(()) } else { print::show(Ok(outcome), None) }
    }
}

impl Checklist {
    /// A problem with the plan is reported as a failure of `step`.
    pub(super) fn repeat<'a>(
        &self,
        step: &'a Step,
        mut run_round: impl FnMut() -> StepResult<'a>,
    ) -> StepResult<'a, Outcome> {
        let name = self.plan.display();
        let (mut most_done, mut fewest_left, mut last_progress) = (0, usize::MAX, 0);
        let mut last_total = 0;
        for rounds in 0.. {
            let Tasks { done, total, next } =
                Tasks::read(&self.plan).map_err(|e| step.failure(e))?;
            if total < std::mem::replace(&mut last_total, total) {
                print::progress(&format!("{name}: round {rounds} has removed tasks from the plan"));
            }
            let data = json!({ "done": done, "total": total, "rounds": rounds });
            let state = format!("{name}: {done}/{total} done");
            let Some(next) = next.as_deref().map(quote) else {
                print::progress(&state);
                return Ok(Outcome::data(data).with_plain(""));
            };
            // Against the best so far, so that checking and unchecking one box is no progress.
            if done > most_done || total - done < fewest_left {
                last_progress = rounds;
            }
            (most_done, fewest_left) = (most_done.max(done), fewest_left.min(total - done));
            let cause = if rounds - last_progress == MAX_IDLE_ROUNDS {
                format!("no progress in {MAX_IDLE_ROUNDS} rounds")
            } else if rounds == self.max {
                format!("--max allows no more than {rounds} rounds")
            } else {
                print::progress(&format!("{state}; round {}: {next}", rounds + 1));
                run_round()?;
                continue;
            };
            let message = format!("{state}, and {cause}; next is {next}");
            return Err(step.failure(Code::NotMet.error(message).with_report(data)));
        }
        unreachable!("--max ends the rounds")
    }
}

struct Tasks {
    done: usize,
    total: usize,
    /// The rest of the first unchecked box's line.
    next: Option<String>,
}

impl Tasks {
    fn read(plan: &Path) -> Result<Self> {
        // Markdown takes a no-break space for a letter, but an editor may put one anywhere.
        let is_odd_space = |c: char| c.is_whitespace() && !c.is_ascii();
        let text = files::read_text(plan, MAX_PLAN_BYTES)?.replace(is_odd_space, " ");
        let mut tasks = Self { done: 0, total: 0, next: None };
        let events = Parser::new_ext(&text, pulldown_cmark::Options::ENABLE_TASKLISTS);
        // A box that Markdown does not take for one would be left undone without a word.
        let boxes =
            regex!(r"(?m)^[ \t>]*(?:[-*+]|\d+[.)])[ \t]*(\[[ \t]*[^\]\d\s]?[ \t]*\])(?:[^(\[:]|$)");
        let mut unread: Vec<_> = boxes.captures_iter(&text).filter_map(|it| it.get(1)).collect();
        for (event, range) in events.into_offset_iter() {
            if let Event::TaskListMarker(_) | Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock) =
                event
            {
                let [from, to] =
                    [range.start, range.end].map(|at| unread.partition_point(|it| it.start() < at));
                unread.drain(from..to);
            }
            let Event::TaskListMarker(checked) = event else { continue };
            (tasks.done, tasks.total) = (tasks.done + usize::from(checked), tasks.total + 1);
            if !checked && tasks.next.is_none() {
                tasks.next = Some(text[range.end..].lines().next().unwrap_or("").trim().into());
            }
        }
        if let Some(odd) = unread.first() {
            let line = text[..odd.start()].matches('\n').count() + 1;
            let shown = quote(text.lines().nth(line - 1).unwrap_or_default().trim());
            return Err(Code::InvalidFile
                .error(format!(
                    "{}:{line}: {shown} is neither checked nor unchecked",
                    plan.display()
                ))
                .with_hint("write it as `- [ ] task` or `- [x] task`"));
        }
        if tasks.total == 0 {
            return Err(Code::NotMet
                .error(format!("{} has no boxes", plan.display()))
                .with_hint("a task is a line such as `- [ ] write the tests`"));
        }
        Ok(tasks)
    }
}

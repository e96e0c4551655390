//! The rounds of a checklist, which go on while its Markdown plan has unchecked boxes.

use std::path::{Path, PathBuf};

use clap::Args;
use pulldown_cmark::{Event, Parser};
use serde_json::json;

use super::Step;
use super::observer::{Observer, Ran};
use crate::protocol::{Code, Result, quote};
use crate::support::files;
use crate::verbs::Outcome;

const MAX_PLAN_BYTES: u64 = 16 << 20;
/// One round may only split a task, or need a second try.
const MAX_IDLE_ROUNDS: u64 = 3;

#[derive(Debug, Clone, Args)]
pub struct Rounds {
    /// The Markdown file whose `- [ ]` boxes the command checks
    #[arg(value_name = "PLAN.md")]
    plan: PathBuf,
    /// Fail if boxes are left after this many rounds
    #[arg(long, value_name = "N", default_value_t = 100)]
    max: u64,
}

impl Rounds {
    /// `line` is the step to blame for what the plan says.
    pub(super) fn repeat<'a>(
        &self,
        line: &'a Step,
        observer: &mut dyn Observer,
        mut round: impl FnMut(&mut dyn Observer) -> Ran<'a>,
    ) -> Ran<'a, Outcome> {
        let name = self.plan.display();
        let (mut most_done, mut fewest_left, mut last_progress) = (0, usize::MAX, 0);
        let mut listed = 0;
        for rounds in 0.. {
            let Boxes { done, total, next } =
                Boxes::read(&self.plan).map_err(|e| line.failure(e))?;
            if total < std::mem::replace(&mut listed, total) {
                observer
                    .progress(&format!("{name}: round {rounds} has removed tasks from the plan"));
            }
            let data = json!({ "done": done, "total": total, "rounds": rounds });
            let Some(next) = next else {
                observer.progress(&format!("{name}: {done}/{total} done"));
                return Ok(Outcome {
                    data: Some(data),
                    plain: Some(String::new()),
                    ..Outcome::default()
                });
            };
            // Against the best so far, so that checking and unchecking one box is none.
            if done > most_done || total - done < fewest_left {
                last_progress = rounds;
            }
            (most_done, fewest_left) = (most_done.max(done), fewest_left.min(total - done));
            let state = format!("{name}: {done}/{total} done");
            let cause = if rounds - last_progress == MAX_IDLE_ROUNDS {
                format!("no progress in {MAX_IDLE_ROUNDS} rounds")
            } else if rounds == self.max {
                format!("--max allows no more than {rounds} rounds")
            } else {
                observer.progress(&format!("{state}; round {}: {}", rounds + 1, quote(&next)));
                round(observer)?;
                continue;
            };
            let message = format!("{state}, and {cause}; next is {}", quote(&next));
            return Err(line.failure(Code::NotMet.error(message).with_report(data)));
        }
        unreachable!("--max ends the rounds")
    }
}

struct Boxes {
    done: usize,
    total: usize,
    /// The rest of the first unchecked box's line.
    next: Option<String>,
}

impl Boxes {
    fn read(plan: &Path) -> Result<Self> {
        let text = files::read_text(plan, MAX_PLAN_BYTES)?;
        let mut boxes = Self { done: 0, total: 0, next: None };
        let events = Parser::new_ext(&text, pulldown_cmark::Options::ENABLE_TASKLISTS);
        for (event, range) in events.into_offset_iter() {
            let Event::TaskListMarker(checked) = event else { continue };
            (boxes.done, boxes.total) = (boxes.done + usize::from(checked), boxes.total + 1);
            if !checked && boxes.next.is_none() {
                boxes.next = Some(text[range.end..].lines().next().unwrap_or("").trim().into());
            }
        }
        if boxes.total == 0 {
            return Err(Code::NotMet
                .error(format!("{} has no boxes", plan.display()))
                .with_hint("a task is a line such as `- [ ] write the tests`"));
        }
        Ok(boxes)
    }
}

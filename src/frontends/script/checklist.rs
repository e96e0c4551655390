//! `checklist`: repeats a command while a Markdown plan has unchecked boxes.

use std::path::Path;
use std::slice;

use super::line::{self, Nesting};
use super::{ChecklistOptions, Grammar, Observer, Place, Step};
use crate::protocol::Result;
use crate::verbs::{Context, Outcome, print};

/// Standard output is the rounds', unless it is to be one line of JSON.
struct Printer {
    json: bool,
}

impl Observer for Printer {
    fn passed(&mut self, _: &Step, outcome: Outcome, _: &mut Context) -> Result<()> {
        if self.json { Ok(()) } else { print::show(Ok(outcome), None) }
    }

    fn progress(&mut self, line: &str) {
        print::progress(line);
    }
}

pub fn run(
    options: ChecklistOptions,
    mut context: Context,
    json: bool,
    grammar: Grammar,
) -> Result<Outcome> {
    let place = Place { file: Path::new("checklist").into(), line: 1 };
    let step = line::parse(&place, options.command, &mut Nesting::new(grammar))?;
    let ran = options.rounds.repeat(&step, &mut Printer { json }, |observer| {
        super::run(slice::from_ref(&step), &mut context, observer)
    });
    ran.map_err(|failure| match failure.step.place.file == place.file {
        true => *failure.error,
        false => failure.step.place.blame(*failure.error),
    })
}

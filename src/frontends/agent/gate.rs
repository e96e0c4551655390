//! Decides whether an action is done: by an option, a pattern or the person.

use tokio_util::sync::CancellationToken;

use super::allowlist::{Pattern, Subject};
use super::display::Display;
use super::person::{Person, Typed};
use crate::protocol::{Error, Result};

const ONE_COMMAND: &str =
    ". A pattern covers only one plain command, with no ; & | > $ or the like";

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Ask,
    Yes,
    DryRun,
}

pub struct Gate {
    pub mode: Mode,
    patterns: Vec<Pattern>,
    pub person: Option<Person>,
    pub display: Display,
    /// What the person has allowed for the rest of the run.
    always: Vec<Subject>,
    /// The titles of the actions that were not done.
    pub refused: Vec<String>,
}

pub struct Proposal<'a> {
    pub title: &'a str,
    pub diff: Option<&'a str>,
    pub subject: Subject,
}

impl Gate {
    pub fn new(
        mode: Mode,
        patterns: Vec<Pattern>,
        person: Option<Person>,
        display: Display,
    ) -> Self {
        Self { mode, patterns, person, display, always: Vec::new(), refused: Vec::new() }
    }

    /// The error is for the model to read.
    pub fn pass(&mut self, proposal: Proposal, cancel: &CancellationToken) -> Result<()> {
        let Proposal { title, diff, subject } = proposal;
        let is_covered = match self.mode {
            Mode::Yes => true,
            Mode::DryRun => false,
            Mode::Ask => {
                subject == Subject::Harmless
                    || self.always.contains(&subject)
                    || self.patterns.iter().any(|pattern| pattern.covers(&subject))
            }
        };
        if let Some(diff) = diff {
            self.display.diff(diff, is_covered);
        }
        let verdict = match &mut self.person {
            _ if is_covered => Ok(()),
            _ if self.mode == Mode::DryRun => Err(
                "not done: this is a dry run. Go on as if it had worked, and say what you would do"
                    .into(),
            ),
            Some(person) => ask(person, &subject, cancel).map(|always| {
                self.always.extend(always.then_some(subject));
            }),
            None => Err(format!(
                "refused: there is no terminal to ask at, and no --allow pattern or --yes covers it{}",
                if subject.is_compound() && !self.patterns.is_empty() { ONE_COMMAND } else { "" }
            )),
        };
        verdict.map_err(Error::usage).inspect_err(|_| self.refused.push(title.into()))
    }
}

/// Whether the yes holds for the rest of the run.
fn ask(person: &mut Person, subject: &Subject, cancel: &CancellationToken) -> Result<bool, String> {
    let always = match subject {
        Subject::Command(_) => Some("this command"),
        Subject::Keys(_) => Some("keys to this program"),
        Subject::Write(_) => Some("this file"),
        Subject::ServerTool(_) => Some("this tool"),
        Subject::Harmless | Subject::Other => None,
    };
    let offer = always.map(|what| format!("[a]lways for {what}, ")).unwrap_or_default();
    let question = format!("  Allow? [y]es, [N]o, {offer}or say why not: ");
    loop {
        let Typed::Line(answer) = person.answer(&question) else {
            cancel.cancel();
            return Err("refused: the person cancelled the turn".into());
        };
        return match answer.trim().to_lowercase().as_str() {
            "y" | "yes" => Ok(false),
            "a" | "always" if always.is_some() => Ok(true),
            "a" | "always" => continue,
            "" | "n" | "no" => Err("refused by the person".into()),
            _ => Err(format!("refused by the person, who says: {}", answer.trim())),
        };
    }
}

//! Keeps secrets and passwords out of a test's reports, which get passed around.

use std::path::Path;

use shell_use_media::cast::{self, CastReader, EventKind};
use shell_use_support::secrets::Secrets;
use shell_use_support::text::one_line;

use crate::{StepRecord, TestBed, TestFailure};

/// A shorter text would be found inside other words.
const MIN_REPLACED_CHARS: usize = 4;

pub struct Redaction {
    secrets: Secrets,
    /// The steps that sent text which the terminal never showed, and which may so be a password.
    unechoed: Vec<StepRecord>,
}

impl Redaction {
    pub fn of(bed: &TestBed) -> Self {
        // This also makes each session take in, and record, its latest output.
        let mut shown: String = bed.screens().into_values().collect();
        shown.extend(cast::list(bed.endpoint().home()).iter().map(|it| recorded_text(&it.path)));
        let secrets = bed.secrets.for_files();
        let is_shown = |line: &str| shown.contains(&*secrets.mask(line));
        let mut unechoed = bed.steps.lock().to_vec();
        unechoed.retain(|it| {
            it.effect.typed.as_ref().is_some_and(|(_, text)| !text.lines().all(is_shown))
        });
        Self { secrets, unechoed }
    }

    /// For what a program has printed.
    pub fn output(&self, text: &str) -> String {
        self.secrets.mask(text).into()
    }

    /// For a step's line, or a message that may quote one.
    pub fn text(&self, text: &str) -> String {
        let mut typed =
            self.unechoed.iter().filter_map(|it| Some((&it.text, it.effect.typed.as_ref()?)));
        if let Some((_, (verb, _))) =
            typed.clone().find(|(line, _)| one_line(line) == one_line(text))
        {
            return format!("{verb} (text not echoed)");
        }
        let hide = |text: String, (_, (_, typed)): (_, &(_, String))| match typed.trim() {
            typed if typed.chars().count() < MIN_REPLACED_CHARS => text,
            typed => text.replace(typed, "(text not echoed)"),
        };
        typed.by_ref().fold(self.output(text), hide)
    }

    pub fn failure(&self, failure: TestFailure) -> TestFailure {
        TestFailure {
            step: self.text(&failure.step),
            message: self.text(&failure.message),
            hint: failure.hint.map(|it| self.text(&it)),
            output: failure.output.map(|it| self.output(&it)),
            screen: failure.screen.map(|it| self.output(&it)),
            ..failure
        }
    }
}

/// A recording's output and commands.
fn recorded_text(recording: &Path) -> String {
    let Ok(mut reader) = CastReader::open(recording) else { return String::new() };
    let texts = std::iter::from_fn(|| reader.next_event().ok()?).map(|event| match event.kind {
        EventKind::Output(text) | EventKind::Marker(text) => text,
        _ => String::new(),
    });
    texts.collect()
}

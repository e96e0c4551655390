//! From what a person did, key by key, to the steps that they would have written.

use shell_use_protocol::{Input, InputState, TimeoutClass, Timeouts, Waiting};
use shell_use_term::{Key, KeyCode, Size};

use super::anchor::AnchorPicker;
use super::capture::{ActionLog, InputRecord, LINE_SETTLE_MS};
use super::draft::{DraftLine, DraftStep, TestDraft};
use super::launch::LaunchSteps;
use super::mouse;
use crate::frontends::monitor::{AssertionChoice, UserAction};

/// Output that comes later than this is not an echo: the person has waited for it.
const SLOW_MS: u64 = 200;
/// A test may run this many times slower than its recording.
const TIMEOUT_FACTOR: u64 = 4;
const MAX_KEYS: usize = 12;
/// This many characters of a secret give something away.
const SECRET_PART: usize = 4;
const PLACEHOLDER: &str = "SECRET";

pub fn compose_test(
    launch: &LaunchSteps,
    size: Size,
    log: &ActionLog,
    anchors: &AnchorPicker,
) -> TestDraft {
    let secret_lines = log.entries.split(|entry| !entry.is_secret || entry.action.is_enter());
    let secrets = secret_lines.map(typed_text).filter(|secret| !secret.is_empty()).collect();
    let mut composer = Composer { log, anchors, secrets, lines: Vec::new(), last_asserted: 0 };
    composer.lines.extend(launch.copy_steps().into_iter().map(DraftLine::Step));
    if !composer.lines.is_empty() {
        composer.lines.insert(0, DraftLine::Comment("A test starts in an empty directory.".into()));
        composer.lines.push(DraftLine::Blank);
    }
    let (start, after) = (launch.start_step(size), composer.state_before(0));
    // `open` waits for its prompt by itself.
    let after = after.filter(|_| !launch.opens_shell());
    let anchor = after.and_then(|state| composer.anchor("", state, ""));
    composer.push_input(DraftLine::Step, start, after, anchor);
    let mut at = 0;
    while at < log.entries.len() {
        at = composer.step_from(at);
    }
    TestDraft(composer.lines)
}

/// With Backspace applied.
pub fn typed_text(entries: &[InputRecord]) -> String {
    let mut text = String::new();
    for InputRecord { action, .. } in entries {
        match action {
            UserAction::Input(Input::Paste(pasted)) => text += pasted.trim_end(),
            _ if action.unmodified_key() == Some(KeyCode::Backspace) => drop(text.pop()),
            _ => text.extend(action.character()),
        }
    }
    text
}

fn command_number(state: &InputState) -> u64 {
    state.command.as_ref().map_or(0, |command| command.number)
}

/// The option for a wait that the class's default might be too short for.
fn timeout(class: TimeoutClass, took_ms: u64) -> Vec<String> {
    let needed = (took_ms * TIMEOUT_FACTOR).next_multiple_of(5000);
    let is_longer = needed > Timeouts::default().ms(class);
    if is_longer { vec!["--timeout".into(), needed.to_string()] } else { Vec::new() }
}

/// Whether `--wait` would return. A program that was left no time is given the benefit of the doubt.
fn has_settled(after: &InputState) -> bool {
    !matches!(after.waiting, Waiting::No | Waiting::Perhaps)
        || after.since_input_ms < LINE_SETTLE_MS
}

struct Composer<'a> {
    log: &'a ActionLog,
    anchors: &'a AnchorPicker,
    /// Known here only so that no anchor repeats one.
    secrets: Vec<String>,
    lines: Vec<DraftLine>,
    /// The last command whose exit code has been asserted.
    last_asserted: u64,
}

impl<'a> Composer<'a> {
    /// The session's state before the entry of that index.
    fn state_before(&self, index: usize) -> Option<&'a InputState> {
        self.log.entries.get(index).map(|entry| &entry.before).or(self.log.end.as_ref())
    }

    /// Writes the step that begins with the entry `at`, and returns where the next begins.
    fn step_from(&mut self, at: usize) -> usize {
        let entries = &self.log.entries[at..];
        if entries[0].is_secret {
            return at + self.secret(at);
        }
        if let Some(length) = self.shell_line(at) {
            return at + length;
        }
        let (step, length) = match &entries[0].action {
            UserAction::Resize(_) => return at + self.resize(at),
            UserAction::Assert(choice) => {
                self.assertion(at, choice);
                return at + 1;
            }
            UserAction::Input(Input::Paste(text)) => (DraftStep::new("paste").text(text), 1),
            UserAction::Input(Input::Mouse(_)) => {
                let events: Vec<_> = entries.iter().map_while(|e| e.action.mouse()).collect();
                let Some(step) = mouse::step(&events) else { return at + 1 };
                step
            }
            action if action.character().is_some() => self.typing_step(at),
            _ => self.keys_step(at),
        };
        let anchor = self.anchor_for(at, at + length);
        self.push_input(DraftLine::Step, step, self.state_before(at + length), anchor);
        at + length
    }

    /// The text that the entries in `start..end` brought up, other than their echo.
    fn anchor_for(&self, start: usize, end: usize) -> Option<String> {
        let entries = &self.log.entries[start..end];
        let before = [entries.first()?, entries.last()?].map(|entry| entry.before.text.as_str());
        self.anchor(&before.join("\n"), self.state_before(end)?, &typed_text(entries))
    }

    fn anchor(&self, before: &str, after: &InputState, typed: &str) -> Option<String> {
        let is_echo =
            |text: &str| !typed.is_empty() && (typed.contains(text) || text.ends_with(typed));
        let is_new =
            |text: &str| !before.contains(text) && !is_echo(text) && !self.reveals_secret(text);
        self.anchors.pick(&after.text, !after.full_screen, is_new)
    }

    /// Also in part, as when the margin has cut it in two.
    fn reveals_secret(&self, text: &str) -> bool {
        self.secrets.iter().any(|secret| {
            let letters: Vec<_> = secret.chars().collect();
            let mut parts = letters.windows(letters.len().min(SECRET_PART)).map(String::from_iter);
            secret.contains(text) || parts.any(|part| text.contains(&part))
        })
    }

    fn person_waited(&self, start: usize, end: usize) -> bool {
        self.state_before(end).is_some_and(|state| state.answer_ms >= SLOW_MS)
            && self.anchor_for(start, end).is_some()
    }

    /// How many entries from `at` on make one step: the first, and those for which `continues` holds.
    fn run_length(
        &self,
        at: usize,
        continues: impl Fn(&InputRecord, &InputRecord) -> bool,
    ) -> usize {
        let pairs = self.log.entries[at..].windows(2).zip(at + 1..);
        let joins = |(pair, next): &(&[InputRecord], usize)| {
            !pair[1].is_secret && continues(&pair[0], &pair[1]) && !self.person_waited(at, *next)
        };
        1 + pairs.take_while(joins).count()
    }

    fn typing_step(&self, at: usize) -> (DraftStep, usize) {
        let entries = &self.log.entries[at..];
        let first = &entries[0].before;
        let length = self.run_length(at, |last, next| {
            let code = next.action.unmodified_key();
            let same_reader = next.before.full_screen == first.full_screen
                && (next.before.waiting == Waiting::AtPrompt)
                    == (first.waiting == Waiting::AtPrompt);
            let corrects = code == Some(KeyCode::Backspace)
                && !first.full_screen
                && next.before.text != first.text;
            let adds = matches!(code, Some(KeyCode::Char(_) | KeyCode::Enter));
            !last.action.is_enter() && same_reader && (adds || corrects)
        });
        let (run, text) = (&entries[..length], typed_text(&entries[..length]));
        if run[length - 1].action.is_enter() {
            return (DraftStep::new("submit").text(&text), length);
        }
        // Unechoed, they are commands, and some programs take only one from each read.
        let is_echoed =
            |after: &InputState| text.get(1..).is_none_or(|rest| after.text.contains(rest.trim()));
        let may_be_keys = first.full_screen && length <= MAX_KEYS;
        if may_be_keys && !self.state_before(at + length).is_some_and(is_echoed) {
            return (press(run), length);
        }
        (DraftStep::new("type").text(&text), length)
    }

    /// Moves share a step, with the key that ends them.
    fn keys_step(&self, at: usize) -> (DraftStep, usize) {
        let is_named = |entry: &InputRecord| {
            entry.action.unmodified_key().is_some() && entry.action.character().is_none()
        };
        let length = self.run_length(at, |last, next| {
            let ends =
                matches!(last.action.unmodified_key(), Some(KeyCode::Enter | KeyCode::Escape));
            is_named(last) && !ends && is_named(next)
        });
        let length = length.min(MAX_KEYS);
        (press(&self.log.entries[at..at + length]), length)
    }

    fn assertion(&mut self, at: usize, choice: &AssertionChoice) {
        self.lines.push(DraftLine::Step(match choice {
            AssertionChoice::Snapshot => {
                DraftStep::new("expect snapshot").text(&self.log.snapshot_name(at))
            }
            AssertionChoice::Text(text) => {
                let repeats = self.log.entries[at].before.text.matches(text).count() > 1;
                DraftStep::new("expect text").args(repeats.then_some("--no-strict")).text(text)
            }
        }));
    }

    fn resize(&mut self, at: usize) -> usize {
        let sizes: Vec<_> = self.log.entries[at..].iter().map_while(|e| e.action.size()).collect();
        if let Some(last) = sizes.last() {
            let resize = DraftStep::new("resize").args([last.cols(), last.rows()]);
            self.lines.extend([resize, DraftStep::new("wait idle")].map(DraftLine::Step));
        }
        sizes.len()
    }

    fn secret(&mut self, at: usize) -> usize {
        let entries = &self.log.entries[at..];
        let hidden = entries.iter().take_while(|entry| entry.is_secret).count();
        let enter = entries[..hidden].iter().position(|entry| entry.action.is_enter());
        let length = enter.map_or(hidden, |enter| enter + 1);
        let note =
            format!("Input was hidden here, so it is left out: {PLACEHOLDER} stands for it.");
        self.lines.push(DraftLine::Comment(note));
        let step =
            DraftStep::new(if enter.is_some() { "submit" } else { "type" }).text(PLACEHOLDER);
        let anchor = self.anchor_for(at, at + length);
        self.push_input(DraftLine::Placeholder, step, self.state_before(at + length), anchor);
        length
    }

    /// At a tracked prompt, the editing is left out and the command that ran is submitted. `None`
    /// where the shell's report cannot stand for the keys.
    fn shell_line(&mut self, at: usize) -> Option<usize> {
        let entries = &self.log.entries[at..];
        let first = &entries[0].before;
        let pastes_lines = |entry: &InputRecord| match &entry.action {
            UserAction::Input(Input::Paste(text)) => text.contains(['\n', '\r']),
            _ => false,
        };
        let edits = |entry: &&InputRecord| {
            entry.before.waiting == Waiting::AtPrompt
                && !matches!(entry.action, UserAction::Assert(_))
                && command_number(&entry.before) == command_number(first)
        };
        let length = entries.iter().take_while(edits).count();
        let (line, after) = (&entries[..length], self.state_before(at + length)?);
        // Once some keys of a line are written as they were, the rest must be too.
        let is_fresh = self.log.entries[..at].last().is_none_or(|last| !edits(&last));
        let is_reported =
            !line.iter().any(pastes_lines) && !line.is_empty() && !has_unreported_line(line, after);
        if !is_fresh || !is_reported {
            return None;
        }
        let command = after.command.as_ref().filter(|c| c.number == command_number(first) + 1);
        let is_eof = line[length - 1].action.key() == Some(Key::ctrl('d'));
        let reported = command.and_then(|command| command.line.as_deref());
        // Completion leaves a space at the end.
        let text = reported.map_or("", str::trim_end);
        let step = match (reported, after.waiting) {
            (Some(line), _) if !line.ends_with("\\ ") => DraftStep::new("submit").text(text),
            _ if command_number(after) != command_number(first) => return None,
            (None, Waiting::AtPrompt) => return Some(length),
            (None, Waiting::Exited) if is_eof => press(&line[length - 1..]),
            _ => return None,
        };
        if let Some(resized) = line.iter().rposition(|entry| entry.action.size().is_some()) {
            self.resize(at + resized);
        }
        let anchor = self.anchor(&format!("{}\n{text}", line[length - 1].before.text), after, text);
        match after.waiting {
            Waiting::AtPrompt if command.is_some_and(|command| command.exit_code.is_some()) => {
                self.lines.push(DraftLine::Step(step));
                self.assert_exit_code(after);
                let output = command.map_or("", |command| &command.output);
                let text = self.anchors.pick(output, true, |text| !self.reveals_secret(text));
                if let Some(text) = text {
                    let step = DraftStep::new("expect output").text(&text);
                    self.lines.push(DraftLine::Anchor { step, fallback_verb: "wait command" });
                }
            }
            Waiting::Exited => {
                self.lines.push(DraftLine::Step(step));
                self.assert_exit_code(after);
            }
            _ => self.push_input(DraftLine::Step, step, Some(after), anchor),
        }
        Some(length)
    }

    /// Writes an input, and the waits that lead from it to `after`.
    fn push_input(
        &mut self,
        line: fn(DraftStep) -> DraftLine,
        step: DraftStep,
        after: Option<&InputState>,
        anchor: Option<String>,
    ) {
        let Some(after) = after else { return self.lines.push(line(step)) };
        let waits = has_settled(after);
        let options = timeout(TimeoutClass::Command, after.answer_ms);
        self.lines.push(line(if waits { step.waiting(options) } else { step }));
        // What a full-screen program leaves behind is the screen from before it.
        let has_left = after.waiting == Waiting::AtPrompt
            && after.command.as_ref().is_some_and(|c| c.number > self.last_asserted);
        match anchor.filter(|text| !has_left || self.is_unseen(text, after)) {
            Some(text) => {
                let options = timeout(TimeoutClass::Text, after.answer_ms);
                let step = DraftStep::new("wait text").args(options).text(&text);
                self.lines.push(DraftLine::Anchor { step, fallback_verb: "wait idle" });
            }
            None if !waits && !after.full_screen => {
                self.lines.push(DraftLine::Step(DraftStep::new("wait idle")))
            }
            None => {}
        }
        self.assert_exit_code(after);
    }

    /// Whether no earlier screen had the text.
    fn is_unseen(&self, text: &str, now: &InputState) -> bool {
        let states = self.log.entries.iter().map(|entry| &entry.before);
        states.take_while(|&state| !std::ptr::eq(state, now)).all(|m| !m.text.contains(text))
    }

    /// Asserts the exit code of whatever has ended.
    fn assert_exit_code(&mut self, after: &InputState) {
        let command = after.command.as_ref().filter(|command| command.number > self.last_asserted);
        let ended = command.filter(|_| after.waiting == Waiting::AtPrompt);
        let Some(code) = after.exit_code.or(ended.and_then(|command| command.exit_code)) else {
            return;
        };
        self.last_asserted = command_number(after);
        let options = timeout(TimeoutClass::Command, after.answer_ms);
        if after.exit_code.is_some() && after.command.is_some() {
            self.lines.push(DraftLine::Step(DraftStep::new("wait exit").args(&options)));
        }
        let step = DraftStep::new("expect exit-code").args([code]).args(options);
        self.lines.push(DraftLine::Step(step));
    }
}

fn press(entries: &[InputRecord]) -> DraftStep {
    DraftStep::new("press").args(entries.iter().filter_map(|entry| entry.action.key()))
}

/// Whether text was entered that the shell reported as no command, as bash does for a syntax error.
fn has_unreported_line(line: &[InputRecord], after: &InputState) -> bool {
    let ran = command_number(after) > command_number(&line[0].before);
    let ends_line =
        |entry: &InputRecord| entry.action.is_enter() || entry.action.key() == Some(Key::ctrl('c'));
    let mut attempts = line.split_inclusive(ends_line).rev().skip(usize::from(ran));
    attempts
        .any(|keys| keys[keys.len() - 1].action.is_enter() && !typed_text(keys).trim().is_empty())
}

//! From what a person did, key by key, to the steps that they would have written.

use super::anchor::Anchors;
use super::draft::{Draft, Line, Words, step};
use super::launch::Launch;
use super::scribe::{Entry, Journal, LINE_PATIENCE_MS};
use super::spell::{self, character, is_enter, key, unmodified, with_text};
use crate::frontends::monitor::Gesture;
use crate::protocol::{Input, InputState, Key, KeyCode, Size, TimeoutClass, Timeouts, Waiting};

/// Output that comes later than this is not an echo: the person has waited for it.
const SLOW_MS: u64 = 200;
/// A test may run this many times slower than its recording.
const SLACK: u64 = 4;
const MAX_KEYS: usize = 12;
/// This many characters of a secret give something away.
const SECRET_PART: usize = 4;
const PLACEHOLDER: &str = "SECRET";

pub fn test(launch: &Launch, size: Size, journal: &Journal, anchors: &Anchors) -> Draft {
    let secret_lines = journal.entries.split(|entry| !entry.is_secret || is_enter(&entry.gesture));
    let secrets = secret_lines.map(typed_text).filter(|secret| !secret.is_empty()).collect();
    let mut composer = Composer { journal, anchors, secrets, lines: Vec::new(), judged: 0 };
    composer.lines.extend(launch.preparation().into_iter().map(Line::Step));
    if !composer.lines.is_empty() {
        composer.lines.insert(0, Line::Comment("A test starts in an empty directory.".into()));
        composer.lines.push(Line::Blank);
    }
    composer.open(launch.opening(size));
    let mut at = 0;
    while at < journal.entries.len() {
        at = composer.step_from(at);
    }
    Draft(composer.lines)
}

/// With Backspace applied.
fn typed_text(entries: &[Entry]) -> String {
    let mut text = String::new();
    for Entry { gesture, .. } in entries {
        match gesture {
            Gesture::Input(Input::Paste(pasted)) => text += pasted.trim_end(),
            _ if unmodified(gesture) == Some(KeyCode::Backspace) => drop(text.pop()),
            _ => text.extend(character(gesture)),
        }
    }
    text
}

fn command_number(moment: &InputState) -> u64 {
    moment.command.as_ref().map_or(0, |command| command.number)
}

/// The option for a wait that the class's default might be too short for.
fn timeout(class: TimeoutClass, took_ms: u64) -> Words {
    let needed = (took_ms * SLACK).next_multiple_of(5000);
    match needed > Timeouts::default().ms(class) {
        true => step(&["--timeout", &needed.to_string()]),
        false => Vec::new(),
    }
}

/// Whether `--wait` would return. A program that was left no time is given the benefit of the doubt.
fn came_to_rest(after: &InputState) -> bool {
    !matches!(after.waiting, Waiting::No | Waiting::Perhaps)
        || after.since_input_ms < LINE_PATIENCE_MS
}

fn inserted(words: Words, at: usize, options: Words) -> Words {
    [&words[..at], &options, &words[at..]].concat()
}

struct Composer<'a> {
    journal: &'a Journal,
    anchors: &'a Anchors,
    /// Known here only so that no anchor repeats one.
    secrets: Vec<String>,
    lines: Vec<Line>,
    /// The last command whose exit code has been asserted.
    judged: u64,
}

impl<'a> Composer<'a> {
    /// How things stood before the entry of that index.
    fn moment(&self, index: usize) -> Option<&'a InputState> {
        self.journal.entries.get(index).map(|entry| &entry.before).or(self.journal.end.as_ref())
    }

    fn open(&mut self, words: Words) {
        let after = self.moment(0);
        match words[0].as_str() {
            "open" => self.lines.push(Line::Step(words)),
            _ => self.send(Line::Step, words, after, after.and_then(|m| self.anchor("", m, ""))),
        }
    }

    /// Writes the step that begins with the entry `at`, and returns where the next begins.
    fn step_from(&mut self, at: usize) -> usize {
        let entries = &self.journal.entries[at..];
        if entries[0].is_secret {
            return at + self.secret(at);
        }
        if let Some(length) = self.shell_line(at) {
            return at + length;
        }
        let (words, length) = match &entries[0].gesture {
            Gesture::Resize(_) => return at + self.resize(at),
            Gesture::Input(Input::Paste(text)) => (with_text(&["paste"], text), 1),
            Gesture::Input(Input::Mouse(_)) => {
                let events: Vec<_> =
                    entries.iter().map_while(|e| spell::mouse(&e.gesture)).collect();
                let Some((words, length)) = spell::mouse_step(&events) else { return at + 1 };
                ([step(&["mouse"]), words].concat(), length)
            }
            gesture if character(gesture).is_some() => self.typing(at),
            _ => self.keys(at),
        };
        let anchor = self.anchor_for(at, at + length);
        self.send(Line::Step, words, self.moment(at + length), anchor);
        at + length
    }

    /// The text that the entries in `start..end` brought up, other than their echo.
    fn anchor_for(&self, start: usize, end: usize) -> Option<String> {
        let entries = &self.journal.entries[start..end];
        let before = [entries.first()?, entries.last()?].map(|entry| entry.before.text.as_str());
        self.anchor(&before.join("\n"), self.moment(end)?, &typed_text(entries))
    }

    fn anchor(&self, before: &str, after: &InputState, typed: &str) -> Option<String> {
        let is_echo =
            |text: &str| !typed.is_empty() && (typed.contains(text) || text.ends_with(typed));
        let is_news =
            |text: &str| !before.contains(text) && !is_echo(text) && !self.tells_a_secret(text);
        self.anchors.pick(&after.text, !after.full_screen, is_news)
    }

    /// Also in part, as when the margin has cut it in two.
    fn tells_a_secret(&self, text: &str) -> bool {
        self.secrets.iter().any(|secret| {
            let letters: Vec<_> = secret.chars().collect();
            let mut parts = letters.windows(letters.len().min(SECRET_PART)).map(String::from_iter);
            secret.contains(text) || parts.any(|part| text.contains(&part))
        })
    }

    fn person_waited(&self, start: usize, end: usize) -> bool {
        self.moment(end).is_some_and(|moment| moment.answer_ms >= SLOW_MS)
            && self.anchor_for(start, end).is_some()
    }

    /// How many entries from `at` on make one step: the first, and those that `go_on` from there.
    fn run_length(&self, at: usize, go_on: impl Fn(&Entry, &Entry) -> bool) -> usize {
        let pairs = self.journal.entries[at..].windows(2).zip(at + 1..);
        let joins = |(pair, next): &(&[Entry], usize)| {
            !pair[1].is_secret && go_on(&pair[0], &pair[1]) && !self.person_waited(at, *next)
        };
        1 + pairs.take_while(joins).count()
    }

    fn typing(&self, at: usize) -> (Words, usize) {
        let entries = &self.journal.entries[at..];
        let first = &entries[0].before;
        let length = self.run_length(at, |last, next| {
            let code = unmodified(&next.gesture);
            let same_reader = next.before.full_screen == first.full_screen
                && (next.before.waiting == Waiting::AtPrompt)
                    == (first.waiting == Waiting::AtPrompt);
            let corrects = code == Some(KeyCode::Backspace)
                && !first.full_screen
                && next.before.text != first.text;
            let adds = matches!(code, Some(KeyCode::Char(_) | KeyCode::Enter));
            !is_enter(&last.gesture) && same_reader && (adds || corrects)
        });
        let (run, text) = (&entries[..length], typed_text(&entries[..length]));
        if is_enter(&run[length - 1].gesture) {
            return (with_text(&["submit"], &text), length);
        }
        // Unechoed, they are commands, and some programs take only one from each read.
        let is_echoed =
            |after: &InputState| text.get(1..).is_none_or(|rest| after.text.contains(rest.trim()));
        if first.full_screen
            && length <= MAX_KEYS
            && !self.moment(at + length).is_some_and(is_echoed)
        {
            return (press(run), length);
        }
        (with_text(&["type"], &text), length)
    }

    /// Moves share a step, with the key that ends them.
    fn keys(&self, at: usize) -> (Words, usize) {
        let is_named = |entry: &Entry| {
            unmodified(&entry.gesture).is_some() && character(&entry.gesture).is_none()
        };
        let length = self.run_length(at, |last, next| {
            let ends = matches!(unmodified(&last.gesture), Some(KeyCode::Enter | KeyCode::Escape));
            is_named(last) && !ends && is_named(next)
        });
        let length = length.min(MAX_KEYS);
        (press(&self.journal.entries[at..at + length]), length)
    }

    fn resize(&mut self, at: usize) -> usize {
        let size = |entry: &Entry| {
            if let Gesture::Resize(size) = entry.gesture { Some(size) } else { None }
        };
        let sizes: Vec<_> = self.journal.entries[at..].iter().map_while(size).collect();
        if let Some(last) = sizes.last() {
            let words = step(&["resize", &last.cols().to_string(), &last.rows().to_string()]);
            self.lines.extend([words, step(&["wait", "idle"])].map(Line::Step));
        }
        sizes.len()
    }

    fn secret(&mut self, at: usize) -> usize {
        let entries = &self.journal.entries[at..];
        let hidden = entries.iter().take_while(|entry| entry.is_secret).count();
        let enter = entries[..hidden].iter().position(|entry| is_enter(&entry.gesture));
        let length = enter.map_or(hidden, |enter| enter + 1);
        let note =
            format!("Input was hidden here, so it is left out: {PLACEHOLDER} stands for it.");
        self.lines.push(Line::Comment(note));
        let words = step(&[if enter.is_some() { "submit" } else { "type" }, PLACEHOLDER]);
        self.send(
            Line::Placeholder,
            words,
            self.moment(at + length),
            self.anchor_for(at, at + length),
        );
        length
    }

    /// At a tracked prompt, the editing is left out and the command that ran is submitted. `None`
    /// where the shell's report cannot stand for the keys.
    fn shell_line(&mut self, at: usize) -> Option<usize> {
        let entries = &self.journal.entries[at..];
        let first = &entries[0].before;
        let pastes_lines = |entry: &Entry| matches!(&entry.gesture, Gesture::Input(Input::Paste(text)) if text.contains(['\n', '\r']));
        let edits = |entry: &&Entry| {
            entry.before.waiting == Waiting::AtPrompt
                && command_number(&entry.before) == command_number(first)
        };
        let length = entries.iter().take_while(edits).count();
        let (line, after) = (&entries[..length], self.moment(at + length)?);
        // Once some keys of a line are written as they were, the rest must be too.
        let is_fresh = self.journal.entries[..at].last().is_none_or(|last| !edits(&last));
        if line.is_empty()
            || !is_fresh
            || line.iter().any(pastes_lines)
            || has_unreported_line(line, after)
        {
            return None;
        }
        let command = after.command.as_ref().filter(|c| c.number == command_number(first) + 1);
        let words = match (command.and_then(|command| command.line.as_deref()), after.waiting) {
            // Completion leaves a space at the end.
            (Some(text), _) if !text.ends_with("\\ ") => with_text(&["submit"], text.trim_end()),
            _ if command_number(after) != command_number(first) => return None,
            (None, Waiting::AtPrompt) => return Some(length),
            (None, Waiting::Exited) if key(&line[length - 1].gesture) == Some(Key::ctrl('d')) => {
                press(&line[length - 1..])
            }
            _ => return None,
        };
        if let Some(resized) =
            line.iter().rposition(|entry| matches!(entry.gesture, Gesture::Resize(_)))
        {
            self.resize(at + resized);
        }
        let text = &words[words.len() - 1];
        let anchor = self.anchor(&format!("{}\n{text}", line[length - 1].before.text), after, text);
        match after.waiting {
            Waiting::AtPrompt if command.is_some_and(|command| command.exit_code.is_some()) => {
                self.lines.push(Line::Step(words));
                self.judge(after);
                let expect = |text: String| Line::Anchor(with_text(&["expect", "output"], &text));
                let output = command.map_or("", |command| &command.output);
                let text = self.anchors.pick(output, true, |text| !self.tells_a_secret(text));
                self.lines.extend(text.map(expect));
            }
            Waiting::Exited => {
                self.lines.push(Line::Step(words));
                self.judge(after);
            }
            _ => self.send(Line::Step, words, Some(after), anchor),
        }
        Some(length)
    }

    /// Writes an input, and the waits that lead from it to `after`.
    fn send(
        &mut self,
        line: fn(Words) -> Line,
        words: Words,
        after: Option<&InputState>,
        anchor: Option<String>,
    ) {
        let Some(after) = after else { return self.lines.push(line(words)) };
        let waits = came_to_rest(after);
        let wait = [step(&["--wait"]), timeout(TimeoutClass::Command, after.answer_ms)].concat();
        let verb_words = if words[0] == "mouse" { 2 } else { 1 };
        self.lines.push(line(if waits { inserted(words, verb_words, wait) } else { words }));
        // What a full-screen program leaves behind is the screen from before it.
        let has_left = after.waiting == Waiting::AtPrompt
            && after.command.as_ref().is_some_and(|c| c.number > self.judged);
        match anchor.filter(|text| !has_left || self.is_unseen(text, after)) {
            Some(text) => {
                let words = with_text(&["wait", "text"], &text);
                self.lines.push(Line::Anchor(inserted(
                    words,
                    2,
                    timeout(TimeoutClass::Text, after.answer_ms),
                )));
            }
            None if !waits && !after.full_screen => {
                self.lines.push(Line::Step(step(&["wait", "idle"])))
            }
            None => {}
        }
        self.judge(after);
    }

    /// Whether no earlier screen had the text.
    fn is_unseen(&self, text: &str, now: &InputState) -> bool {
        let moments = self.journal.entries.iter().map(|entry| &entry.before);
        moments.take_while(|&moment| !std::ptr::eq(moment, now)).all(|m| !m.text.contains(text))
    }

    /// Asserts the exit code of whatever has ended.
    fn judge(&mut self, after: &InputState) {
        let ended = after
            .command
            .as_ref()
            .filter(|c| c.number > self.judged && after.waiting == Waiting::AtPrompt);
        let Some(code) = after.exit_code.or(ended.and_then(|command| command.exit_code)) else {
            return;
        };
        self.judged = command_number(after);
        let patience = timeout(TimeoutClass::Command, after.answer_ms);
        if after.exit_code.is_some() && after.command.is_some() {
            self.lines.push(Line::Step([step(&["wait", "exit"]), patience.clone()].concat()));
        }
        self.lines.push(Line::Step(
            [step(&["expect", "exit-code", &code.to_string()]), patience].concat(),
        ));
    }
}

fn press(entries: &[Entry]) -> Words {
    let names = entries.iter().filter_map(|entry| key(&entry.gesture)).map(|key| key.to_string());
    step(&["press"]).into_iter().chain(names).collect()
}

/// Whether text was entered that the shell reported as no command, as bash does for a syntax error.
fn has_unreported_line(line: &[Entry], after: &InputState) -> bool {
    let ran = command_number(after) > command_number(&line[0].before);
    let ends_line =
        |entry: &Entry| is_enter(&entry.gesture) || key(&entry.gesture) == Some(Key::ctrl('c'));
    let mut attempts = line.split_inclusive(ends_line).rev().skip(usize::from(ran));
    attempts
        .any(|keys| is_enter(&keys[keys.len() - 1].gesture) && !typed_text(keys).trim().is_empty())
}

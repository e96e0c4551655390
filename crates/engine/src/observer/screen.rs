//! Tells what an input has drawn from what the program draws anyway.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use shell_use_term::{Page, Position, Row, Screen};
use tokio::time::Instant;

use super::{elapsed, signs};
use crate::classifier::ScreenEvidence;
use crate::classifier::timing::{FRAME, LONG_PAUSE, MARGIN, PAUSE, SECOND};

/// Stands for every line that is added at the end, since each has another number.
const APPENDED: u64 = u64::MAX;
/// A spinner or a gauge changes no more rows than this in a frame.
const FEW_ROWS: usize = 3;
/// When more rows are new, a word such as "Loading" may be part of any document.
const MESSAGE_ROWS: usize = 6;
const KEPT_FRAMES: usize = 8;

struct DrawnFrame {
    time: Instant,
    lines: BTreeSet<u64>,
}

/// Adds to the last frame if that has only just begun.
fn push_frame(frames: &mut VecDeque<DrawnFrame>, time: Instant, lines: BTreeSet<u64>) {
    match frames.back_mut() {
        _ if lines.is_empty() => {}
        Some(last) if elapsed(last.time, time) < MARGIN => last.lines.extend(lines),
        _ => frames.push_back(DrawnFrame { time, lines }),
    }
    frames.drain(..frames.len().saturating_sub(KEPT_FRAMES));
}

#[derive(Default)]
pub struct ScreenObserver {
    /// As it was at the last comparison. `None` until the first of a command.
    screen: Option<Screen>,
    /// The frames that were no prompt answer to an input.
    unprompted: VecDeque<DrawnFrame>,
    /// The lines whose last change was in their words, and not only in figures or symbols.
    reworded: BTreeSet<u64>,
    before: BeforeInput,
    since: SinceInput,
}

#[derive(Default)]
struct BeforeInput {
    cursor: Position,
    animated: BTreeSet<u64>,
    /// Those of them that keep their words while they move.
    animated_words: Vec<(u64, String)>,
    had_prompt: bool,
    /// The lines that showed a spinner already.
    spinning: BTreeSet<u64>,
}

#[derive(Default)]
struct SinceInput {
    changed: BTreeSet<u64>,
    frames: VecDeque<DrawnFrame>,
    first_change: Option<Instant>,
    last_change: Option<Instant>,
    /// When a clock or a blinking cursor last changed.
    last_idle_change: Option<Instant>,
    /// How often in a row each line has changed in nothing but one symbol.
    symbol_changes: BTreeMap<u64, u8>,
    percentage: Option<u32>,
    percentage_fell: bool,
}

fn text(row: &Row) -> String {
    row.shown(0..u16::MAX)
}

fn row_at(screen: &Screen, line: u64) -> Option<&Row> {
    screen.rows.get(usize::try_from(line.checked_sub(screen.top)?).ok()?)
}

/// `None` for a blank row.
fn words_at(screen: &Screen, line: u64) -> Option<String> {
    let row = row_at(screen, line).filter(|row| !row.is_blank())?;
    Some(text(row).replace(|c: char| !c.is_alphabetic(), ""))
}

fn is_clock_or_blink(old: &Row, new: &Row, cols: u16) -> bool {
    let (old_text, new_text) = (text(old), text(new));
    match old_text == new_text {
        true => (0..cols).filter(|&col| old.style_at(col) != new.style_at(col)).nth(1).is_none(),
        false => signs::differ_by_clock(&old_text, &new_text),
    }
}

impl ScreenObserver {
    /// Everything from the cursor on will be the command's.
    pub fn at_command_start(cursor: Position) -> Self {
        Self { before: BeforeInput { cursor, ..BeforeInput::default() }, ..Self::default() }
    }

    /// `can_animate` is false if the program is known to wait for nothing but input.
    pub fn begin_input(&mut self, can_animate: bool, now: Instant) {
        let mut before = BeforeInput { cursor: self.before.cursor, ..BeforeInput::default() };
        if let Some(screen) = &self.screen {
            let lines = (screen.top..).zip(&screen.rows);
            let spinning = lines.filter(|(_, row)| can_animate && signs::has_spinner(&text(row)));
            (before.cursor, before.spinning) = (screen.cursor, spinning.map(|it| it.0).collect());
            before.had_prompt = screen.cursor_visible && signs::is_prompt(&screen.before_cursor());
        }
        self.unprompted.retain(|_| can_animate);
        for &line in self.unprompted.iter().flat_map(|frame| &frame.lines) {
            let mut times = self.unprompted.iter().rev().filter(|it| it.lines.contains(&line));
            let Some((last, previous)) = times.next().zip(times.next()) else { continue };
            let gap = elapsed(previous.time, last.time);
            if gap <= LONG_PAUSE + FRAME && elapsed(last.time, now) < gap + gap.min(PAUSE) + FRAME {
                before.animated.insert(line);
            }
        }
        for &line in before.animated.iter().filter(|line| !self.reworded.contains(line)) {
            let words = self.screen.as_ref().and_then(|screen| words_at(screen, line));
            before.animated_words.extend(words.map(|words| (line, words)));
        }
        // On a dashboard, many rows look alike.
        before.animated_words.retain(|_| before.animated.len() <= FEW_ROWS);
        (self.before, self.since) = (before, SinceInput::default());
    }

    /// What the input has drawn is over, and so is no animation that the next must overlook.
    pub fn note_done(&mut self) {
        for frame in &mut self.unprompted {
            frame.lines.retain(|line| self.before.animated.contains(line));
        }
    }

    /// Another part of the same input is sent, and has yet to be answered.
    pub fn continue_input(&mut self) {
        let changed = std::mem::take(&mut self.since.changed);
        self.since = SinceInput { changed, ..SinceInput::default() };
    }

    /// Notes what differs from the last screen. It was drawn at `time`, after an input at `input`.
    pub fn compare(&mut self, mut new: Screen, time: Instant, input: Instant) {
        // A status line stays in its place while the rest of a full screen scrolls.
        if new.page() == Page::Alternate {
            new.cursor.line -= std::mem::take(&mut new.top);
        }
        let Self { screen, unprompted, reworded, before, since } = self;
        let is_same_page = |old: &&Screen| (old.page(), old.size) == (new.page(), new.size);
        let old = screen.as_ref().filter(is_same_page);
        if screen.is_some() && old.is_none() {
            *before = BeforeInput::default();
            unprompted.clear();
            since.changed.clear();
        }
        before.follow_animation(&new);
        let old_cursor = old.map_or(before.cursor, |old| old.cursor);
        let start =
            if old.is_none() && old_cursor.page == new.page() { old_cursor.line } else { 0 };
        let (blank, mut all, mut own) = (Row::default(), BTreeSet::new(), BTreeSet::new());
        for (line, row) in (new.top..).zip(&new.rows).filter(|&(line, _)| line >= start) {
            let old_row = old.and_then(|old| row_at(old, line)).unwrap_or(&blank);
            if row == old_row {
                continue;
            }
            if is_clock_or_blink(old_row, row, new.size.cols()) {
                since.last_idle_change = Some(time);
                continue;
            }
            let is_added = new.page() == Page::Primary && line >= old_cursor.line;
            let is_appended = is_added && old_row.is_blank() && !before.animated.contains(&line);
            let place = if is_appended { APPENDED } else { line };
            all.insert(place);
            if old.and_then(|old| words_at(old, line)) == words_at(&new, line) {
                reworded.remove(&line);
            } else {
                reworded.insert(line);
            }
            let offers_interrupt = signs::offers_interrupt(&text(row));
            // Drawing that is known to have an end does not count towards the limit for any other.
            since.first_change.take_if(|_| offers_interrupt);
            if !before.animated.contains(&place) || offers_interrupt {
                own.insert(line);
                let count = since.symbol_changes.remove(&line).unwrap_or(0).saturating_add(1);
                let turns = signs::differ_by_symbol(&text(old_row), &text(row));
                since.symbol_changes.extend(turns.then_some((line, count)));
                since.note_percentage(signs::percentage(&text(row)).filter(|_| own.len() == 1));
            }
        }
        let is_prompt_answer = elapsed(input, time) < FRAME;
        all.retain(|line| !is_prompt_answer || before.animated.contains(line));
        let has_moved = new.cursor_visible && new.cursor != old_cursor;
        if !own.is_empty()
            || has_moved && (is_prompt_answer || since.last_change.is_none()) && all.is_empty()
        {
            since.first_change.get_or_insert(time);
            since.last_change = Some(time);
        }
        since.changed.extend(&own);
        since.changed.retain(|&line| line >= new.top);
        reworded.retain(|&line| line >= new.top);
        since.symbol_changes.retain(|&line, _| line >= new.top);
        push_frame(unprompted, time, all);
        push_frame(&mut since.frames, time, own);
        *screen = Some(new);
    }

    pub fn last_change(&self) -> Option<Instant> {
        self.since.last_change
    }

    /// Whether a clock or a blinking cursor has been drawn since anything else was.
    pub fn is_idling(&self) -> bool {
        self.since.last_idle_change > self.since.last_change
    }

    /// Whether typed text shows as such: before the cursor, or where editors show a pending key.
    pub fn echoes(&self, typed: &str) -> bool {
        let Some(screen) = &self.screen else { return false };
        let bottom = screen.top + screen.rows.len() as u64 - 1;
        let is_pending_key = screen.page() == Page::Alternate
            && self.since.changed.iter().eq([&bottom])
            && row_at(screen, bottom).is_some_and(|row| text(row).ends_with(typed));
        // With its cursor hidden, a program draws one of its own in a field.
        let has_text =
            |line: &u64| row_at(screen, *line).is_some_and(|row| text(row).contains(typed));
        let is_in_field =
            !screen.cursor_visible && typed.len() > 1 && self.since.changed.iter().any(has_text);
        is_pending_key
            || is_in_field
            || screen.cursor != self.before.cursor && screen.before_cursor().ends_with(typed)
    }

    /// All but the times since the input. `is_line` says that the input ended with Enter.
    pub fn evidence(&self, is_raw: bool, is_line: bool, now: Instant) -> ScreenEvidence {
        let Self { screen: Some(screen), before, since, .. } = self else {
            return ScreenEvidence {
                cursor_line_is_empty: true,
                is_log: true,
                ..ScreenEvidence::default()
            };
        };
        let changed =
            since.changed.iter().filter_map(|&line| Some((line, text(row_at(screen, line)?))));
        let changed: Vec<_> = changed.filter(|(_, text)| !text.is_empty()).collect();
        let cursor_line = row_at(screen, screen.cursor.line).map(text).unwrap_or_default();
        // As `top` does, a program can take the whole of the primary screen.
        let covers_screen =
            screen.rows.iter().filter(|row| !row.is_blank()).count() * 3 > screen.rows.len() * 2;
        let full_screen =
            screen.page() == Page::Alternate || is_raw && !screen.cursor_visible && covers_screen;
        let is_log = !full_screen && screen.cursor_visible;

        let gaps = since.frames.iter().rev().zip(since.frames.iter().rev().skip(1));
        let gaps: Vec<_> = gaps.take(2).map(|(new, old)| elapsed(old.time, new.time)).collect();
        let frame_gap = gaps.iter().copied().max().filter(|_| gaps.len() == 2);
        let is_wide = |frame: &DrawnFrame| frame.lines.len() > FEW_ROWS;

        let is_in_last_frames =
            |line| since.frames.iter().filter(|it| it.lines.contains(line)).count() > 1;
        let is_interruptible = changed
            .iter()
            .any(|(line, text)| signs::offers_interrupt(text) && is_in_last_frames(line));
        let has_spinner = is_interruptible
            || changed.iter().any(|(line, text)| {
                !before.spinning.contains(line)
                    && (!is_log || line + 1 >= screen.cursor.line)
                    && (signs::has_spinner(text) || since.symbol_changes.get(line) > Some(&1))
            });
        // In a log, what follows a line outdates it.
        let messages = match changed.len() {
            count if is_log || count > MESSAGE_ROWS && !full_screen => {
                &changed[count.saturating_sub(1)..]
            }
            ..=MESSAGE_ROWS => &changed[..],
            _ => &[],
        };
        let is_echo = |line: u64| {
            is_line && is_log && line <= before.cursor.line && screen.cursor.line > line
        };
        let says = |sign: fn(&str) -> bool| {
            messages.iter().any(|(line, text)| !is_echo(*line) && sign(text))
        };
        let is_at_prompt = since.changed.contains(&screen.cursor.line)
            && signs::is_prompt(&screen.before_cursor());
        let shows_prompt = !has_spinner
            && (is_log && (is_at_prompt || says(signs::is_question))
                || says(signs::asks_to_repeat));
        let ends_like_prompt = cursor_line.ends_with([':', '?', '>', '$', '#', '%', ']', ')', '❯']);
        ScreenEvidence {
            answered: since.last_change.is_some(),
            shows_new_view: 3 * since.changed.iter().filter(|&&line| !is_echo(line)).count()
                >= screen.rows.len(),
            only_echo: is_line
                && is_log
                && cursor_line.is_empty()
                && changed.iter().all(|(line, _)| is_echo(*line)),
            frame_gap: frame_gap.map(|gap| gap.min(SECOND)),
            drawn_for: since.first_change.map_or(0, |first| elapsed(first, now)),
            is_dashboard: full_screen
                && !is_interruptible
                && frame_gap.is_some()
                && since.frames.iter().rev().take(2).all(is_wide),
            shows_progress: has_spinner
                || !shows_prompt
                    && (says(signs::names_work) || !full_screen && says(signs::has_bar)),
            hints_at_work: full_screen
                && screen.rows.iter().any(|row| signs::hints_at_work(&text(row))),
            shows_gauge: since.percentage.is_some() && !since.percentage_fell,
            shows_prompt,
            lost_prompt: before.had_prompt
                && is_line
                && is_log
                && !shows_prompt
                && !ends_like_prompt,
            ends_like_prompt,
            cursor_line_is_empty: cursor_line.is_empty(),
            is_log,
            full_screen,
            ..ScreenEvidence::default()
        }
    }
}

impl BeforeInput {
    /// A counter or a spinner is still the same one after a new line has pushed it along.
    fn follow_animation(&mut self, screen: &Screen) {
        for (line, words) in &mut self.animated_words {
            let has_them = |line: &u64| words_at(screen, *line).as_ref() == Some(words);
            if !has_them(line) {
                self.animated.remove(line);
                *line = (screen.top..screen.top + screen.rows.len() as u64)
                    .rfind(has_them)
                    .unwrap_or(*line);
            }
            self.animated.extend(Some(*line).filter(has_them));
        }
    }
}

impl SinceInput {
    fn note_percentage(&mut self, percentage: Option<u32>) {
        self.percentage_fell |= percentage.is_some() && percentage < self.percentage;
        self.percentage = percentage.or(self.percentage);
    }
}

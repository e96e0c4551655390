//! What is kept when a program clears the screen.
//!
//! Text between two clears is a frame. A line that a clear has removed is dropped only if the next
//! frame repeats it exactly.

use std::collections::HashMap;

/// The last lines of a frame, until the next one has shown which of them it repeats.
#[derive(Default)]
pub struct ClearedLines(String);

impl ClearedLines {
    /// Takes a frame that has been cleared. Adds what is now certain to `settled`.
    pub fn push(&mut self, frame: &str, max_lines: usize, settled: &mut String) {
        // One clear is often two sequences.
        if frame.trim().is_empty() {
            return;
        }
        self.settle(frame, settled);
        let frame = frame.trim_end_matches('\n');
        let mut line_ends = memchr::memrchr_iter(b'\n', frame.as_bytes());
        let (earlier, last) = frame.split_at(line_ends.nth(max_lines).map_or(0, |end| end + 1));
        *settled += earlier;
        self.0 = format!("{last}\n");
    }

    /// Adds those lines to `settled` that the `next` frame does not repeat.
    pub fn settle(&mut self, next: &str, settled: &mut String) {
        let cleared = std::mem::take(&mut self.0);
        if cleared.is_empty() {
            return;
        }
        let mut repeats: HashMap<_, usize> = cleared.lines().map(|line| (line, 0)).collect();
        for line in next.lines() {
            if let Some(count) = repeats.get_mut(line) {
                *count += 1;
            }
        }
        // From the end, so that of two equal lines it is the one on the screen that goes.
        let mut kept = Vec::new();
        for whole in cleared.split_inclusive('\n').rev() {
            match repeats.get_mut(whole.lines().next().unwrap_or_default()) {
                Some(count @ 1..) => *count -= 1,
                _ => kept.push(whole),
            }
        }
        settled.extend(kept.into_iter().rev());
    }
}

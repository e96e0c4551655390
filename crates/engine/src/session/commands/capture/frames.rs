//! What is kept when a program clears the screen.
//!
//! Text between two clears is a frame, which the next one replaces. Text before the first clear is
//! ordinary output, unless it ends in a first drawing of the same frame.

use crate::session::commands::Output;

/// Longer frames are not looked for in the text before them.
const MAX_FRAME_LINES: usize = 1000;

#[derive(Clone, Default)]
pub struct Frames {
    before: Option<Output>,
    latest: Option<Output>,
}

impl Frames {
    /// Takes all that was printed since the last clear.
    pub fn push(&mut self, mut text: Output) {
        text.trim_end();
        let Some(before) = &mut self.before else { return self.before = Some(text) };
        if text.text.trim().is_empty() {
            return;
        }
        if self.latest.is_none()
            && let Some(start) = first_drawing(before.parts().pop().unwrap_or_default(), &text.text)
        {
            before.text.truncate(before.text.len() - start);
            before.trim_end();
        }
        self.latest = Some(text);
    }

    pub fn into_output(self) -> Output {
        let mut output = self.before.unwrap_or_default();
        self.latest.into_iter().for_each(|frame| output.append_lines(frame));
        output
    }
}

/// How many bytes at the end of `before` look like `frame`.
fn first_drawing(before: &str, frame: &str) -> Option<usize> {
    let frame: Vec<_> = frame.split('\n').take(MAX_FRAME_LINES).map(words).collect();
    let mut lines: Vec<_> =
        before.rsplit('\n').take(frame.len()).map(|line| (words(line), line.len() + 1)).collect();
    lines.reverse();
    let resembles = |tail: &&[(String, usize)]| {
        let same = tail.iter().zip(&frame).filter(|((old, _), new)| old == *new).count();
        tail[0].0 == frame[0] && 2 * same > tail.len() && 2 * tail.len() >= frame.len()
    };
    let tail = (0..lines.len()).map(|start| &lines[start..]).find(resembles)?;
    Some(tail.iter().map(|(_, length)| length).sum::<usize>() - 1)
}

/// A line without the counters, bars and spinners that change from frame to frame.
fn words(line: &str) -> String {
    let letters: String = line.chars().filter(|c| c.is_alphabetic()).collect();
    if letters.is_empty() { line.into() } else { letters }
}

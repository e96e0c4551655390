//! An SVG that loops. Each row is drawn once, and shown for the times at which it is on the screen.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::ops::Range;

use super::clip::Clip;
use super::playback::{self, Film};
use crate::render::{Painter, SvgWriter};

/// After that many, earlier rows are forgotten, so that memory does not grow with a recording.
const MAX_KNOWN_ROWS: usize = 100_000;

pub fn write(
    clip: &mut Clip,
    film: Film,
    painter: &Painter,
    mut out: impl Write,
) -> anyhow::Result<()> {
    let ((cols, rows), total) = (film.size(clip), film.ticks(clip));
    let mut svg = SvgWriter::new(painter, cols, rows);
    // The windows lie under all rows, but are known only at the end.
    writeln!(out, "{}<use xlink:href=\"#windows\"/>", svg.start())?;
    let (mut windows, mut known, mut count, hasher) =
        (String::new(), HashMap::new(), 0, RandomState::new());
    // For the window and then each row: the number of what it shows, and since which tick.
    let mut showing: Vec<Option<(usize, u64)>> = vec![None; rows + 1];
    let mut now = 0;
    playback::frames(clip, film, |frame, until| {
        for (index, shown) in showing.iter_mut().enumerate() {
            let (content, offset) = match index.checked_sub(1) {
                None => (svg.window(frame), 0),
                Some(y) if y < frame.rows.len() => (svg.row(frame, y, 0), svg.row_offset(y)),
                Some(y) => (String::new(), svg.row_offset(y)),
            };
            let hash = hasher.hash_one(&content);
            if !content.is_empty() && !known.contains_key(&hash) {
                if known.len() == MAX_KNOWN_ROWS {
                    known.clear();
                }
                known.insert(hash, count);
                writeln!(out, "<defs><g id=\"r{count}\">{content}</g></defs>")?;
                count += 1;
            }
            let number = known.get(&hash).copied();
            let gone = shown.take_if(|(old, _)| Some(*old) != number).map(|it| (it, now));
            *shown = shown.or(number.map(|number| (number, now)));
            let last = shown.filter(|_| until >= total).map(|it| (it, total));
            for ((number, start), end) in
                gone.into_iter().chain(last).filter(|&((_, start), end)| start < end)
            {
                let element = timed_use(number, offset, start..end, total, film);
                if index == 0 { windows += &element } else { out.write_all(element.as_bytes())? }
            }
        }
        now = until;
        Ok(())
    })?;
    Ok(write!(out, "<defs><g id=\"windows\">{windows}</g></defs>\n{}", svg.end())?)
}

/// A viewer that does not animate shows the last screen.
fn timed_use(number: usize, y: u32, ticks: Range<u64>, total: u64, film: Film) -> String {
    let start = format!("<use xlink:href=\"#r{number}\" y=\"{y}\"");
    if ticks == (0..total) {
        return start + "/>\n";
    }
    let at_rest = if ticks.end == total { "visible" } else { "hidden" };
    let [from, to] = [ticks.start, ticks.end].map(|tick| tick as f64 / total as f64);
    let seconds = total as f64 / film.frame_rate as f64;
    format!(
        "{start} visibility=\"{at_rest}\"><animate attributeName=\"visibility\" values=\"hidden;visible;{at_rest}\" \
         keyTimes=\"0;{from:.7};{to:.7}\" calcMode=\"discrete\" dur=\"{seconds:.3}s\" repeatCount=\"indefinite\"/></use>\n"
    )
}

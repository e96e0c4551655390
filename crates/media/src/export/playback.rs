//! Plays a clip on a terminal, and takes frames from it.

use std::path::Path;

use shell_use_protocol::{Error, Frame, Result};
use shell_use_term::{Page, Position, SYNC_TIMEOUT, Screen, Terminal, Widths};

use super::captions::Captions;
use super::clip::{Clip, Timing};
use crate::cast::{CastReader, EventKind};
use crate::render;

/// The last frame stays for this many seconds, so that it can be read before a video loops.
const HOLD_SECONDS: u64 = 2;

/// The settings of an animation or a video.
#[derive(Debug, Clone, Copy)]
pub struct Film {
    /// Its clock ticks this often in a second.
    pub frame_rate: u64,
    pub shows_keys: bool,
}

impl Film {
    pub const DEFAULT_FRAME_RATE: u64 = 30;

    fn tick(self, seconds: f64) -> u64 {
        (seconds * self.frame_rate as f64).round() as u64
    }

    pub fn ticks(self, clip: &Clip) -> u64 {
        self.tick(clip.seconds()) + HOLD_SECONDS * self.frame_rate
    }

    /// The columns and rows that hold each of its frames.
    pub fn size(self, clip: &Clip) -> (u16, usize) {
        (clip.largest().cols(), usize::from(clip.largest().rows()) + usize::from(self.shows_keys))
    }
}

pub(super) struct Playback {
    terminal: Terminal,
    title: Option<String>,
    /// The synchronized update under way, and when it began.
    update: Option<(u64, f64)>,
    /// Whether the screen may differ from the last frame taken.
    is_dirty: bool,
    /// Where the output of the running command starts.
    output_start: Option<Position>,
}

impl Playback {
    pub fn new(clip: &Clip) -> Self {
        let (terminal, title) = (clip.terminal(), clip.header().title.clone());
        Self { terminal, title, update: None, is_dirty: true, output_start: None }
    }

    /// Gives up on an update that the program has not ended by `time`, as a live session does.
    pub fn wait_until(&mut self, time: f64) {
        if self.update.is_some_and(|(_, began)| time - began > SYNC_TIMEOUT.as_secs_f64()) {
            self.terminal.end_update();
            (self.update, self.is_dirty) = (None, true);
        }
    }

    pub fn apply(&mut self, time: f64, kind: &EventKind) {
        match kind {
            EventKind::Output(text) => {
                let mut text = text.as_str();
                while self.terminal.feed(&mut text).is_some() {}
                self.terminal.take_replies();
            }
            EventKind::Resize(size) => {
                self.terminal.resize(*size, self.output_start.iter_mut().collect())
            }
            _ => return,
        }
        self.is_dirty = true;
        self.update = self.terminal.open_update().map(|number| match self.update {
            Some(known) if known.0 == number => known,
            _ => (number, time),
        });
    }

    pub fn changed_frame(&mut self) -> Option<Frame> {
        std::mem::take(&mut self.is_dirty).then(|| self.frame())
    }

    #[cfg(feature = "pictures")]
    pub fn start_output(&mut self) {
        self.output_start = self.terminal.page_view(Page::Primary).map(|view| view.screen.cursor);
    }

    /// The lines since `start_output`, as far as the scrollback still has them.
    #[cfg(feature = "pictures")]
    pub fn take_output(&mut self) -> String {
        let Some((start, view)) =
            self.output_start.take().zip(self.terminal.page_view(Page::Primary))
        else {
            return String::new();
        };
        let (end, lost) = (view.screen.cursor, view.first_line().saturating_sub(start.line));
        let mut text =
            if lost > 0 { format!("[… {lost} earlier lines …]\n") } else { String::new() };
        let has_output = |&(line, _): &(u64, _)| line < end.line + u64::from(end.col > 0);
        for (line, row) in view.rows_from(start.line + lost).take_while(has_output) {
            row.push_printed(&mut text, if line == start.line { start.col } else { 0 });
            text.extend((!row.wrapped).then_some('\n'));
        }
        text.trim_end().into()
    }

    fn frame(&self) -> Frame {
        let frame = render::frame(&self.terminal, &self.terminal.view(), false);
        Frame { title: frame.title.clone().or(self.title.clone()), ..frame }
    }

    pub fn finish(mut self, clip: &Clip) -> Frame {
        if !clip.stops_early() {
            self.terminal.end_update();
        }
        self.frame()
    }
}

pub fn last_frame(clip: &mut Clip) -> Result<Frame> {
    Ok(play_to_end(clip)?.finish(clip))
}

pub fn last_terminal(recording: &Path, widths: Widths) -> Result<Terminal> {
    let mut reader = CastReader::open(recording)?;
    reader.set_widths(widths);
    Ok(play_to_end(&mut Clip::new(reader, Timing::AS_RECORDED)?)?.terminal)
}

fn play_to_end(clip: &mut Clip) -> Result<Playback> {
    let mut playback = Playback::new(clip);
    clip.play(|timed| {
        playback.wait_until(timed.event.time);
        playback.apply(timed.event.time, &timed.event.kind);
        Ok::<_, Error>(())
    })?;
    Ok(playback)
}

/// Passes `show` each screen that differs from the one before, and the tick at which it goes. A
/// screen appears when the one before it goes, and the first at tick 0.
pub fn frames(
    clip: &mut Clip,
    film: Film,
    mut show: impl FnMut(&Frame, u64) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let (mut playback, mut captions) = (Playback::new(clip), Captions::default());
    let (mut showing, mut now) = (None::<Frame>, 0);
    let mut was_full_screen = false;
    let has_no_passwords = clip.header().input_is_filtered;
    let mut change_to = |mut frame: Frame, captions: &Captions, tick: u64| {
        if film.shows_keys {
            captions.draw(&mut frame);
        }
        match showing.replace(frame) {
            Some(old) if showing.as_ref() != Some(&old) => show(&old, tick),
            _ => Ok(()),
        }
    };
    clip.play(|timed| {
        playback.wait_until(timed.event.time);
        let expiry = captions.expiry(timed.time).map(|time| (time, true));
        for (time, is_expiry) in expiry.into_iter().chain([(timed.time, false)]) {
            if film.tick(time) > now
                && let Some(frame) = playback.changed_frame()
            {
                change_to(frame, &captions, now)?;
            }
            now = film.tick(time);
            if is_expiry {
                captions.clear();
                playback.is_dirty = true;
            }
        }
        if matches!(timed.event.kind, EventKind::Output(_)) {
            was_full_screen = playback.terminal.cursor().page == Page::Alternate;
        }
        playback.apply(timed.event.time, &timed.event.kind);
        if let EventKind::Input(input) = &timed.event.kind
            && film.shows_keys
            && !timed.is_early
        {
            // A character is recorded after its answer, which may have been the program's end.
            let screen = playback.terminal.view().screen;
            let is_full_screen = screen.page() == Page::Alternate;
            let is_command =
                (is_full_screen || std::mem::take(&mut was_full_screen)) && !echoes(&screen, input);
            captions.input(timed.time, input, is_command && has_no_passwords);
            playback.is_dirty = true;
        }
        anyhow::Ok(())
    })?;
    let (end, last) = (film.ticks(clip), playback.finish(clip));
    change_to(last.clone(), &captions, now)?;
    if let Some(tick) = captions.expiry(f64::INFINITY).map(|time| film.tick(time)) {
        change_to(last, &Captions::default(), tick)?;
    }
    showing.map_or(Ok(()), |last| show(&last, end))
}

/// Whether the text stands just before the cursor, where it needs no caption.
fn echoes(screen: &Screen, text: &str) -> bool {
    screen.before_cursor().ends_with(text)
}

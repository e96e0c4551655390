//! Plays a clip on a terminal, and takes frames from it.

use super::clip::Clip;
use crate::media::cast::EventKind;
use crate::media::render;
use crate::protocol::{Error, Frame, Result};
use crate::term::{SYNC_TIMEOUT, Terminal};

/// A video's clock ticks this often in a second.
pub const FRAME_RATE: u64 = 30;
/// The last frame stays long enough to be read before a video loops.
const HOLD_TICKS: u64 = 2 * FRAME_RATE;

struct Playback {
    terminal: Terminal,
    title: Option<String>,
    /// The synchronized update under way, and when it began.
    update: Option<(u64, f64)>,
    /// Whether the screen may differ from the last frame taken.
    is_dirty: bool,
}

impl Playback {
    fn new(clip: &Clip) -> Self {
        let header = clip.header();
        let (terminal, title) = (Terminal::new(header.size), header.title.clone());
        Self { terminal, title, update: None, is_dirty: true }
    }

    /// Gives up on an update that the program has not ended by `time`, as a live session does.
    fn wait_until(&mut self, time: f64) {
        if self.update.is_some_and(|(_, began)| time - began > SYNC_TIMEOUT.as_secs_f64()) {
            self.terminal.end_update();
            (self.update, self.is_dirty) = (None, true);
        }
    }

    fn apply(&mut self, time: f64, kind: &EventKind) {
        match kind {
            EventKind::Output(text) => {
                let mut text = text.as_str();
                while self.terminal.feed(&mut text).is_some() {}
                self.terminal.take_replies();
            }
            EventKind::Resize(size) => self.terminal.resize(*size, Vec::new()),
            _ => return,
        }
        self.is_dirty = true;
        self.update = self.terminal.open_update().map(|number| match self.update {
            Some(known) if known.0 == number => known,
            _ => (number, time),
        });
    }

    fn frame(&self) -> Frame {
        render::frame(&self.terminal.view(), self.terminal.title().or(self.title.as_deref()), false)
    }

    fn finish(mut self, clip: &Clip) -> Frame {
        if !clip.stops_early() {
            self.terminal.end_update();
        }
        self.frame()
    }
}

pub fn last_frame(clip: &mut Clip) -> Result<Frame> {
    let mut playback = Playback::new(clip);
    clip.play(|timed| {
        playback.wait_until(timed.event.time);
        playback.apply(timed.event.time, &timed.event.kind);
        Ok::<_, Error>(())
    })?;
    Ok(playback.finish(clip))
}

/// Passes `show` each screen that differs from the one before, and the tick at which it goes. A
/// screen appears when the one before it goes, and the first at tick 0.
pub fn frames(
    clip: &mut Clip,
    mut show: impl FnMut(&Frame, u64) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut playback = Playback::new(clip);
    let (mut showing, mut now) = (None::<Frame>, 0);
    let mut change_to = |frame: Frame, tick: u64| match showing.replace(frame) {
        Some(old) if showing.as_ref() != Some(&old) => show(&old, tick),
        _ => Ok(()),
    };
    clip.play(|timed| {
        playback.wait_until(timed.event.time);
        let tick = (timed.time * FRAME_RATE as f64).round() as u64;
        if tick > now && std::mem::take(&mut playback.is_dirty) {
            change_to(playback.frame(), now)?;
        }
        now = tick;
        playback.apply(timed.event.time, &timed.event.kind);
        anyhow::Ok(())
    })?;
    change_to(playback.finish(clip), now)?;
    showing.map_or(Ok(()), |last| show(&last, now + HOLD_TICKS))
}

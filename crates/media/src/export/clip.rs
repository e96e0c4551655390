//! The part of a recording that is exported, on the export's own clock.

use std::ops::Range;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use shell_use_protocol::{COMMAND_PREFIX, EditRecording, Error, Result};
use shell_use_term::{Size, Terminal};

use crate::cast::{CastEvent, CastHeader, CastReader, EventKind};

/// Work that ends sooner shows no progress bar.
const QUIET: Duration = Duration::from_millis(400);

/// In seconds of the recording, before `speed` applies.
#[derive(Debug, Clone, Copy)]
pub struct Timing {
    pub speed: f64,
    pub idle_limit: Option<f64>,
    pub from: Option<f64>,
    pub to: Option<f64>,
    /// Whether `hide`, `show` and `pause` count.
    pub is_edited: bool,
    /// Whether the time that a full-screen program takes to start is left out.
    pub skips_startup: bool,
}

impl Timing {
    /// All of it, on its own clock.
    pub const AS_RECORDED: Self = Self {
        speed: 1.0,
        idle_limit: Some(f64::INFINITY),
        from: Some(0.0),
        to: None,
        is_edited: false,
        skips_startup: false,
    };
}

pub struct TimedEvent {
    /// When it plays, in seconds.
    pub time: f64,
    /// Whether it comes before the clip, or is hidden. It still builds the next screen that shows.
    pub is_early: bool,
    pub event: CastEvent,
}

pub struct Clip {
    reader: CastReader,
    timing: Timing,
    seconds: f64,
    largest: Size,
    events: u64,
    stops_early: bool,
    /// How many events there are before a `hide` that lasts to the end.
    hidden_from: Option<u64>,
    /// The numbers of the events in which a program starts, in order.
    startups: Vec<Range<u64>>,
    has_input: bool,
    /// How long the last command has been running, if it has not ended yet.
    pub running_for: Option<f64>,
    progress: ProgressBar,
    started: Instant,
}

impl Clip {
    pub fn new(reader: CastReader, mut timing: Timing) -> Result<Self> {
        timing.idle_limit = timing.idle_limit.or(reader.header().idle_limit);
        let style = ProgressStyle::with_template("exporting {wide_bar} {percent}%, {eta} left");
        let progress = ProgressBar::hidden()
            .with_style(style.expect("the template is valid"))
            .with_finish(ProgressFinish::AndClear);
        let (largest, started) = (reader.header().size, Instant::now());
        let mut clip = Self {
            reader,
            timing,
            seconds: 0.0,
            largest,
            events: 0,
            stops_early: false,
            hidden_from: None,
            startups: Vec::new(),
            has_input: false,
            running_for: None,
            progress,
            started,
        };
        if timing.skips_startup {
            clip.find_startups()?;
        }
        clip.scan()?;
        Ok(clip)
    }

    /// One that the script has given time of its own, as with `sleep`, is meant to be seen.
    fn find_startups(&mut self) -> Result<()> {
        let (mut start, mut number) = (Some(0), 0);
        while let Some(event) = self.reader.next_event()? {
            match event.kind {
                EventKind::Marker(label) if label.starts_with(COMMAND_PREFIX) => {
                    start = Some(number + 1)
                }
                EventKind::Edit(EditRecording::Pause(_)) => start = None,
                EventKind::Ready => self.startups.extend(start.take().map(|start| start..number)),
                _ => {}
            }
            number += 1;
        }
        Ok(())
    }

    fn scan(&mut self) -> Result<()> {
        let (mut size, mut largest) = (self.largest, None::<Size>);
        let (mut seconds, mut end, mut events, mut shown) = (0.0, 0.0, 0, 0);
        let mut has_input = false;
        self.play(|timed| {
            has_input |= matches!(timed.event.kind, EventKind::Input(_));
            (seconds, end, events) = (timed.time, timed.event.time, events + 1);
            let before = size;
            if let EventKind::Resize(new) = timed.event.kind {
                size = new;
            }
            if !timed.is_early {
                let most = largest.unwrap_or(before);
                largest =
                    Some(Size::new(most.cols().max(size.cols()), most.rows().max(size.rows()))?);
                shown = events;
            }
            Ok::<_, Error>(())
        })?;
        if let Some(from) = self.timing.from.filter(|&from| from > end) {
            return Err(Error::usage(format!(
                "--from {from} is past the end of the recording, at {end} s"
            )));
        }
        if shown == 0 && events > 0 {
            return Err(Error::usage("all of that part of the recording is hidden")
                .with_hint("`show` ends a `hide`"));
        }
        (self.largest, self.seconds, self.events) = (largest.unwrap_or(size), seconds, events);
        self.has_input = has_input;
        self.hidden_from = (shown > 0 && shown < events).then_some(shown);
        Ok(())
    }

    /// Passes each event to `visit`, from the start of the recording.
    pub fn play<E: From<Error>>(
        &mut self,
        mut visit: impl FnMut(TimedEvent) -> Result<(), E>,
    ) -> Result<(), E> {
        self.reader.rewind()?;
        self.progress.reset();
        let Timing { speed, idle_limit, from, to, is_edited, .. } = self.timing;
        // With no `from` the clip starts at the first event, which is late if older ones were dropped.
        let (mut previous, mut elapsed, mut is_hidden) = (from, 0.0, false);
        for number in 0.. {
            let Some(mut event) = self.reader.next_event()? else { break };
            if self.hidden_from == Some(number) {
                self.stops_early = true;
                break;
            }
            let stop = to.filter(|&to| event.time > to);
            if let Some(time) = stop {
                event = CastEvent { time, kind: EventKind::Other };
            }
            let edit = if let EventKind::Edit(edit) = event.kind {
                Some(edit).filter(|_| is_edited)
            } else {
                None
            };
            let is_before = from.is_some_and(|from| event.time < from);
            let startup = self.startups.get(self.startups.partition_point(|it| it.end < number));
            let startup = startup.filter(|it| it.start <= number);
            if !is_before {
                let pause = event.time - previous.replace(event.time).unwrap_or(event.time);
                elapsed += if is_hidden || startup.is_some() {
                    0.0
                } else {
                    idle_limit.map_or(pause, |limit| pause.min(limit))
                };
            }
            // `hide` and `show` are themselves the ends of what shows, unless nothing has yet.
            is_hidden = is_hidden && edit != Some(EditRecording::Show)
                || number == 0 && edit == Some(EditRecording::Hide);
            let is_early = is_before || is_hidden;
            is_hidden |= edit == Some(EditRecording::Hide);
            if let (Some(EditRecording::Pause(milliseconds)), false) = (edit, is_early) {
                elapsed += f64::from(milliseconds) / 1000.0;
            }
            visit(TimedEvent { time: (elapsed / speed * 1e6).round() / 1e6, is_early, event })?;
            self.advance_progress();
            if stop.is_some() {
                self.stops_early = true;
                break;
            }
        }
        Ok(())
    }

    fn advance_progress(&self) {
        if self.events > 0 && self.progress.length().is_none() && self.started.elapsed() > QUIET {
            self.progress.set_length(self.events);
            // Draws nothing unless stderr is a terminal.
            self.progress.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.progress.inc(1);
    }

    /// How long so many seconds of one pause take to play.
    pub fn played(&self, seconds: f64) -> f64 {
        self.timing.idle_limit.map_or(seconds, |limit| seconds.min(limit)) / self.timing.speed
    }

    pub fn has_input(&self) -> bool {
        self.has_input
    }

    pub fn header(&self) -> &CastHeader {
        self.reader.header()
    }

    pub fn terminal(&self) -> Terminal {
        self.reader.terminal()
    }

    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// A size that holds every screen of the clip.
    pub fn largest(&self) -> Size {
        self.largest
    }

    /// Whether the recording goes on after the clip.
    pub fn stops_early(&self) -> bool {
        self.stops_early
    }

    pub fn was_cut_off(&self) -> bool {
        self.reader.is_cut_off()
    }
}

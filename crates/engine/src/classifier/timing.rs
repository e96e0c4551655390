//! Every time that decides whether a program is done, in milliseconds.

pub type Millis = u64;

/// A few frames at 60 a second: an event loop that is about to draw has done so by then.
pub const FRAME: Millis = 50;
/// Longer than a step of common spinners (80 to 130 ms), so one that has started has moved.
pub const SPINNER_STEP: Millis = 150;
/// Covers the usual debounce and idle timers (up to 250 ms). Where the kernel will not say, this
/// much silence at something that looks like a question stands in for it.
pub const PAUSE: Millis = 300;
/// Covers what happens once a second: slow spinners, and the wait that tells the Escape key from
/// the start of a sequence. A longer timer more often takes a message away than brings one.
pub const SECOND: Millis = 1100;
/// Where nothing else can be known, silence this long ends a wait with a guess. After an
/// answer, a timer that is longer is taken for housekeeping.
pub const LONG_PAUSE: Millis = 3000;
/// Drawing that goes on for this long with no spinner or gauge may be a game or a log.
pub const ANIMATION: Millis = 5000;
/// The longest timer that is waited for. node sets one of 8 s to collect garbage.
pub const LONGEST_TIMER: Millis = 7500;
/// Lets a timer fire before the next look, and keeps the parts of one frame together.
pub const MARGIN: Millis = 10;

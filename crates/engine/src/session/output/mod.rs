//! The log of what a session's program has printed, and the ways of reading it as text.

mod bounded;
mod collector;
mod line_selection;
mod log;
mod search;
mod source;
mod spool;
mod storage;

pub use self::bounded::Output;
pub use self::collector::{Collected, OutputCollector, OutputForm};
pub use self::line_selection::LineSelector;
pub use self::log::{LogPoint, OutputLog};
pub use self::search::{OutputSearch, SearchResult};
pub use self::source::{OutputSource, OutputSpan, TextSink};
pub use self::spool::Spool;
pub use self::storage::off_the_workers;

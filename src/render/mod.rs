//! A screen in the forms that callers ask for.

mod cells;
mod highlights;
mod snapshot;

pub use self::cells::cells;
pub use self::highlights::highlights;
pub use self::snapshot::snapshot;

#![doc = include_str!("../README.md")]
#![warn(missing_docs)]

mod builder;
mod error;
mod locator;
mod results;
mod terminal;
mod test_case;

pub use self::builder::Builder;
pub use self::error::{Error, Result};
pub use self::locator::{Area, Locator};
pub use self::results::{Cell, Color, Match, Output, Screen, Status};
pub use self::terminal::Terminal;

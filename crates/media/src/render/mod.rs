//! A screen in the forms that callers ask for.

mod cells;
mod comparison;
mod diff;
mod emphasis;
mod frame;
mod highlights;
mod masks;
mod parsed_snapshot;
#[cfg(feature = "pictures")]
mod picture;
mod snapshot;
mod style_legend;
mod suggestion;

pub use self::cells::cells;
pub use self::comparison::Expected;
pub use self::diff::diff;
pub use self::emphasis::emphasis_change;
pub use self::frame::frame;
pub use self::highlights::highlights;
pub use self::masks::MaskSet;
#[cfg(feature = "pictures")]
pub use self::picture::{InstalledFonts, Margin, Painter, PictureStyle, SvgWriter, WindowStyle};
pub use self::snapshot::{Masks, snapshot};
pub use self::suggestion::suggestion;

//! The product has no library, so its modules are compiled here under the names that they have there.

pub mod checks;

#[path = "../../src/error.rs"]
pub mod error;
#[path = "../../src/protocol/mod.rs"]
pub mod protocol;
#[path = "../../src/term/mod.rs"]
pub mod term;

#[path = "../../src/cast"]
pub mod cast {
    mod reader;

    pub use self::reader::*;
}

#[path = "../../src/export"]
pub mod export {
    pub mod clip;
    pub mod playback;
    pub mod text;
}

#[path = "../../src/render"]
pub mod render {
    mod cells;
    mod frame;
    mod highlights;
    mod snapshot;

    pub use self::cells::*;
    pub use self::frame::*;
    pub use self::highlights::*;
    pub use self::snapshot::*;
}

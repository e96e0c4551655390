//! What each target does with its bytes. A panic is a find.

mod cast;
mod extract;
mod keys;
mod request;
mod terminal;

pub use self::cast::cast;
pub use self::extract::extract;
pub use self::keys::keys;
pub use self::request::request;
pub use self::terminal::terminal;

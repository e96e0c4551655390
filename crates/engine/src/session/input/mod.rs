//! Input on its way to the program.

mod delivery;
mod encode;
mod order;
mod payload;
mod question;
mod queue;
mod receipt;
mod recipient;
mod redaction;
mod route;
mod typing;
mod writer;

pub use self::payload::{Chunk, Payload};
pub use self::question::OpenQuestion;
pub use self::queue::{COMMAND_START, InputQueue, PROGRAM_START};
pub use self::receipt::{Destination, Receipt, SendStatus};
pub use self::recipient::Recipient;

//! Sessions, their shells, and whether their programs are done. Other code reaches them through the
//! client: in the [`daemon`], or in its own process as a [`LocalEngine`].

mod classifier;
pub mod daemon;
mod event_log;
mod local;
mod observer;
mod service;
mod session;
mod shell;

pub use self::local::LocalEngine;
pub use self::observer::KERNEL_EVIDENCE_VARIABLE;
pub use self::service::capacity::room_for_sessions;

//! How the caller of an input learns what became of it.

use std::sync::Arc;

use parking_lot::Mutex;
use shell_use_protocol::Error;

#[derive(Debug, Clone, Default)]
pub enum SendStatus {
    #[default]
    Waiting,
    /// It will be sent when the shell, or its command, is ready for it.
    Queued,
    Sent,
    Failed(Error),
}

/// The command records that an input has to do with.
#[derive(Debug, Clone, Copy, Default)]
pub struct Destination {
    /// The one that it opened, or that was open to read it.
    pub command: Option<u64>,
    /// That command was running already.
    pub is_answer: bool,
    /// The first that its keys can have started after that.
    pub next_command: u64,
}

#[derive(Default)]
struct ReceiptState {
    status: SendStatus,
    destination: Destination,
    note: Option<String>,
}

/// Shared by the queue and the caller.
#[derive(Clone, Default)]
pub struct Receipt(Arc<Mutex<ReceiptState>>);

impl Receipt {
    pub fn status(&self) -> SendStatus {
        self.0.lock().status.clone()
    }

    pub fn destination(&self) -> Destination {
        self.0.lock().destination
    }

    pub fn note(&self) -> Option<String> {
        self.0.lock().note.clone()
    }

    pub(super) fn is_queued(&self) -> bool {
        matches!(self.0.lock().status, SendStatus::Queued)
    }

    pub(super) fn has_caller(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    pub(super) fn set_status(&self, status: SendStatus) {
        self.0.lock().status = status;
    }

    pub(super) fn set_destination(&self, destination: Destination) {
        self.0.lock().destination = destination;
    }

    pub(super) fn set_note(&self, note: String) {
        self.0.lock().note = Some(note);
    }
}

//! One place to wait for a request's thread, for time and for cancellation.

use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use tokio_util::sync::{CancellationToken, WaitForCancellationFuture};

use super::Failure;
use super::dialect::Draft;
use super::fault::{Fault, Remedy};

pub enum Note {
    Text(String),
    Outcome(Box<Result<Draft, Fault>>),
    Cancelled,
}

#[derive(Clone)]
pub struct Post(Sender<Note>);

impl Post {
    pub fn text(&self, text: &str) {
        self.0.send(Note::Text(text.into())).ok();
    }

    /// Also if it panics, which would otherwise leave the inbox waiting for ever.
    pub fn outcome_of(&self, work: impl FnOnce() -> Result<Draft, Fault>) {
        let outcome = panic::catch_unwind(AssertUnwindSafe(work))
            .unwrap_or_else(|_| Err(Fault::new("the request's thread panicked", Remedy::None)));
        self.0.send(Note::Outcome(Box::new(outcome))).ok();
    }
}

impl Wake for Post {
    fn wake(self: Arc<Self>) {
        self.0.send(Note::Cancelled).ok();
    }
}

pub struct Inbox<'a> {
    post: Post,
    notes: Receiver<Note>,
    cancel: &'a CancellationToken,
    /// While this lives, cancellation posts a note.
    _watch: Pin<Box<WaitForCancellationFuture<'a>>>,
}

impl<'a> Inbox<'a> {
    pub fn new(cancel: &'a CancellationToken) -> Self {
        let (sender, notes) = mpsc::channel();
        let post = Post(sender);
        let waker = Waker::from(Arc::new(post.clone()));
        let mut watch = Box::pin(cancel.cancelled());
        if watch.as_mut().poll(&mut Context::from_waker(&waker)).is_ready() {
            waker.wake();
        }
        Self { post, notes, cancel, _watch: watch }
    }

    pub fn post(&self) -> Post {
        self.post.clone()
    }

    /// Cancellation comes before text that is still queued.
    pub fn next(&self) -> Note {
        self.notes.recv().ok().filter(|_| !self.cancel.is_cancelled()).unwrap_or(Note::Cancelled)
    }

    /// Between attempts, when the only note can be a cancellation.
    pub fn pause(&self, time: Duration) -> Result<(), Failure> {
        self.notes.recv_timeout(time).map_or(Ok(()), |_| Err(Failure::Cancelled))
    }
}

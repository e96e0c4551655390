//! Reads the next piece of a flood on another thread, while its session deals with the last one.
//!
//! The kernel hands a terminal's output over 4 KiB at a time, and each read waits for that.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use tokio::sync::{Notify, Semaphore};

const PIECE_BYTES: usize = 96 << 10;
/// A piece ends early after this long, or after this pause, so that no output is late.
const MAX_TIME: Duration = Duration::from_millis(2);
const MAX_PAUSE: Timespec = Timespec { tv_sec: 0, tv_nsec: 200_000 };

/// Further floods read for themselves, so that threads do not grow with the sessions.
static THREADS: Semaphore = Semaphore::const_new(2);

#[derive(Default)]
pub struct ReadAhead {
    /// Locked for as long as the thread reads.
    piece: Mutex<Vec<u8>>,
    is_taken: AtomicBool,
    ended: Notify,
}

impl ReadAhead {
    pub fn start(terminal: Arc<OwnedFd>) -> Option<Arc<Self>> {
        let (permit, shared) = (THREADS.try_acquire().ok()?, Arc::new(Self::default()));
        let reader = shared.clone();
        tokio::task::spawn_blocking(move || {
            reader.fill(&terminal);
            drop((permit, terminal));
            reader.ended.notify_one();
        });
        Some(shared)
    }

    fn fill(&self, terminal: &OwnedFd) {
        let (mut piece, start) = (self.piece.lock(), Instant::now());
        piece.reserve_exact(PIECE_BYTES);
        let has_more = || poll(&mut [PollFd::new(terminal, PollFlags::IN)], Some(&MAX_PAUSE));
        while piece.len() < PIECE_BYTES
            && start.elapsed() < MAX_TIME
            && !self.is_taken.load(Ordering::SeqCst)
        {
            match rustix::io::read(terminal, spare_capacity(&mut piece)) {
                Ok(1..) => {}
                Err(Errno::AGAIN) if has_more() == Ok(1) => {}
                // The session's own next read meets any error again.
                _ => break,
            }
        }
    }

    pub async fn ended(&self) {
        self.ended.notified().await;
    }

    /// What has been read so far. Nothing more is, once this has returned.
    pub fn take(&self) -> Vec<u8> {
        self.is_taken.store(true, Ordering::SeqCst);
        std::mem::take(&mut self.piece.lock())
    }
}

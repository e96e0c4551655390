//! Tells, by an event, when something may have been taken out of a folder.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

pub struct RemovalWatcher {
    events: AsyncFd<OwnedFd>,
    _folders: Vec<OwnedFd>,
}

impl RemovalWatcher {
    pub fn watch(folders: &[&Path]) -> io::Result<Self> {
        let (events, _folders) = subscribe(folders)?;
        Ok(Self { events: super::pty::watch(events, Interest::READABLE)?, _folders })
    }

    /// Ends when an entry has been deleted or replaced, or a folder has been moved.
    pub async fn next(&self) {
        if self.events.async_io(Interest::READABLE, take_events).await.is_err() {
            std::future::pending().await
        }
    }
}

/// Returns the source of events, and what must stay open for it.
#[cfg(target_os = "linux")]
fn subscribe(folders: &[&Path]) -> io::Result<(OwnedFd, Vec<OwnedFd>)> {
    use rustix::fs::inotify::{CreateFlags, WatchFlags, add_watch, init};
    let events = init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
    let moved = WatchFlags::MOVE_SELF | WatchFlags::MASK_ADD;
    for folder in folders {
        add_watch(&events, *folder, moved | WatchFlags::DELETE | WatchFlags::MOVE)?;
        for above in folder.ancestors().skip(1) {
            // One that this user cannot read, this user is unlikely to move.
            add_watch(&events, above, moved).ok();
        }
    }
    Ok((events, Vec::new()))
}

#[cfg(target_os = "linux")]
fn take_events(events: &OwnedFd) -> io::Result<()> {
    Ok(rustix::io::read(events, &mut [0; 4096]).map(drop)?)
}

#[cfg(target_os = "macos")]
fn subscribe(folders: &[&Path]) -> io::Result<(OwnedFd, Vec<OwnedFd>)> {
    use std::os::fd::AsRawFd;

    use rustix::event::kqueue::{Event, EventFilter, EventFlags, VnodeEvents, kevent, kqueue};
    let (events, mut open) = (kqueue()?, Vec::new());
    let moved = VnodeEvents::RENAME | VnodeEvents::DELETE;
    for folder in folders {
        // Each costs a descriptor, so of those above only the nearest is watched.
        for (path, flags) in folder.ancestors().zip([moved | VnodeEvents::WRITE, moved]) {
            let folder = OwnedFd::from(std::fs::File::open(path)?);
            let filter = EventFilter::Vnode { vnode: folder.as_raw_fd(), flags };
            let add = Event::new(filter, EventFlags::ADD | EventFlags::CLEAR, std::ptr::null_mut());
            let no_events: &mut [Event] = &mut [];
            // SAFETY: the folder's descriptor is kept for as long as the queue.
            unsafe { kevent(&events, &[add], no_events, None) }?;
            open.push(folder);
        }
    }
    Ok((events, open))
}

#[cfg(target_os = "macos")]
fn take_events(events: &OwnedFd) -> io::Result<()> {
    let (mut taken, at_once) = (Vec::with_capacity(8), Some(std::time::Duration::ZERO));
    let room = rustix::buffer::spare_capacity(&mut taken);
    // SAFETY: no descriptor is added.
    match unsafe { rustix::event::kqueue::kevent(events, &[], room, at_once) }? {
        0 => Err(io::ErrorKind::WouldBlock.into()),
        _ => Ok(()),
    }
}

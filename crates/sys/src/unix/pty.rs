//! A pseudo-terminal that needs a thread only during a flood.

use std::fs::File;
use std::io;
use std::io::{ErrorKind, PipeWriter};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use portable_pty::{PtySize, native_pty_system};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::termios::{self, InputModes, LocalModes, OptionalActions, OutputModes, Winsize};
use shell_use_protocol::{Launch, Signal};
use shell_use_term::Size;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::sync::oneshot;

use super::children::{self, Processes};
use super::read_ahead::ReadAhead;
use super::signals::signal_number;
use super::{counters, os};
use crate::{ExitStatus, LineDiscipline, ProcessSample, PtyEvent, Scope};

/// How often a read or a write is tried when the system cannot watch for the chance.
const RETRY_INTERVAL: Duration = Duration::from_millis(10);

pub struct Pty {
    master: Arc<OwnedFd>,
    /// None during a flood, which would wake the runtime for each read of the other thread.
    read_watch: Option<AsyncFd<Arc<OwnedFd>>>,
    read_ahead: Option<Arc<ReadAhead>>,
    /// A second descriptor, watched for room only while input waits for it. Linux would otherwise
    /// wake the daemon for each byte that a line editor reads.
    write_watch: Option<AsyncFd<OwnedFd>>,
    /// Kept open to see whether the program has read its input, and so that output outlives it.
    slave: File,
    leader: i32,
    exit: Option<oneshot::Receiver<ExitStatus>>,
    hung_up: bool,
    container: Option<os::ContainerTerminal>,
}

pub(super) fn discipline_of(terminal: impl AsFd) -> Option<LineDiscipline> {
    let settings = termios::tcgetattr(terminal).ok()?;
    let modes = settings.local_modes;
    Some(LineDiscipline {
        line_limit: modes.contains(LocalModes::ICANON).then_some(os::LINE_LIMIT),
        echo: modes.contains(LocalModes::ECHO),
        signal_keys: modes.contains(LocalModes::ISIG),
        flow_control: settings.input_modes.contains(InputModes::IXON),
        plain_output: settings.output_modes == OutputModes::OPOST | OutputModes::ONLCR,
    })
}

impl Pty {
    /// With `pipes`, the program's stdout and stderr go there instead of to the terminal.
    pub fn spawn(
        launch: &Launch,
        size: Size,
        id: &str,
        pipes: Option<[PipeWriter; 2]>,
    ) -> io::Result<(Self, Processes)> {
        let _turn = os::turn_to_start();
        let pair = native_pty_system().openpty(PtySize::default()).map_err(|_| openpty_error())?;
        let (fd, path) =
            pair.master.as_raw_fd().zip(pair.master.tty_name()).ok_or(ErrorKind::NotFound)?;
        // SAFETY: `pair` owns the descriptor and outlives the borrow.
        let master = unsafe { BorrowedFd::borrow_raw(fd) }.try_clone_to_owned()?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = File::from(rustix::fs::open(path, flags, Mode::empty())?);
        drop(pair);

        rustix::io::ioctl_fionbio(&master, true)?;
        termios::tcsetwinsize(&master, winsize(size))?;
        let mut settings = termios::tcgetattr(&slave)?;
        settings.input_modes |= InputModes::IUTF8;
        termios::tcsetattr(&slave, OptionalActions::Now, &settings)?;
        let master = Arc::new(master);
        let read_watch = Some(watch(master.clone(), Interest::READABLE)?);
        let (processes, exit) = children::spawn(launch, id, &slave, pipes)?;
        let (leader, exit) = (processes.leader, Some(exit));
        let is_in_podman = launch.container_engine().is_some_and(|it| it == "podman");
        let container = is_in_podman.then(|| os::ContainerTerminal::new(id));
        Ok((
            Self {
                master,
                read_watch,
                read_ahead: None,
                write_watch: None,
                slave,
                leader,
                exit,
                hung_up: false,
                container,
            },
            processes,
        ))
    }

    /// Waits until there may be output, room for input if `writing`, or the program has ended.
    pub async fn event(&mut self, writing: bool) -> PtyEvent {
        let new_watch = || watch(self.master.try_clone()?, Interest::WRITABLE);
        let existing = self.write_watch.take();
        self.write_watch = writing.then(|| existing.or_else(|| new_watch().ok())).flatten();
        if self.read_watch.is_none() && self.read_ahead.is_none() {
            self.read_watch = watch(self.master.clone(), Interest::READABLE).ok();
        }
        let readable = async {
            match (&self.read_ahead, &self.read_watch) {
                (Some(thread), _) => thread.ended().await,
                (None, Some(watch)) => drop(watch.readable().await),
                (None, None) => tokio::time::sleep(RETRY_INTERVAL).await,
            }
        };
        let writable = async {
            match &self.write_watch {
                Some(watch) => drop(watch.writable().await.map(|mut ready| ready.clear_ready())),
                None => tokio::time::sleep(RETRY_INTERVAL).await,
            }
        };
        let running = self.exit.is_some();
        tokio::select! {
            () = readable, if !self.hung_up => PtyEvent::Ready,
            () = writable, if writing && !self.hung_up => PtyEvent::Ready,
            Some(Ok(status)) = async { Some(self.exit.as_mut()?.await) }, if running => {
                self.exit = None;
                PtyEvent::Exited(status)
            }
            else => std::future::pending().await,
        }
    }

    /// For a flood. The next output is to be fetched with `take_read_ahead`, before any `read`.
    /// Returns whether `event` will tell when it is there.
    pub fn read_ahead(&mut self) -> bool {
        self.read_ahead = ReadAhead::start(self.master.clone());
        self.read_watch.take_if(|_| self.read_ahead.is_some());
        self.read_ahead.is_some()
    }

    pub fn take_read_ahead(&mut self) -> Vec<u8> {
        self.read_ahead.take().map(|thread| thread.take()).unwrap_or_default()
    }

    /// Returns 0 when there is no output now, whatever readiness tokio has recorded.
    pub fn read(&mut self, buffer: &mut [u8]) -> usize {
        let mut read = || io::Result::Ok(rustix::io::read(&self.master, &mut *buffer)?);
        let mut called = false;
        let result = self.read_watch.as_ref().map(|watch| {
            watch.try_io(Interest::READABLE, |_| {
                called = true;
                read()
            })
        });
        match result.filter(|_| called).unwrap_or_else(read) {
            Ok(count @ 1..) => return count,
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            _ => self.hung_up = true,
        }
        0
    }

    /// Returns 0 when there is no room now.
    pub fn write(&mut self, bytes: &[u8]) -> usize {
        rustix::io::write(&self.master, bytes).unwrap_or(0)
    }

    pub fn resize(&self, size: Size) -> io::Result<()> {
        Ok(termios::tcsetwinsize(&self.master, winsize(size))?)
    }

    pub fn discipline(&self) -> Option<LineDiscipline> {
        let inner = self.container.as_ref().and_then(|it| it.open());
        discipline_of(inner.as_ref().unwrap_or(&self.slave))
    }

    /// As after Ctrl+S. A terminal whose output has only piled up looks the same until that is read.
    pub fn is_output_paused(&self) -> bool {
        let mut slave = [PollFd::new(&self.slave, PollFlags::OUT)];
        poll(&mut slave, Some(&Timespec::default())) == Ok(0)
    }

    /// Makes Ctrl+C a signal again, if the terminal is otherwise set up for reading lines.
    pub fn enable_signal_keys(&self) {
        if let Ok(mut settings) = termios::tcgetattr(&self.slave)
            && settings.local_modes.contains(LocalModes::ICANON | LocalModes::ECHO)
            && !settings.local_modes.contains(LocalModes::ISIG)
        {
            settings.local_modes |= LocalModes::ISIG;
            termios::tcsetattr(&self.slave, OptionalActions::Now, &settings).ok();
        }
    }

    /// Undoes a Ctrl+S.
    pub fn resume_output(&self) {
        // Linux restarts only what was stopped in the same way.
        for action in [termios::Action::OOff, termios::Action::OOn] {
            termios::tcflow(&self.slave, action).ok();
        }
    }

    /// Whether input is there for the program to read.
    pub fn has_unread_input(&self) -> bool {
        let is_waiting_in = |terminal: &File| {
            // Linux hands input over in the background; a poll waits for that, FIONREAD does not.
            poll(&mut [PollFd::new(terminal, PollFlags::IN)], Some(&Timespec::default())).ok();
            rustix::io::ioctl_fionread(terminal).is_ok_and(|count| count > 0)
        };
        let inner = || self.container.as_ref().and_then(|it| it.open());
        is_waiting_in(&self.slave)
            || self.is_relaying()
            || inner().is_some_and(|it| is_waiting_in(&it))
    }

    fn is_relaying(&self) -> bool {
        self.container.as_ref().is_some_and(|it| {
            self.own_foreground().is_some_and(|client| it.is_relaying(client as i32))
        })
    }

    fn own_foreground(&self) -> Option<u32> {
        termios::tcgetpgrp(&self.master).ok().map(|group| group.as_raw_pid() as u32)
    }

    /// The leader of the foreground job.
    pub fn foreground(&self) -> Option<u32> {
        self.container.as_ref().and_then(|it| it.foreground()).or_else(|| self.own_foreground())
    }

    /// `None` where the kernel will not say.
    pub fn sample(&self, scope: Scope) -> Option<Vec<ProcessSample>> {
        let group = self.foreground()?;
        let sample = match self.container.as_ref().map(|it| it.init().zip(it.open())) {
            None if scope == Scope::Counters => counters::sample(self.leader, group as i32)?,
            None => os::sample(self.leader, group as i32, &self.slave, scope)?,
            Some(Some((init, terminal))) => os::sample(init, group as i32, &terminal, scope)?,
            Some(None) => return None,
        };
        Some(if self.foreground() == Some(group) && !self.is_relaying() {
            sample
        } else {
            Vec::new()
        })
    }

    /// Signals the foreground job, or else the process group `job`.
    pub fn signal(&mut self, signal: &Signal, job: Option<u32>) -> io::Result<()> {
        let unknown = || io::Error::new(ErrorKind::Unsupported, "this system has no such signal");
        let number = signal_number(signal).ok_or_else(unknown)?;
        let group = job.or(self.foreground()).ok_or(ErrorKind::NotFound)?;
        // SAFETY: killpg takes no pointer. rustix's has no real-time signals.
        let failed = unsafe { libc::killpg(group as i32, number) } != 0;
        if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
    }
}

/// portable-pty gives only a debug dump of errno, and Linux's ENOSPC reads as a full disk.
fn openpty_error() -> io::Error {
    let error = io::Error::last_os_error();
    io::Error::other(match error.raw_os_error() {
        Some(libc::ENOSPC | libc::ENXIO) => "no pseudo-terminal is left; close a session".into(),
        _ => format!("cannot open a pseudo-terminal: {error}"),
    })
}

pub(super) fn watch<F>(fd: F, interest: Interest) -> io::Result<AsyncFd<F>>
where
    F: AsRawFd + Into<Arc<OwnedFd>>,
{
    // SAFETY: an `OwnedFd`, shared or not, keeps its descriptor open, and the same, for as long as it lives.
    Ok(unsafe { AsyncFd::register_with_interest(fd, interest) }?)
}

fn winsize(size: Size) -> Winsize {
    let (ws_xpixel, ws_ypixel) = size.pixels();
    Winsize { ws_col: size.cols(), ws_row: size.rows(), ws_xpixel, ws_ypixel }
}

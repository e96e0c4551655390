//! ConPTY. Its pipes only block, so threads turn them into channels.

use std::os::windows::io::BorrowedHandle;
use std::sync::Arc;
use std::{io, thread};

use parking_lot::Mutex;
use portable_pty::{MasterPty, PtySize, PtySystem, native_pty_system};
use shell_use_protocol::{Launch, Signal};
use shell_use_term::Size;
use tokio::sync::{mpsc, oneshot};
use windows_sys::Win32::System::LibraryLoader::{
    LOAD_LIBRARY_SEARCH_DEFAULT_DIRS, SetDefaultDllDirectories,
};

use super::{Processes, command};
use crate::{ExitStatus, LineDiscipline, ProcessSample, PtyEvent, Scope};

const CHUNK_BYTES: usize = 4096;
const CHUNKS_IN_FLIGHT: usize = 16;

pub struct Pty {
    /// Taken, and so closed, when the program has ended.
    console: Arc<Mutex<Option<Box<dyn MasterPty + Send>>>>,
    output: mpsc::Receiver<Vec<u8>>,
    unread: Vec<u8>,
    input: mpsc::Sender<Vec<u8>>,
    exit: Option<oneshot::Receiver<ExitStatus>>,
    processes: Processes,
}

impl Pty {
    /// portable-pty attaches all three streams to the console, so `_pipes` stay empty.
    pub fn spawn(
        launch: &Launch,
        size: Size,
        id: &str,
        _pipes: Option<[io::PipeWriter; 2]>,
    ) -> io::Result<(Self, Processes)> {
        let command = command::build(launch, id)?;
        let pair = pty_system().openpty(pty_size(size)).map_err(io::Error::other)?;

        let mut reader = pair.master.try_clone_reader().map_err(io::Error::other)?;
        let (sender, output) = mpsc::channel(CHUNKS_IN_FLIGHT);
        thread::Builder::new().spawn(move || {
            let mut buffer = [0; CHUNK_BYTES];
            // Goes on after the session has gone: closing a console blocks until it is drained.
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                sender.blocking_send(buffer[..count].to_vec()).ok();
            }
        })?;
        let mut writer = pair.master.take_writer().map_err(io::Error::other)?;
        let (input, mut queued) = mpsc::channel::<Vec<u8>>(CHUNKS_IN_FLIGHT);
        thread::Builder::new().spawn(move || {
            while queued.blocking_recv().is_some_and(|bytes| writer.write_all(&bytes).is_ok()) {}
        })?;

        let mut child = pair.slave.spawn_command(command).map_err(command::spawn_error)?;
        drop(pair.slave);
        let handle = child.as_raw_handle().ok_or(io::ErrorKind::NotFound)?;
        // SAFETY: `child` owns the handle and outlives the borrow.
        let processes = Processes::in_new_job(unsafe { BorrowedHandle::borrow_raw(handle) })?;
        let console = Arc::new(Mutex::new(Some(pair.master)));
        let (sender, exit) = oneshot::channel();
        let closing = console.clone();
        thread::Builder::new().spawn(move || {
            // Signed, as PowerShell and cmd give a crash's code.
            let code = child.wait().map_or(-1, |status| status.exit_code().cast_signed().into());
            // Only closing the console flushes its last output and ends the reader.
            let console = closing.lock().take();
            drop(console);
            sender.send(ExitStatus { code, signal: None }).ok();
        })?;
        let (unread, exit) = (Vec::new(), Some(exit));
        Ok((Self { console, output, unread, input, exit, processes: processes.clone() }, processes))
    }

    /// Waits until there may be output, room for input if `writing`, or the program has ended.
    pub async fn event(&mut self, writing: bool) -> PtyEvent {
        if !self.unread.is_empty() {
            return PtyEvent::Ready;
        }
        tokio::select! {
            Ok(_) = self.input.reserve(), if writing => return PtyEvent::Ready,
            output = self.output.recv() => if let Some(bytes) = output {
                self.unread = bytes;
                return PtyEvent::Ready;
            }
        }
        let Some(exit) = &mut self.exit else { return std::future::pending().await };
        let status = exit.await.unwrap_or(ExitStatus { code: -1, signal: None });
        self.exit = None;
        PtyEvent::Exited(status)
    }

    /// A thread does so all the time.
    pub fn read_ahead(&mut self) -> bool {
        false
    }

    pub fn take_read_ahead(&mut self) -> Vec<u8> {
        Vec::new()
    }

    /// Returns 0 when there is no output now.
    pub fn read(&mut self, buffer: &mut [u8]) -> usize {
        if self.unread.is_empty() {
            self.unread = self.output.try_recv().unwrap_or_default();
        }
        let count = self.unread.len().min(buffer.len());
        buffer[..count].copy_from_slice(self.unread.drain(..count).as_slice());
        count
    }

    /// Returns 0 when there is no room now.
    pub fn write(&mut self, bytes: &[u8]) -> usize {
        let chunk = &bytes[..bytes.len().min(CHUNK_BYTES)];
        self.input.try_send(chunk.to_vec()).map_or(0, |()| chunk.len())
    }

    pub fn resize(&self, size: Size) -> io::Result<()> {
        let console = self.console.lock();
        console
            .as_ref()
            .map_or(Ok(()), |console| console.resize(pty_size(size)).map_err(io::Error::other))
    }

    /// The console's modes cannot be read from outside it.
    pub fn discipline(&self) -> Option<LineDiscipline> {
        None
    }

    pub fn has_unread_input(&self) -> bool {
        self.input.capacity() < self.input.max_capacity()
    }

    /// The console decides that by itself.
    pub fn enable_signal_keys(&self) {}

    /// ConPTY has no flow control.
    pub fn resume_output(&self) {}

    pub fn is_output_paused(&self) -> bool {
        false
    }

    pub fn foreground(&self) -> Option<u32> {
        None
    }

    pub fn sample(&self, scope: Scope) -> Option<Vec<ProcessSample>> {
        Some(vec![self.processes.sample().filter(|_| scope != Scope::Leader)?])
    }

    /// There are no signals: INT is Ctrl+C, and those that end a program end the session's processes.
    pub fn signal(&mut self, signal: &Signal, _job: Option<u32>) -> io::Result<()> {
        match signal.name() {
            "INT" if self.write(b"\x03") == 0 => return Err(io::ErrorKind::WouldBlock.into()),
            "INT" => {}
            "TERM" | "KILL" | "QUIT" | "HUP" => self.processes.kill_all(),
            _ => {
                let message = "Windows has only INT, TERM, KILL, QUIT and HUP";
                return Err(io::Error::new(io::ErrorKind::Unsupported, message));
            }
        }
        Ok(())
    }
}

/// portable-pty loads any conpty.dll that it finds, even in the current directory or on PATH.
/// This leaves it one that was put beside the binary, or else the system's console.
pub fn pty_system() -> Box<dyn PtySystem + Send> {
    // SAFETY: the call takes no pointer.
    unsafe { SetDefaultDllDirectories(LOAD_LIBRARY_SEARCH_DEFAULT_DIRS) };
    native_pty_system()
}

fn pty_size(size: Size) -> PtySize {
    let (pixel_width, pixel_height) = size.pixels();
    PtySize { cols: size.cols(), rows: size.rows(), pixel_width, pixel_height }
}

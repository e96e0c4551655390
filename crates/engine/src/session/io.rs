//! All that a session asks of the system. A simulation puts its own in this place.
//!
//! These are calls and not effects, since each answer holds only for an instant: whether a key may be
//! written depends on the terminal's mode just then, and the next step on how much was taken.

use std::ffi::OsString;
use std::io;
use std::pin::Pin;
use std::sync::Arc;

use shell_use_protocol::{Result, Signal};
use shell_use_sys::{self as sys, LineDiscipline, ProcessSample, Pty, PtyEvent, Scope};
use shell_use_term::Size;

use crate::shell::{LineFile, LoadOrder, SessionFiles};

pub type NextEvent<'a> = Pin<Box<dyn Future<Output = PtyEvent> + Send + 'a>>;

/// [`Pty`] and `shell_use_sys` describe the methods that have the same names.
pub trait SessionIo: Send {
    /// Only the task waits and reads.
    fn event(&mut self, wants_to_write: bool) -> NextEvent<'_>;
    fn read(&mut self, buffer: &mut [u8]) -> usize;
    fn read_ahead(&mut self) -> bool;
    fn take_read_ahead(&mut self) -> Vec<u8>;

    fn write(&mut self, bytes: &[u8]) -> usize;
    fn resize(&self, size: Size) -> io::Result<()>;
    fn signal(&mut self, signal: &Signal, job: Option<u32>) -> io::Result<()>;
    fn enable_signal_keys(&self);
    fn resume_output(&self);
    fn is_output_paused(&self) -> bool;

    fn discipline(&self) -> Option<LineDiscipline>;
    fn has_unread_input(&self) -> bool;
    fn foreground(&self) -> Option<u32>;
    fn sample(&self, scope: Scope) -> Option<Vec<ProcessSample>>;

    fn command_line(&self, pid: u32) -> Vec<String>;
    fn environment(&self, pid: u32) -> Vec<(OsString, OsString)>;
    fn last_child(&self, pid: u32) -> Option<u32>;
    fn stopped_job(&self, shell: u32) -> Option<u32>;
    fn running_jobs(&self, shell: u32) -> Vec<u32>;
    fn stdin_is_terminal(&self, pid: u32) -> bool;

    /// Puts an order where the shell's script looks for one.
    fn offer_order(&mut self, order: &LoadOrder) -> Result<()>;
    fn withdraw_order(&mut self);
    /// A script that finds no file asks for its order through the terminal.
    fn remove_order_file(&mut self);
    fn has_order_file(&self) -> bool;
    fn take_variables(&self) -> Option<String>;
}

pub struct SystemIo {
    pty: Pty,
    files: Arc<SessionFiles>,
    order_file: Option<LineFile>,
}

impl SystemIo {
    pub fn new(pty: Pty, files: Arc<SessionFiles>) -> Self {
        Self { pty, files, order_file: None }
    }
}

impl SessionIo for SystemIo {
    fn event(&mut self, wants_to_write: bool) -> NextEvent<'_> {
        Box::pin(self.pty.event(wants_to_write))
    }

    fn read(&mut self, buffer: &mut [u8]) -> usize {
        self.pty.read(buffer)
    }

    fn read_ahead(&mut self) -> bool {
        self.pty.read_ahead()
    }

    fn take_read_ahead(&mut self) -> Vec<u8> {
        self.pty.take_read_ahead()
    }

    fn write(&mut self, bytes: &[u8]) -> usize {
        self.pty.write(bytes)
    }

    fn resize(&self, size: Size) -> io::Result<()> {
        self.pty.resize(size)
    }

    fn signal(&mut self, signal: &Signal, job: Option<u32>) -> io::Result<()> {
        self.pty.signal(signal, job)
    }

    fn enable_signal_keys(&self) {
        self.pty.enable_signal_keys();
    }

    fn resume_output(&self) {
        self.pty.resume_output();
    }

    fn is_output_paused(&self) -> bool {
        self.pty.is_output_paused()
    }

    fn discipline(&self) -> Option<LineDiscipline> {
        self.pty.discipline()
    }

    fn has_unread_input(&self) -> bool {
        self.pty.has_unread_input()
    }

    fn foreground(&self) -> Option<u32> {
        self.pty.foreground()
    }

    fn sample(&self, scope: Scope) -> Option<Vec<ProcessSample>> {
        self.pty.sample(scope)
    }

    fn command_line(&self, pid: u32) -> Vec<String> {
        sys::command_line(pid)
    }

    fn environment(&self, pid: u32) -> Vec<(OsString, OsString)> {
        sys::environment(pid)
    }

    fn last_child(&self, pid: u32) -> Option<u32> {
        sys::last_child(pid)
    }

    fn stopped_job(&self, shell: u32) -> Option<u32> {
        sys::stopped_job(shell)
    }

    fn running_jobs(&self, shell: u32) -> Vec<u32> {
        sys::running_jobs(shell)
    }

    fn stdin_is_terminal(&self, pid: u32) -> bool {
        sys::stdin_is_terminal(pid)
    }

    fn offer_order(&mut self, order: &LoadOrder) -> Result<()> {
        let existing = self.order_file.take().filter(LineFile::exists);
        let mut file = existing.map_or_else(|| self.files.open_line_file(), Ok)?;
        file.offer(order).inspect_err(|_| file.remove())?;
        self.order_file = Some(file);
        Ok(())
    }

    fn withdraw_order(&mut self) {
        if let Some(file) = &mut self.order_file {
            file.withdraw();
        }
    }

    fn remove_order_file(&mut self) {
        if let Some(file) = self.order_file.take() {
            file.remove();
        }
    }

    fn has_order_file(&self) -> bool {
        self.order_file.as_ref().is_some_and(LineFile::exists)
    }

    fn take_variables(&self) -> Option<String> {
        self.files.take_variables()
    }
}

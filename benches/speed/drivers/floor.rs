//! What no tool can beat: `/bin/true` for a call, and a bare PTY whose output is thrown away.

use std::collections::HashMap;
use std::io::{Read, Write};

use anyhow::{Context, Result, ensure};
use portable_pty::{Child, CommandBuilder, PtySize, native_pty_system};

use super::{Driver, Home, Tool, with_status};

struct Program {
    child: Box<dyn Child + Send + Sync>,
    output: Box<dyn Read + Send>,
    input: Box<dyn Write + Send>,
}

impl Drop for Program {
    fn drop(&mut self) {
        // It is always a shell, for which this is the end of input.
        self.input.write_all(b"\x04").ok();
        self.child.wait().ok();
    }
}

pub struct Floor {
    programs: HashMap<String, Program>,
    home: Home,
    commands: u64,
}

impl Floor {
    pub fn start() -> Result<Self> {
        Ok(Self { programs: HashMap::new(), home: Home::new()?, commands: 0 })
    }

    fn program(&mut self, session: &str) -> Result<&mut Program> {
        self.programs.get_mut(session).context("no such session")
    }
}

impl Driver for Floor {
    fn tool(&self) -> Tool {
        Tool::Floor
    }

    fn home(&self) -> &Home {
        &self.home
    }

    fn pid(&mut self) -> Result<u32> {
        Ok(std::process::id())
    }

    fn run(&mut self, session: &str, argv: &[&str]) -> Result<()> {
        let pty = native_pty_system().openpty(PtySize { rows: 30, ..PtySize::default() })?;
        let mut command = CommandBuilder::from_argv(argv.iter().map(Into::into).collect());
        command.env_clear();
        command.env("TERM", "xterm-256color");
        self.home.variables().into_iter().for_each(|(name, value)| command.env(name, value));
        let child = pty.slave.spawn_command(command)?;
        let (output, input) = (pty.master.try_clone_reader()?, pty.master.take_writer()?);
        self.programs.insert(session.into(), Program { child, output, input });
        Ok(())
    }

    fn close(&mut self, session: &str) -> Result<()> {
        self.programs.remove(session).map(drop).context("no such session")
    }

    fn text(&mut self, _session: &str) -> Result<String> {
        self.home.call("/bin/true", &[])
    }

    fn wait_text(&mut self, session: &str, text: &str) -> Result<()> {
        let (output, finder) =
            (&mut self.program(session)?.output, memchr::memmem::Finder::new(text));
        // The end of each read is kept at the front, for a match that two reads share.
        let mut buffer = vec![0; 64 << 10];
        loop {
            let count = output.read(&mut buffer[text.len()..])?;
            ensure!(count > 0, "the program has ended");
            if finder.find(&buffer[..text.len() + count]).is_some() {
                return Ok(());
            }
            buffer.copy_within(count..count + text.len(), 0);
        }
    }

    fn exec(&mut self, session: &str, command: &str) -> Result<()> {
        self.exec_repeatedly(session, command, 1)
    }

    fn exec_repeatedly(&mut self, session: &str, command: &str, count: usize) -> Result<()> {
        self.text(session)?;
        (0..count).try_for_each(|_| {
            let (line, success) = with_status(command, &mut self.commands);
            self.program(session)?.input.write_all(format!("{line}\r").as_bytes())?;
            self.wait_text(session, &success)
        })
    }
}

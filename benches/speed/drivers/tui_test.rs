//! tui-test, a library: its sessions live in a Python process that takes a line for each step.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use anyhow::{Context, Result};
use serde_json::json;

use super::{Driver, Home, Tool};

pub struct TuiTest {
    home: Home,
    python: Child,
    replies: BufReader<ChildStdout>,
}

impl TuiTest {
    pub fn start() -> Result<Self> {
        let home = Home::new()?;
        let mut command = home.command("python3")?;
        command.args(["-c", include_str!("tui_test_steps.py")]);
        let mut python = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let replies = BufReader::new(python.stdout.take().context("no output")?);
        Ok(Self { home, python, replies })
    }

    fn step(&mut self, session: &str, step: &str, args: &[&str]) -> Result<String> {
        let request = format!("{}\n", json!([session, step, args]));
        self.python.stdin.as_mut().context("no input")?.write_all(request.as_bytes())?;
        let mut reply = String::new();
        self.replies.read_line(&mut reply)?;
        serde_json::from_str(&reply).with_context(|| format!("{step} failed"))
    }
}

impl Driver for TuiTest {
    fn tool(&self) -> Tool {
        Tool::TuiTest
    }

    fn home(&self) -> &Home {
        &self.home
    }

    fn pid(&mut self) -> Result<u32> {
        Ok(self.python.id())
    }

    fn open(&mut self, session: &str) -> Result<()> {
        self.step(session, "open", &[]).map(drop)
    }

    fn run(&mut self, session: &str, argv: &[&str]) -> Result<()> {
        self.step(session, "run", argv).map(drop)
    }

    fn close(&mut self, session: &str) -> Result<()> {
        self.step(session, "close", &[]).map(drop)
    }

    fn text(&mut self, session: &str) -> Result<String> {
        self.step(session, "text", &[])
    }

    fn wait_text(&mut self, session: &str, text: &str) -> Result<()> {
        self.step(session, "wait_text", &[text]).map(drop)
    }

    fn exec(&mut self, session: &str, command: &str) -> Result<()> {
        self.step(session, "exec", &[command]).map(drop)
    }

    fn press_and_settle(&mut self, session: &str, key: &str) -> Result<String> {
        self.step(session, "press_and_settle", &[key])
    }
}

impl Drop for TuiTest {
    fn drop(&mut self) {
        // This closes its input, at which it closes its sessions.
        self.python.wait().ok();
    }
}

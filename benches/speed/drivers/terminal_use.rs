//! terminal-use, whose program is `tu`.

use anyhow::Result;

use super::{Driver, Home, SCROLLBACK, TIMEOUT_MS, Tool, with_status};

/// What ours and tui-test call idle.
const STABLE_MS: &str = "250";

pub struct TerminalUse {
    home: Home,
    commands: u64,
}

impl TerminalUse {
    pub fn start() -> Result<Self> {
        Ok(Self { home: Home::new()?, commands: 0 })
    }

    fn on(&self, session: &str, verb: &str, args: &[&str]) -> Result<String> {
        self.home.call("tu", &[&[verb, "--name", session], args].concat())
    }
}

impl Driver for TerminalUse {
    fn tool(&self) -> Tool {
        Tool::TerminalUse
    }

    fn home(&self) -> &Home {
        &self.home
    }

    fn pid(&mut self) -> Result<u32> {
        Ok(std::fs::read_to_string(self.home.path("tu.pid"))?.trim().parse()?)
    }

    fn run(&mut self, session: &str, argv: &[&str]) -> Result<()> {
        let options = ["--size", "80x30", "--scrollback", SCROLLBACK, "--"];
        self.on(session, "run", &[&options, argv].concat()).map(drop)
    }

    fn close(&mut self, session: &str) -> Result<()> {
        self.on(session, "kill", &[]).map(drop)
    }

    fn text(&mut self, session: &str) -> Result<String> {
        self.on(session, "screenshot", &[])
    }

    fn wait_text(&mut self, session: &str, text: &str) -> Result<()> {
        self.on(session, "wait", &["--text", text, "--timeout", TIMEOUT_MS]).map(drop)
    }

    fn exec(&mut self, session: &str, command: &str) -> Result<()> {
        let (line, success) = with_status(command, &mut self.commands);
        self.on(session, "type", &[&format!("{line}\r")])?;
        self.wait_text(session, &success)
    }

    fn press_and_settle(&mut self, session: &str, key: &str) -> Result<String> {
        self.on(session, "press", &[key])?;
        self.on(session, "wait", &["--stable", STABLE_MS])?;
        self.text(session)
    }
}

impl Drop for TerminalUse {
    fn drop(&mut self) {
        self.home.call("tu", &["daemon", "stop"]).ok();
    }
}

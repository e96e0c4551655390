//! tmux, with no status line.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::{Driver, Home, SCROLLBACK, Tool, with_status};

const HANG_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Tmux {
    home: Home,
    commands: u64,
}

impl Tmux {
    pub fn start() -> Result<Self> {
        let home = Home::new()?;
        let settings = format!("set -g status off\nset -g history-limit {SCROLLBACK}\n");
        std::fs::write(home.path(".tmux.conf"), settings)?;
        Ok(Self { home, commands: 0 })
    }

    fn call(&self, args: &[&str]) -> Result<String> {
        self.home.call("tmux", args)
    }
}

/// Without the `=`, a name also matches those that start with it.
fn target(session: &str) -> String {
    format!("={session}:")
}

impl Driver for Tmux {
    fn tool(&self) -> Tool {
        Tool::Tmux
    }

    fn home(&self) -> &Home {
        &self.home
    }

    fn pid(&mut self) -> Result<u32> {
        Ok(self.call(&["display-message", "-p", "#{pid}"])?.trim().parse()?)
    }

    fn run(&mut self, session: &str, argv: &[&str]) -> Result<()> {
        self.call(&[&["new-session", "-d", "-s", session, "-x", "80", "-y", "30"], argv].concat())
            .map(drop)
    }

    fn close(&mut self, session: &str) -> Result<()> {
        self.call(&["kill-session", "-t", &target(session)]).map(drop)
    }

    fn text(&mut self, session: &str) -> Result<String> {
        self.call(&["capture-pane", "-p", "-t", &target(session)])
    }

    /// tmux has no such wait, so this looks again and again, with no pause.
    fn wait_text(&mut self, session: &str, text: &str) -> Result<()> {
        let started = Instant::now();
        while !self.text(session)?.contains(text) {
            ensure!(started.elapsed() < HANG_TIMEOUT, "{text:?} never showed");
        }
        Ok(())
    }

    fn exec(&mut self, session: &str, command: &str) -> Result<()> {
        let (line, success) = with_status(command, &mut self.commands);
        let line = format!("{line}; tmux wait-for -S done");
        self.call(&["send-keys", "-t", &target(session), &line, "Enter"])?;
        self.call(&["wait-for", "done"])?;
        self.wait_text(session, &success)
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        self.call(&["kill-server"]).ok();
    }
}

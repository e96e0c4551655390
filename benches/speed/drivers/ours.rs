//! shell-use, with recording on as always.

use std::env;

use anyhow::{Context, Result};
use serde_json::Value;

use super::{Driver, Home, TIMEOUT_MS, Tool};

/// Names another build to measure.
const BINARY_VARIABLE: &str = "SHELL_USE_BENCH_BINARY";
/// Names the `dist` build, to measure that beside the other.
pub const DIST_VARIABLE: &str = "SHELL_USE_BENCH_DIST";
/// Names a checkout of the last release, in which `cargo build --release` has run.
pub const LAST_RELEASE_VARIABLE: &str = "SHELL_USE_BENCH_LAST_RELEASE";

pub struct Ours {
    build: Tool,
    home: Home,
    pub binary: String,
    /// Where the libraries of this build are.
    pub checkout: String,
}

impl Ours {
    pub fn start() -> Result<Self> {
        Self::of_build(Tool::Ours)
    }

    pub fn of_build(build: Tool) -> Result<Self> {
        let own = |variable| {
            let binary = env::var(variable).unwrap_or(env!("CARGO_BIN_EXE_shell-use").into());
            (binary, env!("CARGO_MANIFEST_DIR").into())
        };
        let (binary, checkout) = match build {
            Tool::LastRelease => {
                let checkout = env::var(LAST_RELEASE_VARIABLE)?;
                (format!("{checkout}/target/release/shell-use"), checkout)
            }
            Tool::Dist => own(DIST_VARIABLE),
            _ => own(BINARY_VARIABLE),
        };
        Ok(Self { build, home: Home::new()?, binary, checkout })
    }

    pub fn call(&self, args: &[&str]) -> Result<String> {
        self.home.call(&self.binary, args)
    }

    pub fn on(&self, session: &str, args: &[&str]) -> Result<String> {
        self.call(&[&["--session", session], args].concat())
    }
}

impl Driver for Ours {
    fn tool(&self) -> Tool {
        self.build
    }

    fn home(&self) -> &Home {
        &self.home
    }

    fn pid(&mut self) -> Result<u32> {
        let status: Value = serde_json::from_str(&self.call(&["daemon", "status"])?)?;
        Ok(status["pid"].as_u64().context("no pid")? as u32)
    }

    fn open(&mut self, session: &str) -> Result<()> {
        self.on(session, &["open", "--shell", "bash", "--no-rc", "--wait-ready"]).map(drop)
    }

    fn run(&mut self, session: &str, argv: &[&str]) -> Result<()> {
        self.on(session, &[&["run"], argv].concat()).map(drop)
    }

    fn close(&mut self, session: &str) -> Result<()> {
        self.on(session, &["close"]).map(drop)
    }

    fn text(&mut self, session: &str) -> Result<String> {
        self.on(session, &["text"])
    }

    fn wait_text(&mut self, session: &str, text: &str) -> Result<()> {
        self.on(session, &["wait", "text", text]).map(drop)
    }

    fn exec(&mut self, session: &str, command: &str) -> Result<()> {
        // No peer gives back more than a screen.
        let options = ["--timeout", TIMEOUT_MS, "--max-output", "16384"];
        self.on(session, &[&["exec"], &options[..], &[command]].concat()).map(drop)
    }

    fn exec_repeatedly(&mut self, session: &str, command: &str, count: usize) -> Result<()> {
        std::fs::write(self.home.path("steps.su"), format!("exec '{command}'\n").repeat(count))?;
        self.on(session, &["batch", "steps.su"]).map(drop)
    }

    fn press_and_settle(&mut self, session: &str, key: &str) -> Result<String> {
        self.on(session, &["press", "--wait", key])
    }
}

impl Drop for Ours {
    fn drop(&mut self) {
        self.call(&["daemon", "stop", "--all"]).ok();
    }
}

//! The tools under test, behind one interface. Each takes the quickest way that its manual gives.

mod floor;
mod home;
mod ours;
mod terminal_use;
mod tmux;
mod tui_test;

use anyhow::{Result, bail};

pub use self::home::Home;
pub use self::ours::Ours;

const BASH: [&str; 3] = ["bash", "--noprofile", "--norc"];
/// How bash's own prompt starts.
const PROMPT: &str = "bash-";
/// As much as ours keeps.
const SCROLLBACK: &str = "10000";
const TIMEOUT_MS: &str = "300000";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tool {
    Ours,
    /// Ours as published releases are built.
    Dist,
    LastRelease,
    Tmux,
    TerminalUse,
    TuiTest,
    Floor,
}

impl Tool {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ours => "shell-use",
            Self::Dist => "`dist` build",
            Self::LastRelease => "Last release",
            Self::Tmux => "tmux",
            Self::TerminalUse => "terminal-use",
            Self::TuiTest => "tui-test",
            Self::Floor => "Floor",
        }
    }

    pub fn is_ours(self) -> bool {
        matches!(self, Self::Ours | Self::Dist | Self::LastRelease)
    }

    pub fn is_peer(self) -> bool {
        !self.is_ours() && self != Self::Floor
    }

    pub fn start(self) -> Result<Box<dyn Driver>> {
        Ok(match self {
            Self::Ours | Self::Dist | Self::LastRelease => Box::new(Ours::of_build(self)?),
            Self::Tmux => Box::new(tmux::Tmux::start()?),
            Self::TerminalUse => Box::new(terminal_use::TerminalUse::start()?),
            Self::TuiTest => Box::new(tui_test::TuiTest::start()?),
            Self::Floor => Box::new(floor::Floor::start()?),
        })
    }
}

/// Prints each peer's version, or that it is skipped.
pub fn present() -> Result<Vec<Tool>> {
    let home = Home::new()?;
    let version = "import importlib.metadata as m; print('tui-test', m.version('tui-test'))";
    let mut tools = vec![Tool::Ours];
    tools.extend(std::env::var_os(ours::DIST_VARIABLE).map(|_| Tool::Dist));
    tools.extend(std::env::var_os(ours::LAST_RELEASE_VARIABLE).map(|_| Tool::LastRelease));
    for (tool, program, args) in [
        (Tool::Tmux, "tmux", &["-V"][..]),
        (Tool::TerminalUse, "tu", &["--version"]),
        (Tool::TuiTest, "python3", &["-c", version]),
    ] {
        match home.call(program, args) {
            Ok(version) => {
                print!("{version}");
                tools.push(tool);
            }
            Err(_) => println!("{} is absent, and skipped", tool.name()),
        }
    }
    tools.push(Tool::Floor);
    Ok(tools)
}

/// Sessions are 80x30. Dropping a driver ends its daemon and sessions.
pub trait Driver {
    fn tool(&self) -> Tool;
    fn home(&self) -> &Home;
    /// Of the process that holds the sessions.
    fn pid(&mut self) -> Result<u32>;
    fn run(&mut self, session: &str, argv: &[&str]) -> Result<()>;
    fn close(&mut self, session: &str) -> Result<()>;
    fn text(&mut self, session: &str) -> Result<String>;
    fn wait_text(&mut self, session: &str, text: &str) -> Result<()>;
    /// Runs a command, and fails unless it has learnt that the exit code is 0.
    fn exec(&mut self, session: &str, command: &str) -> Result<()>;

    /// The same `count` times, in a script if the tool has scripts.
    fn exec_repeatedly(&mut self, session: &str, command: &str, count: usize) -> Result<()> {
        (0..count).try_for_each(|_| self.exec(session, command))
    }

    /// Starts bash with no rc file, and waits for its prompt.
    fn open(&mut self, session: &str) -> Result<()> {
        self.run(session, &BASH)?;
        self.wait_text(session, PROMPT)
    }

    /// Returns the screen once the program has finished drawing.
    fn press_and_settle(&mut self, _session: &str, _key: &str) -> Result<String> {
        bail!("it cannot wait for that")
    }
}

/// For a tool that does not track commands: a line that prints the exit code, and what it prints
/// on success.
fn with_status(command: &str, count: &mut u64) -> (String, String) {
    *count += 1;
    (format!("{command}; echo status{count}=$?"), format!("status{count}=0"))
}

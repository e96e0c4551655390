//! What keeps a shell that is loading its rc files from reaching a tracked prompt.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use shell_use_protocol::{OpenSession, Program, Shell, millis, quote};
use shell_use_support::paths::Home;

use super::commands::Phase;
use super::status::Readiness;
use crate::classifier::timing::SPINNER_STEP;
use crate::classifier::{Activity, Policy, Verdict};
use crate::shell::{Foreground, base_name};

pub enum FirstPrompt {
    Shown,
    /// With the reason, if it is known.
    Missing(Option<String>),
    Replaced(OtherShell),
}

/// A shell that the rc files have started, and that our script could track.
pub struct OtherShell {
    pub shell: Shell,
    /// If it was named by its path.
    executable: Option<PathBuf>,
    /// With what the rc files had exported, where the system tells.
    env: Vec<(OsString, OsString)>,
}

impl OtherShell {
    /// Makes a request open this shell. Returns its executable, if that is not the one on `PATH`.
    pub fn take_over(self, open: &mut OpenSession, home: &Home) -> Option<PathBuf> {
        if let Program::Shell(shell, _) = &mut open.program {
            *shell = self.shell;
        }
        let cwd = self.env.iter().find(|(name, cwd)| name == "PWD" && Path::new(cwd).is_dir());
        cwd.into_iter().for_each(|(_, cwd)| open.environment.cwd = cwd.clone());
        if !self.env.is_empty() {
            // Those files go with the first shell's session.
            let is_users =
                |(_, value): &(_, OsString)| !Path::new(value).starts_with(home.scratch());
            open.environment.env = self.env.into_iter().filter(is_users).collect();
        }
        self.executable
    }
}

pub struct StartupObstacle {
    pub message: String,
    pub is_question: bool,
    pub other_shell: Option<OtherShell>,
}

impl StartupObstacle {
    fn untracked(cause: &str, other_shell: Option<OtherShell>) -> Self {
        let message = format!(
            "{cause}, so commands cannot be tracked; use `open --no-rc` to skip the rc files"
        );
        Self { message, is_question: false, other_shell }
    }
}

impl Readiness<'_> {
    pub fn startup_obstacle(&self) -> Option<StartupObstacle> {
        if let Some(problem) = self.commands.problem() {
            return Some(StartupObstacle::untracked(problem, None));
        }
        if !self.is_in_rc_files() || !self.timer.is_silent_for(millis(SPINNER_STEP)) {
            return None;
        }
        let (leader, activity) = (self.process.pid(), self.process.activity()?);
        let pid = match activity {
            Activity::Busy | Activity::Stopped => return None,
            Activity::Reading(reader) => reader.pid,
            // tmux's client waits, and its server reads the terminal.
            Activity::Asleep if self.process.is_raw() => {
                self.process.io().last_child(leader).unwrap_or(leader)
            }
            Activity::Asleep => leader,
            // A relay, which shares the shell's process group while job control is still off.
            Activity::Unknown => match self.process.current_activity() {
                Activity::Reading(reader) => reader.pid,
                _ => self.process.io().foreground().unwrap_or(leader),
            },
        };
        let argv = self.process.io().command_line(pid);
        if let Some(program) = argv.first().filter(|_| !self.process.is_tracked_shell(pid)) {
            let kind = Foreground::of(&argv);
            let name = match &kind {
                Foreground::InteractiveShell(name) => name,
                _ => base_name(program),
            };
            let is_shell = matches!(kind, Foreground::InteractiveShell(_));
            if is_shell || pid == leader || self.process.is_relay(pid) {
                let shell = Shell::named(name).filter(|_| is_shell);
                let path = argv.iter().find(|word| base_name(word) == name).map(PathBuf::from);
                let other = shell.map(|shell| OtherShell {
                    shell,
                    executable: path.filter(|path| path.is_absolute()),
                    env: self.process.io().environment(pid),
                });
                return Some(StartupObstacle::untracked(
                    &format!("the shell's rc files start {name}"),
                    other,
                ));
            }
        }
        self.verdict(&Policy::PROMPT).filter(Verdict::is_waiting)?;
        if self.process.is_tracked_shell(pid) && self.terminal.modes().bracketed_paste {
            let cause = "the shell is reading a line at a prompt that shell-use does not \
                recognise: its rc files run `vared` or `read -e`, or one of their hooks \
                fails and changes the prompt";
            return Some(StartupObstacle::untracked(cause, None));
        }
        let answer = if self.process.is_raw() { "press" } else { "submit" };
        let prompt = quote(&self.terminal.prompt_line());
        let message = format!(
            "the shell's rc files wait for input at {prompt}; answer with `{answer} --wait`, or use `open --no-rc`"
        );
        Some(StartupObstacle { message, is_question: true, other_shell: None })
    }

    fn is_in_rc_files(&self) -> bool {
        self.process.is_starting_shell() && self.commands.phase() == Phase::Starting
    }

    /// Whether the shell itself reads without line editing, as for `read -k 1`.
    pub fn rc_file_reads_a_key(&self) -> bool {
        let Some(Activity::Reading(reader)) = self.process.activity() else { return false };
        self.is_in_rc_files()
            && self.process.is_raw()
            && !self.terminal.modes().bracketed_paste
            && self.process.is_tracked_shell(reader.pid)
    }
}

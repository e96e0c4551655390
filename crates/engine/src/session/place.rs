//! Keeps input from running anywhere but in the shell and the directory that it was meant for.
//!
//! When ssh drops, or a nested shell is killed, the shell around it shows its prompt and would run
//! whatever comes next. So input is refused until a caller has collected that end.

use std::time::Duration;

use regex::regex;
use shell_use_protocol::{Code, Error, Result, quote};
use tokio::time::Instant;

use super::commands::{ShellEnd, Tracker};
use super::process::Process;
use super::terminal::SessionTerminal;
use crate::classifier::Activity;
use crate::shell::{Foreground, hosts_a_shell};

/// A shell that ends this soon after it was told to has ended because of that.
const EXIT_TIME: Duration = Duration::from_secs(10);
/// One that ends this soon has done so whatever its status, which `exit` takes from the last command.
const PROMPT_EXIT_TIME: Duration = Duration::from_secs(1);
/// ssh's own failure, and death by HUP, ABRT, KILL, SEGV or TERM.
const DROPPED_CODES: [i64; 6] = [255, 129, 134, 137, 139, 143];
/// Ctrl+D, and what starts the keys that detach from tmux, screen, a container and telnet.
const LEAVING_KEYS: [char; 5] = ['\x04', '\x02', '\x01', '\x10', '\x1d'];
const MAX_TYPED_BYTES: usize = 64;
/// How far below a script, such as `gcloud compute ssh`, its relay is looked for.
const MAX_WRAPPERS: usize = 3;

/// The program behind which the caller's shell runs, or that shell itself.
struct ShellHost {
    /// `None` if only the end of its command can tell that it has gone.
    pid: Option<u32>,
    /// The tracked command that it is part of.
    command: Option<u64>,
    line: Option<String>,
}

/// The caller's last input, if that was one that ends a shell.
struct ExitRequest {
    time: Instant,
    line: String,
    /// The screen's line that it was typed on. A prompt after that is another shell's.
    row: Option<u64>,
}

/// Why input is refused.
#[derive(Clone)]
pub struct ShellLoss {
    cause: String,
    /// The command whose end tells more.
    pub command: Option<u64>,
}

impl ShellLoss {
    pub fn describe(&self, commands: &Tracker) -> String {
        let code = self.command.and_then(|number| commands.get(number)?.exit_code);
        let code = code.filter(|&code| code != 0).map(|code| format!(" (exit code {code})"));
        format!("{}{}", self.cause, code.unwrap_or_default())
    }

    pub fn refusal(&self, commands: &Tracker) -> Error {
        let error = Code::ShellLost.error(format!("not run: {}", self.describe(commands)));
        error.with_hint(Self::ADVICE)
    }

    pub const ADVICE: &str =
        "nothing runs until `exec --resume` accepts that, or `open` replaces the session";
}

pub struct PlaceGuard {
    now: Instant,
    host: Option<ShellHost>,
    /// The end of what keys have typed since the last Enter.
    typed: String,
    exit_request: Option<ExitRequest>,
    /// A command that runs in another directory, and where its shell must be afterwards.
    away: Option<(u64, String)>,
    /// The latest, which may have been collected.
    loss: Option<ShellLoss>,
    is_collected: bool,
    losses: u64,
}

/// Taken when a call comes in. One from before a loss stays refused after that has been collected.
#[derive(Clone, Copy)]
pub struct PlaceTicket(u64);

/// After `||` it does not: `cd build || exit` means the next command to run in the same shell.
fn asks_to_exit(line: &str) -> bool {
    regex!(r"(^|[;&\n])\s*(exit|logout|bye|tmux detach\S*)( +[^\s#]\S*)?[\s;]*(#.*)?$")
        .is_match(line)
}

impl PlaceGuard {
    pub fn new(now: Instant) -> Self {
        Self {
            now,
            host: None,
            typed: String::new(),
            exit_request: None,
            away: None,
            loss: None,
            is_collected: false,
            losses: 0,
        }
    }

    pub fn set_time(&mut self, now: Instant) {
        self.now = now;
    }

    pub fn loss(&self) -> Option<&ShellLoss> {
        self.loss.as_ref().filter(|_| !self.is_collected)
    }

    /// Whether lines go to a shell that is not tracked.
    pub fn has_host(&self) -> bool {
        self.host.is_some()
    }

    pub fn collect(&mut self) {
        self.is_collected = true;
    }

    pub fn ticket(&self) -> PlaceTicket {
        PlaceTicket(self.losses - u64::from(self.loss().is_some()))
    }

    pub fn admit(&self, ticket: PlaceTicket, commands: &Tracker) -> Result<()> {
        let loss = self.loss.as_ref().filter(|_| ticket.0 != self.losses);
        loss.map_or(Ok(()), |loss| Err(loss.refusal(commands)))
    }

    pub fn note_line(&mut self, line: &str) {
        self.typed.clear();
        self.note_input(line, asks_to_exit(line));
    }

    pub fn note_keys(&mut self, keys: &str) {
        self.typed += &keys[keys.floor_char_boundary(keys.len().saturating_sub(MAX_TYPED_BYTES))..];
        let mut typed = String::new();
        for key in std::mem::take(&mut self.typed).chars() {
            match key {
                '\x7f' => drop(typed.pop()),
                _ => typed.push(key),
            }
        }
        let is_exit = regex!(r"(exit|logout)( +\d+)? *[\r\n]$").is_match(&typed);
        let unfinished = typed.rsplit(['\r', '\n']).next().unwrap_or_default();
        self.note_input(&typed, is_exit || unfinished.contains(LEAVING_KEYS));
        let start = unfinished.len().saturating_sub(MAX_TYPED_BYTES);
        self.typed = unfinished[unfinished.floor_char_boundary(start)..].into();
    }

    /// The input that has just been noted is typed on this line of the screen.
    pub fn note_row(&mut self, row: u64) {
        if let Some(request) = &mut self.exit_request {
            request.row = Some(row);
        }
    }

    fn note_input(&mut self, line: &str, is_exit: bool) {
        self.exit_request =
            is_exit.then(|| ExitRequest { time: self.now, line: line.into(), row: None });
    }

    /// A tracked shell has ended a command, so an `exit` that was sent has been used up.
    pub fn note_command_end(&mut self, commands: &Tracker) {
        self.catch_up(commands);
        self.exit_request = None;
    }

    /// The shell is to be back in `directory` when `command` has ended.
    pub fn expect_return(&mut self, command: u64, directory: String) {
        self.away = Some((command, directory));
    }

    /// The running command's shell has marks of its own now, and they tell when it goes.
    pub fn note_tracked_shell(&mut self) {
        self.host = None;
        self.away = None;
    }

    pub fn on_shell_end(&mut self, end: ShellEnd, commands: &mut Tracker) {
        // Such a line may run for any time before it gets to its `exit`.
        if let Some(line) = end.last_line.filter(|line| asks_to_exit(line))
            && !self.was_told_to_exit(None)
        {
            let time = self.now - PROMPT_EXIT_TIME;
            self.exit_request = Some(ExitRequest { time, line, row: None });
        }
        let host = ShellHost { pid: None, command: end.command, line: end.started_by };
        if end.skips_a_level || !self.was_told_to_exit(None) {
            commands.cut_off();
            self.host = None;
            self.lose_shell(host);
        } else {
            self.host = Some(host).filter(|host| host.command.is_some());
        }
    }

    /// Draws the conclusions from the commands that have ended.
    pub fn catch_up(&mut self, commands: &Tracker) {
        let ended = |number| commands.get(number).filter(|it| commands.is_finished(it));
        if let Some(command) = self.host.as_ref().and_then(|host| ended(host.command?))
            && let Some(host) = self.host.take()
            && !self.was_told_to_exit(command.exit_code)
        {
            self.lose_shell(host);
        }
        if let Some((number, directory)) = self.away.take_if(|(number, _)| ended(*number).is_some())
            && commands.cwd() != Some(&directory)
        {
            let cause = format!("the shell could not go back to {directory:?} after --cwd");
            self.lose(ShellLoss { cause, command: Some(number) });
        }
    }

    /// Looks at who has the terminal, before input is sent and when a caller is told of the screen.
    pub fn observe(
        &mut self,
        process: &Process,
        terminal: &SessionTerminal,
        commands: &mut Tracker,
    ) {
        if process.has_exited() {
            return;
        }
        self.catch_up(commands);
        if commands.shell_pid().is_some_and(|pid| has_gone(pid, process))
            && (process.runs_a_child() || !commands.has_outer_marks())
        {
            self.on_shell_end(commands.leave_shell(terminal), commands);
        }
        if !commands.phase().runs_a_program() {
            return;
        }
        let (foreground, command) = (process.io().foreground(), commands.current());
        if let Some(host) = &self.host {
            // Where no tracked shell is around it, no mark tells of its end.
            if host.pid.is_none() || host.pid == foreground {
                return self.notice_next_prompt(terminal);
            }
            if host.pid.is_some_and(|pid| has_gone(pid, process)) {
                return self.on_host_gone(process, commands);
            }
        }
        // The end of the session's own program is the end of the session.
        if command.is_none() && foreground.is_none_or(|pid| pid == process.pid()) {
            return;
        }
        let pid = foreground.filter(|_| process.runs_a_child());
        let line = command.and_then(|command| command.line.as_deref());
        let has_started = command.is_none() || commands.has_started();
        if let Some(program) = find_host(pid, line, process, terminal, has_started) {
            // The line is the outer one's if this shell runs in another.
            let line = line.filter(|_| self.host.is_none()).map_or(program, String::from);
            let command = command.map(|command| command.number);
            self.host = Some(ShellHost { pid, command, line: Some(line) });
        }
    }

    /// The host is still there, so an `exit` may have ended only a shell inside its own.
    fn notice_next_prompt(&mut self, terminal: &SessionTerminal) {
        let row = terminal.cursor().line;
        let has_moved_on = |request: &mut ExitRequest| {
            request.row.is_some_and(|typed| typed < row) && is_prompt(&terminal.cursor_line())
        };
        self.exit_request.take_if(has_moved_on);
    }

    fn on_host_gone(&mut self, process: &Process, commands: &Tracker) {
        let is_marked = commands.current().is_some() && !process.runs_a_child();
        if is_marked && self.exit_request.is_some() {
            // The status, which is on its way, tells whether the request is what has ended it.
            return;
        }
        // A shell that an app such as vim has started gives the terminal back to that app.
        let program = Foreground::of(&process.io().command_line(process.pid()));
        let is_in_shell = commands.current().is_some() || program != Foreground::Other;
        if let Some(host) = self.host.take()
            && self.exit_request.take().is_none()
            && is_in_shell
        {
            self.lose_shell(host);
        }
    }

    /// `code` is the status with which the shell's host has ended.
    fn was_told_to_exit(&self, code: Option<i64>) -> bool {
        self.exit_request.as_ref().is_some_and(|ExitRequest { time, line, .. }| {
            let was_dropped =
                |code| DROPPED_CODES.contains(&code) && !line.contains(&format!(" {code}"));
            self.now - *time
                < if code.is_some_and(was_dropped) { PROMPT_EXIT_TIME } else { EXIT_TIME }
        })
    }

    fn lose_shell(&mut self, ShellHost { line, command, .. }: ShellHost) {
        let shell =
            line.map_or("a nested shell".into(), |it| format!("the shell of {}", quote(&it)));
        let cause = format!("{shell} has gone, and the outer shell has the terminal");
        self.lose(ShellLoss { cause, command });
    }

    fn lose(&mut self, loss: ShellLoss) {
        self.losses += 1;
        self.loss = Some(loss);
        self.is_collected = false;
        self.exit_request = None;
    }
}

fn is_prompt(line: &str) -> bool {
    line.trim_end().ends_with(['$', '#', '%', '>', '❯'])
}

/// Of a job that has had the terminal. A zombie has no command line either.
fn has_gone(pid: u32, process: &Process) -> bool {
    process.io().foreground() != Some(pid) && process.io().command_line(pid).is_empty()
}

/// The name of the running job's program, if that is a shell or hosts one. Without the `pid` of its
/// leader, as behind a relay, the command's `line` has to tell.
fn find_host(
    pid: Option<u32>,
    line: Option<&str>,
    process: &Process,
    terminal: &SessionTerminal,
    has_started: bool,
) -> Option<String> {
    let prompt = terminal.cursor_line();
    let has_prompt = is_prompt(&prompt);
    let argv = match pid {
        Some(pid) => process.io().command_line(pid),
        None => last_command(line.filter(|_| has_prompt)?),
    };
    // Otherwise it is a shell that reads a script, or a relay that is still connecting.
    let is_shell = matches!(Foreground::of(&argv), Foreground::InteractiveShell(_));
    let reads_commands = || {
        pid.is_some_and(|pid| process.io().stdin_is_terminal(pid))
            && matches!(process.current_activity(), Activity::Reading(_))
    };
    // Until it has started its program, a shell's child has the shell's arguments too.
    let is_editing = || process.may_be_raw() && process.current_activity() == Activity::Unknown;
    // In a shell that marks no start, the prompt and the raw mode may still be its own.
    let may_be_fork = pid.is_some() && argv == process.io().command_line(process.pid());
    let is_ready = if is_shell {
        reads_commands() || (has_prompt || is_editing()) && (has_started || !may_be_fork)
    } else {
        process.may_be_raw()
    };
    // Such a child may have started its program since, and those signs are then the program's.
    let has_changed = || pid.is_some_and(|pid| process.io().command_line(pid) != argv);
    if !is_ready || may_be_fork && has_changed() {
        return None;
    }
    let wrapped = std::iter::successors(pid, |&parent| process.io().last_child(parent)).skip(1);
    let mut relays = wrapped.take(MAX_WRAPPERS).map(|pid| process.io().command_line(pid));
    let is_host = |argv: &Vec<String>| {
        matches!(Foreground::of(argv), Foreground::Relay(_)) && hosts_a_shell(argv, &prompt)
    };
    (hosts_a_shell(&argv, &prompt) || relays.any(|argv| is_host(&argv)))
        .then(|| argv.into_iter().next().unwrap_or_default())
}

/// The words of the last command in a line, as far as blanks tell.
pub(super) fn last_command(line: &str) -> Vec<String> {
    let command = line.rsplit([';', '&', '\n']).next().unwrap_or_default();
    command.split_whitespace().map(|word| word.trim_matches(['\'', '"']).into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_that_ends_in_exit_asks_for_it() {
        for line in [
            "exit", " logout ", "exit 3", "exit # done", "make && exit", "make\nexit $?",
            "tmux detach",
        ] {
            assert!(asks_to_exit(line), "{line}");
        }
        for line in ["echo exit", "exit()", "(exit 3)", "exit; ls", "cd build || exit 1", "./exit"]
        {
            assert!(!asks_to_exit(line), "{line}");
        }
    }

    #[test]
    fn keys_ask_for_it_until_others_follow() {
        let asks = |inputs: &[&str]| {
            let mut guard = PlaceGuard::new(Instant::now());
            inputs.iter().for_each(|keys| guard.note_keys(keys));
            guard.was_told_to_exit(Some(0))
        };
        assert!(asks(&["exy", "\x7f", "it", "\r"]) && asks(&["\x04"]) && asks(&["\x02", "d"]));
        assert!(!asks(&["exit"]) && !asks(&["exit\r", "ls\r"]) && !asks(&["\x04", "ls\r"]));
    }

    #[test]
    fn a_dropped_connection_is_no_answer_to_exit() {
        let mut guard = PlaceGuard::new(Instant::now());
        let mut is_answer = |line, delay, code| {
            guard.note_line(line);
            guard.exit_request.as_mut().unwrap().time -= delay;
            guard.was_told_to_exit(Some(code))
        };
        assert!(is_answer("exit", PROMPT_EXIT_TIME, 1) && !is_answer("exit", EXIT_TIME, 1));
        assert!(
            is_answer("exit", Duration::ZERO, 255) && !is_answer("exit", PROMPT_EXIT_TIME, 255)
        );
        assert!(is_answer("exit 255", PROMPT_EXIT_TIME, 255));
    }
}

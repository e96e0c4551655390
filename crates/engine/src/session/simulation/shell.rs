//! A shell, its terminal and the kernel's view of them, with no process.
//!
//! A command is steps with `;` between them: `say TEXT`, `sleep MS`, `ask PROMPT`, `flood LINES`,
//! `status CODE`, `unhook` and `exit CODE`.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use parking_lot::Mutex;
use shell_use_protocol::{
    OpenSession, ProcessEnvironment, Program, Result, Shell, ShellOptions, Signal, Timeouts,
};
use shell_use_support::paths::Home;
use shell_use_support::secrets::Secrets;
use shell_use_sys::{
    ExitStatus, LineDiscipline, ProcessSample, PtyEvent, Scope, ThreadSample, ThreadState,
    WakeSources,
};
use shell_use_term::Size;
use tokio::sync::Notify;

use crate::session::handle::SessionHandle;
use crate::session::handlers::SessionHandler;
use crate::session::io::{NextEvent, SessionIo};
use crate::session::start::{PreparedSession, SessionParts};
use crate::shell::LoadOrder;

const PID: u32 = 100;
const LOAD_KEY: u8 = 0x1e;

#[derive(Default, Clone, Copy, PartialEq)]
enum ShellActivity {
    #[default]
    Computing,
    Sleeping,
    Editing,
    Asking,
}

#[derive(Default)]
struct SimulatedState {
    output: VecDeque<u8>,
    input: VecDeque<u8>,
    order: Option<(u64, String)>,
    activity: ShellActivity,
    exit: Option<ExitStatus>,
    /// The commands that have started, in order.
    ran: Vec<String>,
}

#[derive(Default)]
pub struct SimulatedSystem {
    state: Mutex<SimulatedState>,
    has_output: Notify,
    has_input: Notify,
}

pub struct SimulatedSession {
    pub handle: Arc<SessionHandle>,
    system: Arc<SimulatedSystem>,
}

impl SimulatedSession {
    /// The `seed` decides how the output is split, and how long each piece takes.
    pub fn start(seed: u64) -> Self {
        let open = OpenSession::plain(
            Program::Shell(Shell::Bash, ShellOptions::default()),
            ProcessEnvironment::default(),
        );
        let (system, prepared) = (
            Arc::<SimulatedSystem>::default(),
            PreparedSession::simulated(&Home::at("/none".into()), open),
        );
        tokio::spawn(
            SimulatedShell {
                system: system.clone(),
                random: Rng::with_seed(seed),
                has_hooks: true,
            }
            .run(),
        );
        let io = Box::new(SimulatedIo(system.clone()));
        Self {
            handle: SessionParts::private(prepared, io, PID, Secrets::default()).start(),
            system,
        }
    }

    pub fn caller(&self) -> SessionHandler {
        SessionHandler::new(self.handle.clone(), Timeouts::default())
    }

    pub fn ran(&self) -> Vec<String> {
        self.system.state.lock().ran.clone()
    }
}

struct SimulatedShell {
    system: Arc<SimulatedSystem>,
    random: Rng,
    has_hooks: bool,
}

impl SimulatedShell {
    async fn run(mut self) {
        let (mut status, mut last_id) = (0, 0);
        loop {
            if self.has_hooks {
                self.mark(&[
                    "O",
                    "P;Cwd=/",
                    "P;Shell=bash",
                    "P;Loader=file",
                    &format!("D;{status}"),
                ])
                .await;
            }
            self.mark(&[&format!("P;Status={status}")]).await;
            self.print("> ").await;
            self.mark(&["B"]).await;
            let command = loop {
                let key = self.read(ShellActivity::Editing).await;
                let order = self.system.state.lock().order.clone();
                let Some((id, text)) = order.filter(|(id, _)| key == LOAD_KEY && *id > last_id)
                else {
                    continue;
                };
                last_id = id;
                // The real script looks again at once, and the session reads all before it gives up.
                self.write(format!("\x1b]633;P;Loaded={id},0,;su=n\x07").as_bytes());
                break text;
            };
            self.has_hooks = true;
            self.system.state.lock().ran.push(command.clone());
            self.print(&format!("{command}\n")).await;
            self.mark(&["C"]).await;
            let Some(code) = self.execute(&command).await else { return };
            status = code;
        }
    }

    /// `None` if the shell has exited.
    async fn execute(&mut self, command: &str) -> Option<i64> {
        let mut status = 0;
        for step in command.split(';') {
            let (verb, argument) = step.split_once(' ').unwrap_or((step, ""));
            let number = || argument.parse::<u32>().unwrap();
            match verb {
                "say" => self.print(&format!("\x1b[1m{argument}\x1b[m\n")).await,
                "flood" => {
                    self.print(&(0..number()).map(|line| format!("{line}\n")).collect::<String>())
                        .await
                }
                "sleep" => {
                    self.system.state.lock().activity = ShellActivity::Sleeping;
                    tokio::time::sleep(Duration::from_millis(number().into())).await;
                }
                "ask" => {
                    self.print(argument).await;
                    let mut answer = String::new();
                    while let byte @ b' '.. = self.read(ShellActivity::Asking).await {
                        answer.push(byte.into());
                    }
                    self.print(&format!("{answer}\ngot {answer}\n")).await;
                }
                "status" => status = number().into(),
                "unhook" => self.has_hooks = false,
                "exit" => {
                    self.system.state.lock().exit =
                        Some(ExitStatus { code: number().into(), signal: None });
                    self.system.has_output.notify_one();
                    return None;
                }
                _ => panic!("no such step: {step}"),
            }
        }
        Some(status)
    }

    async fn mark(&mut self, marks: &[&str]) {
        self.print(
            &marks.iter().map(|mark| format!("\x1b]633;{mark};su=n\x07")).collect::<String>(),
        )
        .await;
    }

    async fn print(&mut self, text: &str) {
        self.system.state.lock().activity = ShellActivity::Computing;
        let text = text.replace('\n', "\r\n");
        let mut rest = text.as_bytes();
        while !rest.is_empty() {
            let (piece, more) = rest.split_at(self.random.usize(1..=rest.len()));
            tokio::time::sleep(Duration::from_millis(self.random.u64(..3))).await;
            self.write(piece);
            rest = more;
        }
    }

    fn write(&self, bytes: &[u8]) {
        self.system.state.lock().output.extend(bytes);
        self.system.has_output.notify_one();
    }

    async fn read(&self, activity: ShellActivity) -> u8 {
        loop {
            {
                let mut state = self.system.state.lock();
                state.activity = activity;
                if let Some(byte) = state.input.pop_front() {
                    return byte;
                }
            }
            self.system.has_input.notified().await;
        }
    }
}

struct SimulatedIo(Arc<SimulatedSystem>);

impl SessionIo for SimulatedIo {
    fn event(&mut self, _: bool) -> NextEvent<'_> {
        Box::pin(async {
            loop {
                {
                    let mut state = self.0.state.lock();
                    if let Some(status) = state.exit.take() {
                        return PtyEvent::Exited(status);
                    } else if !state.output.is_empty() {
                        return PtyEvent::Ready;
                    }
                }
                self.0.has_output.notified().await;
            }
        })
    }

    fn read(&mut self, buffer: &mut [u8]) -> usize {
        io::Read::read(&mut self.0.state.lock().output, buffer).unwrap()
    }

    fn read_ahead(&mut self) -> bool {
        false
    }

    fn take_read_ahead(&mut self) -> Vec<u8> {
        Vec::new()
    }

    fn write(&mut self, bytes: &[u8]) -> usize {
        self.0.state.lock().input.extend(bytes);
        self.0.has_input.notify_one();
        bytes.len()
    }

    fn resize(&self, _: Size) -> io::Result<()> {
        Ok(())
    }

    fn signal(&mut self, _: &Signal, _: Option<u32>) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn enable_signal_keys(&self) {}

    fn resume_output(&self) {}

    fn is_output_paused(&self) -> bool {
        false
    }

    fn discipline(&self) -> Option<LineDiscipline> {
        let is_line_mode =
            matches!(self.0.state.lock().activity, ShellActivity::Sleeping | ShellActivity::Asking);
        Some(LineDiscipline {
            line_limit: is_line_mode.then_some(4095),
            echo: is_line_mode,
            flow_control: true,
            signal_keys: true,
            plain_output: true,
        })
    }

    fn has_unread_input(&self) -> bool {
        !self.0.state.lock().input.is_empty()
    }

    fn foreground(&self) -> Option<u32> {
        Some(PID)
    }

    fn sample(&self, _: Scope) -> Option<Vec<ProcessSample>> {
        let state = match self.0.state.lock().activity {
            ShellActivity::Computing => ThreadState::Running,
            ShellActivity::Sleeping => ThreadState::Blocked(WakeSources::default()),
            _ => ThreadState::Blocked(WakeSources { terminal: true, ..WakeSources::default() }),
        };
        let thread = ThreadSample { id: PID, state, runs: None, busy_time: Duration::ZERO };
        Some(vec![ProcessSample {
            pid: PID,
            parent: 1,
            name: "bash".into(),
            in_foreground: true,
            threads: vec![thread],
            ..ProcessSample::default()
        }])
    }

    fn command_line(&self, _: u32) -> Vec<String> {
        vec!["bash".into()]
    }

    fn environment(&self, _: u32) -> Vec<(OsString, OsString)> {
        Vec::new()
    }

    fn last_child(&self, _: u32) -> Option<u32> {
        None
    }

    fn running_jobs(&self, _: u32) -> Vec<u32> {
        Vec::new()
    }

    fn stopped_job(&self, _: u32) -> Option<u32> {
        None
    }

    fn stdin_is_terminal(&self, _: u32) -> bool {
        true
    }

    fn offer_order(&mut self, order: &LoadOrder) -> Result<()> {
        self.0.state.lock().order = Some((order.id, order.text.clone()));
        Ok(())
    }

    fn withdraw_order(&mut self) {
        self.0.state.lock().order = None;
    }

    fn remove_order_file(&mut self) {
        self.withdraw_order();
    }

    fn take_variables(&self) -> Option<String> {
        None
    }

    fn has_order_file(&self) -> bool {
        true
    }
}

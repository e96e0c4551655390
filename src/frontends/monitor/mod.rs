//! A live view of a session in the caller's terminal. See docs/monitor.md.
//!
//! Whatever blocks has a thread that reports to one loop, so that leaving never waits for it.

mod action;
mod feed;
mod input;
mod picker;
mod render;
mod terminal;
mod viewport;

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use clap::Args;
use crossterm::event::{Event as TerminalEvent, KeyEventKind};
use shell_use_protocol::{
    Attach, Code, Error, Input, ListSessions, MonitorFrame, ProjectScope, Result, SessionName,
    Watch,
};
use shell_use_term::{Key, KeyCode, KeyToken, Size};

use self::feed::FrameFeed;
use self::picker::{AssertionPicker, PickerStep};
use self::terminal::RawTerminal;
use self::viewport::Viewport;
use crate::verbs::Context;

pub use self::action::{AssertionChoice, UserAction};

/// Just under 30 frames a second.
const FRAME_INTERVAL: Duration = Duration::from_millis(34);
/// How long keys that were typed before leaving get to reach the program.
pub const FLUSH_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Debug, Args)]
pub struct MonitorOptions {
    /// Send your keyboard and mouse input to the session; press Ctrl+] to leave
    #[arg(short, long)]
    interactive: bool,
}

enum MonitorEvent {
    Terminal(io::Result<TerminalEvent>),
    Frame(SessionName, Result<MonitorFrame>),
    /// Shown in the border until the next key.
    Notice(String),
    Terminated,
}

/// What the person at the window may do.
#[derive(Clone, Copy, PartialEq)]
pub enum MonitorMode {
    ReadOnly,
    /// Use the keys and the mouse in a session that others use too.
    Interactive,
    /// Use the keys, the mouse and perhaps the window's size, until the program exits.
    Recording {
        follows_window: bool,
    },
}

impl MonitorMode {
    fn help(self) -> &'static str {
        match self {
            Self::ReadOnly => "q leaves · Tab switches",
            Self::Interactive => "Ctrl+] leaves · keys go to the session",
            Self::Recording { .. } => "recording · F12 asserts · Ctrl+] ends",
        }
    }
}

pub enum CloseReason {
    UserLeft,
    ProgramExited,
    Terminated,
}

/// The person's terminal, and what happens at it.
pub struct Window {
    terminal: Option<RawTerminal>,
    events: Sender<MonitorEvent>,
    inbox: Receiver<MonitorEvent>,
}

impl Window {
    /// `hint` is for a caller who has no terminal.
    pub fn open(verb: &str, hint: &str) -> Result<Self> {
        if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
            let error = Code::NoTerminal.error(format!("{verb} needs a terminal"));
            return Err(error.with_hint(hint));
        }
        let (events, inbox) = mpsc::channel();
        Ok(Self {
            terminal: Some(RawTerminal::enter(&events).map_err(terminal_error)?),
            events,
            inbox,
        })
    }

    pub fn inner_size(&self) -> Result<Size> {
        crossterm::terminal::size().map(viewport::inner_size).map_err(terminal_error)
    }

    /// Shows a message in the border, until the next key.
    pub fn notifier(&self) -> impl Fn(String) + Send + use<> {
        let events = self.events.clone();
        move |message| drop(events.send(MonitorEvent::Notice(message)))
    }

    /// Shows the session until the person leaves. What they do goes to `actions`. Then it gives the
    /// terminal back, though signals are still caught.
    pub fn show(
        &mut self,
        context: Context,
        mode: MonitorMode,
        actions: Sender<UserAction>,
    ) -> Result<CloseReason> {
        let (feeds, notice, viewport, picker) = Default::default();
        let (events, mut terminal) =
            (self.events.clone(), self.terminal.take().expect("shown once"));
        let mut monitor =
            Monitor { context, feeds, mode, actions, notice, viewport, picker, events };
        monitor.run(&mut terminal, &self.inbox)
    }

    /// Whether a signal to end has come since the window closed.
    pub fn was_terminated(&self) -> bool {
        self.inbox.try_iter().any(|event| matches!(event, MonitorEvent::Terminated))
    }
}

struct Monitor {
    context: Context,
    /// Kept when the view moves on, since a poll under way cannot be cancelled.
    feeds: BTreeMap<SessionName, FrameFeed>,
    mode: MonitorMode,
    actions: Sender<UserAction>,
    /// Shown in place of the keys' help until the next key.
    notice: Option<String>,
    viewport: Viewport,
    /// It takes the keys and the mouse while it is open.
    picker: Option<AssertionPicker>,
    events: Sender<MonitorEvent>,
}

pub fn run(options: MonitorOptions, mut context: Context) -> Result<()> {
    find_session(&mut context)?;
    let mut window =
        Window::open("monitor", "`text` and `screenshot` show the screen without a terminal")?;
    // It is dropped after the last keys have been sent, and the daemon notices if we are killed.
    let mut attachment = context.client.endpoint().client();
    if options.interactive {
        attachment.hold(&context.caller, Attach)?;
    }
    let mut keyboard = context.another();
    let (actions, queue) = mpsc::channel::<UserAction>();
    let (notify, (done, flushed)) = (window.notifier(), mpsc::channel());
    thread::spawn(move || {
        for action in queue {
            action.send(&mut keyboard).unwrap_or_else(|error| notify(error.message));
        }
        done.send(()).ok();
    });
    let mode = if options.interactive { MonitorMode::Interactive } else { MonitorMode::ReadOnly };
    let shown = window.show(context, mode, actions);
    let stuck = |_| Code::Timeout.error("the last keys were not sent: the program is not reading");
    shown.and(flushed.recv_timeout(FLUSH_TIMEOUT).map_err(stuck))
}

/// A person watches from any terminal, so a name that only one other project has is looked for there.
fn find_session(context: &mut Context) -> Result<()> {
    let Err(error) = context.send(Watch { seen: None }) else { return Ok(()) };
    if error.code != Code::SessionNotFound || context.caller.project.named.is_some() {
        return Err(error);
    }
    let mut sessions = context.list_sessions(ListSessions { all: true })?.sessions;
    sessions.retain(|session| session.name == context.caller.session);
    let [only] = &sessions[..] else { return Err(error) };
    context.caller.project = ProjectScope::only(only.project.clone());
    Ok(())
}

fn terminal_error(error: io::Error) -> Error {
    Error::internal(format!("cannot use the terminal: {error}"))
}

impl Monitor {
    fn run(
        &mut self,
        terminal: &mut RawTerminal,
        inbox: &Receiver<MonitorEvent>,
    ) -> Result<CloseReason> {
        let (mut stale, mut next_frame) = (true, Instant::now());
        loop {
            if stale && Instant::now() >= next_frame {
                self.draw(terminal).map_err(terminal_error)?;
                (stale, next_frame) = (false, Instant::now() + FRAME_INTERVAL);
            }
            let event = match stale {
                true => inbox.recv_timeout(next_frame.saturating_duration_since(Instant::now())),
                false => inbox.recv().map_err(RecvTimeoutError::from),
            };
            let Ok(event) = event else { continue };
            stale = true;
            match event {
                MonitorEvent::Terminated => return Ok(CloseReason::Terminated),
                MonitorEvent::Notice(message) => self.notice = Some(message),
                // What is being typed must not reach another session that takes the name.
                MonitorEvent::Frame(_, Err(error)) if self.mode != MonitorMode::ReadOnly => {
                    return Err(error);
                }
                MonitorEvent::Frame(_, Ok(frame))
                    if frame.exit_code.is_some() && self.is_recording() =>
                {
                    return Ok(CloseReason::ProgramExited);
                }
                MonitorEvent::Frame(name, frame) => {
                    self.feeds.entry(name).and_modify(|feed| feed.receive(frame));
                }
                MonitorEvent::Terminal(event) => match event.map_err(terminal_error)? {
                    TerminalEvent::Key(event) if event.kind != KeyEventKind::Release => {
                        match input::key(event) {
                            Some(key) if self.is_leave_key(key) => {
                                return Ok(CloseReason::UserLeft);
                            }
                            Some(key) if self.mode != MonitorMode::ReadOnly => {
                                self.type_input(Input::Keys(vec![KeyToken::Key(key)]))
                            }
                            Some(Key { code: KeyCode::Tab, modifiers, .. }) => {
                                self.switch(modifiers.shift)
                            }
                            _ => {}
                        }
                    }
                    TerminalEvent::Paste(text) if self.mode != MonitorMode::ReadOnly => {
                        self.type_input(Input::Paste(text))
                    }
                    TerminalEvent::Mouse(event) if self.mode != MonitorMode::ReadOnly => {
                        if let Some(mouse) = input::mouse(event, &self.viewport) {
                            self.act(UserAction::Input(Input::Mouse(mouse.into())));
                        }
                    }
                    TerminalEvent::Resize(cols, rows) => {
                        terminal.invalidate();
                        if let MonitorMode::Recording { follows_window: true } = self.mode {
                            self.actions
                                .send(UserAction::Resize(viewport::inner_size((cols, rows))))
                                .ok();
                        }
                    }
                    _ => {}
                },
            }
        }
    }

    fn is_recording(&self) -> bool {
        matches!(self.mode, MonitorMode::Recording { .. })
    }

    fn is_leave_key(&self, key: Key) -> bool {
        let quits =
            key == Key::ctrl('c') || matches!(key.code, KeyCode::Char('q') | KeyCode::Escape);
        key == Key::ctrl(']') || (quits && self.mode == MonitorMode::ReadOnly)
    }

    fn type_input(&mut self, input: Input) {
        self.notice = None;
        self.act(UserAction::Input(input));
    }

    fn act(&mut self, mut action: UserAction) {
        let shown = self.feeds.get(&self.context.caller.session).and_then(|it| it.latest.as_ref());
        if let Some((picker, shown)) = self.picker.as_mut().zip(shown) {
            let PickerStep::Done(chosen) = picker.take(&action, &shown.frame) else { return };
            self.picker = None;
            let Some(chosen) = chosen else { return };
            action = chosen;
        } else if self.is_recording() && action.key() == Some(picker::KEY) {
            self.picker = Some(AssertionPicker::default());
            return;
        }
        self.actions.send(action).ok();
    }

    /// The next frame is asked for only once this one is drawn, so none pile up.
    fn draw(&mut self, terminal: &mut RawTerminal) -> io::Result<()> {
        let session = &self.context.caller.session;
        let start = || FrameFeed::start(&self.context, self.events.clone());
        let feed = self.feeds.entry(session.clone()).or_insert_with(start);
        if let Some(MonitorFrame { frame, exit_code, wants_mouse, .. }) = &feed.latest {
            let prompt = self.picker.as_ref().map(AssertionPicker::prompt);
            let takes_mouse = self.mode != MonitorMode::ReadOnly && *wants_mouse;
            terminal.capture_mouse(takes_mouse || prompt.is_some())?;
            let status = feed.error.clone().or(exit_code.map(|code| format!("exited {code}")));
            let size = format!("{}x{}", frame.cols, frame.rows.len());
            let parts = [Some(session.to_string()), Some(size), status, frame.title.clone()];
            let header = parts.into_iter().flatten().collect::<Vec<_>>().join(" · ");
            let footer = prompt.as_deref().or(self.notice.as_deref()).unwrap_or(self.mode.help());
            self.viewport.follow(frame, crossterm::terminal::size()?);
            terminal.show(render::render(frame, &self.viewport, &header, footer))?;
        }
        feed.request_frame();
        Ok(())
    }

    fn switch(&mut self, backwards: bool) {
        let listed = self.context.sessions().unwrap_or_default();
        let mut names: Vec<_> = listed.sessions.into_iter().map(|session| session.name).collect();
        names.sort();
        let current = &self.context.caller.session;
        let next = match backwards {
            true => names.iter().rfind(|&name| name < current).or(names.last()),
            false => names.iter().find(|&name| name > current).or(names.first()),
        };
        if let Some(next) = next {
            (self.context.caller.session, self.viewport) = (next.clone(), Viewport::default());
        }
    }
}

//! A live view of a session in the caller's terminal. See docs/monitor.md.
//!
//! Whatever blocks has a thread that reports to one loop, so that leaving never waits for it.

mod console;
mod feed;
mod keys;
mod mouse;
mod paint;
mod typist;
mod viewport;

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use clap::Args;
use crossterm::event::Event as Typed;

use self::console::Console;
use self::feed::Feed;
use self::keys::Intent;
use self::typist::Typist;
use self::viewport::Viewport;
use crate::client::Client;
use crate::protocol::{
    Caller, Code, Error, Input, ListSessions, MonitorFrame, Result, SessionName, Size, Watch,
};
use crate::verbs::Context;

/// Just under 30 frames a second.
const FRAME_INTERVAL: Duration = Duration::from_millis(34);

#[derive(Debug, Args)]
pub struct Options {
    /// Send the keyboard to the session; Ctrl+] leaves
    #[arg(short, long)]
    interactive: bool,
}

enum Event {
    Terminal(io::Result<Typed>),
    Seen(SessionName, Result<MonitorFrame>),
    /// The session did not take some input.
    Refused(Error),
    Terminated,
}

/// What a person does to a session of their own.
#[derive(Clone)]
pub enum Gesture {
    Input(Input),
    Resize(Size),
}

/// What the person at the window may do.
#[derive(Clone, Copy)]
pub enum Role<'a> {
    Watcher,
    /// Types into a session that others use too.
    Guest(&'a Typist),
    /// Has the keys, the mouse and perhaps the size, until the program exits.
    Owner {
        hands: &'a Sender<Gesture>,
        follows_window: bool,
    },
}

impl Role<'_> {
    fn types(self) -> bool {
        !matches!(self, Self::Watcher)
    }

    fn help(self) -> &'static str {
        match self {
            Self::Watcher => "q leaves · Tab switches",
            Self::Guest(_) => "Ctrl+] leaves · keys go to the session",
            Self::Owner { .. } => "recording · Ctrl+] ends",
        }
    }

    fn send(self, input: Input) {
        match self {
            Self::Watcher => {}
            Self::Guest(typist) => typist.send(input),
            Self::Owner { hands, .. } => drop(hands.send(Gesture::Input(input))),
        }
    }
}

pub enum Ending {
    Left,
    Exited,
    Terminated,
}

/// The person's terminal, and what happens at it.
pub struct Window {
    console: Option<Console>,
    events: Sender<Event>,
    inbox: Receiver<Event>,
}

impl Window {
    /// `instead` is the hint for a caller who has no terminal.
    pub fn open(verb: &str, instead: &str) -> Result<Self> {
        if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
            return Err(Code::NoTerminal
                .error(format!("{verb} needs a terminal"))
                .with_hint(instead));
        }
        let (events, inbox) = mpsc::channel();
        Ok(Self { console: Some(Console::enter(&events).map_err(lost_terminal)?), events, inbox })
    }

    pub fn room(&self) -> Result<Size> {
        crossterm::terminal::size().map(viewport::room).map_err(lost_terminal)
    }

    /// Shows an error's message in the border, until the next key.
    pub fn notifier(&self) -> impl Fn(Error) + Send + use<> {
        let events = self.events.clone();
        move |error| drop(events.send(Event::Refused(error)))
    }

    pub fn show(
        &mut self,
        Context { client, caller: to, .. }: Context,
        role: Role<'_>,
    ) -> Result<Ending> {
        let (feeds, notice, viewport) = Default::default();
        let events = self.events.clone();
        let mut monitor = Monitor { client, to, feeds, role, notice, viewport, events };
        self.console.as_mut().map_or(Ok(Ending::Left), |console| monitor.show(console, &self.inbox))
    }

    /// Gives the terminal back. Signals are still caught.
    pub fn close(&mut self) {
        self.console = None;
    }

    /// Whether a signal to end has come since the window closed, or does within `patience`.
    pub fn was_terminated(&self, patience: Duration) -> bool {
        let mut events = std::iter::from_fn(|| self.inbox.recv_timeout(patience).ok());
        events.any(|event| matches!(event, Event::Terminated))
    }
}

struct Monitor<'a> {
    client: Client,
    to: Caller,
    /// Kept when the view moves on, since a poll under way cannot be broken off.
    feeds: BTreeMap<SessionName, Feed>,
    role: Role<'a>,
    /// Shown in place of the keys' help until the next key.
    notice: Option<String>,
    viewport: Viewport,
    events: Sender<Event>,
}

pub fn run(options: Options, mut context: Context) -> Result<()> {
    context.send(Watch { seen: None })?;
    let mut window =
        Window::open("monitor", "`text` and `screenshot` show the screen without one")?;
    let typist = options
        .interactive
        .then(|| Typist::start(&context.client.home, &context.caller, &window.events));
    let result = window.show(context, typist.as_ref().map_or(Role::Watcher, Role::Guest));
    window.close();
    result.and(typist.map_or(Ok(()), Typist::finish))
}

fn lost_terminal(error: io::Error) -> Error {
    Error::internal(format!("cannot use the terminal: {error}"))
}

impl Monitor<'_> {
    fn show(&mut self, console: &mut Console, inbox: &Receiver<Event>) -> Result<Ending> {
        let (mut stale, mut next_frame) = (true, Instant::now());
        loop {
            if stale && Instant::now() >= next_frame {
                self.draw(console).map_err(lost_terminal)?;
                (stale, next_frame) = (false, Instant::now() + FRAME_INTERVAL);
            }
            let event = match stale {
                true => inbox.recv_timeout(next_frame.saturating_duration_since(Instant::now())),
                false => inbox.recv().map_err(RecvTimeoutError::from),
            };
            let Ok(event) = event else { continue };
            stale = true;
            match event {
                Event::Terminated => return Ok(Ending::Terminated),
                Event::Refused(error) => self.notice = Some(error.message),
                // What is being typed must not reach another session that takes the name.
                Event::Seen(_, Err(error)) if self.role.types() => return Err(error),
                Event::Seen(_, Ok(MonitorFrame { exit_code: Some(_), .. })) if self.is_owned() => {
                    return Ok(Ending::Exited);
                }
                Event::Terminal(Ok(Typed::Mouse(event))) if self.is_owned() => {
                    if let Some(action) = mouse::action(event, &self.viewport) {
                        self.role.send(Input::Mouse(action.into()));
                    }
                }
                Event::Seen(name, sight) => {
                    self.feeds.entry(name).and_modify(|feed| feed.take(sight));
                }
                Event::Terminal(typed) => {
                    match keys::intent(typed.map_err(lost_terminal)?, self.role.types()) {
                        Some(Intent::Leave) => return Ok(Ending::Left),
                        Some(Intent::Resized(window)) => {
                            console.forget();
                            if let Role::Owner { hands, follows_window: true } = self.role {
                                hands.send(Gesture::Resize(viewport::room(window))).ok();
                            }
                        }
                        Some(Intent::Switch { backwards }) => self.switch(backwards),
                        Some(Intent::Send(input)) => {
                            self.notice = None;
                            self.role.send(input);
                        }
                        None => {}
                    }
                }
            }
        }
    }

    fn is_owned(&self) -> bool {
        matches!(self.role, Role::Owner { .. })
    }

    /// The next frame is asked for only once this one is drawn, so none pile up.
    fn draw(&mut self, console: &mut Console) -> io::Result<()> {
        let is_owned = self.is_owned();
        let feed = self
            .feeds
            .entry(self.to.session.clone())
            .or_insert_with(|| Feed::start(&self.client.home, &self.to, &self.events));
        if let Some(MonitorFrame { frame, exit_code, wants_mouse, .. }) = &feed.sight {
            console.take_mouse(is_owned && *wants_mouse)?;
            let status = feed.trouble.clone().or(exit_code.map(|code| format!("exited {code}")));
            let size = format!("{}x{}", frame.cols, frame.rows.len());
            let parts =
                [Some(self.to.session.to_string()), Some(size), status, frame.title.clone()];
            let heading = parts.into_iter().flatten().collect::<Vec<_>>().join(" · ");
            let footing = self.notice.as_deref().unwrap_or(self.role.help());
            self.viewport.follow(frame, crossterm::terminal::size()?);
            console.show(paint::picture(frame, &self.viewport, &heading, footing))?;
        }
        feed.ask();
        Ok(())
    }

    fn switch(&mut self, backwards: bool) {
        let listed = self.client.send(&self.to, ListSessions).unwrap_or_default();
        let mut names: Vec<_> = listed.sessions.into_iter().map(|session| session.name).collect();
        names.sort();
        let current = &self.to.session;
        let next = match backwards {
            true => names.iter().rfind(|&name| name < current).or(names.last()),
            false => names.iter().find(|&name| name > current).or(names.first()),
        };
        if let Some(next) = next {
            (self.to.session, self.viewport) = (next.clone(), Viewport::default());
        }
    }
}

//! A live view of a session in the caller's terminal. See docs/monitor.md.
//!
//! Whatever blocks has a thread that reports to one loop, so that leaving never waits for it.

mod console;
mod feed;
mod keys;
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
use crate::client::{Addressee, Client};
use crate::error::{Error, Result};
use crate::protocol::{Request, SessionName, Sight};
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
    Seen(SessionName, Result<Sight>),
    /// The session did not take some input.
    Refused(Error),
    Terminated,
}

struct Monitor {
    client: Client,
    to: Addressee,
    /// Kept when the view moves on, since a poll under way cannot be broken off.
    feeds: BTreeMap<SessionName, Feed>,
    typist: Option<Typist>,
    /// Shown in place of the keys' help until the next key.
    notice: Option<String>,
    viewport: Viewport,
    events: Sender<Event>,
}

pub fn run(options: Options, Context { mut client, to, .. }: Context) -> Result<()> {
    let first = feed::look(&mut client, &to, None)?;
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(Error::usage("monitor needs a terminal")
            .with_hint("`text` and `screenshot` show the screen without one"));
    }
    let (events, inbox) = mpsc::channel();
    let mut console = Console::enter(&events).map_err(lost_terminal)?;
    let feed = Feed::start(&client.home, &to, Some(first), &events);
    let mut monitor = Monitor {
        feeds: [(to.session.clone(), feed)].into(),
        typist: options.interactive.then(|| Typist::start(&client.home, &to, &events)),
        notice: None,
        viewport: Viewport::default(),
        client,
        to,
        events,
    };
    let result = monitor.show(&mut console, &inbox);
    drop(console);
    result.and(monitor.typist.map_or(Ok(()), Typist::finish))
}

fn lost_terminal(error: io::Error) -> Error {
    Error::internal(format!("cannot use the terminal: {error}"))
}

impl Monitor {
    fn show(&mut self, console: &mut Console, inbox: &Receiver<Event>) -> Result<()> {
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
                Event::Terminated => return Ok(()),
                Event::Refused(error) => self.notice = Some(error.message),
                // What is being typed must not reach another session that takes the name.
                Event::Seen(_, Err(error)) if self.typist.is_some() => return Err(error),
                Event::Seen(name, sight) => {
                    self.feeds.entry(name).and_modify(|feed| feed.take(sight));
                }
                Event::Terminal(typed) => {
                    match keys::intent(typed.map_err(lost_terminal)?, self.typist.is_some()) {
                        Some(Intent::Leave) => return Ok(()),
                        Some(Intent::Redraw) => console.forget(),
                        Some(Intent::Switch { backwards }) => self.switch(backwards),
                        Some(Intent::Send(input)) => {
                            self.notice = None;
                            self.typist.as_ref().expect("only then are keys sent").send(input);
                        }
                        None => {}
                    }
                }
            }
        }
    }

    /// The next frame is asked for only once this one is drawn, so none pile up.
    fn draw(&mut self, console: &mut Console) -> io::Result<()> {
        let feed = self
            .feeds
            .entry(self.to.session.clone())
            .or_insert_with(|| Feed::start(&self.client.home, &self.to, None, &self.events));
        if let Some(Sight { frame, exit_code, .. }) = &feed.sight {
            let status = feed.trouble.clone().or(exit_code.map(|code| format!("exited {code}")));
            let size = format!("{}x{}", frame.cols, frame.rows.len());
            let parts =
                [Some(self.to.session.to_string()), Some(size), status, frame.title.clone()];
            let heading = parts.into_iter().flatten().collect::<Vec<_>>().join(" · ");
            let footing = self.notice.as_deref().unwrap_or(keys::help(self.typist.is_some()));
            self.viewport.follow(frame, crossterm::terminal::size()?);
            console.show(paint::picture(frame, &self.viewport, &heading, footing))?;
        }
        feed.ask();
        Ok(())
    }

    fn switch(&mut self, backwards: bool) {
        let answer = self.client.ask(&self.to, Request::Sessions).ok().flatten();
        let data = answer.and_then(|answer| answer.data).unwrap_or_default();
        let sessions = data["sessions"].as_array().into_iter().flatten();
        let mut names: Vec<SessionName> =
            sessions.filter_map(|session| session["name"].as_str()?.parse().ok()).collect();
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

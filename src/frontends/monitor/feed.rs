//! Fetches one session's frames, one at a time and only when asked.

use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use super::Event;
use crate::client::{Addressee, Client};
use crate::protocol::{Error, ErrorKind, Request, Result, SessionRequest, Sight};
use crate::support::paths::Home;

/// How often a closed session's name is tried, in case it has been opened again.
const RETRY: Duration = Duration::from_millis(500);

pub struct Feed {
    pub sight: Option<Sight>,
    /// Why the sight is out of date.
    pub trouble: Option<String>,
    asking: bool,
    requests: Sender<Option<u64>>,
}

/// Blocks until the session differs from the sight whose digest is `seen`.
pub fn look(client: &mut Client, to: &Addressee, seen: Option<u64>) -> Result<Sight> {
    let answer = client.ask(to, Request::Session(SessionRequest::Watch(seen)))?;
    let data = answer.ok_or_else(|| Error::missing_session(&to.session))?.data;
    serde_json::from_value(data.unwrap_or_default())
        .map_err(|error| Error::daemon(format!("cannot read the daemon's frame: {error}")))
}

impl Feed {
    pub fn start(home: &Home, to: &Addressee, events: &Sender<Event>) -> Self {
        let (mut client, to, events) = (Client::new(home.clone()), to.clone(), events.clone());
        let (requests, inbox) = mpsc::channel();
        thread::spawn(move || {
            for seen in inbox {
                let sight = look(&mut client, &to, seen);
                let failed = sight.is_err();
                events.send(Event::Seen(to.session.clone(), sight)).ok();
                if failed {
                    thread::sleep(RETRY);
                }
            }
        });
        Self { sight: None, trouble: None, asking: false, requests }
    }

    pub fn ask(&mut self) {
        if !std::mem::replace(&mut self.asking, true) {
            let current = self.sight.as_ref().filter(|_| self.trouble.is_none());
            self.requests.send(current.map(|sight| sight.digest)).ok();
        }
    }

    pub fn take(&mut self, sight: Result<Sight>) {
        self.asking = false;
        match sight {
            Ok(sight) => (self.sight, self.trouble) = (Some(sight), None),
            Err(error) if error.kind == ErrorKind::NoSession => {
                self.trouble = Some("closed".into())
            }
            Err(error) => self.trouble = Some(error.message),
        }
    }
}

//! Fetches one session's frames, one at a time and only when asked.

use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use super::Event;
use crate::client::Client;
use crate::protocol::{Caller, ErrorKind, MonitorFrame, Result, Watch};
use crate::support::paths::Home;

/// How often a closed session's name is tried, in case it has been opened again.
const RETRY: Duration = Duration::from_millis(500);

pub struct Feed {
    pub sight: Option<MonitorFrame>,
    /// Why the sight is out of date.
    pub trouble: Option<String>,
    asking: bool,
    requests: Sender<Option<u64>>,
}

impl Feed {
    pub fn start(home: &Home, to: &Caller, events: &Sender<Event>) -> Self {
        let (mut client, to, events) = (Client::new(home.clone()), to.clone(), events.clone());
        let (requests, inbox) = mpsc::channel();
        thread::spawn(move || {
            for seen in inbox {
                let sight = client.send(&to, Watch { seen });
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

    pub fn take(&mut self, sight: Result<MonitorFrame>) {
        self.asking = false;
        match sight {
            Ok(sight) => (self.sight, self.trouble) = (Some(sight), None),
            Err(error) if error.kind() == ErrorKind::NoSession => {
                self.trouble = Some("closed".into())
            }
            Err(error) => self.trouble = Some(error.message),
        }
    }
}

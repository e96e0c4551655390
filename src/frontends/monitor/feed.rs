//! Fetches one session's frames, one at a time and only when asked.

use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use shell_use_protocol::{ErrorKind, MonitorFrame, Result, Watch};

use super::MonitorEvent;
use crate::verbs::Context;

/// How often a closed session's name is tried, in case it has been opened again.
const RETRY: Duration = Duration::from_millis(500);

pub struct FrameFeed {
    pub latest: Option<MonitorFrame>,
    /// Why the frame is out of date.
    pub error: Option<String>,
    is_pending: bool,
    requests: Sender<Option<u64>>,
}

impl FrameFeed {
    pub fn start(context: &Context, events: Sender<MonitorEvent>) -> Self {
        let (mut client, caller) = (context.client.endpoint().client(), context.caller.clone());
        let (requests, inbox) = mpsc::channel();
        thread::spawn(move || {
            for seen in inbox {
                let latest = client.send(&caller, Watch { seen });
                let failed = latest.is_err();
                events.send(MonitorEvent::Frame(caller.session.clone(), latest)).ok();
                if failed {
                    thread::sleep(RETRY);
                }
            }
        });
        Self { latest: None, error: None, is_pending: false, requests }
    }

    pub fn request_frame(&mut self) {
        if !std::mem::replace(&mut self.is_pending, true) {
            let current = self.latest.as_ref().filter(|_| self.error.is_none());
            self.requests.send(current.map(|latest| latest.digest)).ok();
        }
    }

    pub fn receive(&mut self, latest: Result<MonitorFrame>) {
        self.is_pending = false;
        match latest {
            Ok(latest) => (self.latest, self.error) = (Some(latest), None),
            Err(error) if error.kind() == ErrorKind::NoSession => {
                self.error = Some("closed".into())
            }
            Err(error) => self.error = Some(error.message),
        }
    }
}

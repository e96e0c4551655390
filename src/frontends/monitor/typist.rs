//! Sends a person's keys to the session, in order, without holding up the view.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use super::Event;
use crate::client::Client;
use crate::protocol::{Caller, Code, Input, Result, SendInput};
use crate::support::paths::Home;

/// How long keys that were typed before leaving get to arrive.
const LAST_KEYS: Duration = Duration::from_secs(3);

pub struct Typist {
    inputs: Sender<Input>,
    done: Receiver<()>,
}

impl Typist {
    pub(super) fn start(home: &Home, to: &Caller, events: &Sender<Event>) -> Self {
        let (mut client, to, events) = (Client::new(home.clone()), to.clone(), events.clone());
        let ((inputs, inbox), (finished, done)) = (mpsc::channel(), mpsc::channel());
        thread::spawn(move || {
            for input in inbox {
                if let Err(error) =
                    client.send(&to, SendInput { input, options: Default::default() })
                {
                    events.send(Event::Refused(error)).ok();
                }
            }
            finished.send(()).ok();
        });
        Self { inputs, done }
    }

    pub fn send(&self, input: Input) {
        self.inputs.send(input).ok();
    }

    pub fn finish(self) -> Result<()> {
        drop(self.inputs);
        self.done.recv_timeout(LAST_KEYS).map_err(|_| {
            Code::NotMet.error("the last keys were not sent: the program is not reading")
        })
    }
}

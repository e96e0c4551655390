//! A turn: the model replies and its calls are made, until it answers or a limit is reached.

use tokio_util::sync::CancellationToken;

use super::Agent;
use super::compact::Need;
use super::display::Stream;
use super::ending::{Ending, Halt};
use super::transcript::{Entry, Status};
use crate::frontends::tools;
use crate::llm::{BYTES_PER_TOKEN, Event, Failure, Message, Reply, Request, Stop, ToolCall};
use crate::protocol::{Code, Error, Result};
use crate::support::text::clipped;

/// Of one result. It is also held to a quarter of the context.
const MAX_RESULT_BYTES: usize = 48 << 10;

impl Agent {
    /// With no goal, it goes on with the turn that the transcript ends in.
    pub fn turn(&mut self, goal: Option<String>) -> Result<Ending> {
        let cancel = self.signals.new_turn();
        self.transcript.close_open_calls()?;
        self.transcript.record(match goal {
            Some(text) => Entry::User { text },
            None => Entry::Note { text: "You were stopped. Go on.".into() },
        })?;
        let ending = self.take_steps(&cancel).unwrap_or_else(Ending::from);
        let message = ending.error.as_ref().map(|error| error.message.clone());
        self.transcript.record(Entry::End { status: ending.status, message })?;
        Ok(ending)
    }

    fn take_steps(&mut self, cancel: &CancellationToken) -> Result<Ending, Halt> {
        let max_steps = self.settings.max_steps();
        for _ in 0..max_steps {
            let Reply { mut said, stop, usage } = self.next_reply(cancel)?;
            self.steps += 1;
            self.used += usage;
            if stop == Stop::Refusal {
                said.calls.clear();
            }
            self.transcript.record(Entry::Assistant { said: said.clone(), usage })?;
            if said.calls.is_empty() {
                return Ok(answered(said.text, stop));
            }
            if !self.streams {
                self.display.narration(&said.text);
            }
            for (number, call) in (1..).zip(&said.calls) {
                self.make(call, stop == Stop::Length && number == said.calls.len(), cancel)?;
            }
            if cancel.is_cancelled() {
                return Err(Halt::Cancelled);
            }
        }
        let cause =
            format!("stopped: the model has not finished in {max_steps} steps (--max-steps)");
        Ok(Ending::early(Status::MaxSteps, Code::NotMet.error(cause)))
    }

    fn next_reply(&mut self, cancel: &CancellationToken) -> Result<Reply, Halt> {
        self.compact(Need::IfNearlyFull, cancel)?;
        loop {
            let max_output_tokens = self.room_after(self.context_size())?;
            let messages = self.visible_messages();
            let (system, tools) = (&self.system, &self.tools);
            let request = Request { system, messages: &messages, tools, max_output_tokens };
            match self.ask(request, self.streams, cancel) {
                Err(Failure::TooLong(error)) => {
                    if !self.compact(Need::Now, cancel)? {
                        return Err(Halt::Failed(error));
                    }
                }
                reply => return Ok(reply?),
            }
        }
    }

    /// A transcript may hold pictures that an earlier model was shown.
    fn visible_messages(&self) -> Vec<Message> {
        let mut messages = self.transcript.history.messages.clone();
        for message in &mut messages {
            if let Message::Result(result) = message
                && result.png.take_if(|_| !self.settings.pictures).is_some()
            {
                result.text += "\n[a picture is left out]";
            }
        }
        messages
    }

    pub(super) fn ask(
        &self,
        request: Request,
        streams: bool,
        cancel: &CancellationToken,
    ) -> Result<Reply, Failure> {
        let mut stream = Stream::default();
        let reply = self.model.ask(request, cancel, &mut |event| match event {
            Event::Text(piece) if streams => stream.write(piece),
            Event::Text(_) => {}
            Event::Retry { cause, after } => {
                stream.end_line();
                let seconds = after.as_secs_f64();
                self.display.warning(&format!("{cause}; trying again in {seconds:.1} s"));
            }
        });
        stream.end_line();
        reply
    }

    /// How many tokens the budget leaves for the reply to a request of this size.
    pub(super) fn room_after(&self, input_tokens: u64) -> Result<Option<u64>, Halt> {
        let Some(budget) = self.settings.max_tokens else { return Ok(None) };
        match budget.get().saturating_sub(self.used.tokens().saturating_add(input_tokens)) {
            0 => Err(Halt::OutOfTokens),
            room => Ok(Some(room)),
        }
    }

    /// Every call gets a result, made or not, or the service would refuse the next request.
    fn make(&mut self, call: &ToolCall, is_cut: bool, cancel: &CancellationToken) -> Result<()> {
        let is_skipped = cancel.is_cancelled();
        let reply = if is_skipped {
            Err(Code::NotMet.error("not done: the person cancelled the turn"))
        } else if is_cut {
            Err(Error::usage("not done: your reply ran into its length limit; do less at a time"))
        } else {
            self.toolbox.run(call, &mut self.transcript, cancel)
        };
        let mut result = reply.unwrap_or_else(|error| tools::Reply::of(Err(error))).answering(call);
        let quarter = (self.model.context_tokens() / 4) as usize * BYTES_PER_TOKEN;
        // Before it is clipped, which could leave half of a key.
        result.text = clipped(&self.keys.redact(&result.text), MAX_RESULT_BYTES.min(quarter));
        if !is_skipped {
            self.display.result(&result);
        }
        self.transcript.record(Entry::Result(result))
    }
}

fn answered(text: String, stop: Stop) -> Ending {
    let (status, problem) = match stop {
        Stop::Finished => (Status::Done, None),
        Stop::Length => {
            (Status::CutShort, Some("the answer was cut short by a limit on its tokens"))
        }
        Stop::Refusal => (Status::Declined, Some("the model declined")),
    };
    Ending { status, answer: Some(text), error: problem.map(|why| Code::NotMet.error(why)) }
}

//! A turn: the model replies and its calls are made, until it answers or a limit is reached.

use shell_use_protocol::{Code, Error, Result};
use shell_use_support::text::{printable_json, truncate_middle};

use super::Agent;
use super::compact::CompactWhen;
use super::display::{self, TextStream};
use super::transcript::{TranscriptEntry, TurnStatus};
use crate::frontends::tools::ToolOutput;
use crate::llm::{
    BYTES_PER_TOKEN, ChatEvent, ChatMessage, ChatReply, ChatRequest, StopReason, ToolCall,
    ToolResult,
};

/// The limit on one tool result, which is also held to a quarter of the context.
const MAX_RESULT_BYTES: usize = 48 << 10;

/// How often in a turn the model may mend an answer that has the wrong format.
const MAX_REPAIRS: usize = 2;

pub struct TurnEnd {
    pub status: TurnStatus,
    /// The model's final text, if it ended the turn itself.
    pub answer: Option<String>,
    pub error: Option<Error>,
}

impl From<Error> for TurnEnd {
    fn from(error: Error) -> Self {
        let status = match error.code {
            Code::Cancelled => TurnStatus::Cancelled,
            Code::StepLimit => TurnStatus::MaxSteps,
            Code::TokenLimit => TurnStatus::MaxTokens,
            _ => TurnStatus::Failed,
        };
        Self { status, answer: None, error: Some(error) }
    }
}

impl Agent {
    /// With no goal, it goes on with the turn that the transcript ends in.
    pub fn turn(&mut self, goal: Option<String>) -> Result<TurnEnd> {
        self.begin_turn()?;
        match goal {
            Some(text) => self.transcript.record(TranscriptEntry::User { text })?,
            None => self.transcript.note("You were stopped. Go on.")?,
        }
        let end = self.run_steps().unwrap_or_else(TurnEnd::from);
        let message = end.error.as_ref().map(|error| error.message.clone());
        self.transcript.record(TranscriptEntry::End { status: end.status, message })?;
        Ok(end)
    }

    pub(super) fn begin_turn(&mut self) -> Result<()> {
        self.toolbox.cancel = self.signals.new_turn();
        self.transcript.close_open_calls()
    }

    fn run_steps(&mut self) -> Result<TurnEnd> {
        let max_steps = self.settings.max_steps();
        let mut repairs = 0;
        for _ in 0..max_steps {
            let ChatReply { assistant: mut message, stop, usage } = self.next_reply()?;
            self.steps += 1;
            self.used += usage;
            if stop == StopReason::Refusal {
                message.calls.clear();
            }
            self.transcript
                .record(TranscriptEntry::Assistant { message: message.clone(), usage })?;
            if message.calls.is_empty() {
                let json = self.json_answers.as_ref().filter(|_| stop == StopReason::Finished);
                let problem = match json.map(|json| json.parse(&message.text)) {
                    None => return Ok(answered(message.text, stop)),
                    Some(Ok(value)) => return Ok(answered(printable_json(value), stop)),
                    Some(Err(problem)) => format!("answer {problem}"),
                };
                if repairs == MAX_REPAIRS {
                    let error = Some(Code::NotMet.error(format!("the model's {problem}")));
                    return Ok(TurnEnd { status: TurnStatus::InvalidAnswer, answer: None, error });
                }
                repairs += 1;
                self.transcript.note(&format!("Your {problem}. Give it again."))?;
                continue;
            }
            if !self.streams() {
                display::model_text(&message.text);
            }
            for (number, call) in (1..).zip(&message.calls) {
                let is_last = number == message.calls.len();
                let result = self.run_tool(call, is_last && stop == StopReason::Length);
                self.transcript.record(TranscriptEntry::Result(result))?;
            }
            if self.toolbox.cancel.is_cancelled() {
                return Err(Code::Cancelled.error("cancelled"));
            }
        }
        let cause =
            format!("stopped: the model has not finished in {max_steps} steps (--max-steps)");
        Err(Code::StepLimit.error(cause))
    }

    fn next_reply(&mut self) -> Result<ChatReply> {
        self.compact(CompactWhen::NearlyFull)?;
        loop {
            let max_output_tokens = self.tokens_left(self.context_size(), 1)?;
            let messages = self.visible_messages();
            let (system, tools) = (&self.system, &self.tools);
            let request = ChatRequest { system, messages: &messages, tools, max_output_tokens };
            match self.ask(request, self.streams()) {
                Err(error)
                    if error.code == Code::ContextTooLong && self.compact(CompactWhen::Now)? => {}
                reply => return reply,
            }
        }
    }

    /// A transcript may hold pictures that an earlier model was shown.
    fn visible_messages(&self) -> Vec<ChatMessage> {
        let mut messages = self.transcript.state.messages.clone();
        for message in &mut messages {
            if let ChatMessage::Result(result) = message
                && result.png.take_if(|_| !self.settings.pictures).is_some()
            {
                result.text += "\n[a picture is left out]";
            }
        }
        messages
    }

    pub(super) fn ask(&self, request: ChatRequest, streams: bool) -> Result<ChatReply> {
        let mut stream = TextStream::default();
        let reply = self.model.ask(request, &self.toolbox.cancel, &mut |event| match event {
            ChatEvent::Text(piece) if streams => stream.write(piece),
            ChatEvent::Text(_) => {}
            ChatEvent::Warning(text) => {
                stream.end_line();
                display::warning(text);
            }
            ChatEvent::Retry { cause, after } => {
                stream.end_line();
                let seconds = after.as_secs_f64();
                display::warning(&format!("{cause}; trying again in {seconds:.1} s"));
            }
        });
        stream.end_line();
        reply
    }

    /// How many tokens the budget leaves for the reply. Fewer than `needed` is an error.
    pub(super) fn tokens_left(&self, input_tokens: u64, needed: u64) -> Result<Option<u64>> {
        let Some(budget) = self.settings.max_tokens else { return Ok(None) };
        let room = budget.get().saturating_sub(self.used.tokens().saturating_add(input_tokens));
        let cause = "stopped: the next request would pass the token budget (--max-tokens)";
        if room < needed.max(1) { Err(Code::TokenLimit.error(cause)) } else { Ok(Some(room)) }
    }

    /// Every call gets a result, run or not, or the service would refuse the next request.
    pub(super) fn run_tool(&mut self, call: &ToolCall, is_truncated: bool) -> ToolResult {
        let is_skipped = self.toolbox.cancel.is_cancelled();
        let output = if is_skipped {
            Err(Code::Cancelled.error("not done: the person cancelled the turn"))
        } else if is_truncated {
            Err(Error::usage("not done: your reply ran into its length limit; do less at a time"))
        } else {
            self.toolbox.run(call, &mut self.transcript)
        };
        // At a question, Ctrl+C arrives as a key and not as a signal.
        if output.as_ref().is_err_and(|error| error.code == Code::Cancelled) {
            self.toolbox.cancel.cancel();
        }
        let mut result =
            output.unwrap_or_else(|error| ToolOutput::new(Err(error))).into_result(call);
        let quarter = (self.model.context_tokens() / 4) as usize * BYTES_PER_TOKEN;
        // Before it is clipped, which could leave half of a key.
        result.text =
            truncate_middle(&self.keys.redact(&result.text), MAX_RESULT_BYTES.min(quarter));
        if !is_skipped {
            display::result(&result);
        }
        result
    }
}

fn answered(text: String, stop: StopReason) -> TurnEnd {
    let too_long = "the answer was cut short by a limit on its tokens";
    let (status, error) = match stop {
        StopReason::Finished => (TurnStatus::Done, None),
        StopReason::Length => (TurnStatus::CutShort, Some(Code::TokenLimit.error(too_long))),
        StopReason::Refusal => {
            (TurnStatus::Declined, Some(Code::NotMet.error("the model declined")))
        }
    };
    TurnEnd { status, answer: Some(text), error }
}

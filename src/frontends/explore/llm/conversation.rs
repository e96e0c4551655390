//! One conversation: asks the model, hands out its calls one by one, and gives up on a model that
//! gets nowhere. It answers the calls that read the source itself.

use std::collections::VecDeque;

use clap::Subcommand;
use shell_use_protocol::{Code, Error, Result, quote};
use shell_use_support::text;

use super::history::ChatHistory;
use crate::frontends::explore::run::ExploreRun;
use crate::frontends::explore::shared_llm::SharedLlm;
use crate::frontends::project::ReadVerb;
use crate::frontends::tools::{self, Tool, ToolOutput};
use crate::llm::{ChatMessage, ChatReply, ChatRequest, StopReason, ToolCall, ToolDefinition};
use crate::verbs::print;

/// Replies in a row with no call that worked.
const MAX_USELESS_REPLIES: u32 = 5;
/// Replies in a row that only read, look or restart.
const MAX_IDLE_REPLIES: u32 = 40;
const MAX_CALLS: usize = 32;
/// Each request pays for its whole history, so a large context is not filled.
const MAX_REQUEST_TOKENS: u64 = 48_000;

pub struct Conversation<'a> {
    llm: &'a SharedLlm,
    /// With the job's number. There is none while the launch is worked out.
    run: Option<(&'a ExploreRun, u64)>,
    system: String,
    tools: Vec<Tool>,
    definitions: Vec<ToolDefinition>,
    history: ChatHistory,
    request_tokens: u64,
    /// Those of the last reply that have no result yet. The first is the current one.
    calls: VecDeque<ToolCall>,
    /// For the next request, after the results.
    notes: Vec<String>,
    useless_replies: u32,
    idle_replies: u32,
    last_problem: String,
}

impl<'a> Conversation<'a> {
    pub fn new(llm: &'a SharedLlm, system: String, mut tools: Vec<Tool>) -> Self {
        tools.extend(llm.project.iter().flat_map(|_| tools::from_grammar::<ReadVerb>()));
        Self {
            llm,
            run: None,
            system,
            definitions: tools.iter().map(Tool::definition).collect(),
            tools,
            history: ChatHistory::default(),
            request_tokens: MAX_REQUEST_TOKENS.min(llm.model.context_tokens() / 4 * 3),
            calls: VecDeque::new(),
            notes: Vec::new(),
            useless_replies: 0,
            idle_replies: 0,
            last_problem: String::new(),
        }
    }

    /// With the run's goal, and the job's place among the others.
    pub fn of_job(run: &'a ExploreRun, job: u64, system: &str, tools: Vec<Tool>) -> Self {
        let llm = run.llm.as_deref().expect("a model's strategy has a model");
        let (settings, mut system) = (&run.settings, system.to_owned());
        let command = shell_use_support::words::join(&settings.config.command);
        system += &format!("\nThe app is started as: {command}\n");
        if settings.jobs > 1 {
            let (number, all) = (job + 1, settings.jobs);
            system += &format!(
                "You are tester {number} of {all}, each with a copy of the app. Divide its \
                 features into {all} parts, and begin with part {number}.\n"
            );
        }
        system.extend(settings.config.goal.as_ref().map(|goal| format!("Your goal: {goal}\n")));
        Self { run: Some((run, job)), ..Self::new(llm, system, tools) }
    }

    pub fn llm(&self) -> &'a SharedLlm {
        self.llm
    }

    pub fn add_note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    /// The model has done what it is there for.
    pub fn mark_progress(&mut self) {
        (self.useless_replies, self.idle_replies) = (0, 0);
    }

    /// Returns false if there is no reply and will be none. `SharedLlm` then has the reason.
    pub fn ask(&mut self) -> bool {
        match self.check_progress().and_then(|()| self.request()) {
            Ok(reply) => {
                self.accept_reply(reply);
                return true;
            }
            Err(error) if error.code == Code::Cancelled => {}
            Err(error) => self.llm.fail(error),
        }
        false
    }

    fn check_progress(&self) -> Result<()> {
        let message = if self.useless_replies >= MAX_USELESS_REPLIES {
            let problem = text::one_line(&text::truncate_middle(&self.last_problem, 400));
            format!("the model made no usable call in {MAX_USELESS_REPLIES} replies: {problem}")
        } else if self.idle_replies >= MAX_IDLE_REPLIES {
            format!("the model did nothing with the app in {MAX_IDLE_REPLIES} replies")
        } else {
            return Ok(());
        };
        Err(Error::usage(message).with_hint("use a model that is good with tools"))
    }

    fn request(&mut self) -> Result<ChatReply> {
        if !self.notes.is_empty() {
            self.history.add(ChatMessage::User(std::mem::take(&mut self.notes).join("\n\n")));
        }
        let run = self.run;
        let on_retry = |line: &str| match run {
            Some((run, _)) => run.progress.print(line),
            None => print::progress(&text::one_line(line)),
        };
        loop {
            let messages = self.history.messages();
            let request = ChatRequest {
                system: &self.system,
                messages: &messages,
                tools: &self.definitions,
                max_output_tokens: None,
            };
            let tokens = request.estimated_tokens();
            if tokens > self.request_tokens && self.history.shorten() {
                continue;
            }
            match self.llm.ask(request, &on_retry) {
                Err(error) if error.code == Code::ContextTooLong && self.history.shorten() => {
                    self.request_tokens = tokens / 4 * 3;
                }
                Ok(reply) => {
                    let logged = run.map_or(Ok(()), |(run, job)| run.record_reply(job, &reply));
                    return logged.map(|()| reply);
                }
                failed => return failed,
            }
        }
    }

    fn accept_reply(&mut self, ChatReply { mut assistant, stop, .. }: ChatReply) {
        self.useless_replies += 1;
        self.idle_replies += 1;
        if assistant.calls.len() > MAX_CALLS {
            assistant.calls.truncate(MAX_CALLS);
            self.add_note(format!("Only the first {MAX_CALLS} calls of a reply are made."));
        }
        if stop == StopReason::Length {
            self.add_note("Your reply was cut off at its limit. Write less at a time.");
        }
        if assistant.calls.is_empty() {
            self.last_problem = match stop {
                StopReason::Refusal => "it declined".into(),
                StopReason::Length => "its reply was cut off".into(),
                StopReason::Finished => format!("it only said {}", quote(&assistant.text)),
            };
            self.add_note("Nobody reads your text. Call one of the tools.");
        }
        self.calls = assistant.calls.clone().into();
        self.history.begin_turn(assistant);
    }

    /// The current call, which must be answered before the next is asked for.
    pub fn next_call<V: Subcommand>(&mut self) -> Option<Result<V>> {
        loop {
            let call = self.calls.front()?;
            let project =
                self.llm.project.as_ref().filter(|_| ReadVerb::has_subcommand(&call.name));
            let Some(project) = project else { return Some(self.parse(call)) };
            match self.parse::<ReadVerb>(call) {
                Ok(verb) => self.answer(verb.run(project)),
                Err(error) => return Some(Err(error)),
            }
        }
    }

    fn parse<V: Subcommand>(&self, call: &ToolCall) -> Result<V> {
        let tool = self.tools.iter().find(|tool| tool.name == call.name).ok_or_else(|| {
            let names: Vec<_> = self.tools.iter().map(|tool| tool.name.as_str()).collect();
            Error::usage(format!("there is no tool {}", quote(&call.name)))
                .with_hint(format!("there are: {}", names.join(", ")))
        })?;
        tool.parse(call.parsed_arguments().map_err(Error::usage)?)?.verb
    }

    pub fn answer(&mut self, result: Result<String>) {
        match &result {
            Ok(_) => self.useless_replies = 0,
            Err(error) => self.last_problem = error.message.clone(),
        }
        self.record_result(result);
    }

    /// Answers every call that is left as not made.
    pub fn skip_calls(&mut self, because: &str) {
        while !self.calls.is_empty() {
            self.record_result(Err(Error::usage(format!("not done, because {because}"))));
        }
    }

    fn record_result(&mut self, result: Result<String>) {
        let result =
            self.calls.pop_front().map(|call| ToolOutput::from_text(result).into_result(&call));
        result.into_iter().for_each(|result| self.history.add(ChatMessage::Result(result)));
    }
}

//! The model, with the token budget and the cancellation that all of a run's conversations share.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use serde::de::IgnoredAny;
use shell_use_protocol::{Code, Error, Result};
use shell_use_support::paths::Home;
use shell_use_support::text;
use tokio_util::sync::CancellationToken;

use super::clock::ExploringClock;
use super::config::Config;
use super::record::{ModelReport, ModelStop, ModelVerdict};
use crate::frontends::project::ProjectFiles;
use crate::llm::{ApiKeys, ChatEvent, ChatReply, ChatRequest, ConfigFile, Model};
use crate::verbs::print;

const DEFAULT_MAX_TOKENS: u64 = 1_000_000;
/// A reply with less room than this would be cut short.
const MIN_REPLY_TOKENS: u64 = 256;
const MAX_VERDICT_BYTES: usize = 2000;

struct LlmState {
    report: ModelReport,
    failure: Option<Error>,
    is_interrupted: bool,
}

pub struct SharedLlm {
    pub model: Model,
    keys: ApiKeys,
    pub project: Option<ProjectFiles>,
    cancel: CancellationToken,
    state: Mutex<LlmState>,
}

impl SharedLlm {
    /// Fills in what `config` leaves open about the model.
    pub fn new(config: &mut Config, keys: ApiKeys) -> Result<Self> {
        let home = Home::from_env()?;
        let settings = ConfigFile::<IgnoredAny>::read(None, &home)?.model;
        let model = Model::new(config.model.clone(), &settings, &keys)?;
        config.model = model.choice();
        let mut saved = config.env.values().chain(&config.command).chain(&config.goal);
        if saved.any(|text| keys.redact(text) != *text) {
            return Err(Error::usage(
                "--env, --goal or the command contains a model's key or a secret",
            )
            .with_hint("they are saved in the run folder, and the model could see them"));
        }
        let project = config.source.as_ref().map(|source| ProjectFiles::new(source, &home, &keys));
        let project = project.transpose()?;
        config.source = project.as_ref().map(|project| project.root().into());
        let report = ModelReport {
            name: config.model.model.clone().unwrap_or_default(),
            max_tokens: *config.max_tokens.get_or_insert(DEFAULT_MAX_TOKENS),
            goal: config.goal.clone(),
            ..ModelReport::default()
        };
        let state = LlmState { report, failure: None, is_interrupted: false }.into();
        Ok(Self { model, keys, project, cancel: CancellationToken::new(), state })
    }

    /// For a service that a project's file has named, and the user has not.
    pub fn require_consent_to_url(&self) -> Result<()> {
        let Some(url) = self.model.foreign_key_recipient() else { return Ok(()) };
        let problem = format!("the settings file would send your API key to {url}");
        if print::can_ask() && print::ask(&format!("{problem}. Allow that?")) {
            return Ok(());
        }
        Err(Error::usage(format!("not run: {problem}"))
            .with_hint(format!("if you trust that service, add --base-url {url}")))
    }

    pub fn report(&self) -> ModelReport {
        self.state.lock().report.clone()
    }

    pub fn record_launch(&self, tries: u32) {
        self.state.lock().report.launch_tries = Some(tries);
    }

    pub fn failure(&self) -> Option<Error> {
        self.state.lock().failure.clone()
    }

    /// Whether no job is to go on.
    pub fn has_ended(&self) -> bool {
        self.cancel.is_cancelled()
    }

    pub fn interrupt(&self) {
        self.state.lock().is_interrupted = true;
        self.cancel.cancel();
    }

    pub fn is_interrupted(&self) -> bool {
        self.state.lock().is_interrupted
    }

    /// A request that is in flight by then is given up.
    pub fn end_after(self: Arc<Self>, time: Duration, clock: Arc<ExploringClock>) {
        thread::spawn(move || {
            // The clock may stand still for a while.
            while let Some(left) = time.checked_sub(clock.elapsed()) {
                thread::sleep(left.max(Duration::from_millis(10)));
            }
            self.cancel.cancel();
        });
    }

    /// Unlike an interrupt, this lets the jobs count their lines and finish shrinking.
    pub fn fail(&self, error: Error) {
        self.state.lock().failure.get_or_insert(error);
        self.cancel.cancel();
    }

    /// One job's model has no more to do. A goal that is reached ends the others too.
    pub fn conclude(&self, summary: &str, goal_reached: bool) {
        let report = &mut self.state.lock().report;
        let goal_reached = goal_reached && report.goal.is_some();
        if report.stop != Some(ModelStop::GoalReached) {
            let summary = text::truncate_middle(summary, MAX_VERDICT_BYTES);
            report.verdict = Some(ModelVerdict { goal_reached, summary });
            report.stop =
                Some(if goal_reached { ModelStop::GoalReached } else { ModelStop::Finished });
        }
        if goal_reached {
            self.cancel.cancel();
        }
    }

    /// `Cancelled` also if the tokens that are left do not cover the request.
    pub fn ask(&self, request: ChatRequest, on_retry: &dyn Fn(&str)) -> Result<ChatReply> {
        let room = {
            let report = &mut self.state.lock().report;
            let spent = report.usage.tokens().saturating_add(request.estimated_tokens());
            let room = report.max_tokens.saturating_sub(spent);
            if room < MIN_REPLY_TOKENS {
                report.stop.get_or_insert(ModelStop::Tokens);
                return Err(Code::Cancelled.error("the token budget is spent"));
            }
            room
        };
        let request = ChatRequest { max_output_tokens: Some(room), ..request };
        let mut reply = self.model.ask(request, &self.cancel, &mut |event| match event {
            ChatEvent::Retry { cause, after } => {
                on_retry(&format!("{cause}; asking again in {:.1} s", after.as_secs_f64()))
            }
            ChatEvent::Warning(text) => on_retry(text),
            ChatEvent::Text(_) => {}
        })?;
        // What it says goes into the run folder and the app.
        reply.assistant.text = self.keys.redact(&reply.assistant.text);
        for call in &mut reply.assistant.calls {
            call.name = self.keys.redact(&call.name);
            call.arguments = self.keys.redact(&call.arguments);
        }
        let report = &mut self.state.lock().report;
        report.requests += 1;
        report.usage += reply.usage;
        Ok(reply)
    }
}

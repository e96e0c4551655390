//! A client for language models, in the dialects of OpenAI and Anthropic.

mod attempt_error;
mod base_url;
mod config;
mod conversation;
mod dialect;
mod http;
mod keys;
mod price;
mod retry;
#[cfg(feature = "tls")]
mod tls;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fmt, thread};

use anyhow::Context as _;
use serde_json::json;
use shell_use_protocol::{Code, Error, Result};
use tokio_util::sync::CancellationToken;

use self::attempt_error::{AttemptError, Remedy};
pub use self::base_url::BaseUrl;
pub use self::config::{ConfigFile, ModelChoice, ModelEndpoint, ModelSettings};
use self::config::{LimitField, Sampling};
pub use self::conversation::*;
use self::dialect::{ModelTarget, PartialReply};
use self::http::HttpClient;
pub use self::http::http_config;
pub use self::keys::ApiKeys;

const HOW_TO_CONFIGURE: &str = "give --endpoint openai|anthropic and --model NAME, plus \
    --base-url URL for a service other than OpenAI or Anthropic; or set endpoint, model and base_url \
    under [model] in config.toml in shell-use's home (SHELL_USE_HOME, by default ~/.shell-use)";
const HOW_TO_SHORTEN: &str = "set context_tokens under [model] in config.toml to the model's limit";

/// A client for one model. Threads may share it.
pub struct Model {
    target: ModelTarget,
    base_url: BaseUrl,
    http: HttpClient,
    settings: ModelSettings,
    keys: ApiKeys,
    has_warned: AtomicBool,
    /// The key is held back, and the user has yet to hear of that.
    must_tell_of_key: AtomicBool,
}

/// What happens while a reply is awaited.
pub enum ChatEvent<'a> {
    Text(&'a str),
    Warning(&'a str),
    /// The text so far is to be discarded.
    Retry {
        cause: &'a str,
        after: Duration,
    },
}

impl Model {
    /// Contacts nothing. With no model configured, the error says how to configure one.
    pub fn new(choice: ModelChoice, settings: &ModelSettings, keys: &ApiKeys) -> Result<Self> {
        let choice = choice.or(settings.choice());
        let missing =
            |message: &str| Code::ModelNotConfigured.error(message).with_hint(HOW_TO_CONFIGURE);
        let model = choice.model.filter(|name| !name.trim().is_empty());
        let model = model.ok_or_else(|| missing("no model is configured"))?;
        let endpoint = choice.endpoint.ok_or_else(|| missing("the model has no endpoint"))?;
        let dialect = endpoint.dialect();
        let base_url = BaseUrl::parse(choice.base_url.as_deref().unwrap_or(dialect.default_url))?;
        let is_default_host = base_url.has_host_of(dialect.default_url);
        let key = keys.for_header(endpoint)?;
        if is_default_host && key.is_none() {
            let variable = endpoint.key_variable();
            let message = format!("{variable} is not set, and {base_url} needs a key");
            let hint = "set it in the environment, or give the --base-url of another service";
            return Err(Code::ModelNotConfigured.error(message).with_hint(hint));
        }
        let is_exposed = key.is_some() && !base_url.is_https() && !base_url.is_loopback();
        let key = key.filter(|_| !is_exposed);
        let limit_field = settings.output_limit_field.unwrap_or(match is_default_host {
            true => LimitField::MaxCompletionTokens,
            false => LimitField::MaxTokens,
        });
        Ok(Self {
            target: ModelTarget {
                endpoint,
                model,
                limit_field,
                sampling: settings.sampling(endpoint)?,
            },
            http: HttpClient::new(dialect, &base_url, key, settings.idle_timeout())?,
            base_url,
            settings: settings.clone(),
            keys: keys.clone(),
            has_warned: AtomicBool::new(false),
            must_tell_of_key: AtomicBool::new(is_exposed),
        })
    }

    /// Another model with the same settings. What `choice` leaves open stays as it is.
    pub fn switch_to(&self, choice: ModelChoice) -> Result<Self> {
        Self::new(choice.or(self.choice()), &self.settings, &self.keys)
    }

    /// Its address, if a key goes there that the user's own settings would not send there.
    pub fn foreign_key_recipient(&self) -> Option<&BaseUrl> {
        let own = self.settings.choice().base_url.and_then(|url| BaseUrl::parse(&url).ok());
        let is_own = own.is_some_and(|own| own.to_string() == self.base_url.to_string())
            || self.base_url.has_host_of(self.target.endpoint.dialect().default_url);
        let has_key = self.keys.for_header(self.target.endpoint).is_ok_and(|key| key.is_some());
        let sends_key = has_key && (self.base_url.is_https() || self.base_url.is_loopback());
        (sends_key && !is_own).then_some(&self.base_url)
    }

    /// With every field set.
    pub fn choice(&self) -> ModelChoice {
        ModelChoice {
            endpoint: Some(self.target.endpoint),
            base_url: Some(self.base_url.to_string()),
            model: Some(self.target.model.clone()),
        }
    }

    pub fn endpoint(&self) -> ModelEndpoint {
        self.target.endpoint
    }

    /// A line for each, by its name in the config file.
    pub fn describe_settings(&self) -> String {
        let Sampling { effort, thinking_tokens, temperature } = &self.target.sampling;
        let (context, output) = (self.context_tokens(), self.settings.max_output_tokens());
        let [effort, thinking, temperature] =
            [json!(effort), json!(thinking_tokens), json!(temperature)];
        format!(
            "context_tokens: {context}\nmax_output_tokens: {output}\neffort: {effort}\nthinking_tokens: {thinking}\ntemperature: {temperature}"
        )
    }

    pub fn context_tokens(&self) -> u64 {
        self.settings.context_tokens()
    }

    /// Blocks until the reply is complete, retries included. Callers act on two of its errors:
    /// [`Code::Cancelled`] and [`Code::ContextTooLong`].
    pub fn ask(
        &self,
        request: ChatRequest,
        cancel: &CancellationToken,
        on_event: &mut dyn FnMut(ChatEvent),
    ) -> Result<ChatReply> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
        runtime.context("cannot start the model's client")?.block_on(async {
            tokio::select! {
                biased;
                () = cancel.cancelled() => Err(Code::Cancelled.error("cancelled")),
                reply = self.ask_with_retries(request, on_event) => reply,
            }
        })
    }

    async fn ask_with_retries(
        &self,
        request: ChatRequest<'_>,
        on_event: &mut dyn FnMut(ChatEvent),
    ) -> Result<ChatReply> {
        if self.must_tell_of_key.swap(false, Ordering::Relaxed) {
            let (variable, url) = (self.target.endpoint.key_variable(), &self.base_url);
            on_event(ChatEvent::Warning(&format!(
                "{variable} is not sent to {url}, because a key goes only over HTTPS or to this machine"
            )));
        }
        let limit = request.max_output_tokens.unwrap_or(u64::MAX);
        let limit = limit.clamp(1, self.settings.max_output_tokens());
        let body = self.target.body(request, limit).to_string();
        let body = self.keys.secrets.mask_json(&body).into_owned();
        let price = self.settings.prices.get(&self.target.model);
        let mut retries = 0;
        loop {
            let error = match self.attempt(body.clone(), on_event).await {
                Ok(reply) => {
                    let reply = reply.finish(request, &self.target, price);
                    self.warn_if_cut(request, &reply.usage, on_event);
                    return Ok(reply);
                }
                Err(error) => error,
            };
            let cause = error.cause(&self.keys);
            let after = match error.remedy {
                Remedy::Retry(asked) if retries < self.settings.retries() => {
                    retry::delay(retries, asked)
                }
                remedy => return Err(self.final_error(remedy, &cause, retries)),
            };
            on_event(ChatEvent::Retry { cause: &cause, after });
            tokio::time::sleep(after).await;
            retries += 1;
        }
    }

    /// Ollama cuts a prompt to its context, which is a power of two unless it was set, with no error.
    fn warn_if_cut(
        &self,
        request: ChatRequest,
        usage: &TokenUsage,
        on_event: &mut dyn FnMut(ChatEvent),
    ) {
        let (counted, sent) = (usage.input_tokens, request.estimated_tokens());
        let is_at_a_limit =
            counted.checked_next_power_of_two().is_some_and(|limit| limit - counted <= 4);
        // The estimate is often half as much again as a true count.
        let is_cut =
            counted >= 1000 && counted < if is_at_a_limit { sent * 4 / 5 } else { sent * 2 / 5 };
        if is_cut && !self.has_warned.swap(true, Ordering::Relaxed) {
            on_event(ChatEvent::Warning(&format!(
                "the service counted {counted} tokens of about {sent} that were sent, so it may have cut the prompt; \
                 for Ollama, raise OLLAMA_CONTEXT_LENGTH, and set context_tokens under [model] in config.toml to match"
            )));
        }
    }

    /// On a thread of its own, because nothing interrupts a host's lookup or a connection's start.
    /// Dropping the future closes the connection.
    async fn attempt(
        &self,
        body: String,
        on_event: &mut dyn FnMut(ChatEvent),
    ) -> Result<PartialReply, AttemptError> {
        let (http, connection) = (self.http.clone(), self.http.connection());
        let agent = connection.0.clone();
        let (sender, mut texts) = tokio::sync::mpsc::unbounded_channel();
        let post = move || http.post(&agent, body, &mut |text| drop(sender.send(text.to_owned())));
        let thread = thread::Builder::new().spawn(post);
        let thread = thread
            .map_err(|error| AttemptError::transient(format!("cannot start a thread: {error}")))?;
        while let Some(text) = texts.recv().await {
            on_event(ChatEvent::Text(&text));
            // So that cancellation comes before text that is still queued.
            tokio::task::yield_now().await;
        }
        thread.join().map_err(|_| AttemptError::permanent("the request's thread panicked"))?
    }

    fn final_error(&self, remedy: Remedy, cause: &str, retries: u8) -> Error {
        let tries = match retries {
            0 => String::new(),
            _ => format!(" (tried {} times)", u32::from(retries) + 1),
        };
        let message = format!("model {self}: {cause}{tries}");
        let check_key = format!("check {}", self.endpoint().key_variable());
        let (code, hint) = match remedy {
            Remedy::Shorten => (Code::ContextTooLong, HOW_TO_SHORTEN),
            Remedy::CheckKey => (Code::ModelRejected, check_key.as_str()),
            Remedy::Configure(hint) => (Code::ModelRejected, hint),
            Remedy::Retry(_) | Remedy::None => return Code::ModelFailed.error(message),
        };
        code.error(message).with_hint(hint)
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.target.model, self.base_url)
    }
}

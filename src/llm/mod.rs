//! A client for language models, in the dialects of OpenAI and Anthropic.

mod address;
mod config;
mod conversation;
mod dialect;
mod fault;
mod http;
mod inbox;
mod keys;
mod price;
mod retry;
#[cfg(feature = "tls")]
mod tls;

use std::thread;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use self::address::BaseUrl;
use self::config::LimitField;
pub use self::config::{Choice, ConfigFile, Endpoint, Settings};
pub use self::conversation::*;
use self::dialect::{Draft, Target};
use self::fault::{Fault, Remedy};
use self::http::Service;
use self::inbox::{Inbox, Note};
pub use self::keys::Keys;
use crate::protocol::{Error, Result};

const HOW_TO_CHOOSE: &str = "give --endpoint openai|anthropic and --model NAME, with --base-url URL \
    for another service than the API's maker; or set endpoint, model and base_url under [model] in \
    config.toml in shell-use's home (SHELL_USE_HOME, by default ~/.shell-use)";

/// Threads may share one.
pub struct Model {
    target: Target,
    base_url: BaseUrl,
    service: Service,
    settings: Settings,
    keys: Keys,
}

/// What happens while a reply is awaited.
pub enum Event<'a> {
    Text(&'a str),
    /// The text so far is void.
    Retry {
        cause: &'a str,
        after: Duration,
    },
}

#[derive(Debug)]
pub enum Failure {
    Cancelled,
    /// The service says that the request does not fit the model's context.
    TooLong(Error),
    Other(Error),
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Cancelled => Error::internal("the request to the model was cancelled"),
            Failure::TooLong(error) | Failure::Other(error) => error,
        }
    }
}

impl Model {
    /// Contacts nothing. With no model configured, the error says how to configure one.
    pub fn new(choice: Choice, settings: &Settings, keys: &Keys) -> Result<Self> {
        let choice = choice.over(settings.choice());
        let unchosen = |message: &str| Error::usage(message).with_hint(HOW_TO_CHOOSE);
        let model = choice.model.filter(|name| !name.trim().is_empty());
        let model = model.ok_or_else(|| unchosen("no model is configured"))?;
        let endpoint = choice.endpoint.ok_or_else(|| unchosen("the model has no endpoint"))?;
        let dialect = endpoint.dialect();
        let base_url = BaseUrl::parse(choice.base_url.as_deref().unwrap_or(dialect.makers_url))?;
        let is_makers = base_url.has_host_of(dialect.makers_url);
        let key = keys.for_header(endpoint)?;
        if is_makers && key.is_none() {
            let variable = endpoint.key_variable();
            return Err(Error::usage(format!("{variable} is not set, and {base_url} needs a key"))
                .with_hint(
                    "set it in the environment, or give the --base-url of another service",
                ));
        }
        let limit_field = settings.output_limit_field.unwrap_or(match is_makers {
            true => LimitField::MaxCompletionTokens,
            false => LimitField::MaxTokens,
        });
        Ok(Self {
            target: Target { endpoint, model, limit_field },
            service: Service::new(dialect, &base_url, key, settings.silence())?,
            base_url,
            settings: settings.clone(),
            keys: keys.clone(),
        })
    }

    /// With every field set.
    pub fn choice(&self) -> Choice {
        Choice {
            endpoint: Some(self.target.endpoint),
            base_url: Some(self.base_url.to_string()),
            model: Some(self.target.model.clone()),
        }
    }

    pub fn endpoint(&self) -> Endpoint {
        self.target.endpoint
    }

    pub fn context_tokens(&self) -> u64 {
        self.settings.context_tokens()
    }

    /// Blocks until the reply is whole, retries included.
    pub fn ask(
        &self,
        request: Request,
        cancel: &CancellationToken,
        on_event: &mut dyn FnMut(Event),
    ) -> Result<Reply, Failure> {
        let limit = request.max_output_tokens.unwrap_or(u64::MAX);
        let limit = limit.clamp(1, self.settings.max_output_tokens());
        let body = self.target.body(request, limit).to_string();
        let inbox = Inbox::new(cancel);
        let mut retries = 0;
        loop {
            let fault = match self.attempt(&body, &inbox, on_event)? {
                Ok(draft) => {
                    let price = self.settings.prices.get(&self.target.model);
                    return Ok(draft.finish(request, &self.target, price));
                }
                Err(fault) => fault,
            };
            let cause = fault.cause(&self.keys);
            let after = match fault.remedy {
                Remedy::Retry(asked) if retries < self.settings.retries() => {
                    retry::delay(retries, asked)
                }
                _ => return Err(self.failure(fault.remedy, &cause, retries)),
            };
            on_event(Event::Retry { cause: &cause, after });
            inbox.pause(after)?;
            retries += 1;
        }
    }

    /// On a thread of its own, because nothing interrupts a host's lookup or a connection's start.
    fn attempt(
        &self,
        body: &str,
        inbox: &Inbox,
        on_event: &mut dyn FnMut(Event),
    ) -> Result<Result<Draft, Fault>, Failure> {
        inbox.pause(Duration::ZERO)?;
        let (exchange, _connection) = self.service.exchange(body);
        let post = inbox.post();
        let spawned = thread::Builder::new().spawn(move || {
            post.outcome_of(|| exchange.run(&mut |text| post.text(text)));
        });
        if let Err(error) = spawned {
            return Ok(Err(Fault::passing(format!("cannot start a thread: {error}"))));
        }
        loop {
            match inbox.next() {
                Note::Text(text) => on_event(Event::Text(&text)),
                Note::Outcome(outcome) => return Ok(*outcome),
                Note::Cancelled => return Err(Failure::Cancelled),
            }
        }
    }

    fn failure(&self, remedy: Remedy, cause: &str, retries: u8) -> Failure {
        let Target { model, endpoint, .. } = &self.target;
        let tries = match retries {
            0 => String::new(),
            _ => format!(" (tried {} times)", u32::from(retries) + 1),
        };
        let message = format!("model {model} at {}: {cause}{tries}", self.base_url);
        let misconfigured = |hint: &str| Error::usage(&message).with_hint(hint);
        Failure::Other(match remedy {
            Remedy::Shorten => {
                let hint = "set context_tokens under [model] in config.toml to the model's limit";
                return Failure::TooLong(misconfigured(hint));
            }
            Remedy::Key => misconfigured(&format!("check {}", endpoint.key_variable())),
            Remedy::Configure(hint) => misconfigured(hint),
            Remedy::Retry(_) | Remedy::None => Error::internal(message),
        })
    }
}

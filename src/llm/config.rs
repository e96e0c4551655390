//! Which model to use: options, over the `[model]` table of the user's config file.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};
use std::path::Path;
use std::time::Duration;

use clap::{Args, ValueEnum};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use shell_use_protocol::{Error, Result};
use shell_use_support::files;
use shell_use_support::paths::Home;

use super::price::Price;

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelEndpoint {
    Openai,
    #[serde(rename = "openai-responses")]
    OpenaiResponses,
    Anthropic,
}

impl ModelEndpoint {
    pub fn key_variable(self) -> &'static str {
        match self {
            Self::Openai | Self::OpenaiResponses => "OPENAI_API_KEY",
            Self::Anthropic => "ANTHROPIC_API_KEY",
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Args, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelChoice {
    /// The API that the model's service uses
    #[arg(long, value_name = "API")]
    pub endpoint: Option<ModelEndpoint>,
    /// The service's URL [default: OpenAI's or Anthropic's own, depending on --endpoint]
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// The model's name at that service
    #[arg(long, value_name = "NAME")]
    pub model: Option<String>,
}

impl ModelChoice {
    /// Takes nothing from a choice of the other maker's API, whose address must not get this one's key.
    pub fn or(self, other: Self) -> Self {
        if self
            .endpoint
            .zip(other.endpoint)
            .is_some_and(|(ours, theirs)| ours.key_variable() != theirs.key_variable())
        {
            return self;
        }
        Self {
            endpoint: self.endpoint.or(other.endpoint),
            base_url: self.base_url.or(other.base_url),
            model: self.model.or(other.model),
        }
    }
}

/// The `[model]` table.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSettings {
    endpoint: Option<ModelEndpoint>,
    base_url: Option<String>,
    model: Option<String>,
    context_tokens: Option<NonZeroU64>,
    max_output_tokens: Option<NonZeroU64>,
    pub(super) output_limit_field: Option<LimitField>,
    effort: Option<String>,
    thinking_tokens: Option<u64>,
    temperature: Option<f64>,
    timeout: Option<NonZeroU32>,
    retries: Option<u8>,
    pub(super) prices: BTreeMap<String, Price>,
}

/// Chat Completions has an older and a newer name for the limit, and services differ in which they take.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LimitField {
    MaxTokens,
    MaxCompletionTokens,
}

/// Which values a model takes is left to its service.
#[derive(Debug, Default)]
pub struct Sampling {
    pub effort: Option<String>,
    pub thinking_tokens: Option<u64>,
    pub temperature: Option<f64>,
}

impl ModelSettings {
    pub(super) fn sampling(&self, endpoint: ModelEndpoint) -> Result<Sampling> {
        let Self { effort, thinking_tokens, temperature, .. } = self.clone();
        Err(Error::usage(match thinking_tokens {
            Some(_) if endpoint == ModelEndpoint::OpenaiResponses => {
                "openai-responses does not support thinking_tokens; set effort instead"
            }
            Some(tokens) if tokens >= self.max_output_tokens() => {
                "thinking_tokens must be below max_output_tokens"
            }
            _ if temperature.is_some_and(|it| !(0.0..=2.0).contains(&it)) => {
                "the temperature must be from 0 to 2"
            }
            _ => return Ok(Sampling { effort, thinking_tokens, temperature }),
        }))
    }

    pub fn choice(&self) -> ModelChoice {
        let (base_url, model) = (self.base_url.clone(), self.model.clone());
        ModelChoice { endpoint: self.endpoint, base_url, model }
    }

    pub(super) fn context_tokens(&self) -> u64 {
        self.context_tokens.map_or(128_000, u64::from)
    }

    /// Some services refuse a limit that would not fit beside the input.
    pub(super) fn max_output_tokens(&self) -> u64 {
        let for_text = self.context_tokens().div_ceil(4).min(8192);
        self.max_output_tokens
            .map_or(for_text.saturating_add(self.thinking_tokens.unwrap_or(0)), u64::from)
    }

    pub(super) fn idle_timeout(&self) -> Duration {
        Duration::from_secs(self.timeout.map_or(300, u32::from).into())
    }

    pub(super) fn retries(&self) -> u8 {
        self.retries.unwrap_or(4)
    }
}

/// `Agent` is the `[agent]` table, or `IgnoredAny`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConfigFile<Agent> {
    pub model: ModelSettings,
    pub agent: Agent,
}

impl<Agent: Default + DeserializeOwned> ConfigFile<Agent> {
    /// The file that is named, or else the home's, which need not exist.
    pub fn read(named: Option<&Path>, home: &Home) -> Result<Self> {
        match named {
            None if !home.config().exists() => Ok(Self::default()),
            _ => files::read_toml(named.unwrap_or(&home.config())),
        }
    }
}

//! The services' keys. They have no `Debug` and no `Serialize`, so that nothing writes them out.

use std::ffi::OsString;

use clap::ValueEnum;
use shell_use_protocol::{Error, Result};
use shell_use_support::logging::LogFailure;
use shell_use_support::secrets::{self, Secrets};
use shell_use_sys as sys;

use super::ModelEndpoint;

/// Local servers are given keys such as `none`, which are ordinary words too.
const MIN_SECRET_BYTES: usize = 8;

#[derive(Clone, Default)]
pub struct ApiKeys {
    openai: Option<String>,
    anthropic: Option<String>,
    /// Those of `SHELL_USE_SECRETS`, which are kept from models and files as the keys are.
    pub secrets: Secrets,
}

impl ApiKeys {
    /// Takes them out of the environment, so that no child gets them. Call it before any thread starts.
    pub fn take() -> Self {
        Self::read(sys::take_secret)
    }

    /// Leaves them in the environment.
    pub fn peek() -> Self {
        Self::read(|name| std::env::var_os(name))
    }

    fn read(variable: impl Fn(&str) -> Option<OsString>) -> Self {
        let key = |endpoint: ModelEndpoint| {
            let key = variable(endpoint.key_variable())?.to_string_lossy().trim().to_owned();
            (!key.is_empty()).then_some(key)
        };
        let is_key = |name: &OsString| {
            ModelEndpoint::value_variants().iter().any(|it| name == it.key_variable())
        };
        let detected = secrets::detect(std::env::vars_os().filter(|(name, _)| !is_key(name)));
        // A bad one is refused when a session opens.
        let secrets = secrets::listed_in_environment().and_then(|values| Secrets::new(&values));
        let secrets = secrets.unwrap_or_default();
        secrets.add_detected(&detected).log_failure("mask the detected secrets");
        Self {
            openai: key(ModelEndpoint::Openai),
            anthropic: key(ModelEndpoint::Anthropic),
            secrets,
        }
    }

    /// With `[key]` in place of each key, and the secrets masked.
    pub fn redact(&self, text: &str) -> String {
        self.secrets.mask(&self.replace_keys(text)).into()
    }

    /// For a file, which must not hold the detected secrets either.
    pub fn redact_json(&self, json: &str) -> String {
        self.secrets.for_files().mask_json(&self.replace_keys(json)).into()
    }

    fn replace_keys(&self, text: &str) -> String {
        let mut keys: Vec<_> = self.openai.iter().chain(&self.anthropic).collect();
        keys.retain(|key| key.len() >= MIN_SECRET_BYTES);
        // One may hold the other.
        keys.sort_by_key(|key| std::cmp::Reverse(key.len()));
        keys.into_iter().fold(text.into(), |text: String, key| text.replace(key, "[key]"))
    }

    pub fn for_header(&self, endpoint: ModelEndpoint) -> Result<Option<&str>> {
        let key = match endpoint {
            ModelEndpoint::Openai | ModelEndpoint::OpenaiResponses => self.openai.as_deref(),
            ModelEndpoint::Anthropic => self.anthropic.as_deref(),
        };
        if key.is_some_and(|key| key.bytes().any(|byte| !(b' '..=b'~').contains(&byte))) {
            let variable = endpoint.key_variable();
            return Err(Error::usage(format!(
                "{variable} contains a character that is not valid in an API key"
            )));
        }
        Ok(key)
    }
}

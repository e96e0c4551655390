//! What a request costs, at prices that the user gives.

use serde::Deserialize;
use shell_use_protocol::Result;

use super::TokenUsage;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    input: PerMillion,
    output: PerMillion,
    cached_input: Option<PerMillion>,
    cache_write: Option<PerMillion>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
struct PerMillion(f64);

impl TryFrom<f64> for PerMillion {
    type Error = &'static str;

    fn try_from(price: f64) -> Result<Self, Self::Error> {
        let is_valid = price.is_finite() && price >= 0.0;
        is_valid.then_some(Self(price)).ok_or("a price must be a number from 0 up")
    }
}

impl Price {
    /// `written` is the part of the input that went into the service's cache.
    pub fn of(&self, usage: &TokenUsage, written: u64) -> f64 {
        let plain = usage.input_tokens.saturating_sub(usage.cached_tokens).saturating_sub(written);
        let parts = [
            (plain, self.input),
            (usage.cached_tokens, self.cached_input.unwrap_or(self.input)),
            (written, self.cache_write.unwrap_or(self.input)),
            (usage.output_tokens, self.output),
        ];
        parts.iter().map(|(tokens, price)| *tokens as f64 * price.0).sum::<f64>() / 1e6
    }
}

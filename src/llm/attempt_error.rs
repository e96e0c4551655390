//! Why an attempt failed, and what would help.

use std::time::{Duration, SystemTime};

use serde_json::Value;
use ureq::http::HeaderMap;

use super::{ApiKeys, retry};

const MAX_CAUSE_CHARS: usize = 500;
pub const CHECK_ADDRESS: &str = "check --endpoint, --model and --base-url, which often ends in /v1";
/// No code for it is common to the services, so their messages are searched.
const OVERFLOW_PHRASES: &[&str] = &[
    "context_length_exceeded",
    "context length",
    "context limit",
    "context size",
    "context window",
    "prompt is too long",
    "input is too long",
    "maximum prompt length",
    "maximum number of tokens allowed",
];

#[derive(Debug)]
pub struct AttemptError {
    /// It may hold whatever the service sent.
    message: String,
    pub remedy: Remedy,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Remedy {
    /// After the time that the service asks for, if it does.
    Retry(Option<Duration>),
    Shorten,
    CheckKey,
    Configure(&'static str),
    None,
}

impl AttemptError {
    pub fn new(message: impl Into<String>, remedy: Remedy) -> Self {
        Self { message: message.into(), remedy }
    }

    pub fn permanent(message: impl Into<String>) -> Self {
        Self::new(message, Remedy::None)
    }

    pub fn transient(message: impl Into<String>) -> Self {
        Self::new(message, Remedy::Retry(None))
    }

    pub fn from_status(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let json = serde_json::from_str(body).unwrap_or(Value::Null);
        let words = error_message(&json).unwrap_or(body.into());
        let words = words.trim();
        let colon = if words.is_empty() { "" } else { ": " };
        let message = format!("HTTP {status}{colon}{words}");
        let remedy = match status {
            300..=399 => {
                Remedy::Configure("redirects are not followed: give the final URL as --base-url")
            }
            413 => Remedy::Shorten,
            // A limit on tokens a minute is reported in similar words.
            _ if status != 429 && is_overflow(body) => Remedy::Shorten,
            _ if is_out_of_quota(&json) => Remedy::None,
            _ if retry::is_retryable(status, headers) => {
                Remedy::Retry(retry::retry_after(headers, SystemTime::now()))
            }
            401 | 403 => Remedy::CheckKey,
            404 | 405 => Remedy::Configure(CHECK_ADDRESS),
            _ => Remedy::None,
        };
        match remedy {
            Remedy::Retry(Some(asked)) if asked > retry::MAX_RETRY_AFTER => {
                let (asked, limit) = (asked.as_secs(), retry::MAX_RETRY_AFTER.as_secs());
                let wait = format!(
                    "the service asks for a wait of {asked} s, over the limit of {limit} s"
                );
                Self::permanent(format!("{wait}: {message}"))
            }
            _ => Self { message, remedy },
        }
    }

    /// An error that comes after a status of 200.
    pub fn from_event(event: &Value) -> Self {
        let (error, whole) = (&event["error"], event.to_string());
        let is_permanent = matches!(
            error["type"].as_str().unwrap_or_default(),
            "invalid_request_error" | "authentication_error" | "permission_error" | "billing_error"
        );
        let remedy = match error["code"].as_u64() {
            _ if is_overflow(&whole) => Remedy::Shorten,
            _ if is_permanent || is_out_of_quota(event) => Remedy::None,
            Some(status @ 400..500) if !retry::is_retryable(status as u16, &HeaderMap::new()) => {
                Remedy::None
            }
            _ => Remedy::Retry(None),
        };
        Self::new(
            format!("an error in the reply: {}", error_message(event).unwrap_or(whole)),
            remedy,
        )
    }

    /// Fit to print: one short line, with no key and no control character.
    pub fn cause(&self, keys: &ApiKeys) -> String {
        let message = keys.redact(&self.message);
        let words = message.split(|c: char| c.is_whitespace() || c.is_control());
        let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        match line.char_indices().nth(MAX_CAUSE_CHARS) {
            Some((cut, _)) => format!("{}…", &line[..cut]),
            None => line,
        }
    }
}

fn error_message(json: &Value) -> Option<String> {
    let pointers = ["/error/message", "/error", "/message", "/detail"];
    let message = pointers.into_iter().find_map(|pointer| json.pointer(pointer)?.as_str())?;
    // A gateway puts the provider's own words there.
    Some(match &json["error"]["metadata"]["raw"] {
        Value::Null => message.into(),
        Value::String(raw) => format!("{message}: {raw}"),
        raw => format!("{message}: {raw}"),
    })
}

fn is_overflow(body: &str) -> bool {
    let body = body.to_lowercase();
    OVERFLOW_PHRASES.iter().any(|words| body.contains(words))
}

/// It comes as a 429, but no wait ends it.
fn is_out_of_quota(json: &Value) -> bool {
    ["code", "type"].into_iter().any(|field| json["error"][field] == "insufficient_quota")
}

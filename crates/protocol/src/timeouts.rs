//! How long each class of wait lasts.

use std::time::Duration;

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

#[derive(Debug, Clone, Copy)]
pub enum TimeoutClass {
    Text,
    Idle,
    Command,
    Exit,
    Ready,
}

impl TimeoutClass {
    pub const ALL: [Self; 5] = [Self::Text, Self::Idle, Self::Command, Self::Exit, Self::Ready];

    pub fn variable(self) -> &'static str {
        match self {
            Self::Text => "SHELL_USE_TIMEOUT_TEXT_MS",
            Self::Idle => "SHELL_USE_TIMEOUT_IDLE_MS",
            Self::Command => "SHELL_USE_TIMEOUT_COMMAND_MS",
            Self::Exit => "SHELL_USE_TIMEOUT_EXIT_MS",
            Self::Ready => "SHELL_USE_TIMEOUT_READY_MS",
        }
    }

    fn default_ms(self) -> u64 {
        match self {
            Self::Text | Self::Idle => 5_000,
            Self::Command | Self::Exit | Self::Ready => 30_000,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Args, Serialize, Deserialize, JsonSchema)]
pub struct Timeouts {
    /// This session's default timeout when waiting for text or a title
    #[arg(long, value_name = "MS")]
    pub timeout_text: Option<u64>,
    /// This session's default timeout for `wait idle`
    #[arg(long, value_name = "MS")]
    timeout_idle: Option<u64>,
    /// This session's default timeout when waiting for a command to finish
    #[arg(long, value_name = "MS")]
    timeout_command: Option<u64>,
    /// This session's default timeout for `wait exit`
    #[arg(long, value_name = "MS")]
    timeout_exit: Option<u64>,
    /// This session's default timeout when waiting for the prompt
    #[arg(long, value_name = "MS")]
    timeout_ready: Option<u64>,
    /// No wait takes longer, whatever its own timeout.
    #[arg(skip)]
    #[schemars(skip)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ceiling_ms: Option<u64>,
}

impl Timeouts {
    pub fn from_fn(mut ms: impl FnMut(TimeoutClass) -> Option<u64>) -> Self {
        let [timeout_text, timeout_idle, timeout_command, timeout_exit, timeout_ready] =
            TimeoutClass::ALL.map(&mut ms);
        Self {
            timeout_text,
            timeout_idle,
            timeout_command,
            timeout_exit,
            timeout_ready,
            ceiling_ms: None,
        }
    }

    pub fn from_env() -> Result<Self> {
        let mut values = [None; 5];
        for class in TimeoutClass::ALL {
            values[class as usize] = number_from_env(class.variable())?;
        }
        Ok(Self::from_fn(|class| values[class as usize]))
    }

    pub fn get(&self, class: TimeoutClass) -> Option<u64> {
        match class {
            TimeoutClass::Text => self.timeout_text,
            TimeoutClass::Idle => self.timeout_idle,
            TimeoutClass::Command => self.timeout_command,
            TimeoutClass::Exit => self.timeout_exit,
            TimeoutClass::Ready => self.timeout_ready,
        }
    }

    pub fn or(self, fallback: Self) -> Self {
        let merged = Self::from_fn(|class| self.get(class).or(fallback.get(class)));
        Self { ceiling_ms: self.ceiling_ms.or(fallback.ceiling_ms), ..merged }
    }

    pub fn ms(&self, class: TimeoutClass) -> u64 {
        self.get(class).unwrap_or(class.default_ms())
    }

    pub fn effective(&self) -> EffectiveTimeouts {
        let [text, idle, command, exit, ready] = TimeoutClass::ALL.map(|class| self.ms(class));
        EffectiveTimeouts { text, idle, command, exit, ready }
    }

    pub fn resolve(&self, class: TimeoutClass, explicit: Timeout) -> Duration {
        self.capped(explicit.timeout.unwrap_or(self.ms(class)))
    }

    pub fn capped(&self, ms: u64) -> Duration {
        millis(ms.min(self.ceiling_ms.unwrap_or(ms)))
    }
}

#[derive(Debug, Clone, Copy, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Timeout {
    /// Give up after this many milliseconds
    #[arg(long, value_name = "MS")]
    pub timeout: Option<u64>,
}

/// In milliseconds.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct EffectiveTimeouts {
    pub text: u64,
    pub idle: u64,
    pub command: u64,
    pub exit: u64,
    pub ready: u64,
}

/// A user's milliseconds, capped at a year so that adding them to an instant cannot overflow.
pub fn millis(ms: u64) -> Duration {
    Duration::from_millis(ms).min(Duration::from_secs(365 * 24 * 3600))
}

/// A whole number from the environment; unset or empty is `None`.
pub fn number_from_env(name: &str) -> Result<Option<u64>> {
    let Some(value) = std::env::var_os(name).filter(|value| !value.is_empty()) else {
        return Ok(None);
    };
    let number = value.to_str().and_then(|value| value.trim().parse().ok());
    number.map(Some).ok_or_else(|| Error::usage(format!("{name} is {value:?}, not a whole number")))
}

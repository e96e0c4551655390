//! Which model to use: options, over the `[model]` table of the user's config file.

use std::path::Path;

use clap::{Args, ValueEnum};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::files;
use crate::paths::Home;

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Endpoint {
    Openai,
    Anthropic,
}

#[derive(Debug, Clone, Default, PartialEq, Args, Serialize, Deserialize)]
pub struct Choice {
    /// The API that the model's service speaks
    #[arg(long, value_name = "API")]
    pub endpoint: Option<Endpoint>,
    /// The service's address [default: that of the API's maker]
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// The model's name at that service
    #[arg(long, value_name = "NAME")]
    pub model: Option<String>,
}

impl Choice {
    pub fn over(self, other: Self) -> Self {
        todo!("{other:?}")
    }
}

/// The `[model]` table.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {}

/// `Agent` is the `[agent]` table, or `IgnoredAny`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConfigFile<Agent> {
    pub model: Settings,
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

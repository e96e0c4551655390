//! The model that the config file chooses. Its service is not contacted.

use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::json;
use shell_use_protocol::Result;
use shell_use_support::paths::Home;

use super::check::Check;
use crate::llm::{ApiKeys, ConfigFile, Model, ModelChoice};

const NAME: &str = "model";

pub fn checks(_: Duration) -> Vec<Check> {
    // Another section reports a home that cannot be found.
    let Ok(home) = Home::from_env() else { return Vec::new() };
    vec![configured(&home).unwrap_or_else(|error| {
        let fix = error.hint.unwrap_or_else(|| format!("correct {}", home.config().display()));
        Check::warning(NAME, error.message, fix)
    })]
}

fn configured(home: &Home) -> Result<Check> {
    let settings = ConfigFile::<IgnoredAny>::read(None, home)?.model;
    if settings.choice().model.is_none() {
        return Ok(Check::ok(
            NAME,
            format!("no model is configured in {}", home.config().display()),
        ));
    }
    let keys = ApiKeys::peek();
    let model = Model::new(ModelChoice::default(), &settings, &keys)?;
    let (endpoint, choice) = (model.endpoint(), model.choice());
    let (name, url) = (choice.model.unwrap_or_default(), choice.base_url.unwrap_or_default());
    let has_key = keys.for_header(endpoint)?.is_some();
    let key = format!("{} is {}", endpoint.key_variable(), if has_key { "set" } else { "not set" });
    let facts = json!({ "endpoint": endpoint, "base_url": url, "model": name, "key": has_key });
    Ok(Check::ok(NAME, format!("{name} at {url}, which was not contacted; {key}"))
        .with_facts(facts))
}

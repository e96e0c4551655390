//! `expect no-crash`: the check that the explorer makes after each action.

use anyhow::Context as _;
use serde_json::json;

use super::{Context, Outcome};
use crate::protocol::{Error, Examine, Observation, Result, SessionRequest, Timeout};
use crate::verbs::crash;

impl Context {
    pub fn examine(&mut self, request: Examine) -> Result<Observation> {
        let data = self.ask_session(SessionRequest::Examine(request))?.data.unwrap_or_default();
        Ok(serde_json::from_value(data).context("the daemon sent no observation")?)
    }
}

pub fn expect(context: &mut Context, timeout: Timeout) -> Result<Outcome> {
    let seen = context.examine(Examine { eager: false, timeout })?;
    match crash::judge(&seen) {
        Some(fault) => {
            Err(Error::assertion(&fault.summary).with_data(json!(fault)).with_screen(seen.text))
        }
        None => Ok(Outcome::default()),
    }
}

//! Replaces secrets in text with one `*` for each column, so that a screen keeps its layout.

mod search;
mod stream;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::env;
use std::ffi::OsString;
use std::sync::Arc;

use parking_lot::Mutex;
use regex::regex;
use shell_use_protocol::{Code, Error, Result, SECRETS_VARIABLE, Secret, to_json};

use self::search::SecretSearch;
pub use self::stream::StreamMask;

const MAX_SECRETS: usize = 256;

/// Its clones share their values, so one that is added later is masked by all of them.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Mutex<Option<Arc<SecretSearch>>>>);

impl Secrets {
    pub fn new(values: &[Secret]) -> Result<Self> {
        let secrets = Self::default();
        secrets.add(values).map(|()| secrets)
    }

    pub fn add(&self, values: &[Secret]) -> Result<()> {
        let mut search = self.0.lock();
        let known = search.as_ref().map_or(&[][..], |search| &search.values);
        let new: Vec<_> = values.iter().filter(|value| !known.contains(value)).cloned().collect();
        if known.len() + new.len() > MAX_SECRETS {
            return Err(
                Code::LimitExceeded.error(format!("too many secrets: the limit is {MAX_SECRETS}"))
            );
        }
        if !new.is_empty() {
            *search = Some(Arc::new(SecretSearch::new([known, &new].concat())));
        }
        Ok(())
    }

    pub fn values(&self) -> Vec<Secret> {
        self.search().map(|search| search.values.clone()).unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.search().is_none()
    }

    fn search(&self) -> Option<Arc<SecretSearch>> {
        self.0.lock().clone()
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let Some(search) = self.search() else { return text.into() };
        search::hide(text, &search.find(text, false).0, 0..text.len())
    }

    /// Masks the strings of a JSON text, other than its keys.
    pub fn mask_json<'a>(&self, json: &'a str) -> Cow<'a, str> {
        if self.is_empty() {
            return json.into();
        }
        let mask = |found: &regex::Captures<'_>| {
            let text = serde_json::from_str::<String>(&found[0]);
            match text.as_deref().map(|text| self.mask(text)) {
                Ok(Cow::Owned(masked)) => to_json(masked).to_string(),
                _ => found[0].to_owned(),
            }
        };
        regex!(r#""(?:[^"\\]|\\.)*":?"#).replace_all(json, mask)
    }

    pub fn mask_error(&self, error: Error) -> Error {
        let mask = |text: String| self.mask(&text).into_owned();
        let (hint, screen) = (error.hint.map(mask), error.screen.map(mask));
        Error { message: mask(error.message), hint, screen, ..error }
    }
}

/// The secret that the variable `name` holds as `value`.
pub fn from_variable(name: &str, value: Option<OsString>) -> Result<Secret> {
    let secret = value.ok_or(Error::usage("it is not set")).and_then(|value| {
        value.into_string().map_err(|_| Error::usage("it is not UTF-8"))?.try_into()
    });
    secret.map_err(|error| Error { message: format!("the variable {name}: {error}"), ..error })
}

/// The variables that `SHELL_USE_SECRETS` names.
pub fn listed_names() -> Vec<String> {
    let list = env::var_os(SECRETS_VARIABLE).unwrap_or_default();
    let is_separator = |c: char| c.is_whitespace() || matches!(c, ',' | ':' | ';');
    list.to_string_lossy().split(is_separator).filter(|it| !it.is_empty()).map(Into::into).collect()
}

/// Their values. One that is unset or empty, as in a CI run for a fork, has nothing to hide.
pub fn listed(variable: impl Fn(&str) -> Option<OsString>) -> Result<Vec<Secret>> {
    let read = |name: &String| {
        let value = variable(name).filter(|value| !value.is_empty())?;
        let hint = format!("{SECRETS_VARIABLE} names it");
        Some(from_variable(name, Some(value)).map_err(|error| error.with_hint(hint)))
    };
    listed_names().iter().filter_map(read).collect()
}

pub fn listed_in_environment() -> Result<Vec<Secret>> {
    listed(|name| env::var_os(name))
}

//! Replaces secrets in text with one `*` for each column, so that a screen keeps its layout.

mod checksum;
mod detect;
mod labelled;
mod names;
mod recognize;
mod search;
mod stream;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::env;
use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use regex::regex;
use serde_json::Value;
use shell_use_protocol::{
    Caller, Code, Error, NOT_SECRETS_VARIABLE, ReplyLine, Result, SECRETS_VARIABLE, Secret, to_json,
};

pub use self::detect::{
    detect, detect_in_command, detect_in_environment, detect_in_file, detect_in_list,
};
pub use self::names::NAME_HINTS;
pub use self::recognize::bare_secret;
use self::recognize::{Recognized, recognize};
use self::search::{SecretMatches, SecretSearch};
pub use self::stream::StreamMask;

const MAX_SECRETS: usize = 256;
const MAX_UNSTORED: usize = 8 * MAX_SECRETS;
/// A log may have a new token on every line, and each one that is remembered slows the search.
const MAX_REMEMBERED: usize = 64;

/// In a reply these hold the protocol's own words and names, which no program has printed.
const OWN_FIELDS: [&str; 20] = [
    "activity", "closed", "code", "event", "kind", "liveness", "name", "project", "projects",
    "recording", "session", "session_shell", "settled", "shell", "state", "status", "underline",
    "underline_style", "waiting", "widths",
];

type SharedSearch = Arc<Mutex<Option<Arc<SecretSearch>>>>;

/// Its clones share their values, so one that is added later is masked by all of them.
#[derive(Clone, Default)]
pub struct Secrets {
    declared: SharedSearch,
    /// The declared ones, and those that were only detected.
    unstored: SharedSearch,
    /// How many of those were recognised in output.
    remembered: Arc<AtomicUsize>,
    /// The names that mark no secret, if they are not those that this process lists.
    exempt: Option<Arc<[String]>>,
    /// It also masks whatever looks like a secret.
    is_for_files: bool,
}

/// Returns whether any value was new.
fn extend(search: &SharedSearch, values: &[Secret], limit: usize) -> Result<bool> {
    let mut search = search.lock();
    let known = search.as_ref().map_or(&[][..], |search| &search.values);
    let mut new = Vec::new();
    for value in values {
        if !known.contains(value) && !new.contains(value) {
            new.push(value.clone());
        }
    }
    if known.len() + new.len() > limit {
        return Err(Code::LimitExceeded.error(format!("too many secrets: the limit is {limit}")));
    }
    if !new.is_empty() {
        *search = Some(Arc::new(SecretSearch::new([known, &new].concat())));
    }
    Ok(!new.is_empty())
}

fn mask_fields(value: &mut Value, secrets: &Secrets, has_own_names: bool) {
    match value {
        Value::String(text) => *text = secrets.mask(text).into(),
        Value::Array(items) => items.iter_mut().for_each(|it| mask_fields(it, secrets, true)),
        Value::Object(fields) => {
            let is_foreign = |name: &str| !(has_own_names && OWN_FIELDS.contains(&name));
            for (name, field) in fields.iter_mut().filter(|(name, _)| is_foreign(name)) {
                // A caller has named the groups of its regular expression.
                mask_fields(field, secrets, name != "named");
            }
        }
        _ => {}
    }
}

impl Secrets {
    pub fn new(values: &[Secret]) -> Result<Self> {
        let secrets = Self::default();
        secrets.add(values).map(|_| secrets)
    }

    /// For a session that has these variables.
    pub fn for_environment(variables: &[(OsString, OsString)]) -> Self {
        let list = variables.iter().find(|(name, _)| name == NOT_SECRETS_VARIABLE);
        let exempt = list.map(|(_, list)| names_in(list)).unwrap_or_default();
        Self { exempt: Some(exempt.into()), ..Self::default() }
    }

    /// Returns whether files may hold one that was not known.
    pub fn add(&self, values: &[Secret]) -> Result<bool> {
        extend(&self.declared, values, MAX_SECRETS)?;
        self.add_detected(values)
    }

    /// The same for values that only `for_files` masks.
    pub fn add_detected(&self, values: &[Secret]) -> Result<bool> {
        extend(&self.unstored, values, MAX_UNSTORED)
    }

    /// The same for values that were recognised in output, as many as there is room for.
    pub fn remember(&self, values: &[Secret]) -> Result<bool> {
        let mut is_new = false;
        for value in values {
            if self.has_room() && self.add_detected(std::slice::from_ref(value))? {
                self.remembered.fetch_add(1, Ordering::Relaxed);
                is_new = true;
            }
        }
        Ok(is_new)
    }

    fn has_room(&self) -> bool {
        self.remembered.load(Ordering::Relaxed) < MAX_REMEMBERED
    }

    /// The values that look like secrets on a screen of `cols` columns.
    pub fn recognize(&self, screen: &str, cols: u16) -> Vec<Secret> {
        recognize::on_screen(screen, cols.into(), &self.exempt())
    }

    /// Whether a command names a secret, as `printenv API_TOKEN` does.
    pub fn is_named_in(&self, line: &str) -> bool {
        let mut words = line.split(|c| !names::is_name_char(c));
        words.any(|word| names::kind(word).is_some() && !self.exempt().iter().any(|it| it == word))
    }

    fn exempt(&self) -> Arc<[String]> {
        let own = || names_in(&env::var_os(NOT_SECRETS_VARIABLE).unwrap_or_default()).into();
        self.exempt.clone().unwrap_or_else(own)
    }

    /// Both kinds of a caller's.
    pub fn add_from(&self, caller: &Caller) -> Result<bool> {
        Ok(self.add(&caller.secrets)? | self.add_detected(&caller.detected_secrets)?)
    }

    /// For whatever is kept.
    pub fn for_files(&self) -> Self {
        Self { declared: self.unstored.clone(), is_for_files: true, ..self.clone() }
    }

    pub fn values(&self) -> Vec<Secret> {
        self.search().map(|search| search.values.clone()).unwrap_or_default()
    }

    /// Those that only `for_files` masks.
    pub fn detected(&self) -> Vec<Secret> {
        let declared = self.values();
        self.for_files().values().into_iter().filter(|it| !declared.contains(it)).collect()
    }

    pub fn is_empty(&self) -> bool {
        !self.is_for_files && self.search().is_none()
    }

    fn search(&self) -> Option<Arc<SecretSearch>> {
        self.declared.lock().clone()
    }

    /// If `text` `may_go_on`, the known secrets are those before any partial match.
    fn find(&self, text: &str, may_go_on: bool) -> (SecretMatches, Recognized) {
        let mut found = self.search().map(|it| it.find(text, may_go_on)).unwrap_or_default();
        if !self.is_for_files {
            return (found, Recognized::default());
        }
        let recognized = recognize(text, &self.exempt());
        found.add(&Vec::from_iter(recognized.values.iter().map(|it| it.value.clone())));
        if may_go_on {
            // A secret in the tail might not be found again without what comes before.
            let after_secrets = |at| found.secrets.iter().fold(at, |at: usize, it| at.max(it.end));
            let tail = recognize::tail(text).map(after_secrets);
            found.doubt_from(recognized.undecided_from.into_iter().chain(tail).min());
        }
        (found, recognized)
    }

    /// The known secrets in `text`, also those that are masked in part.
    pub fn find_known(&self, text: &str) -> Vec<Range<usize>> {
        let Some(search) = self.search() else { return Vec::new() };
        [search.find(text, false).secrets, search.find_partly_masked(text)].concat()
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        search::hide(text, &self.find(text, false).0.secrets, 0..text.len())
    }

    /// For a text that is compared later, which must differ if a secret in it does.
    pub fn mask_with_checksums<'a>(&self, text: &'a str) -> Cow<'a, str> {
        checksum::hide(text, &self.find(text, false).0.secrets)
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

    pub fn mask_reply(&self, reply: ReplyLine) -> ReplyLine {
        let parsed = (!self.is_empty()).then(|| serde_json::from_slice(&reply.0).ok()).flatten();
        let Some(mut value) = parsed else { return reply };
        mask_fields(&mut value, self, true);
        ReplyLine(format!("{value}\n").into())
    }

    /// A regular expression with the stars in place of each secret that it spells, if it has any.
    pub fn mask_regex(&self, regex: &str) -> Option<String> {
        let replace = |regex: String, secret: &Secret| {
            let stars = regex::escape(&self.mask(secret.expose()));
            regex.replace(&regex::escape(secret.expose()), &stars).replace(secret.expose(), &stars)
        };
        Some(self.values().iter().fold(regex.into(), replace)).filter(|masked| masked != regex)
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
    names_in(&env::var_os(SECRETS_VARIABLE).unwrap_or_default())
}

fn names_in(list: &OsStr) -> Vec<String> {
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

/// Counts the characters that a password field shows in place of those typed.
pub fn count_stars(screen: &str) -> usize {
    screen.matches(['*', '•', '●', '·']).count()
}

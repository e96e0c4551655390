//! Locators, which say where a text shows and wait for it by themselves.

use std::fmt::Display;
use std::time::Duration;

use serde_json::{Map, Value};

use crate::{Match, Result, Terminal};

/// Describes text on the screen. The screen is searched only by [`expect`](Self::expect),
/// [`wait`](Self::wait), [`click`](Self::click) and the like, so a locator can be used many times.
///
/// ```
/// let screen = "OK ┌─ Delete? ──┐\n   │ OK  Cancel │\n   └────────────┘";
/// let terminal = shell_use_sdk::Terminal::run(["printf", screen])?;
/// let dialog = terminal.get_by_text("Delete?").enclosing_box();
/// assert_eq!(dialog.get_by_text("OK").expect()?.y, 1);
/// assert_eq!(terminal.get_by_text("OK").or(&terminal.get_by_text("Cancel")).count()?, 3);
/// # shell_use_sdk::Result::<()>::Ok(())
/// ```
#[derive(Debug, Clone)]
#[must_use = "a locator checks nothing until you call `expect`, `wait` or `click`"]
pub struct Locator<'a> {
    terminal: &'a Terminal,
    text: String,
    /// The other parameters of `find`.
    options: Map<String, Value>,
    timeout: Option<Duration>,
}

/// A part of the screen around a locator's text, in which to look for other text.
#[derive(Debug, Clone)]
#[must_use]
pub struct Area<'a> {
    anchor: Locator<'a>,
    option: &'static str,
}

impl<'a> Area<'a> {
    /// Where a text shows in it.
    pub fn get_by_text(&self, text: &str) -> Locator<'a> {
        Locator::new(self.anchor.terminal, text).add(self.option, self.anchor.nested())
    }

    /// The same for a regular expression.
    pub fn get_by_regex(&self, pattern: &str) -> Locator<'a> {
        self.get_by_text(pattern).regex()
    }
}

/// Narrowing down and combining.
impl<'a> Locator<'a> {
    pub(crate) fn new(terminal: &'a Terminal, text: &str) -> Self {
        Self { terminal, text: text.into(), options: Map::new(), timeout: None }
    }

    fn set(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.options.insert(name.into(), value.into());
        self
    }

    fn add(mut self, name: &str, value: impl Into<Value>) -> Self {
        if let Value::Array(all) = self.options.entry(name).or_insert(Value::Array(Vec::new())) {
            all.push(value.into());
        }
        self
    }

    fn nested(&self) -> Value {
        self.clone().set("text", &*self.text).options.into()
    }

    pub(crate) fn regex(self) -> Self {
        self.set("regex", true)
    }

    /// Matches upper and lower case alike.
    pub fn ignore_case(self) -> Self {
        self.set("ignore-case", true)
    }

    /// Only text in this colour: a [`Color`](crate::Color), an index, `"#rrggbb"` or a name such as `"red"`.
    pub fn fg(self, color: impl Display) -> Self {
        self.set("fg", color.to_string())
    }

    /// Only text on this colour.
    pub fn bg(self, color: impl Display) -> Self {
        self.set("bg", color.to_string())
    }

    /// Only text with this style, such as `"bold"`, `"inverse"` or `"underline"`.
    pub fn style(self, style: &str) -> Self {
        self.add("style", style)
    }

    /// Only inside this rectangle.
    pub fn region(self, x: u16, y: u16, width: u16, height: u16) -> Self {
        self.set("region", format!("{x},{y},{width},{height}"))
    }

    /// Only after the first occurrence of this text.
    pub fn after(self, text: &str) -> Self {
        self.set("after", text)
    }

    /// Only this match, counting from 0 in reading order. -1 is the last.
    pub fn nth(self, index: i32) -> Self {
        self.set("nth", index)
    }

    /// Only the first match.
    pub fn first(self) -> Self {
        self.nth(0)
    }

    /// Only the last match.
    pub fn last(self) -> Self {
        self.nth(-1)
    }

    /// How long to wait, in place of the terminal's timeout.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Only where it lies inside a match of the other.
    pub fn within(self, other: &Locator<'_>) -> Self {
        self.add("within", other.nested())
    }

    /// The matches of both.
    pub fn or(self, other: &Locator<'_>) -> Self {
        let both = Self::new(self.terminal, &format!("{} or {}", self.text, other.text));
        Self {
            timeout: self.timeout,
            ..both.add("any-of", self.nested()).add("any-of", other.nested())
        }
    }

    /// The innermost box that is drawn around the text, or that has it as its title.
    pub fn enclosing_box(self) -> Area<'a> {
        Area { anchor: self, option: "in-box" }
    }

    /// The whole row that shows the text.
    pub fn row(self) -> Area<'a> {
        Area { anchor: self, option: "in-row" }
    }
}

/// Using it.
impl Locator<'_> {
    fn words(&self, verb: &[&str], waits: bool) -> Vec<String> {
        let mut words = Vec::from_iter(verb.iter().map(|&word| word.to_owned()));
        let timeout = self.timeout.filter(|_| waits);
        words
            .extend(timeout.map(|it| format!("--timeout={}", it.as_millis().min(u64::MAX.into()))));
        for (name, value) in &self.options {
            let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            words.extend(values.iter().map(|value| match value {
                Value::Bool(_) => format!("--{name}"),
                Value::String(text) => format!("--{name}={text}"),
                other => format!("--{name}={other}"),
            }));
        }
        words
    }

    fn search(&self, verb: &[&str]) -> Vec<String> {
        [self.words(verb, verb != ["find"]), vec!["--".into(), self.text.clone()]].concat()
    }

    /// Waits until there is exactly one match.
    #[track_caller]
    pub fn expect(&self) -> Result<Match> {
        self.terminal.field(self.search(&["expect", "text"]), "match")
    }

    /// Waits until there is none.
    #[track_caller]
    pub fn expect_absent(&self) -> Result {
        self.terminal.act(self.search(&["expect", "text", "--not"]))
    }

    /// Waits until there is any match, and returns the first.
    #[track_caller]
    pub fn wait(&self) -> Result<Match> {
        self.terminal.field(self.search(&["wait", "text"]), "match")
    }

    /// Waits as [`expect`](Self::expect) does, and clicks the middle of the match.
    #[track_caller]
    pub fn click(&self) -> Result {
        self.expect()?;
        self.terminal
            .act(self.words(&["mouse", "click", &format!("--on-text={}", self.text)], true))
    }

    /// The matches, once the program has reacted to the last input. It waits for none to appear.
    #[track_caller]
    pub fn all(&self) -> Result<Vec<Match>> {
        self.terminal.field(self.search(&["find"]), "matches")
    }

    /// Their number.
    #[track_caller]
    pub fn count(&self) -> Result<usize> {
        Ok(self.all()?.len())
    }
}

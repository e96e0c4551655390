//! `--fail-on` and `--always`: the user's own rules for what the screen may show.

use regex::{Regex, RegexBuilder};
use shell_use_protocol::{Error, HealthReport, Liveness, Result, Syntax, quote};
use shell_use_support::pattern;
use shell_use_term::Size;
use shell_use_testkit::crash::{Fault, FaultKind};

use super::config::Config;
use shell_use_support::words;

#[derive(Clone, Default)]
pub struct ScreenRules {
    fail_on: Vec<Regex>,
    always: Vec<Regex>,
    /// A smaller terminal may have no room for the text that must stay.
    size: Size,
}

impl ScreenRules {
    pub fn new(config: &Config, size: Size) -> Result<Self> {
        let compile = |text: &String| {
            pattern::check(text, Syntax::REGEX)?;
            let regex = RegexBuilder::new(text).multi_line(true).build();
            regex.map_err(|error| Error::usage(error.to_string()))
        };
        let all = |texts: &[String]| texts.iter().map(compile).collect::<Result<_>>();
        Ok(Self { fail_on: all(&config.fail_on)?, always: all(&config.always)?, size })
    }

    pub fn fault(&self, health: &HealthReport) -> Option<Fault> {
        let fault = |cause, summary| Fault { kind: FaultKind::Rule, cause, summary, report: None };
        if let Some((regex, found)) =
            self.fail_on.iter().find_map(|regex| Some((regex, regex.captures(&health.text)?)))
        {
            let group = found.get(1).map_or("", |group| group.as_str());
            let summary = format!("the screen shows {}", quote(found[0].trim()));
            return Some(fault(format!("shows {group} {regex}"), summary));
        }
        let regex = self.missing(health)?;
        Some(fault(format!("lacks {regex}"), format!("the screen lacks {}", quote(regex.as_str()))))
    }

    pub fn missing(&self, health: &HealthReport) -> Option<&Regex> {
        let applies = !matches!(health.liveness, Liveness::Exited(_))
            && health.size.cols() >= self.size.cols()
            && health.size.rows() >= self.size.rows();
        self.always.iter().find(|regex| applies && !regex.is_match(&health.text))
    }

    /// The step that fails on this screen, for a finding's test.
    pub fn step(&self, health: &HealthReport) -> Option<String> {
        let shown = self.fail_on.iter().find(|regex| regex.is_match(&health.text));
        let (regex, option) = shown
            .map(|regex| (regex, "--not"))
            .or_else(|| Some((self.missing(health)?, "--no-strict")))?;
        let step = ["expect", "text", "--regex", option, "--timeout", "0", "--", regex.as_str()];
        Some(words::join(&step))
    }
}

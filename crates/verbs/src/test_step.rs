//! What a verb is to a test: a step of its trace, and perhaps the end of a session or an assertion
//! on an exit code.

use shell_use_protocol::{AwaitReaction, Code, Error, Expect, Field, Result, Timeout, Wait};
use shell_use_support::logging::LogFailure;
use shell_use_term::KeyToken;
use shell_use_testkit::StepEffect;
use shell_use_testkit::crash::{CrashWatch, ExitAssertions};

use super::check::{Assertion, CheckVerb, WaitCondition};
use super::input::InputVerb;
use super::inspect::InspectVerb;
use super::lifecycle::LifecycleVerb::{Close, Daemon, Open, Restart, Run};
use super::{Context, Outcome, Verb};

impl Verb {
    pub fn step_effect(&self) -> StepEffect {
        let returns_at_once = match self {
            Self::Input(input) => !input.waits() && !matches!(input, InputVerb::Exec { .. }),
            Self::Lifecycle(Run { options, patterns, .. }) => !options.wait && patterns.is_empty(),
            _ => false,
        };
        let acts = matches!(self, Self::Input(_) | Self::Lifecycle(_));
        StepEffect { typed: typed_text(self), acts, returns_at_once }
    }

    /// A session that the step would end is looked at first.
    pub(super) fn run_watched(
        mut self,
        crashes: &CrashWatch,
        context: &mut Context,
    ) -> Result<Outcome> {
        if let Self::Check(CheckVerb::Expect { assertion: Assertion::InSession(expect) }) = &self
            && let Expect::ExitCode { code: wanted, .. } = expect
            && let Some(code) = crashes.take_failed_once()
        {
            let wrong = Code::NotMet.error(format!("expected exit code {wanted}, got {code}"));
            return if code == *wanted { Ok(Outcome::default()) } else { Err(wrong) };
        }
        if self.step_effect().acts {
            crashes.settle_once();
        }
        if let Self::Check(CheckVerb::Wait {
            condition: WaitCondition::InSession(Wait::Text(it)),
        }) = &mut self
        {
            it.is_assertion = true;
        }
        let Context { client, caller, .. } = context;
        match &self {
            Self::Input(input) if input.interrupts() => {
                crashes.note_interrupt(client, caller).log_failure("note an interrupt");
            }
            Self::Input(_) => crashes.note_input(&caller.session),
            // A library's caller asserts on what these return.
            Self::Inspect(_) | Self::Check(CheckVerb::Expect { assertion: Assertion::File(_) }) => {
                let request = AwaitReaction { timeout: Timeout::default() };
                client.send(caller, request).log_failure("let the program react");
            }
            Self::Lifecycle(Close { all: true } | Daemon(_)) => crashes.inspect_all(client, caller),
            Self::Lifecycle(Open { session, .. } | Run { session, .. }) if session.reuse => {}
            Self::Lifecycle(Open { .. } | Run { .. } | Restart { .. } | Close { .. }) => {
                crashes.inspect_before_end(client, caller);
            }
            _ => {}
        }
        let counts_reads = crashes.exit_assertions() == ExitAssertions::Read;
        let is_exec = matches!(self, Self::Input(InputVerb::Exec { .. }));
        let is_about_exit = match &self {
            Self::Check(CheckVerb::Expect { assertion: Assertion::InSession(expect) }) => {
                matches!(expect, Expect::ExitCode { .. })
            }
            Self::Inspect(InspectVerb::Get { get, .. }) => {
                counts_reads && get.field == Field::ExitCode
            }
            _ => false,
        };
        let result = self.run_unwatched(context);
        let has_asserted = match &result {
            Ok(_) => is_about_exit,
            Err(error) => counts_reads && is_exec && error.code == Code::CommandFailed,
        };
        if has_asserted {
            crashes.note_exit(&mut context.client, &context.caller).log_failure("note an exit");
        }
        result
    }
}

/// What a step has printed, for its trace.
pub fn step_output(result: &Result<Outcome>) -> Option<&str> {
    result.as_ref().map_or_else(Error::output, |outcome| outcome.plain.as_deref())
}

fn typed_text(verb: &Verb) -> Option<(&'static str, String)> {
    let (name, input) = match verb {
        Verb::Input(InputVerb::Submit(input)) => ("submit", input),
        Verb::Input(InputVerb::Type { input, .. }) => ("type", input),
        Verb::Input(InputVerb::Paste(input)) => ("paste", input),
        Verb::Input(InputVerb::Write(input)) => ("write", input),
        Verb::Input(InputVerb::Press { keys, .. }) => {
            // A shorter word is more likely a command, such as vim's `gg`.
            let words = keys.iter().filter_map(|key| match key {
                KeyToken::Text(word) if word.chars().count() >= 4 => Some(word.as_str()),
                _ => None,
            });
            return Some(("press", Vec::from_iter(words).join("\n")));
        }
        _ => return None,
    };
    Some((name, input.text.as_ref()?.to_string_lossy().into()))
}

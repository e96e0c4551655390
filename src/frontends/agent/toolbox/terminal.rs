//! A call of a terminal tool: what permission it needs, and that it never types a password.

use std::path::Path;

use shell_use_protocol::{Error, InputOptions, Result, SessionName, ShellOptions};
use shell_use_term::KeyToken;

use super::sessions::command_line;
use super::{Toolbox, passwords};
use crate::frontends::agent::allowlist::Permission;
use crate::frontends::tools::{ToolOutput, terminal};
use crate::sandbox;
use crate::verbs::check::{Assertion, CheckVerb};
use crate::verbs::input::InputVerb;
use crate::verbs::inspect::InspectVerb;
use crate::verbs::lifecycle::LifecycleVerb;
use crate::verbs::spec::Effect;
use crate::verbs::{SessionOptions, Verb};

/// Input waits this long for its reader, since only that shows whether it would be a password.
const READER_TIMEOUT_MS: u64 = 3000;

impl Toolbox {
    pub(super) fn run_in_terminal(
        &mut self,
        verb: Verb,
        effect: Effect,
        session: &SessionName,
        title: &str,
    ) -> Result<ToolOutput> {
        let permission = self.permission(&verb, effect, session)?;
        if let Some(line) = possible_command(&verb) {
            self.consent.check_denied(&Permission::Command(line), title)?;
        }
        let types_text = effect == Effect::SendsInput && !only_interrupts(&verb)
            || matches!(verb, Verb::Lifecycle(LifecycleVerb::Integrate(_)));
        let mut context = self.sessions.context(session);
        let mut is_blocked = |timeout_ms| {
            types_text && context.input_state(timeout_ms).is_ok_and(|it| passwords::is_prompt(&it))
        };
        let was_blocked = is_blocked(READER_TIMEOUT_MS);
        if let Some(permission) = permission.filter(|_| !was_blocked) {
            self.consent.request(permission, title, None)?;
        }
        // The prompt may have come while the user was deciding.
        let result = if was_blocked || is_blocked(0) {
            Err(Error::usage("not sent: the program is asking for a password"))
        } else {
            self.sessions.run(session, verb, &self.cancel)
        };
        let mut output = terminal::output(result, &self.built_in);
        output.texts.extend(self.answer_password_prompts(session));
        output.texts.iter_mut().for_each(|text| self.passwords.redact(text));
        Ok(output)
    }

    /// `None` for a call that only reads. One that is not matched here always needs a yes.
    fn permission(
        &self,
        verb: &Verb,
        effect: Effect,
        session: &SessionName,
    ) -> Result<Option<Permission>> {
        let write = |path: &Path| {
            self.project.resolve(path).map(|real| Some(Permission::Write(self.project.name(&real))))
        };
        let is_own = self.sessions.is_own(session);
        Ok(Some(match verb {
            _ if effect == Effect::ReadOnly => return Ok(None),
            _ if effect == Effect::ControlsSession && is_own => Permission::Harmless,
            _ if only_interrupts(verb) && is_own => Permission::Harmless,
            // Leave to type into a program is no leave to hand it the user's variables.
            Verb::Input(input) if input.variable_to_send().is_some() => Permission::Other,
            _ if effect == Effect::SendsInput => {
                self.sessions.program(session).cloned().map_or(Permission::Other, Permission::Keys)
            }
            Verb::Input(InputVerb::Exec { resume: true, .. }) => return Ok(None),
            // As with `open`, leave to run a command is no leave to run it outside the project.
            Verb::Input(InputVerb::Exec { command: Some(command), cwd, .. })
                if cwd.iter().all(|cwd| self.project.resolve(cwd).is_ok()) =>
            {
                Permission::Command(command.to_string_lossy().into())
            }
            // `open` and `run` name every option, so that a new one does not compile until someone
            // has decided whether it changes what a command does.
            Verb::Lifecycle(LifecycleVerb::Open {
                shell: _,
                shell_options: ShellOptions { no_rc: _, keep_prompt: false },
                session: options,
            }) if is_own && self.is_harmless(options) => Permission::Harmless,
            Verb::Lifecycle(LifecycleVerb::Run {
                session: options,
                options: InputOptions { wait: _, diff: _, max_output: _, timeout: _ },
                patterns: _,
                sandbox,
                command,
            }) if is_own && self.is_harmless(options) && is_unset(sandbox) => {
                Permission::Command(command_line(command))
            }
            Verb::Inspect(InspectVerb::Screenshot(args)) => {
                return args.path.as_deref().or(args.out.as_deref()).map_or(Ok(None), write);
            }
            Verb::Check(CheckVerb::Expect { assertion }) => {
                return match assertion {
                    Assertion::Snapshot(args) => write(&args.path()),
                    // A search, too, tells what is in a file.
                    Assertion::File(args) => self.project.check_readable(&args.path).map(|()| None),
                    Assertion::InSession(_) | Assertion::NoCrash { .. } | Assertion::Crash(_) => {
                        Ok(None)
                    }
                };
            }
            _ => Permission::Other,
        }))
    }

    fn is_harmless(&self, options: &SessionOptions) -> bool {
        let SessionOptions {
            cwd,
            env,
            record_input,
            theme,
            widths: _,
            checksums: _,
            cols: _,
            rows: _,
            clean_env: _,
            secret: _,
            reuse: _,
            wait_ready: _,
            no_wait_ready: _,
            timeouts: _,
        } = options;
        let is_named = theme.iter().all(|it| self.project.resolve(Path::new(it)).is_ok());
        is_named
            && env.is_empty()
            && !record_input
            && cwd.iter().all(|cwd| self.project.resolve(cwd).is_ok())
    }
}

/// What it runs, or types at what may be a shell.
fn possible_command(verb: &Verb) -> Option<String> {
    use InputVerb::{Paste, Press, Submit, Type, Write};
    match verb {
        Verb::Lifecycle(LifecycleVerb::Run { command, .. }) => Some(command_line(command)),
        Verb::Input(Submit(input) | Type { input, .. } | Paste(input) | Write(input)) => {
            Some(input.text.as_ref()?.to_string_lossy().into())
        }
        Verb::Input(Press { keys, .. }) => {
            let text = |token: &KeyToken| match token {
                KeyToken::Key(key) => shell_use_term::encode_key(*key, Default::default()),
                KeyToken::Text(text) => text.clone(),
            };
            Some(keys.iter().map(text).collect())
        }
        _ => None,
    }
}

fn is_unset(options: &sandbox::SandboxOptions) -> bool {
    let sandbox::SandboxOptions { sandbox, image, input, mount, from, writable } = options;
    sandbox.is_none()
        && image.is_none()
        && [input, mount, from, writable].iter().all(|paths| paths.is_empty())
}

fn only_interrupts(verb: &Verb) -> bool {
    let Verb::Input(InputVerb::Press { keys, .. }) = verb else { return false };
    "Ctrl+C".parse().is_ok_and(|interrupt| keys.iter().all(|key| *key == interrupt))
}

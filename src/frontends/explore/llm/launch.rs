//! Has the model work out from the source how to start the app.

use std::sync::Arc;

use clap::Subcommand;
use shell_use_protocol::{Code, Error, Liveness, Result};
use shell_use_support::text;

use super::conversation::Conversation;
use super::proposal::LaunchProposal;
use super::view;
use crate::frontends::explore::action::Action;
use crate::frontends::explore::app::{App, WaitPolicy, has_ended};
use crate::frontends::explore::config::Config;
use crate::frontends::explore::on_interrupt;
use crate::frontends::explore::settings::RunSettings;
use crate::frontends::explore::shared_llm::SharedLlm;
use crate::frontends::tools;
use crate::verbs::{Context, print};
use shell_use_support::words;

const PROMPT: &str = include_str!("prompts/launch.md");
const MAX_TRIES: u32 = 5;

#[derive(Subcommand)]
#[command(rename_all = "snake_case")]
enum LaunchVerb {
    /// Write a text file for the app to work on
    WriteInput {
        /// Relative, and not that of a file of the project
        path: String,
        /// All of the file
        content: String,
    },
    /// Start the app in the sandbox. The first command that waits for input is the one explored
    Launch {
        /// The program and its arguments, a word each
        #[arg(required = true)]
        command: Vec<String>,
        /// The project's files and folders that the app needs, other than those that its arguments name
        #[arg(long)]
        copy: Vec<String>,
    },
}

/// `None` if it is interrupted. `context` gives that of the session to try the app in.
pub fn discover(
    config: Config,
    llm: &Arc<SharedLlm>,
    context: &dyn Fn() -> Result<Context>,
) -> Result<Option<RunSettings>> {
    let interrupted = llm.clone();
    on_interrupt(context()?, move || interrupted.interrupt())?;
    let found = converse(config, llm, context);
    if llm.is_interrupted() { Ok(None) } else { found.map(Some) }
}

fn converse(
    config: Config,
    llm: &SharedLlm,
    context: &dyn Fn() -> Result<Context>,
) -> Result<RunSettings> {
    let project = llm.project.as_ref().expect("without a program there is a source");
    print::progress(&format!("working out how to start the app in {}", project.root().display()));
    let mut chat = Conversation::new(llm, PROMPT.into(), tools::from_grammar::<LaunchVerb>());
    chat.add_note("Find out how to start this project's terminal app.");
    chat.add_note(view::files(project));
    if let Some(text) = &config.dockerfile_text {
        chat.add_note(format!("It runs in an image that was built from this Dockerfile:\n{text}"));
    }
    if let Some(goal) = &config.goal {
        chat.add_note(format!("It will be tested with this goal: {goal}"));
    }
    let (mut proposal, mut tries) = (LaunchProposal::new(config, project)?, 0);
    loop {
        match require_call(&mut chat, llm, "the app had started")? {
            Ok(LaunchVerb::WriteInput { path, content }) => {
                chat.answer(proposal.write(&path, &content));
            }
            Ok(LaunchVerb::Launch { command, copy }) => {
                tries += 1;
                chat.mark_progress();
                print::progress(&text::one_line(&format!("trying {}", words::join(&command))));
                let settings = proposal.settings(command, &copy);
                match settings.and_then(|settings| try_out(settings, context()?)) {
                    Ok(settings) => {
                        llm.record_launch(tries);
                        return Ok(settings);
                    }
                    Err(error) if tries == MAX_TRIES || llm.is_interrupted() => {
                        return Err(with_usage(gave_up(&error), llm));
                    }
                    Err(error) => chat.answer(Err(error)),
                }
            }
            Err(error) => chat.answer(Err(error)),
        }
    }
}

fn gave_up(last: &Error) -> Error {
    let cause = text::sanitize(&last.message);
    Code::CannotRun
        .error(format!("the model could not start the app in {MAX_TRIES} tries: {cause}"))
        .with_hint("build the app first, or name it: `explore --source DIR -- PROGRAM [ARG]…`")
}

/// Asks until the model calls a tool. The inner error is a mistake in that call, for it to correct.
pub(super) fn require_call<V: Subcommand>(
    chat: &mut Conversation<'_>,
    llm: &SharedLlm,
    goal: &str,
) -> Result<Result<V>> {
    loop {
        if let Some(call) = chat.next_call() {
            return Ok(call);
        }
        if !chat.ask() {
            let spent = Code::LimitExceeded.error(format!("--max-tokens was spent before {goal}"));
            return Err(with_usage(llm.failure().unwrap_or(spent), llm));
        }
    }
}

/// There is no run folder yet to hold it.
pub(super) fn with_usage(error: Error, llm: &SharedLlm) -> Error {
    let report = llm.report();
    print::progress(&report.usage_line());
    error.with_report(serde_json::json!({ "model": report }))
}

fn try_out(settings: RunSettings, context: Context) -> Result<RunSettings> {
    let mut app = App::new(context, &settings, Vec::new());
    let tried = check_start(&mut app, settings.hang_ms);
    app.end(None).and(tried).map(|()| settings)
}

fn check_start(app: &mut App, hang_ms: u64) -> Result<()> {
    let health = app.launch()?;
    let fault = app.detect_fault(&health);
    if has_ended(&health) || fault.is_some() {
        let ending = view::ending(&health, fault.as_ref());
        return Err(Error::usage(format!("It took no input. {ending}")));
    }
    // Only an input tells an app that polls from a program that is busy with something else.
    if health.liveness == Liveness::Working {
        let (health, _) = app.act(&Action::probe(), WaitPolicy { eager: false, hang_ms })?;
        if matches!(health.liveness, Liveness::Stuck(_)) {
            let screen = view::screen(&health);
            return Err(Error::usage(format!("It does not read its terminal.\n{screen}")));
        }
    }
    Ok(())
}

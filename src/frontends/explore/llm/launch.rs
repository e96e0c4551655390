//! Has the model work out from the source how to start the app.

use std::sync::Arc;

use anyhow::Context as _;
use clap::Subcommand;

use super::conversation::Conversation;
use super::proposal::Proposal;
use super::view;
use crate::frontends::explore::action::Action;
use crate::frontends::explore::app::{App, Pace, has_ended};
use crate::frontends::explore::config::Config;
use crate::frontends::explore::guide::Guide;
use crate::frontends::explore::settings::Settings;
use crate::frontends::script::words;
use crate::frontends::tools;
use crate::protocol::{Error, Liveness, Result};
use crate::support::{interrupt, text};
use crate::verbs::{Context, print};

const PROMPT: &str = include_str!("prompts/launch.md");
const MAX_TRIES: u32 = 5;

#[derive(Subcommand)]
#[command(rename_all = "snake_case")]
enum Proposing {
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
pub fn work_out(
    config: Config,
    guide: &Arc<Guide>,
    context: &dyn Fn() -> Result<Context>,
) -> Result<Option<Settings>> {
    let (interrupted, mut closer) = (guide.clone(), context()?);
    interrupt::on_termination(move || {
        interrupted.interrupt();
        closer.close_own_sessions().ok();
    })
    .context("cannot catch signals")?;
    let found = converse(config, guide, context);
    if guide.is_interrupted() { Ok(None) } else { found.map(Some) }
}

fn converse(
    config: Config,
    guide: &Guide,
    context: &dyn Fn() -> Result<Context>,
) -> Result<Settings> {
    let project = guide.project.as_ref().expect("without a program there is a source");
    print::progress(&format!("working out how to start the app in {}", project.root().display()));
    let mut talk = Conversation::new(guide, PROMPT.into(), tools::from_grammar::<Proposing>());
    talk.tell("Find out how to start this project's terminal app.");
    talk.tell(view::files(project));
    config
        .goal
        .iter()
        .for_each(|goal| talk.tell(format!("It will be tested with this goal: {goal}")));
    let (mut proposal, mut tries) = (Proposal::new(config, project)?, 0);
    loop {
        let Some(call) = talk.next_call() else {
            if talk.ask() {
                continue;
            }
            let spent = Error::usage("--max-tokens was spent before the app had started");
            return Err(with_spending(guide.failure().unwrap_or(spent), guide));
        };
        match call {
            Ok(Proposing::WriteInput { path, content }) => {
                talk.answer(proposal.write(&path, &content));
            }
            Ok(Proposing::Launch { command, copy }) => {
                tries += 1;
                talk.note_progress();
                print::progress(&text::one_line(&format!("trying {}", words::join(&command))));
                let settings = proposal.settings(command, &copy);
                match settings.and_then(|settings| try_out(settings, context()?)) {
                    Ok(settings) => {
                        guide.note_launch(tries);
                        return Ok(settings);
                    }
                    Err(error) if tries == MAX_TRIES || guide.is_interrupted() => {
                        return Err(with_spending(gave_up(&error), guide));
                    }
                    Err(error) => talk.answer(Err(error)),
                }
            }
            Err(error) => talk.answer(Err(error)),
        }
    }
}

fn gave_up(last: &Error) -> Error {
    let cause = text::harmless(&last.message);
    Error::usage(format!("the model could not start the app in {MAX_TRIES} tries: {cause}"))
        .with_hint("build the app first, or name it: `explore --source DIR -- PROGRAM [ARG]…`")
}

/// There is no run folder yet to hold it.
fn with_spending(error: Error, guide: &Guide) -> Error {
    let report = guide.report();
    print::progress(&report.spending());
    error.with_report(serde_json::json!({ "model": report }))
}

fn try_out(settings: Settings, context: Context) -> Result<Settings> {
    let mut app = App::new(context, settings.launch_words(None), Vec::new());
    let tried = check_start(&mut app, settings.hang_ms);
    app.end(None).and(tried).map(|()| settings)
}

fn check_start(app: &mut App, hang_ms: u64) -> Result<()> {
    let seen = app.launch()?;
    let fault = app.judge(&seen);
    if has_ended(&seen) || fault.is_some() {
        let ending = view::ending(&seen, fault.as_ref());
        return Err(Error::usage(format!("It took no input. {ending}")));
    }
    // Only an input tells an app that polls from a program that is busy with something else.
    if seen.liveness == Liveness::Working {
        let (seen, _) = app.act(&Action::probe(), Pace { eager: false, hang_ms })?;
        if matches!(seen.liveness, Liveness::Stuck(_)) {
            let screen = view::screen(&seen);
            return Err(Error::usage(format!("It does not read its terminal.\n{screen}")));
        }
    }
    Ok(())
}

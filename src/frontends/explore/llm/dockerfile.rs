//! Has the model write a Dockerfile for the source, until one builds.

use std::fs;

use anyhow::Context as _;
use clap::Subcommand;
use shell_use_protocol::{Code, Error, Result, cannot_write};
use shell_use_support::text::sanitize;

use super::conversation::Conversation;
use super::launch::{require_call, with_usage};
use super::view;
use crate::frontends::explore::build;
use crate::frontends::explore::config::Config;
use crate::frontends::explore::shared_llm::SharedLlm;
use crate::frontends::tools;
use crate::verbs::print;

const PROMPT: &str = include_str!("prompts/dockerfile.md");
const MAX_TRIES: u32 = 5;

#[derive(Subcommand)]
#[command(rename_all = "snake_case")]
enum ImageVerb {
    /// Build an image from this Dockerfile, with the project as its context
    BuildImage {
        /// All of the file
        dockerfile: String,
    },
}

pub fn write_and_build(config: &mut Config, llm: &SharedLlm) -> Result<()> {
    if !config.yes && !print::can_ask() {
        return Err(Error::usage(
            "the model's Dockerfile needs your approval before it is built, but there is no \
             terminal to ask at",
        )
        .with_hint("give --yes, --dockerfile or --image"));
    }
    let project = llm.project.as_ref().expect("an image is written only for a source");
    let file = tempfile::NamedTempFile::new().context("cannot make a temporary file")?;
    let mut chat = Conversation::new(llm, PROMPT.into(), tools::from_grammar::<ImageVerb>());
    chat.add_note("Write a Dockerfile for this project's terminal app.");
    chat.add_note(view::files(project));
    let mut tries = 0;
    loop {
        let dockerfile = match require_call(&mut chat, llm, "an image was built")? {
            Ok(ImageVerb::BuildImage { dockerfile }) => dockerfile,
            Err(error) => {
                chat.answer(Err(error));
                continue;
            }
        };
        tries += 1;
        chat.mark_progress();
        sanitize(&dockerfile).lines().for_each(|line| print::progress(&format!("  | {line}")));
        if !config.yes && !print::ask("Its commands will run with network access. Build it?") {
            return Err(with_usage(Code::NotRun.error("the Dockerfile was not built"), llm));
        }
        fs::write(&file, &dockerfile).map_err(cannot_write(file.path()))?;
        match build::image(config, file.path(), project.root()) {
            Ok(()) => {
                config.dockerfile_text = Some(dockerfile);
                return Ok(());
            }
            Err(error) if tries == MAX_TRIES || error.code != Code::CannotRun => {
                return Err(with_usage(error, llm));
            }
            Err(error) => chat.answer(Err(error)),
        }
    }
}

//! The system prompt: a persona, our rules, the AGENTS.md files and the list of skills.

use std::path::{Path, PathBuf};

use shell_use_protocol::{Error, Result};
use shell_use_support::files;
use shell_use_sys as sys;

use super::answer_format::JsonAnswers;
use super::project_kind;
use super::skills::Skills;
use crate::frontends::project::ProjectFiles;
use crate::frontends::tools::terminal;

const FILE: &str = "AGENTS.md";
/// The limit on a persona or an AGENTS.md, since they go into every request.
const MAX_BYTES: usize = 64 << 10;
pub const PERSONA: &str = "You are a careful coding and operating assistant. You reach the person's \
    goal by using a terminal and the files of their project.";
const RULES: &str = include_str!("rules.md");

pub fn read_persona(path: &Path) -> Result<String> {
    files::read_text(path, MAX_BYTES as u64)
}

/// The AGENTS.md files of the project's folder and those above it, outermost first.
pub fn agents_files(project: &ProjectFiles) -> Result<Vec<(PathBuf, String)>> {
    let folders = project.root().ancestors().filter(|folder| folder.join(FILE).is_file());
    let read = |folder: &Path| {
        let path = folder.join(FILE);
        let cannot = |cause: &str| Error::usage(format!("cannot use {}: {cause}", path.display()));
        // It may be a link to a secret.
        let text = project.at(folder)?.text(FILE).map_err(|error| cannot(&error.message))?;
        if text.len() > MAX_BYTES {
            return Err(cannot(&format!("it is longer than the limit of {MAX_BYTES} bytes")));
        }
        Ok((path, text))
    };
    let mut agents_files = folders.map(read).collect::<Result<Vec<_>>>()?;
    agents_files.reverse();
    Ok(agents_files)
}

pub fn build(
    persona: Option<&str>,
    project: &ProjectFiles,
    agents_files: &[(PathBuf, String)],
    skills: &Skills,
    json_answers: Option<&JsonAnswers>,
) -> String {
    let environment = format!(
        "The project is {}, where sessions start.{} The system is {}, and the shell is {}.",
        project.root().display(),
        project_kind::describe(project),
        std::env::consts::OS,
        sys::default_shell()
    );
    let agents_file = |(path, text): &(PathBuf, String)| {
        format!("From {}, which wins over those before it:\n\n{}", path.display(), text.trim())
    };
    let ours = [persona.unwrap_or(PERSONA), &environment, terminal::INSTRUCTIONS, RULES];
    let ours = ours.map(|part| part.trim().to_owned());
    let parts =
        ours.into_iter().chain(agents_files.iter().map(agents_file)).chain(skills.catalog());
    parts.chain(json_answers.map(JsonAnswers::instruction)).collect::<Vec<_>>().join("\n\n")
}

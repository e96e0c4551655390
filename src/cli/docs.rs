//! Verbs that describe the program, and need no daemon.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use clap::{Command, Subcommand};
use serde_json::json;
use shell_use_protocol::{Result, cannot_write};

use super::{agent_context, manual, usage};
use crate::verbs::Outcome;
use crate::verbs::spec::Effect::Other;
use crate::verbs::spec::UsageEntry::Beside;
use crate::verbs::spec::{VerbSpec, spec};

const SKILL: &str = include_str!("../../SKILL.md");
/// Claude Code looks only in the second, and most other agents only in the first.
const SKILL_FOLDERS: [&str; 2] = [".agents/skills", ".claude/skills"];

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum DocsVerb {
    /// Print a one-screen summary of the verbs
    Usage,
    /// Print SKILL.md, the guide for agents
    Skill {
        /// Install the guide as DIR/shell-use/SKILL.md instead of printing it [default:
        /// .agents/skills and .claude/skills]
        #[arg(long, value_name = "DIR", num_args = 0..=1)]
        add: Option<Option<PathBuf>>,
    },
    /// Describe every verb and option as JSON
    AgentContext,
    /// Print a shell's completion script
    Completions {
        /// The shell to print the script for
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Print the manual page, in roff
    Man,
}

pub const SPECS: &[VerbSpec] = &[
    spec("skill", Other, None, Beside("doctor")),
    spec("agent-context", Other, None, Beside("doctor")),
    spec("completions", Other, None, Beside("doctor")),
    spec("man", Other, None, Beside("doctor")),
    spec("usage", Other, None, Beside("doctor")),
];

impl DocsVerb {
    pub fn run(self, grammar: fn() -> Command) -> Result<Outcome> {
        let usage = || usage::page(&super::specs());
        Ok(match self {
            Self::Usage => shown("text", &usage()),
            Self::Skill { add: None } => shown("text", SKILL),
            Self::Skill { add: Some(named) } => {
                let folders = named.map_or(SKILL_FOLDERS.map(PathBuf::from).into(), |it| vec![it]);
                let install = |folder: &PathBuf| Ok(install_skill(folder)?.display().to_string());
                let paths = folders.iter().map(install).collect::<Result<Vec<_>>>()?;
                Outcome::data(json!({ "path": paths[0], "paths": paths }))
                    .with_plain(paths.join("\n"))
            }
            Self::AgentContext => Outcome::data(agent_context::describe(grammar())),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut grammar(), "shell-use", &mut script);
                // For bash, clap_complete 4.6 spells a name with a dash in two ways, and then
                // completes nothing after a verb.
                let script = String::from_utf8_lossy(&script);
                shown("text", &script.replace("shell__subcmd__use", "shell__use"))
            }
            Self::Man => {
                shown("text", &manual::page(grammar(), &usage()).context("cannot make the page")?)
            }
        })
    }
}

fn shown(field: &str, text: &str) -> Outcome {
    Outcome::data(json!({ field: text })).with_plain(text.trim_end())
}

fn install_skill(skills: &Path) -> Result<PathBuf> {
    // Agents want a skill's folder to have the name that its front matter gives.
    let folder = skills.join("shell-use");
    let path = folder.join("SKILL.md");
    fs::create_dir_all(&folder)
        .and_then(|()| fs::write(&path, SKILL))
        .and_then(|()| std::path::absolute(&path))
        .map_err(cannot_write(&path))
}

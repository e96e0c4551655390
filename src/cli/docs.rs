//! Verbs that describe the program, and need no daemon.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use clap::{Command, Subcommand};
use serde_json::json;

use super::{agent_context, manual};
use crate::protocol::Result;
use crate::verbs::Outcome;

const USAGE: &str = include_str!("usage.txt");
const SKILL: &str = include_str!("../../SKILL.md");

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Print a guide of one screen
    Usage,
    /// Print SKILL.md, the guide for agents
    Skill {
        /// Install it as DIR/shell-use/SKILL.md instead [default: .agents/skills]
        #[arg(long, value_name = "DIR", num_args = 0..=1, default_missing_value = ".agents/skills")]
        add: Option<PathBuf>,
    },
    /// Describe every verb and option as JSON
    AgentContext,
    /// Print a shell's completion script
    Completions {
        /// Which shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Print the manual page, in roff
    Man,
}

impl Verb {
    pub fn run(self, grammar: fn() -> Command) -> Result<Outcome> {
        Ok(match self {
            Self::Usage => shown("text", USAGE),
            Self::Skill { add: None } => shown("text", SKILL),
            Self::Skill { add: Some(skills) } => {
                shown("path", &install_skill(&skills)?.display().to_string())
            }
            Self::AgentContext => {
                Outcome { data: Some(agent_context::describe(grammar())), ..Outcome::default() }
            }
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut grammar(), "shell-use", &mut script);
                // For bash, clap_complete 4.6 spells a name with a dash in two ways, and then
                // completes nothing after a verb.
                let script = String::from_utf8_lossy(&script);
                shown("text", &script.replace("shell__subcmd__use", "shell__use"))
            }
            Self::Man => {
                shown("text", &manual::page(grammar(), USAGE).context("cannot make the page")?)
            }
        })
    }
}

fn shown(field: &str, text: &str) -> Outcome {
    Outcome {
        data: Some(json!({ field: text })),
        plain: Some(text.trim_end().into()),
        ..Outcome::default()
    }
}

fn install_skill(skills: &Path) -> anyhow::Result<PathBuf> {
    // Agents want a skill's folder to have the name that its front matter gives.
    let folder = skills.join("shell-use");
    let path = folder.join("SKILL.md");
    fs::create_dir_all(&folder)
        .and_then(|()| fs::write(&path, SKILL))
        .and_then(|()| std::path::absolute(&path))
        .with_context(|| format!("cannot write {}", path.display()))
}

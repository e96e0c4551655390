//! Folders with a SKILL.md. The model is told of each in a line, and reads the ones that it needs.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use clap::Subcommand;
use regex::regex;
use shell_use_protocol::{Code, Error, Result, quote};
use yaml_rust2::YamlLoader;

use super::display;
use crate::frontends::project::ProjectFiles;

const FILE: &str = "SKILL.md";
const FOLDERS: [&str; 2] = [".agents/skills", ".claude/skills"];
/// It teaches the command line, whose verbs the model has as tools.
const OWN_SKILL: &str = "shell-use";
const MAX_FRONT_MATTER_BYTES: usize = 8 << 10;

#[derive(Debug, Subcommand)]
#[command(rename_all = "snake_case")]
pub enum SkillVerb {
    /// Read a skill's instructions, or another file of the skill
    ReadSkill {
        /// As listed
        name: String,
        /// From the skill's folder
        #[arg(long, default_value = FILE)]
        file: String,
    },
}

pub struct Skills(BTreeMap<String, Skill>);

struct Skill {
    description: String,
    folder: ProjectFiles,
}

impl Skills {
    /// Of two with one name, the one in `named` wins, then the one nearest to the project.
    pub fn find(named: &[PathBuf], project: &ProjectFiles) -> Result<Self> {
        if let Some(missing) = named.iter().find(|folder| !folder.is_dir()) {
            let message = format!("the skills folder {} does not exist", missing.display());
            return Err(Code::CannotRead.error(message));
        }
        let places = project.root().ancestors().map(PathBuf::from).chain(std::env::home_dir());
        let usual = places.flat_map(|place| FOLDERS.map(|folder| place.join(folder)));
        let mut folders: Vec<PathBuf> = Vec::new();
        for parent in named.iter().cloned().chain(usual) {
            let entries = fs::read_dir(&parent).into_iter().flatten().flatten();
            let mut found: Vec<_> = entries.map(|entry| entry.path()).chain([parent]).collect();
            found.retain(|folder| folder.join(FILE).is_file() && !folders.contains(folder));
            found.sort();
            folders.extend(found);
        }
        let mut skills = BTreeMap::new();
        for folder in folders {
            match Skill::read(&folder, project) {
                Ok((name, skill)) => drop(skills.entry(name).or_insert(skill)),
                Err(error) => {
                    display::warning(&format!(
                        "{} is skipped: {error}",
                        folder.join(FILE).display()
                    ));
                }
            }
        }
        skills.remove(OWN_SKILL);
        Ok(Self(skills))
    }

    pub fn names(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }

    pub fn catalog(&self) -> Option<String> {
        let line = |(name, skill): (&String, &Skill)| format!("\n- {name}: {}", skill.description);
        let lines: String = self.0.iter().map(line).collect();
        (!lines.is_empty()).then(|| {
            format!("Before a task that one of these skills fits, `read_skill` it:{lines}")
        })
    }

    pub fn run(&self, SkillVerb::ReadSkill { name, file }: SkillVerb) -> Result<String> {
        let skill = self.0.get(&name).ok_or_else(|| {
            Error::usage(format!("there is no skill {}", quote(&name)))
                .with_hint(format!("there are: {}", self.names().join(", ")))
        })?;
        let text = skill.folder.text(file)?;
        Ok(format!("[The skill's folder is {}]\n{text}", skill.folder.root().display()))
    }
}

impl Skill {
    fn read(folder: &Path, project: &ProjectFiles) -> Result<(String, Self)> {
        let folder_name = folder.file_name().unwrap_or_default().to_string_lossy();
        let folder = project.at(folder)?;
        let text = folder.text(FILE)?;
        let front = regex!(r"(?s)\A\s*---[ \t]*\n(.*?)\n---[ \t]*(\n|\z)").captures(&text);
        let front = front.ok_or(Error::usage("it has no front matter between two --- lines"))?;
        // Aliases can blow a small document up, and a skill has no use for them.
        if front[1].len() > MAX_FRONT_MATTER_BYTES || regex!(r"[\[,:-]\s*&\w").is_match(&front[1]) {
            return Err(Error::usage("its front matter is over 8 KiB, or has YAML anchors"));
        }
        let documents = YamlLoader::load_from_str(&front[1])
            .map_err(|error| Error::usage(format!("its front matter is not YAML: {error}")))?;
        let field = |name: &str| {
            let words = documents.first()?[name].as_str()?.split_whitespace();
            Some(words.collect::<Vec<_>>().join(" ")).filter(|value| !value.is_empty())
        };
        let description = field("description").ok_or(Error::usage("it has no `description`"))?;
        Ok((field("name").unwrap_or(folder_name.into()), Self { description, folder }))
    }
}

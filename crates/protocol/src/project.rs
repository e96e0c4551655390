//! Which project a session belongs to, and which projects a caller reaches.

use std::fmt::{self, Write};
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::SessionName;

/// Names the project where no option does.
pub const PROJECT_VARIABLE: &str = "SHELL_USE_PROJECT";
/// Set in each session to its project, so that its programs reach that from any folder.
pub const SESSION_PROJECT_VARIABLE: &str = "SHELL_USE_SESSION_PROJECT";

/// A project's folder, with no symbolic link in its path.
#[derive(
    Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[schemars(inline)]
pub struct Project(String);

impl Project {
    /// A byte that is not UTF-8 is spelled out, so that two folders never become one project.
    pub fn at(folder: &Path) -> Self {
        let mut text = String::new();
        for chunk in folder.as_os_str().as_encoded_bytes().utf8_chunks() {
            text += chunk.valid();
            for byte in chunk.invalid() {
                write!(text, "\u{fffd}{byte:02X}").expect("a string takes any text");
            }
        }
        Self(text)
    }

    pub fn path(&self) -> &Path {
        Path::new(&self.0)
    }

    /// Stands for the project in the names of files.
    pub fn id(&self) -> String {
        format!("{:016x}", const_fnv1a_hash::fnv1a_hash_str_64(&self.0))
    }

    /// The option that chooses this project, for a hint that may be pasted into a shell.
    pub fn as_option(&self) -> String {
        format!("--project {}", shlex::try_quote(&self.to_string()).unwrap_or_default())
    }
}

/// For messages, so it has no control character.
impl fmt::Display for Project {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.replace(char::is_control, "\u{fffd}"))
    }
}

/// Where a caller's session names are looked up.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ProjectScope {
    /// The caller's own.
    pub folder: Project,
    /// The root of the repository that the folder is in.
    pub repository: Option<Project>,
    /// The folder that `--project` has named, if the caller did not just stand in it.
    #[serde(skip)]
    pub named: Option<PathBuf>,
}

impl ProjectScope {
    /// One that reaches no project around this one.
    pub fn only(project: Project) -> Self {
        Self { folder: project.clone(), repository: Some(project), named: None }
    }

    /// The project that the caller's new sessions belong to.
    pub fn own(&self) -> &Project {
        self.repository.as_ref().unwrap_or(&self.folder)
    }

    /// The folders whose sessions the caller reaches, the nearest first. Those inside a repository
    /// count because a session may be older than the repository.
    fn folders(&self) -> impl Iterator<Item = &Path> {
        let above = self.folder.path().ancestors().skip(1);
        let above = above.take_while(|folder| match &self.repository {
            Some(root) => folder.starts_with(root.path()),
            // A service or a desktop app starts in `/` without having chosen it.
            None => folder.parent().is_some(),
        });
        [self.folder.path()].into_iter().chain(above)
    }

    pub fn projects(&self) -> impl Iterator<Item = Project> {
        self.folders().map(Project::at)
    }

    pub fn reaches(&self, project: &Project) -> bool {
        self.folders().any(|folder| folder == project.path())
    }

    /// The sessions that a name may mean, the nearest first.
    pub fn candidates(&self, name: &SessionName) -> impl Iterator<Item = SessionKey> {
        self.projects().map(|project| SessionKey { name: name.clone(), project })
    }
}

/// What tells a session from all others of its daemon.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SessionKey {
    pub name: SessionName,
    pub project: Project,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reached(folder: &str, repository: Option<&str>) -> Vec<String> {
        let project = |folder| Project::at(Path::new(folder));
        let scope = ProjectScope {
            folder: project(folder),
            repository: repository.map(project),
            named: None,
        };
        scope.projects().map(|project| project.to_string()).collect()
    }

    #[test]
    fn a_caller_reaches_the_folders_above_it_up_to_its_repository() {
        assert_eq!(reached("/a/b/c", Some("/a/b")), ["/a/b/c", "/a/b"]);
        assert_eq!(reached("/a/b", Some("/a/b")), ["/a/b"]);
        assert_eq!(reached("/a/b/c", None), ["/a/b/c", "/a/b", "/a"]);
        assert_eq!(reached("/", None), ["/"]);
    }

    #[test]
    fn a_hint_quotes_the_folder() {
        let option = Project::at(Path::new("/my $HOME/\x1b")).as_option();
        assert_eq!(option, "--project '/my $HOME/\u{fffd}'");
    }

    /// Stored recordings are named by it.
    #[test]
    fn an_id_never_changes() {
        assert_eq!(Project::at(Path::new("a")).id(), "af63dc4c8601ec8c");
    }
}

//! Finds the project that a caller is in.

use std::fmt;
use std::path::{Path, PathBuf};

use shell_use_protocol::{Error, Project, ProjectScope, Result};
use shell_use_sys as sys;

use super::paths::Home;

/// One of these is in the root of a repository. In a worktree, `.git` is a file.
const REPOSITORY_MARKERS: [&str; 3] = [".git", ".jj", ".hg"];

/// What a caller in `folder` reaches. The folder need not exist.
pub fn scope_of(folder: &Path) -> ProjectScope {
    scope_of_real(&real_path(folder))
}

fn scope_of_real(folder: &Path) -> ProjectScope {
    let is_root = |folder: &&Path| {
        REPOSITORY_MARKERS.iter().any(|marker| folder.join(marker).symlink_metadata().is_ok())
    };
    let repository = folder.ancestors().find(is_root).map(Project::at);
    ProjectScope { folder: Project::at(folder), repository, named: None }
}

pub fn current_scope() -> Result<ProjectScope> {
    let folder = sys::working_directory().map_err(|error| {
        Error::usage(format!("cannot tell the current directory, and so the project: {error}"))
            .with_hint("name the project with --project")
    })?;
    Ok(scope_of_real(&folder))
}

/// For a folder that the caller has named. One that has been deleted may still have sessions and
/// recordings, and any other that is missing is a mistake.
pub fn named_scope(folder: &Path, home: &Home) -> Result<ProjectScope> {
    let refuse = |cause: &dyn fmt::Display| {
        Error::usage(format!("{} cannot be a project: {cause}", folder.display()))
    };
    let folder = std::path::absolute(folder).map_err(|error| refuse(&error))?;
    let scope = scope_of(&folder);
    if !folder.is_dir() && !home.project_file(&scope.folder.id()).exists() {
        return Err(refuse(&"there is no such directory"));
    }
    Ok(ProjectScope { named: Some(folder), ..scope })
}

/// Resolves the links in as much of a path as exists.
fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let resolve = |above: &Path| {
        let mut real = dunce::canonicalize(above).ok()?;
        real.extend(path.strip_prefix(above).ok()?);
        Some(real)
    };
    path.ancestors().find_map(resolve).unwrap_or(path)
}

//! The variables that Docker and Podman need, and the folders that they can mount.

use std::path::{Path, PathBuf};
use std::{env, io};

use regex::regex;
use shell_use_sys as sys;
use tempfile::TempDir;

/// In a test, which has a home of its own, the user's: the engine has its settings and images there.
pub const ENGINE_HOME_VARIABLE: &str = "SHELL_USE_ENGINE_HOME";

/// Whether a variable tells Docker or Podman where its engine, settings or images are.
pub fn is_for_engine(name: &str) -> bool {
    regex!("^(DOCKER_(HOST|CONTEXT|CONFIG|CERT_PATH|TLS_VERIFY)|CONTAINER_(HOST|CONNECTION)|CONTAINERS_.*CONF|XDG_RUNTIME_DIR)$").is_match(name) || name == ENGINE_HOME_VARIABLE
}

/// A temporary folder that a container can mount. On macOS, Colima shares only the user's home.
pub fn mountable_temp_dir(prefix: &str) -> io::Result<TempDir> {
    let home = env::var_os(ENGINE_HOME_VARIABLE).map(PathBuf::from).or_else(env::home_dir);
    TempDir::with_prefix_in(prefix, temp_parent(home.as_deref(), sys::CONTAINER_FOLDER)?)
}

fn temp_parent(home: Option<&Path>, below_home: Option<&str>) -> io::Result<PathBuf> {
    let shared = home.zip(below_home).map(|(home, folder)| home.join(folder));
    let shared = shared.filter(|folder| sys::create_private_dir(folder).is_ok());
    dunce::canonicalize(shared.unwrap_or_else(env::temp_dir))
}

#[cfg(test)]
#[test]
fn a_system_that_shares_only_the_home_gets_a_folder_there() {
    let home = TempDir::new().unwrap();
    let parent = |below_home| temp_parent(Some(home.path()), below_home).unwrap();
    assert_eq!(parent(Some("a/b")), dunce::canonicalize(home.path().join("a/b")).unwrap());
    assert_eq!(parent(None), dunce::canonicalize(env::temp_dir()).unwrap());
}

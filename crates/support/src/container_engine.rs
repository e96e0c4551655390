//! The variables that Docker and Podman need, even where the environment is otherwise clean.

use regex::regex;

/// In a test, which has a home of its own, the user's: the engine has its settings and images there.
pub const ENGINE_HOME_VARIABLE: &str = "SHELL_USE_ENGINE_HOME";

/// Whether a variable tells Docker or Podman where its engine, settings or images are.
pub fn is_for_engine(name: &str) -> bool {
    regex!("^(DOCKER_(HOST|CONTEXT|CONFIG|CERT_PATH|TLS_VERIFY)|CONTAINER_(HOST|CONNECTION)|CONTAINERS_.*CONF|XDG_RUNTIME_DIR)$").is_match(name) || name == ENGINE_HOME_VARIABLE
}

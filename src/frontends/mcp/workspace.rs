//! Which folder a call is about. A host may start the server in its plugin's folder, with no sign of
//! where its user works.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use rmcp::RoleServer;
use rmcp::service::RequestContext;
use shell_use_protocol::{Error, ProjectScope, Result};
use shell_use_support::files;
use shell_use_support::logging::LogFailure;

/// Hosts set one of these for a server that they start as a plugin.
const PLUGIN_VARIABLES: [&str; 2] = ["PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT"];
const MANIFESTS: [&str; 2] = ["plugin.json", ".claude-plugin/plugin.json"];
const MAX_MANIFEST_BYTES: u64 = 1 << 20;
/// A client that offers roots and then gives none must not hold up every call.
const ROOTS_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Workspace {
    /// The user has given the server a project.
    is_fixed: bool,
    /// The server's own directory, unless that is a plugin's.
    started_in: Option<PathBuf>,
    /// `None` until the client has been asked.
    roots: tokio::sync::Mutex<Option<Vec<PathBuf>>>,
    /// Where there is no other folder, the first that a call has named. It never changes, or one
    /// command elsewhere would move all later ones.
    implied: OnceLock<PathBuf>,
}

impl Workspace {
    pub fn new(project: &ProjectScope) -> Self {
        Self {
            is_fixed: project.named.is_some(),
            started_in: env::current_dir().ok().filter(|folder| !is_plugins(folder)),
            roots: tokio::sync::Mutex::default(),
            implied: project.named.clone().map(OnceLock::from).unwrap_or_default(),
        }
    }

    pub async fn forget_roots(&self) {
        *self.roots.lock().await = None;
    }

    /// The folder that stands in for the server's directory, or `None` if that will do. `named` is the
    /// call's own `project` or `cwd`.
    pub async fn folder(
        &self,
        named: Option<&Path>,
        request: &RequestContext<RoleServer>,
    ) -> Result<Option<PathBuf>> {
        let mut known = self.roots.lock().await;
        let roots = match &*known {
            Some(roots) => roots,
            None => known.insert(if self.is_fixed { Vec::new() } else { roots(request).await }),
        };
        let is_in_a_root = |folder: &PathBuf| {
            roots.is_empty() || roots.iter().any(|root| folder.starts_with(root))
        };
        if self.started_in.as_ref().is_some_and(is_in_a_root) {
            return Ok(None);
        }
        match roots.first() {
            Some(root) => Ok(Some(root.clone())),
            None => self.implied(named).map(Some),
        }
    }

    fn implied(&self, named: Option<&Path>) -> Result<PathBuf> {
        if let Some(folder) = self.implied.get() {
            return Ok(folder.clone());
        }
        match named.filter(|folder| folder.is_absolute()) {
            Some(folder) if folder.is_dir() => Ok(self.implied.get_or_init(|| folder.into()).clone()),
            Some(folder) => Err(Error::usage(format!("not run: there is no directory {}", folder.display()))),
            None => Err(Error::usage("not run: this server was started in its plugin's folder, and does not know yours")
                .with_hint("give the absolute path of your working directory as `cwd` or `project`; later calls keep it")),
        }
    }
}

fn is_plugins(folder: &Path) -> bool {
    let mut roots = PLUGIN_VARIABLES.iter().filter_map(env::var_os).flat_map(dunce::canonicalize);
    let is_ours = |manifest: &&str| {
        let text = files::read(&folder.join(manifest), MAX_MANIFEST_BYTES).unwrap_or_default();
        serde_json::from_slice(&text).is_ok_and(|it: serde_json::Value| it["name"] == "shell-use")
    };
    roots.any(|root| folder.starts_with(root)) || MANIFESTS.iter().any(is_ours)
}

#[expect(
    deprecated,
    reason = "clients still offer roots, and the protocol has nothing in their place"
)]
async fn roots(request: &RequestContext<RoleServer>) -> Vec<PathBuf> {
    if request.client_capabilities().is_none_or(|it| it.roots.is_none()) {
        return Vec::new();
    }
    let reply = tokio::time::timeout(ROOTS_TIMEOUT, request.peer.list_roots()).await;
    let listed = reply.log_failure("get the roots").and_then(|it| it.log_failure("get the roots"));
    let paths = listed.into_iter().flat_map(|it| it.roots).filter_map(|root| path_of(&root.uri));
    paths.flat_map(dunce::canonicalize).filter(|path| path.is_dir()).collect()
}

fn path_of(uri: &str) -> Option<PathBuf> {
    let path = uri.strip_prefix("file://")?;
    let path =
        percent_decode_str(path.strip_prefix("localhost").unwrap_or(path)).decode_utf8().ok()?;
    // On Windows a slash comes before the drive.
    [&*path, path.strip_prefix('/')?].map(PathBuf::from).into_iter().find(|it| it.is_absolute())
}

//! Why a process cannot have a daemon, as in an agent's sandbox.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use shell_use_protocol::{Code, Error};
use shell_use_support::files;
use shell_use_support::paths::{HOME_VARIABLE, Home};
use shell_use_sys as sys;

const WHAT_WORKS: &str = "put the steps on the lines of one `shell-use batch -` call, or use the MCP \
    server (`shell-use mcp`), which an agent's host starts outside its sandbox; `once` and `test` \
    work here too";

#[derive(Debug)]
pub enum Obstacle {
    SocketsDenied,
    EndsWithCall,
    HomeDenied(PathBuf, io::Error),
}

impl Obstacle {
    /// It leaves nothing behind.
    pub fn find(home: &Home) -> Option<Self> {
        let ends_with_call = || sys::host_sandbox().is_some_and(|it| it.ends_with_call);
        Self::of_sockets()
            .or_else(|| ends_with_call().then_some(Self::EndsWithCall))
            .or_else(|| Self::of_home(home))
    }

    /// For a caller who wants a daemon, however short its life.
    pub(super) fn to_starting(home: &Home) -> Option<Self> {
        Self::of_sockets().or_else(|| Self::of_home(home))
    }

    fn of_sockets() -> Option<Self> {
        sys::are_sockets_denied().then_some(Self::SocketsDenied)
    }

    pub(crate) fn of_home(home: &Home) -> Option<Self> {
        let run = home.run();
        let folder = run.ancestors().find(|folder| folder.exists())?;
        Some(Self::HomeDenied(home.root().into(), files::write_denial(folder)?))
    }

    /// A folder's own permissions are no sandbox.
    pub fn is_sandbox(&self) -> bool {
        let Self::HomeDenied(home, error) = self else { return true };
        let is_open = |folder| sys::check_writable(folder).is_ok();
        error.kind() == ErrorKind::ReadOnlyFilesystem
            || sys::is_forbidden(error)
            || home.join("run").ancestors().find(|it| it.exists()).is_some_and(is_open)
    }

    pub fn error(&self) -> Error {
        let sandbox = sys::host_sandbox().map_or("a sandbox", |it| it.name);
        let (cause, hint) = match self {
            Self::SocketsDenied => (format!("{sandbox} denies Unix sockets"), WHAT_WORKS.into()),
            Self::EndsWithCall => {
                (format!("{sandbox} ends every process with the call"), WHAT_WORKS.into())
            }
            Self::HomeDenied(home, error) => {
                let cause = format!("cannot write {}: {error}", home.display());
                if !self.is_sandbox() {
                    return Code::DaemonStartFailed.error(cause);
                }
                let hint =
                    format!("set {HOME_VARIABLE} to a folder that can be written, or {WHAT_WORKS}");
                (format!("{sandbox} or a read-only disk denies the home ({cause})"), hint)
            }
        };
        Code::Sandboxed.error(format!("no session can outlive this call: {cause}")).with_hint(hint)
    }
}

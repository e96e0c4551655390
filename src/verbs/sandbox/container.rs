//! Docker and Podman: the image read-only, with no network and no privilege.

use std::process::{Command, Stdio};

use super::scratch::ScratchDir;
use super::{SandboxKind, SandboxPlan};
use crate::prelude::*;
use crate::support::random_token;
use crate::sys;

const SCRATCH: &str = "/sandbox";
const CONFINEMENT: [&str; 12] = [
    "--rm",
    "--interactive",
    "--tty",
    // As process 1, the program would ignore signals.
    "--init",
    "--network=none",
    "--read-only",
    "--tmpfs=/tmp",
    "--cap-drop=ALL",
    "--security-opt=no-new-privileges",
    "--pids-limit=512",
    // The default, Ctrl+P and Ctrl+Q, would hold back the one and leave the container at the other.
    "--detach-keys=ctrl-^,ctrl-^,ctrl-_",
    "--entrypoint=",
];

/// Podman takes Docker's place where that is absent.
pub fn engine(kind: SandboxKind) -> Result<PathBuf> {
    which::which(kind.name()).or_else(|_| which::which(SandboxKind::Podman.name())).map_err(|_| {
        Code::MissingTool
            .error(format!("{} is not on PATH", kind.name()))
            .with_hint("install Docker or Podman")
    })
}

pub fn new_name() -> Result<String> {
    Ok(format!("shell-use-{}", random_token()?))
}

pub fn command(engine: &Path, name: &str, plan: &SandboxPlan, scratch: &Path) -> Command {
    let mut command = Command::new(engine);
    command.arg("run").args(CONFINEMENT).arg(format!("--name={name}"));
    // So that this user can remove what the program writes.
    match engine.file_stem().is_some_and(|stem| stem == SandboxKind::Podman.name()) {
        true => command.arg("--userns=keep-id"),
        false => command.args(sys::user_and_group().map(|ids| format!("--user={ids}"))),
    };
    command.arg(mount(scratch, Path::new(SCRATCH), ""));
    command.args(plan.mounts.iter().map(|path| mount(path, path, ",readonly")));
    command.args(plan.writable.iter().map(|path| mount(path, path, "")));
    for (name, value) in ScratchDir::variables(Path::new(SCRATCH)) {
        command.arg(format!("--env={name}={}", value.display().to_string().replace('\\', "/")));
    }
    // By name only, which keeps their values out of the process list.
    let variables =
        ["TERM", "COLORTERM", "LANG"].into_iter().chain(plan.variables.iter().map(String::as_str));
    command.args(variables.map(|name| format!("--env={name}")));
    command
        .arg(format!("--workdir={SCRATCH}/{}", ScratchDir::WORK))
        .args(&plan.image)
        .args(&plan.command);
    command
}

/// The value is a line of CSV.
fn mount(source: &Path, target: &Path, more: &str) -> String {
    let field = |name: &str, path: &Path| {
        format!("\"{name}={}\"", path.display().to_string().replace('"', "\"\""))
    };
    format!("--mount=type=bind,{},{}{more}", field("source", source), field("target", target))
}

/// Ending the client does not end its container.
pub fn remove(engine: &Path, name: &str) {
    let mut command = Command::new(engine);
    command.args(["rm", "--force", name]);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status().ok();
}

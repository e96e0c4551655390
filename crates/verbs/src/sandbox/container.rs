//! Docker and Podman: the image read-only, with no network and no privilege.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use regex::regex;
use shell_use_protocol::{Code, Result};
use shell_use_support::container_engine::ENGINE_HOME_VARIABLE;
use shell_use_support::logging::LogFailure;
use shell_use_support::random_token;
use shell_use_sys as sys;

use super::scratch::ScratchDir;
use super::{SandboxKind, SandboxPlan};

const SCRATCH: &str = "/sandbox";
const SELINUX_SWITCH: &str = "/sys/fs/selinux/enforce";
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

fn client(engine: &Path) -> Command {
    let mut command = Command::new(engine);
    command.envs(env::var_os(ENGINE_HOME_VARIABLE).map(|home| ("HOME", home)));
    command
}

pub fn is_podman(engine: &Path) -> bool {
    engine.file_stem().is_some_and(|stem| stem == SandboxKind::Podman.name())
}

/// The program runs as this user, who can then remove what it writes.
fn user_option(engine: &Path) -> Option<String> {
    let ids = sys::user_and_group()?;
    let is_rootless_docker = || {
        let info = client(engine)
            .args(["info", "--format", "{{.SecurityOptions}}"])
            .stdin(Stdio::null())
            .output();
        info.is_ok_and(|it| String::from_utf8_lossy(&it.stdout).contains("rootless"))
    };
    Some(match ids.starts_with("0:") {
        false if is_podman(engine) => "--userns=keep-id".into(),
        // There, root in the container is this user.
        false if is_rootless_docker() => "--user=0:0".into(),
        _ => format!("--user={ids}"),
    })
}

/// A path of Windows, `C:\a\b`, becomes `/C/a/b`.
fn path_inside(path: &str) -> String {
    let on_drive = regex!(r"^(?:\\\\\?\\)?([A-Za-z]):(\\.*)").captures(path);
    on_drive.map_or(path.into(), |parts| format!("/{}{}", &parts[1], parts[2].replace('\\', "/")))
}

pub fn new_name() -> Result<String> {
    Ok(format!("shell-use-{}", random_token()?))
}

pub fn command(engine: &Path, name: &str, plan: &SandboxPlan, scratch: &Path) -> Command {
    let mut command = client(engine);
    command.arg("run").args(CONFINEMENT).arg(format!("--name={name}"));
    command.args(user_option(engine));
    // SELinux would deny the mounts, and to relabel them would change the user's own files.
    command.args(Path::new(SELINUX_SWITCH).exists().then_some("--security-opt=label=disable"));
    // By that, the daemon finds the container's terminal.
    command.args(is_podman(engine).then(|| format!("--env={}", sys::SESSION_ID_VARIABLE)));
    command.arg(mount(scratch, Path::new(SCRATCH), ""));
    command.args(plan.mounts.iter().map(|path| mount(path, path, ",readonly")));
    command.args(plan.writable.iter().map(|path| mount(path, path, "")));
    for (name, value) in ScratchDir::variables(Path::new(SCRATCH)) {
        command.arg(format!("--env={name}={}", value.display().to_string().replace('\\', "/")));
    }
    // An image seldom has the host's locale, and a program would then fall back to ASCII.
    command.arg("--env=LANG=C.UTF-8");
    // By name only, which keeps their values out of the process list.
    let variables =
        ["TERM", "COLORTERM"].into_iter().chain(plan.variables.iter().map(String::as_str));
    command.args(variables.map(|name| format!("--env={name}")));
    command
        .arg(format!("--workdir={SCRATCH}/{}", ScratchDir::WORK))
        .args(&plan.image)
        .args(plan.command.iter().map(|word| path_inside(word)));
    command
}

/// The value is a line of CSV.
fn mount(source: &Path, target: &Path, more: &str) -> String {
    let field = |name: &str, path: &str| format!("\"{name}={}\"", path.replace('"', "\"\""));
    let (source, target) =
        (&dunce::simplified(source).to_string_lossy(), &path_inside(&target.to_string_lossy()));
    format!("--mount=type=bind,{},{}{more}", field("source", source), field("target", target))
}

/// Ending the client does not end its container.
pub fn remove(engine: &Path, name: &str) {
    let mut command = client(engine);
    // Podman would first give it ten seconds, which is longer than a closing session waits.
    command.args(["rm", "--force"]).args(is_podman(engine).then_some("--time=0")).arg(name);
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()
        .log_failure("run the container engine");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_of_windows_gets_a_place_in_the_container() {
        assert_eq!([r"\\?\C:\a\b", r"d:\x", r"/a\b"].map(path_inside), ["/C/a/b", "/d/x", r"/a\b"]);
    }
}

//! bubblewrap: the system read-only, with no network, no other process, and people's files hidden.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::Context as _;
use shell_use_protocol::{Code, Result};

use super::scratch::ScratchDir;
use super::{LAUNCH_VERB, SandboxPlan};

/// The same at each launch, so that a screen that shows a path is the same too.
const SCRATCH: &str = "/run/sandbox";
/// Where secrets are, and sockets, which a read-only mount does not close.
const HIDDEN: [&str; 7] = ["/home", "/root", "/tmp", "/var/tmp", "/run", "/mnt", "/media"];
const CONFINEMENT: [&str; 12] = [
    "--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev",
    "/dev", "--proc", "/proc", "--unshare-user-try",
];

/// On since Ubuntu 24.04.
const APPARMOR_SWITCH: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
const APPARMOR_HINT: &str = "AppArmor denies it user namespaces; to allow them, put `abi <abi/4.0>, profile bwrap \
    /usr/bin/bwrap flags=(unconfined) { userns, }` in /etc/apparmor.d/bwrap, and run `sudo apparmor_parser -r` on that file";
/// Node looks for both in each folder above a script.
const NODE_FILES: [&str; 2] = ["node_modules", "package.json"];

pub fn packages_around(path: &Path) -> impl Iterator<Item = PathBuf> {
    path.ancestors().filter(|folder| folder.join(NODE_FILES[0]).is_dir()).map(Path::to_owned)
}

pub fn check() -> Result<()> {
    let tried = Command::new("bwrap").args(CONFINEMENT).arg("true").stdin(Stdio::null()).output();
    match tried {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => {
            let stderr = String::from_utf8_lossy(&output.stderr);
            let hint = match fs::read_to_string(APPARMOR_SWITCH).is_ok_and(|it| it.trim() == "1") {
                true => APPARMOR_HINT,
                false => "it needs user namespaces, which a container or AppArmor may deny",
            };
            Err(Code::MissingTool
                .error(format!("bubblewrap cannot run here: {}", stderr.trim()))
                .with_hint(hint))
        }
        Err(_) => Err(Code::MissingTool
            .error("bubblewrap (bwrap) is not on PATH")
            .with_hint("install the bubblewrap package, on Linux")),
    }
}

pub fn command(plan: &SandboxPlan, scratch: &Path) -> Result<Command> {
    let binary =
        shell_use_support::own_binary::path().context("cannot find shell-use's own binary")?;
    let private = [env::home_dir(), Some(env::temp_dir())].into_iter().flatten();
    let hidden =
        HIDDEN.map(PathBuf::from).into_iter().chain(private).flat_map(|path| path.canonicalize());
    let hidden: BTreeSet<_> = hidden.filter(|path| path.parent().is_some()).collect();
    let is_hidden = |path: &Path| hidden.iter().any(|root| path.starts_with(root));

    let mut visible = needed_paths(plan);
    visible.retain(|path| is_hidden(path) && path.exists() && !hidden.contains(path));
    visible.extend(plan.mounts.iter().cloned());
    let mut command = Command::new("bwrap");
    command.args(CONFINEMENT);
    for folder in outermost(&hidden) {
        command.arg("--tmpfs").arg(folder);
    }
    for path in outermost(&visible) {
        command.arg("--ro-bind").args([path, path]);
    }
    for folder in &plan.writable {
        command.arg("--bind").args([folder, folder]);
    }
    let (inside, launcher) = (Path::new(SCRATCH), "/run/shell-use");
    command.arg("--bind").args([scratch, inside]).arg("--ro-bind").arg(binary).arg(launcher);
    for (package, name) in plan.package.iter().flat_map(|it| NODE_FILES.map(|name| (it, name))) {
        command.arg("--ro-bind-try").args([package.join(name), inside.join(name)]);
    }
    for (name, value) in ScratchDir::variables(inside) {
        command.args(["--setenv", name]).arg(value);
    }
    command.arg("--chdir").arg(inside.join(ScratchDir::WORK));
    command.args(["--", launcher, LAUNCH_VERB, "--"]).args(&plan.command);
    Ok(command)
}

fn outermost(paths: &BTreeSet<PathBuf>) -> impl Iterator<Item = &PathBuf> {
    paths.iter().filter(|path| !path.ancestors().skip(1).any(|folder| paths.contains(folder)))
}

/// The folders of PATH, the program, its interpreter, and what its arguments name.
fn needed_paths(plan: &SandboxPlan) -> BTreeSet<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let mut needed_paths: BTreeSet<_> =
        env::split_paths(&path).map(|folder| installation(&folder, &folder)).collect();
    let program = which::which(&plan.command[0]).ok();
    let interpreter = program.as_deref().and_then(interpreter);
    for file in program.into_iter().chain(interpreter) {
        needed_paths
            .extend(file.canonicalize().iter().chain([&file]).map(|file| installation_of(file)));
    }
    needed_paths.extend(plan.command[1..].iter().map(PathBuf::from));
    let files = plan.command.iter().map(Path::new).filter(|it| it.is_absolute() && it.is_file());
    needed_paths.extend(
        files.flat_map(packages_around).flat_map(|it| NODE_FILES.map(|name| it.join(name))),
    );
    needed_paths.retain(|path| {
        path.is_absolute() && !path.components().any(|part| part.as_os_str() == "..")
    });
    needed_paths
}

/// What the sandbox shows for a program's sake.
pub fn installation_of(program: &Path) -> PathBuf {
    installation(program.parent().unwrap_or(program), program)
}

/// What is around a folder of programs, if their libraries are there. Otherwise just `fallback`.
fn installation(folder: &Path, fallback: &Path) -> PathBuf {
    let prefix = folder.parent().filter(|prefix| {
        (folder.ends_with("bin") || folder.ends_with("shims"))
            && ["lib", "libexec"].iter().any(|name| prefix.join(name).is_dir())
            && Some(prefix.to_path_buf()) != env::home_dir()
    });
    prefix.unwrap_or(fallback).into()
}

fn interpreter(script: &Path) -> Option<PathBuf> {
    let mut line = String::new();
    BufReader::new(File::open(script).ok()?.take(512)).read_line(&mut line).ok()?;
    Some(line.strip_prefix("#!")?.split_whitespace().next()?.into())
}

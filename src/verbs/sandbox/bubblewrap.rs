//! bubblewrap: the system read-only, with no network, no other process, and people's files hidden.

use std::collections::BTreeSet;
use std::env;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Context as _;

use super::scratch::Scratch;
use super::{LAUNCH_VERB, Plan};
use crate::protocol::{Error, Result};

/// The same at each launch, so that a screen that shows a path is the same too.
const SCRATCH: &str = "/run/sandbox";
/// Where secrets are, and sockets, which a read-only mount does not close.
const HIDDEN: [&str; 7] = ["/home", "/root", "/tmp", "/var/tmp", "/run", "/mnt", "/media"];
const CONFINEMENT: [&str; 12] = [
    "--unshare-all",
    "--die-with-parent",
    "--cap-drop",
    "ALL",
    "--ro-bind",
    "/",
    "/",
    "--dev",
    "/dev",
    "--proc",
    "/proc",
    "--unshare-user-try",
];

pub fn check() -> Result<()> {
    let tried = Command::new("bwrap").args(CONFINEMENT).arg("true").stdin(Stdio::null()).output();
    match tried {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => {
            let said = String::from_utf8_lossy(&output.stderr);
            Err(Error::usage(format!("bubblewrap cannot run here: {}", said.trim()))
                .with_hint("it needs user namespaces, which a container or AppArmor may deny"))
        }
        Err(_) => Err(Error::usage("bubblewrap (bwrap) is not on PATH")
            .with_hint("install the bubblewrap package, on Linux")),
    }
}

pub fn command(plan: &Plan, scratch: &Path) -> Result<Command> {
    let binary = env::current_exe().context("cannot find shell-use's own binary")?;
    let private = [env::home_dir(), Some(env::temp_dir())].into_iter().flatten();
    let hidden =
        HIDDEN.map(PathBuf::from).into_iter().chain(private).flat_map(|path| path.canonicalize());
    let hidden: BTreeSet<_> = hidden.filter(|path| path.parent().is_some()).collect();
    let is_hidden = |path: &Path| hidden.iter().any(|root| path.starts_with(root));

    let mut shown = needs(plan);
    shown.retain(|path| is_hidden(path) && path.exists() && !hidden.contains(path));
    shown.extend(plan.mounts.iter().cloned());
    let mut command = Command::new("bwrap");
    command.args(CONFINEMENT);
    for folder in outermost(&hidden) {
        command.arg("--tmpfs").arg(folder);
    }
    for path in outermost(&shown) {
        command.arg("--ro-bind").args([path, path]);
    }
    for folder in &plan.writable {
        command.arg("--bind").args([folder, folder]);
    }
    let (inside, launcher) = (Path::new(SCRATCH), "/run/shell-use");
    command.arg("--bind").args([scratch, inside]).arg("--ro-bind").arg(binary).arg(launcher);
    for (name, value) in Scratch::variables(inside) {
        command.args(["--setenv", name]).arg(value);
    }
    command.arg("--chdir").arg(inside.join(Scratch::WORK));
    command.args(["--", launcher, LAUNCH_VERB, "--"]).args(&plan.command);
    Ok(command)
}

fn outermost(paths: &BTreeSet<PathBuf>) -> impl Iterator<Item = &PathBuf> {
    paths.iter().filter(|path| !path.ancestors().skip(1).any(|folder| paths.contains(folder)))
}

/// The folders of PATH, the program, its interpreter, and what its arguments name.
fn needs(plan: &Plan) -> BTreeSet<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let mut needs: BTreeSet<_> =
        env::split_paths(&path).map(|folder| installation(&folder, &folder)).collect();
    let program = which::which(&plan.command[0]).ok();
    let interpreter = program.as_deref().and_then(interpreter);
    for file in program.into_iter().chain(interpreter) {
        needs.extend(file.canonicalize().iter().chain([&file]).map(|file| installation_of(file)));
    }
    needs.extend(plan.command[1..].iter().map(PathBuf::from));
    needs.retain(|path| {
        path.is_absolute() && !path.components().any(|part| part.as_os_str() == "..")
    });
    needs
}

/// What the sandbox shows for a program's sake.
pub fn installation_of(program: &Path) -> PathBuf {
    installation(program.parent().unwrap_or(program), program)
}

/// What is around a folder of programs, if their libraries are there. Otherwise just `least`.
fn installation(folder: &Path, least: &Path) -> PathBuf {
    let prefix = folder.parent().filter(|prefix| {
        (folder.ends_with("bin") || folder.ends_with("shims"))
            && ["lib", "libexec"].iter().any(|name| prefix.join(name).is_dir())
            && Some(prefix.to_path_buf()) != env::home_dir()
    });
    prefix.unwrap_or(least).into()
}

fn interpreter(script: &Path) -> Option<PathBuf> {
    let mut line = String::new();
    BufReader::new(File::open(script).ok()?.take(512)).read_line(&mut line).ok()?;
    Some(line.strip_prefix("#!")?.split_whitespace().next()?.into())
}

//! Builds the app before it is explored: as a container image, or with coverage compiled in.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Context as _;
use const_fnv1a_hash::fnv1a_hash_str_32;
use shell_use_protocol::{Code, Error, Result};
use shell_use_support::text::{sanitize, truncate_middle};

use super::config::{Config, Language};
use crate::sandbox::{self, SandboxKind};
use crate::verbs::print;

const MAX_LOG_BYTES: usize = 8 << 10;
const COVERAGE_FOLDER: &str = "target/shell-use-coverage";

/// The image's name is the same for each build of one folder, so that a finding's test sees a fix.
pub fn image(config: &mut Config, dockerfile: &Path, source: &Path) -> Result<()> {
    let engine = sandbox::engine(*config.sandbox.get_or_insert(SandboxKind::Docker))?;
    let source =
        dunce::canonicalize(source).with_context(|| format!("cannot find {}", source.display()))?;
    let name =
        format!("localhost/shell-use-app-{:08x}", fnv1a_hash_str_32(&source.to_string_lossy()));
    print::progress(&format!("building the image {name}"));
    run(Command::new(engine)
        .args(["build", "--tag", &name, "--file"])
        .arg(dockerfile)
        .arg(source))?;
    config.image = Some(name);
    Ok(())
}

/// Puts the built program in the place of the command's, by its name.
pub fn with_coverage(config: &mut Config) -> Result<()> {
    let source =
        config.source.iter().chain(&config.from).next().map_or(Path::new("."), PathBuf::as_path);
    let out = std::path::absolute(source.join(COVERAGE_FOLDER))
        .context("cannot tell the current directory")?;
    let name = config
        .command
        .first()
        .and_then(|it| Path::new(it).file_name())
        .ok_or(Error::usage("--build needs the program's name"))?;
    let (mut command, programs) = match config.coverage {
        Some(Language::Rust) => {
            let mut cargo = Command::new("cargo");
            cargo.args(["build", "--target-dir"]).arg(&out);
            cargo.env(
                "RUSTFLAGS",
                env::var("RUSTFLAGS").unwrap_or_default()
                    + " -C instrument-coverage -C llvm-args=-runtime-counter-relocation",
            );
            // Build scripts write profiles too.
            cargo.env("LLVM_PROFILE_FILE", out.join("build-%m.profraw"));
            (cargo, out.join("debug"))
        }
        Some(Language::Go) => {
            let mut go = Command::new("go");
            go.args(["build", "-cover", "-o"]).arg(out.join("")).arg("./...");
            (go, out)
        }
        _ => return Err(Error::usage("--build needs --coverage rust or go")),
    };
    print::progress("building the app with coverage");
    run(command.current_dir(source))?;
    let missing = |_| {
        Code::CannotRun.error(format!(
            "the build did not produce {} in {}",
            name.display(),
            programs.display()
        ))
    };
    config.command[0] = which::which(programs.join(name)).map_err(missing)?.display().to_string();
    Ok(())
}

fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let output = command.stdin(Stdio::null()).output();
    let output = output
        .map_err(|error| Code::MissingTool.error(format!("cannot run {program}: {error}")))?;
    if output.status.success() {
        return Ok(());
    }
    let log = sanitize(&String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
    Err(Code::CannotRun
        .error(format!("the build has failed:\n{}", truncate_middle(log.trim(), MAX_LOG_BYTES))))
}

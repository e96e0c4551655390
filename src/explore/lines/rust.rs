//! Rust: `-C instrument-coverage`, read by llvm-profdata and llvm-cov.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::Context as _;
use regex::regex;

use super::sources::Sources;
use super::tally::Tally;
use super::tool::{PATIENCE, Tool, output};
use super::wind_down::Saves;
use super::{Meter, Setup};
use crate::error::{Error, Result};
use crate::files;

const BUILD: &str = "build it with RUSTFLAGS='-C instrument-coverage'";
const MAX_BINARY_BYTES: u64 = 4 << 30;

/// What rustc, if it is here, says of its LLVM.
struct Compiler {
    major: String,
    tools: PathBuf,
}

fn compiler(patience: Duration) -> Option<Compiler> {
    // rustup would otherwise fetch the toolchain that this folder asks for.
    let ask = |arguments: &[&str]| {
        output(Command::new("rustc").env("RUSTUP_AUTO_INSTALL", "0").args(arguments), patience).ok()
    };
    let major = regex!(r"LLVM version: (\d+)").captures(&ask(&["-vV"])?)?[1].into();
    let libraries = ask(&["--print", "target-libdir"])?;
    Some(Compiler { major, tools: Path::new(libraries.trim()).with_file_name("bin") })
}

/// llvm-profdata and llvm-cov.
pub fn find(patience: Duration) -> Result<[Tool; 2]> {
    let compiler = compiler(patience);
    let find = |name, variable| {
        find_one(name, variable, compiler.as_ref(), patience).map_err(|error| {
            let llvm = compiler.as_ref().map_or("rustc's LLVM".into(), |compiler| {
                format!("LLVM {}", compiler.major)
            });
            error.with_hint(format!(
                "`rustup component add llvm-tools`, or put the tools of {llvm} on PATH, or in LLVM_PROFDATA and LLVM_COV"
            ))
        })
    };
    Ok([find("llvm-profdata", "LLVM_PROFDATA")?, find("llvm-cov", "LLVM_COV")?])
}

fn find_one(
    name: &'static str,
    variable: &str,
    compiler: Option<&Compiler>,
    patience: Duration,
) -> Result<Tool> {
    let ask = |path: PathBuf| {
        let answer = output(Command::new(&path).arg("--version"), patience)?;
        Ok(Tool::new(name, path, answer.split("version").nth(1).unwrap_or_default()))
    };
    // Its version is the caller's business: the app may be from another rustc than this one.
    if let Some(chosen) = env::var_os(variable).filter(|value| !value.is_empty()) {
        return ask(which::which(&chosen).map_err(|_| {
            Error::usage(format!("{variable} is {}, which is no program", chosen.display()))
        })?);
    }
    let own = compiler.into_iter().flat_map(|compiler| {
        [compiler.tools.join(name), format!("{name}-{}", compiler.major).into()]
    });
    let mut refusal = Error::usage(format!("{name} is not in rustc's sysroot or on PATH"));
    for path in own.chain([name.into()]).flat_map(which::which_all).flatten() {
        refusal = match (ask(path), compiler) {
            (Ok(tool), Some(Compiler { major, .. })) if tool.major_version() != Some(major) => {
                let (path, version) = (tool.path.display(), tool.major_version().unwrap_or("?"));
                Error::usage(format!("{path} is of LLVM {version}, and rustc of LLVM {major}"))
            }
            (Ok(tool), _) => return Ok(tool),
            (Err(error), _) => error,
        };
    }
    Err(refusal)
}

pub struct Llvm {
    profdata: PathBuf,
    cov: PathBuf,
    binary: PathBuf,
    is_continuous: bool,
}

impl Llvm {
    pub fn new(sources: &Sources) -> Result<Self> {
        let [profdata, cov] = find(PATIENCE)?.map(|tool| tool.path);
        let binary = sources.command_files().into_iter().find(|file| is_instrumented(file));
        let binary = binary.ok_or_else(|| {
            Error::usage(format!("{} is not instrumented for coverage", sources.command[0]))
                .with_hint(format!("{BUILD}, and name the binary itself in the command"))
        })?;
        Ok(Self { is_continuous: relocates_counters(&binary, &cov), profdata, cov, binary })
    }
}

fn is_instrumented(file: &Path) -> bool {
    let has = |bytes: &[u8], word: &str| memchr::memmem::find(bytes, word.as_bytes()).is_some();
    // The section's name, which is another on Windows.
    files::read(file, MAX_BINARY_BYTES)
        .is_ok_and(|bytes| has(&bytes, "__llvm_covmap") || has(&bytes, ".lcovmap"))
}

/// Only such a binary can keep its counters in the file. Any other would write nothing if asked to.
fn relocates_counters(binary: &Path, cov: &Path) -> bool {
    let listers = [cov.with_file_name("llvm-nm"), "llvm-nm".into(), "nm".into()];
    let mut listings = listers.iter().map(|nm| output(Command::new(nm).arg(binary), PATIENCE));
    let symbols = listings.find_map(Result::ok).unwrap_or_default();
    let address = |name: &str| symbols.lines().find(|line| line.ends_with(name))?.split(' ').next();
    // Without the option, the one is an alias of the other.
    address(" __llvm_profile_counter_bias")
        .zip(address(" __llvm_profile_counter_bias_default"))
        .is_some_and(|(bias, default)| bias != default)
}

impl Meter for Llvm {
    fn setup(&self, outlet: &Path) -> Setup {
        let file = outlet.join(if self.is_continuous { "%p%c.profraw" } else { "%p.profraw" });
        Setup {
            variables: vec![("LLVM_PROFILE_FILE", file.display().to_string())],
            ..Setup::default()
        }
    }

    fn saves(&self) -> Saves {
        if self.is_continuous { Saves::Continuously } else { Saves::AtExit }
    }

    fn vet(&self, name: &str, bytes: Vec<u8>) -> Option<Vec<u8>> {
        regex!(r"^\d+\.profraw$").is_match(name).then_some(bytes)
    }

    fn read(&self, data: &Path, scratch: &Path) -> Result<Tally> {
        let merged = scratch.join("merged.profdata");
        let profiles = fs::read_dir(data).context("cannot read coverage data")?.flatten();
        let mut merge = Command::new(&self.profdata);
        merge.current_dir(data).args(["merge", "--sparse", "--num-threads=1", "-o"]).arg(&merged);
        output(merge.args(profiles.map(|entry| entry.file_name())), PATIENCE)?;
        let mut export = Command::new(&self.cov);
        export.args(["export", "--format=lcov", "--skip-functions", "--num-threads=1"]);
        export.arg("--instr-profile").arg(merged).arg(&self.binary);
        let mut tally = Tally::from_lcov(&output(&mut export, PATIENCE)?);
        // `cargo install` builds an app where its dependencies are.
        let has_main = |file: &&PathBuf| {
            regex!(r"[/\\]src[/\\](main\.rs$|bin[/\\])").is_match(&file.to_string_lossy())
        };
        let own: Vec<_> = tally.files().filter(has_main).filter_map(|file| foreign(file)).collect();
        tally.retain(|file| foreign(file).is_none_or(|package| own.contains(&package)));
        Ok(tally)
    }

    fn advice(&self) -> &'static str {
        "it must exit by itself, or be built with `-C llvm-args=-runtime-counter-relocation` too"
    }
}

/// The folder of the fetched crate, or of the standard library, that has this file.
fn foreign(file: &Path) -> Option<String> {
    let folders = regex!(
        r"^/rustc/|^/rust/deps/|^.*/(lib/rustlib|registry/src/[^/]+/[^/]+|git/checkouts/[^/]+|vendor/[^/]+|build/[^/]+-[0-9a-f]{16}/out)/"
    );
    folders.find(&file.to_string_lossy().replace('\\', "/")).map(|folder| folder.as_str().into())
}

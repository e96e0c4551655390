//! Rust: `-C instrument-coverage`, read by llvm-profdata and llvm-cov.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::Context as _;
use memchr::memmem;
use regex::{Regex, regex};
use shell_use_protocol::{Code, Error, Result};
use shell_use_support::files;
use shell_use_support::tool::Version;

use super::graceful_exit::FlushPolicy;
use super::line_hits::LineHits;
use super::sources::Sources;
use super::tool::{CoverageTool, TIMEOUT, output};
use super::{CoverageBackend, LaunchSetup};

const BUILD: &str = "build it with RUSTFLAGS='-C instrument-coverage'";
const MAX_BINARY_BYTES: u64 = 4 << 30;

/// The first rustc 1.N to write each format of raw profile, and the LLVM releases that read it.
const PROFILE_FORMATS: [(u32, RangeInclusive<u32>); 3] =
    [(82, 19..=NEWEST_LLVM), (78, 18..=18), (60, 14..=17)];
/// Stands for "or later", and ends the search for names such as `llvm-cov-22`.
const NEWEST_LLVM: u32 = 40;

/// Which releases of LLVM's tools can read the app's profiles.
struct LlvmRequirement {
    majors: RangeInclusive<u32>,
    /// Ends the sentence "this tool is of LLVM 14, and …".
    reason: String,
    /// Where rustup puts the tools of the rustc that is here.
    sysroot_tools: Option<PathBuf>,
}

impl LlvmRequirement {
    /// From the rustc that is here, unless the app was built by another: 1.`built_by`.
    fn find(built_by: Option<u32>, timeout: Duration) -> Option<Self> {
        // rustup would otherwise fetch the toolchain that this folder asks for.
        let rustc = |arguments: &[&str]| {
            output(Command::new("rustc").env("RUSTUP_AUTO_INSTALL", "0").args(arguments), timeout)
        };
        let version_info = rustc(&["-vV"]).unwrap_or_default();
        let number = |regex: &Regex| regex.captures(&version_info)?[1].parse::<u32>().ok();
        let libraries = rustc(&["--print", "target-libdir"]).ok();
        let sysroot_tools = libraries.map(|path| Path::new(path.trim()).with_file_name("bin"));
        let Some(minor) =
            built_by.filter(|&minor| number(regex!(r"release: 1\.(\d+)")) != Some(minor))
        else {
            let major = number(regex!(r"LLVM version: (\d+)"))?;
            let reason = format!("rustc uses LLVM {major}");
            return Some(Self { majors: major..=major, reason, sysroot_tools });
        };
        let (_, majors) = PROFILE_FORMATS.into_iter().find(|&(first, _)| first <= minor)?;
        let reason = format!("an app from rustc 1.{minor} needs {}", describe(&majors));
        Some(Self { majors, reason, sysroot_tools })
    }
}

fn describe(majors: &RangeInclusive<u32>) -> String {
    match (*majors.start(), *majors.end()) {
        (first, NEWEST_LLVM) => format!("LLVM {first} or later"),
        (first, last) if first == last => format!("LLVM {first}"),
        (first, last) => format!("LLVM {first} to {last}"),
    }
}

/// llvm-profdata and llvm-cov, for an app from rustc 1.`built_by` or else from the rustc that is here.
pub fn find(built_by: Option<u32>, timeout: Duration) -> Result<[CoverageTool; 2]> {
    let required = LlvmRequirement::find(built_by, timeout);
    let find = |name, variable| {
        find_one(name, variable, required.as_ref(), timeout).map_err(|error| {
            let llvm = required.as_ref().map_or("rustc's LLVM".into(), |it| describe(&it.majors));
            error.with_hint(format!(
                "`rustup component add llvm-tools`, or put the tools of {llvm} on PATH, or set \
                 LLVM_PROFDATA and LLVM_COV to their paths"
            ))
        })
    };
    Ok([find("llvm-profdata", "LLVM_PROFDATA")?, find("llvm-cov", "LLVM_COV")?])
}

fn find_one(
    name: &'static str,
    variable: &str,
    required: Option<&LlvmRequirement>,
    timeout: Duration,
) -> Result<CoverageTool> {
    let with_version = |path: PathBuf| {
        let printed = output(Command::new(&path).arg("--version"), timeout)?;
        let version = printed.split("version").nth(1).and_then(Version::find_in);
        Ok(CoverageTool { name, path, version })
    };
    // Its version is the caller's business.
    if let Some(chosen) = env::var_os(variable).filter(|value| !value.is_empty()) {
        let message = format!("{variable} is {}, which is not a program", chosen.display());
        return with_version(which::which(&chosen).map_err(|_| Code::MissingTool.error(message))?);
    }
    let own = required.and_then(|it| Some(it.sysroot_tools.as_ref()?.join(name)));
    let majors = required.into_iter().flat_map(|it| it.majors.clone().rev());
    let names = own.into_iter().chain(majors.map(|major| format!("{name}-{major}").into()));
    let mut cause = format!("{name} is not in rustc's sysroot or on PATH");
    for path in names.chain([name.into()]).flat_map(which::which_all).flatten() {
        cause = match (with_version(path), required) {
            (
                Ok(CoverageTool { path, version, .. }),
                Some(LlvmRequirement { majors, reason, .. }),
            ) if version.as_ref().is_none_or(|version| !majors.contains(&version.major())) => {
                let major = version.map_or("?".into(), |version| version.major().to_string());
                format!("{} is from LLVM {major}, but {reason}", path.display())
            }
            (Ok(tool), _) => return Ok(tool),
            (Err(error), _) => error.message,
        };
    }
    Err(Code::MissingTool.error(cause))
}

pub struct Llvm {
    profdata: PathBuf,
    cov: PathBuf,
    binary: PathBuf,
    is_continuous: bool,
}

impl Llvm {
    pub fn new(sources: &Sources) -> Result<Self> {
        let read = |file: PathBuf| Some((files::read(&file, MAX_BINARY_BYTES).ok()?, file));
        let mut programs = sources.command_files().into_iter().filter_map(read);
        let app = programs.find(|(bytes, _)| is_instrumented(bytes));
        let built_by = app.as_ref().and_then(|(bytes, _)| rustc_release(bytes));
        let [profdata, cov] = find(built_by, TIMEOUT)?.map(|tool| tool.path);
        let (_, binary) = app.ok_or_else(|| {
            Error::usage(format!("{} is not instrumented for coverage", sources.command[0]))
                .with_hint(format!("{BUILD}, and name the binary itself in the command"))
        })?;
        Ok(Self { is_continuous: relocates_counters(&binary, &cov), profdata, cov, binary })
    }
}

fn is_instrumented(binary: &[u8]) -> bool {
    // The section's name, which is another on Windows.
    [&b"__llvm_covmap"[..], b".lcovmap"].iter().any(|name| memmem::find(binary, name).is_some())
}

/// The N of rustc 1.N, which an ELF file has in its `.comment` section.
fn rustc_release(binary: &[u8]) -> Option<u32> {
    let (_, rest) = binary.split_at(memmem::rfind(binary, b"rustc version 1.")?);
    String::from_utf8_lossy(rest.get(..24)?).split('.').nth(1)?.parse().ok()
}

/// Only such a binary can keep its counters in the file. Any other would write nothing if asked to.
fn relocates_counters(binary: &Path, cov: &Path) -> bool {
    let listers = [cov.with_file_name("llvm-nm"), "llvm-nm".into(), "nm".into()];
    let mut listings = listers.iter().map(|nm| output(Command::new(nm).arg(binary), TIMEOUT));
    let symbols = listings.find_map(Result::ok).unwrap_or_default();
    let address = |name: &str| symbols.lines().find(|line| line.ends_with(name))?.split(' ').next();
    // Without the option, the one is an alias of the other.
    address(" __llvm_profile_counter_bias")
        .zip(address(" __llvm_profile_counter_bias_default"))
        .is_some_and(|(bias, default)| bias != default)
}

impl CoverageBackend for Llvm {
    fn setup(&self, data_folder: &Path) -> LaunchSetup {
        let file = data_folder.join(if self.is_continuous { "%p%c.profraw" } else { "%p.profraw" });
        LaunchSetup {
            variables: vec![("LLVM_PROFILE_FILE", file.display().to_string())],
            ..LaunchSetup::default()
        }
    }

    fn flush_policy(&self) -> FlushPolicy {
        if self.is_continuous { FlushPolicy::Continuously } else { FlushPolicy::AtExit }
    }

    fn sanitize(&self, name: &str, bytes: Vec<u8>) -> Option<Vec<u8>> {
        regex!(r"^\d+\.profraw$").is_match(name).then_some(bytes)
    }

    fn read(&self, data: &Path, scratch: &Path) -> Result<LineHits> {
        let merged = scratch.join("merged.profdata");
        let profiles = fs::read_dir(data).context("cannot read coverage data")?.flatten();
        let mut merge = Command::new(&self.profdata);
        merge.current_dir(data).args(["merge", "--sparse", "--num-threads=1", "-o"]).arg(&merged);
        output(merge.args(profiles.map(|entry| entry.file_name())), TIMEOUT)?;
        let mut export = Command::new(&self.cov);
        export.args(["export", "--format=lcov", "--skip-functions", "--num-threads=1"]);
        export.arg("--instr-profile").arg(merged).arg(&self.binary);
        let mut hits = LineHits::from_lcov(&output(&mut export, TIMEOUT)?);
        // `cargo install` builds an app where its dependencies are.
        let has_main = |file: &&PathBuf| {
            regex!(r"[/\\]src[/\\](main\.rs$|bin[/\\])").is_match(&file.to_string_lossy())
        };
        let own: Vec<_> =
            hits.files().filter(has_main).filter_map(|file| dependency_of(file)).collect();
        hits.retain(|file| dependency_of(file).is_none_or(|package| own.contains(&package)));
        Ok(hits)
    }

    fn no_data_hint(&self) -> &'static str {
        "it must exit by itself, or be built with `-C llvm-args=-runtime-counter-relocation` too"
    }
}

/// The folder of the fetched crate, or of the standard library, that has this file.
fn dependency_of(file: &Path) -> Option<String> {
    let folders = regex!(
        r"^/rustc/|^/rust/deps/|^.*/(lib/rustlib|registry/src/[^/]+/[^/]+|git/checkouts/[^/]+|vendor/[^/]+|build/[^/]+-[0-9a-f]{16}/out)/"
    );
    folders.find(&file.to_string_lossy().replace('\\', "/")).map(|folder| folder.as_str().into())
}

//! Go: `go build -cover`, read by `go tool covdata`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use regex::regex;
use shell_use_protocol::{Code, Result};
use shell_use_support::files;
use shell_use_support::tool::Version;

use super::graceful_exit::FlushPolicy;
use super::line_hits::LineHits;
use super::sources::Sources;
use super::tool::{CoverageTool, MAX_OUTPUT_BYTES, TIMEOUT, output};
use super::{CoverageBackend, LaunchSetup};

const INSTALL: &str = "install Go 1.20 or later, and put `go` on PATH";
const FIRST_RELEASE: [u32; 2] = [1, 20];
/// In one batch. The app's data says how long its blocks are.
const MAX_BLOCK_LINES: usize = 50_000_000;
const MAX_GO_MOD_BYTES: u64 = 1 << 20;

fn go(path: &Path) -> Command {
    let mut command = Command::new(path);
    // It would otherwise fetch the toolchain that a go.mod here asks for.
    command.env("GOTOOLCHAIN", "local");
    command
}

pub fn find(timeout: Duration) -> Result<CoverageTool> {
    let missing = |cause: String| Code::MissingTool.error(cause).with_hint(INSTALL);
    let path = which::which("go").map_err(|_| missing("go is not on PATH".into()))?;
    // Go would write telemetry in the home, and `doctor` is to leave nothing there.
    let telemetry = tempfile::tempdir().ok();
    let telemetry = telemetry.filter(|it| std::fs::write(it.path().join("mode"), "off").is_ok());
    let mut command = go(&path);
    command.arg("version").envs(telemetry.iter().map(|it| ("TEST_TELEMETRY_DIR", it.path())));
    let printed = output(&mut command, timeout).map_err(|error| error.with_hint(INSTALL))?;
    match Version::find_in(&printed) {
        Some(old) if old.is_before(FIRST_RELEASE) => {
            Err(missing(format!("{} is Go {old}, which has no covdata", path.display())))
        }
        version => Ok(CoverageTool { name: "go", path, version }),
    }
}

pub struct Covdata {
    go: PathBuf,
    /// Each module's path with a slash, and its folder. The longest path is first.
    modules: Vec<(String, PathBuf)>,
}

impl Covdata {
    pub fn new(sources: &Sources) -> Result<Self> {
        let path = find(TIMEOUT)?.path;
        let mut command = go(&path);
        command.current_dir(std::env::temp_dir()).args(["tool", "-n", "covdata"]);
        output(&mut command, TIMEOUT).map_err(|error| error.with_hint(INSTALL))?;
        let near = [sources.folders.clone(), sources.command_files()].concat();
        let folders: BTreeSet<_> = near.iter().flat_map(|path| path.ancestors()).collect();
        let mut modules: Vec<_> = folders.into_iter().filter_map(module_in).collect();
        modules.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
        Ok(Self { go: path, modules })
    }

    /// Go names a file by its package. That stays if its module is not near.
    fn file(&self, name: &str) -> PathBuf {
        let mut modules = self.modules.iter();
        let found =
            modules.find_map(|(module, folder)| Some(folder.join(name.strip_prefix(module)?)));
        found.unwrap_or(name.into())
    }
}

fn module_in(folder: &Path) -> Option<(String, PathBuf)> {
    let text = files::read_text(&folder.join("go.mod"), MAX_GO_MOD_BYTES).ok()?;
    let name = &regex!(r#"(?m)^\s*module\s+"?([^\s"]+)"#).captures(&text)?[1];
    Some((format!("{name}/"), folder.into()))
}

impl CoverageBackend for Covdata {
    fn setup(&self, data_folder: &Path) -> LaunchSetup {
        LaunchSetup {
            variables: vec![("GOCOVERDIR", data_folder.display().to_string())],
            ..LaunchSetup::default()
        }
    }

    fn flush_policy(&self) -> FlushPolicy {
        FlushPolicy::AtExit
    }

    fn sanitize(&self, name: &str, bytes: Vec<u8>) -> Option<Vec<u8>> {
        regex!(r"^cov(meta|counters)\.[0-9a-f.]+$").is_match(name).then_some(bytes)
    }

    /// The other kind lists the lines, and is written at the start.
    fn has_counts(&self, name: &str) -> bool {
        name.starts_with("covcounters.")
    }

    /// The tool goes by the names, and those of the counters have the time in them.
    fn name_in_batch(&self, name: &str, _launch: usize) -> String {
        name.into()
    }

    fn read(&self, data: &Path, scratch: &Path) -> Result<LineHits> {
        let profile = scratch.join("profile.txt");
        let mut command = go(&self.go);
        command.current_dir(data).args(["tool", "covdata", "textfmt", "-i=.", "-o"]).arg(&profile);
        output(&mut command, TIMEOUT)?;
        let text = files::read_text(&profile, MAX_OUTPUT_BYTES)?;
        // The file, the first and last line and column, the statements, and how often they ran.
        let blocks = regex!(r"(?m)^(\P{Cc}+):(\d+)\.\d+,(\d+)\.\d+ [1-9]\d* (\d+)$");
        let (mut hits, mut lines_left) = (LineHits::default(), MAX_BLOCK_LINES);
        for block in blocks.captures_iter(&text) {
            let (_, [name, first, last, count]) = block.extract();
            let (Ok(first), Ok(last)) = (first.parse::<u32>(), last.parse()) else { continue };
            let file = self.file(name);
            for line in (first..=last).take(lines_left) {
                hits.record(&file, line, count != "0");
                lines_left -= 1;
            }
        }
        Ok(hits)
    }

    fn no_data_hint(&self) -> &'static str {
        "build it with `go build -cover`; a launch that panics or cannot be quit writes no \
         coverage data"
    }
}

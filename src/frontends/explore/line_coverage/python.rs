//! Python: coverage.py, which a `sitecustomize` starts in whatever interpreter the app uses.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use regex::regex;
use serde_json::json;
use shell_use_protocol::{Code, Error, Result};
use shell_use_support::files;
use shell_use_support::tool::Version;

use super::graceful_exit::FlushPolicy;
use super::line_hits::LineHits;
use super::sources::Sources;
use super::tool::{CoverageTool, MAX_OUTPUT_BYTES, TIMEOUT, output};
use super::{CoverageBackend, LaunchSetup};

const HOOK: &str = include_str!("hooks/sitecustomize.py");
const REPORTER: &str = include_str!("hooks/report.py");
/// The current directory is left out of the path, where a `coverage` folder is common.
const PRINT_VERSION_AND_PATH: &str = "import sys; sys.path = [p for p in sys.path if p]; import coverage; \
    print(coverage.__version__, coverage.__path__[0], sep='\\n')";
/// The first to write LCOV.
const FIRST_RELEASE: [u32; 2] = [6, 3];

fn is_python(program: &Path) -> bool {
    regex!(r"^(python|pypy)[\d.]*t?(\.exe)?$")
        .is_match(&program.file_name().unwrap_or_default().to_string_lossy())
}

/// The Python that a script's `#!` line names, and the options that it gives it.
fn shebang(script: &Path) -> Option<(PathBuf, Vec<String>)> {
    let mut line = String::new();
    BufReader::new(File::open(script).ok()?.take(512)).read_line(&mut line).ok()?;
    let mut words = line.strip_prefix("#!")?.split_whitespace();
    let python = words.find(|word| is_python(Path::new(word)))?;
    Some((which::which(python).ok()?, words.map(String::from).collect()))
}

/// Also returns the Python that has it. The tool's path is that of the package, which need not be
/// in the app's own environment.
pub fn find(app_python: Option<&Path>, timeout: Duration) -> Result<(CoverageTool, PathBuf)> {
    let of_command = which::which("coverage").ok().and_then(|script| Some(shebang(&script)?.0));
    let on_path = ["python3", "python"].into_iter().flat_map(which::which).take(1);
    let mut pythons = app_python.map(PathBuf::from).into_iter().chain(of_command).chain(on_path);
    let found = pythons.find_map(|python| {
        let printed =
            output(Command::new(&python).args(["-B", "-c", PRINT_VERSION_AND_PATH]), timeout)
                .ok()?;
        let (version, package) = printed.trim().split_once('\n')?;
        let version = Version::find_in(version).filter(|it| !it.is_before(FIRST_RELEASE))?;
        Some((
            CoverageTool { name: "coverage.py", path: package.into(), version: Some(version) },
            python,
        ))
    });
    found.ok_or_else(|| {
        Code::MissingTool.error("coverage.py 6.3 or later is not installed").with_hint(
            "`pip install coverage` for the app's Python, or put any `coverage` command on PATH",
        )
    })
}

pub struct CoveragePy {
    /// The app's own if that is known, since another might not parse its source.
    python: PathBuf,
    package: PathBuf,
    hooks: PathBuf,
    search_path: String,
    command: Option<Vec<String>>,
    sources: Sources,
}

impl CoveragePy {
    pub fn new(sources: Sources, hooks: PathBuf, env: &BTreeMap<String, String>) -> Result<Self> {
        let program = sources.program();
        let script = program.as_deref().and_then(shebang);
        let app_python = script.as_ref().map(|(python, _)| python.clone());
        let app_python = app_python.or(program.clone().filter(|program| is_python(program)));
        let (tool, python) = find(app_python.as_deref(), TIMEOUT)?;
        files::replace(&hooks.join("sitecustomize.py"), HOOK.as_bytes())?;
        let folders = env.get("PYTHONPATH").into_iter().flat_map(std::env::split_paths);
        let search_path = std::env::join_paths([hooks.clone()].into_iter().chain(folders))
            .map_err(|error| Error::usage(format!("cannot set PYTHONPATH: {error}")))?;
        // pipx writes -E there, with which Python would not see the hook.
        let ignores_environment =
            |options: &[String]| options.iter().any(|word| word.contains(['E', 'I']));
        let command = script.filter(|(_, options)| ignores_environment(options)).zip(program);
        let command = command.map(|((python, _), script)| {
            let start = [python, script].map(|path| path.display().to_string());
            [&start, &sources.command[1..]].concat()
        });
        Ok(Self {
            python: app_python.unwrap_or(python),
            package: tool.path,
            search_path: search_path.display().to_string(),
            hooks,
            command,
            sources,
        })
    }
}

impl CoverageBackend for CoveragePy {
    fn setup(&self, data_folder: &Path) -> LaunchSetup {
        LaunchSetup {
            variables: vec![
                ("PYTHONPATH", self.search_path.clone()),
                ("SHELL_USE_COVERAGE_PACKAGE", self.package.display().to_string()),
                ("SHELL_USE_COVERAGE_DIR", data_folder.display().to_string()),
            ],
            mounts: vec![self.hooks.clone(), self.package.clone()],
            command: self.command.clone(),
        }
    }

    fn flush_policy(&self) -> FlushPolicy {
        FlushPolicy::AtExitOrTerm
    }

    fn sanitize(&self, _name: &str, bytes: Vec<u8>) -> Option<Vec<u8>> {
        let ran: BTreeMap<String, Vec<u32>> = serde_json::from_slice(&bytes).ok()?;
        let ran = ran
            .into_iter()
            .filter_map(|(file, lines)| Some((self.sources.original(&file)?, lines)));
        Some(json!(ran.collect::<BTreeMap<_, _>>()).to_string().into())
    }

    fn read(&self, data: &Path, scratch: &Path) -> Result<LineHits> {
        let report = scratch.join("lcov.info");
        let mut command = Command::new(&self.python);
        command.current_dir(scratch).args(["-I", "-B", "-c", REPORTER]);
        output(command.arg(&self.package).arg(data).arg(&report), TIMEOUT)?;
        Ok(LineHits::from_lcov(&files::read_text(&report, MAX_OUTPUT_BYTES)?))
    }

    fn no_data_hint(&self) -> &'static str {
        "it must be a Python that this coverage.py supports, run without -E, -I or -S"
    }
}

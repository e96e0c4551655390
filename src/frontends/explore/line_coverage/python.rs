//! Python: coverage.py, which a `sitecustomize` starts in whatever interpreter the app uses.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use regex::regex;
use serde_json::json;

use super::sources::Sources;
use super::tally::Tally;
use super::tool::{MAX_OUTPUT_BYTES, PATIENCE, Tool, output};
use super::wind_down::Saves;
use super::{Meter, Setup};
use crate::protocol::{Error, Result};
use crate::support::files;

const HOOK: &str = include_str!("hooks/sitecustomize.py");
const REPORTER: &str = include_str!("hooks/report.py");
/// The current directory is left out of the path, where a `coverage` folder is common.
const ASK: &str = "import sys; sys.path = [p for p in sys.path if p]; import coverage; \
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

/// The path is that of the package, which need not be in the app's own environment.
pub fn find(apps_own: Option<&Path>, patience: Duration) -> Result<Tool> {
    locate(apps_own, patience).map(|(tool, _)| tool)
}

/// Also returns the Python that has it.
fn locate(apps_own: Option<&Path>, patience: Duration) -> Result<(Tool, PathBuf)> {
    let of_command = which::which("coverage").ok().and_then(|script| Some(shebang(&script)?.0));
    let on_path = ["python3", "python"].into_iter().flat_map(which::which).take(1);
    let pythons = apps_own.map(PathBuf::from).into_iter().chain(of_command).chain(on_path);
    let found = pythons.into_iter().find_map(|python| {
        let answer = output(Command::new(&python).args(["-B", "-c", ASK]), patience).ok()?;
        let (version, package) = answer.trim().split_once('\n')?;
        let release: Vec<u32> = version.split('.').flat_map(str::parse).collect();
        let tool = Tool::new("coverage.py", package.into(), version);
        (release[..] >= FIRST_RELEASE[..]).then_some((tool, python))
    });
    found.ok_or_else(|| {
        Error::usage("coverage.py 6.3 or later is not installed").with_hint(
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
        let apps_own = script.as_ref().map(|(python, _)| python.clone());
        let apps_own = apps_own.or(program.clone().filter(|program| is_python(program)));
        let (tool, python) = locate(apps_own.as_deref(), PATIENCE)?;
        files::replace(&hooks.join("sitecustomize.py"), HOOK.as_bytes())?;
        let folders = env.get("PYTHONPATH").into_iter().flat_map(std::env::split_paths);
        let search_path = std::env::join_paths([hooks.clone()].into_iter().chain(folders))
            .map_err(|error| Error::usage(format!("cannot set PYTHONPATH: {error}")))?;
        // pipx writes -E there, with which Python would not see the hook.
        let is_deaf = |options: &[String]| options.iter().any(|word| word.contains(['E', 'I']));
        let command = script.filter(|(_, options)| is_deaf(options)).zip(program);
        let command = command.map(|((python, _), script)| {
            let start = [python, script].map(|path| path.display().to_string());
            [&start, &sources.command[1..]].concat()
        });
        Ok(Self {
            python: apps_own.unwrap_or(python),
            package: tool.path,
            search_path: search_path.display().to_string(),
            hooks,
            command,
            sources,
        })
    }
}

impl Meter for CoveragePy {
    fn setup(&self, outlet: &Path) -> Setup {
        Setup {
            variables: vec![
                ("PYTHONPATH", self.search_path.clone()),
                ("SHELL_USE_COVERAGE_PACKAGE", self.package.display().to_string()),
                ("SHELL_USE_COVERAGE_OUTLET", outlet.display().to_string()),
            ],
            mounts: vec![self.hooks.clone(), self.package.clone()],
            command: self.command.clone(),
        }
    }

    fn saves(&self) -> Saves {
        Saves::AtExitOrTerm
    }

    fn vet(&self, _name: &str, bytes: Vec<u8>) -> Option<Vec<u8>> {
        let ran: BTreeMap<String, Vec<u32>> = serde_json::from_slice(&bytes).ok()?;
        let ran = ran
            .into_iter()
            .filter_map(|(file, lines)| Some((self.sources.original(&file)?, lines)));
        Some(json!(ran.collect::<BTreeMap<_, _>>()).to_string().into())
    }

    fn read(&self, data: &Path, scratch: &Path) -> Result<Tally> {
        let report = scratch.join("lcov.info");
        let mut command = Command::new(&self.python);
        command.current_dir(scratch).args(["-I", "-B", "-c", REPORTER]);
        output(command.arg(&self.package).arg(data).arg(&report), PATIENCE)?;
        Ok(Tally::from_lcov(&files::read_text(&report, MAX_OUTPUT_BYTES)?))
    }

    fn advice(&self) -> &'static str {
        "it must be a Python that this coverage.py supports, run without -E, -I or -S"
    }
}

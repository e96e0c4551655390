//! Node: `NODE_V8_COVERAGE`, read by c8.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use regex::regex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shell_use_protocol::{Code, Result};
use shell_use_support::files;
use shell_use_support::tool::Version;

use super::graceful_exit::FlushPolicy;
use super::line_hits::LineHits;
use super::sources::Sources;
use super::tool::{CoverageTool, MAX_OUTPUT_BYTES, TIMEOUT, output};
use super::{CoverageBackend, LaunchSetup};

const HOOK: &str = include_str!("hooks/preload.cjs");
const INSTALL: &str =
    "`npm install --global c8`, or `npm install --save-dev c8` in the app's project";
const MAX_MANIFEST_BYTES: u64 = 1 << 20;

/// In the project that has one of `folders`, or else on PATH.
pub fn find(folders: &[PathBuf], timeout: Duration) -> Result<CoverageTool> {
    let folders: Vec<_> = folders.iter().flat_map(std::path::absolute).collect();
    let ancestors = folders.iter().flat_map(|folder| folder.ancestors());
    let places = ancestors.map(|folder| folder.join("node_modules/.bin/c8")).chain(["c8".into()]);
    let path = places.flat_map(which::which).next();
    let path =
        path.ok_or_else(|| Code::MissingTool.error("c8 is not on PATH").with_hint(INSTALL))?;
    output(Command::new(&path).arg("--version"), timeout)
        .map_err(|error| error.with_hint(format!("check that node is on PATH; {INSTALL}")))?;
    // What it prints is the version of the project around it.
    let manifest = path.canonicalize().ok().and_then(|script| {
        let text =
            files::read(&script.parent()?.with_file_name("package.json"), MAX_MANIFEST_BYTES);
        serde_json::from_slice::<Value>(&text.ok()?).ok()
    });
    let version = manifest.and_then(|manifest| Version::find_in(manifest["version"].as_str()?));
    Ok(CoverageTool { name: "c8", path, version })
}

/// What V8 writes, without the source maps: c8 reads those from the original files instead.
#[derive(Serialize, Deserialize)]
struct V8Coverage {
    result: Vec<ScriptCoverage>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ScriptCoverage {
    script_id: String,
    url: String,
    functions: Value,
}

pub struct C8 {
    c8: PathBuf,
    hooks: PathBuf,
    options: String,
    /// The packages that the command names, if the app is installed as one.
    own: Vec<String>,
    sources: Sources,
}

impl C8 {
    pub fn new(sources: Sources, hooks: PathBuf, env: &BTreeMap<String, String>) -> Result<Self> {
        let (c8, hook) = (find(&sources.folders, TIMEOUT)?.path, hooks.join("preload.cjs"));
        files::replace(&hook, HOOK.as_bytes())?;
        let apps_options = env.get("NODE_OPTIONS").map_or("", String::as_str);
        let options = format!("--require {} {apps_options}", json!(hook.to_string_lossy()));
        let own = sources.command_files().iter().filter_map(|file| package_of(file)).collect();
        Ok(Self { c8, hooks, options, own, sources })
    }

    fn is_own(&self, file: &Path) -> bool {
        !file.starts_with(&self.hooks)
            && package_of(file).is_none_or(|package| self.own.contains(&package))
    }
}

/// The folder of the installed package that has this file.
fn package_of(file: &Path) -> Option<String> {
    let file = file.to_string_lossy().replace('\\', "/");
    regex!(r"^.*/node_modules/(@[^/]+/)?[^/]+").find(&file).map(|folder| folder.as_str().into())
}

impl CoverageBackend for C8 {
    fn setup(&self, data_folder: &Path) -> LaunchSetup {
        LaunchSetup {
            variables: vec![
                ("NODE_V8_COVERAGE", data_folder.display().to_string()),
                ("NODE_OPTIONS", self.options.clone()),
            ],
            mounts: vec![self.hooks.clone()],
            command: None,
        }
    }

    fn flush_policy(&self) -> FlushPolicy {
        FlushPolicy::AtExitOrTerm
    }

    fn sanitize(&self, _name: &str, bytes: Vec<u8>) -> Option<Vec<u8>> {
        let scripts = serde_json::from_slice::<V8Coverage>(&bytes).ok()?.result;
        let own = scripts.into_iter().filter_map(|script| {
            let url = regex!(r"^file://(/([A-Za-z]:))?([^?#]*)").captures(&script.url)?;
            let path = format!("{}{}", url.get(2).map_or("", |drive| drive.as_str()), &url[3]);
            let url = self.sources.original(&percent_decode_str(&path).decode_utf8().ok()?)?;
            self.is_own(Path::new(&url)).then_some(ScriptCoverage { url, ..script })
        });
        serde_json::to_vec(&V8Coverage { result: own.collect() }).ok()
    }

    fn read(&self, data: &Path, scratch: &Path) -> Result<LineHits> {
        // The files have been chosen, so c8 is to leave out none, whatever its name or place.
        let config = json!({
            "reporter": ["lcovonly"],
            "temp-directory": data.to_string_lossy(),
            "reports-dir": ".",
            "exclude": [],
            "extension": [""],
            "exclude-node-modules": false,
            "allowExternal": true,
        });
        files::replace(&scratch.join("c8.json"), config.to_string().as_bytes())?;
        let mut command = Command::new(&self.c8);
        output(command.current_dir(scratch).args(["report", "--config", "c8.json"]), TIMEOUT)?;
        let text = files::read_text(&scratch.join("lcov.info"), MAX_OUTPUT_BYTES)?;
        // It names files from its directory.
        let absolute = regex!(r"(?m)^SF:(.*)").replace_all(&text, |found: &regex::Captures<'_>| {
            format!("SF:{}", resolve(scratch, Path::new(&found[1])).display())
        });
        let mut hits = LineHits::from_lcov(&absolute);
        // A bundle's source map leads to its dependencies too.
        hits.retain(|file| self.is_own(file));
        Ok(hits)
    }

    fn no_data_hint(&self) -> &'static str {
        "it must be run by Node, and exit by itself or on SIGTERM"
    }
}

/// By names alone, since a source map may lead to a file that is not here.
fn resolve(folder: &Path, relative: &Path) -> PathBuf {
    relative.components().fold(folder.into(), |mut path: PathBuf, part| {
        match part {
            std::path::Component::ParentDir => drop(path.pop()),
            part => path.push(part),
        }
        path
    })
}

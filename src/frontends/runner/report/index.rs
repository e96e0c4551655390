//! `index.html` in the folder of artifacts: the whole run, failures first, with a link to each trace.
//!
//! It is made from the `results*.json` files beside it, so shards can share a folder or be merged.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use clap::Args;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::regex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use shell_use_media::export::page;
use shell_use_media::markup::escape;
use shell_use_protocol::{Code, Error, Result, quote};
use shell_use_support::files;

use super::{CaseResult, CaseStatus, TestSummary};
use crate::frontends::runner::discovery::{entries, real_path};
use crate::frontends::runner::options::Shard;
use crate::sandbox::stays_inside;
use crate::verbs::Outcome;
use crate::verbs::inputs::copy_inputs;
use shell_use_testkit::artifacts::{FAILURE_PICTURE, TRACE_PAGE};

const PAGE: &str = "index.html";
const STYLE: &str = include_str!("index.css");
const FORMAT_VERSION: u32 = 1;
const MAX_BYTES: u64 = 256 << 20;
const IN_LINKS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.');

#[derive(Debug, Args)]
pub struct MergeOptions {
    /// Folders that `test --artifacts` wrote
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    /// The folder for the merged report; if one DIR contains every shard's files, this may be that
    /// DIR
    #[arg(short, long, value_name = "DIR")]
    out: PathBuf,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct StoredResults {
    version: u32,
    /// Each shard that it covers, and of how many.
    shards: Vec<(usize, usize)>,
    interrupted: bool,
    tests: Vec<StoredTest>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct StoredTest {
    title: String,
    status: CaseStatus,
    duration_ms: u64,
    /// Why it failed, or is skipped.
    reason: Option<String>,
    /// The folders of its failed attempts, from this file's.
    attempts: Vec<String>,
}

fn results_name(shard: Option<Shard>) -> String {
    shard.map_or("results.json".into(), |it| format!("results-{}-of-{}.json", it.part, it.parts))
}

fn results_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_results = |path: &PathBuf| {
        regex!(r"^results(-\d+-of-\d+)?\.json$")
            .is_match(&path.file_name().unwrap_or_default().to_string_lossy())
    };
    Ok(BTreeSet::from_iter(entries(folder)?).into_iter().filter(is_results).collect())
}

/// An earlier run's would pass for this one's. Those of this run's other shards stay.
pub fn remove_earlier(folder: &Path, shard: Option<Shard>) {
    let of_other_shard = |path: &PathBuf| {
        let ending = shard.map(|it| format!("-of-{}.json", it.parts));
        !path.ends_with(results_name(shard))
            && ending.is_some_and(|it| path.to_string_lossy().ends_with(&it))
    };
    let earlier =
        results_in(folder).unwrap_or_default().into_iter().filter(|it| !of_other_shard(it));
    earlier.chain([folder.join(PAGE)]).for_each(|path| drop(fs::remove_file(path)));
}

/// Returns the page's path.
pub fn write(folder: &Path, shard: Option<Shard>, summary: &TestSummary) -> Result<PathBuf> {
    let stored = |result: &CaseResult| {
        let failure = result
            .failure()
            .map(|it| format!("{}:{}: {}\n{}", it.file, it.line, it.step, it.message));
        let inside = |attempt| {
            Some(Path::new(attempt).strip_prefix(folder).ok()?.to_str()?.replace('\\', "/"))
        };
        StoredTest {
            title: result.case.title(),
            status: result.status(),
            duration_ms: result.duration().as_millis() as u64,
            reason: failure.or(result.case.test.options.skip.clone()),
            attempts: result.artifacts().filter_map(inside).collect(),
        }
    };
    let results = StoredResults {
        version: FORMAT_VERSION,
        shards: shard.iter().map(|it| (it.part, it.parts)).collect(),
        interrupted: summary.interrupted,
        tests: summary.results.iter().map(stored).collect(),
    };
    files::replace(&folder.join(results_name(shard)), json!(results).to_string().as_bytes())?;
    write_page(folder, read(folder)?)
}

/// Those of all shards in the folder.
fn read(folder: &Path) -> Result<StoredResults> {
    let read_one = |path: &PathBuf| {
        let invalid = |cause: &dyn fmt::Display| {
            Code::InvalidFile.error(format!("cannot read {}: {cause}", path.display()))
        };
        let results: StoredResults =
            serde_json::from_str(&files::read_text(path, MAX_BYTES)?).map_err(|e| invalid(&e))?;
        let mut attempts = results.tests.iter().flat_map(|test| &test.attempts);
        match attempts.find(|it| it.is_empty() || !stays_inside(it.as_ref())) {
            _ if results.version > FORMAT_VERSION => Err(invalid(&"a later release wrote it")),
            Some(attempt) => Err(invalid(&format!("{} leads out of the folder", quote(attempt)))),
            None => Ok(results),
        }
    };
    let all = results_in(folder)?.iter().map(read_one).collect::<Result<Vec<_>>>()?;
    all.into_iter().reduce(StoredResults::join).ok_or_else(|| {
        Code::CannotRead.error(format!("{} has no results of `test --artifacts`", folder.display()))
    })
}

pub fn merge(MergeOptions { folders, out }: &MergeOptions) -> Result<Outcome> {
    let parts = folders.iter().map(|folder| read(folder)).collect::<Result<Vec<_>>>()?;
    for (index, (folder, part)) in folders.iter().zip(&parts).enumerate() {
        let refuse =
            |cause: String| Err(Code::InvalidFile.error(format!("{}: {cause}", folder.display())));
        // Runs on two systems have the same shards, but never all of the same times.
        let is_same =
            |other: &StoredResults| other == part && part.tests.iter().any(|it| it.duration_ms > 0);
        if let Some(first) = parts[..index].iter().position(is_same) {
            return refuse(format!(
                "its results would count twice, since {} has them too",
                folders[first].display()
            ));
        }
        let mut attempts = part.tests.iter().flat_map(|test| &test.attempts);
        if let Some(attempt) = attempts.find(|it| !folder.join(it).is_dir()) {
            return refuse(format!("the folder {} of a failed attempt is missing", quote(attempt)));
        }
    }
    let is_in_place = folders.iter().any(|it| real_path(it) == real_path(out));
    if is_in_place && folders.len() > 1 {
        return Err(Error::usage("the folder to write must not be one of those to merge"));
    }
    let mut merged = Vec::new();
    for (number, (folder, mut part)) in (1..).zip(folders.iter().zip(parts)) {
        // Apart, since runs on two systems have the same tests.
        for attempt in
            part.tests.iter_mut().flat_map(|it| &mut it.attempts).filter(|_| !is_in_place)
        {
            let (original, copy) =
                (real_path(&folder.join(&*attempt)), format!("part-{number}/{attempt}"));
            fs::remove_dir_all(out.join(&copy)).ok();
            if original.starts_with(real_path(folder)) && original.is_dir() {
                copy_inputs(&[(original, copy.clone().into())], out)?;
            }
            *attempt = copy;
        }
        merged.push(part);
    }
    let merged = merged.into_iter().reduce(StoredResults::join).expect("a folder is required");
    if !is_in_place {
        remove_earlier(out, None);
        files::replace(&out.join(results_name(None)), json!(merged).to_string().as_bytes())?;
    }
    let (total, failed, note) =
        (merged.tests.len(), merged.count(CaseStatus::Failed), merged.gaps());
    let path = write_page(out, merged)?.display().to_string();
    let data = json!({ "path": path, "total": total, "failed": failed });
    Ok(Outcome::data(data).with_plain(path).with_note(note))
}

impl StoredResults {
    fn join(mut self, other: Self) -> Self {
        self.shards.extend(other.shards);
        self.tests.extend(other.tests);
        Self { interrupted: self.interrupted || other.interrupted, ..self }
    }

    fn count(&self, status: CaseStatus) -> usize {
        self.tests.iter().filter(|test| test.status == status).count()
    }

    /// A report with no failure must not pass for that of the whole run if it is not.
    fn gaps(&self) -> Option<String> {
        let parts = self.shards.first().map_or(0, |&(_, parts)| parts);
        let missing = (1..=parts).filter(|&part| !self.shards.contains(&(part, parts)));
        let missing: Vec<_> = missing.take(20).map(|part| format!("{part}/{parts}")).collect();
        let missing = (!missing.is_empty())
            .then(|| format!("shards that are not in this report: {}", missing.join(", ")));
        missing.or(self.interrupted.then(|| "the run was interrupted".into()))
    }
}

fn write_page(folder: &Path, mut results: StoredResults) -> Result<PathBuf> {
    const ORDER: [(CaseStatus, &str, &str); 4] = [
        (CaseStatus::Failed, "failed", "bad"),
        (CaseStatus::Flaky, "flaky", "warning"),
        (CaseStatus::Skipped, "skipped", "unknown"),
        (CaseStatus::Passed, "passed", "good"),
    ];
    results.tests.sort_by(|a, b| a.title.cmp(&b.title));
    let groups = ORDER.into_iter().filter(|&(status, ..)| results.count(status) > 0);
    let count =
        |(status, word, class)| format!("<b class={class}>{} {word}</b>", results.count(status));
    let mut body =
        format!("<p>{}</p>\n", groups.clone().map(count).collect::<Vec<_>>().join(" · "));
    body.extend(results.gaps().map(|gaps| format!("<p class=warning>Note: {gaps}.</p>\n")));
    for (status, word, class) in groups {
        for test in results.tests.iter().filter(|test| test.status == status) {
            body += &entry(test, &format!("<b class={class}>{word}</b>"), folder);
        }
    }
    let (path, html) = (folder.join(PAGE), page::index("Test report", STYLE, &body));
    files::replace(&path, html.as_bytes()).map(|()| path)
}

fn entry(test: &StoredTest, status: &str, folder: &Path) -> String {
    let link =
        |attempt: &String, file| format!("./{}/{file}", utf8_percent_encode(attempt, IN_LINKS));
    let (title, seconds) = (escape(&test.title), test.duration_ms as f64 / 1e3);
    let mut html =
        format!("<article><h2>{status} <span>{title}</span> <time>{seconds:.2} s</time></h2>");
    html.extend(
        test.reason.iter().map(|reason| format!("<pre tabindex=0>{}</pre>", escape(reason))),
    );
    let pictured =
        test.attempts.last().filter(|it| folder.join(it).join(FAILURE_PICTURE).is_file());
    html.extend(pictured.map(|attempt| {
        let (trace, picture) = (link(attempt, TRACE_PAGE), link(attempt, FAILURE_PICTURE));
        format!(r#"<a href="{trace}" tabindex=-1><img src="{picture}" alt="The last screen" loading=lazy></a>"#)
    }));
    let traces = (1..).zip(&test.attempts).map(|(number, attempt)| {
        let which =
            if test.attempts.len() > 1 { format!(" of attempt {number}") } else { String::new() };
        format!(r#"<a href="{}">Trace{which}</a>"#, link(attempt, TRACE_PAGE))
    });
    html.extend(traces.reduce(|a, b| a + " · " + &b).map(|links| format!("<p>{links}</p>")));
    html + "</article>\n"
}

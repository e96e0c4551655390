//! `replay`: a run folder as one page. It needs no daemon.

mod browser;
mod log;
mod page;
mod source;

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;
use shell_use_media::export::ExportFormat;
use shell_use_media::themes;
use shell_use_protocol::{Error, Result};
use shell_use_support::files;
use shell_use_term::Theme;

use self::log::Log;
use self::source::RunReader;
use crate::verbs::{Outcome, print};

const DEFAULT_NAME: &str = "replay.html";

#[derive(Debug, Args)]
pub struct ReplayOptions {
    /// The folder in which `explore` saved its results
    #[arg(value_name = "RUN_DIR")]
    folder: PathBuf,
    /// The page to write [default: RUN_DIR/replay.html]
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Open the page at launch number N of the app, and include that launch even if the page has to
    /// leave some out
    #[arg(long, value_name = "N")]
    launch: Option<u64>,
    /// The page's colours: a theme's name or file
    #[arg(long, default_value = "dark", value_parser = |name: &str| themes::load(name, Path::to_owned))]
    theme: Theme,
    /// Write the page without opening a browser
    #[arg(long)]
    no_open: bool,
}

pub fn run(options: &ReplayOptions) -> Result<Outcome> {
    let source = RunReader::open(&options.folder)?;
    let summary = source.summary()?;
    let path = page_path(options)?;
    let of_findings =
        summary.findings.iter().chain(&summary.unconfirmed).map(|finding| finding.launch);
    let wanted: Vec<_> = options.launch.into_iter().chain(of_findings).collect();
    let log = Log::read(&source, &wanted)?;
    if let Some(number) = options.launch.filter(|number| !log.launches.contains_key(number)) {
        let count = log.launch_count;
        return Err(Error::usage(format!("the run has no launch {number}: it has {count}")));
    }
    let run = page::ReplayPage {
        source,
        summary,
        log,
        wanted,
        start: options.launch,
        theme: options.theme,
    };
    let mut left_out = 0;
    let bytes = files::replace_when_done(&path, |out| {
        left_out = run.write(out)?;
        Ok(())
    })?;
    if left_out > 0 {
        print::progress(&format!(
            "launches left out to keep the page small: {left_out}; --launch N includes one"
        ));
    }
    let opened = !options.no_open && browser::show(&path);
    let path = path.display().to_string();
    let data =
        json!({ "path": path, "opened": opened, "bytes": bytes, "launches_left_out": left_out });
    Ok(Outcome::data(data).with_plain(path))
}

fn page_path(options: &ReplayOptions) -> Result<PathBuf> {
    let refuse = |path: &Path, why| Error::usage(format!("cannot write {}: {why}", path.display()));
    match (&options.out, options.folder.join(DEFAULT_NAME)) {
        (Some(path), _)
            if ExportFormat::of(path).is_ok_and(|format| format == ExportFormat::Html) =>
        {
            Ok(path.clone())
        }
        (Some(path), _) => Err(refuse(path, "the name must end in .html")),
        // Whoever made the folder would choose which file is overwritten.
        (None, path) if path.is_symlink() => {
            Err(refuse(&path, "it is a symbolic link").with_hint("remove it, or give -o FILE"))
        }
        (None, path) => Ok(path),
    }
}

//! `expect file`, which needs no session.

mod search;
mod watch;

use std::fs;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use shell_use_protocol::{Code, Error, Result, Syntax, Timeout, TimeoutClass, quote};
use shell_use_support::files::with_plain_line_ends;
use shell_use_support::pattern::{Pattern, compile};
use shell_use_sys as sys;

use self::watch::PathWatcher;
use super::{Context, Outcome};

/// A search may go on this long past the timeout, so that a short one gets a true answer too.
const SEARCH_GRACE: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Args)]
pub struct FileArgs {
    /// The file, relative to the caller's directory
    pub path: PathBuf,
    /// The file must contain this text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub contains: Option<String>,
    #[command(flatten)]
    pub syntax: Syntax,
    /// The file must lack the text; with no text, it must not exist
    #[arg(long)]
    not: bool,
    #[command(flatten)]
    timeout: Timeout,
}

impl FileArgs {
    pub(super) fn run(mut self, context: &Context) -> Result<Outcome> {
        self.path = context.environment.resolve(&self.path);
        let pattern = self.pattern()?;
        let timeout = context.caller.timeouts.resolve(TimeoutClass::Text, self.timeout);
        let deadline = Instant::now() + timeout;
        let mut watch: Option<PathWatcher> = None;
        loop {
            let expired = Instant::now() >= deadline;
            let problem = self.problem(pattern.as_ref(), deadline + SEARCH_GRACE);
            let problem = problem.unwrap_or_else(|error| Some(format!("cannot be read: {error}")));
            let Some(problem) = problem else { return Ok(Outcome::default()) };
            if expired {
                let (ms, path) = (timeout.as_millis(), self.path.display());
                return Err(
                    Code::Timeout.error(format!("timed out after {ms} ms: {path} {problem}"))
                );
            }
            // A file that is already there costs no watch. After setting one, look again.
            match &mut watch {
                Some(watch) => watch.wait(deadline),
                None => watch = Some(PathWatcher::new(&self.path)),
            }
        }
    }

    fn pattern(&self) -> Result<Option<Pattern>> {
        match self.contains.as_deref() {
            Some("") => Err(Error::usage("the text to look for is empty")),
            Some(text) => compile(&with_plain_line_ends(text), self.syntax).map(Some),
            None if self.syntax.regex || self.syntax.ignore_case => {
                Err(Error::usage("--regex and --ignore-case need --contains"))
            }
            None => Ok(None),
        }
    }

    /// What keeps the assertion from holding now.
    fn problem(&self, pattern: Option<&Pattern>, give_up: Instant) -> io::Result<Option<String>> {
        let must_be_gone = self.not && pattern.is_none();
        let problem = match fs::metadata(&self.path) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                match fs::read_link(&self.path) {
                    _ if must_be_gone => return Ok(None),
                    Ok(target) => format!("is missing: it is a link to {}", target.display()),
                    Err(_) => "is missing".into(),
                }
            }
            Err(error) => return Err(error),
            Ok(_) if must_be_gone => "still exists".into(),
            Ok(found) if found.is_dir() => "is a folder, not a file".into(),
            Ok(found) if !found.is_file() => "is a pipe, socket or device, not a file".into(),
            Ok(found) => {
                let Some((pattern, text)) = pattern.zip(self.contains.as_deref()) else {
                    return Ok(None);
                };
                // It may have become a FIFO since.
                let file = sys::open_without_waiting(&self.path)?;
                match (search::holds(file, pattern, give_up)?, self.not) {
                    (true, false) | (false, true) => return Ok(None),
                    (true, true) => format!("still contains {}", quote(text)),
                    _ if found.len() == 0 => format!("is empty, so it lacks {}", quote(text)),
                    _ => format!("lacks {} in its {} bytes", quote(text), found.len()),
                }
            }
        };
        Ok(Some(problem))
    }
}

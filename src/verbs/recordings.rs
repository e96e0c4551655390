//! Verbs that annotate and list recordings.

use clap::Subcommand;
use serde_json::json;

use super::{Context, Outcome};
use crate::engine::daemon;
use crate::media::cast::{self, Kept, check_label};
use crate::protocol::{Control, Result, SessionRequest};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// Add a marker to the session's recording
    Mark {
        /// What the marker says
        #[arg(value_parser = parse_label)]
        label: String,
    },
    /// List the kept recordings, oldest first, with size and age
    Recordings,
}

fn parse_label(label: &str) -> Result<String> {
    check_label(label).map(|()| label.into())
}

impl Verb {
    pub(super) fn run(self, context: &mut Context) -> Result<Outcome> {
        match self {
            Self::Mark { label } => {
                Ok(context.ask_session(SessionRequest::Control(Control::Mark(label)))?.into())
            }
            Self::Recordings => {
                daemon::mend_abandoned_recordings(&context.client.home);
                Ok(list(&cast::kept(&context.client.home)))
            }
        }
    }
}

fn list(kept: &[Kept]) -> Outcome {
    let entry = |kept: &Kept| {
        json!({
            "session": kept.session,
            "path": kept.path.display().to_string(),
            "bytes": kept.bytes,
            "age_ms": kept.age.as_millis() as u64,
        })
    };
    let line = |Kept { session, path, bytes, age }: &Kept| {
        let size = rounded(*bytes, &[(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")], "B");
        let age = rounded(age.as_secs(), &[(86_400, "d"), (3600, "h"), (60, "min")], "s");
        format!("{session}\t{size}\t{age} ago\t{}", path.display())
    };
    let plain = kept.iter().map(line).reduce(|text, line| text + "\n" + &line);
    let data = json!({
        "recordings": kept.iter().map(entry).collect::<Vec<_>>(),
        "total_bytes": kept.iter().map(|kept| kept.bytes).sum::<u64>(),
    });
    let plain = plain.unwrap_or("no recordings".into());
    Outcome { data: Some(data), plain: Some(plain), ..Outcome::default() }
}

/// In the first of `units` that `count` reaches.
fn rounded(count: u64, units: &[(u64, &str)], smallest: &str) -> String {
    match units.iter().find(|(size, _)| count >= *size) {
        Some((size, unit)) => format!("{:.1} {unit}", count as f64 / *size as f64),
        None => format!("{count} {smallest}"),
    }
}

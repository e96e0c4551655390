//! The app, as a model is told of it.

use shell_use_protocol::{HealthReport, Liveness};
use shell_use_support::text;

use crate::frontends::project::{ProjectFiles, SearchArgs};
use shell_use_testkit::crash::Fault;

const MAX_SCREEN_BYTES: usize = 8 << 10;
const MAX_HIGHLIGHTS: usize = 8;
const MAX_LIST_BYTES: usize = 4 << 10;

pub fn screen(health: &HealthReport) -> String {
    let facts = [
        (health.takes_mouse, ", takes the mouse"),
        (health.line_mode, ", reads whole lines"),
        (health.liveness == Liveness::Working, ", may be busy"),
    ];
    let facts: String = facts.iter().filter(|(holds, _)| *holds).map(|(_, fact)| *fact).collect();
    let mut shown = format!("Screen ({}{facts}):\n{}", health.size, health.text);
    for highlight in health.highlights.iter().take(MAX_HIGHLIGHTS) {
        shown += &format!("\nHighlighted at {},{}: {}", highlight.x, highlight.y, highlight.text);
    }
    text::truncate_middle(&shown, MAX_SCREEN_BYTES)
}

/// How a launch has ended, with its last screen.
pub fn ending(health: &HealthReport, fault: Option<&Fault>) -> String {
    let how = match (fault, health.liveness) {
        (Some(fault), _) => format!("The app failed: {}", fault.summary),
        (None, Liveness::Exited(code)) => format!("The app quit with status {code}."),
        (None, _) => "The app was closed.".into(),
    };
    format!("{how}\n{}", screen(health))
}

/// Spares the model its first call.
pub fn files(project: &ProjectFiles) -> String {
    let list = SearchArgs::default().run(project).unwrap_or_else(|error| error.message);
    format!("The project's files:\n{}", text::truncate_middle(&list, MAX_LIST_BYTES))
}

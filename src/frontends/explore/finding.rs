//! A finding as a test: it fails now, and passes once the app is mended.

use std::path::Path;

use super::app::START_MS;
use super::settings::Settings;
use super::sighting::Sighting;
use crate::frontends::script::words;

const MAX_NAME_CHARS: usize = 120;
/// Follows each action.
pub const CHECK: &str = "expect no-crash";

/// The lines up to a test's first action.
pub fn opening(name: &str, settings: &Settings, run: &Path) -> [String; 5] {
    [
        String::new(),
        words::join(&["test", name]),
        "# The app and its inputs come from the first --from that has them.".into(),
        words::join(&settings.launch_words(Some(run))),
        format!("{CHECK} --timeout {START_MS}"),
    ]
}

pub fn script(sighting: &Sighting, settings: &Settings, run: &Path) -> String {
    let fault = &sighting.fault;
    let printable = |text: &str| text.replace(char::is_control, " ");
    let mut lines = vec![format!("# Found by `shell-use explore --seed {}`.", settings.seed)];
    let report = fault.report.iter().flat_map(|report| report.lines());
    lines.extend(report.map(|line| format!("#   {}", printable(line)).trim_end().into()));
    let name: String = printable(&fault.summary).chars().take(MAX_NAME_CHARS).collect();
    lines.extend(opening(&name, settings, run));
    for action in &sighting.actions {
        lines.extend([action.line(), CHECK.into()]);
    }
    lines.join("\n") + "\n"
}

//! A finding as a test: it fails now, and passes once the app is fixed.

use std::path::Path;

use super::app::START_MS;
use super::findings::Occurrence;
use super::launch_spec;
use super::record::Pace;
use super::settings::RunSettings;
use shell_use_support::words;
use shell_use_testkit::crash::FaultKind;

const MAX_NAME_CHARS: usize = 120;
/// Follows each action.
pub const CHECK: &str = "expect no-crash";

/// The lines up to a test's first action.
pub fn opening(name: &str, settings: &RunSettings, run: &Path) -> [String; 5] {
    [
        String::new(),
        words::join(&["test", name]),
        "# The app and its inputs come from the first --from that has them.".into(),
        launch_spec::script_line(settings, run),
        format!("{CHECK} --timeout {START_MS}"),
    ]
}

pub fn script(occurrence: &Occurrence, settings: &RunSettings, run: &Path) -> String {
    let fault = &occurrence.fault;
    let printable = |text: &str| text.replace(char::is_control, " ");
    let mut lines = vec![format!("# Found by `shell-use explore --seed {}`.", settings.seed)];
    let report = fault.report.iter().flat_map(|report| report.lines());
    lines.extend(report.map(|line| format!("#   {}", printable(line)).trim_end().into()));
    let name: String = printable(&fault.summary).chars().take(MAX_NAME_CHARS).collect();
    lines.extend(opening(&name, settings, run));
    let Occurrence { actions, pace, health, .. } = occurrence;
    let check = if *pace == Pace::Eager { format!("{CHECK} --eager") } else { CHECK.into() };
    for (index, action) in actions.iter().enumerate() {
        lines.push(action.line());
        lines.extend(pace.checks_after(index, actions.len()).then(|| check.clone()));
    }
    lines.extend(settings.rules.step(health).filter(|_| fault.kind == FaultKind::Rule));
    lines.extend((*pace == Pace::Eager).then(|| CHECK.into()));
    lines.join("\n") + "\n"
}

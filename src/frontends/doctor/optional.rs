//! Programs and fonts that only some verbs need.

use std::time::Duration;

use serde_json::json;
use shell_use_media::render::InstalledFonts;
use shell_use_support::tool::Version;
use shell_use_sys::INSTALL_ADVICE;

use super::check::{Check, Severity};
use super::program;

pub fn checks(timeout: Duration) -> Vec<Check> {
    let fonts = InstalledFonts::load();
    vec![
        ffmpeg(timeout),
        font(&fonts, "cjk_font", "Chinese, Japanese or Korean", "世あ한", INSTALL_ADVICE.cjk_font),
        font(&fonts, "emoji_font", "emoji", "🚀", INSTALL_ADVICE.emoji_font),
    ]
}

fn ffmpeg(timeout: Duration) -> Check {
    const NAME: &str = "ffmpeg";
    let Some(path) = program::find(NAME) else {
        let fix = format!(
            "{}, or export to .gif or .html, which need no other program",
            INSTALL_ADVICE.ffmpeg
        );
        return Check::warning(NAME, "not on PATH, so recordings cannot be exported to .mp4", fix)
            .with_facts(json!({ "path": null, "version": null }));
    };
    let output = program::run(&path, &["-version"], timeout);
    // A build from its repository has no number here, and the next line has its compiler's.
    let first_line = output.as_ref().ok().and_then(|output| output.lines().next());
    let version = first_line.and_then(Version::find_in);
    let check = match (output, &version) {
        (Ok(_), Some(version)) => Check::ok(NAME, format!("{version} at {}", path.display())),
        (Ok(_), None) => Check::ok(NAME, path.to_string_lossy()),
        (Err(error), _) => program::failure(NAME, &path, error, Severity::Warning),
    };
    check.with_facts(json!({ "path": path.to_string_lossy(), "version": version }))
}

fn font(fonts: &InstalledFonts, name: &str, script: &str, samples: &str, fix: &str) -> Check {
    let families: Option<Vec<_>> = samples.chars().map(|c| fonts.family_that_draws(c)).collect();
    let mut families = families.unwrap_or_default();
    families.dedup();
    let check = if families.is_empty() {
        let detail = format!("PNGs, GIFs and videos lack {script} characters");
        Check::warning(name, detail, fix)
    } else {
        Check::ok(name, families.join(", "))
    };
    check.with_facts(json!({ "families": families }))
}

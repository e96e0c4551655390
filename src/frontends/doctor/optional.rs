//! Programs and fonts that only some verbs need.

use std::time::Duration;

use serde_json::json;

use super::finding::Finding;
use super::program::{self, Question, Version};
use crate::media::render::InstalledFonts;

pub fn examine(patience: Duration) -> Vec<Finding> {
    let fonts = InstalledFonts::load();
    vec![
        ffmpeg(patience),
        font(&fonts, "cjk_font", "Chinese, Japanese or Korean", "世あ한", "fonts-noto-cjk"),
        font(&fonts, "emoji_font", "emoji", "🚀", "fonts-noto-color-emoji"),
    ]
}

fn ffmpeg(patience: Duration) -> Finding {
    const NAME: &str = "ffmpeg";
    let Some(path) = program::find(NAME) else {
        let fix = "install ffmpeg, or export to .gif or .html, which need nothing";
        return Finding::warning(NAME, "not on PATH, so there is no export to .mp4", fix)
            .with_facts(json!({ "path": null, "version": null }));
    };
    let answer = Question::ask(&path, &["-version"]).and_then(|asked| asked.answer(patience));
    // A build from its repository has no number here, and the next line has its compiler's.
    let first_line = answer.as_ref().ok().and_then(|answer| answer.lines().next());
    let version = first_line.and_then(Version::find_in).map(|version| version.to_string());
    let finding = match (&answer, &version) {
        (Ok(_), Some(version)) => Finding::ok(NAME, format!("{version} at {}", path.display())),
        (Ok(_), None) => Finding::ok(NAME, path.to_string_lossy()),
        (Err(failure), _) => {
            Finding::warning(NAME, format!("{} {failure}", path.display()), failure.fix(NAME))
        }
    };
    finding.with_facts(json!({ "path": path.to_string_lossy(), "version": version }))
}

fn font(fonts: &InstalledFonts, name: &str, script: &str, samples: &str, package: &str) -> Finding {
    let families: Option<Vec<_>> = samples.chars().map(|c| fonts.family_that_draws(c)).collect();
    let mut families = families.unwrap_or_default();
    families.dedup();
    let finding = if families.is_empty() {
        let detail = format!("PNGs, GIFs and videos lack {script} characters");
        Finding::warning(name, detail, format!("install one, such as Debian's {package}"))
    } else {
        Finding::ok(name, families.join(", "))
    };
    finding.with_facts(json!({ "families": families }))
}

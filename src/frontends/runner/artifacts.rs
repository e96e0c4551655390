//! What a failed attempt leaves: for each session a recording, a picture and a replay.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use anyhow::Context as _;
use jiff::Timestamp;

use super::account::{self, Line};
use super::job::{Failure, Job};
use super::plan::Case;
use super::steps;
use super::trace::{Started, Trace};
use crate::media::cast::{self, EventKind, Kept, Reader};
use crate::media::export::{self, Entry, Format, Notes, Timing, Verdict};
use crate::protocol::{ListSessions, PictureStyle, Result, Theme};
use crate::support::{files, text};

/// The name of a case's folder. The hash parts those whose slugs are alike.
pub fn name(case: &Case) -> String {
    let hash = const_fnv1a_hash::fnv1a_hash_str_32(&case.title());
    let file = case.test.name.as_ref().and(case.test.place.file.file_stem()).unwrap_or_default();
    let slug = files::slug(&format!("{} {}", file.display(), case.name()));
    format!("{slug}-{hash:08x}").trim_start_matches('-').into()
}

/// Saves what it can, and returns why it could not save the rest.
pub fn save(folder: &Path, job: &Job, trace: &Trace, failure: &Failure) -> Vec<String> {
    let failed_at = Timestamp::now();
    if let Err(error) = fs::create_dir_all(folder) {
        return vec![format!("cannot write {}: {error}", folder.display())];
    }
    // A session that answers has written all of its recording.
    job.scratch.ask(Default::default(), |client, to| client.send(to, ListSessions).is_ok());
    let recordings = cast::kept(&job.scratch.home());
    let lines = lines(trace, &recordings, failure, failed_at);
    let (mut counts, mut stems, mut saved) = (HashMap::new(), Vec::new(), Vec::new());
    for recording in &recordings {
        let count = counts.entry(&recording.session).and_modify(|count| *count += 1).or_insert(1);
        let session = &recording.session;
        let stem = if *count == 1 { session.clone() } else { format!("{session}~{count}") };
        saved.push(save_session(recording, folder, &stem, job, &lines));
        stems.push(stem);
    }
    let account = account::write(&job.title, failure, &lines, &stems);
    saved.push(files::replace(&folder.join("failure.md"), account.as_bytes()));
    saved.into_iter().filter_map(Result::err).map(|error| error.message).collect()
}

fn save_session(kept: &Kept, folder: &Path, stem: &str, job: &Job, lines: &[Line]) -> Result<()> {
    let file = |ending| folder.join(format!("{stem}.{ending}"));
    let copy = file("cast");
    // Not `fs::copy`, which would keep it private while the files made from it are not.
    let copied = File::open(&kept.path)
        .and_then(|mut from| File::create(&copy).and_then(|mut to| io::copy(&mut from, &mut to)));
    copied.with_context(|| format!("cannot write {}", copy.display()))?;
    let started = kept.started().context("a recording's name is no time")?;
    let entry = |line: &Line| Entry {
        time: line.time.duration_since(started).as_secs_f64(),
        label: line.text.clone(),
        verdict: Some(match line.has_failed {
            true => Verdict::Bad("failed".into()),
            false => Verdict::Good("ok".into()),
        }),
    };
    let title = Some(format!("{} (session {stem})", job.title));
    let notes = Notes { title, entries: lines.iter().map(entry).collect() };
    // From 0 and not from the first event, so that the steps' times are the replay's.
    let timing = Timing { speed: 1.0, idle_limit: None, from: Some(0.0), to: None };
    let look = PictureStyle { theme: Theme::default(), font: None };
    export::run(&copy, &file("png"), Format::Png, timing, &look, Notes::default())?;
    export::run(&copy, &file("html"), Format::Html, timing, &look, notes).map(drop)
}

fn lines(trace: &Trace, recordings: &[Kept], failure: &Failure, failed_at: Timestamp) -> Vec<Line> {
    let shown: String = recordings.iter().map(|kept| shown_in(&kept.path)).collect();
    let line = |Started { step, time, .. }: &Started| {
        let text = match steps::typed(step) {
            // Artifacts get passed around, and what the terminal never showed may be a password.
            Some((verb, typed)) if !typed.lines().all(|line| shown.contains(line)) => {
                format!("{verb} (text not echoed)")
            }
            _ => step.text.clone(),
        };
        let file = step.place.file.file_name().unwrap_or_default().display();
        let text = text::one_line(&format!("{file}:{}: {text}", step.place.line));
        Line { text, has_failed: false, time: *time }
    };
    let mut lines: Vec<_> = trace.steps.iter().map(line).collect();
    // The last to start is not it if a `checklist` gave up between two rounds.
    let failed = trace.steps.iter().rposition(|Started { step, .. }| {
        step.place.line == failure.line && text::one_line(&step.text) == failure.step
    });
    if let Some(index) = failed {
        (lines[index].has_failed, lines[index].time) = (true, failed_at);
    }
    lines
}

/// A recording's output and commands.
fn shown_in(recording: &Path) -> String {
    let Ok(mut reader) = Reader::open(recording) else { return String::new() };
    let texts = std::iter::from_fn(|| reader.next_event().ok()?).map(|event| match event.kind {
        EventKind::Output(text) | EventKind::Marker(text) => text,
        _ => String::new(),
    });
    texts.collect()
}

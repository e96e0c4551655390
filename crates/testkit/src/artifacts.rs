//! What a failed attempt leaves: its trace, a picture and a recording of each session, and
//! `failure.md` for an agent that is to fix it.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::Path;

use jiff::Timestamp;
use shell_use_media::cast::{self, CastReader, RecordingFile};
use shell_use_media::export::clip::Clip;
use shell_use_media::export::playback::last_frame;
use shell_use_media::export::{StepStatus, Timing, Trace, TraceFailure, TraceSession, TraceStep};
use shell_use_media::render::{Painter, PictureStyle};
use shell_use_protocol::{Frame, Result, cannot_write};
use shell_use_support::files;
use shell_use_support::text::{markdown_block, markdown_code, one_line, sanitize};

use crate::{Redaction, SnapshotMismatch, StepRecord, TestBed, TestFailure};

pub const TRACE_PAGE: &str = "trace.html";
pub const FAILURE_PICTURE: &str = "failure.png";
const SNAPSHOT_PICTURES: [&str; 3] =
    ["snapshot-expected.png", "snapshot-actual.png", "snapshot-difference.png"];
/// In `failure.md`. The trace has the earlier ones.
const MAX_STEPS: usize = 30;
const MAX_STEP_CHARS: usize = 1000;

pub struct FailedAttempt<'a> {
    pub title: &'a str,
    /// The command that runs it again.
    pub command: Option<&'a str>,
    pub failure: &'a TestFailure,
    pub snapshot: Option<&'a SnapshotMismatch>,
}

/// A recording, with the name of its files.
struct KeptSession {
    recording: RecordingFile,
    stem: String,
    /// On the trace's clock.
    offset: f64,
    running_for: Option<f64>,
}

impl FailedAttempt<'_> {
    /// Saves what it can, and returns why it could not save the rest.
    pub fn save(&self, bed: &TestBed, folder: &Path) -> Vec<String> {
        let redaction = Redaction::of(bed);
        let mut steps = bed.steps.lock().to_vec();
        for step in &mut steps {
            (step.text, step.output) = (redaction.text(&step.text), redaction.output(&step.output));
        }
        let (failed_at, began) = (Timestamp::now(), steps.first().map(|it| it.started));
        let clock = |time: Timestamp| time.duration_since(began.unwrap_or(failed_at)).as_secs_f64();
        let mut counts = HashMap::new();
        let keep = |recording: RecordingFile| {
            let name = recording.session.clone();
            let count = *counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
            let is_taken =
                [TRACE_PAGE, FAILURE_PICTURE].iter().chain(&SNAPSHOT_PICTURES).any(|file| {
                    file.split('.').next().is_some_and(|stem| stem.eq_ignore_ascii_case(&name))
                });
            let stem = if count == 1 && !is_taken { name } else { format!("{name}~{count}") };
            let running_for = recording.session.parse().ok().and_then(|it| bed.running_for(it));
            KeptSession {
                running_for,
                offset: recording.started().map_or(0.0, clock),
                recording,
                stem,
            }
        };
        let sessions: Vec<_> = cast::list(bed.endpoint().home()).into_iter().map(keep).collect();
        let trace = self.trace(&steps, &sessions, &clock, clock(failed_at));
        let mut saved = vec![
            save_page(&trace, &sessions, &folder.join(TRACE_PAGE)),
            self.save_pictures(&trace, &sessions, folder),
            files::replace(&folder.join("failure.md"), self.markdown(&trace, &sessions).as_bytes()),
        ];
        saved.extend(sessions.iter().map(|session| session.save(&trace, folder)));
        saved.into_iter().filter_map(Result::err).map(|error| error.message).collect()
    }

    fn trace(
        &self,
        steps: &[StepRecord],
        sessions: &[KeptSession],
        clock: &dyn Fn(Timestamp) -> f64,
        now: f64,
    ) -> Trace {
        // The last to start is not the failed one if a `checklist` gave up between two rounds.
        let is_failed = |it: &StepRecord| {
            it.location.line == self.failure.line && one_line(&it.text) == self.failure.step
        };
        let failed = steps.iter().rposition(is_failed);
        let step = |(index, record): (usize, &StepRecord)| {
            let (start, ended) = (clock(record.started), record.ended.map_or(now, clock));
            // What an input brings about shows only after its step has returned.
            let mut later = steps[index + 1..]
                .iter()
                .filter(|it| it.effect.acts && it.session == record.session);
            let has_failed = failed == Some(index);
            let end = match record.effect.returns_at_once {
                _ if has_failed => now,
                true => later.next().map_or(now, |next| clock(next.started)),
                false => ended,
            };
            let name =
                self.failure.session.as_ref().filter(|_| has_failed).unwrap_or(&record.session);
            let own = || sessions.iter().filter(|it| it.recording.session == name.as_str());
            let file = record.location.file.file_name().unwrap_or_default().display();
            TraceStep {
                label: one_line(&format!("{:.MAX_STEP_CHARS$}", record.text)),
                location: Some(one_line(&format!("{file}:{}", record.location.line))),
                session: own()
                    .rfind(|it| it.offset <= ended)
                    .or(own().next())
                    .map(|it| it.stem.clone()),
                start,
                end,
                is_hurried: record.effect.returns_at_once,
                seconds: Some(ended - start),
                status: has_failed.then(|| StepStatus::Bad("failed".into())),
                output: sanitize(&record.output),
            }
        };
        let failure = TraceFailure {
            step: failed,
            reason: self.failure.reason(),
            command: self.command.map(Into::into),
            snapshot: self.snapshot.and_then(SnapshotMismatch::frames),
        };
        let steps = steps.iter().enumerate().map(step).collect();
        Trace { title: self.title.into(), paced: true, steps, failure: Some(failure) }
    }

    fn save_pictures(&self, trace: &Trace, sessions: &[KeptSession], folder: &Path) -> Result<()> {
        let Some(TraceFailure { step, snapshot, .. }) = &trace.failure else { return Ok(()) };
        for (name, frame) in SNAPSHOT_PICTURES.iter().zip(snapshot.iter().flatten()) {
            save_picture(frame, &folder.join(name))?;
        }
        let stem = step.and_then(|step| trace.steps[step].session.as_ref());
        let failed = sessions.iter().find(|it| Some(&it.stem) == stem).or(sessions.last());
        failed.map_or(Ok(()), |it| {
            save_picture(&last_frame(&mut it.clip()?)?, &folder.join(FAILURE_PICTURE))
        })
    }

    fn markdown(&self, trace: &Trace, sessions: &[KeptSession]) -> String {
        let Self { title, failure, .. } = self;
        let location = markdown_code(&format!("{}:{}", failure.file, failure.line));
        let mut page = format!("# Failed: {}\n\nAt {location}.\n", markdown_code(title));
        let mut section = |heading: &str, text: &str| {
            page += &format!("\n## {heading}\n\n{}", markdown_block("text", text));
        };
        section("Reason", &failure.reason());
        failure.evidence().for_each(|(heading, text)| section(heading, text));
        let left_out = trace.steps.len().saturating_sub(MAX_STEPS);
        let line = |TraceStep { status, location, label, .. }: &TraceStep| {
            let status = if status.is_some() { "FAILED" } else { "ok" };
            format!("{status:6} {}: {label}", location.as_deref().unwrap_or_default())
        };
        let earlier = (left_out > 0).then(|| format!("({left_out} earlier steps)"));
        let lines: Vec<_> =
            earlier.into_iter().chain(trace.steps[left_out..].iter().map(line)).collect();
        section("Steps", &lines.join("\n"));
        if let Some(command) = self.command {
            section("To run it again", command);
        }
        page += &format!("\n## Files\n\n- `{TRACE_PAGE}` has each step with its screens.\n");
        if trace.failure.as_ref().is_some_and(|it| it.snapshot.is_some()) {
            page += &format!("- `{}` show the snapshot.\n", SNAPSHOT_PICTURES.join("`, `"));
        }
        for KeptSession { stem, .. } in sessions {
            page += &format!(
                "- `{stem}.png` is that session's last screen, and `{stem}.cast` its recording.\n"
            );
        }
        page
    }
}

impl KeptSession {
    fn clip(&self) -> Result<Clip> {
        let mut clip = Clip::new(CastReader::open(&self.recording.path)?, Timing::AS_RECORDED)?;
        clip.running_for = self.running_for;
        Ok(clip)
    }

    fn save(&self, whole: &Trace, folder: &Path) -> Result<()> {
        let file = |extension| folder.join(format!("{}.{extension}", self.stem));
        // Not `fs::copy`, which would keep it private while the files made from it are not.
        let copied = File::open(&self.recording.path).and_then(|mut from| {
            File::create(file("cast")).and_then(|mut to| io::copy(&mut from, &mut to))
        });
        copied.map_err(cannot_write(&file("cast")))?;
        save_picture(&last_frame(&mut self.clip()?)?, &file("png"))?;
        let is_own = |step: &&TraceStep| step.session.as_ref() == Some(&self.stem);
        let steps: Vec<_> = whole.steps.iter().filter(is_own).cloned().collect();
        let failed = steps.iter().position(|step| step.status.is_some());
        let failure = whole.failure.clone().filter(|_| failed.is_some());
        let trace = Trace {
            title: format!("{} (session {})", whole.title, self.stem),
            paced: true,
            steps,
            failure: failure.map(|failure| TraceFailure { step: failed, ..failure }),
        };
        save_page(&trace, std::slice::from_ref(self), &file("html"))
    }
}

fn save_page(trace: &Trace, sessions: &[KeptSession], path: &Path) -> Result<()> {
    // One whose recording is damaged is reported when its own files are saved.
    let open = |it: &KeptSession| {
        Some(TraceSession { name: it.stem.clone(), clip: it.clip().ok()?, offset: it.offset })
    };
    let mut html = Vec::new();
    let mut sessions: Vec<_> = sessions.iter().filter_map(open).collect();
    let theme = sessions.iter().find_map(|it| it.clip.header().terminal.theme);
    trace.write(&mut sessions, theme.unwrap_or_default(), &mut html)?;
    files::replace(path, &html)
}

fn save_picture(frame: &Frame, path: &Path) -> Result<()> {
    files::replace(path, &Painter::new(&PictureStyle::default())?.png(frame)?)
}

//! Makes the output of a reply. A session only says where that is in its log, and goes on.

use std::sync::Arc;

use parking_lot::Mutex;
use shell_use_protocol::{Code, Error, Printed};
use tokio::sync::{mpsc, oneshot};

use super::bounded::Output;
use super::line_selection::{LineSelector, SelectionSummary};
use super::log::{LogPart, OutputLog};
use super::source::{OutputSource, OutputSpan, PlainText, SpanReader, TextSink};
use super::spool::Spool;
use super::storage::off_the_workers;

/// A longer output is read while its command runs, so that the reply need not wait for all of it.
const FOLLOW_BYTES: u64 = 256 << 10;
const NARROW_ADVICE: &str = "; use a narrower --grep, or --head, to get less output";

pub enum OutputForm {
    Text(Box<PlainText<TextForm>>),
    Bytes(Spool),
}

/// Some or all of the lines, within a limit.
pub struct TextForm {
    selector: Option<LineSelector>,
    kept: KeptText,
}

struct KeptText {
    output: Output,
    /// 0 asks for all.
    limit: usize,
    has_lost: bool,
}

#[derive(Default)]
pub struct Collected {
    pub text: String,
    /// In place of `text`.
    pub printed: Option<Printed>,
    pub truncated: bool,
    pub omitted_bytes: Option<usize>,
    pub has_invalid_utf8: bool,
    pub matches: Option<usize>,
    /// The caller has asked for more than can be given.
    pub shortfall: Option<Error>,
}

/// What a reply is to hold.
#[derive(Default)]
struct ChosenOutput {
    source: OutputSource,
    command: Option<u64>,
    /// The part of that command's output which comes before `source`.
    earlier: OutputSource,
}

struct LiveReading {
    span: OutputSpan,
    sender: mpsc::UnboundedSender<Vec<LogPart>>,
    result: oneshot::Receiver<(SpanReader, OutputForm)>,
}

struct CollectorState {
    new_form: Box<dyn FnMut() -> OutputForm + Send>,
    chosen: Option<ChosenOutput>,
    live: Option<LiveReading>,
}

/// Shared by a handler and the condition that it has given to the session.
#[derive(Clone)]
pub struct OutputCollector(Arc<Mutex<CollectorState>>);

impl OutputCollector {
    pub fn new(new_form: impl FnMut() -> OutputForm + Send + 'static) -> Self {
        Self(Arc::new(Mutex::new(CollectorState {
            new_form: Box::new(new_form),
            chosen: None,
            live: None,
        })))
    }

    /// The reply will probably be this output, which is still growing.
    pub fn follow(&self, span: impl FnOnce() -> Option<OutputSpan>, log: &OutputLog) {
        let CollectorState { new_form, live, .. } = &mut *self.0.lock();
        if live.is_none() && log.chunks_end() > FOLLOW_BYTES {
            let span = span().filter(|it| it.start.offset + FOLLOW_BYTES < log.chunks_end());
            *live = span.map(|span| LiveReading::start(span, new_form()));
        }
        if let Some(LiveReading { span, sender, .. }) = live
            && span.end < log.chunks_end()
        {
            // If it has panicked, that shows when its result is asked for.
            sender.send(log.parts(span.end..log.chunks_end())).ok();
            span.end = log.chunks_end();
        }
    }

    pub fn choose(&self, source: OutputSource, command: Option<u64>) {
        self.choose_rest(source, command, OutputSource::default());
    }

    /// `earlier` is read only to number the lines that are left out.
    pub fn choose_rest(&self, source: OutputSource, command: Option<u64>, earlier: OutputSource) {
        self.0.lock().chosen = Some(ChosenOutput { source, command, earlier });
    }

    /// `None` if no output has been chosen.
    pub async fn collect(self) -> Option<Collected> {
        let (chosen, live, mut form) = {
            let state = &mut *self.0.lock();
            (state.chosen.take()?, state.live.take(), (state.new_form)())
        };
        if chosen.source.is_quick() && chosen.earlier.is_quick() && !form.selects() {
            chosen.source.read_exact(&mut form);
            return Some(form.finish(&chosen));
        }
        let head_start = match live.filter(|live| live.leads_into(&chosen.source)) {
            Some(LiveReading { span, sender, result }) => {
                drop(sender);
                result.await.ok().map(|(reader, form)| (span.end, reader, form))
            }
            None => None,
        };
        let finish = move || {
            if let (Some((offset, mut reader, mut form)), OutputSource::Log(span, parts)) =
                (head_start, &chosen.source)
            {
                reader
                    .feed(&parts[parts.partition_point(|it| it.range.start < offset)..], &mut form);
                reader.finish(span, &mut form);
                return form.finish(&chosen);
            }
            chosen.source.read_exact(&mut form);
            form.finish(&chosen)
        };
        Some(off_the_workers(finish).await)
    }
}

impl LiveReading {
    fn start(span: OutputSpan, form: OutputForm) -> Self {
        let (sender, mut receiver) = mpsc::unbounded_channel::<Vec<LogPart>>();
        let (finished, result) = oneshot::channel();
        let mut state = (SpanReader::new(&span), form);
        tokio::spawn(async move {
            let mut batches = Vec::new();
            while receiver.recv_many(&mut batches, 64).await > 0 && !finished.is_closed() {
                let parts = std::mem::take(&mut batches).concat();
                let feed = move || {
                    state.0.feed(&parts, &mut state.1);
                    state
                };
                state = off_the_workers(feed).await;
            }
            finished.send(state).ok();
        });
        Self { span: OutputSpan { end: span.start.offset, ..span }, sender, result }
    }

    /// Whether what it has read is the start of `source`.
    fn leads_into(&self, source: &OutputSource) -> bool {
        let OutputSource::Log(span, _) = source else { return false };
        let start = |span: &OutputSpan| (span.start, span.echo_lines, span.starts_in_line);
        start(span) == start(&self.span) && self.span.end <= span.end
    }
}

impl OutputForm {
    /// A `limit` of 0 asks for all.
    pub fn text(limit: usize, selector: Option<LineSelector>) -> Self {
        let kept = KeptText { output: Output::default(), limit, has_lost: false };
        Self::Text(PlainText::new(TextForm { selector, kept }).into())
    }

    /// A pattern may be slow, however short the output.
    fn selects(&self) -> bool {
        matches!(self, Self::Text(text) if text.sink.selector.is_some())
    }

    fn finish(self, chosen: &ChosenOutput) -> Collected {
        match self {
            Self::Text(text) => {
                Collected { has_invalid_utf8: text.has_invalid_utf8, ..text.sink.finish(chosen) }
            }
            Self::Bytes(spool) => match spool.finish() {
                Ok(printed) => Collected { printed: Some(printed), ..Collected::default() },
                Err(error) => {
                    Collected { truncated: true, shortfall: Some(error), ..Collected::default() }
                }
            },
        }
    }
}

impl TextSink for OutputForm {
    fn text(&mut self, exact: &str) {
        match self {
            Self::Text(text) => text.text(exact),
            Self::Bytes(spool) => spool.text(exact),
        }
    }

    fn lost(&mut self, bytes: u64) {
        match self {
            Self::Text(text) => text.lost(bytes),
            Self::Bytes(spool) => spool.lost(bytes),
        }
    }
}

impl TextForm {
    fn finish(self, chosen: &ChosenOutput) -> Collected {
        let Self { selector, mut kept } = self;
        let summary = selector.map(|selector| selector.finish(&mut kept));
        let SelectionSummary { matches, skipped_lines, is_incomplete } =
            summary.unwrap_or_default();
        let (max_bytes, KeptText { mut output, limit, has_lost }) = (kept.max_bytes(), kept);
        // The last line that was chosen need not be the last of the output.
        if let Some(text) = output.text.strip_suffix('\n') {
            output.text.truncate(text.trim_end_matches('\r').len());
        }
        output.cut_to(max_bytes);
        let advice = match (output.missing_lines(), chosen.command) {
            (None, _) => String::new(),
            _ if matches.is_some() => NARROW_ADVICE.into(),
            _ if has_lost => "; some are no longer kept".into(),
            (Some(lines), Some(command)) => {
                let skipped = skipped_lines + chosen.earlier.read_line_count();
                let (first, last) = (lines.start() + skipped, lines.end() + skipped);
                format!("; see `get output --command {command} --lines {first}:{last}`")
            }
            _ if matches!(chosen.source, OutputSource::Rows(_)) => {
                "; `text --full` has them".into()
            }
            _ => "; see `get output`, with a range or a pattern".into(),
        };
        let shortfall = (is_incomplete || has_lost && limit == 0).then(|| {
            let error = Code::OutputDropped.error("part of that output is no longer kept");
            error.with_hint(
                "`get output --tail N` prints its end, and `get-recording` may have more",
            )
        });
        Collected {
            truncated: output.gap.is_some() || has_lost || is_incomplete,
            omitted_bytes: output.gap.map(|gap| gap.bytes),
            text: output.render(&advice),
            matches,
            shortfall,
            ..Collected::default()
        }
    }
}

impl TextSink for TextForm {
    fn text(&mut self, text: &str) {
        match &mut self.selector {
            Some(selector) => selector.feed(text, &mut self.kept),
            None => self.kept.text(text),
        }
    }

    fn lost(&mut self, bytes: u64) {
        match &mut self.selector {
            Some(selector) => selector.note_loss(),
            None => self.kept.lost(bytes),
        }
    }
}

impl KeptText {
    fn max_bytes(&self) -> usize {
        if self.limit == 0 { Output::MAX_BYTES } else { self.limit.min(Output::MAX_BYTES) }
    }
}

impl TextSink for KeptText {
    fn text(&mut self, text: &str) {
        self.output.push(text, self.max_bytes());
    }

    fn lost(&mut self, bytes: u64) {
        self.has_lost = true;
        self.text(&format!("\n[… {bytes} bytes are no longer kept …]\n"));
    }
}

//! The one way from bytes of the log to text.

use shell_use_support::files::with_plain_line_ends;
use shell_use_term::{TextExtractor, TextStart, exact_bytes};

use super::log::{LogPart, LogPoint, OutputLog, PartContent};

/// Longer output is not read on a thread that other sessions share.
const QUICK_BYTES: u64 = 64 << 10;
/// A longer run of line ends is passed on before it is known whether text follows.
const MAX_HELD_BYTES: usize = 1 << 20;

/// Takes output a piece at a time.
pub trait TextSink {
    fn text(&mut self, text: &str);
    /// So many bytes are missing here.
    fn lost(&mut self, bytes: u64);
}

/// Where an output is in the log.
#[derive(Debug, Clone, Default)]
pub struct OutputSpan {
    pub start: LogPoint,
    pub end: u64,
    /// How many of its first lines are only the echo of input.
    pub echo_lines: usize,
    /// It goes on from the middle of a line, whose end has as good as been returned.
    pub starts_in_line: bool,
    /// The alternate screen at its end, if that was showing.
    pub last_screen: Option<String>,
}

impl OutputSpan {
    pub fn last_bytes(self, count: u64) -> Self {
        let offset = self.start.offset.max(self.end.saturating_sub(count));
        Self { start: LogPoint { offset, ..self.start }, ..self }
    }
}

/// An output that can be read on any thread.
#[derive(Clone)]
pub enum OutputSource {
    Log(OutputSpan, Vec<LogPart>),
    /// The rows of the screen that a program has drawn.
    Rows(String),
}

impl Default for OutputSource {
    fn default() -> Self {
        Self::Rows(String::new())
    }
}

impl OutputSource {
    pub fn new(span: OutputSpan, log: &OutputLog) -> Self {
        let parts = log.parts(span.start.offset..span.end);
        Self::Log(span, parts)
    }

    /// Whether it is short and in memory.
    pub fn is_quick(&self) -> bool {
        let Self::Log(span, parts) = self else { return true };
        let is_on_disk = |part: &LogPart| matches!(&part.content, PartContent::Chunk(it, _) if !it.is_in_memory());
        span.end.saturating_sub(span.start.offset) <= QUICK_BYTES && !parts.iter().any(is_on_disk)
    }

    /// Gives exact text, with its final newlines.
    pub fn read_exact(&self, sink: &mut impl TextSink) {
        match self {
            Self::Log(span, parts) => {
                let mut reader = SpanReader::new(span);
                reader.feed(parts, sink);
                reader.finish(span, sink);
            }
            Self::Rows(text) => sink.text(text),
        }
    }

    /// Gives text as JSON has it.
    pub fn read<S: TextSink>(&self, sink: S) -> S {
        let mut plain = PlainText::new(sink);
        self.read_exact(&mut plain);
        plain.sink
    }

    /// How many lines come before the text that follows it.
    pub fn read_line_count(&self) -> usize {
        let mut count = LineCount(0);
        self.read_exact(&mut count);
        count.0
    }

    /// For output that is known to be short. Each line ends in a newline alone.
    pub fn short_text(&self) -> String {
        with_plain_line_ends(&self.read(String::new()))
    }
}

struct LineCount(usize);

impl TextSink for LineCount {
    fn text(&mut self, text: &str) {
        self.0 += memchr::memchr_iter(b'\n', text.as_bytes()).count();
    }

    fn lost(&mut self, _: u64) {}
}

impl TextSink for String {
    fn text(&mut self, text: &str) {
        self.push_str(text);
    }

    fn lost(&mut self, _: u64) {}
}

pub struct SpanReader {
    extractor: TextExtractor,
    screen: TextStart,
    echo_lines: usize,
    skips_line_end: bool,
    is_in_line: bool,
}

impl SpanReader {
    pub fn new(span: &OutputSpan) -> Self {
        Self {
            extractor: TextExtractor::new(span.start.screen),
            screen: TextStart { indent: 0, row: 0, ..span.start.screen },
            echo_lines: span.echo_lines,
            skips_line_end: span.starts_in_line,
            is_in_line: false,
        }
    }

    pub fn feed(&mut self, parts: &[LogPart], sink: &mut impl TextSink) {
        for LogPart { range, content } in parts {
            let length = (range.end - range.start) as usize;
            let chunk = match content {
                PartContent::Chunk(chunk, start) => {
                    chunk.read().ok().zip(Some(range.start - start))
                }
                PartContent::Resize(size) => {
                    self.extractor.resize(*size);
                    continue;
                }
                PartContent::Lost => None,
            };
            match chunk.as_ref().and_then(|(bytes, at)| bytes.get(*at as usize..)?.get(..length)) {
                Some(bytes) => {
                    let text = self.extractor.feed(bytes);
                    self.pass_on(&text, sink);
                }
                None => {
                    self.flush(sink);
                    sink.lost(length as u64);
                }
            }
        }
    }

    pub fn finish(mut self, span: &OutputSpan, sink: &mut impl TextSink) {
        let screen = span.last_screen.as_ref().filter(|_| self.extractor.is_on_alternate_screen());
        self.flush(sink);
        if let Some(screen) = screen.filter(|screen| !screen.is_empty()) {
            sink.text(&format!("{}{screen}\n", if self.is_in_line { "\n" } else { "" }));
        }
    }

    fn flush(&mut self, sink: &mut impl TextSink) {
        let text = std::mem::replace(&mut self.extractor, TextExtractor::new(self.screen)).finish();
        self.pass_on(&text, sink);
    }

    fn pass_on(&mut self, mut text: &str, sink: &mut impl TextSink) {
        while self.echo_lines > 0 {
            let Some((_, rest)) = text.split_once('\n') else { return };
            (text, self.echo_lines) = (rest, self.echo_lines - 1);
        }
        if !text.is_empty() && std::mem::take(&mut self.skips_line_end) {
            text = text.trim_start_matches('\r').strip_prefix('\n').unwrap_or(text);
        }
        if !text.is_empty() {
            self.is_in_line = !text.ends_with('\n');
            sink.text(text);
        }
    }
}

/// Takes exact text, and passes it on as UTF-8 without its final line ends.
pub struct PlainText<S> {
    pub sink: S,
    line_ends: String,
    pub has_invalid_utf8: bool,
}

impl<S> PlainText<S> {
    pub fn new(sink: S) -> Self {
        Self { sink, line_ends: String::new(), has_invalid_utf8: false }
    }
}

impl<S: TextSink> TextSink for PlainText<S> {
    fn text(&mut self, exact: &str) {
        let text = exact.trim_end_matches(['\r', '\n']);
        if !text.is_empty() || self.line_ends.len() > MAX_HELD_BYTES {
            self.sink.text(&std::mem::take(&mut self.line_ends));
        }
        let bytes = exact_bytes(text);
        if bytes.len() == text.len() {
            self.sink.text(text);
        } else {
            self.has_invalid_utf8 |= str::from_utf8(&bytes).is_err();
            self.sink.text(&String::from_utf8_lossy(&bytes));
        }
        self.line_ends += &exact[text.len()..];
    }

    fn lost(&mut self, bytes: u64) {
        self.sink.text(&std::mem::take(&mut self.line_ends));
        self.sink.lost(bytes);
    }
}

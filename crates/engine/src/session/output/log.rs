//! Every byte that a program has printed, in order. A place in it is an offset.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use shell_use_term::{Page, Size, Terminal, TextStart};

use super::storage::{LogChunk, StorageWork};

/// With room for one more read, this stays below the size at which the allocator maps memory.
const CHUNK_BYTES: usize = 160 << 10;
/// An idle session keeps no more than this in memory.
const IDLE_BYTES: usize = 16 << 10;
/// The end of the log is always at hand.
const TAIL_BYTES: usize = 1 << 10;
/// Room for a gigabyte of nothing but newlines, each of which the terminal doubles.
const MAX_BYTES: u64 = (2 << 30) + (16 << 20);
/// For what came before the last two commands.
const MAX_EARLIER_BYTES: u64 = 64 << 20;
/// For what the disk does not take.
const MAX_UNSTORED_BYTES: u64 = 16 << 20;
/// A program waits while this many chunks are on their way to the disk.
const MAX_QUEUED_CHUNKS: usize = 16;
const MAX_RESIZES: usize = 4096;

/// A place in the log from which it can be read as text.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct LogPoint {
    pub offset: u64,
    pub screen: TextStart,
}

impl LogPoint {
    pub fn at(offset: u64, terminal: &Terminal) -> Self {
        let screen = TextStart {
            size: terminal.size(),
            widths: terminal.settings().widths,
            row: terminal.cursor_row(),
            indent: 0,
            on_alternate_screen: terminal.cursor().page == Page::Alternate,
        };
        Self { offset, screen }
    }
}

/// A stretch of the log. It can be read on any thread, whatever the log does meanwhile.
#[derive(Clone)]
pub struct LogPart {
    pub range: Range<u64>,
    pub content: PartContent,
}

#[derive(Clone)]
pub enum PartContent {
    /// With the offset of the chunk's first byte.
    Chunk(Arc<LogChunk>, u64),
    Resize(Size),
    /// The log no longer has these bytes.
    Lost,
}

struct KeptChunk {
    range: Range<u64>,
    chunk: Arc<LogChunk>,
    /// A command starts or ends in it, so it is among the last to go.
    has_boundary: bool,
}

impl KeptChunk {
    fn len(&self) -> u64 {
        self.range.end - self.range.start
    }
}

#[derive(Default)]
pub struct OutputLog {
    chunks: VecDeque<KeptChunk>,
    chunk_bytes: u64,
    /// The bytes from `tail_start` on.
    tail: Vec<u8>,
    tail_start: u64,
    resizes: VecDeque<(u64, Size)>,
    last_boundary: u64,
    last_command_start: u64,
    work: StorageWork,
}

impl OutputLog {
    pub fn end(&self) -> u64 {
        self.tail_start + self.tail.len() as u64
    }

    /// The latest bytes, with the offset of the first.
    pub fn tail(&self) -> (u64, &[u8]) {
        let start = self.tail.len().saturating_sub(TAIL_BYTES);
        (self.tail_start + start as u64, &self.tail[start..])
    }

    /// A part that ends here needs no copy.
    pub fn chunks_end(&self) -> u64 {
        self.tail_start
    }

    pub fn append(&mut self, bytes: &[u8]) {
        self.tail.extend_from_slice(bytes);
        if self.tail.len() >= CHUNK_BYTES {
            self.seal();
            self.tail.reserve_exact(CHUNK_BYTES + CHUNK_BYTES / 2);
        }
    }

    pub fn note_resize(&mut self, size: Size) {
        let end = self.end();
        if self.resizes.back().is_some_and(|&(offset, _)| offset == end) {
            self.resizes.pop_back();
        } else if self.resizes.len() == MAX_RESIZES {
            self.resizes.pop_front();
        }
        self.resizes.push_back((end, size));
    }

    pub fn note_command_start(&mut self) {
        self.last_boundary = self.end();
        let previous = std::mem::replace(&mut self.last_command_start, self.last_boundary);
        if self.chunk_bytes > MAX_EARLIER_BYTES {
            self.trim(
                self.chunks.partition_point(|it| it.range.end <= previous),
                MAX_EARLIER_BYTES,
            );
        }
    }

    pub fn note_command_end(&mut self) {
        self.last_boundary = self.end();
    }

    pub fn compact(&mut self) {
        if self.tail.len() > IDLE_BYTES {
            self.seal();
        }
        self.tail.shrink_to(IDLE_BYTES);
    }

    fn seal(&mut self) {
        let tail = self.tail.split_off(self.tail.len() - TAIL_BYTES);
        let bytes = std::mem::replace(&mut self.tail, tail);
        let range = self.tail_start..self.tail_start + bytes.len() as u64;
        let has_boundary = self.last_boundary >= range.start;
        let kept = KeptChunk { range, chunk: LogChunk::new(bytes), has_boundary };
        self.tail_start = kept.range.end;
        self.chunk_bytes += kept.len();
        self.work.to_store.push(kept.chunk.clone());
        self.chunks.push_back(kept);
        if self.chunk_bytes > MAX_BYTES {
            self.trim(self.chunks.len(), MAX_BYTES - MAX_UNSTORED_BYTES / 2);
        }
    }

    /// Drops some of the first `count` chunks until they fit, starting with the oldest that lie
    /// inside a long output.
    fn trim(&mut self, count: usize, max_bytes: u64) {
        let end = self.chunks.get(count).map_or(u64::MAX, |it| it.range.start);
        self.trim_where(max_bytes, |it| it.range.start < end);
    }

    fn trim_where(&mut self, max_bytes: u64, counts: impl Fn(&KeptChunk) -> bool) {
        let mut bytes: u64 = self.chunks.iter().filter(|it| counts(it)).map(KeptChunk::len).sum();
        for spares_boundaries in [true, false] {
            self.chunks.retain(|it| {
                let goes =
                    bytes > max_bytes && counts(it) && !(spares_boundaries && it.has_boundary);
                if goes {
                    bytes = bytes.saturating_sub(it.len());
                    self.chunk_bytes -= it.len();
                    self.work.to_remove.push(it.chunk.clone());
                }
                !goes
            });
        }
    }

    /// Some of the work that was taken has failed, so its chunks are still in memory.
    pub fn note_unstored(&mut self) {
        self.trim_where(MAX_UNSTORED_BYTES, |it| it.chunk.is_in_memory());
    }

    pub fn take_work(&mut self) -> Option<StorageWork> {
        (!self.work.is_empty()).then(|| std::mem::take(&mut self.work))
    }

    pub fn is_ahead_of_the_disk(&self) -> bool {
        self.work.to_store.len() >= MAX_QUEUED_CHUNKS
    }

    /// The work that removes all of its files, if it has any.
    pub fn discard(&mut self) -> Option<StorageWork> {
        self.work.to_store.clear();
        self.work.to_remove.extend(self.chunks.drain(..).map(|it| it.chunk));
        self.take_work()
    }

    pub fn parts(&self, range: Range<u64>) -> Vec<LogPart> {
        let mut parts = Vec::new();
        let first = self.resizes.partition_point(|&(offset, _)| offset < range.start);
        let mut start = range.start;
        for &(offset, size) in self.resizes.range(first..).take_while(|it| it.0 < range.end) {
            self.push_bytes(start..offset, &mut parts);
            parts.push(LogPart { range: offset..offset, content: PartContent::Resize(size) });
            start = offset;
        }
        self.push_bytes(start..range.end, &mut parts);
        parts
    }

    fn push_bytes(&self, Range { mut start, end }: Range<u64>, parts: &mut Vec<LogPart>) {
        let mut push = |up_to: u64, content: &dyn Fn(u64) -> PartContent| {
            if start < up_to.min(end) {
                parts.push(LogPart { range: start..up_to.min(end), content: content(start) });
                start = up_to;
            }
        };
        for kept in self.chunks.iter().take_while(|it| it.range.start < end) {
            push(kept.range.start, &|_| PartContent::Lost);
            push(kept.range.end, &|_| PartContent::Chunk(kept.chunk.clone(), kept.range.start));
        }
        push(self.tail_start, &|_| PartContent::Lost);
        push(self.end(), &|start| {
            let [from, to] = [start, end.min(self.end())].map(|it| (it - self.tail_start) as usize);
            PartContent::Chunk(LogChunk::new(self.tail[from..to].into()), start)
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With a 0 for each byte that is lost.
    fn read(log: &OutputLog, range: Range<u64>) -> Vec<u8> {
        let bytes = |LogPart { range, content }| match content {
            PartContent::Chunk(chunk, start) => chunk.read().unwrap()
                [(range.start - start) as usize..(range.end - start) as usize]
                .to_vec(),
            _ => vec![0; (range.end - range.start) as usize],
        };
        log.parts(range).into_iter().flat_map(bytes).collect()
    }

    #[test]
    fn any_range_reads_as_it_was_appended() {
        let (mut log, mut all, mut random) =
            (OutputLog::default(), Vec::new(), fastrand::Rng::with_seed(1));
        for _ in 0..200 {
            let bytes = vec![random.u8(1..); random.usize(..20_000)];
            log.append(&bytes);
            all.extend(bytes);
            match random.u8(..20) {
                0 => log.compact(),
                1 => log.note_resize(Size::default()),
                _ => {}
            }
            let start = random.usize(..=all.len());
            let end = random.usize(start..=all.len().min(start + 200_000));
            assert!(read(&log, start as u64..end as u64) == all[start..end]);
        }
    }

    #[test]
    fn what_the_disk_does_not_take_is_lost_from_the_middle_of_the_longest_output() {
        let mut log = OutputLog::default();
        log.append(b"short");
        log.note_command_start();
        for _ in 0..2 * MAX_UNSTORED_BYTES as usize / CHUNK_BYTES {
            log.append(&vec![b'y'; CHUNK_BYTES]);
        }
        assert!(!log.take_work().unwrap().run(None));
        log.note_unstored();
        assert!(log.chunk_bytes <= MAX_UNSTORED_BYTES);
        let (middle, end) = (4 * CHUNK_BYTES as u64, log.end());
        assert_eq!(
            [0..6, middle..middle + 1, end - 1..end].map(|it| read(&log, it)),
            [&b"shorty"[..], b"\0", b"y"]
        );
    }
}

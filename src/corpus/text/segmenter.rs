//! Splits a text as it is read. The segments are the same wherever the reads end.

use std::ops::Range;

use crate::corpus::io::{Block, Reader};
use crate::corpus::segment::write_segment;
use crate::corpus::terminal::write_highlighted;
use crate::corpus::worker::Worker;
use crate::corpus::{Result, Task};
use crate::split::{Settled, Splitter, Stream, for_each_part};
use crate::text::{End, Text, char_count, char_start, whole_chars};

/// A longer plain stretch takes several segments.
const MAX_PLAIN_BYTES: usize = 1 << 20;

pub struct Segment {
    token: Option<u32>,
    /// Where its plain text is in the block.
    bytes: Range<usize>,
    chars: Range<usize>,
}

pub struct Segmenter<'a> {
    splitter: &'a Splitter,
    stream: Stream<u8>,
    raw: Block,
    /// The code points before `plain`.
    position: usize,
    /// Plain text whose stretch may go on.
    plain: Vec<u8>,
    /// A token that may strip more whitespace.
    growing: Option<Segment>,
}

impl<'a> Segmenter<'a> {
    pub fn new(splitter: &'a Splitter) -> Self {
        let (stream, raw, plain) = Default::default();
        Self { splitter, stream, raw, position: 0, plain, growing: None }
    }

    /// Fills `block` with the next segments, or for a terminal with highlighted text.
    pub fn read(&mut self, reader: &mut Reader, task: &Task, block: &mut Block) -> Result<()> {
        let Self { splitter, stream, raw, position, plain, growing } = self;
        reader.read(raw, |bytes, _| Some(whole_chars(bytes).len()))?;
        let end = if raw.is_last { End::Closed } else { End::Open };
        let settled = stream.feed(splitter, Text::Bytes(raw.utf8()?.as_bytes()), end);
        let Settled { text, start, stripped, spans, end } = settled.map_err(|error| raw.error_at(0, error))?;
        let Text::Bytes(text) = text else { unreachable!("a stream of bytes holds bytes") };

        let Block { bytes, segments, is_last, .. } = block;
        *is_last = raw.is_last;
        bytes.clear();
        segments.clear();
        if let Task::Show { color } = *task {
            write_highlighted(text, &spans, start..end, color, bytes);
            return Ok(());
        }

        *position += char_count(&text[start..stripped]);
        segments.extend(growing.take().map(|token| Segment { chars: token.chars.start..*position, ..token }));
        std::mem::swap(bytes, plain);
        let mut cutter = Cutter { segments, position, start: 0 };
        for_each_part(&spans, stripped..end, |part| {
            let text = &text[part.start..part.end];
            if part.token.is_some() {
                cutter.plain(bytes, End::Closed);
                cutter.push(part.token, 0..0, text);
            } else {
                bytes.extend_from_slice(text);
            }
            Result::<()>::Ok(())
        })?;
        cutter.plain(bytes, if *is_last { End::Closed } else { End::Open });
        plain.extend(bytes.drain(cutter.start..));

        let strips = |token: u32| splitter.tokens()[token as usize].flags.rstrip;
        *growing = segments.pop_if(|last| !*is_last && plain.is_empty() && last.token.is_some_and(strips));
        Ok(())
    }
}

struct Cutter<'a> {
    segments: &'a mut Vec<Segment>,
    position: &'a mut usize,
    /// Where the plain text that has no segment yet starts.
    start: usize,
}

impl Cutter<'_> {
    #[inline]
    fn plain(&mut self, bytes: &[u8], end: End) {
        while bytes.len() - self.start > if end == End::Open { MAX_PLAIN_BYTES } else { 0 } {
            let range = self.start..char_start(bytes, bytes.len().min(self.start + MAX_PLAIN_BYTES));
            self.start = range.end;
            self.push(None, range.clone(), &bytes[range]);
        }
    }

    #[inline]
    fn push(&mut self, token: Option<u32>, bytes: Range<usize>, text: &[u8]) {
        let start = *self.position;
        *self.position += char_count(text);
        self.segments.push(Segment { token, bytes, chars: start..*self.position });
    }
}

/// Writes what [`Segmenter::read`] put in a block.
pub fn write_segments(worker: &mut Worker, block: &Block) -> Result<()> {
    if let Task::Show { .. } = worker.job.task {
        worker.out.extend_from_slice(&block.bytes);
    }
    for Segment { token, bytes, chars } in &block.segments {
        write_segment(worker.job.splitter, *token, &block.bytes[bytes.clone()], chars.clone(), &mut worker.out);
        worker.out.push(b'\n');
    }
    Ok(())
}

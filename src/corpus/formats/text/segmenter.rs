//! Splits a text as it is read. The segments are the same wherever the reads end.

use std::ops::Range;

use super::Lines;
use crate::corpus::Fault;
use crate::corpus::Result;
use crate::corpus::examiner::{Examiner, Place};
use crate::corpus::file::{FileRun, Piece};
use crate::corpus::io::{Block, Output, Reader};
use crate::corpus::operations::{Answer, Product};
use crate::corpus::segment::Segment;
use crate::split::{Settled, Splitter, Stream, for_each_part};
use crate::text::{End, Text, char_count, char_start, whole_chars};

/// A longer plain stretch takes several segments.
const MAX_PLAIN_BYTES: usize = 1 << 20;

/// Processes a file whose tokens only a stream can find. Writing the segments is what runs side by side.
pub fn process(run: &mut FileRun, splitter: &Splitter, mut reader: Reader, output: &mut Output) -> Result<()> {
    let mut segmenter = Segmenter { line: 1, ..Segmenter::default() };
    let write = |_: &mut Examiner, Piece { block, out, own, .. }: &mut Piece<Vec<Cut>>| {
        for Cut { token, bytes, chars } in own {
            let token = token.map(|token| &splitter.tokens()[token as usize]);
            Segment::new(token, &block.bytes[bytes.clone()], chars.clone()).write_json(out);
            out.push(b'\n');
        }
        Ok(())
    };
    run.blocks(output, |examiner, piece| segmenter.read(splitter, &mut reader, examiner, piece), write, |_| b"")
}

/// A segment that waits to be written.
struct Cut {
    token: Option<u32>,
    /// Where its plain text is in the block.
    bytes: Range<usize>,
    chars: Range<usize>,
}

#[derive(Default)]
struct Segmenter {
    stream: Stream<u8>,
    raw: Block,
    /// The line that the undecided text starts in.
    line: u64,
    /// The code points before `plain`.
    position: usize,
    /// Plain text whose stretch may go on.
    plain: Vec<u8>,
    /// A token that may strip more whitespace.
    growing: Option<Cut>,
}

impl Segmenter {
    /// Fills `piece` with the next segments, or with what is displayed for them.
    fn read(
        &mut self,
        splitter: &Splitter,
        reader: &mut Reader,
        examiner: &mut Examiner,
        piece: &mut Piece<Vec<Cut>>,
    ) -> Result<()> {
        let Self { stream, raw, line, position, plain, growing } = self;
        reader.read(raw, |bytes, _| Some(whole_chars(bytes).len()))?;
        let end = if raw.is_last { End::Closed } else { End::Open };
        let settled = stream.feed(splitter, Text::Bytes(raw.text()?.as_bytes()), end);
        let Settled { text, start, stripped, mut spans, end } =
            settled.map_err(|error| Fault::from(error).at(raw.line))?;
        let Text::Bytes(text) = text else { unreachable!("a stream of bytes holds bytes") };
        let (text, stripped) = (&text[start..end], stripped - start);
        spans.iter_mut().for_each(|span| (span.start, span.end) = (span.start - start, span.end - start));

        let mut lines = Lines::new(text, *line);
        examiner.log.note(text, &spans, &mut lines);
        let next_line = if raw.is_last { raw.line + raw.lines } else { lines.position(text.len()).line };
        examiner.log.tally.records = next_line - std::mem::replace(line, next_line);

        let Piece { block: Block { bytes, is_last, .. }, own: segments, out, .. } = piece;
        *is_last = raw.is_last;
        bytes.clear();
        segments.clear();
        if examiner.job.operation.product() == Product::Listing {
            if let Answer::Display(shown) = examiner.job.operation.answer(text, &spans, bytes)? {
                out.extend_from_slice(shown);
            }
            return Ok(());
        }

        *position += char_count(&text[..stripped]);
        segments.extend(growing.take().map(|token| Cut { chars: token.chars.start..*position, ..token }));
        std::mem::swap(bytes, plain);
        let mut cutter = Cutter { segments, position, start: 0 };
        for_each_part(&spans, stripped..text.len(), |part| {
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
    segments: &'a mut Vec<Cut>,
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
        self.segments.push(Cut { token, bytes, chars: start..*self.position });
    }
}

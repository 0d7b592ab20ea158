//! A file that is one text. Its lines count as records.

mod cuts;
mod segmenter;

use cuts::Cuts;

use super::json::starts_with_record;
use crate::corpus::examiner::{Examiner, Place};
use crate::corpus::file::{FileRun, Piece};
use crate::corpus::io::{Input, LineCounter, Output, Reader};
use crate::corpus::operations::{Answer, Search};
use crate::corpus::tally::Position;
use crate::corpus::{Fault, Remedy, Result};
use crate::guard::Occurrences;
use crate::json::unescaped;
use crate::split::{Span, SpanList};

/// How much of a file is looked at to tell whether it holds records.
const SNIFFED_BYTES: usize = 1 << 18;

/// Processes one file.
pub fn process(run: &mut FileRun, input: Input, output: &mut Output) -> Result<()> {
    let mut reader = Reader::new(input, run.job.block_bytes)?;
    // Read as text, the escaped tokens of records would be missed.
    if run.job.format.is_none() && reader.peek(SNIFFED_BYTES, starts_with_record)? {
        return Err(Fault::data("this starts with a JSON record, but its name does not say so")
            .at(1)
            .with(Remedy::Format));
    }
    if run.job.fields.is_named() {
        return Err(Fault::data("this is read as plain text, which has no fields").at(1).with(Remedy::Format));
    }
    match run.job.operation.search() {
        Search::Tokens(splitter) => segmenter::process(run, splitter, reader, output),
        Search::Occurrences(occurrences) => {
            let (product, cuts) = (run.product(), std::sync::OnceLock::new());
            // A small file is one block, and needs no cuts.
            let cut = |bytes: &[u8], seen| cuts.get_or_init(|| Cuts::new(occurrences, product)).last(bytes, seen);
            run.blocks(output, |_, piece| reader.read(&mut piece.block, cut), process_block, |()| b"")
        }
    }
}

/// Takes a whole block as one text.
fn process_block(examiner: &mut Examiner, Piece { block, out, .. }: &mut Piece<()>) -> Result<()> {
    let (text, is_copy) = (block.text()?.as_bytes(), examiner.job.operation.product().is_copy());
    examiner.log.tally.records = block.lines;
    if let (None, Search::Occurrences(occurrences)) = (examiner.job.format, examiner.job.operation.search())
        && let Some(at) = escaped_token(text, occurrences)?
    {
        let cause = "this line is a JSON record with an escaped token, but the file is read as plain text";
        return Err(Fault::data(cause).at(block.line_at(at)).with(Remedy::Format));
    }
    match examiner.examine(text, &mut Lines::new(text, block.line))? {
        Answer::Replace(edited) => crate::stop::append(out, edited),
        Answer::Drop(found) => {
            copy_other_lines(text, found, out);
            // Lines that are now neighbours may hold a token between them.
            while let Answer::Drop(found) = examiner.consult(out)? {
                let mut survivors = Vec::new();
                copy_other_lines(out, found, &mut survivors);
                *out = survivors;
            }
        }
        _ if is_copy => std::mem::swap(out, &mut block.bytes),
        _ => {}
    }
    Ok(())
}

/// The start of a line that looks like a JSON object, and holds more tokens once it is read as one.
///
/// A comment or a cut-off line at the start hides a file of records from [`starts_with_record`].
fn escaped_token(text: &[u8], occurrences: &Occurrences) -> Result<Option<usize>> {
    let (mut written, mut decoded) = (SpanList::new(), SpanList::new());
    for start in memchr::memchr_iter(b'{', text).filter(|&at| at == 0 || text[at - 1] == b'\n') {
        let line = &text[start..memchr::memchr(b'\n', &text[start..]).map_or(text.len(), |len| start + len)];
        if line.starts_with(b"{\"") && line.contains(&b'\\') {
            occurrences.find(line, &mut written)?;
            occurrences.find(&unescaped(line), &mut decoded)?;
            if decoded.len() > written.len() {
                return Ok(Some(start));
            }
        }
    }
    Ok(None)
}

/// Appends the lines of `text` that none of `found` touches.
fn copy_other_lines(text: &[u8], found: &[Span], out: &mut Vec<u8>) {
    let mut next = 0;
    for span in found {
        if span.start >= next
            && let Some(last_break) = memchr::memrchr(b'\n', &text[next..span.start])
        {
            out.extend_from_slice(&text[next..=next + last_break]);
        }
        if span.end > next {
            next = memchr::memchr(b'\n', &text[span.end - 1..]).map_or(text.len(), |at| span.end + at);
        }
    }
    out.extend_from_slice(&text[next..]);
}

/// The place of a text that may span many lines.
struct Lines<'a> {
    counter: LineCounter<'a>,
    first: u64,
}

impl<'a> Lines<'a> {
    fn new(text: &'a [u8], first: u64) -> Self {
        Self { counter: LineCounter::within(text, first), first }
    }
}

impl Place for Lines<'_> {
    #[inline]
    fn position(&mut self, offset: usize) -> Position {
        let line = self.counter.line_at(offset);
        Position { record: line - self.first + 1, line }
    }
}

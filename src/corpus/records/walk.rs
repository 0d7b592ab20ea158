//! One pass over a record: finds its texts, and copies everything around them as it stands.

use std::io::Write;
use std::ops::Range;

use super::fields::{Fields, Node, extended};
use crate::corpus::io::{Block, LineCounter};
use crate::corpus::segment::write_segment;
use crate::corpus::terminal::write_highlighted;
use crate::corpus::worker::Worker;
use crate::corpus::{Report, Task};
use crate::error::Result;
use crate::json::{Scanner, SyntaxError, write_string};
use crate::split::for_each_part;
use crate::text::CharOffsets;

/// How many records of a block show their fields, for the message that none has a wanted one.
const SAMPLED_RECORDS: usize = 16;

/// What is wrong at a byte of the block.
pub struct Fault {
    pub at: usize,
    pub cause: String,
}

impl From<SyntaxError> for Fault {
    fn from(SyntaxError { at, cause }: SyntaxError) -> Self {
        Self { at, cause: format!("broken JSON: {cause}") }
    }
}

pub struct Walk<'a, 'w> {
    worker: &'a mut Worker<'w>,
    root: &'a Node,
    block: &'a Block,
    lines: LineCounter<'a>,
    /// The block up to here is in the output.
    copied: usize,
    decoded: Vec<u8>,
    /// The scrubbed text, or the segments, of the field at hand.
    result: Vec<u8>,
    is_affected: bool,
    sampled: usize,
}

impl<'a, 'w> Walk<'a, 'w> {
    pub fn new(worker: &'a mut Worker<'w>, fields: &'a Fields, block: &'a Block) -> Self {
        let (lines, decoded, result) = (LineCounter::new(block), Vec::new(), Vec::new());
        Self { worker, root: &fields.root, block, lines, copied: 0, decoded, result, is_affected: false, sampled: 0 }
    }

    pub fn record(&mut self, scanner: &mut Scanner) -> Result<(), Fault> {
        if scanner.peek() != Some(b'{') {
            return Err(scanner.error("expected a record, which is an object in { }").into());
        }
        let (start, written) = (scanner.at(), self.worker.out.len());
        if self.is_splitting() {
            self.copied = start;
        }
        self.object(scanner, self.root)?;
        if self.is_splitting() {
            self.copy_until(scanner.at());
            if memchr::memchr2(b'\n', b'\r', &self.block.bytes[start..scanner.at()]).is_some() {
                join_lines(&mut self.worker.out, written);
            }
            self.worker.out.push(b'\n');
        }

        let report = &mut self.worker.report;
        report.records += 1;
        report.affected += u64::from(std::mem::take(&mut self.is_affected));
        if (report.fields_found.count_ones() as usize) < self.worker.job.fields.paths.len()
            && self.sampled < SAMPLED_RECORDS
        {
            self.sampled += 1;
            sample_fields(&mut Scanner::new(&self.block.bytes, start), "", report)?;
        }
        Ok(())
    }

    pub fn copy_until(&mut self, end: usize) {
        self.worker.out.extend_from_slice(&self.block.bytes[self.copied..end]);
        self.copied = end;
    }

    /// Keeps `range` out of a scrubbed file.
    pub fn leave_out(&mut self, range: Range<usize>) {
        if let Task::Scrub { .. } = self.worker.job.task {
            self.copy_until(range.start);
            self.copied = range.end;
        }
    }

    fn is_splitting(&self) -> bool {
        matches!(self.worker.job.task, Task::Split)
    }

    fn object(&mut self, scanner: &mut Scanner, node: &Node) -> Result<(), Fault> {
        let (mut has_segments, mut gains_segments) = (false, false);
        scanner.members(|scanner, key| {
            has_segments |= key == b"segments";
            let child = node.members.iter().find(|(name, _)| name.as_bytes() == key);
            match child {
                Some((_, child)) if self.is_splitting() && child.holds_texts() => {
                    has_segments |= std::mem::replace(&mut gains_segments, true);
                    self.add_segments(scanner, child)?;
                }
                Some((_, child)) => self.value(scanner, child, None)?,
                None => scanner.skip_value()?,
            }
            if has_segments && gains_segments {
                let cause = "the name \"segments\" is taken, by the record itself or for another --field beside this";
                return Err(Fault { at: scanner.at(), cause: cause.into() });
            }
            Ok(())
        })
    }

    fn add_segments(&mut self, scanner: &mut Scanner, node: &Node) -> Result<(), Fault> {
        let mut segments = std::mem::take(&mut self.result);
        segments.clear();
        self.value(scanner, node, Some(&mut segments))?;
        self.copy_until(scanner.at());
        self.worker.out.extend_from_slice(br#","segments":"#);
        self.worker.out.extend_from_slice(&segments);
        self.result = segments;
        Ok(())
    }

    /// Reads a value on the way to a field. `segments` gets a value of the same shape, with a list for each text.
    fn value(&mut self, scanner: &mut Scanner, node: &Node, mut segments: Option<&mut Vec<u8>>) -> Result<(), Fault> {
        let first = scanner.peek();
        let start = scanner.at();
        match (first, &node.elements) {
            (Some(b'"'), _) if node.bit != 0 => {
                let mut decoded = std::mem::take(&mut self.decoded);
                let text = scanner.string(&mut decoded)?;
                let done = self.text(text, start..scanner.at(), segments);
                done.map_err(|error| Fault { at: start, cause: error.to_string() })?;
                self.decoded = decoded;
            }
            (Some(b'['), Some(elements)) => {
                mirror(&mut segments, "[");
                let mut separator = "";
                scanner.elements(|scanner| {
                    mirror(&mut segments, std::mem::replace(&mut separator, ","));
                    self.value(scanner, elements, segments.as_deref_mut())
                })?;
                mirror(&mut segments, "]");
                return Ok(());
            }
            (Some(b'{'), _) if !node.members.is_empty() => {
                mirror(&mut segments, "null");
                return self.object(scanner, node);
            }
            _ => {
                scanner.skip_value()?;
                if first != Some(b'n') {
                    return Err(Fault { at: start, cause: mismatch(node, first) });
                }
                mirror(&mut segments, "null");
            }
        }
        self.worker.report.fields_found |= node.bit;
        Ok(())
    }

    /// Does the task on one text, which the block holds at `raw`.
    fn text(&mut self, text: &[u8], raw: Range<usize>, segments: Option<&mut Vec<u8>>) -> Result<()> {
        let Worker { job, scrubber, spans, report, out } = self.worker;
        spans.clear();
        match (job.task, segments) {
            (Task::Scan, _) => {
                job.occurrences.find(text, spans)?;
                self.is_affected |= !spans.is_empty();
                for span in spans.iter() {
                    let position = self.block.offset + (raw.start + span.start) as u64;
                    report.add(text, span, position, || self.lines.line_at(raw.start));
                }
            }
            (Task::Scrub { .. }, _) => {
                self.result.clear();
                job.occurrences.find(text, spans)?;
                if !spans.is_empty() {
                    scrubber.rewrite(text, spans, &mut self.result)?;
                    self.is_affected = true;
                    self.leave_out(raw);
                    write_string(&self.result, &mut self.worker.out);
                }
            }
            (&Task::Show { color }, _) => {
                job.splitter.split(text, spans)?;
                write!(out, "\x1b[2m{}:\x1b[0m ", self.lines.line_at(raw.start)).expect("a Vec takes any write");
                write_highlighted(text, spans, 0..text.len(), color, out);
                out.push(b'\n');
            }
            (Task::Split, None) => unreachable!("every text lies under a field that gains segments"),
            (Task::Split, Some(segments)) => {
                job.splitter.split(text, spans)?;
                let mut offsets = CharOffsets::new(text);
                let mut start = 0;
                segments.push(b'[');
                for_each_part(spans.iter(), 0..text.len(), |part| {
                    segments.extend((part.start > 0).then_some(b','));
                    let end = offsets.at(part.end);
                    write_segment(job.splitter, part.token, &text[part.start..part.end], start..end, segments);
                    start = end;
                    Result::<()>::Ok(())
                })?;
                segments.push(b']');
            }
        }
        Ok(())
    }
}

#[inline]
fn mirror(segments: &mut Option<&mut Vec<u8>>, json: &str) {
    if let Some(segments) = segments {
        segments.extend_from_slice(json.as_bytes());
    }
}

/// Skipping a value of another kind could miss tokens, so it is an error.
#[cold]
fn mismatch(Node { path, bit, elements, .. }: &Node, first: Option<u8>) -> String {
    let found = match first {
        Some(b'"') => format!("text. Add --field '{path}'"),
        Some(b'[') => format!("a list. Reach into it, as in --field '{path}[]' or '{path}[].text'"),
        Some(b'{') => format!("an object. Reach into it, as in --field '{path}.text'"),
        Some(b't' | b'f') => "true or false".into(),
        _ => "a number".into(),
    };
    let expected = match (bit, elements) {
        (1.., _) => "text",
        (_, Some(_)) => "a list",
        _ => "an object",
    };
    format!("the field {path} should be {expected}, but here it is {found}")
}

/// Puts the JSON in `out[start..]` on one line. Its strings hold no raw line breaks.
fn join_lines(out: &mut Vec<u8>, start: usize) {
    let json = out.split_off(start);
    let mut line_start = 0;
    for end in memchr::memchr2_iter(b'\n', b'\r', &json).chain([json.len()]) {
        out.extend_from_slice(json[line_start..end].trim_ascii_start());
        line_start = end + 1;
    }
}

fn sample_fields(scanner: &mut Scanner, path: &str, report: &mut Report) -> Result<(), SyntaxError> {
    let is_wanted = report.wants_fields() && path.len() < 200;
    match scanner.peek() {
        Some(b'{') if is_wanted => scanner.members(|scanner, key| {
            sample_fields(scanner, &extended(path, Some(&String::from_utf8_lossy(key))), report)
        }),
        Some(b'[') if is_wanted => scanner.elements(|scanner| sample_fields(scanner, &extended(path, None), report)),
        _ => {
            report.fields_seen.extend(is_wanted.then(|| path.into()));
            scanner.skip_value()
        }
    }
}

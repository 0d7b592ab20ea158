//! A source as a series of blocks, each of which can be processed alone.

use std::io::Read;

use super::Input;
use super::decode::{Stream, decoded, unpacked};
use crate::corpus::{Fault, Remedy, Result};

/// With its output, a block stays in the second-level cache.
pub const BLOCK_BYTES: usize = 1 << 18;
/// The longest character, which a decoder must have room for.
const CHAR_BYTES: usize = 4;
const MAX_RECORD: usize = 1 << 30;

/// Some bytes of a file, as UTF-8.
#[derive(Default)]
pub struct Block {
    /// The text. It is not checked yet.
    pub bytes: Vec<u8>,
    /// The line that it starts in, from 1.
    pub line: u64,
    /// How many lines end in it. The file's last needs no line break.
    pub lines: u64,
    /// Whether the file ends with it.
    pub is_last: bool,
}

impl Block {
    /// The line of a byte.
    pub fn line_at(&self, at: usize) -> u64 {
        LineCounter::new(self).line_at(at)
    }

    /// Fails unless the block is text.
    pub fn text(&self) -> Result<&str> {
        check_text(&self.bytes).map_err(|(at, fault)| fault.at(self.line_at(at)))
    }
}

/// `bytes` as text, or the place where they are none.
#[inline]
pub fn check_text(bytes: &[u8]) -> Result<&str, (usize, Fault)> {
    let fault = |at, cause| (at, Fault::data(cause).with(Remedy::Format));
    // UTF-16 and tar can pass for UTF-8, and would hide their tokens or be damaged.
    if let Some(at) = memchr::memchr(0, bytes) {
        return Err(fault(
            at,
            "NUL bytes are no text. This is Parquet, another binary file, or UTF-16 with no byte order mark",
        ));
    }
    // The first check is quicker, and the second knows the place.
    simdutf8::basic::from_utf8(bytes).or_else(|_| simdutf8::compat::from_utf8(bytes)).map_err(|error| {
        fault(error.valid_up_to(), "this is not valid UTF-8. It is binary, or text in another encoding")
    })
}

/// The lines of rising positions in a block.
pub struct LineCounter<'a> {
    bytes: &'a [u8],
    at: usize,
    line: u64,
}

impl<'a> LineCounter<'a> {
    /// Starts at the block's first byte.
    pub fn new(block: &'a Block) -> Self {
        Self::within(&block.bytes, block.line)
    }

    /// For any bytes that start in this line.
    pub fn within(bytes: &'a [u8], line: u64) -> Self {
        Self { bytes, at: 0, line }
    }

    /// The line of a byte that is not before the last one asked for.
    #[inline]
    pub fn line_at(&mut self, at: usize) -> u64 {
        self.line += line_breaks(&self.bytes[self.at..at]);
        self.at = at;
        self.line
    }
}

/// Cuts a text into blocks.
pub struct Reader {
    source: Stream,
    /// Whether the source is a pipe or a terminal, whose text should not wait for a full block.
    is_live: bool,
    /// Whether the file started with a byte order mark.
    pub has_mark: bool,
    is_drained: bool,
    /// How much the next read asks for.
    step: usize,
    block_bytes: usize,
    /// Read, but after the last cut.
    rest: Vec<u8>,
    /// Whether `rest` may hold a cut that was not looked for.
    is_rest_new: bool,
    line: u64,
    is_within_line: bool,
}

impl Reader {
    /// Unpacks and decodes `input`, for blocks of about `block_bytes`.
    pub fn new(input: Input, block_bytes: usize) -> Result<Self> {
        // Clearing a whole block would take longer than reading a small file.
        let step = input.size().map_or(block_bytes, |size| (size + 1).min(block_bytes as u64) as usize);
        let is_live = input.is_live();
        let (source, has_mark) =
            unpacked(Vec::new(), input).and_then(decoded).map_err(|error| Fault::from(error).at(1))?;
        let (is_drained, is_rest_new, is_within_line) = (false, false, false);
        Ok(Self {
            source,
            is_live,
            has_mark,
            is_drained,
            step,
            block_bytes,
            rest: Vec::new(),
            is_rest_new,
            line: 1,
            is_within_line,
        })
    }

    /// Reads until `decide` knows enough of the start. It must, once it is told that it will see no more: at the end
    /// of the file, or past `limit` bytes.
    pub fn peek<T>(&mut self, limit: usize, decide: impl Fn(&[u8], bool) -> Option<T>) -> Result<T> {
        let mut head = std::mem::take(&mut self.rest);
        loop {
            if let Some(decision) = decide(&head, self.is_drained || head.len() >= limit) {
                (self.rest, self.is_rest_new) = (head, true);
                return Ok(decision);
            }
            self.fill(&mut head)?;
        }
    }

    /// Reads the next block. `cut` gets the bytes so far and how many of them it has seen, and finds the block's end.
    pub fn read(&mut self, block: &mut Block, mut cut: impl FnMut(&[u8], usize) -> Option<usize>) -> Result<()> {
        let bytes = &mut block.bytes;
        bytes.clear();
        // Else every thread would keep the memory of the largest record that it met.
        bytes.shrink_to(4 * BLOCK_BYTES);
        if bytes.capacity() == 0 {
            std::mem::swap(bytes, &mut self.rest);
        }
        bytes.append(&mut self.rest);
        let mut seen = 0;
        let end = loop {
            // What `peek` left may be a block already, and a live source may send no more for now.
            if !std::mem::take(&mut self.is_rest_new) || bytes.is_empty() {
                self.fill(bytes)?;
            }
            if self.is_drained {
                break bytes.len();
            }
            if let Some(end) = cut(bytes, seen).filter(|&end| end > 0) {
                break end;
            }
            if bytes.len() > MAX_RECORD {
                return Err(Fault::data("this record or line is past the limit of 1 GiB").at(self.line));
            }
            seen = bytes.len();
        };
        self.rest.extend(bytes.drain(end..));
        let breaks = line_breaks(bytes);
        self.is_within_line = bytes.last().map_or(self.is_within_line, |&last| last != b'\n');
        (block.line, block.is_last) = (self.line, self.is_drained);
        block.lines = breaks + u64::from(self.is_drained && self.is_within_line);
        self.line += breaks;
        Ok(())
    }

    /// Takes back the end of the block that was read last.
    pub fn unread(&mut self, bytes: &[u8]) {
        self.line -= line_breaks(bytes);
        self.rest.splice(..0, bytes.iter().copied());
        self.is_rest_new = true;
    }

    fn fill(&mut self, bytes: &mut Vec<u8>) -> Result<()> {
        let (mut filled, step) = (bytes.len(), std::mem::replace(&mut self.step, self.block_bytes) + CHAR_BYTES - 1);
        if self.is_drained {
            return Ok(());
        }
        if bytes.capacity() < filled + step {
            // Doubles as usual, but not far past the limit, and running out of memory is an error and no abort.
            let growth = filled.min(MAX_RECORD.saturating_sub(filled)) + step;
            bytes
                .try_reserve_exact(growth)
                .map_err(|_| Fault::data("this record does not fit in memory").at(self.line))?;
        }
        bytes.resize(filled + step, 0);
        while !self.is_drained && filled + CHAR_BYTES <= bytes.len() {
            match self.source.read(&mut bytes[filled..]) {
                Ok(0) => self.is_drained = true,
                Ok(count) => filled += count,
                Err(error) => return Err(Fault::from(error).at(self.line + line_breaks(&bytes[..filled]))),
            }
            if self.is_live {
                break;
            }
        }
        bytes.truncate(filled);
        Ok(())
    }
}

#[inline]
fn line_breaks(bytes: &[u8]) -> u64 {
    bytecount::count(bytes, b'\n') as u64
}

//! A source as a series of blocks, each of which can be processed alone.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::source::decoded;
use crate::corpus::text::Segment;
use crate::corpus::{CorpusError, Result};

/// With its output, a block stays in the second-level cache.
const BLOCK: usize = 1 << 18;
const MAX_RECORD: usize = 1 << 30;

#[derive(Default)]
pub struct Block {
    pub bytes: Vec<u8>,
    /// The line that it starts in, from 1.
    pub line: u64,
    /// The bytes before it.
    pub offset: u64,
    pub is_last: bool,
    /// For JSON: whether it starts after an element of an array.
    pub is_in_array: bool,
    /// For text that was split as it was read.
    pub segments: Vec<Segment>,
}

impl Block {
    pub fn error_at(&self, at: usize, cause: impl ToString) -> CorpusError {
        CorpusError::at(LineCounter::new(self).line_at(at), cause)
    }

    pub fn utf8(&self) -> Result<&str> {
        const CAUSE: &str =
            "this is not valid UTF-8. It is binary, or text in another encoding. For Parquet, pass --format parquet";
        // Nearly all that starts with a zero byte is binary, or UTF-16 that would pass for UTF-8 and hide its tokens.
        if self.offset == 0 && self.bytes.iter().take(2).any(|&byte| byte == 0) {
            return Err(self.error_at(0, CAUSE));
        }
        simdutf8::compat::from_utf8(&self.bytes).map_err(|error| self.error_at(error.valid_up_to(), CAUSE))
    }
}

/// The lines of rising positions in a block.
pub struct LineCounter<'a> {
    bytes: &'a [u8],
    at: usize,
    line: u64,
}

impl<'a> LineCounter<'a> {
    pub fn new(block: &'a Block) -> Self {
        Self { bytes: &block.bytes, at: 0, line: block.line }
    }

    #[inline]
    pub fn line_at(&mut self, at: usize) -> u64 {
        self.line += line_breaks(&self.bytes[self.at..at]);
        self.at = at;
        self.line
    }
}

pub struct Reader {
    source: Box<dyn Read + Send>,
    /// Whether the source is a pipe or a terminal, whose text should not wait for a full block.
    is_live: bool,
    is_drained: bool,
    /// Read, but after the last cut.
    rest: Vec<u8>,
    line: u64,
    offset: u64,
    is_within_line: bool,
}

impl Reader {
    /// `progress` counts the bytes that are taken from `raw`.
    pub fn new(raw: impl Read + Send + 'static, is_live: bool, progress: Arc<AtomicU64>) -> io::Result<Self> {
        let source = decoded(raw, progress)?;
        Ok(Self { source, is_live, is_drained: false, rest: Vec::new(), line: 1, offset: 0, is_within_line: false })
    }

    pub fn open(path: &Path, progress: Arc<AtomicU64>) -> io::Result<Self> {
        let file = File::open(path)?;
        let is_live = !file.metadata()?.is_file();
        Self::new(file, is_live, progress)
    }

    /// The lines that were read.
    pub fn lines(&self) -> u64 {
        self.line - 1 + u64::from(self.is_within_line)
    }

    /// Reads until `decide` knows enough of the start. It must, once it is told that it will see no more.
    pub fn peek<T>(&mut self, decide: impl Fn(&[u8], bool) -> Option<T>) -> Result<T> {
        let mut head = std::mem::take(&mut self.rest);
        loop {
            if let Some(decision) = decide(&head, self.is_drained || head.len() >= BLOCK) {
                self.rest = head;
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
        bytes.shrink_to(4 * BLOCK);
        bytes.append(&mut self.rest);
        let mut seen = 0;
        let end = loop {
            // What `peek` left may be a block already, and a live source may send no more for now.
            if self.offset > 0 || seen > 0 || bytes.is_empty() {
                self.fill(bytes)?;
            }
            if self.is_drained {
                break bytes.len();
            }
            if let Some(end) = cut(bytes, seen).filter(|&end| end > 0) {
                break end;
            }
            if bytes.len() > MAX_RECORD {
                return Err(CorpusError::at(self.line, "this record or line is past the limit of 1 GiB"));
            }
            seen = bytes.len();
        };
        self.rest.extend(bytes.drain(end..));
        (block.line, block.offset, block.is_last) = (self.line, self.offset, self.is_drained);
        self.line += line_breaks(bytes);
        self.offset += end as u64;
        self.is_within_line = bytes.last().map_or(self.is_within_line, |&last| last != b'\n');
        Ok(())
    }

    fn fill(&mut self, bytes: &mut Vec<u8>) -> Result<()> {
        let mut filled = bytes.len();
        if bytes.capacity() < filled + BLOCK {
            // Doubles as usual, but not far past the limit, and running out of memory is an error and no abort.
            let growth = filled.min(MAX_RECORD.saturating_sub(filled)) + BLOCK;
            bytes
                .try_reserve_exact(growth)
                .map_err(|_| CorpusError::at(self.line, "this record does not fit in memory"))?;
        }
        bytes.resize(filled + BLOCK, 0);
        while !self.is_drained && filled < bytes.len() {
            match self.source.read(&mut bytes[filled..]) {
                Ok(0) => self.is_drained = true,
                Ok(count) => filled += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) => return Err(CorpusError::at(self.line + line_breaks(&bytes[..filled]), describe(&error))),
            }
            if self.is_live {
                break;
            }
        }
        bytes.truncate(filled);
        Ok(())
    }
}

fn describe(error: &io::Error) -> String {
    match error.raw_os_error() {
        Some(_) => format!("cannot read on: {error}"),
        None => format!("the archive is cut off or damaged: {error}"),
    }
}

#[inline]
fn line_breaks(bytes: &[u8]) -> u64 {
    bytecount::count(bytes, b'\n') as u64
}

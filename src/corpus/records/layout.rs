//! How a file lays out its records, and where one ends when that is not at a line break.

use crate::corpus::Result;
use crate::corpus::io::{Block, Reader};
use crate::json::Scanner;

/// The longest escape, which a cut-off head would seem to break.
const ESCAPE_BYTES: usize = 12;

/// Whether a text starts with a JSON object, bare or in an array. `None` if more must be read to tell.
pub fn starts_with_record(head: &[u8], is_whole: bool) -> Option<bool> {
    let mut scanner = Scanner::new(head, 0);
    scanner.take(b'[');
    if scanner.peek().is_some_and(|byte| byte != b'{') {
        return Some(false);
    }
    let mut has_key = false;
    let read = scanner.members(|scanner, _| {
        has_key = true;
        scanner.skip_value()
    });
    match read {
        Ok(()) => Some(has_key),
        Err(error) if error.at + ESCAPE_BYTES < head.len() => Some(false),
        Err(error) => is_whole.then_some(has_key && (error.at == head.len() || head.len() > 1 << 16)),
    }
}

/// Follows brackets and strings through records that may span lines. It checks nothing.
#[derive(Clone, Copy, Default)]
pub struct Nesting {
    /// Whether the value at the top is an array, whose elements are the records.
    is_in_array: bool,
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl Nesting {
    /// What it takes to cut a file that starts like this: nothing, if it has a record on each line.
    pub fn of(head: &[u8], is_whole: bool, may_be_indented: bool) -> Option<Option<Self>> {
        let spans_lines = match head.trim_ascii_start() {
            [b'[', ..] => true,
            [b'{', b'\r' | b'\n', ..] => may_be_indented,
            [] | [b'{'] if !is_whole => return None,
            _ => false,
        };
        Some(spans_lines.then(Self::default))
    }

    pub fn read(&mut self, reader: &mut Reader, block: &mut Block) -> Result<()> {
        block.is_in_array = self.is_in_array;
        let mut state = *self;
        reader.read(block, |bytes, seen| {
            let (end, after) = state.last_end(bytes, seen)?;
            *self = after;
            Some(end)
        })
    }

    /// Goes through `bytes[at..]`. Returns the end of the last record there, and the state at that place.
    fn last_end(&mut self, bytes: &[u8], mut at: usize) -> Option<(usize, Self)> {
        let mut last = None;
        while at < bytes.len() {
            if self.is_in_string && !self.is_escaped {
                let Some(run) = memchr::memchr3(b'"', b'\\', b'\n', &bytes[at..]) else { break };
                at += run;
            }
            let byte = bytes[at];
            at += 1;
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' => self.is_escaped = self.is_in_string,
                b'"' => self.is_in_string = !self.is_in_string,
                // The parser will refuse this, and nothing after it can be followed.
                b'\n' if self.is_in_string => return Some((at, *self)),
                b'[' | b'{' => {
                    self.is_in_array |= self.depth == 0 && byte == b'[';
                    self.depth += 1;
                }
                b']' | b'}' => {
                    self.depth = self.depth.saturating_sub(1);
                    self.is_in_array &= self.depth > 0;
                    if self.depth == usize::from(self.is_in_array) {
                        last = Some((at, *self));
                    }
                }
                _ => {}
            }
        }
        last
    }
}

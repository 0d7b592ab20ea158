//! How a file lays out its records, and where one ends when that is not at a line break.

use crate::corpus::Result;
use crate::corpus::io::{Block, Reader};
use crate::json::Scanner;

/// The longest escape, which a cut-off head would seem to break.
const ESCAPE_BYTES: usize = 12;
/// A text that is JSON for this long before it breaks is taken for records.
const CONVINCING_BYTES: usize = 1 << 16;

/// Whether a text starts with JSON that holds strings. `None` if more must be read to tell.
pub fn starts_with_record(head: &[u8], is_whole: bool) -> Option<bool> {
    let mut scanner = Scanner::new(head, 0);
    // Values with no strings, such as `{}`, say nothing about those after them.
    while let Some(first) = scanner.peek() {
        if !matches!(first, b'{' | b'[' | b'"')
            && !b"null".starts_with(&head[scanner.at()..head.len().min(scanner.at() + 4)])
        {
            return Some(false);
        }
        let start = scanner.at();
        let read = scanner.skip_value();
        let value = &head[start..scanner.at()];
        // Prose may start with a quotation, but has no escapes in it.
        let has_strings = value.contains(if first == b'"' { &b'\\' } else { &b'"' });
        match read {
            Ok(()) if has_strings => return Some(true),
            Ok(()) => {}
            Err(error) if error.at + ESCAPE_BYTES < head.len() => {
                return Some(has_strings && value.len() > CONVINCING_BYTES);
            }
            Err(error) => {
                return is_whole.then_some(has_strings && (error.at == head.len() || value.len() > CONVINCING_BYTES));
            }
        }
    }
    is_whole.then_some(false)
}

/// Whether a file that starts like this has a record on each line. `None` if more must be read to tell.
///
/// Lines that are lists are records only if `may_be_lists`, and if there are several: one alone is an array of them.
pub fn has_lines(head: &[u8], is_whole: bool, is_named_lines: bool, may_be_lists: bool) -> Option<bool> {
    let head = head.trim_ascii_start();
    let is_list = head.first() == Some(&b'[');
    if !head.is_empty() && ((is_named_lines && !is_list) || (is_list && !may_be_lists)) {
        return Some(!is_list);
    }
    let Some(end) = memchr::memchr(b'\n', head) else { return is_whole.then_some(false) };
    let mut scanner = Scanner::new(&head[..end], 0);
    if scanner.skip_value().and_then(|()| scanner.finish()).is_err() {
        return Some(false);
    }
    if is_list && head[end..].trim_ascii().is_empty() { is_whole.then_some(false) } else { Some(true) }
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
    /// Whether the next block starts after an element of an array.
    pub fn is_in_array(&self) -> bool {
        self.is_in_array
    }

    /// Reads a block that ends with a record.
    pub fn read(&mut self, reader: &mut Reader, block: &mut Block) -> Result<()> {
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
                b'"' => {
                    self.is_in_string = !self.is_in_string;
                    if !self.is_in_string && self.depth == usize::from(self.is_in_array) {
                        last = Some((at, *self));
                    }
                }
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

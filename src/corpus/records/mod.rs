//! A file of JSON records: one on each line, or the elements of an array.

mod fields;
mod layout;
mod walk;

pub use fields::Fields;
pub use layout::{Nesting, starts_with_record};

use super::io::Block;
use super::worker::Worker;
use super::{Result, Task};
use crate::json::Scanner;
use walk::{Fault, Walk};

const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

pub struct Records<'a> {
    pub fields: &'a Fields,
    pub is_lines: bool,
}

impl Records<'_> {
    pub fn process(&self, worker: &mut Worker, block: &Block) -> Result<()> {
        block.utf8()?;
        let is_scrub = matches!(worker.job.task, Task::Scrub { .. });
        let mut walk = Walk::new(worker, self.fields, block);
        let walked = if self.is_lines { lines(&mut walk, &block.bytes) } else { values(&mut walk, block) };
        walked.map_err(|Fault { at, cause }| block.error_at(at, cause))?;
        if is_scrub {
            walk.copy_until(block.bytes.len());
            // So that the outputs of JSON Lines can be joined.
            if self.is_lines && block.bytes.last().is_some_and(|&last| last != b'\n') {
                worker.out.push(b'\n');
            }
        }
        Ok(())
    }
}

fn lines(walk: &mut Walk, bytes: &[u8]) -> Result<(), Fault> {
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]) {
        // Files that were joined keep their marks.
        if bytes[start..].starts_with(BYTE_ORDER_MARK) {
            walk.leave_out(start..start + BYTE_ORDER_MARK.len());
            start += BYTE_ORDER_MARK.len();
        }
        let mut scanner = Scanner::new(&bytes[..end], start);
        if scanner.peek().is_some() {
            walk.record(&mut scanner)?;
        }
        if scanner.peek().is_some() {
            return Err(scanner.error("more follows the record on its line").into());
        }
        start = end + 1;
    }
    Ok(())
}

fn values(walk: &mut Walk, block: &Block) -> Result<(), Fault> {
    let mut scanner = Scanner::new(&block.bytes, 0);
    let mut is_in_array = block.is_in_array;
    while scanner.peek().is_some() || (is_in_array && block.is_last) {
        if is_in_array || scanner.peek() == Some(b'[') {
            let follows_element = std::mem::replace(&mut is_in_array, true);
            if !follows_element {
                scanner.take(b'[');
            }
            if scanner.take(b']') {
                is_in_array = false;
                continue;
            }
            if follows_element && !scanner.take(b',') {
                return Err(scanner.error("expected ',' or ']'").into());
            }
        }
        walk.record(&mut scanner)?;
    }
    Ok(())
}

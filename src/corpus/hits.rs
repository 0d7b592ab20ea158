//! A line of JSON for each occurrence.

use core::fmt::NumBuffer;
use std::ops::Range;

use super::tally::Position;
use crate::json::write_string;
use crate::token::Token;

/// The occurrences of a block, until it is known how many records came before it.
#[derive(Default)]
pub struct Hits {
    hits: Vec<(Position, u32, Range<usize>)>,
    /// Each hit's field is a range in here, as JSON.
    fields: Vec<u8>,
    field_start: usize,
}

impl Hits {
    /// Sets the field of the hits that follow. An empty path is no field.
    pub fn start_text(&mut self, path: &str) {
        self.field_start = self.fields.len();
        if path.is_empty() { self.fields.extend(b"null") } else { write_string(path.as_bytes(), &mut self.fields) }
    }

    /// Adds an occurrence in the current text.
    #[inline]
    pub fn add(&mut self, position: Position, token: u32) {
        crate::stop::reserved(self.hits.try_reserve(1));
        self.hits.push((position, token, self.field_start..self.fields.len()));
    }

    /// How many wait to be written.
    pub fn len(&self) -> usize {
        self.hits.len()
    }

    /// Calls `write` with each one's line, and forgets them.
    pub fn drain<E>(
        &mut self,
        file: &[u8],
        earlier_records: u64,
        tokens: &[Token],
        mut write: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        if self.hits.is_empty() {
            return Ok(());
        }
        let (mut line, mut digits) = (br#"{"file":"#.to_vec(), NumBuffer::new());
        write_string(file, &mut line);
        let shared = line.len();
        for (position, token, field) in self.hits.drain(..) {
            line.truncate(shared);
            line.extend(br#","record":"#);
            let record = if position.record == 0 { 0 } else { earlier_records + position.record };
            line.extend(record.format_into(&mut digits).as_bytes());
            line.extend(br#","line":"#);
            line.extend(position.line.format_into(&mut digits).as_bytes());
            line.extend(br#","field":"#);
            line.extend(&self.fields[field]);
            line.extend(br#","token":"#);
            write_string(tokens[token as usize].content.as_bytes(), &mut line);
            line.extend(b"}\n");
            write(&line)?;
        }
        self.fields.clear();
        Ok(())
    }
}

//! Where the rows and the cells of a CSV file lie.
//!
//! The `csv` crate steps through every byte, and does not say where a cell was written. This jumps from quote to quote
//! instead, by the same lenient rules, so that the crate decodes only the cells that matter.

use std::ops::Range;

/// The delimiters that a header is tried with. Of two that are as frequent, the earlier wins.
const DELIMITERS: [u8; 3] = *b",;\t";

/// One row, or one blank line.
pub struct Row {
    /// Where it is, with its line ending.
    pub place: Range<usize>,
    /// 0 for a blank line.
    pub cells: usize,
    /// Whether text follows a closing quote, so that a cell reads other than it is written.
    pub is_irregular: bool,
    /// Whether a quote is never closed as it should be. The row is then its first line alone.
    pub is_unclosed: bool,
}

/// The row at `start`. `visit` gets the place of each cell. `None` unless `bytes` holds all of it, and shows so.
#[inline]
pub fn row_at(
    bytes: &[u8],
    start: usize,
    delimiter: u8,
    is_whole: bool,
    mut visit: impl FnMut(Range<usize>),
) -> Option<Row> {
    let mut row = Row { place: start..start, cells: 0, is_irregular: false, is_unclosed: false };
    let mut at = start;
    loop {
        let cell = at;
        if bytes.get(at) == Some(&b'"') {
            let closed = after_closing_quote(bytes, at + 1).filter(|&end| is_whole || end < bytes.len());
            let is_irregular =
                closed.and_then(|end| bytes.get(end)).is_some_and(|next| ![delimiter, b'\n', b'\r'].contains(next));
            match closed {
                None if !is_whole => return None,
                // A line that was cut off within quotes would swallow the next.
                Some(end) if !is_irregular || !bytes[at..end].contains(&b'\n') => at = end,
                _ => {
                    let end = memchr::memchr(b'\n', &bytes[start..]).map_or(bytes.len(), |at| start + at + 1);
                    return Some(Row { place: start..end, cells: 1, is_unclosed: true, ..row });
                }
            }
            row.is_irregular |= is_irregular;
        }
        if bytes.get(at).is_none_or(|next| ![delimiter, b'\n'].contains(next)) {
            at = memchr::memchr3(delimiter, b'\n', b'\r', &bytes[at..])
                .map(|len| at + len)
                .or(is_whole.then_some(bytes.len()))?;
        }
        let ending = match bytes[at..] {
            [next, ..] if next == delimiter => None,
            [b'\r'] if !is_whole => return None,
            [b'\r', b'\n', ..] => Some(2),
            ref rest => Some(rest.len().min(1)),
        };
        if at > start || ending.is_none() {
            row.cells += 1;
            visit(cell..at);
        }
        if let Some(len) = ending {
            return Some(Row { place: start..at + len, ..row });
        }
        at += 1;
    }
}

/// Within quotes, two quotes stand for one.
#[inline(always)]
fn after_closing_quote(bytes: &[u8], from: usize) -> Option<usize> {
    let mut quotes = memchr::memchr_iter(b'"', &bytes[from..]).map(|at| from + at + 1);
    loop {
        let after = quotes.next()?;
        if bytes.get(after) != Some(&b'"') {
            return Some(after);
        }
        quotes.next();
    }
}

/// The delimiter that gives the row at `start` the most cells. `None` if more must be read to tell.
pub fn delimiter_of(head: &[u8], start: usize, is_whole: bool) -> Option<u8> {
    let mut best = ((false, 0), DELIMITERS[0]);
    for delimiter in DELIMITERS {
        let row = row_at(head, start, delimiter, is_whole, drop)?;
        // Text after a closing quote speaks against a delimiter, but not for one that the row does not hold.
        let merit = (row.cells > 1 && !row.is_irregular, row.cells);
        if merit > best.0 {
            best = (merit, delimiter);
        }
    }
    Some(best.1)
}

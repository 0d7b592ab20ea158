//! Many texts that lie end to end, split in one search.

use super::pass::{SINGLE_WORD, SKIP};
use super::{SpanColumns, Splitter};
use crate::error::Result;

/// The spans of some rows, each with positions from the start of its own row.
#[derive(Default)]
pub struct RowSpans {
    pub columns: SpanColumns,
    /// For each row, the length of the columns after it.
    pub totals: Vec<usize>,
}

impl RowSpans {
    /// Appends the rows of `text`, which end at `ends`. `measure` turns a byte of `text` into the wanted unit.
    #[inline(always)]
    pub fn add(
        &mut self,
        splitter: &Splitter,
        text: &[u8],
        ends: &[usize],
        measure: impl Fn(i64) -> i64,
    ) -> Result<()> {
        let (spans, rows) = (self.columns.starts.len(), self.totals.len());
        // Unless a match can be skipped, a row can change its neighbour only through a span that covers both.
        let mut is_joined = !splitter.uses(SKIP | SINGLE_WORD) && !splitter.normalizes();
        loop {
            if is_joined {
                splitter.split(text, &mut self.columns)?;
            } else {
                self.split_apart(splitter, text, ends)?;
            }
            if self.share_out(spans, ends, &measure) {
                return Ok(());
            }
            self.columns.truncate(spans);
            self.totals.truncate(rows);
            is_joined = false;
        }
    }

    /// For each row, its range in the columns.
    pub fn rows(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        self.totals.iter().scan(0, |start, &end| Some(std::mem::replace(start, end)..end))
    }

    fn split_apart(&mut self, splitter: &Splitter, text: &[u8], ends: &[usize]) -> Result<()> {
        let mut start = 0;
        for &end in ends {
            let known = self.columns.starts.len();
            splitter.split(&text[start..end], &mut self.columns)?;
            self.columns.shift(known, start);
            start = end;
        }
        Ok(())
    }

    /// Gives the spans from `next` on to their rows. False if one covers two rows.
    #[inline(always)]
    fn share_out(&mut self, mut next: usize, row_ends: &[usize], measure: &impl Fn(i64) -> i64) -> bool {
        let starts = &mut self.columns.starts[..];
        let ends = &mut self.columns.ends[..starts.len()];
        let known = self.totals.len();
        self.totals.resize(known + row_ends.len(), 0);
        let mut origin = 0;
        for (total, &row_end) in self.totals[known..].iter_mut().zip(row_ends) {
            while next < starts.len() && starts[next] < row_end as i64 {
                if ends[next] > row_end as i64 {
                    return false;
                }
                (starts[next], ends[next]) = (measure(starts[next]) - origin, measure(ends[next]) - origin);
                next += 1;
            }
            (*total, origin) = (next, measure(row_end as i64));
        }
        true
    }
}

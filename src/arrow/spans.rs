//! The spans of many rows, found in one search for each run.

use super::chars::CharIndex;
use super::column::{Rows, Run};
use crate::error::Result;
use crate::split::{SpanColumns, Splitter};
use crate::vector::vectorize;

/// The spans of some rows, each with positions from the start of its own row.
#[derive(Default)]
pub struct RowSpans {
    pub columns: SpanColumns,
    /// For each row, the length of the columns after it.
    pub totals: Vec<usize>,
}

impl RowSpans {
    /// Positions are in code points if `counts_chars`, and else in bytes.
    pub fn of(splitter: &Splitter, rows: &Rows, counts_chars: bool) -> Result<Self> {
        let (mut found, mut index) = (Self::default(), counts_chars.then(CharIndex::default));
        found.totals.reserve_exact(rows.range.len());
        rows.for_each_run(&mut |run| found.add(splitter, &run, index.as_mut()))?;
        Ok(found)
    }

    /// Appends the rows of a run. With an `index` to work in, positions are in code points.
    pub fn add(&mut self, splitter: &Splitter, run: &Run, mut index: Option<&mut CharIndex>) -> Result<()> {
        let (spans, rows, level) = (self.columns.starts.len(), self.totals.len(), splitter.level());
        let mut is_joined = splitter.can_join_texts(run.text);
        loop {
            if is_joined {
                splitter.split(run.text, &mut self.columns)?;
            } else {
                self.split_apart(splitter, run)?;
            }
            // Most runs of a corpus hold no token, and then no character need be counted.
            let index = index.as_deref_mut().filter(|_| self.columns.starts.len() > spans);
            let fits = match index.and_then(|index| index.of(level, run.text)) {
                // For the instruction that counts bits.
                Some(code_points) => vectorize!(level, self.assign_to_rows(spans, run.ends, &code_points)),
                None => self.assign_to_rows(spans, run.ends, |at| at),
            };
            if fits {
                return Ok(());
            }
            self.truncate(spans, rows);
            is_joined = false;
        }
    }

    pub fn truncate(&mut self, spans: usize, rows: usize) {
        self.columns.truncate(spans);
        self.totals.truncate(rows);
    }

    fn split_apart(&mut self, splitter: &Splitter, run: &Run) -> Result<()> {
        for row in run.rows() {
            let known = self.columns.starts.len();
            splitter.split(&run.text[row.clone()], &mut self.columns)?;
            self.columns.shift(known, row.start);
        }
        Ok(())
    }

    /// Gives the spans from `next` on to their rows. False if one covers two rows.
    #[inline(always)]
    fn assign_to_rows(&mut self, mut next: usize, row_ends: &[usize], measure: impl Fn(i64) -> i64) -> bool {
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

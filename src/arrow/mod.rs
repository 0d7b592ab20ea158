//! Splitting whole Arrow columns, in place and with no object for a row.

mod array;
mod build;
mod chars;
mod column;
mod guards;
mod segments;
mod spans;
mod texts;

use std::sync::Arc;

use arrow_array::{ArrayRef, Int32Array, Int64Array};
use arrow_schema::DataType::{Int32, Int64};

use crate::error::Result;
use crate::split::{SpanColumns, Splitter};
pub use array::{TextArray, text_type};
pub use build::Chunks;
use build::{Lists, Offsets, integers, lists};
pub use column::TextColumn;
use column::ranges;
pub use guards::{between, contains, rewrite};
pub use segments::split;
use spans::RowSpans;

/// `list<struct<start, end, index>>`
pub fn spans(splitter: &Splitter, column: &TextColumn, threads: usize) -> Result<Chunks> {
    let chunks = column.map(threads, |rows| {
        let RowSpans { columns, totals } = RowSpans::of(splitter, rows, column.is_string())?;
        let SpanColumns { starts, ends, tokens } = columns;
        let fields = vec![integers(starts), integers(ends), Arc::new(Int32Array::from(tokens))];
        Ok(Lists { offsets: Offsets(totals), nulls: rows.nulls(), fields })
    })?;
    Ok(lists(&[("start", Int64), ("end", Int64), ("index", Int32)], chunks))
}

/// The number of tokens in each row.
pub fn count(splitter: &Splitter, column: &TextColumn, threads: usize) -> Result<Chunks> {
    let arrays = column.map(threads, |rows| {
        let (mut found, mut counts) = (RowSpans::default(), Vec::with_capacity(rows.range.len()));
        rows.for_each_run(&mut |run| {
            found.truncate(0, 0);
            found.add(splitter, &run, None).map(|()| counts.extend(ranges(&found.totals).map(|row| row.len() as i64)))
        })?;
        Ok(Arc::new(Int64Array::new(counts.into(), rows.nulls())) as ArrayRef)
    })?;
    Ok(Chunks { arrays, data_type: Int64 })
}

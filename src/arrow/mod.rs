//! Splitting whole Arrow columns, in place and with no object for a row.

mod build;
mod chars;
mod column;
mod guards;

use std::convert::Infallible;
use std::sync::Arc;

use arrow_array::builder::{BooleanBuilder, NullBufferBuilder};
use arrow_array::{ArrayRef, Int32Array, Int64Array};
use arrow_schema::DataType::{Boolean, Int32, Int64};

use crate::error::Result;
use crate::split::{RowSpans, SpanColumns, Splitter, for_each_part};
use crate::stop;
use crate::text::char_count;
use crate::vector::vectorize;
pub use build::Chunks;
use build::{Lists, Offsets, Texts, lists};
use chars::CharIndex;
use column::Rows;
pub use column::{TextArray, TextColumn, text_type};
pub use guards::{between, contains, rewrite};

/// `list<struct<start, end, index>>`
pub fn spans(splitter: &Splitter, column: &TextColumn, threads: usize) -> Result<Chunks> {
    let chunks = column.map(threads, |rows| {
        let RowSpans { columns, totals } = find(splitter, rows, column.is_string())?;
        let SpanColumns { starts, ends, tokens } = columns;
        let fields = vec![integers(starts), integers(ends), Arc::new(Int32Array::from(tokens))];
        Ok(Lists { offsets: Offsets(totals), nulls: rows.nulls(), fields })
    })?;
    Ok(lists(&[("start", Int64), ("end", Int64), ("index", Int32)], chunks))
}

/// `list<struct<text, is_token, id, start, end>>`
pub fn split(splitter: &Splitter, column: &TextColumn, threads: usize) -> Result<Chunks> {
    let shares = column.map(threads, |rows| {
        let found = find(splitter, rows, false)?;
        let mut offsets = Offsets(Vec::with_capacity(found.totals.len()));
        // Each token may bring a plain part before it, and each row one at its end.
        let most_parts = 2 * found.columns.starts.len() + found.totals.len();
        let mut texts = Texts::with_capacity(most_parts, rows.texts().map(<[u8]>::len).sum());
        let (mut is_token, mut has_id) = (BooleanBuilder::new(), NullBufferBuilder::new(0));
        let [mut ids, mut starts, mut ends] = [(); 3].map(|()| {
            let mut column = Vec::new();
            stop::reserved(column.try_reserve_exact(most_parts));
            column
        });
        for (text, places) in rows.texts().zip(found.rows()) {
            let is_bytewise = !column.is_string() || text.is_ascii();
            let mut start = 0;
            let Ok(()) = for_each_part::<Infallible>(places.map(|at| found.columns.get(at)), 0..text.len(), |part| {
                let (written, token) =
                    (&text[part.start..part.end], part.token.map(|t| &splitter.tokens()[t as usize]));
                stop::append(&mut texts.bytes, token.map_or(written, |token| token.content.as_bytes()));
                texts.end_row();
                is_token.append_value(token.is_some());
                let id = token.and_then(|token| token.id);
                has_id.append(id.is_some());
                ids.push(id.unwrap_or(0));
                starts.push(start);
                start += if is_bytewise { written.len() } else { char_count(written) } as i64;
                ends.push(start);
                Ok(())
            });
            offsets.0.push(starts.len());
        }
        let ids = Int64Array::new(ids.into(), has_id.finish());
        let fields: Vec<ArrayRef> = vec![Arc::new(is_token.finish()), Arc::new(ids), integers(starts), integers(ends)];
        Ok((texts, Lists { offsets, nulls: rows.nulls(), fields }))
    })?;
    let text_type = Texts::data_type(column.data_type(), shares.iter().map(|(texts, _)| texts));
    let with_texts = |(texts, mut chunk): (Texts, Lists)| {
        chunk.fields.insert(0, texts.into_array(&text_type, None));
        chunk
    };
    let chunks = shares.into_iter().map(with_texts).collect();
    Ok(lists(&[("text", text_type), ("is_token", Boolean), ("id", Int64), ("start", Int64), ("end", Int64)], chunks))
}

/// The number of tokens in each row.
pub fn count(splitter: &Splitter, column: &TextColumn, threads: usize) -> Result<Chunks> {
    let arrays = column.map(threads, |rows| {
        let counts: Vec<_> = find(splitter, rows, false)?.rows().map(|places| places.len() as i64).collect();
        Ok(Arc::new(Int64Array::new(counts.into(), rows.nulls())) as ArrayRef)
    })?;
    Ok(Chunks { arrays, data_type: Int64 })
}

/// Positions are in code points if `counts_chars`, and else in bytes.
fn find(splitter: &Splitter, rows: &Rows, counts_chars: bool) -> Result<RowSpans> {
    let (mut found, mut index, level) = (RowSpans::default(), CharIndex::default(), splitter.level());
    found.totals.reserve_exact(rows.texts().len());
    rows.for_each_run(|text, ends| match index.of(level, if counts_chars { text } else { &[] }) {
        // For the instruction that counts bits.
        Some(code_points) => vectorize!(level, found.add(splitter, text, ends, &code_points)),
        None => found.add(splitter, text, ends, |at| at),
    })?;
    Ok(found)
}

fn integers(values: Vec<i64>) -> ArrayRef {
    Arc::new(Int64Array::from(values))
}

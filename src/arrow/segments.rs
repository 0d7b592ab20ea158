//! A column as lists of segments: its tokens, and the plain text between them.

use std::sync::Arc;

use arrow_array::builder::BooleanBufferBuilder;
use arrow_array::{ArrayRef, BooleanArray, Int64Array};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType::{Boolean, Int64};

use super::build::{Chunks, Lists, Offsets, integers, lists};
use super::chars::CharIndex;
use super::column::{Rows, TextColumn, ranges};
use super::spans::RowSpans;
use super::texts::Texts;
use crate::error::Result;
use crate::split::{Part, Splitter, for_each_part};
use crate::stop::reserved;

/// `list<struct<text, is_token, id, start, end>>`
pub fn split(splitter: &Splitter, column: &TextColumn, threads: usize) -> Result<Chunks> {
    let shares = column.map(threads, |rows| segments(splitter, column, rows))?;
    let text_type = Texts::data_type(column.data_type(), shares.iter().map(|(texts, _)| texts));
    let with_texts = |(texts, mut chunk): (Texts, Lists)| {
        chunk.fields.insert(0, texts.into_array(&text_type, None));
        chunk
    };
    let chunks = shares.into_iter().map(with_texts).collect();
    Ok(lists(&[("text", text_type), ("is_token", Boolean), ("id", Int64), ("start", Int64), ("end", Int64)], chunks))
}

/// The texts come apart from the other fields, because their type depends on all shares.
fn segments<'a>(splitter: &Splitter, column: &TextColumn, rows: &Rows<'a>) -> Result<(Texts<'a>, Lists)> {
    let (mut found, mut index) = (RowSpans::default(), CharIndex::default());
    let (mut texts, mut offsets) = (Texts::new(rows, column.data_type()), Offsets(Vec::new()));
    let [mut is_token, mut has_id] = [0; 2].map(BooleanBufferBuilder::new);
    let [mut ids, mut starts, mut ends] = [const { Vec::new() }; 3];
    rows.for_each_run(&mut |run| {
        found.truncate(0, 0);
        found.add(splitter, &run, None)?;
        // Each token may bring a plain part before it, and each row one at its end.
        let most_parts = 2 * found.columns.starts.len() + run.ends.len();
        [&mut ids, &mut starts, &mut ends].into_iter().for_each(|field| reserved(field.try_reserve(most_parts)));
        let code_points = column.is_string().then(|| index.of(splitter.level(), run.text)).flatten();
        let measure = |at: usize| code_points.as_ref().map_or(at as i64, |code_points| code_points(at as i64));

        for (row, places) in run.rows().zip(ranges(&found.totals)) {
            let (origin, mut position) = (measure(row.start), 0);
            for_each_part(places.map(|at| found.columns.get(at)), 0..row.len(), |Part { start, end, token }| {
                let (written, token) =
                    (row.start + start..row.start + end, token.map(|t| &splitter.tokens()[t as usize]));
                let id = token.and_then(|token| token.id);
                is_token.append(token.is_some());
                has_id.append(id.is_some());
                ids.push(id.unwrap_or(0));
                starts.push(position);
                position = measure(written.end) - origin;
                ends.push(position);
                match token.map(|token| token.content.as_bytes()) {
                    // It has stripped whitespace, or is written in another form.
                    Some(content) if content != &run.text[written.clone()] => texts.copy(content),
                    _ => texts.keep(&run, written),
                }
            })?;
            offsets.0.push(starts.len());
        }
        Ok(())
    })?;
    let is_token = Arc::new(BooleanArray::new(is_token.finish(), None));
    let ids = Arc::new(Int64Array::new(ids.into(), Some(NullBuffer::new(has_id.finish()))));
    let fields: Vec<ArrayRef> = vec![is_token, ids, integers(starts), integers(ends)];
    Ok((texts, Lists { offsets, nulls: rows.nulls(), fields }))
}

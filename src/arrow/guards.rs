//! The guards on whole columns.

use std::sync::Arc;

use arrow_array::builder::BooleanBufferBuilder;
use arrow_array::{ArrayRef, BooleanArray};
use arrow_schema::DataType::{Boolean, Int64};

use super::build::{Chunks, Lists, Offsets, integers, lists};
use super::column::TextColumn;
use super::texts::Texts;
use crate::error::Result;
use crate::guard::{Between, Edit, Occurrences, Rewriter};
use crate::text::CharOffsets;

/// Whether each row holds an occurrence.
pub fn contains(occurrences: &Occurrences, column: &TextColumn, threads: usize) -> Result<Chunks> {
    let arrays = column.map(threads, |rows| {
        let mut answers = BooleanBufferBuilder::new(rows.range.len());
        rows.for_each_run(&mut |run| occurrences.any_by_row(run.text, run.ends, |has_any| answers.append(has_any)))?;
        Ok(Arc::new(BooleanArray::new(answers.finish(), rows.nulls())) as ArrayRef)
    })?;
    Ok(Chunks { arrays, data_type: Boolean })
}

/// Each row, edited.
pub fn rewrite(occurrences: &Occurrences, edit: Edit, column: &TextColumn, threads: usize) -> Result<Chunks> {
    let shares = column.map(threads, |rows| {
        let mut rewriter = Rewriter::new(occurrences, edit);
        let mut texts = Texts::new(rows, column.data_type());
        rows.for_each_run(&mut |run| {
            occurrences.for_each_row(run.text, run.ends, |row, found| match rewriter.remainder(row.len(), found) {
                Some(left) => texts.keep(&run, row.start + left.start..row.start + left.end),
                None => texts.write(|own| rewriter.rewrite(&run.text[row], found, own)),
            })
        })?;
        Ok((texts, rows.nulls()))
    })?;
    let data_type = Texts::data_type(column.data_type(), shares.iter().map(|(texts, _)| texts));
    let arrays = shares.into_iter().map(|(texts, nulls)| texts.into_array(&data_type, nulls)).collect();
    Ok(Chunks { arrays, data_type })
}

/// `list<struct<start, end>>`
pub fn between(
    occurrences: &Occurrences,
    between: &Between<u8>,
    column: &TextColumn,
    threads: usize,
) -> Result<Chunks> {
    let chunks = column.map(threads, |rows| {
        let (mut starts, mut ends, mut offsets) = (Vec::new(), Vec::new(), Offsets(Vec::new()));
        rows.for_each_run(&mut |run| {
            occurrences.for_each_row(run.text, run.ends, |row, found| {
                if !rows.chunk.is_null(rows.range.start + offsets.0.len()) {
                    let text = &run.text[row];
                    let mut chars = CharOffsets::new(text);
                    let mut position = |byte| if column.is_string() { chars.at(byte) } else { byte } as i64;
                    between.find(text, found, |stretch| {
                        starts.push(position(stretch.start));
                        ends.push(position(stretch.end));
                    });
                }
                offsets.0.push(starts.len());
                Ok(())
            })
        })?;
        Ok(Lists { offsets, nulls: rows.nulls(), fields: vec![integers(starts), integers(ends)] })
    })?;
    Ok(lists(&[("start", Int64), ("end", Int64)], chunks))
}

//! Parquet, with row groups side by side. A column chunk that does not change is copied as it stands.

mod chunk;
mod delta;
mod group;
mod rewrite;
mod rows;
mod schema;
mod snappy;
mod source;
mod writer;

use std::io::Write;

use group::Group;
use schema::Table;
use source::ParquetFile;
use writer::FileWriter;

use super::arrow::{process_as_text, writes_own_format};
use crate::corpus::file::FileRun;
use crate::corpus::io::{Input, Output};
use crate::corpus::operations::Product;
use crate::corpus::pipeline::Supply;
use crate::corpus::{Fault, Result};

/// Processes one file.
pub fn process(run: &mut FileRun, input: Input, output: &mut Output) -> Result<()> {
    let is_written = writes_own_format(run, output)?;
    let file = ParquetFile::open(input.seekable(Vec::new())?, is_written)?;
    if !is_written && run.product() == Product::Segmented {
        let rows = file.metadata.file_metadata().num_rows() as u64;
        process_as_text(run, &mut rows::reader(file)?, output)?;
        return if run.tally.records == rows {
            Ok(())
        } else {
            Err(Fault::data("the file is damaged: rows are missing"))
        };
    }
    let table = run.preamble(|examiner| Table::new(examiner, file.metadata.file_metadata()))?;
    let (mut writer, mut listing) =
        if is_written { (Some(FileWriter::new(output, &table)?), None) } else { (None, Some(output)) };
    let (mut groups, mut next_row) = (0..file.metadata.num_row_groups(), 1);
    run.parts(
        |_, group: &mut Group| {
            let Some(index) = groups.next() else { return Ok(Supply::Exhausted) };
            *group = Group::new(index, next_row);
            next_row += file.metadata.row_group(index).num_rows() as u64;
            Ok(Supply::of(groups.is_empty()))
        },
        |examiner, group, flush| group.process(&file, &table, examiner, flush),
        |text, group| match (&mut writer, group.map(std::mem::take), &mut listing) {
            (Some(writer), Some(group), _) => writer.append(&file, group),
            (.., Some(listing)) => Ok(listing.write_all(text)?),
            _ => Ok(()),
        },
    )?;
    writer.map_or(Ok(()), |writer| writer.finish(&file))
}

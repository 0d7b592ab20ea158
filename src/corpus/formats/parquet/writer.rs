//! Puts chunks, old and new, together as a file.

use std::io::Write;
use std::sync::Arc;

use parquet::basic::Type as Physical;
use parquet::bloom_filter::Sbbf;
use parquet::file::metadata::page_index::PageIndexBuilder;
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaDataBuilder, ParquetMetaDataWriter, RowGroupMetaData, SortingColumn,
};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::page_index::offset_index::OffsetIndexMetaData;
use parquet::file::writer::TrackedWrite;

use super::group::Group;
use super::rewrite::Chunk;
use super::schema::Table;
use super::source::{ParquetFile, moved, place_of};
use crate::corpus::Result;
use crate::corpus::io::Output;

type PageIndexes = (Option<ColumnIndexMetaData>, Option<OffsetIndexMetaData>);

/// The crate's own file writer gives every row group one sort order, and copies chunks 8 KiB at a time.
pub struct FileWriter<'w, 'o> {
    out: TrackedWrite<&'w mut Output<'o>>,
    table: &'w Table<'w>,
    groups: Vec<RowGroupMetaData>,
    /// For each row group and each column.
    indexes: Vec<Vec<PageIndexes>>,
}

impl<'w, 'o> FileWriter<'w, 'o> {
    /// Starts the file.
    pub fn new(output: &'w mut Output<'o>, table: &'w Table<'w>) -> Result<Self> {
        let mut out = TrackedWrite::new(output);
        out.write_all(b"PAR1")?;
        Ok(Self { out, table, groups: Vec::new(), indexes: Vec::new() })
    }

    /// Appends a row group, unless it has no rows.
    pub fn append(&mut self, file: &ParquetFile, group: Group) -> Result<()> {
        if group.rows == 0 {
            return Ok(());
        }
        let (old, start) = (file.metadata.row_group(group.index), self.out.bytes_written());
        let (sorting, old_indexes) = (sorting_of(old, &group), file.metadata.page_index_for_row_group(group.index));
        let (mut columns, mut bloom_filters, mut indexes) = (Vec::new(), Vec::new(), Vec::new());
        for (index, column) in group.columns.into_iter().enumerate() {
            let copy = || -> Result<Chunk> {
                Ok(Chunk {
                    bytes: group.held.get(file, old, index)?,
                    metadata: without_doubtful_statistics(old.column(index))?,
                    bloom_filter: Sbbf::read_from_column_chunk(old.column(index), &file.reader())?,
                    column_index: old_indexes
                        .column_index(index)
                        .filter(|_| old.column(index).column_type() != Physical::INT96)
                        .cloned(),
                    offset_index: old_indexes.offset_index(index).cloned(),
                })
            };
            for mut chunk in [column.rewritten.map_or_else(copy, Ok)?].into_iter().chain(column.added) {
                let place = self.out.bytes_written() as u64;
                self.out.write_all(&chunk.bytes)?;
                let shift = place as i64 - place_of(&chunk.metadata).start as i64;
                chunk
                    .offset_index
                    .iter_mut()
                    .flat_map(|index| &mut index.page_locations)
                    .for_each(|page| page.offset += shift);
                columns.push(moved(&chunk.metadata, place)?);
                bloom_filters.push(chunk.bloom_filter);
                indexes.push((chunk.column_index, chunk.offset_index));
            }
        }
        for (column, filter) in columns.iter_mut().zip(bloom_filters) {
            let (Some(filter), place) = (filter, self.out.bytes_written()) else { continue };
            filter.write(&mut self.out)?;
            *column = (column.clone().into_builder().set_bloom_filter_offset(Some(place as i64)))
                .set_bloom_filter_length(Some((self.out.bytes_written() - place) as i32))
                .build()?;
        }
        let metadata = RowGroupMetaData::builder(self.table.new_schema.clone())
            .set_total_byte_size(columns.iter().map(|column| column.uncompressed_size()).sum())
            .set_column_metadata(columns)
            .set_num_rows(group.rows as i64)
            .set_sorting_columns(sorting)
            .set_file_offset(start as i64);
        self.groups.push(metadata.build()?);
        self.indexes.push(indexes);
        Ok(())
    }

    /// Writes the footer.
    pub fn finish(self, file: &ParquetFile) -> Result<()> {
        let (old, Table { new_schema, new_keys, .. }) = (file.metadata.file_metadata(), self.table);
        let rows = self.groups.iter().map(RowGroupMetaData::num_rows).sum();
        // Readers know from the old writer's name which statistics of the copied chunks to distrust.
        let writer = old.created_by().map(String::from);
        let footer = FileMetaData::new(old.version(), rows, writer, new_keys.clone(), new_schema.clone(), None);

        let mut page_index = PageIndexBuilder::try_new(self.groups.len(), new_schema.num_columns())?;
        for (group, indexes) in self.indexes.into_iter().enumerate() {
            for (column, (column_index, offset_index)) in indexes.into_iter().enumerate() {
                column_index.into_iter().try_for_each(|index| page_index.try_put_column_index(index, group, column))?;
                offset_index.into_iter().try_for_each(|index| page_index.try_put_offset_index(index, group, column))?;
            }
        }
        let metadata = ParquetMetaDataBuilder::new(footer)
            .set_row_groups(self.groups)
            .set_page_index(Some(Arc::new(page_index.try_build()?)));
        ParquetMetaDataWriter::new_with_tracked(self.out, &metadata.build()).finish()?;
        Ok(())
    }
}

/// The new footer declares an order for INT96, which had none when most of its statistics were written.
fn without_doubtful_statistics(chunk: &ColumnChunkMetaData) -> Result<ColumnChunkMetaData> {
    let builder = chunk.clone().into_builder();
    Ok(if chunk.column_type() == Physical::INT96 { builder.clear_statistics() } else { builder }.build()?)
}

/// The old sort order as far as it still holds, with the columns' new indices.
fn sorting_of(old: &RowGroupMetaData, group: &Group) -> Option<Vec<SortingColumn>> {
    let still_holds = |sorting: &SortingColumn| {
        let (before, from) = group.columns.split_at_checked(usize::try_from(sorting.column_idx).ok()?)?;
        let added: usize = before.iter().map(|column| column.added.len()).sum();
        (group.is_filtered || from.first()?.rewritten.is_none())
            .then(|| SortingColumn { column_idx: sorting.column_idx + added as i32, ..sorting.clone() })
    };
    Some(old.sorting_columns()?.iter().map_while(still_holds).collect::<Vec<_>>()).filter(|sorting| !sorting.is_empty())
}

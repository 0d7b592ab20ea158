//! A Parquet file's footer, and the bytes of its column chunks.

use std::io::Cursor;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::metadata::{
    ColumnChunkMetaData, PageIndexPolicy, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader,
    RowGroupMetaData,
};
use parquet::file::reader::{ChunkReader, Length};

use crate::corpus::io::Input;
use crate::corpus::{Fault, Result};

/// The compressed bytes that a row group keeps in memory. Larger ones are read a chunk at a time, and again to be
/// copied.
const HELD_BYTES: u64 = 32 << 20;
/// What a read takes where the crate does not say how much it needs, which is for headers.
const HEADER_BYTES: u64 = 1 << 16;

/// An open file.
pub struct ParquetFile {
    bytes: Ranges,
    /// Its footer.
    pub metadata: Arc<ParquetMetaData>,
}

impl ParquetFile {
    /// Only a file that `is_written` again needs its page indexes.
    pub fn open(input: Input, is_written: bool) -> Result<Self> {
        let bytes = Ranges(Arc::new(input));
        let metadata = ParquetMetaDataReader::new()
            .with_page_index_policy(if is_written { PageIndexPolicy::Optional } else { PageIndexPolicy::Skip })
            .with_metadata_options(Some(ParquetMetaDataOptions::new().with_encoding_stats_as_mask(false)))
            .parse_and_finish(&bytes)?;
        let groups = metadata.row_groups();
        if groups
            .iter()
            .flat_map(RowGroupMetaData::columns)
            .any(|chunk| chunk.file_path().is_some_and(|path| !path.is_empty()))
        {
            return Err(Fault::data("this holds no data, but describes other Parquet files"));
        }
        let rows =
            groups.iter().try_fold(0_i64, |rows, group| rows.checked_add(group.num_rows()).filter(|&sum| sum >= rows));
        if rows != Some(metadata.file_metadata().num_rows()) {
            return Err(Fault::data("the file is damaged: its row groups do not add up to its rows"));
        }
        Ok(Self { bytes, metadata: Arc::new(metadata) })
    }

    /// Exactly these bytes.
    pub fn range(&self, range: Range<u64>) -> Result<Bytes> {
        self.bytes.0.range(range)
    }

    /// For the crate's own readers.
    pub fn reader(&self) -> Ranges {
        self.bytes.clone()
    }
}

/// The chunks of one row group that are in memory.
#[derive(Default)]
pub struct HeldChunks(Vec<Option<Bytes>>);

impl HeldChunks {
    /// Reads the chunks of some rising `columns` if they are small enough together, and neighbours in one request.
    pub fn fetch(file: &ParquetFile, group: &RowGroupMetaData, columns: &[usize]) -> Result<Self> {
        let mut held = vec![None; group.num_columns()];
        let place = |&column: &usize| place_of(group.column(column));
        if columns.iter().map(place).fold(0_u64, |sum, place| sum.saturating_add(place.end - place.start)) <= HELD_BYTES
        {
            // Some writers put a small header between two chunks.
            let is_near =
                |a: &usize, b: &usize| place(b).start.checked_sub(place(a).end).is_some_and(|gap| gap < 1 << 10);
            for run in columns.chunk_by(is_near) {
                let start = place(&run[0]).start;
                let bytes = file.range(start..place(&run[run.len() - 1]).end)?;
                for column in run {
                    held[*column] =
                        Some(bytes.slice((place(column).start - start) as usize..(place(column).end - start) as usize));
                }
            }
        }
        Ok(Self(held))
    }

    /// A chunk's bytes, from memory or else from the file.
    pub fn get(&self, file: &ParquetFile, group: &RowGroupMetaData, column: usize) -> Result<Bytes> {
        self.0[column].clone().map_or_else(|| file.range(place_of(group.column(column))), Ok)
    }
}

/// Where a chunk's pages are. Some writers give an offset of 0 for a page that they have not written.
pub fn place_of(chunk: &ColumnChunkMetaData) -> Range<u64> {
    let offsets = [chunk.dictionary_page_offset(), Some(chunk.data_page_offset())];
    let start = offsets.into_iter().flatten().filter(|&offset| offset > 0).min().unwrap_or(0) as u64;
    start..start + chunk.compressed_size().max(0) as u64
}

/// The metadata of a chunk that has moved to `start`, and has no indexes there yet.
pub fn moved(chunk: &ColumnChunkMetaData, start: u64) -> Result<ColumnChunkMetaData> {
    let shift = start as i64 - place_of(chunk).start as i64;
    let shifted = |offset: Option<i64>| offset.filter(|&offset| offset > 0).map(|offset| offset + shift);
    let data = chunk.data_page_offset();
    Ok((chunk.clone().into_builder())
        .set_data_page_offset(shifted(Some(data)).unwrap_or(start as i64))
        .set_dictionary_page_offset(shifted(chunk.dictionary_page_offset().filter(|&at| at < data || data == 0)))
        .set_index_page_offset(None)
        .set_bloom_filter_offset(None)
        .set_bloom_filter_length(None)
        .set_column_index_offset(None)
        .set_column_index_length(None)
        .set_offset_index_offset(None)
        .set_offset_index_length(None)
        .build()?)
}

/// An input as the crate reads it.
#[derive(Clone)]
pub struct Ranges(Arc<Input>);

/// Reads on from some place.
pub struct Rest {
    bytes: Ranges,
    next: u64,
    fetched: Cursor<Bytes>,
}

impl Length for Ranges {
    fn len(&self) -> u64 {
        self.0.size().unwrap_or(0)
    }
}

impl ChunkReader for Ranges {
    type T = Rest;

    fn get_read(&self, start: u64) -> Result<Rest, ParquetError> {
        Ok(Rest { bytes: self.clone(), next: start, fetched: Cursor::default() })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        Ok(self.0.range(start..start.saturating_add(length as u64)).map_err(Fault::carried)?)
    }
}

impl std::io::Read for Rest {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        if self.fetched.position() == self.fetched.get_ref().len() as u64 {
            let end = self.bytes.len().min(self.next.saturating_add(HEADER_BYTES));
            self.fetched =
                Cursor::new(self.bytes.0.range(std::mem::replace(&mut self.next, end)..end).map_err(Fault::carried)?);
        }
        self.fetched.read(buffer)
    }
}

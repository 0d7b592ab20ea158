//! Whole rows of a Parquet file, which JSON needs. The crate puts them together as Arrow.

use std::sync::Arc;

use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, RowGroups};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};

use super::chunk::Pages;
use super::source::{ParquetFile, place_of};
use crate::corpus::{Fault, Result};

/// A batch has about this many bytes, and since a dictionary hides its size at most this many rows.
const BATCH_BYTES: i64 = 4 << 20;
const MAX_BATCH_ROWS: i64 = 64;

/// The file's rows in batches.
pub fn reader(file: ParquetFile) -> Result<ParquetRecordBatchReader> {
    let rows_that_fit =
        |group: &RowGroupMetaData| BATCH_BYTES.saturating_mul(group.num_rows()) / group.total_byte_size().max(1);
    let rows = file.metadata.row_groups().iter().map(rows_that_fit).min().unwrap_or(1).clamp(1, MAX_BATCH_ROWS);
    let hint = ArrowReaderMetadata::try_new(file.metadata.clone(), ArrowReaderOptions::new())?;
    let fields =
        parquet_to_arrow_field_levels(hint.parquet_schema(), ProjectionMask::all(), Some(hint.schema().fields()))?;
    Ok(ParquetRecordBatchReader::try_new_with_row_groups(&fields, &AllGroups(Arc::new(file)), rows as usize, None)?)
}

/// Gives the crate each chunk as [`Pages`], in one read.
struct AllGroups(Arc<ParquetFile>);

impl RowGroups for AllGroups {
    fn num_rows(&self) -> usize {
        self.0.metadata.file_metadata().num_rows() as usize
    }

    fn column_chunks(&self, column: usize) -> Result<Box<dyn PageIterator>, ParquetError> {
        Ok(Box::new(Chunks { file: self.0.clone(), column, next: 0 }))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(self.0.metadata.row_groups().iter())
    }

    fn metadata(&self) -> &ParquetMetaData {
        &self.0.metadata
    }
}

struct Chunks {
    file: Arc<ParquetFile>,
    column: usize,
    next: usize,
}

impl Iterator for Chunks {
    type Item = Result<Box<dyn PageReader>, ParquetError>;

    fn next(&mut self) -> Option<Self::Item> {
        let group = self.file.metadata.row_groups()[self.next..]
            .iter()
            .inspect(|_| self.next += 1)
            .find(|group| group.num_rows() > 0)?;
        let chunk = group.column(self.column);
        let pages =
            self.file.range(place_of(chunk)).and_then(|bytes| Pages::new(bytes, chunk, group.num_rows() as usize));
        Some(pages.map(|pages| Box::new(pages) as _).map_err(|fault| Fault::carried(fault).into()))
    }
}

impl PageIterator for Chunks {}

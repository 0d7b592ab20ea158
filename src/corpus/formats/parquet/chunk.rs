//! Reading one column chunk: its pages, and its rows in batches.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::SerializedPageReader;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor, Type};

use super::delta::has_too_many_lengths;
use super::snappy::{OldPage, OldPages};
use super::source::moved;
use crate::corpus::formats::columns::Indices;
use crate::corpus::pipeline::lock;
use crate::corpus::{Fault, Result};

/// A chunk's pages, unpacked. Some of the first may have been looked at already.
pub struct Pages {
    column: ColumnDescPtr,
    seen: VecDeque<Page>,
    rest: SerializedPageReader<Bytes>,
    /// The first page, if it is a dictionary.
    dictionary: Option<Page>,
    /// The pages as they are stored, and where each goes once it is read, if a writer wants them.
    stored: SerializedPageReader<Bytes>,
    old_pages: Option<OldPages>,
}

impl Pages {
    /// `bytes` are the chunk's own.
    pub fn new(bytes: Bytes, chunk: &ColumnChunkMetaData, rows: usize) -> Result<Self> {
        let (bytes, metadata) = (Arc::new(bytes), moved(chunk, 0)?);
        let mut rest = SerializedPageReader::new(bytes.clone(), &metadata, rows, None)?;
        let as_stored = metadata.into_builder().set_compression(Compression::UNCOMPRESSED).build()?;
        let stored = SerializedPageReader::new(bytes, &as_stored, rows, None)?;
        let seen: VecDeque<_> = rest.get_next_page()?.into_iter().collect();
        let dictionary = seen.front().filter(|page| page.is_dictionary_page()).cloned();
        Ok(Self { column: chunk.column_descr_ptr(), seen, rest, dictionary, stored, old_pages: None })
    }

    /// Will get each page as it is read, in both of its forms. None may have been read yet.
    pub fn old_pages(&mut self) -> OldPages {
        self.old_pages.get_or_insert_default().clone()
    }

    fn take_front(&mut self) -> Result<Option<Page>, ParquetError> {
        let page = self.seen.pop_front();
        if page.as_ref().is_some_and(|page| has_too_many_lengths(page, &self.column)) {
            return Err(ParquetError::General("a page is damaged: it has more lengths than values".into()));
        }
        // A page of version 2 keeps its levels outside the compressed part.
        if let (Some(page), Some(old_pages)) = (&page, &self.old_pages)
            && let Some(stored @ (Page::DataPage { .. } | Page::DictionaryPage { .. })) = self.stored.get_next_page()?
        {
            lock(old_pages).push_back(OldPage::new(page.buffer().clone(), stored.buffer().clone()));
        }
        Ok(page)
    }

    /// Whether some page may hold a value that `matters`, which is asked of a page's bytes as a whole.
    ///
    /// The pages up to that one are kept while they fit in `room`, so that none is unpacked twice.
    pub fn sift(&mut self, room: &mut usize, matters: impl Fn(&[u8]) -> bool) -> Result<Sifted> {
        let (mut size, mut is_whole) = (0, true);
        while let Some(page) = self.seen.back() {
            size += page.buffer().len();
            let may_matter = match page.encoding() {
                // Only indices into the dictionary.
                Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY if page.is_data_page() => false,
                // A value may share its start with the one before.
                Encoding::DELTA_BYTE_ARRAY => true,
                _ => matters(page.buffer()),
            };
            if may_matter {
                *room = room.saturating_sub(if is_whole { size } else { 0 });
                return Ok(if is_whole { Sifted::Suspect } else { Sifted::SuspectAndSpent });
            }
            if size > *room {
                self.seen.clear();
                is_whole = false;
            }
            let Some(next) = self.rest.get_next_page()? else { break };
            self.seen.push_back(next);
        }
        Ok(Sifted::Clean)
    }

    /// The size of the dictionary, if there is one.
    pub fn dictionary_bytes(&self) -> Option<usize> {
        self.dictionary.as_ref().map(|page| page.buffer().len())
    }

    /// The entries of a dictionary of byte arrays, each of which follows its length.
    pub fn entries(&self) -> Result<Vec<Bytes>> {
        let Some(page) = &self.dictionary else { return Ok(Vec::new()) };
        let mut rest = page.buffer().clone();
        let mut next = || {
            let len = u32::from_le_bytes(*rest.first_chunk()?) as usize;
            (len <= rest.len() - 4).then(|| rest.split_to(4 + len).slice(4..))
        };
        (0..page.num_values())
            .map(|_| next().ok_or_else(|| Fault::data("the file is damaged: a dictionary is cut off")))
            .collect()
    }
}

/// What [`Pages::sift`] found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sifted {
    /// No value matters.
    Clean,
    /// Some value may.
    Suspect,
    /// Some value may, and the pages must be opened again to read it.
    SuspectAndSpent,
}

impl Iterator for Pages {
    type Item = Result<Page, ParquetError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>, ParquetError> {
        self.peek_next_page().and_then(|_| self.take_front())
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>, ParquetError> {
        loop {
            match self.seen.front() {
                // pyarrow writes such pages now and then, and the crate takes one for the end of the chunk.
                Some(page) if page.is_data_page() && page.num_values() == 0 => _ = self.take_front()?,
                Some(page) => {
                    let (num_levels, is_dict) = (Some(page.num_values() as usize), page.is_dictionary_page());
                    return Ok(Some(PageMetadata { num_rows: None, num_levels, is_dict }));
                }
                None => match self.rest.get_next_page()? {
                    Some(page) => self.seen.push_back(page),
                    None => return Ok(None),
                },
            }
        }
    }

    fn skip_next_page(&mut self) -> Result<(), ParquetError> {
        self.get_next_page().map(drop)
    }
}

/// Some rows of a column, as Parquet spells them: two levels for each place, and a value for each that is not null.
pub struct Levels<T> {
    /// How many of the optional and repeated fields on the way are there.
    pub definitions: Vec<i16>,
    /// Which list on the way goes on to its next element. 0 starts a row.
    pub repetitions: Vec<i16>,
    /// One for each place that is defined all the way.
    pub values: Vec<T>,
}

impl<T> Default for Levels<T> {
    fn default() -> Self {
        Self { definitions: Vec::new(), repetitions: Vec::new(), values: Vec::new() }
    }
}

/// Reads a chunk's rows in batches.
pub struct RowReader<T: DataType> {
    /// The column.
    pub column: ColumnDescPtr,
    reader: ColumnReaderImpl<T>,
    /// The batch that was read last.
    pub batch: Levels<T::T>,
}

impl<T: DataType> RowReader<T> {
    /// `pages` must be all of them.
    pub fn new(pages: Pages) -> Self {
        let column = pages.column.clone();
        // A column of nulls alone has no values, so it reads as any type.
        let read_as =
            if column.physical_type() == T::get_physical_type() { column.clone() } else { retyped::<T>(&column) };
        Self { reader: ColumnReaderImpl::new(read_as, Box::new(pages)), column, batch: Levels::default() }
    }

    /// Reads exactly this many rows.
    pub fn read(&mut self, rows: usize) -> Result<()> {
        let Levels { definitions, repetitions, values } = &mut self.batch;
        definitions.clear();
        repetitions.clear();
        values.clear();
        let (read, _, places) = self.reader.read_records(rows, Some(definitions), Some(repetitions), values)?;
        if repetitions.iter().any(|&level| level > self.column.max_rep_level()) {
            return Err(Fault::data(format!("the file is damaged: the column {} nests too deep", self.column.path())));
        }
        // A column that has no use for a kind of level does not store it.
        definitions.resize(places, 0);
        repetitions.resize(places, 0);
        if read != rows || repetitions.iter().filter(|&&level| level == 0).count() != rows {
            return Err(Fault::data(format!(
                "the file is damaged: the column {} has too few rows",
                self.column.path()
            )));
        }
        Ok(())
    }

    /// Calls `visit` with the row, the list indices and the index of each value of the batch.
    #[inline]
    pub fn for_each_value(&self, mut visit: impl FnMut(usize, &Indices, usize)) {
        let (mut indices, mut row, mut slot) =
            (Indices::from_iter(std::iter::repeat_n(0, self.column.max_rep_level() as usize)), usize::MAX, 0);
        for (&definition, &repetition) in self.batch.definitions.iter().zip(&self.batch.repetitions) {
            match repetition as usize {
                0 => row = row.wrapping_add(1),
                depth => indices[depth - 1] += 1,
            }
            indices[repetition as usize..].fill(0);
            if definition == self.column.max_def_level() {
                visit(row, &indices, slot);
                slot += 1;
            }
        }
    }
}

fn retyped<T: DataType>(column: &ColumnDescriptor) -> ColumnDescPtr {
    let kind = Type::primitive_type_builder(column.name(), T::get_physical_type()).build().expect("a plain type");
    Arc::new(ColumnDescriptor::new(
        Arc::new(kind),
        column.max_def_level(),
        column.max_rep_level(),
        column.path().clone(),
    ))
}

//! Writing one column chunk again, in memory, and as much like the old one as its new values allow.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use parquet::basic::{Compression, Encoding, Type as Physical, ZstdLevel};
use parquet::bloom_filter::Sbbf;
use parquet::column::page::{CompressedPage, Page, PageWriteSpec, PageWriter};
use parquet::column::writer::{ColumnCloseResult, ColumnWriterImpl};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::page_index::offset_index::OffsetIndexMetaData;
use parquet::file::properties::{
    DEFAULT_DICTIONARY_PAGE_SIZE_LIMIT, EnabledStatistics, WriterProperties, WriterPropertiesBuilder,
};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::chunk::{Levels, Pages, RowReader};
use super::snappy::Repacker;
use crate::corpus::Result;
use crate::corpus::formats::columns::SegmentColumns;
use crate::corpus::pipeline::lock;

/// A chunk in memory starts with this, because an offset of 0 would mean that a page is absent.
const PADDING: &[u8] = b"PAR1";

/// A column chunk that is ready to be written.
pub struct Chunk {
    /// Its pages.
    pub bytes: Bytes,
    /// Its offsets are for the place where it was, or was made.
    pub metadata: ColumnChunkMetaData,
    /// Its bloom filter.
    pub bloom_filter: Option<Sbbf>,
    /// Its pages' statistics.
    pub column_index: Option<ColumnIndexMetaData>,
    /// Its pages' places.
    pub offset_index: Option<OffsetIndexMetaData>,
}

/// Writes one chunk.
pub struct ChunkWriter<T: DataType> {
    writer: ColumnWriterImpl<'static, T>,
    written: Arc<Mutex<TrackedWrite<Vec<u8>>>>,
    /// Whether the sink compresses the pages, unknown to the crate.
    is_repacked: bool,
}

impl<T: DataType> ChunkWriter<T> {
    /// For a chunk that takes the place of `old`, whose `pages` have not been read yet.
    pub fn like(old: &ColumnChunkMetaData, pages: &mut Pages) -> Self {
        // Room for the old dictionary keeps a column from falling back to plain values, at many times the size.
        let dictionary = pages.dictionary_bytes().map(|bytes| DEFAULT_DICTIONARY_PAGE_SIZE_LIMIT.max(2 * bytes));
        let mut properties = properties_like(old)
            .set_dictionary_enabled(dictionary.is_some())
            .set_dictionary_page_size_limit(dictionary.unwrap_or(1))
            .set_bloom_filter_enabled(old.bloom_filter_offset().is_some());
        if old.bloom_filter_offset().is_some() {
            properties = properties.set_bloom_filter_max_ndv(old.num_values().max(1) as u64);
        }
        let compact = [Encoding::DELTA_BYTE_ARRAY, Encoding::DELTA_BINARY_PACKED, Encoding::BYTE_STREAM_SPLIT];
        let suits = |encoding: &Encoding| {
            *encoding != Encoding::DELTA_BINARY_PACKED || matches!(old.column_type(), Physical::INT32 | Physical::INT64)
        };
        if let Some(encoding) = old.encodings().filter(suits).find(|encoding| compact.contains(encoding)) {
            properties = properties.set_encoding(encoding);
        }
        let repacker = (old.compression() == Compression::SNAPPY).then(|| Repacker::new(pages.old_pages()));
        Self::with_sink(old.column_descr_ptr(), properties, PageSink { repacker, ..PageSink::new() })
    }

    fn new(column: ColumnDescPtr, properties: WriterPropertiesBuilder) -> Self {
        Self::with_sink(column, properties, PageSink::new())
    }

    fn with_sink(column: ColumnDescPtr, properties: WriterPropertiesBuilder, sink: PageSink) -> Self {
        let (written, is_repacked) = (sink.written.clone(), sink.repacker.is_some());
        let properties = if is_repacked { properties.set_compression(Compression::UNCOMPRESSED) } else { properties };
        Self {
            writer: ColumnWriterImpl::new(column, Arc::new(properties.build()), Box::new(sink)),
            written,
            is_repacked,
        }
    }

    /// Appends whole rows.
    pub fn write(&mut self, values: &[T::T], definitions: &[i16], repetitions: &[i16]) -> Result<()> {
        let column = self.writer.get_descriptor();
        let (definitions, repetitions) =
            ((column.max_def_level() > 0).then_some(definitions), (column.max_rep_level() > 0).then_some(repetitions));
        Ok(self.writer.write_batch(values, definitions, repetitions).map(drop)?)
    }

    /// Appends the rows of `reader` that are not dropped.
    pub fn copy_survivors(&mut self, mut reader: RowReader<T>, is_dropped: &[bool]) -> Result<()> {
        let mut kept = Levels::default();
        for is_dropped in is_dropped.chunks(1024) {
            reader.read(is_dropped.len())?;
            let (mut rows, mut values, mut survives) = (is_dropped.iter(), reader.batch.values.drain(..), true);
            for (&definition, &repetition) in reader.batch.definitions.iter().zip(&reader.batch.repetitions) {
                if repetition == 0 {
                    survives = rows.next() == Some(&false);
                }
                let value = (definition == reader.column.max_def_level()).then(|| values.next()).flatten();
                if survives {
                    kept.definitions.push(definition);
                    kept.repetitions.push(repetition);
                    kept.values.extend(value);
                }
            }
            let Levels { definitions, repetitions, values } = std::mem::take(&mut kept);
            self.write(&values, &definitions, &repetitions)?;
        }
        Ok(())
    }

    /// Completes the chunk.
    pub fn finish(self) -> Result<Chunk> {
        let ColumnCloseResult { mut metadata, bloom_filter, column_index, offset_index, .. } = self.writer.close()?;
        if self.is_repacked {
            metadata = metadata.into_builder().set_compression(Compression::SNAPPY).build()?;
        }
        let written = std::mem::replace(&mut *lock(&self.written), TrackedWrite::new(Vec::new())).into_inner()?;
        Ok(Chunk {
            bytes: Bytes::from(written).slice(PADDING.len()..),
            metadata,
            bloom_filter,
            column_index,
            offset_index,
        })
    }
}

impl ChunkWriter<ByteArrayType> {
    /// As [`Self::like`], with a dictionary that starts with `entries` in their order, whether or not rows use them.
    ///
    /// The crate orders a dictionary by first use. So the entries are written as rows first, and their pages left out.
    /// Statistics and indexes would count those rows, so the chunk has none.
    pub fn with_entries(old: &ColumnChunkMetaData, entries: &[ByteArray]) -> Result<Self> {
        let properties = properties_like(old)
            .set_dictionary_page_size_limit(usize::MAX)
            .set_statistics_enabled(EnabledStatistics::None)
            .set_offset_index_disabled(true)
            // Each write ends a page, so that none holds both entries and real rows.
            .set_data_page_row_count_limit(1)
            .set_write_batch_size(usize::MAX / 2);
        let mut writer =
            Self::with_sink(old.column_descr_ptr(), properties, PageSink { hidden: entries.len(), ..PageSink::new() });
        writer.write(entries, &vec![old.column_descr().max_def_level(); entries.len()], &vec![0; entries.len()])?;
        Ok(writer)
    }
}

fn properties_like(old: &ColumnChunkMetaData) -> WriterPropertiesBuilder {
    let statistics = match (old.column_index_offset(), old.statistics()) {
        (Some(_), _) => EnabledStatistics::Page,
        (_, Some(_)) => EnabledStatistics::Chunk,
        _ => EnabledStatistics::None,
    };
    let compression = match old.compression() {
        // A file does not tell its level, and the crate's own default is the weakest.
        Compression::ZSTD(weakest) => {
            Compression::ZSTD(ZstdLevel::try_new(zstd::DEFAULT_COMPRESSION_LEVEL).unwrap_or(weakest))
        }
        other => other,
    };
    (WriterProperties::builder().set_compression(compression).set_statistics_enabled(statistics))
        .set_offset_index_disabled(old.offset_index_offset().is_none())
}

struct PageSink {
    written: Arc<Mutex<TrackedWrite<Vec<u8>>>>,
    /// The data pages of this many places at the start are left out.
    hidden: usize,
    repacker: Option<Repacker>,
}

impl PageSink {
    fn new() -> Self {
        let mut written = TrackedWrite::new(Vec::new());
        std::io::Write::write_all(&mut written, PADDING).expect("a Vec takes any write");
        Self { written: Arc::new(Mutex::new(written)), hidden: 0, repacker: None }
    }
}

impl PageWriter for PageSink {
    fn write_page(&mut self, page: CompressedPage) -> Result<PageWriteSpec, ParquetError> {
        let mut written = lock(&self.written);
        if self.hidden > 0 && page.compressed_page().is_data_page() {
            self.hidden =
                self.hidden.checked_sub(page.num_values() as usize).expect("the entries have pages of their own");
            return Ok(PageWriteSpec {
                page_type: page.page_type(),
                offset: written.bytes_written() as u64,
                ..PageWriteSpec::new()
            });
        }
        let mut stored = page.compressed_page().clone();
        if let (Some(repacker), Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. }) =
            (&mut self.repacker, &mut stored)
        {
            *buf = repacker.pack(buf).map_err(|error| ParquetError::External(error.into()))?.into();
        }
        SerializedPageWriter::new(&mut written).write_page(CompressedPage::new(stored, page.uncompressed_size()))
    }

    fn close(&mut self) -> Result<(), ParquetError> {
        Ok(())
    }
}

/// Writes the five columns of one leaf's segments.
pub struct SegmentWriter {
    texts: ChunkWriter<ByteArrayType>,
    is_token: ChunkWriter<BoolType>,
    numbers: [ChunkWriter<Int64Type>; 3],
}

impl SegmentWriter {
    /// `leaf` is the chunk of the texts, and `columns` are the five.
    pub fn new(leaf: &ColumnChunkMetaData, columns: &[ColumnDescPtr]) -> Self {
        Self {
            texts: ChunkWriter::new(columns[0].clone(), properties_like(leaf)),
            is_token: ChunkWriter::new(columns[1].clone(), properties_like(leaf)),
            numbers: [2, 3, 4].map(|at| ChunkWriter::new(columns[at].clone(), properties_like(leaf))),
        }
    }

    /// Appends the segments of the batch that `leaf` read last.
    pub fn write<T: DataType>(&mut self, leaf: &RowReader<T>, segments: SegmentColumns) -> Result<()> {
        // Below the leaf's own levels come the list's repeated group, its element, and the segment's field.
        let (defined, inner) = (leaf.column.max_def_level(), leaf.column.max_rep_level() + 1);
        let present = defined + 3;
        let (mut definitions, mut repetitions, mut values, mut last_end) =
            (Vec::new(), Vec::new(), segments.values.iter(), 0);
        for (&definition, &repetition) in leaf.batch.definitions.iter().zip(&leaf.batch.repetitions) {
            let end = if definition == defined { values.next().expect("each text has segments").1 } else { last_end };
            let count = end - std::mem::replace(&mut last_end, end);
            definitions.extend(std::iter::repeat_n(if count == 0 { definition } else { present }, count.max(1)));
            repetitions.push(repetition);
            repetitions.resize(definitions.len(), inner);
        }

        let (mut bytes, mut last_end) = (Bytes::from(segments.bytes), 0);
        let texts: Vec<ByteArray> = segments
            .text_ends
            .iter()
            .map(|&end| bytes.split_to(end - std::mem::replace(&mut last_end, end)).into())
            .collect();
        let [ids, starts, ends] = &mut self.numbers;
        self.texts.write(&texts, &definitions, &repetitions)?;
        self.is_token.write(&segments.is_token, &definitions, &repetitions)?;
        starts.write(&segments.starts, &definitions, &repetitions)?;
        ends.write(&segments.ends, &definitions, &repetitions)?;
        for (definition, id) in definitions.iter_mut().filter(|definition| **definition == present).zip(&segments.ids) {
            *definition -= i16::from(id.is_none());
        }
        ids.write(&segments.ids.into_iter().flatten().collect::<Vec<_>>(), &definitions, &repetitions)
    }

    /// Completes the five chunks.
    pub fn finish(self) -> Result<Vec<Chunk>> {
        [self.texts.finish(), self.is_token.finish()].into_iter().chain(self.numbers.map(ChunkWriter::finish)).collect()
    }
}

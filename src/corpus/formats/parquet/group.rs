//! The work on one row group.

use parquet::basic::Type as Physical;
use parquet::data_type::{
    BoolType, ByteArray, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type, Int64Type,
    Int96Type,
};
use parquet::file::metadata::RowGroupMetaData;

use super::chunk::{Pages, RowReader, Sifted};
use super::rewrite::{Chunk, ChunkWriter, SegmentWriter};
use super::schema::Table;
use super::source::{HeldChunks, ParquetFile};
use crate::corpus::Result;
use crate::corpus::examiner::Examiner;
use crate::corpus::file::Flush;
use crate::corpus::formats::arrow::schema::{SEGMENT_FIELDS, check_droppable};
use crate::corpus::formats::columns::{Batch, Cell, Content, Leaf};
use crate::corpus::operations::Product;

/// The unpacked pages that a row group keeps from sifting them, in bytes.
const HELD_PAGES: usize = 64 << 20;
/// Batches grow from the fewest rows to the most, unless their texts pass this size. A dictionary hides that size.
const BATCH_BYTES: usize = 4 << 20;
const BATCH_ROWS: std::ops::RangeInclusive<usize> = 16..=1024;

/// A row group on its way.
#[derive(Default)]
pub struct Group {
    /// Its place in the file.
    pub index: usize,
    first_row: u64,
    /// The old chunks that are in memory.
    pub held: HeldChunks,
    /// For each old column, what it becomes. Empty if no row is left.
    pub columns: Vec<Column>,
    /// How many rows the product has.
    pub rows: usize,
    /// Whether rows were dropped, so that each chunk is new but its values are not.
    pub is_filtered: bool,
}

/// What becomes of one column.
#[derive(Default)]
pub struct Column {
    /// `None` if the old chunk is copied.
    pub rewritten: Option<Chunk>,
    /// The chunks that follow it.
    pub added: Vec<Chunk>,
}

/// A leaf that is read row by row.
struct OpenLeaf {
    index: usize,
    reader: RowReader<ByteArrayType>,
    sink: Sink,
    /// Whether a value or an entry of the dictionary is to change.
    has_changed: bool,
}

enum Sink {
    Nothing,
    Texts(Box<ChunkWriter<ByteArrayType>>),
    Segments(Box<SegmentWriter>),
}

/// What the steps of the work share.
struct Work<'w, 'e> {
    file: &'w ParquetFile,
    table: &'w Table<'e>,
    metadata: &'w RowGroupMetaData,
    held: &'w HeldChunks,
    examiner: &'w mut Examiner<'e>,
    product: Product,
}

impl Group {
    /// `first_row` is its place in the file, from 1.
    pub fn new(index: usize, first_row: u64) -> Self {
        Self { index, first_row, ..Self::default() }
    }

    /// Examines the texts, and makes the chunks that change.
    pub fn process<'e>(
        &mut self,
        file: &ParquetFile,
        table: &Table<'e>,
        examiner: &mut Examiner<'e>,
        flush: Flush<'_, 'e>,
    ) -> Result<()> {
        let (metadata, product) = (file.metadata.row_group(self.index), examiner.job.operation.product());
        self.rows = metadata.num_rows() as usize;
        if self.rows == 0 {
            return Ok(());
        }
        let is_written = !matches!(product, Product::Nothing | Product::Listing);
        let needed: Vec<_> = if is_written {
            (0..metadata.num_columns()).collect()
        } else {
            table.places.iter().map(|p| p.column).collect()
        };
        self.held = HeldChunks::fetch(file, metadata, &needed)?;
        let mut work = Work { file, table, metadata, held: &self.held, examiner, product };

        let mut open = work.open_leaves()?;
        let is_dropped = work.examine(&mut open, self.first_row, flush)?;
        if is_dropped.contains(&true) {
            let pandas = table.new_keys.iter().flatten().find(|key| key.key == "pandas");
            check_droppable(pandas.and_then(|key| key.value.as_ref()))?;
        }
        self.columns.resize_with(metadata.num_columns(), Column::default);
        self.is_filtered =
            product == Product::Survivors && open.iter().any(|leaf| leaf.has_changed) || is_dropped.contains(&true);
        for OpenLeaf { index, sink, has_changed, .. } in open {
            let column = &mut self.columns[table.places[index].column];
            match sink {
                Sink::Texts(writer) if has_changed => column.rewritten = Some(writer.finish()?),
                Sink::Segments(writer) => column.added = writer.finish()?,
                _ => {}
            }
        }
        if self.is_filtered {
            self.rows = is_dropped.iter().filter(|&is_dropped| !is_dropped).count();
            for (index, column) in self.columns.iter_mut().enumerate().filter(|_| self.rows > 0) {
                column.rewritten = Some(work.survivors(index, &is_dropped)?);
            }
        }
        Ok(())
    }
}

impl<'e> Work<'_, 'e> {
    fn rows(&self) -> usize {
        self.metadata.num_rows() as usize
    }

    fn pages(&self, column: usize) -> Result<Pages> {
        self.examiner.job.control.check()?;
        Pages::new(self.held.get(self.file, self.metadata, column)?, self.metadata.column(column), self.rows())
    }

    /// The leaves whose rows must be read: those that may hold a token, or whose nulls count.
    fn open_leaves(&mut self) -> Result<Vec<OpenLeaf>> {
        let (mut open, mut room, table) = (Vec::new(), HELD_PAGES, self.table);
        for (index, (leaf, place)) in table.leaves.iter().zip(&table.places).enumerate() {
            let old = self.metadata.column(place.column);
            let mut pages = self.pages(place.column)?;
            let sifted = match leaf.content {
                Content::Null if self.product != Product::Segmented => continue,
                Content::Null => Sifted::Suspect,
                _ => pages.sift(&mut room, |page| leaf.may_matter(self.examiner, page))?,
            };
            if sifted == Sifted::Clean && self.examiner.job.fields.reads_all() {
                continue;
            }
            if sifted != Sifted::Suspect {
                pages = self.pages(place.column)?;
            }
            let (entries, has_changed) = if sifted != Sifted::Clean && self.product.is_copy() {
                self.entries(Some(leaf), &pages)?
            } else {
                (Vec::new(), false)
            };
            let sink = match self.product {
                Product::Edited if sifted != Sifted::Clean => {
                    Sink::Texts(Box::new(self.text_writer(place.column, &mut pages, &entries)?))
                }
                Product::Segmented => {
                    let first = place.column + 1 + index * SEGMENT_FIELDS.len();
                    Sink::Segments(Box::new(SegmentWriter::new(old, &table.new_schema.columns()[first..])))
                }
                _ => Sink::Nothing,
            };
            open.push(OpenLeaf { index, reader: RowReader::new(pages), sink, has_changed });
        }
        Ok(open)
    }

    /// What a chunk's dictionary becomes, and whether that is a change. An entry that no row uses may hold a token too.
    fn entries(&mut self, leaf: Option<&Leaf>, pages: &Pages) -> Result<(Vec<ByteArray>, bool)> {
        let (mut entries, mut has_changed) = (Vec::new(), false);
        for old in pages.entries()? {
            match leaf.map_or(Ok(Some(&old[..])), |leaf| leaf.entry(self.examiner, &old))? {
                Some(same) if std::ptr::eq(same, &*old) => entries.push(old.into()),
                new => {
                    entries.extend(new.map(ByteArray::from));
                    has_changed = true;
                }
            }
        }
        Ok((entries, has_changed))
    }

    fn text_writer(
        &self,
        column: usize,
        pages: &mut Pages,
        entries: &[ByteArray],
    ) -> Result<ChunkWriter<ByteArrayType>> {
        let old = self.metadata.column(column);
        if self.table.is_categorical[column] && !entries.is_empty() {
            ChunkWriter::with_entries(old, entries)
        } else {
            Ok(ChunkWriter::like(old, pages))
        }
    }

    /// Takes the open leaves through their rows together. Returns which are dropped, if the product can drop any.
    fn examine(&mut self, open: &mut [OpenLeaf], first_row: u64, flush: Flush<'_, 'e>) -> Result<Vec<bool>> {
        let (leaves, mut is_dropped) = (&self.table.leaves, Vec::new());
        if open.is_empty() && self.examiner.job.fields.reads_all() {
            self.examiner.log.tally.records += self.rows() as u64;
            return Ok(is_dropped);
        }
        let (mut done, mut step) = (0, *BATCH_ROWS.start());
        while done < self.rows() {
            let (rows, mut bytes) = (step.min(self.rows() - done), 1);
            open.iter_mut().try_for_each(|leaf| leaf.reader.read(rows))?;
            let mut batch = Batch::new(self.examiner, rows);
            for &OpenLeaf { index, ref reader, .. } in open.iter() {
                reader.for_each_value(|row, indices, slot| {
                    let text = reader.batch.values[slot].data();
                    bytes += text.len();
                    batch.add(self.examiner, &leaves[index], row, text, || Cell {
                        row,
                        leaf: index,
                        indices: indices.clone(),
                        slot,
                        text,
                    });
                });
            }
            let mut changes = batch.examine(self.examiner, leaves, first_row + done as u64, flush)?;
            for OpenLeaf { index, reader, sink, has_changed } in open.iter_mut() {
                let own = std::mem::take(&mut changes.leaves[*index]);
                *has_changed |= !own.replaced.is_empty();
                own.replaced.into_iter().for_each(|(slot, text)| reader.batch.values[slot] = text.into());
                match sink {
                    Sink::Nothing => {}
                    Sink::Texts(writer) => {
                        writer.write(&reader.batch.values, &reader.batch.definitions, &reader.batch.repetitions)?
                    }
                    Sink::Segments(writer) => writer.write(reader, own.segments)?,
                }
            }
            if self.product == Product::Survivors {
                is_dropped.append(&mut changes.is_dropped);
            }
            (done, step) = (done + rows, (rows * BATCH_BYTES / bytes).clamp(1, *BATCH_ROWS.end().min(&(2 * rows))));
        }
        Ok(is_dropped)
    }

    /// A column's chunk without the dropped rows. Its values are copied in their physical type, so its type stays.
    fn survivors(&mut self, column: usize, is_dropped: &[bool]) -> Result<Chunk> {
        fn copy<T: DataType>(mut writer: ChunkWriter<T>, pages: Pages, is_dropped: &[bool]) -> Result<Chunk> {
            writer.copy_survivors(RowReader::new(pages), is_dropped)?;
            writer.finish()
        }
        let (old, mut pages, table) = (self.metadata.column(column), self.pages(column)?, self.table);
        match old.column_type() {
            Physical::BOOLEAN => copy(ChunkWriter::<BoolType>::like(old, &mut pages), pages, is_dropped),
            Physical::INT32 => copy(ChunkWriter::<Int32Type>::like(old, &mut pages), pages, is_dropped),
            Physical::INT64 => copy(ChunkWriter::<Int64Type>::like(old, &mut pages), pages, is_dropped),
            Physical::INT96 => copy(ChunkWriter::<Int96Type>::like(old, &mut pages), pages, is_dropped),
            Physical::FLOAT => copy(ChunkWriter::<FloatType>::like(old, &mut pages), pages, is_dropped),
            Physical::DOUBLE => copy(ChunkWriter::<DoubleType>::like(old, &mut pages), pages, is_dropped),
            Physical::FIXED_LEN_BYTE_ARRAY => {
                copy(ChunkWriter::<FixedLenByteArrayType>::like(old, &mut pages), pages, is_dropped)
            }
            Physical::BYTE_ARRAY => {
                let leaf =
                    table.places.iter().position(|place| place.column == column).map(|index| &table.leaves[index]);
                let entries = if table.is_categorical[column] { self.entries(leaf, &pages)?.0 } else { Vec::new() };
                copy(self.text_writer(column, &mut pages, &entries)?, pages, is_dropped)
            }
        }
    }
}

//! A column of texts, in any of Arrow's six layouts for them, or as a dictionary of one.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray, BinaryViewArray, LargeBinaryArray, new_empty_array};
use arrow_buffer::NullBuffer;
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType};
use arrow_select::take::{TakeOptions, take};

use crate::error::Result;
use crate::{parallel, stop};

/// A run stays in the cache, for the two passes that count its characters and search it.
const RUN_BYTES: usize = 1 << 15;
/// Where runs are short, an interruption is looked for after this many rows.
const CHECKPOINT_ROWS: usize = 64;
/// A view holds a text this short itself.
const MAX_INLINE_BYTES: usize = 12;

pub struct TextColumn {
    data_type: DataType,
    /// At least one.
    chunks: Vec<TextArray>,
}

/// One array of texts. Strings are read as binary. The search takes any bytes, so their UTF-8 needs no check.
pub enum TextArray {
    /// With 32-bit offsets.
    Small(BinaryArray),
    /// With 64-bit offsets.
    Large(LargeBinaryArray),
    /// With views.
    View(BinaryViewArray),
}

type VisitRun<'a> = dyn FnMut(&[u8], &[usize]) -> Result<()> + 'a;

/// Some rows of one chunk: the work for one thread at a time.
pub struct Rows<'a> {
    chunk: &'a TextArray,
    range: Range<usize>,
}

impl TextColumn {
    /// `None` if `data_type` holds no texts.
    pub fn new(
        data_type: DataType,
        arrays: impl Iterator<Item = Result<ArrayRef, ArrowError>>,
    ) -> Result<Option<Self>> {
        let Some(text_type) = text_type(&data_type) else { return Ok(None) };
        let mut chunks = arrays.map(|array| TextArray::read(&array?)).collect::<Result<Vec<_>, _>>()?;
        if chunks.is_empty() {
            chunks.push(TextArray::read(&new_empty_array(&data_type))?);
        }
        Ok(Some(Self { data_type: text_type, chunks }))
    }

    /// The type of the texts themselves.
    pub fn data_type(&self) -> &DataType {
        &self.data_type
    }

    pub fn is_string(&self) -> bool {
        self.data_type.is_string()
    }

    /// The size of all texts together.
    pub fn bytes(&self) -> usize {
        let bytes = |chunk: &TextArray| match chunk {
            TextArray::Small(array) => (array.offsets().last() - array.offsets()[0]) as usize,
            TextArray::Large(array) => (array.offsets().last() - array.offsets()[0]) as usize,
            TextArray::View(array) => array.lengths().map(|len| len as usize).sum(),
        };
        self.chunks.iter().map(bytes).sum()
    }

    /// `work` of each share of the rows, in order.
    pub fn map<T: Send>(&self, threads: usize, work: impl Fn(&Rows) -> Result<T> + Sync) -> Result<Vec<T>> {
        let threads = if threads > 1 && parallel::share_count(self.bytes(), threads) > 1 { threads } else { 1 };
        let mut shares = Vec::new();
        for chunk in &self.chunks {
            let ranges = parallel::share_rows(chunk.array().len(), |row| chunk.value(row).len(), threads);
            shares.extend(ranges.into_iter().map(|range| Rows { chunk, range }));
        }
        parallel::map(&shares, threads, work)
    }
}

/// The type of a column's texts, if it has any. One that is all null could be anything, so it counts as strings.
pub fn text_type(data_type: &DataType) -> Option<DataType> {
    match data_type {
        DataType::Null => Some(DataType::Utf8),
        DataType::Dictionary(_, values) => text_type(values),
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView => Some(data_type.clone()),
        other => other.is_string().then(|| other.clone()),
    }
}

impl TextArray {
    /// Takes an array that has a [`text_type`].
    pub fn read(array: &ArrayRef) -> Result<Self, ArrowError> {
        Ok(match array.data_type() {
            DataType::Null => Self::Small(BinaryArray::new_null(array.len())),
            DataType::Utf8 | DataType::Binary => Self::Small(checked(array, DataType::Binary)?),
            DataType::LargeUtf8 | DataType::LargeBinary => Self::Large(checked(array, DataType::LargeBinary)?),
            DataType::Utf8View | DataType::BinaryView => Self::View(checked(array, DataType::BinaryView)?),
            _ => {
                // A view for each row points into the dictionary, so no text is copied.
                let dictionary = array.as_any_dictionary();
                let entries = match Self::read(dictionary.values())? {
                    Self::Small(entries) => BinaryViewArray::from(&entries),
                    Self::Large(entries) => BinaryViewArray::from(&entries),
                    Self::View(entries) => entries,
                };
                let rows = take(&entries, dictionary.keys(), Some(TakeOptions { check_bounds: true }))?;
                Self::View(rows.as_binary_view().clone())
            }
        })
    }

    /// `None` for a null.
    #[inline]
    pub fn get(&self, row: usize) -> Option<&[u8]> {
        self.array().is_valid(row).then(|| self.value(row))
    }

    fn array(&self) -> &dyn Array {
        match self {
            Self::Small(array) => array,
            Self::Large(array) => array,
            Self::View(array) => array,
        }
    }

    #[inline(always)]
    fn value(&self, row: usize) -> &[u8] {
        match self {
            Self::Small(array) => array.value(row),
            Self::Large(array) => array.value(row),
            Self::View(array) => array.value(row),
        }
    }
}

impl Rows<'_> {
    /// Goes through the rows in runs that lie end to end in memory, because a search gains speed only over some
    /// distance. `visit` gets a run's text, and where each row ends in it.
    #[inline(always)]
    pub fn for_each_run(&self, mut visit: impl FnMut(&[u8], &[usize]) -> Result<()>) -> Result<()> {
        match self.chunk {
            TextArray::Small(array) => self.runs(|row| (array.value_data(), array.value(row)), &mut visit),
            TextArray::Large(array) => self.runs(|row| (array.value_data(), array.value(row)), &mut visit),
            TextArray::View(array) => self.runs(|row| (buffer_of(array, row), array.value(row)), &mut visit),
        }
    }

    /// `locate` gives the buffer that holds a row, and the row.
    #[inline(always)]
    fn runs<'b>(&self, locate: impl Fn(usize) -> (&'b [u8], &'b [u8]), visit: &mut VisitRun) -> Result<()> {
        let nulls = self.chunk.array().nulls();
        let (mut buffer, mut start, mut len): (&[u8], _, _) = (&[], 0, 0);
        let mut ends = Vec::new();
        for row in self.range.clone() {
            if !nulls.is_some_and(|nulls| nulls.is_null(row)) {
                let (holder, text) = locate(row);
                let at = text.as_ptr().addr() - holder.as_ptr().addr();
                if !std::ptr::eq(holder, buffer) || at != start + len || len >= RUN_BYTES {
                    visit(&buffer[start..][..len], &ends)?;
                    if len >= RUN_BYTES || row % CHECKPOINT_ROWS == 0 {
                        stop::checkpoint();
                    }
                    ends.clear();
                    (buffer, start, len) = (holder, at, 0);
                }
                len += text.len();
            }
            ends.push(len);
        }
        visit(&buffer[start..][..len], &ends)
    }

    /// Each row's text. That of a null is empty.
    #[inline]
    pub fn texts(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        let nulls = self.chunk.array().nulls();
        let text = move |row| if nulls.is_some_and(|nulls| nulls.is_null(row)) { &[] } else { self.chunk.value(row) };
        self.range.clone().map(text)
    }

    /// For each row, whether it is not null.
    pub fn validity(&self) -> impl Iterator<Item = bool> {
        let nulls = self.chunk.array().nulls();
        self.range.clone().map(move |row| nulls.is_none_or(|nulls| nulls.is_valid(row)))
    }

    pub fn nulls(&self) -> Option<NullBuffer> {
        self.chunk.array().nulls().map(|nulls| nulls.slice(self.range.start, self.range.len()))
    }
}

#[inline(always)]
fn buffer_of(array: &BinaryViewArray, row: usize) -> &[u8] {
    match array.value(row) {
        inline if inline.len() <= MAX_INLINE_BYTES => inline,
        _ => &array.data_buffers()[(array.views()[row] >> 64) as u32 as usize],
    }
}

/// Reads `array` as `binary`. An import checks nothing, and arrow's accessors trust the offsets and views.
fn checked<A: From<ArrayData>>(array: &ArrayRef, binary: DataType) -> Result<A, ArrowError> {
    Ok(array.to_data().into_builder().data_type(binary).build()?.into())
}

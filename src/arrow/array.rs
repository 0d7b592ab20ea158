//! One array of texts, in any of Arrow's six layouts for them, or as a dictionary of one.
//!
//! An import checks nothing, and a check of its own would be another pass over the rows. So [`TextArray::text`]
//! checks each place as it is read. Only the buffers' sizes must be trusted: the interface gives no way to check them.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, downcast_integer_array};
use arrow_buffer::{ArrowNativeType, Buffer, NullBuffer, ScalarBuffer};
use arrow_data::{ByteView, MAX_INLINE_VIEW_LEN};
use arrow_schema::{ArrowError, DataType};

/// Strings are read as binary. The search takes any bytes, so their UTF-8 needs no check.
pub struct TextArray {
    layout: Layout,
    /// Where the texts lie. With views, the first is the views themselves, which hold the short ones.
    buffers: Vec<Buffer>,
    nulls: Option<NullBuffer>,
    len: usize,
}

enum Layout {
    Offsets(ScalarBuffer<i32>),
    LargeOffsets(ScalarBuffer<i64>),
    Views(ScalarBuffer<u128>),
    /// For a dictionary, each row's place among the entries.
    Places(Vec<Place>),
}

/// Some bytes in one of an array's buffers.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub buffer: usize,
    pub start: usize,
    pub len: usize,
}

impl Place {
    /// Takes in `next` if that lies right behind this.
    #[inline(always)]
    pub fn absorb(&mut self, next: Self) -> bool {
        let is_adjacent = next.buffer == self.buffer && next.start == self.start.wrapping_add(self.len);
        if is_adjacent {
            // A broken length must stay too long.
            self.len = self.len.saturating_add(next.len);
        }
        is_adjacent
    }

    /// The place of some of these bytes.
    #[inline(always)]
    pub fn part(self, range: Range<usize>) -> Self {
        Self { buffer: self.buffer, start: self.start + range.start, len: range.end - range.start }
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
        if let Some(dictionary) = array.as_any_dictionary_opt() {
            return Self::read(dictionary.values())?.picked(dictionary.keys());
        }
        let (data_type, len, nulls, offset, mut buffers, _) = array.to_data().into_parts();
        // An import takes a size from the last offset, even a negative one.
        if buffers.iter().any(|buffer| isize::try_from(buffer.len()).is_err()) {
            return Err(broken("a buffer has a negative size"));
        }
        let layout = match data_type {
            DataType::Null => return Ok(Self::of_places(vec![None; len], Vec::new())),
            DataType::Utf8 | DataType::Binary => Layout::Offsets(ScalarBuffer::new(buffers.remove(0), offset, len + 1)),
            DataType::LargeUtf8 | DataType::LargeBinary => {
                Layout::LargeOffsets(ScalarBuffer::new(buffers.remove(0), offset, len + 1))
            }
            _ => {
                let views = ScalarBuffer::new(buffers[0].clone(), offset, len);
                buffers[0] = views.inner().clone();
                Layout::Views(views)
            }
        };
        Ok(Self { layout, buffers, nulls, len })
    }

    /// The rows that `keys` name. This costs nothing for the other entries, which many chunks may share.
    fn picked(self, keys: &dyn Array) -> Result<Self, ArrowError> {
        let place = |key: Option<usize>| match key {
            Some(key) if key >= self.len => Err(broken("a key lies outside its dictionary")),
            _ => Ok(key.filter(|&key| !self.is_null(key)).map(|key| self.place(key))),
        };
        let places: Result<_, _> = downcast_integer_array!(
            keys => keys.iter().map(|key| place(key.map(ArrowNativeType::as_usize))).collect(),
            other => unreachable!("keys are integers, not {other}")
        );
        Ok(Self::of_places(places?, self.buffers))
    }

    fn of_places(places: Vec<Option<Place>>, mut buffers: Vec<Buffer>) -> Self {
        // An empty text is in the first buffer.
        buffers.resize(buffers.len().max(1), Buffer::default());
        let nulls = Some(places.iter().map(Option::is_some).collect());
        let layout = Layout::Places(places.iter().map(|place| place.unwrap_or_default()).collect());
        Self { layout, buffers, nulls, len: places.len() }
    }

    /// `None` for a null. Panics if the array is broken, which none from a reader of files is.
    #[inline]
    pub fn get(&self, row: usize) -> Option<&[u8]> {
        (!self.is_null(row)).then(|| self.text(self.place(row)).expect("the array was validated"))
    }

    /// Whether a row takes any room, even if it is null.
    pub fn stores_bytes(&self, row: usize) -> bool {
        self.place(row).len > 0
    }

    pub(super) fn rows(&self) -> usize {
        self.len
    }

    /// The bytes at a place that [`Self::text`] has accepted, without a copy.
    pub(super) fn slice(&self, Place { buffer, start, len }: Place) -> Buffer {
        self.buffers[buffer].slice_with_length(start, len)
    }

    pub(super) fn nulls(&self) -> Option<&NullBuffer> {
        self.nulls.as_ref()
    }

    #[inline(always)]
    pub(super) fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// About how many bytes these rows hold.
    pub(super) fn bytes(&self, rows: Range<usize>) -> usize {
        let claimed = match &self.layout {
            Layout::Offsets(offsets) => place_from_offsets(offsets[rows.start].into(), offsets[rows.end].into()),
            Layout::LargeOffsets(offsets) => place_from_offsets(offsets[rows.start], offsets[rows.end]),
            // The view of a null may hold anything.
            Layout::Views(_) | Layout::Places(_) => {
                return rows
                    .filter(|&row| !self.is_null(row))
                    .map(|row| self.place(row).len)
                    .fold(0, usize::saturating_add);
            }
        };
        claimed.len.min(self.buffers[0].len())
    }

    /// Where the array says that a row is.
    #[inline(always)]
    pub(super) fn place(&self, row: usize) -> Place {
        match &self.layout {
            Layout::Offsets(offsets) => place_from_offsets(offsets[row].into(), offsets[row + 1].into()),
            Layout::LargeOffsets(offsets) => place_from_offsets(offsets[row], offsets[row + 1]),
            Layout::Views(views) => {
                let ByteView { length, buffer_index, offset, .. } = views[row].into();
                let (buffer, start) = match length {
                    // The text follows the length.
                    ..=MAX_INLINE_VIEW_LEN => (0, row * size_of::<u128>() + size_of_val(&length)),
                    _ => (buffer_index as usize + 1, offset as usize),
                };
                Place { buffer, start, len: length as usize }
            }
            Layout::Places(places) => places[row],
        }
    }

    /// The bytes at a place, unless it lies outside the buffers.
    #[inline(always)]
    pub(super) fn text(&self, Place { buffer, start, len }: Place) -> Result<&[u8], ArrowError> {
        let text = self.buffers.get(buffer).and_then(|buffer| buffer.get(start..)?.get(..len));
        text.ok_or_else(|| broken("a row lies outside its buffer"))
    }
}

/// Offsets that are negative, or that fall, give a place that no buffer holds.
#[inline(always)]
fn place_from_offsets(start: i64, end: i64) -> Place {
    Place { buffer: 0, start: start as usize, len: end.wrapping_sub(start) as usize }
}

fn broken(cause: &str) -> ArrowError {
    ArrowError::InvalidArgumentError(cause.into())
}

//! One array of texts, in any of Arrow's six layouts for them, or as a dictionary of one.
//!
//! An import checks nothing, and a check of its own would be another pass over the rows. So [`TextArray::text`]
//! checks each place as it is read. Only the buffers' sizes must be trusted: the interface has no other source for them.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray, BinaryViewArray, LargeBinaryArray};
use arrow_buffer::{Buffer, NullBuffer, ScalarBuffer};
use arrow_data::{ArrayData, ByteView, MAX_INLINE_VIEW_LEN};
use arrow_schema::{ArrowError, DataType};
use arrow_select::take::{TakeOptions, take};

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
        let data = match array.data_type() {
            DataType::Null | DataType::Dictionary(..) => as_views(array)?.into_data(),
            _ => array.to_data(),
        };
        let (data_type, len, nulls, offset, mut buffers, _) = data.into_parts();
        // An import takes a size from the last offset, even a negative one.
        if buffers.iter().any(|buffer| isize::try_from(buffer.len()).is_err()) {
            return Err(ArrowError::InvalidArgumentError("a buffer has a negative size".into()));
        }
        let layout = match data_type {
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

    /// `None` for a null. Panics if the array is broken, which none from a reader of files is.
    #[inline]
    pub fn get(&self, row: usize) -> Option<&[u8]> {
        (!self.is_null(row)).then(|| self.text(self.place(row)).expect("the array was validated"))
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
            Layout::Views(views) => {
                let length = |row: usize| ByteView::from(views[row]).length as usize;
                return rows.filter(|&row| !self.is_null(row)).map(length).sum();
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
        }
    }

    /// The bytes at a place, unless it lies outside the buffers.
    #[inline(always)]
    pub(super) fn text(&self, Place { buffer, start, len }: Place) -> Result<&[u8], ArrowError> {
        let text = self.buffers.get(buffer).and_then(|buffer| buffer.get(start..)?.get(..len));
        text.ok_or_else(|| ArrowError::InvalidArgumentError("a row lies outside its buffer".into()))
    }
}

/// Offsets that are negative, or that fall, give a place that no buffer holds.
#[inline(always)]
fn place_from_offsets(start: i64, end: i64) -> Place {
    Place { buffer: 0, start: start as usize, len: end.wrapping_sub(start) as usize }
}

/// For a dictionary, each row's view points into the entries, so no text is copied.
fn as_views(array: &ArrayRef) -> Result<BinaryViewArray, ArrowError> {
    /// Arrow's own kernels trust offsets and views.
    fn checked<A: From<ArrayData>>(array: &ArrayRef, binary: DataType) -> Result<A, ArrowError> {
        Ok(array.to_data().into_builder().data_type(binary).build()?.into())
    }
    Ok(match array.data_type() {
        DataType::Null => BinaryViewArray::new_null(array.len()),
        DataType::Utf8 | DataType::Binary => (&checked::<BinaryArray>(array, DataType::Binary)?).into(),
        DataType::LargeUtf8 | DataType::LargeBinary => {
            (&checked::<LargeBinaryArray>(array, DataType::LargeBinary)?).into()
        }
        DataType::Utf8View | DataType::BinaryView => checked(array, DataType::BinaryView)?,
        _ => {
            let (dictionary, options) = (array.as_any_dictionary(), TakeOptions { check_bounds: true });
            take(&as_views(dictionary.values())?, dictionary.keys(), Some(options))?.as_binary_view().clone()
        }
    })
}

//! The texts of a result. Most stand in the input as they are, so they are pointed to, and not copied.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::builder::make_view;
use arrow_array::{ArrayRef, BinaryArray, BinaryViewArray, LargeBinaryArray};
use arrow_buffer::{Buffer, NullBuffer};
use arrow_data::{ByteView, MAX_INLINE_VIEW_LEN};
use arrow_schema::DataType;

use super::array::{Place, TextArray};
use super::build::Offsets;
use super::column::{Rows, Run};
use crate::error::{Error, Result};
use crate::stop::{append, reserved};

/// A view's length and offset are signed 32-bit numbers.
const MAX_VIEW_BYTES: usize = i32::MAX as usize;

/// The texts for one chunk of a result.
pub struct Texts<'a> {
    source: &'a TextArray,
    /// What is not in the source.
    own: Vec<u8>,
    /// The room to make in `own` once it is needed.
    expected_bytes: usize,
    layout: Layout,
}

enum Layout {
    /// The texts lie end to end: first `own`, then `pending`. If nothing else ever comes, that is never copied.
    Packed { ends: Offsets, pending: Place },
    /// A view's buffer is one of the source's, or after those one of `filled`, or after those `own`.
    Views { views: Vec<u128>, filled: Vec<Buffer> },
}

impl<'a> Texts<'a> {
    /// For texts that are made from `rows`, in the layout of `data_type`.
    pub fn new(rows: &Rows<'a>, data_type: &DataType) -> Self {
        let layout = match data_type {
            DataType::Utf8View | DataType::BinaryView => {
                Layout::Views { views: Vec::with_capacity(rows.range.len()), filled: Vec::new() }
            }
            _ => Layout::Packed { ends: Offsets(Vec::with_capacity(rows.range.len())), pending: Place::default() },
        };
        Self { source: rows.chunk, own: Vec::new(), expected_bytes: rows.chunk.bytes(rows.range.clone()), layout }
    }

    /// Appends a text that is `range` of a run.
    #[inline(always)]
    pub fn share(&mut self, run: &Run, range: Range<usize>) -> Result<()> {
        let place = run.place.part(range.clone());
        match &mut self.layout {
            Layout::Packed { ends, pending } => {
                if place.len > 0 && !pending.absorb(place) {
                    let earlier = std::mem::replace(pending, place);
                    settle(self.source, earlier, &mut self.own, &mut self.expected_bytes);
                }
                ends.0.push(self.own.len() + pending.len);
            }
            Layout::Views { .. } if place.start > MAX_VIEW_BYTES => return self.copy(&run.text[range]),
            Layout::Views { views, .. } => push_view(views, &run.text[range], place.buffer, place.start),
        }
        Ok(())
    }

    /// Appends a text that is not in the input.
    pub fn copy(&mut self, text: &[u8]) -> Result<()> {
        self.write(|own| {
            append(own, text);
            Ok(())
        })
    }

    /// Appends the text that `write` appends to its argument.
    #[inline(always)]
    pub fn write(&mut self, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
        match &mut self.layout {
            Layout::Packed { ends, pending } => {
                make_room(&mut self.own, &mut self.expected_bytes);
                settle(self.source, std::mem::take(pending), &mut self.own, &mut self.expected_bytes);
                write(&mut self.own)?;
                ends.0.push(self.own.len());
            }
            Layout::Views { views, filled } => {
                if self.own.len() > MAX_VIEW_BYTES / 2 {
                    filled.push(std::mem::take(&mut self.own).into());
                }
                make_room(&mut self.own, &mut self.expected_bytes);
                let start = self.own.len();
                write(&mut self.own)?;
                if self.own.len() - start > MAX_VIEW_BYTES {
                    return Err(Error::Input("a row would pass the limit of 2 GiB for a column of views".into()));
                }
                push_view(views, &self.own[start..], self.source.buffers().len() + filled.len(), start);
            }
        }
        Ok(())
    }

    /// The type for these chunks: that of the input, unless its offsets are too narrow.
    pub fn data_type(input: &DataType, chunks: impl Iterator<Item = &'a Self>) -> DataType {
        let offsets = chunks.filter_map(|texts| match &texts.layout {
            Layout::Packed { ends, .. } => Some(ends),
            Layout::Views { .. } => None,
        });
        match (input, Offsets::overflow(offsets)) {
            (DataType::Utf8, true) => DataType::LargeUtf8,
            (DataType::Binary, true) => DataType::LargeBinary,
            _ => input.clone(),
        }
    }

    /// A binary array with the layout of `data_type`, which is what [`Self::data_type`] gave.
    pub fn into_array(mut self, data_type: &DataType, nulls: Option<NullBuffer>) -> ArrayRef {
        match self.layout {
            Layout::Packed { ends, pending } => {
                let bytes = if self.own.is_empty() {
                    self.source.buffers()[pending.buffer].slice_with_length(pending.start, pending.len)
                } else {
                    settle(self.source, pending, &mut self.own, &mut self.expected_bytes);
                    self.own.into()
                };
                match data_type {
                    DataType::Utf8 | DataType::Binary => Arc::new(BinaryArray::new(ends.buffer(), bytes, nulls)),
                    _ => Arc::new(LargeBinaryArray::new(ends.buffer(), bytes, nulls)),
                }
            }
            Layout::Views { mut views, filled } => {
                let buffers = trimmed(&mut views, &[self.source.buffers(), &filled, &[self.own.into()]].concat());
                debug_assert!(BinaryViewArray::try_new(views.clone().into(), buffers.clone(), nulls.clone()).is_ok());
                // SAFETY: `push_view` made each view from the bytes that it points to, and `trimmed` kept those.
                // Checking that again would fetch a cache line for each.
                Arc::new(unsafe { BinaryViewArray::new_unchecked(views.into(), buffers.into(), nulls) })
            }
        }
    }
}

#[inline(always)]
fn make_room(own: &mut Vec<u8>, expected_bytes: &mut usize) {
    if *expected_bytes > 0 {
        reserved(own.try_reserve_exact(std::mem::take(expected_bytes)));
    }
}

/// Copies the pending texts, which can no longer be shared.
#[inline(always)]
fn settle(source: &TextArray, place: Place, own: &mut Vec<u8>, expected_bytes: &mut usize) {
    if place.len > 0 {
        make_room(own, expected_bytes);
        append(own, source.text(place).expect("it lies within runs that were read"));
    }
}

#[inline(always)]
fn push_view(views: &mut Vec<u128>, text: &[u8], buffer: usize, start: usize) {
    reserved(views.try_reserve(1));
    views.push(make_view(text, buffer as u32, start as u32));
}

/// The parts of `buffers` that `views` point into, and the views changed to match.
///
/// Arrow's writers store whole buffers, so each chunk would otherwise bring all of the input with it.
fn trimmed(views: &mut [u128], buffers: &[Buffer]) -> Vec<Buffer> {
    let pointing = |view: u128| Some(ByteView::from(view)).filter(|view| view.length > MAX_INLINE_VIEW_LEN);
    let mut extents = vec![(u32::MAX, 0); buffers.len()];
    for view in views.iter().filter_map(|&view| pointing(view)) {
        let (start, end) = &mut extents[view.buffer_index as usize];
        (*start, *end) = ((*start).min(view.offset), (*end).max(view.offset as usize + view.length as usize));
    }
    let (mut kept, mut indices) = (Vec::new(), Vec::with_capacity(buffers.len()));
    for (buffer, &(start, end)) in buffers.iter().zip(&extents) {
        indices.push(kept.len() as u32);
        kept.extend((end > 0).then(|| buffer.slice_with_length(start as usize, end - start as usize)));
    }
    for view in views {
        if let Some(old) = pointing(*view) {
            let buffer = old.buffer_index as usize;
            *view = ByteView { buffer_index: indices[buffer], offset: old.offset - extents[buffer].0, ..old }.into();
        }
    }
    kept
}

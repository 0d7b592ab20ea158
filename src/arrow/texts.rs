//! The texts of a result. Most stand in the input as they are, so they are pointed to, and not copied.
//!
//! Only stretches of which every byte is in the result are shared. Arrow's writers store whole buffers, so a gap would
//! carry removed tokens, and rows that the caller had filtered out, into files.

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
/// An offset is the sum of two lengths, so each stays under this.
const MAX_BUFFER_BYTES: usize = MAX_VIEW_BYTES / 2;
/// A shorter stretch costs less to copy than it would cost as a buffer of its own.
const MIN_SHARED_BYTES: usize = 1 << 13;
/// While less than one byte in this many has been copied, the rest may yet be shared.
const MOSTLY_SHARED: usize = 32;

/// The texts for one chunk of a result.
pub struct Texts<'a> {
    source: &'a TextArray,
    /// The texts that were copied or written.
    own: Vec<u8>,
    /// The size of the source's rows, until `own` has been given that much room.
    expected_bytes: usize,
    /// The last texts, as far as they lie end to end in the source. They count as following `own`, and are copied there
    /// unless they can be shared.
    pending: Place,
    index: Index,
}

/// How the result says where each text is.
enum Index {
    /// All texts lie end to end, so they are shared only if all are pending.
    Packed(Offsets),
    Views(Views),
}

struct Views {
    views: Vec<u128>,
    /// The index of the first view of the pending texts.
    first_pending: usize,
    buffers: Vec<Buffer>,
    /// The place in `buffers` that is kept for `own`.
    own_index: usize,
}

impl<'a> Texts<'a> {
    /// For texts that are made from `rows`, in the layout of `data_type`.
    pub fn new(rows: &Rows<'a>, data_type: &DataType) -> Self {
        let index = match data_type {
            DataType::Utf8View | DataType::BinaryView => {
                let (views, buffers) = (Vec::with_capacity(rows.range.len()), vec![Buffer::default()]);
                Index::Views(Views { views, first_pending: 0, buffers, own_index: 0 })
            }
            _ => Index::Packed(Offsets(Vec::with_capacity(rows.range.len()))),
        };
        let (source, expected_bytes) = (rows.chunk, rows.chunk.bytes(rows.range.clone()));
        Self { source, own: Vec::new(), expected_bytes, pending: Place::default(), index }
    }

    /// Appends a text that is `range` of a run.
    #[inline(always)]
    pub fn keep(&mut self, run: &Run, range: Range<usize>) -> Result<()> {
        let (place, has_views) = (run.place.part(range.clone()), matches!(self.index, Index::Views(_)));
        let is_full = has_views && self.pending.len > MAX_BUFFER_BYTES;
        // A short text is held by its view, so it need not end the stretch.
        let needs_buffer = place.len > if has_views { MAX_INLINE_VIEW_LEN as usize } else { 0 };
        if (is_full || !self.pending.absorb(place)) && needs_buffer {
            self.settle();
            self.pending = place;
        }
        let end = self.own.len() + self.pending.len;
        self.index.push(&run.text[range], end)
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
        self.settle();
        self.make_room();
        let start = self.own.len();
        write(&mut self.own)?;
        self.index.push(&self.own[start..], self.own.len())?;
        self.start_stretch();
        Ok(())
    }

    /// The type for these chunks: that of the input, unless its offsets are too narrow.
    pub fn data_type(input: &DataType, chunks: impl Iterator<Item = &'a Self>) -> DataType {
        let offsets = chunks.filter_map(|texts| match &texts.index {
            Index::Packed(ends) => Some(ends),
            Index::Views(_) => None,
        });
        match (input, Offsets::overflow(offsets)) {
            (DataType::Utf8, true) => DataType::LargeUtf8,
            (DataType::Binary, true) => DataType::LargeBinary,
            _ => input.clone(),
        }
    }

    /// A binary array with the layout of `data_type`, which is what [`Self::data_type`] gave.
    pub fn into_array(mut self, data_type: &DataType, nulls: Option<NullBuffer>) -> ArrayRef {
        let bytes = if matches!(self.index, Index::Packed(_)) && self.own.is_empty() {
            self.source.slice(self.pending)
        } else {
            self.settle();
            self.own.into()
        };
        match (self.index, data_type) {
            (Index::Packed(ends), DataType::Utf8 | DataType::Binary) => {
                Arc::new(BinaryArray::new(ends.buffer(), bytes, nulls))
            }
            (Index::Packed(ends), _) => Arc::new(LargeBinaryArray::new(ends.buffer(), bytes, nulls)),
            (Index::Views(Views { views, mut buffers, own_index, .. }), _) => {
                buffers[own_index] = bytes;
                debug_assert!(BinaryViewArray::try_new(views.clone().into(), buffers.clone(), nulls.clone()).is_ok());
                // SAFETY: each view was made from its text, and `settle` has put that where the view points. Checking
                // it again would fetch a cache line for each.
                Arc::new(unsafe { BinaryViewArray::new_unchecked(views.into(), buffers.into(), nulls) })
            }
        }
    }

    /// Shares or copies the pending texts.
    #[inline(always)]
    fn settle(&mut self) {
        let pending = std::mem::take(&mut self.pending);
        match &mut self.index {
            Index::Views(views) if pending.len >= MIN_SHARED_BYTES => {
                views.redirect_pending(self.own.len(), self.source.slice(pending));
            }
            _ if pending.len == 0 => {}
            _ => {
                self.make_room();
                append(&mut self.own, self.source.text(pending).expect("it lies within runs that were read"));
            }
        }
        self.start_stretch();
    }

    /// Notes that no text so far is pending, and starts a new buffer if views could soon not reach the end of `own`.
    #[inline(always)]
    fn start_stretch(&mut self) {
        if let Index::Views(views) = &mut self.index {
            views.first_pending = views.views.len();
            if self.own.len() > MAX_BUFFER_BYTES {
                views.buffers[views.own_index] = std::mem::take(&mut self.own).into();
                views.own_index = views.buffers.len();
                views.buffers.push(Buffer::default());
            }
        }
    }

    /// Growing step by step would copy `own` again and again. But where nearly all is shared, it stays small.
    #[inline(always)]
    fn make_room(&mut self) {
        if self.expected_bytes > 0 && self.own.len() > self.expected_bytes / MOSTLY_SHARED {
            // It is only a guess, so it may fail.
            let _ = self.own.try_reserve_exact(std::mem::take(&mut self.expected_bytes).saturating_sub(self.own.len()));
        }
    }
}

impl Index {
    /// Takes a text that ends at `end` of `own` and the pending texts.
    #[inline(always)]
    fn push(&mut self, text: &[u8], end: usize) -> Result<()> {
        match self {
            Self::Packed(ends) => ends.0.push(end),
            Self::Views(_) if text.len() > MAX_VIEW_BYTES => {
                return Err(Error::Input("a row would pass the limit of 2 GiB for a column of views".into()));
            }
            Self::Views(Views { views, own_index, .. }) => {
                reserved(views.try_reserve(1));
                // A text that its view holds has no offset.
                views.push(make_view(text, *own_index as u32, end.saturating_sub(text.len()) as u32));
            }
        }
        Ok(())
    }
}

impl Views {
    /// Points the views of the pending texts to `shared`, and no longer to what would follow `own_len` bytes of `own`.
    fn redirect_pending(&mut self, own_len: usize, shared: Buffer) {
        for view in &mut self.views[self.first_pending..] {
            let old = ByteView::from(*view);
            if old.length > MAX_INLINE_VIEW_LEN {
                *view =
                    old.with_buffer_index(self.buffers.len() as u32).with_offset(old.offset - own_len as u32).into();
            }
        }
        self.buffers.push(shared);
    }
}

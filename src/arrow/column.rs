//! A column of texts, shared out to threads and read in runs of rows.

use std::ops::Range;

use arrow_array::{ArrayRef, new_empty_array};
use arrow_buffer::NullBuffer;
use arrow_schema::{ArrowError, DataType};

use super::array::{Place, TextArray, text_type};
use crate::error::Result;
use crate::{parallel, stop};

/// A run stays in the cache, for the passes that search it, count its characters and copy it.
const RUN_BYTES: usize = 1 << 15;
const RUN_ROWS: usize = 1 << 10;
/// Reading the clock takes as long as a few short rows, so an interruption is looked for after this many bytes.
const CHECKPOINT_BYTES: usize = 1 << 18;

/// The chunks of a column of strings or binary.
pub struct TextColumn {
    data_type: DataType,
    /// At least one.
    chunks: Vec<TextArray>,
    bytes: usize,
}

/// Some rows of one chunk: the work for one thread at a time.
pub struct Rows<'a> {
    pub chunk: &'a TextArray,
    pub range: Range<usize>,
}

/// Rows that lie end to end in memory. They are searched as one text, because a search gains speed only over some
/// distance.
pub struct Run<'a> {
    pub text: &'a [u8],
    /// Where each row ends in the text. A null is empty.
    pub ends: &'a [usize],
    pub place: Place,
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
        let bytes = chunks.iter().map(|chunk| chunk.bytes(0..chunk.rows())).fold(0, usize::saturating_add);
        Ok(Some(Self { data_type: text_type, chunks, bytes }))
    }

    /// The type of the texts themselves.
    pub fn data_type(&self) -> &DataType {
        &self.data_type
    }

    /// Whether the texts are strings, and not binary.
    pub fn is_string(&self) -> bool {
        self.data_type.is_string()
    }

    /// The size of all texts together.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// `work` of each share of the rows, in order.
    pub(super) fn map<'a, T: Send>(
        &'a self,
        threads: usize,
        work: impl Fn(&Rows<'a>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let threads = if parallel::share_count(self.bytes, threads) > 1 { threads } else { 1 };
        let mut shares = Vec::new();
        for chunk in &self.chunks {
            let ranges = parallel::share_rows(chunk.rows(), |row| chunk.bytes(row..row + 1), threads);
            shares.extend(ranges.into_iter().map(|range| Rows { chunk, range }));
        }
        parallel::map(&shares, threads, work)
    }
}

impl Rows<'_> {
    /// Calls `visit` with each run, in order.
    pub fn for_each_run(&self, visit: &mut dyn FnMut(Run) -> Result<()>) -> Result<()> {
        let (mut rows, mut ends, mut unchecked) = (self.range.clone(), [0; RUN_ROWS], 0);
        while !rows.is_empty() {
            let (place, count) = self.first_run(rows.clone(), &mut ends);
            visit(Run { text: self.chunk.text(place)?, ends: &ends[..count], place })?;
            rows.start += count;
            unchecked += place.len;
            if unchecked >= CHECKPOINT_BYTES {
                unchecked = 0;
                stop::checkpoint();
            }
        }
        Ok(())
    }

    /// The place of the run that starts `rows`, and how many it has. This loop calls nothing, so the compiler makes one
    /// for each layout.
    fn first_run(&self, rows: Range<usize>, ends: &mut [usize; RUN_ROWS]) -> (Place, usize) {
        let (mut run, mut count) = (Place::default(), 0);
        for (row, end) in rows.zip(ends) {
            let next = if self.chunk.is_null(row) { Place::default() } else { self.chunk.place(row) };
            // A row with no text joins any run.
            if run.len == 0 {
                run = next;
            } else if next.len > 0 && (run.len >= RUN_BYTES || !run.absorb(next)) {
                break;
            }
            (*end, count) = (run.len, count + 1);
        }
        (run, count)
    }

    pub fn nulls(&self) -> Option<NullBuffer> {
        self.chunk.nulls().map(|nulls| nulls.slice(self.range.start, self.range.len()))
    }
}

impl Run<'_> {
    /// Where each row is in the text.
    #[inline(always)]
    pub fn rows(&self) -> impl Iterator<Item = Range<usize>> {
        ranges(self.ends)
    }
}

/// The ranges that lie end to end from 0, and end at `ends`.
#[inline(always)]
pub fn ranges(ends: &[usize]) -> impl Iterator<Item = Range<usize>> {
    ends.iter().scan(0, |start, &end| Some(std::mem::replace(start, end)..end))
}

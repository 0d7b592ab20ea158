//! Asks for the text ahead of the search, so that it has arrived when its turn comes.
//!
//! A processor keeps only so many requests open, and then waits. Asked for all at once, a chunk would take its time in
//! memory *before* its time in the search. So every loop of the kernel asks for a little, and the two times overlap.

use std::marker::PhantomData;

use super::filter::BLOCK;
use crate::vector::{CACHE_LINE, prefetch};

/// How far ahead of the search memory is asked for. Twice or half of this measures slower.
const DISTANCE_BYTES: usize = 1 << 14;

/// The next address to ask for. It may lie past the text, where the caller's next text often is.
pub struct Lookahead<U>(*const u8, PhantomData<U>);

impl<U> Lookahead<U> {
    /// For a search that goes on with `rest`.
    #[inline(always)]
    pub fn of(rest: &[U]) -> Self {
        Self(rest.as_ptr().cast::<u8>().wrapping_add(DISTANCE_BYTES), PhantomData)
    }

    /// Between two chunks: asks for what the loops left out, or moves back if they asked for more.
    #[inline(always)]
    pub fn catch_up(&mut self, rest: &[U]) {
        let due = Self::of(rest);
        while self.0 < due.0 {
            self.fetch_block();
        }
        *self = due;
    }

    #[inline(always)]
    pub fn fetch_line(&mut self) {
        prefetch(self.0);
        self.0 = self.0.wrapping_add(CACHE_LINE);
    }

    #[inline(always)]
    pub fn fetch_block(&mut self) {
        for _ in 0..BLOCK * size_of::<U>() / CACHE_LINE {
            self.fetch_line();
        }
    }
}

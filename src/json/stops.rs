//! Finding the next byte of a string that needs a closer look, with the vectors that every processor of its kind has.
//!
//! Most strings are short, so choosing wider vectors at run time would cost more than it saves.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x32};

const WINDOW: usize = 32;
/// The first byte of a surrogate, when it is coded like any code point.
pub const SURROGATE_LEAD: u8 = 0xED;

/// What to stop at, besides quotes and control characters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stops {
    /// Every backslash.
    Escapes,
    /// Every backslash, except that `\n` and `\"` may be passed over. Real text has one of those every few dozen bytes.
    RareEscapes,
    /// Every backslash and every [`SURROGATE_LEAD`].
    EscapesAndSurrogates,
}

/// The place of the first stop from `at` on, or else the length of `bytes`. `at` is not within an escape.
#[inline(always)]
pub fn next_stop(bytes: &[u8], mut at: usize, stops: Stops) -> usize {
    while let Some(window) = bytes[at..].first_chunk() {
        let marks = mark(window, 0, stops);
        if marks != 0 {
            return at + marks.trailing_zeros() as usize;
        }
        at += WINDOW;
    }
    // The last window moves back to fit.
    let left = bytes.len() - at;
    let mut padded = [0; WINDOW];
    let window = bytes.last_chunk().unwrap_or_else(|| {
        padded[WINDOW - left..].copy_from_slice(&bytes[at..]);
        &padded
    });
    at + left.min(mark(window, WINDOW - left, stops).trailing_zeros() as usize)
}

/// A bit for each byte after the first `skipped`. The lowest that is set is the first stop; higher ones mean nothing.
#[inline(always)]
fn mark(window: &[u8; WINDOW], skipped: usize, stops: Stops) -> u64 {
    dispatch!(Level::baseline(), simd => {
        let bytes = u8x32::from_slice(simd, window);
        let (quotes, backslashes) = (bytes.simd_eq(b'"'), bytes.simd_eq(b'\\'));
        let mut special = quotes | backslashes | bytes.simd_lt(b' ');
        if stops == Stops::EscapesAndSurrogates {
            special |= bytes.simd_eq(SURROGATE_LEAD);
        }
        let mut marks = special.to_bitmask() >> skipped;
        if stops == Stops::RareEscapes {
            // This is wrong after a `\\`, whose second backslash starts no escape. But its first one is a stop.
            let common = (backslashes.to_bitmask() & (quotes | bytes.simd_eq(b'n')).to_bitmask() >> 1) >> skipped;
            marks &= !(common | common << 1);
        }
        marks
    })
}

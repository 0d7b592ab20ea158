//! Passing quickly over the characters that are known to be quiet.

use std::sync::atomic::Ordering::Relaxed;

use super::alphabet::{Alphabet, NEVER_QUIET};
use crate::narrow::union;
use crate::text::Unit;
use crate::vector::{Level, vectorize};

/// The units that one mask stands for.
pub const BLOCK: usize = 64;

/// Finds the units that may start a character that is not quiet.
pub struct Suspects {
    comparisons: Option<Comparisons>,
    level: Level,
}

/// A test for ASCII that vectors can do: all that is not printable is suspect, with few exceptions either way.
#[derive(Clone, Copy)]
struct Comparisons {
    loud: [u8; 4],
    quiet: [u8; 3],
}

impl Suspects {
    /// For the characters of `alphabet`.
    pub fn new(alphabet: &Alphabet, level: Level) -> Self {
        let is_quiet = |byte: u8| alphabet.quiet[usize::from(byte)].load(Relaxed) != 0;
        let mut printable = (b' '..=b'~').filter(|&byte| !is_quiet(byte));
        let loud = std::array::from_fn(|_| printable.next().unwrap_or(0));
        let quiet = b"\t\n\r".map(|byte| if is_quiet(byte) { byte } else { b' ' });
        Self { comparisons: printable.next().is_none().then_some(Comparisons { loud, quiet }), level }
    }

    /// The start of the next block with suspects, from `from` on, and a bit for each of them.
    #[inline]
    pub fn next<U: Unit>(&self, alphabet: &Alphabet, text: &[U], from: usize) -> Option<(usize, u64)> {
        vectorize!(self.level, self.search(alphabet, text, from))
    }

    #[inline(always)]
    fn search<U: Unit>(&self, alphabet: &Alphabet, text: &[U], mut from: usize) -> Option<(usize, u64)> {
        while from < text.len() {
            // The last block overlaps the one before.
            let start = from.min(text.len().saturating_sub(BLOCK));
            let mask = match (text[start..].first_chunk::<BLOCK>(), self.comparisons) {
                (Some(block), Some(comparisons)) if U::IS_UTF8 || union(block) < 0x80 => comparisons.mask(block),
                (Some(block), _) => {
                    let mut mask = 0;
                    for (index, group) in block.as_chunks::<16>().0.iter().enumerate() {
                        mask |= look_up(alphabet, group) << (16 * index);
                    }
                    mask
                }
                (None, _) => look_up(alphabet, text),
            } >> (from - start);
            if mask != 0 {
                return Some((from, mask));
            }
            from += BLOCK;
        }
        None
    }
}

/// The mask of fewer units than a block.
#[inline(always)]
fn look_up<U: Unit>(alphabet: &Alphabet, units: &[U]) -> u64 {
    let (mut quiet, table) = (0, &*alphabet.quiet);
    for unit in units.iter().rev() {
        let is_listed = unit.code() <= if U::IS_UTF8 { 0x7F } else { 0xFFFF };
        let index = if is_listed { unit.code() as u16 } else { NEVER_QUIET };
        quiet = 2 * quiet + u64::from(table[usize::from(index)].load(Relaxed));
    }
    quiet ^ ((1 << units.len()) - 1)
}

impl Comparisons {
    #[inline(always)]
    fn mask<U: Unit>(self, block: &[U; BLOCK]) -> u64 {
        let Self { loud: [a, b, c, d], quiet: [x, y, z] } = self;
        let (mut flags, mut any) = ([0; BLOCK], 0);
        for (flag, unit) in flags.iter_mut().zip(block) {
            let byte = unit.code() as u8;
            let is_odd = (byte.wrapping_sub(b' ') > b'~' - b' ') & (byte != x) & (byte != y) & (byte != z);
            *flag = u8::from(is_odd | (byte == a) | (byte == b) | (byte == c) | (byte == d));
            any |= *flag;
        }
        let mut mask = 0;
        if any != 0 {
            for (index, &group) in flags.as_chunks::<8>().0.iter().enumerate() {
                // The product gathers the low bit of each byte in its top byte.
                mask |= u64::from_le_bytes(group).wrapping_mul(0x0102_0408_1020_4080) >> 56 << (8 * index);
            }
        }
        mask
    }
}

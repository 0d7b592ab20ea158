//! Passing quickly over the characters that cannot be the anchor of a match.
//!
//! ```text
//! for each block:
//!     suspects = the units that are not quiet ASCII
//!     drop those beyond ASCII that are known to be quiet
//!     drop those that ASCII follows which no pattern has there
//! ```

use std::sync::atomic::Ordering::Relaxed;

use bytemuck::cast_slice;
use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u8x64};

use super::alphabet::{Alphabet, INSIDE, NEVER_QUIET, QUIET, QuietTable, TAME, Traits, utf8_slot};
use crate::text::Unit;
use crate::vector::{Level, vectorize};

/// The units that one mask stands for.
pub const BLOCK: usize = 64;
/// How many characters after an anchor are tested.
const FOLLOWERS: usize = 3;
/// With more characters beyond ASCII in a block, looking up all of it is quicker than picking them out.
const MAX_PICKED: u32 = 16;
/// From this on, a byte starts a longer character of UTF-8.
const FIRST_BYTES: u8 = 0xC0;

/// Finds the units that may start the anchor of a match.
pub struct Suspects {
    quiet: AsciiSet,
    tame: AsciiSet,
    simple: AsciiSet,
    /// For each place after the anchor, the characters that no pattern can have there.
    misfits: [AsciiSet; FOLLOWERS],
    /// How many characters after a misfit must be tame, lest it be spoilt.
    spoilt: usize,
    /// Whether a byte that is no UTF-8 is quiet. Then only the first byte of a character can be a suspect.
    is_invalid_quiet: bool,
    level: Level,
}

impl Suspects {
    /// `keys` are the patterns from their anchors on. `invalid` is what a byte that is no UTF-8 counts as.
    pub fn new(alphabet: &Alphabet, keys: &[&str], spoilt: usize, invalid: Traits, level: Level) -> Self {
        let misfits = std::array::from_fn(|place| {
            let fits: ahash::AHashSet<_> = keys.iter().map(|key| key.chars().nth(place + 1)).collect();
            let is_misfit = |c: Traits| c.simple().map_or(c.takes & INSIDE == 0, |image| !fits.contains(&Some(image)));
            AsciiSet::new(alphabet, |c| !fits.contains(&None) && is_misfit(c))
        });
        Self {
            quiet: AsciiSet::new(alphabet, |c| c.is(QUIET)),
            tame: AsciiSet::new(alphabet, |c| c.is(TAME)),
            simple: AsciiSet::new(alphabet, |c| c.simple().is_some()),
            misfits,
            spoilt,
            is_invalid_quiet: invalid.is(QUIET),
            level,
        }
    }

    /// The start of the next block with suspects, from `from` on, and a bit for each of them.
    #[inline]
    pub fn next<U: Unit>(&self, alphabet: &Alphabet, text: &[U], from: usize) -> Option<(usize, u64)> {
        vectorize!(
            self.level,
            simd => self.search(simd, alphabet, text, from),
            else (from..text.len()).find(|&at| !is_quiet(alphabet, text[at])).map(|at| {
                let block = text[at..].iter().take(BLOCK).rev();
                (at, block.fold(0, |mask, &unit| 2 * mask + u64::from(!is_quiet(alphabet, unit))))
            })
        )
    }

    #[inline(always)]
    fn search<S: Simd, U: Unit>(
        &self,
        simd: S,
        alphabet: &Alphabet,
        text: &[U],
        mut from: usize,
    ) -> Option<(usize, u64)> {
        let mut is_dense = false;
        while let Some(block) = text[from.min(text.len())..].first_chunk() {
            // Such blocks come in stretches, and vectors can tell nothing of them.
            if !(is_dense && are_quiet(&alphabet.quiet, block)) {
                is_dense = false;
                let mask = self.mask(simd, alphabet, &text[from..], !0, &mut is_dense);
                if mask != 0 {
                    return Some((from, mask));
                }
            }
            from += BLOCK;
        }
        let rest = text.len().checked_sub(from).filter(|&rest| rest > 0)?;
        let mask = if let Some(block) = text.last_chunk::<BLOCK>() {
            self.mask(simd, alphabet, block, !0 << (BLOCK - rest), &mut is_dense) >> (BLOCK - rest)
        } else {
            let mut block = [U::truncate(b' '.into()); BLOCK];
            block[..rest].copy_from_slice(&text[from..]);
            self.mask(simd, alphabet, &block, !(!0 << rest), &mut is_dense)
        };
        (mask != 0).then_some((from, mask))
    }

    /// The suspects among the `wanted` units of the block that starts `text`.
    ///
    /// Sets `is_dense` for a quiet block with much beyond ASCII.
    #[inline(always)]
    fn mask<S: Simd, U: Unit>(
        &self,
        simd: S,
        alphabet: &Alphabet,
        text: &[U],
        wanted: u64,
        is_dense: &mut bool,
    ) -> u64 {
        let block: &[U; BLOCK] = text.first_chunk().expect("a block");
        let mut bytes = [0; BLOCK];
        for at in 0..BLOCK {
            bytes[at] = U::truncate(block[at].code().min(0x80)).code() as u8;
        }
        let bytes = u8x64::from_slice(simd, &bytes);
        let mut suspects = wanted & !self.quiet.mask(simd, bytes);
        if suspects == 0 {
            return 0;
        }
        if !U::IS_UTF8 {
            let mut wide = suspects & bytes.simd_eq(0x80).to_bitmask();
            if wide.count_ones() > MAX_PICKED && are_quiet(&alphabet.quiet, block) {
                *is_dense = true;
                return 0;
            }
            while wide != 0 {
                let at = wide.trailing_zeros() as usize % BLOCK;
                suspects ^= u64::from(is_quiet(alphabet, block[at])) << at;
                wide &= wide - 1;
            }
        } else if self.is_invalid_quiet {
            let raw = u8x64::from_slice(simd, cast_slice(block));
            let mut firsts = suspects & raw.simd_ge(FIRST_BYTES).to_bitmask();
            suspects &= firsts | !bytes.simd_eq(0x80).to_bitmask();
            while firsts != 0 {
                let at = firsts.trailing_zeros() as usize;
                suspects ^= u64::from(starts_quietly(alphabet, &cast_slice(text)[at..])) << at;
                firsts &= firsts - 1;
            }
        }
        if suspects == 0 {
            return 0;
        }

        // As `Windows::may_match`. What lies beyond the block is in no set, and so clears no suspect.
        let (tame, simple) = (self.tame.mask(simd, bytes), self.simple.mask(simd, bytes));
        let (mut unspoilt, mut are_simple) = (!0, simple);
        for distance in 1..self.spoilt.min(BLOCK - 1) + 1 {
            unspoilt &= tame >> distance;
        }
        for (place, misfits) in self.misfits.iter().enumerate() {
            suspects &= !(are_simple & (misfits.mask(simd, bytes) & unspoilt) >> (place + 1));
            are_simple &= simple >> (place + 1);
        }
        suspects
    }
}

#[inline(always)]
fn is_quiet<U: Unit>(alphabet: &Alphabet, unit: U) -> bool {
    (!U::IS_UTF8 || unit.code() < 0x80) && quietness(&alphabet.quiet, unit) != 0
}

/// Whether a longer character that is known to be quiet starts `text`. Bytes that are no UTF-8 may pass for one.
#[inline(always)]
fn starts_quietly(alphabet: &Alphabet, text: &[u8]) -> bool {
    let Some(&[first, second, third]) = text.first_chunk() else { return false };
    alphabet.quiet_utf8[utf8_slot(first, second)].load(Relaxed) >> (third % 64) & 1 == 1
}

#[inline(always)]
fn quietness<U: Unit>(table: &QuietTable, unit: U) -> u8 {
    table[unit.code().min(NEVER_QUIET.into()) as usize].load(Relaxed)
}

/// Looks up a block of code points with no branch.
#[inline(never)]
fn are_quiet<U: Unit>(table: &QuietTable, block: &[U; BLOCK]) -> bool {
    block.iter().fold(1, |all, &unit| all & quietness(table, unit)) != 0
}

/// For each low nibble, a bit for each high nibble that makes a member with it.
struct AsciiSet([u8; 16]);

impl AsciiSet {
    fn new(alphabet: &Alphabet, is_member: impl Fn(Traits) -> bool) -> Self {
        let mut rows = [0; 16];
        for (code, &traits) in alphabet.ascii.iter().enumerate() {
            rows[code % 16] |= u8::from(is_member(traits)) << (code / 16);
        }
        Self(rows)
    }

    #[inline(always)]
    fn mask<S: Simd>(&self, simd: S, bytes: u8x64<S>) -> u64 {
        const COLUMNS: [u8; 16] = [1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0];
        let rows = u8x64::block_splat(u8x16::from_slice(simd, &self.0)).swizzle_dyn_within_blocks(bytes & 15);
        let columns = u8x64::block_splat(u8x16::from_slice(simd, &COLUMNS)).swizzle_dyn_within_blocks(bytes >> 4);
        !(rows & columns).simd_eq(0).to_bitmask()
    }
}

//! The vector search, written once for every level and every kind of unit.
//!
//! It takes a chunk at a time through separate loops, so that a block with no candidate costs no branch.

use std::ops::ControlFlow;

use bytemuck::cast_slice;
use fearless_simd::prelude::*;

use super::filter::{BLOCK, Filter, PREFIX, READ, load};
use super::scratch::Scratch;
use super::trie::Trie;
use super::{Match, Pattern, Report};
use crate::text::{Unit, encode};

/// The blocks in a chunk, which stays in the first-level cache.
const BLOCKS: usize = 64;
const CHUNK_READ: usize = BLOCKS * BLOCK + PREFIX - 1;
const BATCH: usize = 256;

/// The steps in the trie that a chunk may waste before the automaton would have been faster.
const WASTE_LIMIT: isize = (BLOCKS * BLOCK) as isize / 2;
/// The steps that a match is worth.
const MATCH_CREDIT: isize = 8;

pub struct Kernel {
    filter: Filter,
    trie: Trie,
    /// The length of the shortest pattern. `None` if these units are too narrow for all of them.
    min_len: Option<usize>,
}

impl Kernel {
    pub fn new<U: Unit>(patterns: &[Pattern]) -> Self {
        let patterns: Vec<(Vec<U>, u32)> = patterns.iter().filter_map(|p| Some((encode(&p.text)?, p.token))).collect();
        let mut prefixes: Vec<&[U]> = patterns.iter().map(|(units, _)| &units[..units.len().min(PREFIX)]).collect();
        prefixes.dedup_by(|longer, shorter| longer.starts_with(shorter));
        Self {
            filter: Filter::new(prefixes.iter().map(|units| units.iter().map(|u| u.code() as u8).collect()).collect()),
            trie: Trie::new(&patterns),
            min_len: patterns.iter().map(|(units, _)| units.len()).min(),
        }
    }

    /// Reports the matches from `from` on. Returns the end of the text, or the place where it gave up.
    #[inline(always)]
    pub fn find<S: Simd, U: Unit>(
        &self,
        simd: S,
        text: &[U],
        from: usize,
        report: &mut Report,
    ) -> ControlFlow<(), usize> {
        let Some(min_len) = self.min_len.filter(|min_len| from + min_len <= text.len()) else {
            return ControlFlow::Continue(text.len());
        };
        // Loads near the end overlap the text before them, so a short text needs padding in front.
        let padding = READ.saturating_sub(text.len());
        let mut padded;
        let text = if padding == 0 {
            text
        } else {
            padded = [U::zeroed(); READ];
            padded[padding..].copy_from_slice(text);
            &padded
        };

        let mut narrowed = Scratch::<u8, CHUNK_READ>::new();
        let mut blocks = Scratch::new();
        let mut matches = Scratch::<Match, BATCH>::new();
        let mut cursor = from + padding;
        while cursor + min_len <= text.len() {
            let misalignment = text[cursor..].as_ptr().addr() % BLOCK / size_of::<U>();
            let base = cursor.saturating_sub(misalignment).min(text.len() - READ);
            let chunk = &text[base..text.len().min(base + CHUNK_READ)];
            let bytes = if size_of::<U>() == 1 { cast_slice(chunk) } else { narrowed.fill(chunk, |u| u.code() as u8) };
            self.mark(simd, bytes, &mut blocks);

            let mut covered = chunk.len() - (PREFIX - 1);
            if base + chunk.len() == text.len() {
                // Too near the end for the filter, but a short pattern may still fit.
                let places = PREFIX.saturating_sub(min_len);
                blocks.push_if((covered, (1 << places) - 1), places > 0);
                covered = chunk.len();
            }

            let mut waste = 0;
            for &(offset, mut candidates) in blocks.iter() {
                let block = base + offset;
                while candidates != 0 {
                    let start = block + candidates.trailing_zeros() as usize;
                    if start < cursor {
                        candidates &= u64::MAX.unbounded_shl((cursor - block) as u32);
                        continue;
                    }
                    candidates &= candidates - 1;
                    let hit = self.trie.longest::<S, U>(simd, cast_slice(text), start * size_of::<U>(), &mut waste);
                    matches.push_if(Match { start: start - padding, len: hit.len, token: hit.token }, hit.len > 0);
                    waste -= MATCH_CREDIT * isize::from(hit.len > 0);
                    cursor = start + hit.len.max(1) as usize;
                }
                if waste > WASTE_LIMIT {
                    break;
                }
                if matches.len() > BATCH - BLOCK {
                    report(&matches)?;
                    matches.clear();
                }
            }
            if !matches.is_empty() {
                report(&matches)?;
                matches.clear();
            }
            if waste > WASTE_LIMIT {
                return ControlFlow::Continue(cursor - padding);
            }
            cursor = cursor.max(base + covered);
        }
        ControlFlow::Continue(text.len() - padding)
    }

    /// Lists the blocks of a chunk that hold candidates: each one's offset, and a bit for each candidate.
    #[inline(always)]
    fn mark<S: Simd>(&self, simd: S, bytes: &[u8], blocks: &mut Scratch<(usize, u64), { BLOCKS + 2 }>) {
        let last = bytes.len() - READ;
        let offsets = (0..last.div_ceil(BLOCK) + 1).map(|block| last.min(block * BLOCK));
        let mut gated = Scratch::<usize, { BLOCKS + 1 }>::new();
        let offsets = match self.filter.gate {
            Some(gate) => gated.keep(offsets.map(
                #[inline(always)]
                |offset| (offset, load(simd, &bytes[offset..]).simd_eq(gate).any_true()),
            )),
            None => gated.keep(offsets.map(|offset| (offset, true))),
        };
        blocks.clear();
        for &offset in offsets {
            let candidates = self.filter.candidates(simd, &bytes[offset..]);
            blocks.push_if((offset, candidates), candidates != 0);
        }
    }
}

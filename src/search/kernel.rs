//! The vector search, written once for every level and every kind of unit.
//!
//! It takes a chunk through one loop after another: mark, list, descend, compare. They seldom branch on the text,
//! so the processor works on many candidates at once, and their cache misses overlap.

use std::ops::ControlFlow::{self, Continue};

use bytemuck::cast_slice;
use fearless_simd::prelude::*;

use super::filter::{BLOCK, Filter, PREFIX, READ, load};
use super::scratch::{List, Scratch};
use super::trie::{Hit, Link, Trie};
use super::{Match, Pattern, Report};
use crate::text::{Unit, encode};
use crate::vector::prefetch;

/// The blocks in a chunk, which stays in the first-level cache.
const BLOCKS: usize = 64;
const CHUNK: usize = BLOCKS * BLOCK;
/// How far ahead of the search memory is asked for.
const LOOKAHEAD_BYTES: usize = 1 << 14;
/// The starts that are listed at a time, wanted or not.
const STRIDE: usize = 4;
const MAX_RUNS: usize = CHUNK / 2 + STRIDE;
/// The candidates that are looked up together, with a bit for each in one word.
const GROUP: usize = 64;
const BATCH: usize = 256;

/// The steps in the trie that a chunk may waste before the automaton would have been faster.
const WASTE_LIMIT: isize = CHUNK as isize;
/// The steps that a match is worth.
const MATCH_CREDIT: isize = 8;

pub struct Kernel {
    filter: Filter,
    trie: Trie,
    /// The length of the shortest pattern. `None` if these units are too narrow for all of them.
    min_len: Option<usize>,
}

impl Kernel {
    pub fn new<S: Simd, U: Unit>(simd: S, patterns: &[Pattern]) -> Self {
        let patterns: Vec<(Vec<U>, u32)> = patterns.iter().filter_map(|p| Some((encode(&p.text)?, p.token))).collect();
        let mut prefixes: Vec<&[U]> = patterns.iter().map(|(units, _)| &units[..units.len().min(PREFIX)]).collect();
        prefixes.dedup_by(|longer, shorter| longer.starts_with(shorter));
        let low_bytes = prefixes.iter().map(|units| units.iter().map(|unit| unit.code() as u8).collect());
        Self {
            filter: Filter::new(simd, low_bytes.collect()),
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
            return Continue(text.len());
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
        let all_bytes: &[u8] = cast_slice(text);
        // Said here once, this spares the loops their checks.
        assert!(all_bytes.len() >= READ);

        let mut narrowed = Scratch::<u8, { CHUNK + PREFIX - 1 }>::new();
        let (mut starts, mut matches) = (Scratch::new(), Scratch::new());
        let (mut masks, mut is_first) = ([0; BLOCKS], true);
        let mut found = Found { matches: matches.list(), cursor: from + padding, padding, waste: 0 };
        loop {
            // Aligned loads are faster, but in a short text they may cost a block more.
            let is_long = text.len() - found.cursor > CHUNK;
            let misalignment = if is_long { text[found.cursor..].as_ptr().addr() % BLOCK / size_of::<U>() } else { 0 };
            let base = found.cursor.saturating_sub(misalignment).min(text.len() - READ);
            let chunk = &text[base..text.len().min(base + CHUNK + PREFIX - 1)];
            let mut narrowed = narrowed.list();
            let bytes = if size_of::<U>() == 1 {
                cast_slice(chunk)
            } else {
                narrowed.extend_narrowed(chunk);
                &narrowed[..]
            };
            let marked = self.mark(simd, bytes, chunk, &mut masks);
            let mut starts = starts.list();
            let has_long_runs = list_runs(&masks, marked, &mut starts);

            found.waste = MATCH_CREDIT * found.matches.len() as isize;
            for group in starts.chunks(GROUP) {
                let mut links = [self.trie.root(); GROUP];
                self.descend::<U>(all_bytes, base, group, &mut links, &mut found.waste);
                for (&offset, &leaf) in group.iter().zip(&links) {
                    let (offset, start) = (usize::from(offset), base + usize::from(offset));
                    if start >= found.cursor {
                        let hit = self.trie.compare::<S, U>(simd, all_bytes, start, leaf, &mut found.waste);
                        found.take(start, hit, report)?;
                    }
                    if has_long_runs {
                        // The first match of a run mostly covers it, so the rest is looked up only if not.
                        let run = (masks[offset / BLOCK % BLOCKS] >> (offset % BLOCK)).trailing_ones() as usize;
                        while found.cursor < start + run {
                            if found.is_wasteful() {
                                return found.give_up(report);
                            }
                            self.take_next::<S, U>(simd, all_bytes, &mut found, report)?;
                        }
                    }
                }
                if found.is_wasteful() {
                    return found.give_up(report);
                }
            }
            found.cursor = found.cursor.max(base + chunk.len() - (PREFIX - 1));
            if base + chunk.len() == text.len() || found.cursor == text.len() {
                break;
            }
            // The caller may want only the first match. The others wait for a full batch.
            if is_first && !found.matches.is_empty() {
                is_first = false;
                found.flush(report)?;
            }
        }
        // Too near the end for the filter, but a short pattern may still fit.
        while found.cursor + min_len <= text.len() {
            self.take_next::<S, U>(simd, all_bytes, &mut found, report)?;
        }
        found.flush(report)?;
        Continue(text.len() - padding)
    }

    /// Sets a bit in `masks` for each candidate. Returns a bit for each block that has any: other masks are stale.
    #[inline(always)]
    fn mark<S: Simd, U>(&self, simd: S, bytes: &[u8], source: &[U], masks: &mut [u64; BLOCKS]) -> u64 {
        let last = bytes.len() - READ;
        let whole = last.div_ceil(BLOCK).min(BLOCKS - 1);
        // The last block moves back to fit, and the bits of those bytes are dropped.
        masks[whole] = self.candidates(simd, bytes, last) >> (whole * BLOCK - last);
        let mut marked = u64::from(masks[whole] != 0);

        let Some(gate) = self.filter.gate else {
            for (block, mask) in masks[..whole].iter_mut().enumerate() {
                prefetch_ahead(source, block);
                *mask = self.candidates(simd, bytes, block * BLOCK);
            }
            return masks[..whole].iter().rfold(marked, |marked, &mask| marked << 1 | u64::from(mask != 0));
        };
        // Eight at a time, so that the loop unrolls.
        let (groups, rest) = bytes.as_chunks::<BLOCK>().0.as_chunks::<8>();
        let mut gated =
            holding(simd, gate.byte, rest, &source[groups.len() * 8 * BLOCK..]).unbounded_shl(8 * groups.len() as u32);
        for (index, group) in groups.iter().enumerate() {
            gated |= holding(simd, gate.byte, group, &source[index * 8 * BLOCK..]) << (8 * index);
        }
        gated &= (1 << whole) - 1;
        if !gate.is_first {
            gated |= (gated | 1 << whole) >> 1;
        }
        marked <<= whole;
        for block in ones(gated) {
            masks[block] = self.candidates(simd, bytes, block * BLOCK);
            marked |= u64::from(masks[block] != 0) << block;
        }
        marked
    }

    #[inline(always)]
    fn candidates<S: Simd>(&self, simd: S, bytes: &[u8], at: usize) -> u64 {
        self.filter.candidates(simd, bytes[at..at + READ].try_into().expect("a block"))
    }

    /// Takes the link of each of `offsets` from the root to a leaf. They go down together, a level at a time.
    #[inline(always)]
    fn descend<U: Unit>(&self, text: &[u8], base: usize, offsets: &[u16], links: &mut [Link; GROUP], work: &mut isize) {
        let (root, mut pending) = (self.trie.root(), 0);
        *work += offsets.len() as isize;
        if !root.is_leaf() {
            for (link, &offset) in links.iter_mut().zip(offsets).rev() {
                *link = self.trie.step::<U>(text, base + usize::from(offset), root);
                pending = pending << 1 | u64::from(!link.is_leaf());
            }
        }
        while pending != 0 {
            *work += pending.count_ones() as isize;
            for index in ones(std::mem::take(&mut pending)) {
                links[index] = self.trie.step::<U>(text, base + usize::from(offsets[index]), links[index]);
                pending |= u64::from(!links[index].is_leaf()) << index;
            }
        }
        if self.trie.is_large() {
            self.trie.prefetch(&links[..offsets.len()]);
        }
    }

    #[inline(always)]
    fn take_next<S: Simd, U: Unit>(
        &self,
        simd: S,
        text: &[u8],
        found: &mut Found,
        report: &mut Report,
    ) -> ControlFlow<()> {
        found.waste += 1;
        let hit = self.trie.longest::<S, U>(simd, text, found.cursor, &mut found.waste);
        found.take(found.cursor, hit, report)
    }
}

/// A bit for each block that holds `byte`. `source` is the text that the blocks stand for.
#[inline(always)]
fn holding<S: Simd, U>(simd: S, byte: u8, blocks: &[[u8; BLOCK]], source: &[U]) -> u64 {
    let mut bits = 0;
    for (index, block) in blocks.iter().enumerate() {
        prefetch_ahead(source, index);
        bits |= u64::from(load(simd, block).simd_eq(byte).any_true()) << index;
    }
    bits
}

/// Asks for a block further on, so that it arrives while this chunk is worked on.
#[inline(always)]
fn prefetch_ahead<U>(chunk: &[U], block: usize) {
    for line in 0..size_of::<U>() {
        prefetch(chunk.as_ptr().wrapping_byte_add(LOOKAHEAD_BYTES + (block * size_of::<U>() + line) * BLOCK));
    }
}

/// The places of the bits that are set.
#[inline(always)]
fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (bits != 0).then_some(bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(place)
    })
}

/// Lists where each run of neighbouring candidates starts. Returns whether any holds more than one.
#[inline(always)]
fn list_runs(masks: &[u64; BLOCKS], marked: u64, starts: &mut List<u16, MAX_RUNS>) -> bool {
    let mut neighbours = 0;
    for block in ones(marked) {
        neighbours |= masks[block] & masks[block] << 1;
        let mut firsts = masks[block] & !(masks[block] << 1);
        while firsts != 0 {
            let count = firsts.count_ones() as usize;
            let mut next = [0; STRIDE];
            for start in &mut next {
                *start = (block * BLOCK) as u16 + firsts.trailing_zeros() as u16;
                firsts &= firsts.wrapping_sub(1);
            }
            starts.push_first(next, count);
        }
    }
    neighbours != 0
}

/// The matches that are not yet reported.
struct Found<'a> {
    matches: List<'a, Match, BATCH>,
    /// Where the next match may start.
    cursor: usize,
    padding: usize,
    waste: isize,
}

impl Found<'_> {
    #[inline(always)]
    fn take(&mut self, start: usize, Hit { len, token }: Hit, report: &mut Report) -> ControlFlow<()> {
        if len == 0 {
            self.cursor = start + 1;
            return Continue(());
        }
        self.matches.push(Match { start: start - self.padding, len, token });
        self.cursor = start + len as usize;
        if self.matches.len() >= BATCH { self.flush(report) } else { Continue(()) }
    }

    #[inline(always)]
    fn is_wasteful(&self) -> bool {
        self.waste - MATCH_CREDIT * self.matches.len() as isize > WASTE_LIMIT
    }

    #[inline(always)]
    fn give_up(&mut self, report: &mut Report) -> ControlFlow<(), usize> {
        self.flush(report).map_continue(|()| self.cursor - self.padding)
    }

    #[inline(always)]
    fn flush(&mut self, report: &mut Report) -> ControlFlow<()> {
        if !self.matches.is_empty() {
            self.waste -= MATCH_CREDIT * self.matches.len() as isize;
            report(&self.matches)?;
            self.matches.clear();
        }
        Continue(())
    }
}

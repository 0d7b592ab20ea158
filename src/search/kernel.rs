//! The vector search, written once for every level and every kind of unit. `docs/design.md` follows an example.
//!
//! ```text
//! for each chunk of 4,096 units:
//!     mark the candidates, and list where their streaks start
//!     for each group of 64 of those:
//!         take them all down the trie, a level at a time
//!         compare each with its leaf, unless the last match covers it
//!         give up if the chunk has wasted too many steps
//! try each of the last three places, which the filter cannot read
//! ```
//!
//! The loops seldom branch on the text, so the processor works on many candidates at once, and their cache misses
//! overlap.

use std::ops::ControlFlow::{self, Continue};

use bytemuck::cast_slice;
use fearless_simd::prelude::*;

use super::filter::{Filter, PREFIX, READ};
use super::lookahead::Lookahead;
use super::marks::{CHUNK, CHUNK_READ, Marks, ones};
use super::scratch::{List, Scratch};
use super::trie::{Hit, Link, Trie};
use super::{Match, OnMatches, Pattern};
use crate::text::{Unit, encode};
use crate::vector::CACHE_LINE;

/// The candidates that go down the trie together: one for each bit of a word.
const GROUP: usize = u64::BITS as usize;
/// The matches that the caller gets at a time.
const BATCH: usize = 512;

/// The automaton takes one step for each unit. So a chunk that wastes more steps than that is better left to it.
const WASTE_LIMIT: isize = CHUNK as isize;
/// The steps that a match is worth, because the automaton too takes longer over one.
const MATCH_CREDIT: isize = 8;

/// The tables for one kind of unit.
pub struct Kernel {
    filter: Filter,
    trie: Trie,
    /// The length of the shortest pattern. `None` if these units are too narrow for all of them.
    min_len: Option<usize>,
}

impl Kernel {
    /// Takes sorted, distinct patterns.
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

    /// The length of the longest pattern at `start`, or 0. `None` if the text is too short for vectors.
    #[inline(always)]
    pub fn len_at<S: Simd, U: Unit>(&self, simd: S, text: &[U], start: usize) -> Option<usize> {
        let longest = || self.trie.longest::<S, U>(simd, cast_slice(text), start, &mut 0).len as usize;
        (self.min_len.is_some() && text.len() >= READ).then(longest)
    }

    /// Reports the matches from `from` on. Returns the end of the text, or the place where it gave up.
    #[inline(always)]
    pub fn find<S: Simd, U: Unit>(
        &self,
        simd: S,
        text: &[U],
        from: usize,
        on_matches: &mut OnMatches,
    ) -> ControlFlow<(), usize> {
        let Some(min_len) = self.min_len.filter(|min_len| from + min_len <= text.len()) else {
            return Continue(text.len());
        };
        let mut ahead = Lookahead::of(&text[from..]);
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

        let (mut narrowed, mut starts, mut matches) =
            (Scratch::<u8, CHUNK_READ>::new(), Scratch::new(), Scratch::new());
        let (mut marks, mut has_reported) = (Marks::new(), false);
        let mut walk = Walk { matches: matches.list(), cursor: from + padding, padding, steps: 0 };
        loop {
            let base = chunk_start(text, walk.cursor);
            let chunk = &text[base..text.len().min(base + CHUNK_READ)];
            let mut narrowed = narrowed.list();
            let low_bytes = if size_of::<U>() == 1 {
                cast_slice(chunk)
            } else {
                narrowed.extend_narrowed(chunk);
                &narrowed[..]
            };
            marks.mark(simd, &self.filter, low_bytes, &mut ahead);
            let mut starts = starts.list();
            let has_long_streaks = marks.list_streaks(simd, &mut starts);
            debug_assert!(starts.is_sorted() && starts.iter().all(|&start| usize::from(start) + PREFIX <= chunk.len()));

            walk.open_account();
            for group in starts.chunks(GROUP) {
                let mut links = [self.trie.root(); GROUP];
                self.descend::<U>(all_bytes, base, group, &mut links, &mut walk.steps);
                for (&offset, &leaf) in group.iter().zip(&links) {
                    let (offset, start) = (usize::from(offset), base + usize::from(offset));
                    ahead.fetch_block();
                    if start >= walk.cursor {
                        let hit = self.trie.compare::<S, U>(simd, all_bytes, start, leaf, &mut walk.steps);
                        walk.take(start, hit, on_matches)?;
                    }
                    // The first match of a streak mostly covers it, so the rest is looked up only if not.
                    while has_long_streaks && walk.cursor < start + marks.streak_len(offset) {
                        if walk.is_wasteful() {
                            return walk.give_up(on_matches);
                        }
                        self.take_next::<S, U>(simd, all_bytes, &mut walk, on_matches)?;
                    }
                }
                if walk.is_wasteful() {
                    return walk.give_up(on_matches);
                }
            }
            // The chunk's last units were read only as the ends of prefixes.
            walk.cursor = walk.cursor.max(base + chunk.len() - (PREFIX - 1));
            if base + chunk.len() == text.len() || walk.cursor == text.len() {
                break;
            }
            // The caller may want only the first match. The others wait for a full batch.
            if !has_reported && !walk.matches.is_empty() {
                has_reported = true;
                walk.flush(on_matches)?;
            }
            ahead.catch_up(&text[walk.cursor..]);
        }
        // Too near the end for the filter, but a short pattern may still fit.
        while walk.cursor + min_len <= text.len() {
            self.take_next::<S, U>(simd, all_bytes, &mut walk, on_matches)?;
        }
        walk.flush(on_matches)?;
        Continue(text.len() - padding)
    }

    /// Takes the link of each of `offsets` from the root to a leaf. They go down together, a level at a time.
    #[inline(always)]
    fn descend<U: Unit>(
        &self,
        text: &[u8],
        base: usize,
        offsets: &[u16],
        links: &mut [Link; GROUP],
        steps: &mut isize,
    ) {
        // Bit `i` of `pending` says that link `i` is still at a node. Going backwards shifts each into its place.
        let (root, mut pending) = (self.trie.root(), 0);
        *steps += offsets.len() as isize;
        if !root.is_leaf() {
            for (link, &offset) in links.iter_mut().zip(offsets).rev() {
                *link = self.trie.step::<U>(text, base + usize::from(offset), root);
                pending = pending << 1 | u64::from(!link.is_leaf());
            }
        }
        while pending != 0 {
            *steps += pending.count_ones() as isize;
            for index in ones(std::mem::take(&mut pending)) {
                links[index] = self.trie.step::<U>(text, base + usize::from(offsets[index]), links[index]);
                pending |= u64::from(!links[index].is_leaf()) << index;
            }
        }
        if self.trie.is_large() {
            self.trie.prefetch(&links[..offsets.len()]);
        }
    }

    /// Looks up the place at the cursor, by itself.
    #[inline(always)]
    fn take_next<S: Simd, U: Unit>(
        &self,
        simd: S,
        text: &[u8],
        walk: &mut Walk,
        on_matches: &mut OnMatches,
    ) -> ControlFlow<()> {
        walk.steps += 1;
        let hit = self.trie.longest::<S, U>(simd, text, walk.cursor, &mut walk.steps);
        walk.take(walk.cursor, hit, on_matches)
    }
}

/// Where to start a chunk that covers `cursor`. Candidates before the cursor are passed over.
#[inline(always)]
fn chunk_start<U>(text: &[U], cursor: usize) -> usize {
    // Aligned loads are faster, but in a short text they may cost a block more.
    let is_long = text.len() - cursor > CHUNK;
    let misalignment = if is_long { text[cursor..].as_ptr().addr() % CACHE_LINE / size_of::<U>() } else { 0 };
    // Near the end it moves back, because the filter needs a whole block to read.
    cursor.saturating_sub(misalignment).min(text.len() - READ)
}

/// How far one search has come.
struct Walk<'a> {
    /// Those that the caller has not got yet.
    matches: List<'a, Match, BATCH>,
    /// Where the next match may start, in the padded text.
    cursor: usize,
    padding: usize,
    /// The account of this chunk. Its waste is its steps in the trie, less [`MATCH_CREDIT`] for each match.
    ///
    /// Crediting a match at once would slow the hottest loop. So those in `matches` are credited only when the waste
    /// is asked for, or when they leave the list.
    steps: isize,
}

impl Walk<'_> {
    /// Takes what was found at `start`, which may be nothing.
    #[inline(always)]
    fn take(&mut self, start: usize, Hit { len, token }: Hit, on_matches: &mut OnMatches) -> ControlFlow<()> {
        debug_assert!(start >= self.cursor && self.cursor >= self.padding);
        if len == 0 {
            self.cursor = start + 1;
            return Continue(());
        }
        self.matches.push(Match { start: start - self.padding, len, token });
        self.cursor = start + len as usize;
        if self.matches.len() >= BATCH { self.flush(on_matches) } else { Continue(()) }
    }

    #[inline(always)]
    fn credit(&self) -> isize {
        MATCH_CREDIT * self.matches.len() as isize
    }

    /// Sets the waste to 0: matches of earlier chunks that are still in the list earn this one nothing.
    #[inline(always)]
    fn open_account(&mut self) {
        self.steps = self.credit();
    }

    #[inline(always)]
    fn is_wasteful(&self) -> bool {
        self.steps - self.credit() > WASTE_LIMIT
    }

    #[inline(always)]
    fn give_up(&mut self, on_matches: &mut OnMatches) -> ControlFlow<(), usize> {
        self.flush(on_matches).map_continue(|()| self.cursor - self.padding)
    }

    #[inline(always)]
    fn flush(&mut self, on_matches: &mut OnMatches) -> ControlFlow<()> {
        if !self.matches.is_empty() {
            self.steps -= self.credit();
            on_matches(&self.matches)?;
            self.matches.clear();
        }
        Continue(())
    }
}

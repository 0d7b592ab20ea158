//! The longest pattern at one position, in a few steps however long the patterns are.
//!
//! The leaves are the patterns that no other extends. A node hashes up to eight units, taken where its leaves start
//! to differ, and checks nothing. One wide comparison with the leaf then tells how much of it the text holds, and
//! that picks the leaf itself, a shorter pattern that it starts with, or nothing.
//!
//! A node's window never reaches past the end of a pattern that it has to tell apart. So text that starts with a
//! pattern always arrives at a leaf that starts with it too.

use std::collections::HashMap;

use bytemuck::cast_slice;
use fearless_simd::prelude::*;
use fearless_simd::u8x32;

use super::filter::{BLOCK, load};
use crate::text::Unit;
use crate::vector::prefetch;

/// The units that a node hashes at most. As bytes they are one word, and as the widest units four.
const WINDOW: usize = WORD;
const WORD: usize = size_of::<u64>();
/// Set in a link that leads to a leaf and not to a node.
const LEAF: u32 = 1 << 31;
/// With more leaves than this, the tables no longer stay in the cache.
const CACHED_LEAVES: usize = 1 << 13;
/// A node has at least this many slots for each window that it tells apart, so that few collide.
const SLOTS_PER_SAMPLE: usize = 4;
/// The hashes that a node may spend on looking for multipliers under which none collide.
const SPARE_HASHES: usize = 4096;

/// A pattern's token and its length in units. A length of 0 is no match.
#[derive(Clone, Copy, Default)]
pub struct Hit {
    pub len: u32,
    pub token: u32,
}

/// Leads to a node or to a leaf.
#[derive(Clone, Copy)]
pub struct Link(u32);

impl Link {
    #[inline(always)]
    pub fn is_leaf(self) -> bool {
        self.0 & LEAF != 0
    }

    /// The index of the leaf.
    #[inline(always)]
    fn leaf(self) -> usize {
        debug_assert!(self.is_leaf());
        (self.0 ^ LEAF) as usize
    }
}

struct Node {
    /// For each word of the window. Shifted left so that the bytes past the window drop out.
    multipliers: [u64; WINDOW * size_of::<u32>() / WORD],
    /// Where the window starts, in bytes.
    offset: u32,
    /// Keeps the top bits of a hash, which depend on all of the window. They are the slot.
    shift: u32,
    /// Where its slots start in `Trie::links`.
    first_link: usize,
}

struct Leaf {
    hit: Hit,
    /// Where its pattern starts in `Trie::bytes`.
    bytes: usize,
    /// Where the table of its longest proper prefix starts in `Trie::fallbacks`, and that prefix's length.
    fallbacks: u32,
    prefix_len: u32,
}

pub struct Trie {
    /// The first link is the root.
    links: Vec<u32>,
    nodes: Vec<Node>,
    leaves: Vec<Leaf>,
    /// The leaves' patterns, with a block of padding at each end.
    bytes: Vec<u8>,
    /// Tables from a number of units that agree to the longest pattern within them. The first, of one
    /// entry, says "no match" for every leaf that starts with no other pattern.
    fallbacks: Vec<Hit>,
}

/// A pattern while the trie is built.
#[derive(Clone, Copy)]
struct Entry<'a, U> {
    units: &'a [U],
    leaf: Option<u32>,
}

impl Trie {
    /// Takes sorted, distinct patterns with their tokens. With none, the root leads nowhere, and must not be followed.
    pub fn new<U: Unit>(patterns: &[(Vec<U>, u32)]) -> Self {
        let (links, bytes, fallbacks) = (vec![LEAF], vec![0; BLOCK], vec![Hit::default()]);
        let mut trie = Self { links, nodes: Vec::new(), leaves: Vec::new(), bytes, fallbacks };
        debug_assert!(patterns.is_sorted_by(|a, b| a.0.iter().map(|u| u.code()).lt(b.0.iter().map(|u| u.code()))));
        let mut unlinked = vec![(0, trie.add_leaves(patterns))];
        let mut seed = 0;
        while let Some((link, group)) = unlinked.pop() {
            trie.links[link] = trie.add_node(group, &mut seed, &mut unlinked);
        }
        trie
    }

    /// The longest pattern at unit `start` of `text`, which holds at least a block. Adds the steps taken to `steps`.
    #[inline(always)]
    pub fn longest<S: Simd, U: Unit>(&self, simd: S, text: &[u8], start: usize, steps: &mut isize) -> Hit {
        let mut link = self.root();
        while !link.is_leaf() {
            link = self.step::<U>(text, start, link);
            *steps += 1;
        }
        self.compare::<S, U>(simd, text, start, link, steps)
    }

    #[inline(always)]
    pub fn root(&self) -> Link {
        Link(self.links[0])
    }

    /// Goes one level down from a node.
    #[inline(always)]
    pub fn step<U: Unit>(&self, text: &[u8], start: usize, Link(node): Link) -> Link {
        let node = &self.nodes[node as usize];
        let slot = node.slot::<U>(|at| word(text, start * size_of::<U>() + at));
        debug_assert!(slot < node.slots() && node.first_link + slot < self.links.len());
        // SAFETY: whatever the text, a slot is below `node.slots()`, and `add_node` made that many links.
        Link(unsafe { *self.links.get_unchecked(node.first_link + slot) })
    }

    /// Whether it is too large to stay in the cache.
    #[inline(always)]
    pub fn is_large(&self) -> bool {
        self.leaves.len() > CACHED_LEAVES
    }

    /// Asks for what [`Self::compare`] will read of these leaves.
    #[inline(always)]
    pub fn prefetch(&self, leaves: &[Link]) {
        let leaves = || leaves.iter().map(|leaf| &self.leaves[leaf.leaf()]);
        leaves().for_each(|leaf| prefetch(leaf));
        for leaf in leaves() {
            prefetch(&self.bytes[leaf.bytes]);
            prefetch(&self.bytes[leaf.bytes + BLOCK - 1]);
        }
    }

    /// Finishes [`Self::longest`] at the leaf that the steps led to.
    #[inline(always)]
    pub fn compare<S: Simd, U: Unit>(&self, simd: S, text: &[u8], start: usize, leaf: Link, steps: &mut isize) -> Hit {
        let (leaf, start) = (&self.leaves[leaf.leaf()], start * size_of::<U>());
        let len = leaf.hit.len as usize * size_of::<U>();
        let (mut same, width) = (self.agreeing::<S, U>(simd, text, start, leaf.bytes), compared_bytes::<U>());
        // The first test does not wait for the comparison, and mostly decides.
        if len > width {
            let mut seen = width;
            while same == seen && seen < len && start + seen < text.len() {
                same += self.agreeing::<S, U>(simd, text, start + seen, leaf.bytes + seen);
                seen += width;
                *steps += 1;
            }
        }
        if same >= len {
            return leaf.hit;
        }
        self.fallbacks[leaf.fallbacks as usize + (same / size_of::<U>()).min(leaf.prefix_len as usize)]
    }

    /// How many bytes agree, up to [`compared_bytes`], from `start` in the text and from `ours` within a leaf's
    /// pattern.
    #[inline(always)]
    fn agreeing<S: Simd, U>(&self, simd: S, text: &[u8], start: usize, ours: usize) -> usize {
        let width = compared_bytes::<U>();
        // Near the end of the text, both loads move back, and the bits of those bytes are dropped.
        let at = start.min(text.len() - width);
        debug_assert!(start < text.len() && (BLOCK..self.bytes.len() - BLOCK).contains(&ours));
        // The remainder changes nothing, but keeps the load within the padding whatever `start` is.
        let back = (start - at) % width;
        // SAFETY: `ours` is within a pattern, and `bytes` has a block of padding at each end.
        let (ours, theirs) =
            (unsafe { self.bytes.get_unchecked(ours - back..ours - back + width) }, &text[at..][..width]);
        let equal = match width {
            BLOCK => load(simd, ours).simd_eq(load(simd, theirs)).to_bitmask(),
            _ => u8x32::from_slice(simd, ours).simd_eq(u8x32::from_slice(simd, theirs)).to_bitmask(),
        };
        (equal >> back).trailing_ones() as usize
    }

    /// In sorted order, a pattern comes right before those that extend it. So a stack holds each one's prefixes.
    fn add_leaves<'a, U: Unit>(&mut self, patterns: &'a [(Vec<U>, u32)]) -> Vec<Entry<'a, U>> {
        let mut entries = Vec::with_capacity(patterns.len());
        let mut ancestors: Vec<(&[U], Hit)> = Vec::new();
        let mut tables = HashMap::new();
        for (index, (units, token)) in patterns.iter().enumerate() {
            let hit = Hit { token: *token, len: units.len() as u32 };
            while ancestors.pop_if(|(prefix, _)| !units.starts_with(prefix)).is_some() {}
            if patterns.get(index + 1).is_some_and(|(next, _)| next.starts_with(units)) {
                ancestors.push((units, hit));
                entries.push(Entry { units, leaf: None });
                continue;
            }
            let (fallbacks, prefix_len) = ancestors.last().map_or((0, 0), |(_, parent)| {
                (*tables.entry(parent.token).or_insert_with(|| self.add_fallbacks(&ancestors)), parent.len)
            });
            entries.push(Entry { units, leaf: Some(self.leaves.len() as u32 | LEAF) });
            self.leaves.push(Leaf { hit, bytes: self.bytes.len(), fallbacks, prefix_len });
            self.bytes.extend_from_slice(cast_slice(units));
        }
        self.bytes.extend([0; BLOCK]);
        entries
    }

    /// Entry `n` of the table is the longest of `ancestors` that has at most `n` units.
    fn add_fallbacks<U>(&mut self, ancestors: &[(&[U], Hit)]) -> u32 {
        let start = self.fallbacks.len();
        let mut shorter = Hit::default();
        for &(units, hit) in ancestors {
            self.fallbacks.resize(start + units.len(), shorter);
            shorter = hit;
        }
        self.fallbacks.push(shorter);
        start as u32
    }

    /// Returns the link that leads to `group`, and leaves its larger subgroups in `unlinked`.
    fn add_node<'a, U: Unit>(
        &mut self,
        mut group: Vec<Entry<'a, U>>,
        seed: &mut u64,
        unlinked: &mut Vec<(usize, Vec<Entry<'a, U>>)>,
    ) -> u32 {
        let mut leaves = group.iter().filter_map(|entry| Some((entry.units, entry.leaf?)));
        let Some((first, any_leaf)) = leaves.next() else { return LEAF };
        let Some((last, _)) = leaves.next_back() else { return any_leaf };
        // The group is sorted, so all of its leaves share what the first and the last do.
        let shared = first.iter().zip(last).take_while(|(a, b)| a == b).count();
        // Shorter patterns start every leaf here, so whichever is reached has them among its fallbacks.
        group.retain(|entry| entry.units.len() > shared);
        let end = group.iter().map(|entry| entry.units.len()).fold(shared + WINDOW, usize::min);

        let mut samples: Vec<&[U]> = group.iter().map(|entry| &entry.units[..end]).collect();
        samples.dedup_by(|a, b| a[shared..] == b[shared..]);
        let node = Node::spreading(&samples, shared, self.links.len(), seed);
        // An empty slot may lead to any leaf: only patterns that all of them start with can still match.
        self.links.resize(node.first_link + node.slots(), any_leaf);

        let mut slotted: Vec<_> = group.into_iter().map(|entry| (node.slot_of(entry.units), entry)).collect();
        slotted.sort_by_key(|&(slot, _)| slot);
        for sharing in slotted.chunk_by(|a, b| a.0 == b.0) {
            let link = node.first_link + sharing[0].0;
            match sharing {
                [(_, Entry { leaf: Some(leaf), .. })] => self.links[link] = *leaf,
                _ => unlinked.push((link, sharing.iter().map(|&(_, entry)| entry).collect())),
            }
        }
        self.nodes.push(node);
        self.nodes.len() as u32 - 1
    }
}

impl Node {
    /// A node that spreads `samples` by their units from `start` on. Those that collide get a node of their own.
    ///
    /// It tries random multipliers, and needs them to part at least two samples: else the next node would have the same
    /// group, and building would never end. Two samples differ, and multiply-shift hashing sends two different windows
    /// to one slot for at most some half of all multipliers. So each attempt is likely to end the loop.
    fn spreading<U: Unit>(samples: &[&[U]], start: usize, first_link: usize, seed: &mut u64) -> Self {
        debug_assert!(samples.len() >= 2 && samples[0][start..] != samples[1][start..]);
        let window_bytes = size_of_val(&samples[0][start..]);
        let shift = u64::BITS - (samples.len() * SLOTS_PER_SAMPLE).next_power_of_two().ilog2();
        let mut attempt = || {
            let multipliers = std::array::from_fn(|word| {
                // The bytes past the window are a word's highest. With this shift, their products overflow to nothing.
                let unused_bytes = ((word + 1) * WORD).saturating_sub(window_bytes) as u32;
                next_odd(seed).unbounded_shl(unused_bytes * u8::BITS)
            });
            let node = Self { multipliers, offset: (start * size_of::<U>()) as u32, shift, first_link };
            let mut taken = vec![false; node.slots()];
            let slots_used = samples.iter().filter(|s| !std::mem::replace(&mut taken[node.slot_of(s)], true)).count();
            (slots_used, node)
        };
        let mut best = attempt();
        let mut spare_attempts = SPARE_HASHES / samples.len();
        while best.0 < 2 || (best.0 < samples.len() && spare_attempts > 0) {
            best = std::cmp::max_by_key(best, attempt(), |&(slots_used, _)| slots_used);
            spare_attempts = spare_attempts.saturating_sub(1);
        }
        best.1
    }

    fn slots(&self) -> usize {
        1 << (u64::BITS - self.shift)
    }

    /// `word_at` reads the word that starts at a byte of the candidate.
    #[inline(always)]
    fn slot<U: Unit>(&self, word_at: impl Fn(usize) -> u64) -> usize {
        let mut hash = 0u64;
        for (index, multiplier) in self.multipliers[..size_of::<U>()].iter().enumerate() {
            hash = hash.wrapping_add(word_at(self.offset as usize + index * WORD).wrapping_mul(*multiplier));
        }
        (hash >> self.shift) as usize
    }

    fn slot_of<U: Unit>(&self, pattern: &[U]) -> usize {
        let bytes: &[u8] = cast_slice(pattern);
        self.slot::<U>(|at| bytes.iter().skip(at).take(WORD).rfold(0, |word, &byte| word << 8 | u64::from(byte)))
    }
}

/// The bytes that one comparison takes. Most tokens have under 32 units, and a narrower load less often straddles two
/// cache lines.
#[inline(always)]
const fn compared_bytes<U>() -> usize {
    if size_of::<U>() == 1 { BLOCK / 2 } else { BLOCK }
}

/// A pseudo-random odd number, from Knuth's linear congruential generator. Its high bits are the good ones.
fn next_odd(seed: &mut u64) -> u64 {
    *seed = seed.wrapping_mul(0x5851_F42D_4C95_7F2D).wrapping_add(0x1405_7B7E_F767_814F);
    seed.rotate_left(32) | 1
}

/// The eight bytes from `at`, with zeros for those past the end. `text` holds at least eight.
#[inline(always)]
fn word(text: &[u8], at: usize) -> u64 {
    let last = text.len() - WORD;
    let read = |at: usize| u64::from_le_bytes(*text[at..].first_chunk().expect("eight bytes"));
    if at <= last {
        return read(at);
    }
    std::hint::cold_path();
    read(last).unbounded_shr((at - last) as u32 * u8::BITS)
}

//! From bytes of UTF-8 to code points, for many positions close together.

use fearless_simd::prelude::*;
use fearless_simd::{Fallback, u8x64};

use crate::narrow::union;
use crate::vector::{Level, vectorize};

const BLOCK: usize = 64;
/// The blocks that are tested for ASCII together.
const GROUP: usize = 8;

/// For each block of a text: a bit for each byte that continues a character, and how many came before.
#[derive(Default)]
pub struct CharIndex(Vec<(u64, i64)>);

impl CharIndex {
    /// A function from a position in `text` to the code points before it. `None` for ASCII, which needs none.
    #[inline(always)]
    pub fn of(&mut self, level: Level, text: &[u8]) -> Option<impl Fn(i64) -> i64> {
        // The first block is padded in front, so that the loads of the others are aligned.
        let padding = text.as_ptr().addr() % BLOCK;
        let is_needed =
            vectorize!(level, simd => self.fill(simd, text, padding), else self.fill(Fallback::new(), text, padding));
        let blocks = &self.0[..];
        is_needed.then_some(
            #[inline(always)]
            move |at: i64| {
                let place = at as usize + padding;
                let (bits, before) = blocks[place / BLOCK];
                at - before - i64::from((bits & !(u64::MAX << (place % BLOCK))).count_ones())
            },
        )
    }

    /// False if the text is ASCII.
    #[inline(always)]
    fn fill<S: Simd>(&mut self, simd: S, text: &[u8], padding: usize) -> bool {
        let (head, body) = text.split_at(text.len().min(BLOCK - padding));
        let (blocks, tail) = body.as_chunks();
        let (groups, rest) = blocks.as_chunks::<GROUP>();
        let mut ascii_groups = 0;
        while ascii_groups < groups.len() && is_ascii(simd, &groups[ascii_groups]) {
            ascii_groups += 1;
        }
        if ascii_groups == groups.len() && is_ascii(simd, rest) && union(head) | union(tail) < 0x80 {
            return false;
        }

        let (mut first, mut last) = ([0; BLOCK], [0; BLOCK]);
        first[padding..][..head.len()].copy_from_slice(head);
        last[..tail.len()].copy_from_slice(tail);
        self.0.resize(blocks.len() + 2, (0, 0));
        let (entries, last_entries) = self.0[1..].split_at_mut(groups.len() * GROUP);
        let mut before = 0;
        let first = entry(simd, &first, &mut before);
        for (index, (entries, group)) in entries.as_chunks_mut::<GROUP>().0.iter_mut().zip(groups).enumerate() {
            if index < ascii_groups || is_ascii(simd, group) {
                *entries = [(0, before); GROUP];
                continue;
            }
            for (slot, block) in entries.iter_mut().zip(group) {
                *slot = entry(simd, block, &mut before);
            }
        }
        for (slot, block) in last_entries.iter_mut().zip(rest.iter().chain([&last])) {
            *slot = entry(simd, block, &mut before);
        }
        self.0[0] = first;
        true
    }
}

/// Adds the block's own continuing bytes to `before`.
#[inline(always)]
fn entry<S: Simd>(simd: S, block: &[u8; BLOCK], before: &mut i64) -> (u64, i64) {
    let bits = (u8x64::simd_from(simd, *block) & 0xC0).simd_eq(0x80).to_bitmask();
    (bits, std::mem::replace(before, *before + i64::from(bits.count_ones())))
}

#[inline(always)]
fn is_ascii<S: Simd>(simd: S, blocks: &[[u8; BLOCK]]) -> bool {
    let mut bits = u8x64::splat(simd, 0);
    for block in blocks {
        bits |= u8x64::simd_from(simd, *block);
    }
    !bits.simd_gt(0x7F).any_true()
}

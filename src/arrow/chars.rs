//! From bytes of UTF-8 to code points, for many positions close together.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use crate::narrow::union;
use crate::vector::{Level, vectorize};

const BLOCK: usize = 64;

/// For each block of a text: a bit for each byte that continues a character, and how many came before.
#[derive(Default)]
pub struct CharIndex(Vec<(u64, i64)>);

impl CharIndex {
    /// A function from a position in `text` to the code points before it. `None` for ASCII, which needs none.
    #[inline(always)]
    pub fn of(&mut self, level: Level, text: &[u8]) -> Option<impl Fn(i64) -> i64> {
        if vectorize!(level, simd => is_ascii(simd, text), else text.is_ascii()) {
            return None;
        }
        // The first block is padded in front, so that the loads of the others are aligned.
        let padding = text.as_ptr().addr() % BLOCK;
        vectorize!(
            level,
            simd => self.fill(text, padding, #[inline(always)] |block| continuations(simd, block)),
            else self.fill(text, padding, |block| block.iter().rfold(0, |bits, b| bits << 1 | u64::from(b >> 6 == 2)))
        );
        let blocks = &self.0[..];
        Some(
            #[inline(always)]
            move |at: i64| {
                let place = at as usize + padding;
                let (bits, before) = blocks[place / BLOCK];
                at - before - i64::from((bits & !(u64::MAX << (place % BLOCK))).count_ones())
            },
        )
    }

    #[inline(always)]
    fn fill(&mut self, text: &[u8], padding: usize, continuations: impl Fn(&[u8; BLOCK]) -> u64) {
        let (head, body) = text.split_at(text.len().min(BLOCK - padding));
        let (blocks, tail) = body.as_chunks();
        let (mut first, mut last) = ([0; BLOCK], [0; BLOCK]);
        first[padding..][..head.len()].copy_from_slice(head);
        last[..tail.len()].copy_from_slice(tail);

        self.0.resize(blocks.len() + 2, (0, 0));
        self.0[0] = (continuations(&first), 0);
        let mut before = i64::from(self.0[0].0.count_ones());
        for (entry, block) in self.0[1..].iter_mut().zip(blocks) {
            let bits = continuations(block);
            *entry = (bits, before);
            before += i64::from(bits.count_ones());
        }
        self.0[blocks.len() + 1] = (continuations(&last), before);
    }
}

#[inline(always)]
fn continuations<S: Simd>(simd: S, block: &[u8; BLOCK]) -> u64 {
    (u8x64::simd_from(simd, *block) & 0xC0).simd_eq(0x80).to_bitmask()
}

#[inline(always)]
fn is_ascii<S: Simd>(simd: S, text: &[u8]) -> bool {
    let (head, body) = text.split_at(text.as_ptr().align_offset(BLOCK).min(text.len()));
    let (groups, tail) = body.as_chunks::<{ 8 * BLOCK }>();
    for group in groups {
        let mut bits = u8x64::splat(simd, 0);
        for block in group.as_chunks::<BLOCK>().0 {
            bits |= u8x64::simd_from(simd, *block);
        }
        if bits.simd_gt(0x7F).any_true() {
            return false;
        }
    }
    union(head) | union(tail) < 0x80
}

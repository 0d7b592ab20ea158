//! Each row's spans, and their offsets in code points.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::column::{Rows, Run};
use crate::error::Result;
use crate::split::{Span, SpanList, Splitter};
use crate::vector::{Level, prefetch, vectorize};

const BLOCK: usize = 64;

/// Its positions are bytes in `run`.
pub struct Row<'a> {
    pub run: &'a [u8],
    pub range: Range<usize>,
    pub spans: &'a [Span],
    index: &'a CharIndex,
    /// The offset of the row in the run.
    origin: usize,
}

impl Row<'_> {
    /// The offset of a position within the row.
    #[inline(always)]
    pub fn offset(&self, at: usize) -> usize {
        self.index.offset(at) - self.origin
    }
}

/// Offsets are in code points if `counts_chars`, and else in bytes.
#[inline(always)]
pub fn for_each_row(splitter: &Splitter, rows: &Rows, counts_chars: bool, mut visit: impl FnMut(Row)) -> Result<()> {
    let (mut spans, mut index) = (SpanList::new(), CharIndex(Vec::new()));
    rows.for_each_run(|Run { text, ends }| {
        splitter.split_rows(text, ends, &mut spans)?;
        index.build(splitter.level(), if counts_chars { text } else { &[] });
        // For the instruction that counts bits.
        vectorize!(splitter.level(), {
            let (mut start, mut rest) = (0, &spans[..]);
            for &end in ends {
                let spans;
                (spans, rest) = rest.split_at(rest.iter().take_while(|span| span.start < end).count());
                visit(Row { run: text, range: start..end, spans, index: &index, origin: index.offset(start) });
                start = end;
            }
        });
        Ok(())
    })
}

/// For each block of UTF-8: a bit for each byte that continues a character, and how many came before. Empty for ASCII.
struct CharIndex(Vec<(u64, usize)>);

impl CharIndex {
    fn build(&mut self, level: Level, text: &[u8]) {
        self.0.clear();
        if vectorize!(level, simd => is_ascii(simd, text), else text.is_ascii()) {
            return;
        }
        self.0.resize(text.len() / BLOCK + 1, (0, 0));
        vectorize!(
            level,
            simd => self.fill(text, #[inline(always)] |block| (u8x64::simd_from(simd, *block) & 0xC0).simd_eq(0x80).to_bitmask()),
            else self.fill(text, |block| block.iter().rfold(0, |bits, byte| bits << 1 | u64::from(byte & 0xC0 == 0x80)))
        );
    }

    #[inline(always)]
    fn fill(&mut self, text: &[u8], continuations: impl Fn(&[u8; BLOCK]) -> u64) {
        let (blocks, rest) = text.as_chunks();
        let mut last = [0; BLOCK];
        last[..rest.len()].copy_from_slice(rest);
        let mut before = 0;
        for (entry, block) in self.0.iter_mut().zip(blocks) {
            prefetch(block.as_ptr().wrapping_add(text.len()));
            *entry = (continuations(block), before);
            before += entry.0.count_ones() as usize;
        }
        self.0[blocks.len()] = (continuations(&last), before);
    }

    #[inline(always)]
    fn offset(&self, at: usize) -> usize {
        let Some(&(bits, before)) = self.0.get(at / BLOCK) else { return at };
        at - before - (bits & !(u64::MAX << (at % BLOCK))).count_ones() as usize
    }
}

#[inline(always)]
fn is_ascii<S: Simd>(simd: S, text: &[u8]) -> bool {
    let (blocks, rest) = text.as_chunks::<BLOCK>();
    for group in blocks.chunks(16) {
        let mut bits = u8x64::splat(simd, 0);
        for block in group {
            bits |= u8x64::simd_from(simd, *block);
        }
        if bits.simd_gt(0x7F).any_true() {
            return false;
        }
    }
    rest.is_ascii()
}

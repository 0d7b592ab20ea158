//! The candidates of one chunk: the places where the gate and the filter say that a pattern may start.
//!
//! ```text
//! for each block of 64 places:
//!     if the block holds the gate's byte:
//!         masks[block] = a bit for each place that passes the filter
//! for each streak of neighbouring bits in a mask:
//!     list the place of its first
//! ```
//!
//! Each line is a loop of its own over the whole chunk, so that only its end depends on the text, and is mispredicted.

use fearless_simd::prelude::*;

use super::filter::{BLOCK, Filter, Gate, PREFIX, READ, load};
use super::lookahead::Lookahead;
use super::scratch::List;

/// The blocks in a chunk: one for each bit of a word. A chunk stays in the first-level cache.
const BLOCKS: usize = u64::BITS as usize;
/// The places in a chunk.
pub const CHUNK: usize = BLOCKS * BLOCK;
/// The units that a chunk's filter reads, because its last place has a prefix too.
pub const CHUNK_READ: usize = CHUNK + PREFIX - 1;
/// The streaks in a block at most, because a gap follows each.
const BLOCK_STREAKS: usize = BLOCK / 2;
/// The room that the streaks of a chunk need.
pub const MAX_STREAKS: usize = BLOCKS * BLOCK_STREAKS;

/// The blocks that one turn of the gate's loop tests, so that it unrolls.
const UNROLLED: usize = 8;
/// The streaks that are listed at a time, whether the block has that many or not.
const STRIDE: usize = 4;
// Else the last stride of a full block would write past its room.
const _: () = assert!(BLOCK_STREAKS.is_multiple_of(STRIDE));
/// A gate that lets more blocks through than this costs more than it saves, as in XML.
const CROWDED_BLOCKS: u32 = 48;
/// The chunks that then go without it.
const UNGATED_CHUNKS: u8 = 7;

pub struct Marks {
    /// Bit `i` of mask `b` stands for place `64 b + i`.
    masks: [u64; BLOCKS],
    /// A bit for each block that has a candidate. The other blocks' masks are left from earlier chunks.
    marked: u64,
    ungated_chunks: u8,
}

impl Marks {
    #[inline(always)]
    pub fn new() -> Self {
        Self { masks: [0; BLOCKS], marked: 0, ungated_chunks: 0 }
    }

    /// Marks the candidates in a chunk, given as the low byte of each unit.
    #[inline(always)]
    pub fn mark<S: Simd, U>(&mut self, simd: S, filter: &Filter, bytes: &[u8], ahead: &mut Lookahead<U>) {
        debug_assert!((READ..=CHUNK_READ).contains(&bytes.len()));
        // The last block may be short. Its load moves back to fit, and the shift drops the places that it went back.
        let last_load = bytes.len() - READ;
        // The limit changes nothing, but spares a check of the index.
        let last_block = last_load.div_ceil(BLOCK).min(BLOCKS - 1);
        let mut marked = 0;
        let mut keep = |block: usize, mask: u64| {
            self.masks[block] = mask;
            marked |= u64::from(mask != 0) << block;
        };
        keep(last_block, filter.candidates(simd, bytes, last_load) >> (last_block * BLOCK - last_load));

        if let Some(gate) = filter.gate.filter(|_| self.ungated_chunks == 0) {
            let open = open_blocks(simd, gate, bytes, last_block, ahead);
            for block in ones(open) {
                ahead.fetch_block();
                keep(block, filter.candidates(simd, bytes, block * BLOCK));
            }
            self.ungated_chunks = if open.count_ones() > CROWDED_BLOCKS { UNGATED_CHUNKS } else { 0 };
        } else {
            for (block, mask) in self.masks[..last_block].iter_mut().enumerate() {
                ahead.fetch_block();
                *mask = filter.candidates(simd, bytes, block * BLOCK);
            }
            // From the last block down, each moves the others up by one.
            marked = self.masks[..=last_block].iter().rfold(0, |marked, &mask| marked << 1 | u64::from(mask != 0));
            self.ungated_chunks = self.ungated_chunks.saturating_sub(1);
        }
        self.marked = marked;
    }

    /// Lists where each streak of neighbouring candidates starts, within its block. Returns whether any holds several.
    ///
    /// Streaks come from patterns such as indentation, where the first match covers the other candidates.
    #[inline(always)]
    pub fn list_streaks<S: Simd>(&self, _simd: S, starts: &mut List<u16, MAX_STREAKS>) -> bool {
        let mut followers = 0;
        for block in ones(self.marked) {
            let (mask, origin) = (self.masks[block], (block * BLOCK) as u16);
            debug_assert_ne!(mask, 0);
            // Shifted by one, the mask has a bit for each place that comes after a candidate.
            followers |= mask & mask << 1;
            let mut firsts = mask & !(mask << 1);
            #[cfg(target_arch = "x86_64")]
            if let Some(avx512) = _simd.level().as_avx512() {
                starts.push_first(places_at_once(avx512, firsts, origin), firsts.count_ones() as usize);
                continue;
            }
            while firsts != 0 {
                let count = firsts.count_ones() as usize;
                let mut places = [0; STRIDE];
                for place in &mut places {
                    *place = origin + firsts.trailing_zeros() as u16;
                    firsts = without_lowest(firsts);
                }
                starts.push_first(places, count);
            }
        }
        followers != 0
    }

    /// How many candidates there are in the streak that starts at `place`.
    #[inline(always)]
    pub fn streak_len(&self, place: usize) -> usize {
        debug_assert!(self.marked >> (place / BLOCK) & 1 == 1, "the mask is stale");
        // The remainder changes nothing, but spares a check of the index.
        (self.masks[place / BLOCK % BLOCKS] >> (place % BLOCK)).trailing_ones() as usize
    }
}

/// A bit for each block before `last_block` in which the gate lets a pattern start.
#[inline(always)]
fn open_blocks<S: Simd, U>(simd: S, gate: Gate, bytes: &[u8], last_block: usize, ahead: &mut Lookahead<U>) -> u64 {
    let (groups, rest) = bytes.as_chunks::<BLOCK>().0.as_chunks::<UNROLLED>();
    // A full chunk has no rest, and shifts that by 64.
    let mut open = holding(simd, gate.byte, rest, ahead).unbounded_shl((UNROLLED * groups.len()) as u32);
    for (index, group) in groups.iter().enumerate() {
        open |= holding(simd, gate.byte, group, ahead) << (UNROLLED * index);
    }
    let before_last = (1 << last_block) - 1;
    if !gate.is_first {
        // A pattern may start just before the block that holds its gate. A short last block was not tested.
        open |= (open | 1 << last_block) >> 1;
    }
    open & before_last
}

/// A bit for each block that holds `byte`.
#[inline(always)]
fn holding<S: Simd, U>(simd: S, byte: u8, blocks: &[[u8; BLOCK]], ahead: &mut Lookahead<U>) -> u64 {
    let mut bits = 0;
    for (index, block) in blocks.iter().enumerate() {
        // This loop is too quick to ask for all of a block of wide units.
        ahead.fetch_line();
        bits |= u64::from(load(simd, block).simd_eq(byte).any_true()) << index;
    }
    bits
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// `origin` plus the place of each bit, and then padding. One instruction packs the places that the bits choose.
    #[inline(always)]
    fn places_at_once(avx512: Avx512, bits: u64, origin: u16) -> [u16; BLOCK_STREAKS] {
        use std::arch::x86_64::*;
        let places: [u8; BLOCK] = std::array::from_fn(|place| place as u8);
        let chosen = _mm512_castsi512_si256(_mm512_maskz_compress_epi8(bits, bytemuck::cast(places)));
        bytemuck::cast(_mm512_add_epi16(_mm512_cvtepu8_epi16(chosen), _mm512_set1_epi16(origin as i16)))
    }
);

/// The places of the bits that are set, from the lowest.
#[inline(always)]
pub fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (bits != 0).then_some(bits.trailing_zeros() as usize)?;
        bits = without_lowest(bits);
        Some(place)
    })
}

/// Subtracting one flips the lowest bit that is set, and the zeros below it.
#[inline(always)]
fn without_lowest(bits: u64) -> u64 {
    bits & bits.wrapping_sub(1)
}

//! Marks where a pattern may start, from the low bytes of its first few units, a block at a time.
//!
//! The patterns' prefixes are spread over eight buckets. For each place in a prefix, two tables give the buckets
//! that allow the low and the high bits of a byte there, so at most two shuffles test a whole vector.

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u8x64};

/// The positions that one step tests.
pub const BLOCK: usize = 64;
/// The units of a pattern that the filter looks at.
pub const PREFIX: usize = 4;
/// The bytes that one step reads.
pub const READ: usize = BLOCK + PREFIX - 1;

/// One for each bit of a lane.
const BUCKETS: usize = u8::BITS as usize;
/// The bits of a byte that AVX-512's shuffle looks up, in a table of 64. The others' look up a nibble.
#[cfg(target_arch = "x86_64")]
const WIDE_INDEX_BITS: u32 = 6;
/// Caps the quadratic cost of choosing the buckets.
const MAX_GROUPS: usize = 256;
/// About how many different bytes a text uses.
const ALPHABET: i64 = 64;

#[repr(C, align(64))]
pub struct Filter {
    /// For each place, and for its low and its high bits, the buckets that allow each value.
    tables: [[[u8; BLOCK]; 2]; PREFIX],
    pub gate: Option<Gate>,
}

/// A byte that starts a pattern, and that every prefix holds. Testing for it alone is faster still.
///
/// Later bytes are mostly letters, which would rule nothing out. A first one is mostly a bracket.
#[derive(Clone, Copy)]
pub struct Gate {
    pub byte: u8,
    /// Whether it starts all of them. Else a pattern may start in the block before it.
    pub is_first: bool,
}

impl Filter {
    /// Takes prefixes of one to [`PREFIX`] bytes.
    pub fn new<S: Simd>(simd: S, mut prefixes: Vec<Vec<u8>>) -> Self {
        debug_assert!(prefixes.iter().all(|prefix| (1..=PREFIX).contains(&prefix.len())));
        prefixes.sort_unstable_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        prefixes.dedup();
        let in_all = |&byte: &u8| prefixes.iter().all(|prefix| prefix.contains(&byte));
        let gate = prefixes.first().into_iter().flatten().copied().filter(in_all).find_map(|byte| {
            let starts = prefixes.iter().filter(|prefix| prefix[0] == byte).count();
            (starts > 0).then_some(Gate { byte, is_first: starts == prefixes.len() })
        });

        let mut buckets: Vec<Bucket> = prefixes
            .chunks(prefixes.len().div_ceil(MAX_GROUPS).max(1))
            .filter_map(|group| group.iter().map(|prefix| Bucket::of(prefix)).reduce(Bucket::union))
            .collect();
        // Neighbours in sorted order are alike. Merge the two that let the fewest new prefixes through.
        while buckets.len() > BUCKETS {
            let loss = |pair: &[Bucket]| pair[0].union(pair[1]).odds() - pair[0].odds() - pair[1].odds();
            let cheapest = buckets.windows(2).map(loss).zip(0..).min().map_or(0, |(_, at)| at);
            let merged = buckets.remove(cheapest + 1);
            buckets[cheapest] = buckets[cheapest].union(merged);
        }

        let mut tables = [[[0; BLOCK]; 2]; PREFIX];
        let bits = index_bits(simd);
        // For each prefix, the bit of its bucket.
        let owners = buckets.iter().enumerate().flat_map(|(bit, bucket)| std::iter::repeat_n(1 << bit, bucket.size));
        for (prefix, owner) in prefixes.iter().zip(owners) {
            for (place, [low, high]) in tables.iter_mut().enumerate() {
                // Past the end of a short prefix, any byte will do.
                for byte in prefix.get(place).map_or(0..=u8::MAX, |&byte| byte..=byte).map(usize::from) {
                    low[byte % (1 << bits)] |= owner;
                    high[byte >> (u8::BITS - bits)] |= owner;
                }
            }
        }
        Self { tables, gate }
    }

    /// A bit for each of the [`BLOCK`] positions from `at` on at which a pattern may start.
    #[inline(always)]
    pub fn candidates<S: Simd>(&self, simd: S, bytes: &[u8], at: usize) -> u64 {
        let bytes = &bytes[at..at + READ];
        // Each lane starts with every bucket, and keeps those that allow all four of its bytes.
        let mut buckets = u8x64::splat(simd, u8::MAX);
        for (place, tables) in self.tables.iter().enumerate() {
            buckets &= look_up(simd, tables, load(simd, &bytes[place..]), place == 0);
        }
        !buckets.simd_eq(0).to_bitmask()
    }
}

/// The first block of `bytes`.
#[inline(always)]
pub fn load<S: Simd>(simd: S, bytes: &[u8]) -> u8x64<S> {
    u8x64::from_slice(simd, &bytes[..BLOCK])
}

/// How many bits of a byte one shuffle looks up.
fn index_bits<S: Simd>(_simd: S) -> u32 {
    #[cfg(target_arch = "x86_64")]
    if _simd.level().as_avx512().is_some() {
        return WIDE_INDEX_BITS;
    }
    4
}

/// For each byte, the buckets that allow both its low and its high bits.
#[inline(always)]
fn look_up<S: Simd>(simd: S, [low, high]: &[[u8; BLOCK]; 2], bytes: u8x64<S>, _is_first_place: bool) -> u8x64<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        // Six bits tell enough, except at the first place, which is all that a pattern of one unit has.
        let low = u8x64::simd_from(simd, look_up_six_bits(avx512, *low, bytes.into()));
        let high =
            u8x64::simd_from(simd, look_up_six_bits(avx512, *high, (bytes >> (u8::BITS - WIDE_INDEX_BITS)).into()));
        return if _is_first_place { low & high } else { low };
    }
    let [low, high] = [u8x16::from_slice(simd, &low[..16]), u8x16::from_slice(simd, &high[..16])];
    u8x64::block_splat(low).swizzle_dyn_within_blocks(bytes & 15)
        & u8x64::block_splat(high).swizzle_dyn_within_blocks(bytes >> 4)
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// This shuffle ignores the other bits of an index, so it needs no mask.
    #[inline(always)]
    fn look_up_six_bits(avx512: Avx512, table: [u8; BLOCK], indices: [u8; BLOCK]) -> [u8; BLOCK] {
        bytemuck::cast(std::arch::x86_64::_mm512_permutexvar_epi8(bytemuck::cast(indices), bytemuck::cast(table)))
    }
);

/// Some neighbours among the sorted prefixes.
#[derive(Clone, Copy)]
struct Bucket {
    size: usize,
    /// For each place, the sets of low and of high nibbles that occur.
    nibbles: [[u16; 2]; PREFIX],
}

impl Bucket {
    fn of(prefix: &[u8]) -> Self {
        let nibbles = |byte: &u8| [1 << (byte & 15), 1 << (byte >> 4)];
        Self { size: 1, nibbles: std::array::from_fn(|place| prefix.get(place).map_or([u16::MAX; 2], nibbles)) }
    }

    fn union(self, other: Self) -> Self {
        let both = |place: usize| [0, 1].map(|half| self.nibbles[place][half] | other.nibbles[place][half]);
        Self { size: self.size + other.size, nibbles: std::array::from_fn(both) }
    }

    /// How many prefixes get through, if every low nibble can meet every high one.
    fn odds(self) -> i64 {
        self.nibbles.iter().map(|[low, high]| i64::from(low.count_ones() * high.count_ones()).min(ALPHABET)).product()
    }
}

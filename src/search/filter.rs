//! Marks where a pattern may start, from the low bytes of its first few units, a block at a time.
//!
//! The patterns' prefixes are spread over eight buckets. For each place in a prefix, two tables give the buckets
//! that allow a low and a high nibble there, so two shuffles test a whole vector.

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u8x64};

/// The positions that one step tests.
pub const BLOCK: usize = 64;
/// The units of a pattern that the filter looks at.
pub const PREFIX: usize = 4;
/// The bytes that one step reads.
pub const READ: usize = BLOCK + PREFIX - 1;

const BUCKETS: usize = 8;
/// Caps the quadratic cost of choosing the buckets.
const MAX_GROUPS: usize = 256;

pub struct Filter {
    /// The byte that starts every pattern, if there is one. Testing for it alone is faster still.
    pub gate: Option<u8>,
    /// For each place, and for its low and its high nibble, the buckets that allow each value.
    tables: [[[u8; 16]; 2]; PREFIX],
}

impl Filter {
    /// Takes prefixes of one to [`PREFIX`] bytes.
    pub fn new(mut prefixes: Vec<Vec<u8>>) -> Self {
        prefixes.sort_unstable_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        prefixes.dedup();
        let gate = prefixes.first().map(|first| first[0]).filter(|&byte| prefixes.iter().all(|p| p[0] == byte));

        let mut buckets: Vec<Bucket> = prefixes
            .chunks(prefixes.len().div_ceil(MAX_GROUPS).max(1))
            .filter_map(|group| group.iter().map(|prefix| Bucket::of(prefix)).reduce(Bucket::union))
            .collect();
        while buckets.len() > BUCKETS {
            let loss = |pair: &[Bucket]| pair[0].union(pair[1]).odds() - pair[0].odds() - pair[1].odds();
            let cheapest = buckets.windows(2).map(loss).zip(0..).min().map_or(0, |(_, at)| at);
            let merged = buckets.remove(cheapest + 1);
            buckets[cheapest] = buckets[cheapest].union(merged);
        }

        let allowing = |place: usize, half: usize, nibble: usize| {
            buckets.iter().rfold(0, |bits, bucket| bits << 1 | (bucket.0[place][half] >> nibble & 1) as u8)
        };
        use std::array::from_fn;
        Self { gate, tables: from_fn(|place| from_fn(|half| from_fn(|nibble| allowing(place, half, nibble)))) }
    }

    /// A bit for each of the block's positions at which a pattern may start.
    #[inline(always)]
    pub fn candidates<S: Simd>(&self, simd: S, bytes: &[u8]) -> u64 {
        let bytes = &bytes[..READ];
        let mut buckets = u8x64::splat(simd, u8::MAX);
        for (place, [low, high]) in self.tables.iter().enumerate() {
            let block = load(simd, &bytes[place..]);
            buckets &= look_up(simd, low, block & 15) & look_up(simd, high, block >> 4);
        }
        !buckets.simd_eq(0).to_bitmask()
    }
}

#[inline(always)]
pub fn load<S: Simd>(simd: S, bytes: &[u8]) -> u8x64<S> {
    u8x64::from_slice(simd, &bytes[..BLOCK])
}

#[inline(always)]
fn look_up<S: Simd>(simd: S, table: &[u8; 16], nibbles: u8x64<S>) -> u8x64<S> {
    u8x64::block_splat(u8x16::load_array_ref(simd, table)).swizzle_dyn_within_blocks(nibbles)
}

/// For each place, the sets of low and of high nibbles that are allowed.
#[derive(Clone, Copy)]
struct Bucket([[u16; 2]; PREFIX]);

impl Bucket {
    fn of(prefix: &[u8]) -> Self {
        let nibbles = |byte: &u8| [1 << (byte & 15), 1 << (byte >> 4)];
        Self(std::array::from_fn(|place| prefix.get(place).map_or([u16::MAX; 2], nibbles)))
    }

    fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|place| [0, 1].map(|half| self.0[place][half] | other.0[place][half])))
    }

    /// How many prefixes get through, in text that uses some 64 different bytes.
    fn odds(self) -> i64 {
        self.0.iter().map(|[low, high]| i64::from(low.count_ones() * high.count_ones()).min(64)).product()
    }
}

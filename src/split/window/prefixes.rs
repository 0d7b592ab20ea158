//! A filter for how patterns begin. It errs only by letting too much through.

/// So many characters of a pattern are enough to take a closer look.
const DEPTH: usize = 8;
const SLOTS_PER_PATTERN: usize = 256;

/// What the characters so far may be.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// The start of no pattern.
    Nothing,
    /// The start of one.
    Start,
    /// All of one, or enough of it.
    Enough,
}

/// A verdict for each hash of some characters.
pub struct Prefixes(Vec<Verdict>);

impl Prefixes {
    /// For these patterns, none of them empty.
    pub fn new(patterns: &[&str]) -> Self {
        let slots = (patterns.len() * SLOTS_PER_PATTERN).clamp(1 << 12, 1 << 20).next_power_of_two();
        let mut prefixes = Self(vec![Verdict::Nothing; slots]);
        for pattern in patterns {
            let (mut hash, mut slot) = (0, 0);
            for c in pattern.chars().take(DEPTH) {
                slot = prefixes.slot(&mut hash, c);
                prefixes.0[slot] = prefixes.0[slot].max(Verdict::Start);
            }
            prefixes.0[slot] = Verdict::Enough;
        }
        prefixes
    }

    /// Adds `c` to the characters that `hash` stands for. It starts as 0.
    #[inline(always)]
    pub fn push(&self, hash: &mut u64, c: char) -> Verdict {
        self.0[self.slot(hash, c)]
    }

    #[inline(always)]
    fn slot(&self, hash: &mut u64, c: char) -> usize {
        *hash = (*hash + u64::from(c) + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 1;
        (*hash >> 40) as usize & (self.0.len() - 1)
    }
}

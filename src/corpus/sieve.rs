//! Ruling out texts without decoding them. Most of a corpus holds no token, and need only be checked for its syntax.

use std::ops::Range;

use super::Result;
use crate::guard::Occurrences;
use crate::split::SpanList;

/// Exists only where a text matters just if it holds some token literally.
pub struct Sieve<'a> {
    occurrences: &'a Occurrences,
    /// A bit for the low 16 bits of each character of the tokens.
    characters: Vec<u64>,
}

impl<'a> Sieve<'a> {
    /// `None` if a normalizer could find more.
    pub fn new(occurrences: &'a Occurrences) -> Option<Self> {
        let mut characters = vec![0; (1 << 16) / 64];
        for c in occurrences.targets().flat_map(str::chars) {
            characters[usize::from(c as u16) / 64] |= 1 << (c as u32 % 64);
        }
        (!occurrences.normalizes()).then_some(Self { occurrences, characters })
    }

    /// Whether some text that `bytes` holds verbatim could hold a token.
    pub fn catches(&self, bytes: &[u8]) -> bool {
        // Only a normalizer can make a search fail.
        self.occurrences.any(bytes).unwrap_or(true)
    }

    /// Whether an escape for this character could hide a token.
    #[inline(always)]
    pub fn minds_escape(&self, code: u32) -> bool {
        self.characters[usize::from(code as u16) / 64] >> (code % 64) & 1 == 1
    }
}

/// Where a block holds tokens verbatim, to be asked in rising order.
pub struct Marks<'a> {
    sieve: Option<&'a Sieve<'a>>,
    spans: SpanList,
    next: usize,
}

impl<'a> Marks<'a> {
    /// Searches the block once. With no sieve, everything counts as marked.
    pub fn new(sieve: Option<&'a Sieve<'a>>, block: &[u8]) -> Result<Self> {
        let mut spans = SpanList::new();
        if let Some(sieve) = sieve {
            sieve.occurrences.find(block, &mut spans)?;
        }
        Ok(Self { sieve, spans, next: 0 })
    }

    /// Whether `range` could hold a token verbatim. If it does, either that is a match or an earlier one overlaps it.
    #[inline(always)]
    pub fn touch(&mut self, range: Range<usize>) -> bool {
        while let Some(span) = self.spans.get(self.next) {
            if span.end > range.start {
                return span.start < range.end;
            }
            self.next += 1;
        }
        self.sieve.is_none()
    }

    /// As [`Sieve::minds_escape`].
    #[inline(always)]
    pub fn minds_escape(&self, code: u32) -> bool {
        self.sieve.is_none_or(|sieve| sieve.minds_escape(code))
    }
}

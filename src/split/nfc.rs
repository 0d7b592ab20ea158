//! Shortcuts under NFC: matching raw text where that gives the same spans, and cutting long pieces.
//!
//! NFC works on clusters: a stable character, and the unstable ones after it. It can change what is found only
//! through a *trigger*, an unstable character that can make or alter a character of some pattern.

use std::collections::BTreeSet;
use std::iter::once;
use std::ops::{Range, RangeInclusive};

use unicode_normalization_alignments::char::{canonical_combining_class, compose, decompose_canonical};
use unicode_normalization_alignments::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use super::pass::Rules;
use crate::narrow::union;
use crate::search::Pattern;
use crate::text::{Unit, char_start, chars, first_char};
use crate::token::Token;
use crate::vector::{Level, vectorize};

/// Every unstable character lies in here.
const UNSTABLE: RangeInclusive<char> = '\u{300}'..='\u{2FA1D}';
const HANGUL: RangeInclusive<char> = '\u{1100}'..='\u{11FF}';
/// A longer cluster, in units, gets no shortcut.
const MAX_CLUSTER: usize = 128;
const BLOCK: usize = 128;

pub struct Nfc {
    /// Sorted.
    triggers: Vec<char>,
    /// Hold the first unit of every trigger: in UTF-8, and as a code point.
    first_units: [Ranges; 2],
    level: Level,
}

impl Nfc {
    pub fn new(patterns: &[Pattern], tokens: &[Token], level: Level) -> Self {
        let flags = || patterns.iter().map(|pattern| tokens[pattern.token as usize].flags);
        let mut letters = BTreeSet::new();
        let whole: BTreeSet<char> = patterns.iter().flat_map(|pattern| pattern.text.chars()).collect();
        for &c in &whole {
            decompose_canonical(c, |part| _ = letters.insert(part));
        }
        // Marks in a pattern can be reordered or absorbed, and any cluster can change what counts as a word.
        let all_matter =
            flags().any(|flags| flags.single_word) || letters.iter().any(|&c| !is_stable(c) || HANGUL.contains(&c));
        let is_trigger = |&c: &char| {
            let mut matters = all_matter;
            decompose_canonical(c, |part| {
                matters = matters || letters.contains(&part) || letters.iter().any(|&l| compose(l, part).is_some());
            });
            matters
        };
        let triggers: Vec<char> = UNSTABLE.filter(|&c| !is_stable(c)).filter(is_trigger).collect();
        let lead = |&c: &char| u32::from(c.encode_utf8(&mut [0; 4]).as_bytes()[0]);
        let first_units =
            [Ranges::around(triggers.iter().map(lead)), Ranges::around(triggers.iter().map(|&c| c.into()))];
        Self { triggers, first_units, level }
    }

    /// Whether normalizing `piece` would leave its spans as they are.
    pub fn is_irrelevant<U: Unit>(&self, piece: &[U]) -> bool {
        if size_of::<U>() == 1 && !U::IS_UTF8 {
            return true;
        }
        let suspects = &self.first_units[usize::from(!U::IS_UTF8)];
        let mut from = 0;
        while let Some(skipped) = vectorize!(self.level, suspects.find(&piece[from..])) {
            let at = from + skipped;
            from = at + 1;
            if first_char(&piece[at..]).is_some_and(|(c, _)| self.triggers.binary_search(&c).is_ok()) {
                let end = (from..=piece.len()).take(MAX_CLUSTER).find(|&end| starts_cluster(piece, end));
                let (Some(start), Some(end)) = (cluster_start(piece, at), end) else { return false };
                if !normalized(&piece[start..end]).eq(chars(&piece[start..end]).map(|(_, c)| c)) {
                    return false;
                }
                from = end;
            }
        }
        true
    }

    /// If a cut at `at` is safe whatever follows `piece`, the range that shows it.
    pub fn cut_context<U: Unit>(&self, rules: &Rules, piece: &[U], at: usize) -> Option<Range<usize>> {
        if !starts_cluster(piece, at) {
            return None;
        }
        // No text shrinks to less than a quarter.
        let reach = 4 * rules.searcher.max_len() + 8;
        let start = cluster_start(piece, at.saturating_sub(reach))?;
        // The last cluster may still grow, so it is left out.
        let end = cluster_start(piece, (at + reach).min(piece.len() - 1))?;
        let is_safe = if self.is_irrelevant(&piece[start..end]) {
            rules.allows_cut(&piece[start..end], at - start)
        } else {
            let mut text: String = normalized(&piece[start..at]).collect();
            let at_byte = text.len();
            text.extend(normalized(&piece[at..end]));
            rules.allows_cut(text.as_bytes(), at_byte)
        };
        is_safe.then_some(start..end)
    }
}

/// Whether `c` is never reordered, and never composed with what stands before it.
pub fn is_stable(c: char) -> bool {
    !UNSTABLE.contains(&c) || (canonical_combining_class(c) == 0 && !may_be_absorbed(c))
}

/// Whether NFC can compose `c` with what stands before it, or replaces it.
pub fn may_be_absorbed(c: char) -> bool {
    is_nfc_quick(once(c)) != IsNormalized::Yes
}

fn starts_cluster<U: Unit>(text: &[U], at: usize) -> bool {
    at == 0 || (char_start(text, at) == at && first_char(&text[at..]).is_none_or(|(c, _)| is_stable(c)))
}

fn cluster_start<U: Unit>(text: &[U], at: usize) -> Option<usize> {
    (0..=at).rev().take(MAX_CLUSTER).find(|&start| starts_cluster(text, start))
}

fn normalized<U: Unit>(text: &[U]) -> impl Iterator<Item = char> {
    chars(text).map(|(_, c)| c).nfc().map(|(c, _)| c)
}

/// Three ranges of codes, few enough to test with vectors.
struct Ranges([[u32; 2]; 3]);

impl Ranges {
    /// The tightest ranges that hold all of some rising codes.
    fn around(codes: impl Iterator<Item = u32>) -> Self {
        let mut ranges: Vec<[u32; 2]> = codes.map(|code| [code, code]).collect();
        ranges.dedup();
        while ranges.len() > 3 {
            let narrowest = (1..ranges.len()).min_by_key(|&at| ranges[at][0] - ranges[at - 1][1]).unwrap_or(1);
            ranges[narrowest - 1][1] = ranges.remove(narrowest)[1];
        }
        // A spare range holds 0xFF alone, which is rare in any kind of unit.
        Self(std::array::from_fn(|at| ranges.get(at).copied().unwrap_or([0xFF; 2])))
    }

    #[inline(always)]
    fn find<U: Unit>(&self, text: &[U]) -> Option<usize> {
        // Compared at the units' own width, so that a vector holds as many as it can.
        let limit = U::truncate(u32::MAX).code();
        let ranges = self.0.map(|range| range.map(|code| U::truncate(code.min(limit)).code()));
        let holds = |unit: &U| {
            ranges.iter().fold(false, |any, &[low, high]| any | (low <= unit.code()) & (unit.code() <= high))
        };
        for (index, block) in text.chunks(BLOCK).enumerate() {
            // ASCII holds no trigger, and is quicker to test for.
            if block[0].code() < 0x80 && union(block) < 0x80 {
                continue;
            }
            let mut any = false;
            for unit in block {
                any |= holds(unit);
            }
            if any && let Some(at) = block.iter().position(holds) {
                return Some(index * BLOCK + at);
            }
        }
        None
    }
}

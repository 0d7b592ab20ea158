//! Where patterns occur: leftmost-longest matches, with no knowledge of flags.
//!
//! The `kernel` `marks` candidates with a vector `filter`, and checks them in a `trie`. Where that does badly, or the
//! processor has no vectors, the `automaton` takes over.

mod automaton;
mod filter;
mod kernel;
mod lookahead;
mod marks;
mod scratch;
mod trie;

use std::ops::{ControlFlow, Range};

use once_cell::race::OnceBox;

use crate::text::{End, Unit, codes};
use crate::vector::{Level, vectorize};
use automaton::Automaton;
use kernel::Kernel;

/// How far the automaton runs before the kernel is tried again, in units.
const DETOUR: usize = 1 << 16;

/// One pattern in a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Match {
    /// Where it starts, in units.
    pub start: usize,
    /// Its length in units.
    pub len: u32,
    /// As in its [`Pattern`].
    pub token: u32,
}

impl Match {
    /// The place after its last unit.
    #[inline(always)]
    pub fn end(&self) -> usize {
        self.start + self.len as usize
    }
}

/// Takes matches in batches, so that the search is compiled once and not for each caller.
pub type OnMatches<'a> = dyn FnMut(&[Match]) -> ControlFlow<()> + 'a;

/// What to look for.
pub struct Pattern {
    /// A token's content, or its normalized form.
    pub text: Box<str>,
    /// The index of the token.
    pub token: u32,
}

/// Finds one set of patterns, in text of any kind of unit.
pub struct Searcher {
    patterns: Vec<Pattern>,
    max_len: usize,
    /// The low bytes of the units that start a pattern.
    starts: [bool; 256],
    level: Level,
    // Built on first use. A lock here could be held by another thread at a fork, so racing threads each build one.
    kernels: [OnceBox<Kernel>; 4],
    automaton: OnceBox<Automaton>,
}

impl Searcher {
    /// Of equal patterns the first wins. Empty ones are ignored.
    pub fn new(mut patterns: Vec<Pattern>, level: Level) -> Self {
        patterns.retain(|pattern| !pattern.text.is_empty());
        patterns.sort_by(|a, b| a.text.cmp(&b.text));
        patterns.dedup_by(|a, b| a.text == b.text);
        let mut starts = [false; 256];
        for Pattern { text, .. } in &patterns {
            for code in codes::<u8>(text).take(1).chain(codes::<u32>(text).take(1)) {
                starts[usize::from(code as u8)] = true;
            }
        }
        let max_len = patterns.iter().map(|pattern| pattern.text.len()).max().unwrap_or(0);
        Self { patterns, max_len, starts, level, kernels: Default::default(), automaton: OnceBox::new() }
    }

    /// Sorted, distinct and not empty.
    pub fn patterns(&self) -> &[Pattern] {
        &self.patterns
    }

    /// The length of the longest pattern in bytes, which no kind of unit exceeds.
    pub fn max_len(&self) -> usize {
        self.max_len
    }

    /// Reports the matches in `text[from..]`, in order, until `on_matches` breaks.
    pub fn find<U: Unit>(&self, text: &[U], mut from: usize, on_matches: &mut OnMatches) -> ControlFlow<()> {
        loop {
            from = vectorize!(
                self.level,
                simd => self.kernel::<_, U>(simd).find(simd, text, from, on_matches),
                else ControlFlow::Continue(from)
            )?;
            if from >= text.len() {
                return ControlFlow::Continue(());
            }
            let automaton = self.automaton.get_or_init(|| Box::new(Automaton::new(&self.patterns)));
            from = automaton.find(text, from..from + DETOUR, self.max_len, on_matches)?;
        }
    }

    /// The first match in `text[from..]`.
    pub fn first<U: Unit>(&self, text: &[U], from: usize) -> Option<Match> {
        let mut first = None;
        let _ = self.find(text, from, &mut |matches| {
            first = Some(matches[0]);
            ControlFlow::Break(())
        });
        first
    }

    /// True only if a pattern starts `range` and lies within it. This costs far less than a search.
    ///
    /// It misses one where `text` is too short for vectors, there are none, or a longer pattern overruns the range.
    #[inline]
    pub fn plainly_starts<U: Unit>(&self, text: &[U], range: Range<usize>) -> bool {
        text.get(range.start).is_some_and(|&unit| self.may_start(unit))
            && vectorize!(self.level, simd => self.kernel::<_, U>(simd).len_at(simd, text, range.start), else None)
                .is_some_and(|len| (1..=range.len()).contains(&len))
    }

    /// The longest pattern that starts at `start`.
    pub fn longest_at<U: Unit>(&self, text: &[U], start: usize) -> Option<Match> {
        if !self.may_start(text[start]) {
            return None;
        }
        let (mut tail, mut candidates) = (&text[start..], &self.patterns[..]);
        loop {
            // The last pattern that sorts no later than the text is the answer, or shares a start that holds it.
            let tail_codes = || tail.iter().map(|unit| unit.code());
            let sorted_before = candidates.partition_point(|pattern| codes::<U>(&pattern.text).le(tail_codes()));
            let (last, earlier) = candidates[..sorted_before].split_last()?;
            let shared = codes::<U>(&last.text).zip(tail_codes()).take_while(|(a, b)| a == b).count();
            if codes::<U>(&last.text).nth(shared).is_none() {
                return Some(Match { start, len: shared as u32, token: last.token });
            }
            (tail, candidates) = (&tail[..shared], earlier);
        }
    }

    /// The first place, from `from` on, where more text could complete a pattern. Else the end of the text.
    #[inline]
    pub fn horizon<U: Unit>(&self, text: &[U], from: usize, end: End) -> usize {
        if end == End::Closed {
            return text.len();
        }
        (from.max(text.len().saturating_sub(self.max_len))..text.len())
            .find(|&at| self.may_start(text[at]) && self.is_proper_prefix(&text[at..]))
            .unwrap_or(text.len())
    }

    /// False only if no pattern starts with `unit`.
    #[inline]
    pub fn may_start<U: Unit>(&self, unit: U) -> bool {
        self.starts[usize::from(unit.code() as u8)]
    }

    fn is_proper_prefix<U: Unit>(&self, tail: &[U]) -> bool {
        let tail_codes = || tail.iter().map(|unit| unit.code());
        let next = self.patterns.partition_point(|pattern| codes::<U>(&pattern.text).le(tail_codes()));
        self.patterns.get(next).is_some_and(|pattern| codes::<U>(&pattern.text).take(tail.len()).eq(tail_codes()))
    }

    #[inline(always)]
    fn kernel<S: fearless_simd::Simd, U: Unit>(&self, simd: S) -> &Kernel {
        self.kernels[U::KIND].get_or_init(|| Box::new(Kernel::new::<S, U>(simd, &self.patterns)))
    }
}

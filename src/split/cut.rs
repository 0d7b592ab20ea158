//! Safe cuts: places where a text can be split as two, with the same result as when it is whole.

use std::ops::Range;

use super::Splitter;
use super::pass::{LSTRIP, RSTRIP, Rules, SINGLE_WORD};
use crate::text::{End, Unit, char_start, first_char, last_char};

/// How many places are tried for one cut.
const ATTEMPTS: usize = 4096;

impl Rules {
    /// Whether this pass is blind to a cut at `at`, which is the start of a character, whatever follows `text`.
    pub fn allows_cut<U: Unit>(&self, text: &[U], at: usize) -> bool {
        let is_crossed = |at: usize| self.searcher.horizon(&text[..at], 0, End::Open) < at;
        if !self.uses(SINGLE_WORD | LSTRIP | RSTRIP) {
            return !is_crossed(at);
        }
        // With any of these flags, a match depends on the characters beside it, so none may touch the cut.
        let (Some((before, _)), Some((after, _))) = (last_char(&text[..at]), first_char(&text[at..])) else {
            return false;
        };
        let may_be_matched = |at: usize| self.searcher.may_start(text[at]) || is_crossed(at);
        !(before.is_whitespace() && after.is_whitespace() || may_be_matched(at - 1) || may_be_matched(at))
    }
}

impl Splitter {
    /// Cuts `text` into at most `count` ranges of about one length, which can be split apart from each other.
    pub fn independent_ranges<U: Unit>(&self, text: &[U], count: usize) -> Vec<Range<usize>> {
        let step = text.len().div_ceil(count).max(1);
        let mut cuts = vec![0];
        for target in (step..text.len()).step_by(step) {
            cuts.extend(self.cut_in(text, target..text.len().min(target + step)));
        }
        cuts.push(text.len());
        cuts.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }

    /// Whether the normalizer leaves a trace of `c` that no token holds, so that none can reach across it.
    pub fn normalizer_stops_at(&self, c: char) -> bool {
        let Some(normalizer) = &self.map.normalizer else { return true };
        let (Ok(with), Ok(without)) = (normalizer.pattern(&format!("a{c}a")), normalizer.pattern("aa")) else {
            return false;
        };
        let is_held = |trace: char| self.map.searchers[1].patterns().iter().any(|pattern| pattern.text.contains(trace));
        // In a run, it may leave other traces than it does alone.
        let stretches = normalizer.fate(c).is_some_and(|fate| fate.is_elastic && fate.possible.contains(is_held));
        !stretches
            && !normalizer.may_swallow(c)
            && with.chars().any(|trace| !without.contains(trace) && !is_held(trace))
    }

    /// Whether the characters at `at` are so foreign to the map that no token can reach across, normalized or not.
    pub fn is_walled(&self, text: &[u8], at: usize) -> bool {
        let windows = self.map.normalizer.as_ref().and_then(|normalizer| normalizer.windows(&self.map));
        windows.is_some_and(|windows| windows.is_walled(text, at))
    }

    fn cut_in<U: Unit>(&self, text: &[U], range: Range<usize>) -> Option<usize> {
        let first_allows = |&at: &usize| self.first.as_ref().is_none_or(|first| first.allows_cut(text, at));
        let mut places = range.clone().take(ATTEMPTS).filter(|&at| char_start(text, at) == at).filter(first_allows);
        let Some(second) = &self.second else { return places.next() };
        let Some(normalizer) = &self.map.normalizer else {
            return places.find(|&at| second.allows_cut(text, at));
        };
        let context = |at: usize| match normalizer.nfc() {
            Some(nfc) => nfc.cut_context(second, text, at),
            None => normalizer.windows(&self.map)?.cut_context(text, at),
        };
        // A token of the first pass would end the piece, and so change how the text near it normalizes.
        let is_one_piece = |window: Range<usize>| {
            self.first.as_ref().is_none_or(|first| {
                let reach = first.searcher.max_len();
                let text = &text[..text.len().min(window.end + reach)];
                first.searcher.first(text, window.start.saturating_sub(reach)).is_none()
            })
        };
        if let Some(at) = places.find(|&at| context(at).is_some_and(is_one_piece)) {
            return Some(at);
        }
        // Any normalizer starts afresh at a token of the first pass.
        let first = self.first.as_ref()?;
        let found = first.searcher.first(text, range.start).filter(|found| first.always_reports(found.token))?;
        Some(found.start).filter(|at| range.contains(at)).filter(first_allows)
    }
}

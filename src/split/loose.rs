//! Searches that find more than a tokenizer would: some tokens of a map, whatever their flags and their neighbours.

use std::sync::Arc;

use unicode_normalization_alignments::char::compose;

use super::pass::Rules;
use super::{Span, SpanList, Splitter, Unstripped};
use crate::error::Result;
use crate::search::{Pattern, Searcher};
use crate::text::{Unit, first_char, last_char, skip_whitespace, skip_whitespace_back};
use crate::token::Token;

/// Finds tokens in normalized text.
pub struct LooseSearch {
    /// The first pass decides where normalizing starts afresh, and it differs between a selection and its whole map.
    /// So there is a splitter for each, unless they agree.
    splitters: Vec<Splitter>,
    /// Whether the normalizer leaves each token as it is.
    keeps_tokens: bool,
    /// Whether each token of the first pass is wanted, and strips nothing. Then a scrub leaves a joint near each.
    ends_pieces_at_joints: bool,
}

impl Splitter {
    /// Finds the `wanted` tokens as they are written.
    pub fn literal_search(&self, wanted: &[bool]) -> Arc<Searcher> {
        let has_all = |searcher: &&Arc<Searcher>| searcher.patterns().len() == wanted.len();
        if let Some(shared) = self.map.searchers.iter().find(has_all)
            && !self.has_normalizer()
            && !wanted.contains(&false)
        {
            return shared.clone();
        }
        let tokens = (0..).zip(self.tokens()).filter(|&(token, _)| wanted[token as usize]);
        let patterns = tokens.map(|(token, definition)| Pattern { text: definition.content.clone(), token });
        Arc::new(Searcher::new(patterns.collect(), self.level()))
    }

    /// Finds the `wanted` tokens as the normalizer sees them. `None` if it sees none of them.
    pub fn normalized_search(&self, wanted: &[bool]) -> Option<LooseSearch> {
        let (normalizer, tokens) = (self.map.normalizer.as_ref()?, self.tokens());
        let normalized = (0..).zip(tokens).filter(|&(token, t)| wanted[token as usize] && t.flags.normalized);
        // `new` has normalized each of these already, so none fails.
        let patterns: Vec<_> = normalized
            .filter_map(|(token, t)| Some(Pattern { text: normalizer.pattern(&t.content).ok()?, token }))
            .collect();
        let keeps_tokens = patterns.iter().all(|pattern| pattern.text == tokens[pattern.token as usize].content);
        let searcher = Arc::new(Searcher::new(patterns, self.level()));
        searcher.patterns().first()?;

        let second = Some(Rules::flagless(searcher, tokens.len()));
        let mut splitters = vec![Self { second: second.clone(), ..self.clone() }];
        if tokens.iter().zip(&self.selected).any(|(token, &selected)| !token.flags.normalized && !selected) {
            splitters.push(Self { second, ..self.with_selection(|_| true) });
        }
        let ends_pieces_at_joints = (tokens.iter().zip(wanted))
            .all(|(Token { flags, .. }, &wanted)| flags.normalized || wanted && !flags.lstrip && !flags.rstrip);
        Some(LooseSearch { splitters, keeps_tokens, ends_pieces_at_joints })
    }
}

impl LooseSearch {
    /// Whether `text` could hold a token apart from `literal`, which is what a literal search finds in it.
    #[inline]
    pub fn may_add<U: Unit>(&self, text: &[U], literal: &[Span]) -> bool {
        let map = &self.splitters[0].map;
        map.normalizer.as_ref().is_some_and(|normalizer| {
            !(self.keeps_tokens && normalizer.nfc().is_some_and(|nfc| nfc.is_irrelevant(text))
                || normalizer.windows(map).is_some_and(|windows| windows.is_covered(text, literal)))
        })
    }

    /// Whether `text` surely holds no token, if it is what removing all occurrences left, at `joints`.
    ///
    /// A window far from every joint stood in the old text too, within one piece. A match in it would have left a
    /// joint.
    pub fn is_clean_at<U: Unit>(&self, text: &[U], joints: impl Iterator<Item = usize>) -> bool {
        let map = &self.splitters[0].map;
        let windows = map.normalizer.as_ref().and_then(|normalizer| normalizer.windows(map));
        self.ends_pieces_at_joints
            && windows.is_some_and(|windows| windows.is_quiet_near(text, joints, map.searchers[0].max_len()))
    }

    /// For each way to cut `text` into pieces, the own characters of the tokens in them.
    pub fn find<U: Unit>(&self, text: &[U]) -> impl Iterator<Item = Result<SpanList>> {
        self.splitters.iter().map(|splitter| {
            let mut found = SpanList::new();
            let mut sink = Unstripped(|span: Span| {
                let token = &splitter.tokens()[span.token as usize];
                let start = found.last().map_or(span.start, |last| last.end.max(span.start));
                if token.flags.normalized && start < span.end {
                    found.push(own_characters(text, Span { start, ..span }, token.content.as_bytes()));
                }
            });
            splitter.split(text, &mut sink).map(|()| found)
        })
    }
}

/// Fits the span that a tokenizer gives to the characters that spell the token.
fn own_characters<U: Unit>(text: &[U], mut span: Span, content: &[u8]) -> Span {
    // A normalizer such as Llama 2's makes the space before a token part of its match.
    let is_solid = |edge: Option<(char, usize)>| edge.is_some_and(|(c, _)| !c.is_whitespace());
    let start = skip_whitespace(&text[..span.end], span.start);
    if start < span.end && is_solid(first_char(content)) {
        span.start = start;
    }
    if start < span.end && is_solid(last_char(content)) {
        span.end = skip_whitespace_back(text, span.start..span.end);
    }
    // A composed character has the offsets of its base alone. Its accents would pass to the character before it.
    if content.last().is_some_and(|last| !last.is_ascii())
        && let Some((mut last, _)) = last_char(&text[..span.end])
    {
        while let Some((next, len)) = first_char(&text[span.end..])
            && let Some(composed) = compose(last, next)
        {
            (last, span.end) = (composed, span.end + len);
        }
    }
    span
}

//! Every place where some tokenizer could see a selected token: what `scan` counts and `scrub` removes.

use std::ops::ControlFlow;

use super::for_each_bare;
use crate::error::{Error, Result};
use crate::search::{Pattern, Searcher};
use crate::split::{Sink, SpanList, Splitter};
use crate::text::{Unit, codes};

pub struct Occurrences {
    literal: Searcher,
    /// Empty without a normalizer. Else the selection, and the whole map too, whose other tokens cut other pieces.
    normalizing: Vec<Splitter>,
    /// A bit for each pair of low bytes that stand side by side in a selected token.
    pairs: Vec<u64>,
    /// The selected tokens that are not special.
    ordinary: Vec<u32>,
}

impl Occurrences {
    pub fn new(splitter: &Splitter) -> Self {
        let selected = splitter.selected();
        let tokens = (0..).zip(splitter.tokens()).filter(|&(index, _)| selected[index as usize]);
        let patterns: Vec<_> = tokens.map(|(token, t)| Pattern { text: t.content.clone(), token }).collect();

        let mut pairs = vec![0; 1 << 10];
        for Pattern { text, .. } in &patterns {
            let bytes = codes::<u8>(text).zip(codes::<u8>(text).skip(1));
            for (left, right) in bytes.chain(codes::<u32>(text).zip(codes::<u32>(text).skip(1))) {
                let (word, bit) = pair_bit(left, right);
                pairs[word] |= bit;
            }
        }
        let mut normalizing = Vec::new();
        if splitter.normalizes() {
            normalizing.push(splitter.with_selection(|index| selected[index]));
            normalizing.extend(selected.contains(&false).then(|| splitter.with_selection(|_| true)));
        }
        let is_ordinary = |&token: &u32| !splitter.tokens()[token as usize].flags.special;
        let ordinary = patterns.iter().map(|pattern| pattern.token).filter(is_ordinary).collect();
        Self { literal: Searcher::new(patterns, splitter.level()), normalizing, pairs, ordinary }
    }

    /// Refuses a scrub that would do nothing, or that might remove ordinary text without `force`.
    pub fn check_removal(&self, splitter: &Splitter, force: bool) -> Result<()> {
        const LISTED: usize = 20;
        if self.literal.patterns().is_empty() {
            return Err(Error::Input("no token is selected, so there is nothing to scrub".into()));
        }
        if force || self.ordinary.is_empty() {
            return Ok(());
        }
        let name = |&token: &u32| format!("{:?}", splitter.tokens()[token as usize].content);
        let mut names = self.ordinary.iter().take(LISTED).map(name).collect::<Vec<_>>().join(", ");
        if self.ordinary.len() > LISTED {
            names += &format!(" and {} more", self.ordinary.len() - LISTED);
        }
        Err(Error::Input(format!(
            "these tokens are not special, so they may be ordinary text: {names}.\n\
             Scrub fewer with select(special=True) or select([...]), or scrub them too with force=True"
        )))
    }

    pub fn normalizes(&self) -> bool {
        !self.normalizing.is_empty()
    }

    /// The length of the longest selected token, in bytes.
    pub fn max_len(&self) -> usize {
        self.literal.max_len()
    }

    /// Whether a literal occurrence could hold these two units side by side.
    #[inline]
    pub fn may_join<U: Unit>(&self, left: U, right: U) -> bool {
        let (word, bit) = pair_bit(left.code(), right.code());
        self.pairs[word] & bit != 0
    }

    /// Replaces `found` with the literal occurrences, and those beside them that only the normalizer finds.
    pub fn find<U: Unit>(&self, text: &[U], found: &mut SpanList) -> Result<()> {
        found.clear();
        let _ = self.literal.find(text, 0, &mut |matches| {
            found.matches(matches);
            ControlFlow::Continue(())
        });
        for splitter in &self.normalizing {
            let known = found.len();
            for_each_bare(splitter, text, |span| {
                let next = found[..known].partition_point(|other| other.end <= span.start);
                let is_new = next == known || found[next].start >= span.end;
                if is_new && span.start < span.end && self.normalizing[0].selected()[span.token as usize] {
                    found.push(span);
                }
            })?;
            found.sort_by_key(|span| span.start);
        }
        Ok(())
    }
}

#[inline]
fn pair_bit(left: u32, right: u32) -> (usize, u64) {
    let pair = usize::from(left as u8) << 8 | usize::from(right as u8);
    (pair / 64, 1 << (pair % 64))
}

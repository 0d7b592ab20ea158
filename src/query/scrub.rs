//! Removing tokens from a text, so that none is left.

use super::Occurrences;
use crate::error::{Error, Result};
use crate::split::{Span, SpanList, Splitter};
use crate::text::{Unit, char_start};

/// Scrubs texts one after another, and keeps its buffers between them.
pub struct Scrubber<'a, U> {
    splitter: &'a Splitter,
    occurrences: &'a Occurrences,
    replacement: &'a [U],
    found: SpanList,
    window: Vec<U>,
}

impl<'a, U: Unit> Scrubber<'a, U> {
    pub fn new(splitter: &'a Splitter, occurrences: &'a Occurrences, replacement: &'a [U]) -> Self {
        Self { splitter, occurrences, replacement, found: SpanList::new(), window: Vec::new() }
    }

    /// If `text` holds a token, appends the scrubbed text to `out`. Returns how many it held, as it stood.
    pub fn scrub(&mut self, text: &[U], out: &mut Vec<U>) -> Result<usize> {
        self.occurrences.find(text, &mut self.found)?;
        let (count, base) = (self.found.len(), out.len());
        if count == 0 {
            return Ok(0);
        }
        let mut reach = self.occurrences.max_len();
        let may_have_joined = self.copy_gaps(text, out, reach, false)?;
        if !may_have_joined && !self.occurrences.normalizes() {
            self.occurrences.find(self.replacement, &mut self.found)?;
            if self.found.is_empty() {
                return Ok(count);
            }
        }
        loop {
            self.occurrences.find(&out[base..], &mut self.found)?;
            let Some(left) = self.found.first() else { return Ok(count) };
            if !self.replacement.is_empty() {
                let content = &self.splitter.tokens()[left.token as usize].content;
                return Err(Error::Input(format!("the replacement would leave the token {content:?} in the text")));
            }
            // A normalizer may drop characters, so its tokens have no longest form.
            reach = reach.saturating_mul(4).min(text.len());
            let text = out.split_off(base);
            self.copy_gaps(&text, out, reach, true)?;
        }
    }

    /// Copies the text around `self.found`. Where a removal joins two halves of a token, that goes as well, at
    /// once: so nesting takes linear time. `is_thorough` also looks for joins that only the normalizer sees.
    ///
    /// Returns whether a token could reach across the edge of a replacement.
    fn copy_gaps(&mut self, text: &[U], out: &mut Vec<U>, reach: usize, is_thorough: bool) -> Result<bool> {
        let (base, mut may_have_joined) = (out.len(), false);
        out.reserve(text.len());
        out.extend_from_slice(&text[..self.found[0].start]);
        for index in 0..self.found.len() {
            let next = self.found.get(index + 1).map_or(text.len(), |next| next.start);
            let mut gap = &text[self.found[index].end..next];
            if self.replacement.is_empty() {
                while let (Some(&left), Some(&right)) = (out[base..].last(), gap.first())
                    && (is_thorough || self.occurrences.may_join(left, right))
                    && let Some((before, after)) = self.across(&out[base..], gap, reach)?
                {
                    out.truncate(out.len() - before);
                    gap = &gap[after..];
                }
            } else {
                let edges = [(out[base..].last(), self.replacement.first()), (self.replacement.last(), gap.first())];
                may_have_joined |=
                    edges.into_iter().any(|(l, r)| l.zip(r).is_some_and(|(&l, &r)| self.occurrences.may_join(l, r)));
                crate::stop::append(out, self.replacement);
            }
            crate::stop::append(out, gap);
        }
        Ok(may_have_joined)
    }

    /// How much of `left` and of `right` belongs to a token that joining them would make.
    fn across(&mut self, left: &[U], right: &[U], reach: usize) -> Result<Option<(usize, usize)>> {
        let start = char_start(left, left.len().saturating_sub(reach + 4));
        let end = char_start(right, right.len().min(reach + 4));
        self.window.clear();
        self.window.extend_from_slice(&left[start..]);
        self.window.extend_from_slice(&right[..end]);
        let joint = left.len() - start;

        let mut found = SpanList::new();
        self.occurrences.find(&self.window, &mut found)?;
        // A normalizer may find a token at the window's edge that the whole text does not hold.
        let is_inside = |span: &&Span| (span.start > 0 || start == 0) && (span.end < joint + end || end == right.len());
        let across = found.iter().filter(is_inside).find(|span| span.start < joint && joint < span.end);
        Ok(across.map(|span| (joint - span.start, span.end - joint)))
    }
}

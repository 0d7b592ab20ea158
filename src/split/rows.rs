//! Many texts that lie end to end, split in one search.

use super::pass::{SINGLE_WORD, SKIP};
use super::{Span, SpanList, Splitter};
use crate::error::Result;

impl Splitter {
    /// Replaces `spans` with those of each row, as if it stood alone. The rows of `text` end at `ends`.
    pub fn split_rows(&self, text: &[u8], ends: &[usize], spans: &mut SpanList) -> Result<()> {
        spans.clear();
        // Unless a match can be skipped, a row can change its neighbour only through a span that covers both.
        let may_skip = [&self.first, &self.second].into_iter().flatten().any(|rules| rules.uses(SKIP | SINGLE_WORD));
        if !may_skip && !self.normalizes() {
            self.split(text, spans)?;
            let mut rest = &spans[..];
            let mut is_crossed = |&end: &usize| {
                rest = &rest[rest.iter().take_while(|span| span.end <= end).count()..];
                rest.first().is_some_and(|span| span.start < end)
            };
            if ends.len() < 2 || !ends.iter().any(&mut is_crossed) {
                return Ok(());
            }
            spans.clear();
        }
        let mut start = 0;
        for &end in ends {
            let known = spans.len();
            self.split(&text[start..end], spans)?;
            for span in &mut spans[known..] {
                *span = Span { start: start + span.start, end: start + span.end, ..*span };
            }
            start = end;
        }
        Ok(())
    }
}

//! Questions about a text that build on splitting it.

mod between;
mod occurrences;
mod scrub;

pub use between::Between;
pub use occurrences::Occurrences;
pub use scrub::Scrubber;

use crate::error::Result;
use crate::split::{Sink, Span, Splitter, Unstripped};
use crate::text::{Unit, first_char, last_char, skip_whitespace, skip_whitespace_back};

pub fn contains<U: Unit>(splitter: &Splitter, text: &[U]) -> Result<bool> {
    struct Any(bool);

    impl Sink for Any {
        fn token(&mut self, _: Span, _: usize) {
            self.0 = true;
        }

        fn is_full(&self) -> bool {
            self.0
        }
    }

    let mut any = Any(false);
    splitter.split(text, &mut any).map(|()| any.0)
}

/// Each token that is found, with how often, in the order of their first spans.
pub fn count<U: Unit>(splitter: &Splitter, text: &[U]) -> Result<Vec<(u32, u64)>> {
    let mut found: Vec<(u32, u64)> = Vec::new();
    // From a token to its place in `found`. A short text must not pay for a large map, so it has none.
    let mut places = vec![u32::MAX; if text.len() > 256 { splitter.tokens().len() } else { 0 }];
    let mut tally = Unstripped(|Span { token, .. }| {
        let place = match places.get_mut(token as usize) {
            Some(place) => {
                *place = (*place).min(found.len() as u32);
                *place as usize
            }
            None => found.iter().position(|&(seen, _)| seen == token).unwrap_or(found.len()),
        };
        match found.get_mut(place) {
            Some((_, count)) => *count += 1,
            None => found.push((token, 1)),
        }
    });
    splitter.split(text, &mut tally)?;
    Ok(found)
}

/// Calls `visit` with the own characters of each token that `splitter` finds.
///
/// A normalizer such as Llama 2's makes the space before a token part of its match. That is left out too.
fn for_each_bare<U: Unit>(splitter: &Splitter, text: &[U], mut visit: impl FnMut(Span)) -> Result<()> {
    let is_solid = |edge: Option<(char, usize)>| edge.is_some_and(|(c, _)| !c.is_whitespace());
    let mut sink = Unstripped(|mut span: Span| {
        if splitter.normalizes() {
            let content = splitter.tokens()[span.token as usize].content.as_bytes();
            let start = skip_whitespace(&text[..span.end], span.start);
            if start < span.end && is_solid(first_char(content)) {
                span.start = start;
            }
            if start < span.end && is_solid(last_char(content)) {
                span.end = skip_whitespace_back(text, span.start..span.end);
            }
        }
        visit(span);
    });
    splitter.split(text, &mut sink)
}

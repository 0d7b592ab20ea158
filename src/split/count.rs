//! Counting the tokens of a text, with no list of their spans.

use super::{Span, Splitter, Unstripped};
use crate::error::Result;
use crate::text::Unit;

impl Splitter {
    /// Each token that is found, with how often, in the order of their first spans.
    pub fn count<U: Unit>(&self, text: &[U]) -> Result<Vec<(u32, u64)>> {
        let mut found: Vec<(u32, u64)> = Vec::new();
        // From a token to its place in `found`. A short text must not pay for a large map, so it has none.
        let mut places = vec![u32::MAX; if text.len() > 256 { self.tokens().len() } else { 0 }];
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
        self.split(text, &mut tally)?;
        Ok(found)
    }
}

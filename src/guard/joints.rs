//! Where a removal joins two texts, it can make a new token. Removing that at once keeps nesting linear.

use std::ops::Range;

use super::Occurrences;
use crate::error::Result;
use crate::split::{Span, SpanList};
use crate::stop::{self, append};
use crate::text::{Unit, char_start};

/// The units beyond a token that show whether it is whole: one character.
const MARGIN: usize = 4;
/// By how much a window grows when nothing is found in it.
pub const GROWTH: usize = 4;

/// Cleans joints, and keeps its buffers between them.
pub struct Joints<'a, U> {
    occurrences: &'a Occurrences,
    window: Vec<U>,
}

impl<'a, U: Unit> Joints<'a, U> {
    /// Allocates nothing.
    pub fn new(occurrences: &'a Occurrences) -> Self {
        Self { occurrences, window: Vec::new() }
    }

    /// Removes the tokens that would stand near the joint if `right` followed `out[base..]`, from both of them.
    ///
    /// With no `reach`, it looks only where the two sides could spell a token literally. With one, it looks everywhere
    /// and up to that far, because a normalizer may drop any number of characters from within a token.
    #[cold]
    pub fn clean(&mut self, out: &mut Vec<U>, base: usize, right: &mut &[U], reach: Option<usize>) -> Result<()> {
        while (reach.is_some() || self.occurrences.neighbours().may_join(out[base..].last(), right.first()))
            && let Some(token) = nearest(self.occurrences, &mut self.window, &out[base..], right, reach.unwrap_or(0))?
        {
            let taken = (base + token.end).saturating_sub(out.len());
            append(out, right.split_off(..taken).expect("the token lies within both sides"));
            out.drain(base + token.start..base + token.end);
        }
        Ok(())
    }
}

/// A token near the joint of `left` and `right`, as a range in the two together.
///
/// The window starts small and grows up to `reach`, so finding a token costs no more than a few times its length.
fn nearest<U: Unit>(
    occurrences: &Occurrences,
    window: &mut Vec<U>,
    left: &[U],
    right: &[U],
    reach: usize,
) -> Result<Option<Range<usize>>> {
    let (mut radius, mut found) = (occurrences.max_len(), SpanList::new());
    stop::checkpoint();
    loop {
        let start = char_start(left, left.len().saturating_sub(radius + MARGIN));
        let end = char_start(right, right.len().min(radius + MARGIN));
        window.clear();
        append(window, &left[start..]);
        append(window, &right[..end]);
        occurrences.find(window, &mut found)?;

        // A normalizer may find a token at the window's edge that the whole text does not hold.
        let is_inside =
            |span: &&Span| (span.start > 0 || start == 0) && (span.end < window.len() || end == right.len());
        if let Some(span) = found.iter().find(is_inside) {
            return Ok(Some(start + span.start..start + span.end));
        }
        if radius >= reach || window.len() == left.len() + right.len() {
            return Ok(None);
        }
        radius *= GROWTH;
    }
}

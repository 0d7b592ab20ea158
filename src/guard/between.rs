//! The stretches of a text from an opening string to a closing one.

use std::cmp::Reverse;
use std::ops::Range;

use smallvec::SmallVec;

use super::Occurrences;
use crate::error::{Error, Result};
use crate::split::{Span, SpanList};
use crate::text::{Unit, encode};

/// A string that opens or closes a stretch: a token, and the text around it, which is compared as it stands.
pub struct Delimiter<'a> {
    before: &'a str,
    token: u32,
    after: &'a str,
}

impl<'a> Delimiter<'a> {
    /// A token alone.
    pub fn of_token(token: u32) -> Self {
        Self { before: "", token, after: "" }
    }

    /// Fails unless `string` holds a selected token.
    pub fn parse(occurrences: &Occurrences, string: &'a str) -> Result<Self> {
        let mut found = SpanList::new();
        occurrences.find(string.as_bytes(), &mut found)?;
        // An ordinary token, such as Gemma's line break, may be part of a longer one in the text.
        let marker = found.iter().find(|span| occurrences.splitter().tokens()[span.token as usize].is_marker());
        let Some(&Span { start, end, token }) = marker.or(found.first()) else {
            return Err(Error::Input(format!(
                "{string:?} holds no selected token. To use it here, make it one with extend([{string:?}])"
            )));
        };
        Ok(Self { before: &string[..start], token, after: &string[end..] })
    }
}

/// How the stretches begin and end.
#[derive(Clone, Copy)]
pub struct Edges {
    /// Whether a stretch takes in the string that closes it.
    pub include_close: bool,
    /// Whether the text starts within a stretch.
    pub inside: bool,
}

/// Finds stretches in texts of one kind of unit.
pub struct Between<U> {
    openers: Delimiters<U>,
    closers: Delimiters<U>,
    edges: Edges,
}

impl<U: Unit> Between<U> {
    /// Leaves out the delimiters that these units cannot hold.
    pub fn new(openers: &[Delimiter], closers: &[Delimiter], edges: Edges) -> Self {
        Self { openers: Delimiters::new(openers), closers: Delimiters::new(closers), edges }
    }

    /// Calls `visit` with each stretch. `found` is what [`Occurrences::find`] gives for `text`.
    pub fn find(&self, text: &[U], found: &[Span], mut visit: impl FnMut(Range<usize>)) {
        let (openers, closers) = (self.openers.find(text, found), self.closers.find(text, found));
        let (mut openers, mut closers) = (openers.iter(), closers.iter());
        // Delimiters may share the text around their tokens, as a turn's last line break and the next turn's first do.
        // So an opener need only end later than the last closer, and a closer need only have its token in the stretch.
        let mut open_after = |closer: &Place| {
            openers.find(|opener| opener.token_start >= closer.token_start && opener.end > closer.end).map(|o| o.end)
        };
        let mut opened = if self.edges.inside { Some(0) } else { open_after(&Place::default()) };
        while let Some(start) = opened {
            let Some(closer) = closers.find(|closer| closer.token_start >= start) else {
                return visit(start..text.len());
            };
            visit(start..if self.edges.include_close { closer.end } else { closer.start.max(start) });
            opened = open_after(closer);
        }
    }
}

/// Where a text holds a delimiter.
#[derive(Default)]
struct Place {
    start: usize,
    token_start: usize,
    end: usize,
}

/// Sorted, so that those of one token, and among them those of one shape, stand together.
struct Delimiters<U>(SmallVec<Encoded<U>, 2>);

struct Encoded<U> {
    token: u32,
    before: Vec<U>,
    after: Vec<U>,
}

impl<U: Unit> Encoded<U> {
    fn shape(&self) -> (u32, usize, usize) {
        (self.token, self.before.len(), self.after.len())
    }

    fn context(&self) -> (&[u8], &[u8]) {
        (bytemuck::cast_slice(&self.before), bytemuck::cast_slice(&self.after))
    }
}

impl<U: Unit> Delimiters<U> {
    fn new(delimiters: &[Delimiter]) -> Self {
        // Most delimiters have no text on one side at least, and a short row feels the cost of encoding that.
        let encode = |text: &str| if text.is_empty() { Some(Vec::new()) } else { encode(text) };
        let encoded =
            |d: &Delimiter| Some(Encoded { token: d.token, before: encode(d.before)?, after: encode(d.after)? });
        let mut sorted: SmallVec<Encoded<U>, 2> = delimiters.iter().filter_map(encoded).collect();
        sorted.sort_unstable_by(|a, b| (a.shape(), a.context()).cmp(&(b.shape(), b.context())));
        Self(sorted)
    }

    /// Every place, from the left, and the longest first of those that start together.
    fn find(&self, text: &[U], found: &[Span]) -> SmallVec<Place, 8> {
        let mut places = SmallVec::<Place, 8>::new();
        for span in found {
            let mut rest = &self.0[self.0.partition_point(|other| other.token < span.token)..];
            // One binary search for each shape, however many delimiters have it.
            while let Some(first) = rest.first().filter(|first| first.token == span.token) {
                let alike;
                (alike, rest) = rest.split_at(rest.partition_point(|other| other.shape() == first.shape()));
                let (start, end) = (span.start.wrapping_sub(first.before.len()), span.end + first.after.len());
                let (Some(before), Some(after)) = (text.get(start..span.start), text.get(span.end..end)) else {
                    continue;
                };
                let context = (bytemuck::cast_slice(before), bytemuck::cast_slice(after));
                if (start, end) == (span.start, span.end)
                    || alike.binary_search_by_key(&context, Encoded::context).is_ok()
                {
                    places.push(Place { start, token_start: span.start, end });
                }
            }
        }
        places.sort_unstable_by_key(|place| (place.start, Reverse(place.end)));
        places
    }
}

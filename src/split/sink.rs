//! Where a splitter's findings go.

use std::borrow::Borrow;

use smallvec::SmallVec;

use crate::search::Match;
use crate::stop::{append, reserved};

/// One token in a text. `start..end` includes the whitespace that it strips.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// Its first unit.
    pub start: usize,
    /// The place after its last unit.
    pub end: usize,
    /// Its index in the map.
    pub token: u32,
}

impl From<&Match> for Span {
    #[inline(always)]
    fn from(found: &Match) -> Self {
        Self { start: found.start, end: found.end(), token: found.token }
    }
}

/// Takes tokens in the order of the text.
pub trait Sink {
    /// Takes the next token, as yet without the whitespace on its right. The match itself starts at `raw_start`.
    fn token(&mut self, span: Span, raw_start: usize);

    /// Takes matches that are tokens as they stand.
    #[inline(always)]
    fn matches(&mut self, matches: &[Match]) {
        matches.iter().for_each(|found| self.token(found.into(), found.start));
    }

    /// Moves the end of the last token right, over whitespace. In a stream, that token may be from an earlier call.
    fn extend(&mut self, _end: usize) {}

    /// Whether the search may stop.
    fn is_full(&self) -> bool {
        false
    }
}

/// Spans, on the stack while they are few.
pub type SpanList = SmallVec<Span, 16>;

impl Sink for SpanList {
    #[inline(always)]
    fn token(&mut self, span: Span, _: usize) {
        reserved(self.try_reserve(1));
        self.push(span);
    }

    #[inline(always)]
    fn matches(&mut self, matches: &[Match]) {
        reserved(self.try_reserve(matches.len()));
        Extend::extend(self, matches.iter().map(Span::from));
    }

    #[inline(always)]
    fn extend(&mut self, end: usize) {
        if let Some(last) = self.last_mut() {
            last.end = end;
        }
    }
}

/// Spans as three columns, in the types that Python and Arrow take.
#[derive(Default, PartialEq, Eq)]
pub struct SpanColumns {
    /// Each span's `start`.
    pub starts: Vec<i64>,
    /// Each span's `end`.
    pub ends: Vec<i64>,
    /// Each span's `token`.
    pub tokens: Vec<i32>,
}

impl SpanColumns {
    /// Adds the spans of `other` at the end.
    pub fn append(&mut self, other: &Self) {
        append(&mut self.starts, &other.starts);
        append(&mut self.ends, &other.ends);
        append(&mut self.tokens, &other.tokens);
    }

    #[inline(always)]
    fn reserve(&mut self, more: usize) {
        reserved(self.starts.try_reserve(more));
        reserved(self.ends.try_reserve(more));
        reserved(self.tokens.try_reserve(more));
    }

    /// Moves the spans from the one at `first` on by `offset`.
    #[inline]
    pub fn shift(&mut self, first: usize, offset: usize) {
        for column in [&mut self.starts, &mut self.ends] {
            column[first..].iter_mut().for_each(|position| *position += offset as i64);
        }
    }

    /// Keeps the first `len` spans.
    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.starts.truncate(len);
        self.ends.truncate(len);
        self.tokens.truncate(len);
    }

    /// The span with this index.
    #[inline(always)]
    pub fn get(&self, at: usize) -> Span {
        Span { start: self.starts[at] as usize, end: self.ends[at] as usize, token: self.tokens[at] as u32 }
    }
}

impl Sink for SpanColumns {
    #[inline(always)]
    fn token(&mut self, span: Span, _: usize) {
        self.reserve(1);
        self.starts.push(span.start as i64);
        self.ends.push(span.end as i64);
        self.tokens.push(span.token as i32);
    }

    #[inline(always)]
    fn matches(&mut self, matches: &[Match]) {
        self.reserve(matches.len());
        self.starts.extend(matches.iter().map(|found| found.start as i64));
        self.ends.extend(matches.iter().map(|found| found.end() as i64));
        self.tokens.extend(matches.iter().map(|found| found.token as i32));
    }

    #[inline(always)]
    fn extend(&mut self, end: usize) {
        if let Some(last) = self.ends.last_mut() {
            *last = end as i64;
        }
    }
}

/// Calls a function with each token's own characters, whatever it strips.
pub struct Unstripped<F>(pub F);

impl<F: FnMut(Span)> Sink for Unstripped<F> {
    #[inline(always)]
    fn token(&mut self, span: Span, raw_start: usize) {
        self.0(Span { start: raw_start, ..span });
    }
}

/// A stretch of a split text: a token, or the plain text between two.
#[derive(Clone, Copy)]
pub struct Part {
    /// Its first unit.
    pub start: usize,
    /// The place after its last unit.
    pub end: usize,
    /// The token's index in the map, or `None` for plain text.
    pub token: Option<u32>,
}

/// Calls `visit` with each of `spans`, and with each gap that they leave in `range`.
#[inline(always)]
pub fn for_each_part<E>(
    spans: impl IntoIterator<Item = impl Borrow<Span>>,
    range: std::ops::Range<usize>,
    mut visit: impl FnMut(Part) -> Result<(), E>,
) -> Result<(), E> {
    let mut at = range.start;
    for span in spans {
        let span = span.borrow();
        if at < span.start {
            visit(Part { start: at, end: span.start, token: None })?;
        }
        visit(Part { start: span.start, end: span.end, token: Some(span.token) })?;
        at = span.end;
    }
    if at < range.end { visit(Part { start: at, end: range.end, token: None }) } else { Ok(()) }
}

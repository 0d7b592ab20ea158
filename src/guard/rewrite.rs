//! Writing a text again with its occurrences removed, disarmed or replaced.

use std::ops::Range;

use smallvec::SmallVec;

use super::Occurrences;
use super::joints::{GROWTH, Joints};
use super::occurrences::Neighbours;
use crate::error::{Error, Result};
use crate::split::{Span, SpanList};
use crate::stop::{append, reserved};
use crate::text::{Text, Unit, first_char};
use crate::with_units;

/// What becomes of each occurrence. No text in here may be wider than the units that it is written into.
#[derive(Clone, Copy)]
pub enum Edit<'a> {
    /// It gives way to this, and no token is left.
    Scrub(Text<'a>),
    /// This goes after its first character, and no token is left.
    Escape(Text<'a>),
    /// It gives way to the text for its token, if there is one. Sorted by token.
    ByToken(&'a [(u32, Text<'a>)]),
    /// It gives way to the next of these.
    InTurn(&'a [Text<'a>]),
}

impl<'a> Edit<'a> {
    /// The texts that this may write.
    pub fn texts(self) -> impl Iterator<Item = Text<'a>> {
        let (one, by_token, in_turn) = match self {
            Self::Scrub(text) | Self::Escape(text) => (Some(text), &[][..], &[][..]),
            Self::ByToken(table) => (None, table, &[][..]),
            Self::InTurn(texts) => (None, &[][..], texts),
        };
        one.into_iter().chain(by_token.iter().map(|&(_, text)| text)).chain(in_turn.iter().copied())
    }

    /// Refuses an edit that could not work on any text.
    pub fn checked(self) -> Result<Self> {
        match self {
            Self::Escape(separator) if separator.units() == 0 => Err(Error::Input("the separator is empty".into())),
            _ => Ok(self),
        }
    }
}

/// Rewrites texts one after another, and keeps its buffers between them.
pub struct Rewriter<'a, U: Unit> {
    occurrences: &'a Occurrences,
    edit: Edit<'a>,
    /// The replacement or the separator.
    inserted: SmallVec<U, 16>,
    /// Whether a second look is needed wherever that was inserted.
    is_suspect: bool,
    neighbours: &'a Neighbours,
    joints: Joints<'a, U>,
}

impl<'a, U: Unit> Rewriter<'a, U> {
    /// For [`Edit::Escape`], `occurrences` must look for markers alone.
    #[inline]
    pub fn new(occurrences: &'a Occurrences, edit: Edit<'a>) -> Self {
        let mut inserted = SmallVec::new();
        let mut is_suspect = false;
        if let Edit::Scrub(text) | Edit::Escape(text) = edit {
            with_units!(text, units => inserted.extend(units.iter().map(|unit| U::truncate(unit.code()))));
            is_suspect = occurrences.normalizes()
                || (matches!(edit, Edit::Escape(_)) && occurrences.may_overlap())
                || (!inserted.is_empty() && occurrences.any(&inserted).unwrap_or(true));
        }
        Self {
            occurrences,
            edit,
            inserted,
            is_suspect,
            neighbours: occurrences.neighbours(),
            joints: Joints::new(occurrences),
        }
    }

    /// The edited text as a range of the original, which has `len` units, if it is one. Then nothing need be copied.
    #[inline(always)]
    pub fn remainder(&self, len: usize, mut found: &[Span]) -> Option<Range<usize>> {
        let mut left = 0..len;
        // A removal at an edge joins nothing, so it makes no new token.
        if matches!(self.edit, Edit::Scrub(_)) && self.inserted.is_empty() && !self.is_suspect {
            while let [rest @ .., last] = found
                && last.end == left.end
            {
                (found, left.end) = (rest, last.start);
            }
            while let [first, rest @ ..] = found
                && first.start == left.start
            {
                (found, left.start) = (rest, first.end);
            }
        }
        found.is_empty().then_some(left)
    }

    /// Appends `text` to `out`, edited. `found` is what [`Occurrences::find`] gives for it.
    #[inline]
    pub fn rewrite(&mut self, text: &[U], found: &[Span], out: &mut Vec<U>) -> Result<()> {
        match self.edit {
            _ if found.is_empty() => {
                append(out, text);
                Ok(())
            }
            Edit::Scrub(_) if self.inserted.is_empty() => self.remove(text, found, out),
            Edit::Scrub(_) => self.substitute(text, found, out),
            Edit::Escape(_) => self.escape(text, found, out),
            Edit::ByToken(table) => splice(text, found, 0, out, |span, out, _| {
                match table.binary_search_by_key(&span.token, |&(token, _)| token) {
                    Ok(place) => table[place].1.append_to(out),
                    Err(_) => append(out, &text[span.start..span.end]),
                }
                Ok(())
            }),
            Edit::InTurn(mut texts) => splice(text, found, 0, out, |_, out, _| {
                texts.split_off_first().expect("a text for each occurrence").append_to(out);
                Ok(())
            }),
        }
    }

    fn remove(&mut self, text: &[U], found: &[Span], out: &mut Vec<U>) -> Result<()> {
        let base = out.len();
        // The last unit of the output. Reading it back from there would wait for the copy.
        let mut last = text[..found[0].start].last().copied();
        splice(text, found, 0, out, |_, out, gap| {
            if self.neighbours.may_join(last.as_ref(), gap.first()) {
                self.joints.clean(out, base, gap, None)?;
                last = out.last().copied();
            }
            last = gap.last().copied().or(last);
            Ok(())
        })?;
        if !self.is_suspect {
            return Ok(());
        }
        // Only a normalizer can see a token in what is left, unless cleaning a joint has made another.
        let (mut left, mut reach) = (SpanList::new(), self.occurrences.max_len());
        let removed: usize = found.iter().map(|span| span.end - span.start).sum();
        if out.len() - base + removed == text.len() {
            self.occurrences.find_left(&out[base..], found, &mut left)?;
        } else {
            self.occurrences.find(&out[base..], &mut left)?;
        }
        // Each round looks further, so the rounds are few.
        while !left.is_empty() {
            reach = reach.saturating_mul(GROWTH).min(text.len());
            splice(&out.split_off(base), &left, 0, out, |_, out, gap| self.joints.clean(out, base, gap, Some(reach)))?;
            self.occurrences.find(&out[base..], &mut left)?;
        }
        Ok(())
    }

    fn substitute(&self, text: &[U], found: &[Span], out: &mut Vec<U>) -> Result<()> {
        let (base, mut is_suspect) = (out.len(), self.is_suspect);
        splice(text, found, self.inserted.len(), out, |_, out, gap| {
            is_suspect |= self.insert(out, gap);
            Ok(())
        })?;
        let Some(left) = self.leftovers(is_suspect, &out[base..])? else { return Ok(()) };
        let content = self.occurrences.content(left[0].token);
        Err(Error::Input(format!("the replacement would leave the token {content:?} in the text")))
    }

    fn escape(&self, text: &[U], found: &[Span], out: &mut Vec<U>) -> Result<()> {
        let base = out.len();
        let mut is_suspect = self.separate(text, found, out)?;
        // A marker that starts inside another shows in the next round, one character further on. So a separator that
        // works has ended them all before the longest marker is used up, and before it stands twice at each place.
        let (mut rounds, mut separators) = (1, found.len());
        while let Some(left) = self.leftovers(is_suspect, &out[base..])? {
            (rounds, separators) = (rounds + 1, separators + left.len());
            if rounds > GROWTH * self.occurrences.max_len() || separators > 2 * text.len() {
                let content = self.occurrences.content(left[0].token);
                return Err(Error::Input(format!(
                    "the separator does not break up {content:?}: a marker holds it, or the normalizer drops it. \
                     Choose another"
                )));
            }
            is_suspect = self.separate(&out.split_off(base), &left, out)?;
        }
        Ok(())
    }

    /// One round of escaping. Returns whether a marker may be left.
    fn separate(&self, text: &[U], found: &[Span], out: &mut Vec<U>) -> Result<bool> {
        let mut is_suspect = self.is_suspect;
        splice(text, found, self.inserted.len(), out, |span, out, gap| {
            let second = span.start + first_char(&text[span.start..]).map_or(1, |(_, len)| len);
            if second >= span.end {
                let content = self.occurrences.content(span.token);
                return Err(Error::Input(format!(
                    "the marker {content:?} is one character here, so it cannot be escaped. Scrub it, or leave it out"
                )));
            }
            append(out, &text[span.start..second]);
            *gap = &text[second..span.end + gap.len()];
            is_suspect |= self.insert(out, gap);
            Ok(())
        })?;
        Ok(is_suspect)
    }

    /// Appends the inserted text, which `next` will follow. Returns whether a token could reach over one of its edges.
    #[inline(always)]
    fn insert(&self, out: &mut Vec<U>, next: &[U]) -> bool {
        let may_join = |left, right| self.neighbours.may_join::<U>(left, right);
        let is_suspect = may_join(out.last(), self.inserted.first()) || may_join(self.inserted.last(), next.first());
        match self.inserted[..] {
            // A copy of known length is no call.
            [unit] => append(out, &[unit]),
            ref units => append(out, units),
        }
        is_suspect
    }

    /// The occurrences in a rewritten text, if it has any.
    #[inline]
    fn leftovers(&self, is_suspect: bool, text: &[U]) -> Result<Option<SpanList>> {
        if !is_suspect {
            return Ok(None);
        }
        let mut left = SpanList::new();
        self.occurrences.find(text, &mut left)?;
        Ok((!left.is_empty()).then_some(left))
    }
}

/// Appends the gaps between `found`, which is not empty, and lets `put` write what stands for each occurrence.
///
/// `put` may also move the start of the gap that follows. `growth` is how much longer it expects to make each
/// occurrence.
#[inline(always)]
fn splice<'t, U: Unit>(
    text: &'t [U],
    found: &[Span],
    growth: usize,
    out: &mut Vec<U>,
    mut put: impl FnMut(&Span, &mut Vec<U>, &mut &'t [U]) -> Result<()>,
) -> Result<()> {
    reserved(out.try_reserve(text.len().saturating_add(growth.saturating_mul(found.len()))));
    append_range(out, text, 0..found[0].start);
    for (index, span) in found.iter().enumerate() {
        let end = found.get(index + 1).map_or(text.len(), |next| next.start);
        let mut gap = &text[span.end..end];
        put(span, out, &mut gap)?;
        append_range(out, text, end - gap.len()..end);
    }
    Ok(())
}

/// A short range is copied with what follows it, which is then cut off: a copy of known length is no call.
#[inline(always)]
fn append_range<U: Unit>(out: &mut Vec<U>, text: &[U], range: Range<usize>) {
    const SHORT: usize = 64;
    match text[range.start..].first_chunk::<SHORT>() {
        Some(window) if range.len() <= SHORT && out.capacity() - out.len() >= SHORT => {
            let len = out.len() + range.len();
            out.extend_from_slice(window);
            out.truncate(len);
        }
        _ if range.is_empty() => {}
        _ => append(out, &text[range]),
    }
}

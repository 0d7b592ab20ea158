//! The shortcut under any normalizer whose steps have a known reach: normalize only windows that may hold a token.
//!
//! Every match holds its pattern's anchor, and few characters can become one. The window around such a character ends
//! at *cuts*, where neither the normalizer nor a token ties the two sides together. So it splits as it does in its
//! piece.

mod alphabet;
mod prefixes;
mod suspects;

use std::ops::Range;

use ahash::AHashMap;

use super::reach::{Fate, Reach};
use super::sink::Span;
use super::step::{Edges, Step};
use crate::search::Pattern;
use crate::text::{End, INVALID, Unit, char_start, first_char, last_char};
use crate::token::Token;
use crate::vector::Level;
use alphabet::{Alphabet, INSIDE, QUIET, SOLID, TAME, Traits, WALL};
use prefixes::{Prefixes, Verdict};
use suspects::{BLOCK, Suspects};

/// The most that an [`Image`] holds.
const IMAGE_BYTES: usize = 128;

/// What the shortcut knows of one normalizer and its patterns. It holds for any of them, with or without their flags.
pub struct Tables {
    alphabet: Alphabet,
    suspects: Suspects,
    prefixes: Prefixes,
    /// The token of each pattern that an [`Image`] can hold.
    tokens: AHashMap<Box<[u8]>, u32>,
    /// What is put before each piece, unless it is elastic.
    lead: Option<String>,
    /// Whether that is quiet.
    is_lead_quiet: bool,
    /// The ties that it offers.
    lead_offers: u8,
    /// How many characters at the end of a tame run may be spoilt: one for each step that binds.
    spoilt: usize,
    strips: bool,
    /// Whether a wall keeps the text before it apart from that after it only if more walls stand around it.
    needs_thick_walls: bool,
}

impl Tables {
    /// `None` if no cut could be shown to be safe.
    pub fn new(steps: &[Step], patterns: &[Pattern], tokens: &[Token], level: Level) -> Option<Self> {
        let count = |test: fn(&Reach) -> bool| steps.iter().filter(|step| test(&step.reach)).count();
        if count(|reach| matches!(reach, Reach::Unknown)) > 0 {
            return None;
        }
        let alphabet = Alphabet::new(steps, patterns, tokens);
        let (mut lead, mut is_lead_quiet, mut lead_offers) = (Some(String::new()), true, 0);
        for (index, step) in steps.iter().enumerate() {
            if let Reach::Start(text) = &step.reach {
                let fate = Fate::of(text, &steps[index + 1..]).filter(|fate| fate.is_tame)?;
                let traits = alphabet.judge(&fate);
                lead = lead.filter(|_| !fate.is_elastic).map(|lead| fate.image + &lead);
                is_lead_quiet &= traits.is(QUIET);
                lead_offers |= traits.offers;
            }
        }
        let strips = count(|reach| matches!(reach, Reach::Edge)) > 0;
        let keys: Vec<&str> = patterns.iter().map(|pattern| alphabet.anchored(&pattern.text)).collect();
        let short = patterns.iter().filter(|pattern| pattern.text.len() <= IMAGE_BYTES);
        Some(Self {
            suspects: Suspects::new(&alphabet, &keys, count(Reach::binds), alphabet.traits(steps, INVALID), level),
            prefixes: Prefixes::new(&keys),
            tokens: short.map(|pattern| (pattern.text.as_bytes().into(), pattern.token)).collect(),
            needs_thick_walls: count(Reach::composes) > 0
                || strips
                || tokens.iter().any(|token| token.flags.single_word),
            spoilt: count(Reach::binds),
            alphabet,
            lead,
            is_lead_quiet,
            lead_offers,
            strips,
        })
    }
}

/// A short window as it is normalized.
pub struct Image {
    len: usize,
    bytes: [u8; IMAGE_BYTES],
    /// For each byte, where in the window its character comes from.
    sources: [u16; IMAGE_BYTES],
}

impl Image {
    /// Of no text.
    pub const EMPTY: Self = Self { len: 0, bytes: [0; IMAGE_BYTES], sources: [0; IMAGE_BYTES] };

    /// In UTF-8.
    #[inline]
    pub fn text(&self) -> &[u8] {
        &self.bytes[..self.len]
    }

    /// The part of `window` that a range of the text comes from. It is not empty.
    pub fn source<U: Unit>(&self, window: &[U], range: Range<usize>) -> Option<Range<usize>> {
        let [first, last] = [range.start, range.end - 1].map(|at| usize::from(self.sources[at]));
        Some(first..last + first_char(&window[last..])?.1)
    }

    /// Writes `c` at `at`, and gives its end. `None` if there is no room.
    #[inline(always)]
    fn put(&mut self, at: usize, c: char, source: usize) -> Option<usize> {
        let len = c.encode_utf8(self.bytes[at..].first_chunk_mut::<4>()?).len();
        *self.sources[at..].first_chunk_mut()? = [source as u16; 4];
        Some(at + len)
    }
}

/// Finds windows and cuts. Each text that it is given starts at the start of a piece or at a cut.
#[derive(Clone, Copy)]
pub struct Windows<'a> {
    /// Made for `steps`.
    pub tables: &'a Tables,
    /// The normalizer.
    pub steps: &'a [Step],
}

impl Windows<'_> {
    /// The first character from `from` on that may be the anchor of a match. A match that it
    /// passes over is spoilt by a character that it finds later, within the same window.
    #[inline]
    pub fn next_anchor<U: Unit>(self, text: &[U], from: usize, edges: Edges) -> Option<usize> {
        if from == 0 && edges.start && !self.tables.is_lead_quiet {
            return (!text.is_empty()).then_some(0);
        }
        self.search(text, from, |_, _| false)
    }

    /// From the last cut in `floor..=anchor` to the first that lies more than `least` units after `anchor`.
    #[inline]
    pub fn around<U: Unit>(self, text: &[U], floor: usize, anchor: usize, least: usize) -> Range<usize> {
        let mut start = anchor;
        while start > floor && !self.is_cut(text, start, End::Closed) {
            start -= last_char(&text[..start]).map_or(1, |(_, len)| len);
        }
        let mut end = if least == 0 { anchor } else { char_start(text, text.len().min(anchor + least)).max(anchor) };
        let mut before = None;
        while let Some((after, len)) = self.first(&text[end..]) {
            if before.is_some_and(|before| are_apart(before, after)) && self.is_calm(text, end, End::Closed) {
                break;
            }
            (before, end) = (Some(after), end + len);
        }
        start.max(floor)..end
    }

    /// Fills `image` from the tables, which is far quicker than the normalizer. `None` if they do not tell it.
    #[inline]
    pub fn look_up<U: Unit>(self, window: &[U], edges: Edges, image: &mut Image) -> Option<()> {
        let lead = if edges.start { self.tables.lead.as_deref()? } else { "" };
        let mut filled = lead.chars().try_fold(0, |at, c| image.put(at, c, 0))?;
        // An edge that is stripped counts as an elastic neighbour.
        let (mut follows_elastic, mut at) = (edges.start && self.tables.strips, 0);
        while let Some((traits, len)) = self.first(&window[at..]) {
            filled = image.put(filled, traits.image().filter(|_| traits.is(SOLID) || !follows_elastic)?, at)?;
            (follows_elastic, at) = (!traits.is(SOLID), at + len);
        }
        image.len = filled;
        (!(follows_elastic && edges.end && self.tables.strips)).then_some(())
    }

    /// The token whose pattern is all of `image`.
    #[inline]
    pub fn token(self, image: &Image) -> Option<u32> {
        self.tables.tokens.get(image.text()).copied()
    }

    /// Whether each match, however `text` is cut into pieces, must overlap one of `spans`, which are in order.
    #[inline]
    pub fn is_covered<U: Unit>(self, text: &[U], mut spans: &[Span]) -> bool {
        let is_in_span = |at: usize, traits: Traits| {
            spans = &spans[spans.iter().take_while(|span| span.end <= at).count()..];
            // Whitespace, or a character that two matches share, may be left out of a match's span.
            spans.first().is_some_and(|span| span.start <= at)
                && traits.simple().is_some()
                && first_char(&text[at..]).is_some_and(|(c, _)| !c.is_whitespace())
        };
        self.tables.is_lead_quiet && self.search(text, 0, is_in_span).is_none()
    }

    /// Whether no window within `reach` units of `places`, which rise, can hold a match. Their cuts lie further away.
    pub fn is_quiet_near<U: Unit>(self, text: &[U], places: impl Iterator<Item = usize>, reach: usize) -> bool {
        let (reach, mut done) = (reach + self.margin(), 0);
        for place in places {
            if done < text.len().min(place + reach) {
                let from = char_start(text, place.saturating_sub(reach)).max(done);
                let range = self.around(text, done, from, place + reach - from);
                if self.search(&text[..range.end], range.start, |_, _| false).is_some() {
                    return false;
                }
                done = range.end;
            }
        }
        self.tables.is_lead_quiet
    }

    /// Whether the two sides of `at` split apart as they do together, if each knows which edges of the piece it has.
    #[inline]
    pub fn is_cut<U: Unit>(self, text: &[U], at: usize, end: End) -> bool {
        self.sides(text, at).is_some_and(|(before, after)| are_apart(before, after)) && self.is_calm(text, at, end)
    }

    /// If they do so even as two whole pieces, the range that shows it.
    pub fn cut_context<U: Unit>(self, text: &[U], at: usize) -> Option<Range<usize>> {
        let (before, after) = self.sides(text, at)?;
        let is_lead_idle = self.tables.is_lead_quiet && self.tables.lead_offers & after.takes == 0;
        let reach = self.margin();
        (before.is(SOLID) && after.is(SOLID) && is_lead_idle && self.is_cut(text, at, End::Open))
            .then(|| at.saturating_sub(reach)..at + reach)
    }

    /// Whether no token of either pass, as written or normalized, can reach across `at`, even after some are removed.
    pub fn is_walled<U: Unit>(self, text: &[U], at: usize) -> bool {
        let thickness = self.tables.spoilt + 1;
        let (left, right) = if self.tables.needs_thick_walls { (thickness, thickness) } else { (0, 1) };
        self.tables.is_lead_quiet
            && self.starts_with(&text[at..], right, WALL, End::Open)
            && self.ends_with(&text[..at], left, WALL, End::Open)
    }

    /// The first character from `from` on that may be the anchor of a match, and whose place is not excused.
    #[inline(always)]
    fn search<U: Unit>(
        self,
        text: &[U],
        mut from: usize,
        mut is_excused: impl FnMut(usize, Traits) -> bool,
    ) -> Option<usize> {
        while let Some((block, mut mask)) = self.tables.suspects.next(&self.tables.alphabet, text, from) {
            while mask != 0 {
                let at = block + mask.trailing_zeros() as usize;
                mask &= mask - 1;
                if at >= from {
                    let (traits, len) = self.first(&text[at..])?;
                    if !traits.is(QUIET) && !is_excused(at, traits) && self.may_match(&text[at..]) {
                        return Some(at);
                    }
                    from = at + len;
                }
            }
            from = from.max(block + BLOCK);
        }
        None
    }

    /// Whether `text` could normalize to the start of a pattern, from its anchor on.
    #[inline(always)]
    fn may_match<U: Unit>(self, mut text: &[U]) -> bool {
        let (mut hash, mut is_first) = (0, true);
        while let Some((traits, len)) = self.first(text) {
            text = &text[len..];
            let verdict = match traits.simple() {
                Some(c) => self.tables.prefixes.push(&mut hash, c),
                _ if !is_first && traits.takes & INSIDE == 0 => Verdict::Nothing,
                _ => Verdict::Enough,
            };
            if verdict != Verdict::Start {
                return verdict == Verdict::Enough || !self.starts_with(text, self.tables.spoilt, TAME, End::Closed);
            }
            is_first = false;
        }
        false
    }

    /// How many units on each side can decide whether a place is a cut.
    fn margin(self) -> usize {
        char::MAX.len_utf8() * (self.tables.spoilt + 1)
    }

    /// Whether the characters on both sides of `at` are too far within a tame run to be spoilt.
    #[inline(always)]
    fn is_calm<U: Unit>(self, text: &[U], at: usize, end: End) -> bool {
        let count = self.tables.spoilt + 1;
        self.starts_with(&text[at..], count, TAME, end) && self.ends_with(&text[..at], count, TAME, End::Closed)
    }

    /// Whether the first `count` characters are of `kind`. Fewer will do if no more can come.
    #[inline(always)]
    fn starts_with<U: Unit>(self, mut text: &[U], count: usize, kind: u8, end: End) -> bool {
        for _ in 0..count {
            match self.first(text) {
                Some((traits, len)) if traits.is(kind) => text = &text[len..],
                other => return other.is_none() && end == End::Closed,
            }
        }
        true
    }

    /// The same of the last characters.
    #[inline(always)]
    fn ends_with<U: Unit>(self, mut text: &[U], count: usize, kind: u8, start: End) -> bool {
        for _ in 0..count {
            match self.last(text) {
                Some((traits, len)) if traits.is(kind) => text = &text[..text.len() - len],
                other => return other.is_none() && start == End::Closed,
            }
        }
        true
    }

    #[inline(always)]
    fn sides<U: Unit>(self, text: &[U], at: usize) -> Option<(Traits, Traits)> {
        (char_start(text, at) == at).then_some((self.last(&text[..at])?.0, self.first(&text[at..])?.0))
    }

    #[inline(always)]
    fn first<U: Unit>(self, text: &[U]) -> Option<(Traits, usize)> {
        let (c, len) = first_char(text)?;
        Some((self.tables.alphabet.traits(self.steps, c), len))
    }

    #[inline(always)]
    fn last<U: Unit>(self, text: &[U]) -> Option<(Traits, usize)> {
        let (c, len) = last_char(text)?;
        Some((self.tables.alphabet.traits(self.steps, c), len))
    }
}

/// Whether nothing ties two neighbours together, if they are tame and not spoilt.
#[inline(always)]
fn are_apart(before: Traits, after: Traits) -> bool {
    before.offers & after.takes == 0 && (before.is(SOLID) || after.is(SOLID))
}

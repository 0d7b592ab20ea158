//! The second pass under a normalizer, which is the `tokenizers` crate's own.

use std::ops::Range;

use ahash::AHashSet;
use once_cell::race::OnceBox;
use smallvec::SmallVec;
use tokenizers::NormalizedString;
use tokenizers::normalizer::Range::Normalized;

use super::Map;
use super::nfc::Nfc;
use super::pass::{Pass, Rules};
use super::reach::Fate;
use super::sink::{Sink, Span};
use super::step::{Edges, Step, contain};
use super::window::{Image, Tables, Windows};
use crate::error::{Error, Result};
use crate::search::Pattern;
use crate::stop;
use crate::text::{End, INVALID, Unit, chars, is_invalid};
use crate::token::{Token, check_length};
use crate::vector::Level;

/// How many places from the end of a stream's text are tried for a cut.
const ATTEMPTS: usize = 256;
/// A call of the normalizer costs about as much as normalizing this many units.
const CALL_COST: usize = 32;
/// Windows grow to this many units where they crowd.
const MAX_GROWTH: usize = 4096;

pub struct Normalizer {
    steps: Vec<Step>,
    nfc: Option<Nfc>,
    /// What the steps are given for a unit that is no character. No pattern holds it.
    stand_in: char,
    /// Built on first use, with no lock that a fork could inherit.
    tables: OnceBox<Option<Tables>>,
}

impl Normalizer {
    /// `None` for a sequence of no steps.
    pub fn from_json(json: &str) -> Result<Option<Self>> {
        let steps = contain(|| Step::list(serde_json::from_str(json)?))
            .map_err(|cause| Error::TokenMap(format!("the normalizer is not one that tokenizers knows: {cause}")))?;
        Ok((!steps.is_empty()).then_some(Self { steps, nfc: None, stand_in: INVALID, tables: OnceBox::new() }))
    }

    /// What a token looks like in normalized text.
    pub fn pattern(&self, content: &str) -> Result<Box<str>> {
        let normalized = self.normalize(content, Edges { start: true, end: true })?;
        check_length(normalized.get())?;
        Ok(normalized.get().into())
    }

    /// What the steps make of `c`. `None` if one is broken.
    pub fn fate(&self, c: char) -> Option<Fate> {
        Fate::of(c.encode_utf8(&mut [0; 4]), &self.steps)
    }

    /// Whether some regex could match across `c`, or across what the steps before it make of `c`.
    pub fn may_swallow(&self, c: char) -> bool {
        let mut trace = NormalizedString::from(c.to_string());
        self.steps.iter().any(|step| {
            trace.get().chars().any(|c| step.may_swallow(c))
                || contain(|| step.apply(&mut trace, Edges { start: false, end: false })).is_err()
        })
    }

    /// Chooses the stand-in for these patterns, and sets up the shortcuts that NFC allows.
    pub fn prepare(&mut self, patterns: &[Pattern], tokens: &[Token], level: Level) {
        if patterns.iter().any(|pattern| pattern.text.contains(INVALID)) {
            let held: AHashSet<char> = patterns.iter().flat_map(|pattern| pattern.text.chars()).collect();
            self.stand_in = (char::MIN..INVALID).rfind(|c| !held.contains(c)).unwrap_or(INVALID);
        }
        if self.steps.iter().all(Step::is_nfc) {
            self.nfc = Some(Nfc::new(patterns, tokens, level));
        }
    }

    pub fn nfc(&self) -> Option<&Nfc> {
        self.nfc.as_ref()
    }

    /// The general shortcut, if this normalizer allows it. `map` is the one that it belongs to.
    #[inline]
    pub fn windows(&self, map: &Map) -> Option<Windows<'_>> {
        // The tables could not tell the real character from the usual stand-in.
        if self.stand_in != INVALID {
            return None;
        }
        let build = || Box::new(Tables::new(&self.steps, map.searchers[1].patterns(), &map.tokens, map.level));
        Some(Windows { tables: self.tables.get_or_init(build).as_ref()?, steps: &self.steps })
    }

    /// Reports what is decided of the piece that `pass` is in, and moves `pass` to the rest.
    pub fn advance<U: Unit>(
        &self,
        map: &Map,
        rules: &Rules,
        text: &[U],
        pass: &mut Pass,
        end: End,
        sink: &mut impl Sink,
    ) -> Result<()> {
        let start = pass.settled;
        let until = if end == End::Closed { text.len() } else { start + self.last_cut(map, rules, &text[start..]) };
        if start == until {
            return Ok(());
        }
        let (piece, edges) = (&text[start..until], Edges { start: !pass.is_past_cut, end: end == End::Closed });
        if self.nfc.as_ref().is_some_and(|nfc| nfc.is_irrelevant(piece)) {
            Pass::at(start).advance(rules, &text[..until], End::Closed, sink);
        } else if let Some(windows) = self.windows(map) {
            self.split_windows(windows, rules, piece, start, edges, sink)?;
        } else {
            self.split(rules, piece, start, edges, sink)?;
        }
        *pass = Pass::at(until);
        pass.is_past_cut = end == End::Open;
        Ok(())
    }

    /// The last safe cut near the end of a piece that may go on, or 0.
    fn last_cut<U: Unit>(&self, map: &Map, rules: &Rules, piece: &[U]) -> usize {
        let mut places = (1..piece.len()).rev().take(ATTEMPTS);
        let cut = match &self.nfc {
            Some(nfc) => places.find(|&at| nfc.cut_context(rules, piece, at).is_some()),
            None => self.windows(map).and_then(|windows| places.find(|&at| windows.is_cut(piece, at, End::Open))),
        };
        cut.unwrap_or(0)
    }

    /// As [`Self::split`], but normalizes only where a token may be.
    fn split_windows<U: Unit>(
        &self,
        windows: Windows,
        rules: &Rules,
        piece: &[U],
        offset: usize,
        edges: Edges,
        sink: &mut impl Sink,
    ) -> Result<()> {
        let (mut done, mut growth, mut image) = (0, 0, Image::EMPTY);
        while !sink.is_full()
            && let Some(anchor) = windows.next_anchor(piece, done, edges)
        {
            let Range { start, end } =
                windows.around(piece, done, anchor, if anchor - done < CALL_COST { growth } else { 0 });
            let edges = Edges { start: edges.start && start == 0, end: edges.end && end == piece.len() };
            let (window, offset) = (&piece[start..end], offset + start);
            growth = 0;
            if windows.look_up(window, edges, &mut image).is_none() {
                self.split(rules, window, offset, edges, sink)?;
                growth = MAX_GROWTH.min(2 * window.len());
            } else if let Some(token) = windows.token(&image).filter(|&token| rules.always_reports(token)) {
                // Most windows are one token and no more, so they need no search.
                sink.token(Span { start: offset, end: offset + window.len(), token }, offset);
            } else {
                let locate = |range| image.source(window, range).map(|range| offset + range.start..offset + range.end);
                NormalizedSpans::search(rules, image.text()).report(locate, offset, sink);
            }
            done = end;
        }
        Ok(())
    }

    /// Normalizes all of `piece`, which stands at `offset` in the text, and reports its tokens.
    fn split<U: Unit>(
        &self,
        rules: &Rules,
        piece: &[U],
        offset: usize,
        edges: Edges,
        sink: &mut impl Sink,
    ) -> Result<()> {
        stop::checkpoint();
        let original: String =
            chars(piece).map(|(at, c)| if is_invalid(&piece[at..], c) { self.stand_in } else { c }).collect();
        let normalized = self.normalize(&original, edges)?;
        let found = NormalizedSpans::search(rules, normalized.get().as_bytes());
        if found.0.is_empty() {
            return Ok(());
        }

        // For each byte of `original`, where its character stands in the text.
        let positions: Vec<usize> = (chars(piece).zip(original.chars()))
            .flat_map(|((at, _), c)| std::iter::repeat_n(offset + at, c.len_utf8()))
            .chain([offset + piece.len()])
            .collect();
        let locate = |range| {
            let bytes = normalized.convert_offsets(Normalized(range))?;
            Some(*positions.get(bytes.start)?..*positions.get(bytes.end)?)
        };
        found.report(locate, offset, sink);
        Ok(())
    }

    fn normalize(&self, text: &str, edges: Edges) -> Result<NormalizedString> {
        let mut normalized = NormalizedString::from(text);
        contain(|| self.steps.iter().try_for_each(|step| step.apply(&mut normalized, edges)))
            .map_err(|cause| Error::TokenMap(format!("the normalizer is broken: {cause}")))?;
        Ok(normalized)
    }
}

/// Each span, with the range of its match.
struct NormalizedSpans(SmallVec<(Span, Range<usize>), 2>);

impl NormalizedSpans {
    fn search(rules: &Rules, normalized: &[u8]) -> Self {
        let mut found = Self(SmallVec::new());
        Pass::at(0).advance(rules, normalized, End::Closed, &mut found);
        found
    }

    /// Gives `sink` the spans, at the places from `floor` on that `locate` finds for them in the text.
    fn report(&self, locate: impl Fn(Range<usize>) -> Option<Range<usize>>, mut floor: usize, sink: &mut impl Sink) {
        for (span, raw) in &self.0 {
            let (Some(whole), Some(raw)) = (locate(span.start..span.end), locate(raw.clone())) else { continue };
            // One character may normalize to parts of two tokens. The first of them keeps it.
            let start = whole.start.max(floor);
            if start < whole.end {
                sink.token(Span { start, end: raw.end.max(start), token: span.token }, raw.start.max(floor));
                sink.extend(whole.end);
                floor = whole.end;
            }
        }
    }
}

impl Sink for NormalizedSpans {
    fn token(&mut self, span: Span, raw_start: usize) {
        self.0.push((span, raw_start..span.end));
    }

    fn extend(&mut self, end: usize) {
        if let Some((last, _)) = self.0.last_mut() {
            last.end = end;
        }
    }
}

//! The second pass under a normalizer, which is the `tokenizers` crate's own.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tokenizers::NormalizedString;
use tokenizers::normalizer::Range::Normalized;

use super::nfc::Nfc;
use super::pass::{Pass, Rules};
use super::sink::{Sink, Span};
use super::step::Step;
use crate::error::{Error, Result};
use crate::search::Pattern;
use crate::stop;
use crate::text::{End, Unit, chars};
use crate::token::{Token, check_length};
use crate::vector::Level;

pub struct Normalizer {
    steps: Vec<Step>,
    nfc: Option<Nfc>,
}

impl Normalizer {
    /// `None` for a sequence of no steps.
    pub fn from_json(json: &str) -> Result<Option<Self>> {
        let steps = contain(|| Step::list(serde_json::from_str(json)?))
            .map_err(|cause| Error::TokenMap(format!("the normalizer is not one that tokenizers knows: {cause}")))?;
        Ok((!steps.is_empty()).then_some(Self { steps, nfc: None }))
    }

    /// What a token looks like in normalized text.
    pub fn pattern(&self, content: &str) -> Result<Box<str>> {
        let normalized = self.normalize(content)?;
        check_length(normalized.get())?;
        Ok(normalized.get().into())
    }

    /// Sets up the shortcuts that NFC allows for these patterns.
    pub fn prepare(&mut self, patterns: &[Pattern], tokens: &[Token], level: Level) {
        if self.steps.iter().all(Step::is_nfc) {
            self.nfc = Some(Nfc::new(patterns, tokens, level));
        }
    }

    pub fn nfc(&self) -> Option<&Nfc> {
        self.nfc.as_ref()
    }

    /// Reports what is decided of the piece `text[start..]`, and returns where the rest starts.
    pub fn advance<U: Unit>(
        &self,
        rules: &Rules,
        text: &[U],
        start: usize,
        end: End,
        sink: &mut impl Sink,
    ) -> Result<usize> {
        let until = match (end, &self.nfc) {
            (End::Closed, _) => text.len(),
            (End::Open, Some(nfc)) => start + nfc.last_cut(rules, &text[start..]),
            (End::Open, None) => start,
        };
        let piece = &text[start..until];
        if piece.is_empty() || self.nfc.as_ref().is_some_and(|nfc| nfc.is_irrelevant(piece)) {
            Pass::at(start).advance(rules, &text[..until], End::Closed, sink);
        } else {
            self.split(rules, piece, start, sink)?;
        }
        Ok(until)
    }

    fn split<U: Unit>(&self, rules: &Rules, piece: &[U], offset: usize, sink: &mut impl Sink) -> Result<()> {
        stop::checkpoint();
        let original: String = chars(piece).map(|(_, c)| c).collect();
        let normalized = self.normalize(&original)?;
        let mut found = Found(Vec::new());
        Pass::at(0).advance(rules, normalized.get().as_bytes(), End::Closed, &mut found);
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
        let mut floor = offset;
        for (span, raw) in found.0 {
            let (Some(whole), Some(raw)) = (locate(span.start..span.end), locate(raw)) else { continue };
            // One character may normalize to parts of two tokens. The first of them keeps it.
            let start = whole.start.max(floor);
            if start < whole.end {
                sink.token(Span { start, end: raw.end.max(start), token: span.token }, raw.start.max(floor));
                sink.extend(whole.end);
                floor = whole.end;
            }
        }
        Ok(())
    }

    fn normalize(&self, text: &str) -> Result<NormalizedString> {
        let mut normalized = NormalizedString::from(text);
        contain(|| self.steps.iter().try_for_each(|step| step.apply(&mut normalized)))
            .map_err(|cause| Error::TokenMap(format!("the normalizer is broken: {cause}")))?;
        Ok(normalized)
    }
}

/// Each span, with the range of its match.
struct Found(Vec<(Span, std::ops::Range<usize>)>);

impl Sink for Found {
    fn token(&mut self, span: Span, raw_start: usize) {
        self.0.push((span, raw_start..span.end));
    }

    fn extend(&mut self, end: usize) {
        if let Some((last, _)) = self.0.last_mut() {
            last.end = end;
        }
    }
}

/// `tokenizers` panics on some bad definitions, such as a damaged character map.
fn contain<T, E: ToString>(call: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    match catch_unwind(AssertUnwindSafe(call)) {
        Ok(result) => result.map_err(|error| error.to_string()),
        Err(panic) => Err(panic.downcast::<String>().map_or_else(|_| "its data is damaged".into(), |text| *text)),
    }
}

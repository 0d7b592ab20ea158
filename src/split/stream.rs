//! Splitting a text that arrives in chunks. Only the undecided end of it is held.

use super::pass::SINGLE_WORD;
use super::sink::{Sink, Span, SpanList};
use super::{Progress, Splitter};
use crate::error::{Error, Result};
use crate::search::Match;
use crate::text::{End, Text, Unit, whole_chars};
use crate::{stop, with_units};

const MAX_UNDECIDED: usize = 64 << 20;
/// Enough units for the one character that `single_word` looks back at.
const CONTEXT: usize = 4;

/// The unit in which a stream holds text: `u8` for bytes, and `u32` for a `str` of any width.
pub trait Held: Unit + Default {
    /// The same units, as a text.
    fn text(units: &[Self]) -> Text<'_>;
}

impl Held for u8 {
    fn text(units: &[Self]) -> Text<'_> {
        Text::Bytes(units)
    }
}

impl Held for u32 {
    fn text(units: &[Self]) -> Text<'_> {
        Text::Ucs4(units)
    }
}

/// What is kept of a text between its chunks.
#[derive(Default)]
pub struct Stream<H> {
    held: Vec<H>,
    /// The units at the front of `held` that only the last [`Settled`] still needs.
    spent: usize,
    /// The units after those that are decided, and held as context.
    context: usize,
    progress: Progress,
}

/// The stretch of a stream that one chunk decided. Positions are in `text`.
pub struct Settled<'a> {
    /// The chunk, after whatever was held back.
    pub text: Text<'a>,
    /// Where the stretch starts.
    pub start: usize,
    /// From `start` to here is whitespace that the token before this stretch strips.
    pub stripped: usize,
    /// Its tokens.
    pub spans: SpanList,
    /// Where it ends. The rest is held back.
    pub end: usize,
}

impl<H: Held> Stream<H> {
    /// Takes the next chunk. After an error the stream is as it was before the call.
    #[inline]
    pub fn feed<'a>(&'a mut self, splitter: &Splitter, chunk: Text<'a>, end: End) -> Result<Settled<'a>> {
        self.held.drain(..std::mem::take(&mut self.spent));
        let seen = self.held.len();
        if seen > 0 {
            chunk.append_to(&mut self.held);
        }

        let mut progress = self.progress;
        let start = self.context;
        let mut found = ChunkSpans { stripped: start, spans: SpanList::new() };
        let text = if seen > 0 { H::text(&self.held) } else { chunk };
        let decided = with_units!(text, units => {
            let whole = if end == End::Open { whole_chars(units) } else { units };
            stop::caught(|| splitter.advance(&mut progress, whole, seen, end, &mut found))
        });
        let decided = decided.and_then(|decided| check_undecided(text.units() - decided).map(|()| decided));
        let decided = decided.inspect_err(|_| self.held.truncate(seen))?;

        self.context = if splitter.uses(SINGLE_WORD) { decided.min(CONTEXT) } else { 0 };
        let dropped = decided - self.context;
        progress.first.shift(dropped);
        progress.second.shift(dropped);
        self.progress = progress;
        let text = if seen > 0 {
            self.spent = dropped;
            H::text(&self.held)
        } else {
            chunk.slice(dropped..chunk.units()).append_to(&mut self.held);
            chunk
        };
        Ok(Settled { text, start, stripped: found.stripped, spans: found.spans, end: decided })
    }
}

fn check_undecided(units: usize) -> Result<()> {
    if units > MAX_UNDECIDED {
        return Err(Error::Input(
            "the stream would hold more than its limit of 64 MiB of undecided text: whitespace that a token may \
             still strip, or a stretch that the normalizer must see whole"
                .into(),
        ));
    }
    Ok(())
}

/// The spans that one chunk decides.
struct ChunkSpans {
    /// As in [`Settled`].
    stripped: usize,
    spans: SpanList,
}

impl Sink for ChunkSpans {
    #[inline(always)]
    fn token(&mut self, span: Span, raw_start: usize) {
        self.spans.token(span, raw_start);
    }

    #[inline(always)]
    fn matches(&mut self, matches: &[Match]) {
        self.spans.matches(matches);
    }

    #[inline(always)]
    fn extend(&mut self, end: usize) {
        *self.spans.last_mut().map_or(&mut self.stripped, |last| &mut last.end) = end;
    }
}

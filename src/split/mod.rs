//! The splitter: tokens, a selection of them, and the two passes that find them.

mod count;
mod cut;
mod loose;
mod nfc;
mod normalizer;
mod pass;
mod reach;
mod sink;
mod step;
mod stream;
mod window;

use std::sync::Arc;

use crate::error::Result;
use crate::search::{Pattern, Searcher};
use crate::stop;
use crate::text::{End, Unit, whole_chars};
use crate::token::{Token, check_count, check_length};
use crate::vector::Level;
pub use loose::LooseSearch;
use normalizer::Normalizer;
pub use pass::Release;
use pass::{LATE_START, Pass, Rules, SINGLE_WORD, SKIP};
pub use sink::{Part, Sink, Span, SpanColumns, SpanList, Unstripped, for_each_part};
pub use stream::{Held, Settled, Stream};

/// With two passes, a long text is taken in steps of this many units, so that the second finds it in the cache.
const STEP: usize = 1 << 15;

/// What all selections from one map share.
struct Map {
    tokens: Vec<Token>,
    /// The patterns of the first pass and of the second.
    searchers: [Arc<Searcher>; 2],
    normalizer: Option<Normalizer>,
    level: Level,
}

/// Finds the selected tokens of a map, where `tokenizers` would.
#[derive(Clone)]
pub struct Splitter {
    map: Arc<Map>,
    selected: Vec<bool>,
    release: Release,
    first: Option<Rules>,
    second: Option<Rules>,
}

/// How far both passes have come through a text.
#[derive(Clone, Copy, Default)]
struct Progress {
    first: Pass,
    second: Pass,
}

impl Splitter {
    /// A span's `token` is an index into `tokens`. `normalizer` is JSON, as in a `tokenizer.json`.
    pub fn new(tokens: Vec<Token>, normalizer: Option<&str>, level: Level) -> Result<Self> {
        check_count(tokens.len())?;
        let needed = normalizer.filter(|_| tokens.iter().any(|token| token.flags.normalized));
        let mut normalizer = needed.map(Normalizer::from_json).transpose()?.flatten();

        let mut patterns = [Vec::new(), Vec::new()];
        for (token, Token { content, flags, .. }) in (0..).zip(&tokens) {
            check_length(content)?;
            let text = match &normalizer {
                Some(normalizer) if flags.normalized => normalizer.pattern(content)?,
                _ => content.clone(),
            };
            patterns[usize::from(flags.normalized)].push(Pattern { text, token });
        }
        let searchers = patterns.map(|patterns| Arc::new(Searcher::new(patterns, level)));
        if let Some(normalizer) = &mut normalizer {
            normalizer.prepare(searchers[1].patterns(), &tokens, level);
        }
        let selected = vec![true; tokens.len()];
        Ok(Self::selecting(Arc::new(Map { tokens, searchers, normalizer, level }), selected, Release::V0))
    }

    /// A splitter of the same map that reports the tokens whose index passes `is_selected`.
    pub fn with_selection(&self, is_selected: impl FnMut(usize) -> bool) -> Self {
        Self::selecting(self.map.clone(), (0..self.selected.len()).map(is_selected).collect(), self.release)
    }

    /// This splitter, under the rules of `release`.
    pub fn with_release(self, release: Release) -> Self {
        if release == self.release { self } else { Self::selecting(self.map, self.selected, release) }
    }

    fn selecting(map: Arc<Map>, selected: Vec<bool>, release: Release) -> Self {
        let [first, second] =
            map.searchers.each_ref().map(|searcher| Rules::new(searcher, &map.tokens, &selected, release));
        Self { map, selected, release, first, second }
    }

    /// Every token of the map.
    pub fn tokens(&self) -> &[Token] {
        &self.map.tokens
    }

    /// For each token, whether it is reported.
    pub fn selected(&self) -> &[bool] {
        &self.selected
    }

    /// The release of `tokenizers` whose rules this follows.
    pub fn release(&self) -> Release {
        self.release
    }

    /// The vector instructions in use.
    pub fn level(&self) -> Level {
        self.map.level
    }

    /// Whether the map has a normalizer, and a token that needs it.
    pub fn has_normalizer(&self) -> bool {
        self.map.normalizer.is_some()
    }

    /// Whether a selected token can be found in text that does not hold it literally.
    pub fn normalizes(&self) -> bool {
        self.second.is_some() && self.map.normalizer.is_some()
    }

    /// Whether the texts that lie end to end in `joined` have their own spans if it is split as one, unless a span
    /// covers two of them.
    ///
    /// A match that is skipped, or whose span starts late, could cover two with no span to show it. A normalizer treats
    /// the edges of each text apart, which matters only if it may find something.
    pub fn can_join_texts(&self, joined: &[u8]) -> bool {
        let is_idle = |normalizer: &Normalizer| {
            normalizer.nfc().is_some_and(|nfc| nfc.is_irrelevant(joined))
                || normalizer.windows(&self.map).is_some_and(|windows| windows.is_covered(joined, &[]))
        };
        !self.uses(SKIP | SINGLE_WORD | LATE_START)
            && (self.second.is_none() || self.map.normalizer.as_ref().is_none_or(is_idle))
    }

    /// Whether some token of either pass calls for one of `actions`.
    #[inline]
    fn uses(&self, actions: u8) -> bool {
        [&self.first, &self.second].into_iter().flatten().any(|rules| rules.uses(actions))
    }

    /// Gives `sink` the tokens of `text`. Only a broken normalizer can make this fail.
    #[inline]
    pub fn split<U: Unit>(&self, text: &[U], sink: &mut impl Sink) -> Result<()> {
        self.advance(&mut Progress::default(), text, 0, End::Closed, sink).map(drop)
    }

    /// Goes on through a text of which earlier calls have seen `seen` units. Returns how much of it is decided.
    #[inline]
    fn advance<U: Unit>(
        &self,
        progress: &mut Progress,
        text: &[U],
        mut seen: usize,
        end: End,
        sink: &mut impl Sink,
    ) -> Result<usize> {
        let (first, second) = match (&self.first, &self.second) {
            (None, None) => return Ok(text.len()),
            (Some(first), None) => {
                progress.first.advance(first, text, end, sink);
                return Ok(progress.first.settled);
            }
            (first, Some(second)) => (first, second),
        };
        let mut pieces =
            Pieces { rules: second, map: &self.map, pass: &mut progress.second, text, sink, result: Ok(()) };
        loop {
            seen += STEP;
            let is_last = seen >= text.len();
            let (part, end) = if is_last { (text, end) } else { (whole_chars(&text[..seen]), End::Open) };
            let settled = first.as_ref().map_or(part.len(), |first| {
                progress.first.advance(first, part, end, &mut pieces);
                progress.first.settled
            });
            pieces.advance(settled, end);
            if is_last || pieces.is_full() {
                return pieces.result.map(|()| pieces.pass.settled);
            }
            stop::checkpoint();
        }
    }
}

/// Takes the tokens of the first pass, and runs the second on the pieces between them.
struct Pieces<'a, U, S> {
    rules: &'a Rules,
    map: &'a Map,
    pass: &'a mut Pass,
    text: &'a [U],
    sink: &'a mut S,
    result: Result<()>,
}

impl<U: Unit, S: Sink> Pieces<'_, U, S> {
    fn advance(&mut self, until: usize, end: End) {
        let text = &self.text[..until];
        match &self.map.normalizer {
            None => self.pass.advance(self.rules, text, end, self.sink),
            Some(normalizer) => {
                if let Err(error) = normalizer.advance(self.map, self.rules, text, self.pass, end, self.sink) {
                    self.result = Err(error);
                }
            }
        }
    }
}

impl<U: Unit, S: Sink> Sink for Pieces<'_, U, S> {
    #[inline(always)]
    fn token(&mut self, span: Span, raw_start: usize) {
        if self.pass.settled < span.start {
            self.advance(span.start, End::Closed);
        }
        self.sink.token(span, raw_start);
        *self.pass = Pass::at(span.end);
    }

    #[inline(always)]
    fn extend(&mut self, end: usize) {
        self.sink.extend(end);
        *self.pass = Pass::at(end);
    }

    fn is_full(&self) -> bool {
        self.result.is_err() || self.sink.is_full()
    }
}

//! Every place where some tokenizer could see a token: what `scan` counts and `scrub` removes.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use once_cell::race::OnceBox;

use crate::error::{Error, Result};
use crate::search::Searcher;
use crate::split::{LooseSearch, Sink, Span, SpanList, Splitter};
use crate::text::{Unit, codes};

/// Where any one occurrence will do, this many units at each end of a text are searched first, and then the head.
const EDGE: usize = 128;
const HEAD: usize = 512;
/// A text must be this many times as long as such a stretch, so that a clean one loses little to it.
const PROBE_RATIO: usize = 4;
/// Looking around a joint costs about as much as searching this many units.
const JOINT_COST: usize = 256;

/// Which of a splitter's selected tokens to look for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Targets {
    /// All of them.
    Selected,
    /// The markers among them.
    Markers,
}

/// Finds tokens whatever their flags: as they are written, and as the normalizer sees them.
pub struct Occurrences {
    splitter: Splitter,
    literal: Arc<Searcher>,
    normalized: Option<LooseSearch>,
    /// The targets that are no markers.
    ordinary: Vec<u32>,
    /// Only a rewrite needs these.
    neighbours: OnceBox<Neighbours>,
}

/// Which units stand side by side within the targets, judged by their low bytes.
pub struct Neighbours {
    /// A bit for each pair.
    pairs: [u64; (1 << 16) / 64],
    /// Whether a target could start inside another, or be the first character of one.
    may_overlap: bool,
}

impl Occurrences {
    /// Prepares the search.
    pub fn new(splitter: &Splitter, targets: Targets) -> Self {
        let tokens = splitter.tokens();
        let is_wanted = |at: usize| splitter.selected()[at] && (targets == Targets::Selected || tokens[at].is_marker());
        let wanted: Vec<bool> = (0..tokens.len()).map(is_wanted).collect();
        Self {
            splitter: splitter.clone(),
            literal: splitter.literal_search(&wanted),
            normalized: splitter.normalized_search(&wanted),
            ordinary: (0..tokens.len())
                .filter(|&at| wanted[at] && !tokens[at].is_marker())
                .map(|at| at as u32)
                .collect(),
            neighbours: OnceBox::new(),
        }
    }

    /// The splitter whose tokens are looked for.
    pub fn splitter(&self) -> &Splitter {
        &self.splitter
    }

    /// The content of the token with this index.
    pub fn content(&self, token: u32) -> &str {
        &self.splitter.tokens()[token as usize].content
    }

    /// The contents of the tokens that are looked for.
    pub fn targets(&self) -> impl ExactSizeIterator<Item = &str> {
        self.literal.patterns().iter().map(|pattern| &*pattern.text)
    }

    /// Refuses a scrub that would do nothing, or that might remove ordinary text without `force`.
    #[inline]
    pub fn check_removal(&self, force: bool) -> Result<()> {
        const LISTED: usize = 20;
        if self.targets().len() == 0 {
            return Err(Error::Input("no token is selected, so there is nothing to scrub".into()));
        }
        if force || self.ordinary.is_empty() {
            return Ok(());
        }
        let name = |&token: &u32| format!("{:?}", self.content(token));
        let mut names = self.ordinary.iter().take(LISTED).map(name).collect::<Vec<_>>().join(", ");
        if self.ordinary.len() > LISTED {
            names += &format!(" and {} more", self.ordinary.len() - LISTED);
        }
        Err(Error::OrdinaryTokens(format!("these tokens are no markers, so they may be ordinary text: {names}")))
    }

    /// Whether a target can be found in text that does not hold it literally.
    pub fn normalizes(&self) -> bool {
        self.normalized.is_some()
    }

    /// The length of the longest target, in bytes.
    pub fn max_len(&self) -> usize {
        self.literal.max_len()
    }

    /// Whether a literal occurrence could hold these two units side by side.
    #[inline]
    pub fn may_join<U: Unit>(&self, left: U, right: U) -> bool {
        self.neighbours().may_join(Some(&left), Some(&right))
    }

    /// Whether a literal occurrence could remain when another is cut after its first character.
    pub fn may_overlap(&self) -> bool {
        self.neighbours().may_overlap
    }

    /// Whether [`Self::find`] would find any.
    pub fn any<U: Unit>(&self, text: &[U]) -> Result<bool> {
        // The search takes a whole chunk at a time, but a text with tokens mostly has one at or near an end.
        let holds = |text: &[U]| self.literal.first(text, 0).is_some();
        if self.literal.plainly_starts(text, 0..text.len())
            || (text.len() >= PROBE_RATIO * EDGE && holds(&text[..EDGE]))
            || (text.len() >= PROBE_RATIO * HEAD && (holds(&text[text.len() - EDGE..]) || holds(&text[..HEAD])))
            || holds(text)
        {
            return Ok(true);
        }
        for spans in self.normalized_search(text, &[]).into_iter().flat_map(|search| search.find(text)) {
            if !spans?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Replaces `found` with the literal occurrences, and those beside them that only the normalizer finds.
    #[inline]
    pub fn find<U: Unit>(&self, text: &[U], found: &mut SpanList) -> Result<()> {
        self.find_literal(text, found);
        self.find_beside(text, found)
    }

    /// [`Self::find`] into an empty list, for what is left of a text without `removed`, which is what that found in it.
    /// No literal occurrence may be left.
    #[inline]
    pub fn find_left<U: Unit>(&self, text: &[U], removed: &[Span], found: &mut SpanList) -> Result<()> {
        let joints = removed.iter().scan(0, |gone, span| {
            *gone += span.end - span.start;
            Some(span.end - *gone)
        });
        let is_sparse = text.len() > JOINT_COST * removed.len();
        if is_sparse && self.normalized.as_ref().is_none_or(|search| search.is_clean_at(text, joints)) {
            return Ok(());
        }
        self.find_beside(text, found)
    }

    /// Calls `visit` with each row's range in `text`, and its occurrences. The rows lie end to end, and end at `ends`.
    ///
    /// One search covers them all. A row is searched again only if a match reaches over its edge, or if the normalizer
    /// may find more in some row.
    pub fn for_each_row(
        &self,
        text: &[u8],
        ends: &[usize],
        mut visit: impl FnMut(Range<usize>, &[Span]) -> Result<()>,
    ) -> Result<()> {
        let (mut joined, mut own) = (SpanList::new(), SpanList::new());
        self.find_literal(text, &mut joined);
        let may_add = self.normalized_search(text, &joined).is_some();
        let (mut rest, mut start) = (&mut joined[..], 0);
        for &end in ends {
            let touching = rest.iter().take_while(|span| span.start < end).count();
            let ended = touching - usize::from(touching > 0 && rest[touching - 1].end > end);
            let spans = rest.split_off_mut(..ended).expect("no more than there are");
            if may_add || ended < touching || spans.first().is_some_and(|first| first.start < start) {
                self.find(&text[start..end], &mut own)?;
                visit(start..end, &own)?;
            } else {
                spans.iter_mut().for_each(|span| (span.start, span.end) = (span.start - start, span.end - start));
                visit(start..end, spans)?;
            }
            start = end;
        }
        Ok(())
    }

    /// Calls `visit` with [`Self::any`] of each row. The rows lie end to end in `text`, and end at `ends`.
    pub fn any_by_row(&self, text: &[u8], ends: &[usize], mut visit: impl FnMut(bool)) -> Result<()> {
        let (mut start, mut clean_until, may_add) = (0, 0, self.normalized_search(text, &[]).is_some());
        for &end in ends {
            // Within the run, even a short row has enough text around it for the quick test.
            let has_any =
                end > clean_until && (self.literal.plainly_starts(text, start..end) || self.any(&text[start..end])?);
            // Clean rows come in stretches, which one search can cross.
            if !has_any && end > clean_until && !may_add {
                clean_until = self.literal.first(text, end).map_or(text.len(), |next| next.start);
            }
            visit(has_any);
            start = end;
        }
        Ok(())
    }

    #[inline]
    fn find_literal<U: Unit>(&self, text: &[U], found: &mut SpanList) {
        found.clear();
        let _ = self.literal.find(text, 0, &mut |matches| {
            found.matches(matches);
            ControlFlow::Continue(())
        });
    }

    /// Adds the occurrences that only the normalizer finds to the literal ones.
    #[inline]
    fn find_beside<U: Unit>(&self, text: &[U], found: &mut SpanList) -> Result<()> {
        self.normalized_search(text, found).map_or(Ok(()), |search| add_normalized(search, text, found))
    }

    #[inline]
    fn normalized_search<U: Unit>(&self, text: &[U], literal: &[Span]) -> Option<&LooseSearch> {
        self.normalized.as_ref().filter(|search| search.may_add(text, literal))
    }

    /// For a caller that asks [`Self::may_join`] at every occurrence.
    #[inline]
    pub fn neighbours(&self) -> &Neighbours {
        self.neighbours.get_or_init(|| {
            let mut neighbours = Neighbours { pairs: [0; _], may_overlap: false };
            for text in self.targets() {
                neighbours.may_overlap |= text.chars().count() == 1;
                let bytes = codes::<u8>(text).zip(codes::<u8>(text).skip(1));
                for (left, right) in bytes.chain(codes::<u32>(text).zip(codes::<u32>(text).skip(1))) {
                    let (word, bit) = pair_bit(left, right);
                    neighbours.pairs[word] |= bit;
                    neighbours.may_overlap |= self.literal.may_start(right);
                }
            }
            Box::new(neighbours)
        })
    }
}

impl Neighbours {
    /// Whether both units are there, and a literal occurrence could hold them side by side.
    #[inline(always)]
    pub fn may_join<U: Unit>(&self, left: Option<&U>, right: Option<&U>) -> bool {
        let (Some(left), Some(right)) = (left, right) else { return false };
        let (word, bit) = pair_bit(left.code(), right.code());
        self.pairs[word] & bit != 0
    }
}

/// Adds to `found` what `search` finds beside its spans, and keeps it in order.
fn add_normalized<U: Unit>(search: &LooseSearch, text: &[U], found: &mut SpanList) -> Result<()> {
    for spans in search.find(text) {
        let known = found.len();
        for span in spans? {
            let next = found[..known].partition_point(|other| other.end <= span.start);
            if next == known || found[next].start >= span.end {
                found.token(span, span.start);
            }
        }
        found.sort_by_key(|span| span.start);
    }
    Ok(())
}

/// The word and the bit that stand for a pair of low bytes.
#[inline]
fn pair_bit(left: u32, right: u32) -> (usize, u64) {
    let pair = usize::from(left as u8) << 8 | usize::from(right as u8);
    (pair / 64, 1 << (pair % 64))
}

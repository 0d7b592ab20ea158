//! One pass: from matches to spans. The rules for `select`, `single_word`, `lstrip` and `rstrip` are applied here
//! alone. `docs/design.md` lists the files that allow for them.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::sink::{Sink, Span};
use crate::search::{Match, Searcher};
use crate::text::{End, Unit, first_char, is_word, last_char, skip_whitespace, skip_whitespace_back};
use crate::token::Token;

pub const SKIP: u8 = 1;
pub const SINGLE_WORD: u8 = 2;
pub const LSTRIP: u8 = 4;
pub const RSTRIP: u8 = 8;
/// With `LSTRIP`, for a token that starts with whitespace. If the token before takes that, the span starts after the
/// match.
pub const LATE_START: u8 = 16;

/// The release of `tokenizers` whose rules hold. They differ in where the search goes on after a match.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Release {
    /// Up to 0.23: always at the end of the match.
    #[default]
    V0,
    /// 1.x: just after the start of a rejected `single_word` match, and after the whitespace that `rstrip` takes.
    V1,
}

/// The patterns of one pass, and what to do on a match of each.
#[derive(Clone)]
pub struct Rules {
    pub searcher: Arc<Searcher>,
    /// By token index.
    actions: Vec<u8>,
    /// The union of the actions.
    any: u8,
    /// Whether the search can go on elsewhere than at the end of a match.
    jumps: bool,
}

impl Rules {
    /// `None` if the pass would report nothing.
    pub fn new(searcher: &Arc<Searcher>, tokens: &[Token], selected: &[bool], release: Release) -> Option<Self> {
        let action = |(Token { flags, content, .. }, &selected): (&Token, &bool)| {
            let bit = |flag: bool, bit: u8| if flag { bit } else { 0 };
            let action = bit(flags.single_word, SINGLE_WORD) | bit(flags.lstrip, LSTRIP) | bit(flags.rstrip, RSTRIP);
            let late_start = bit(flags.lstrip && content.starts_with(char::is_whitespace), LATE_START);
            if selected { action | late_start } else { SKIP }
        };
        let actions: Vec<u8> = tokens.iter().zip(selected).map(action).collect();
        let used = || searcher.patterns().iter().map(|pattern| actions[pattern.token as usize]);
        let any = used().fold(0, |any, action| any | action);
        let reports = used().any(|action| action != SKIP);
        let jumps = release == Release::V1 && any & (SINGLE_WORD | RSTRIP) != 0;
        reports.then(|| Self { searcher: searcher.clone(), actions, any, jumps })
    }

    /// Rules that report every match as it stands. `tokens` is the size of the map.
    pub fn flagless(searcher: Arc<Searcher>, tokens: usize) -> Self {
        let mut actions = vec![SKIP; tokens];
        searcher.patterns().iter().for_each(|pattern| actions[pattern.token as usize] = 0);
        Self { searcher, actions, any: 0, jumps: false }
    }

    /// Whether some token calls for one of `actions`.
    pub fn uses(&self, actions: u8) -> bool {
        self.any & actions != 0
    }

    /// Whether every match of `token` is reported as it stands.
    pub fn always_reports(&self, token: u32) -> bool {
        self.actions[token as usize] == 0
    }
}

/// How far a pass has come through one piece of text, so that it can go on when the text grows.
#[derive(Clone, Copy, Default)]
pub struct Pass {
    /// Where the piece starts.
    piece: usize,
    /// Where the search goes on.
    cursor: usize,
    /// What lies before this is decided, and the sink knows its tokens.
    pub settled: usize,
    /// The end of the last run of whitespace that `rstrip` walked. Kept so that no run is walked twice.
    run_end: usize,
    /// Whether the last token takes that run, up to the next token.
    is_stripping: bool,
    /// Whether a normalizer has taken the start of the piece already, up to a safe cut.
    pub is_past_cut: bool,
}

impl Pass {
    #[inline(always)]
    pub fn at(piece: usize) -> Self {
        Self { piece, cursor: piece, settled: piece, run_end: piece, is_stripping: false, is_past_cut: false }
    }

    /// Follows the text as its first `units` are dropped.
    pub fn shift(&mut self, units: usize) {
        for position in [&mut self.piece, &mut self.cursor, &mut self.settled, &mut self.run_end] {
            *position = position.saturating_sub(units);
        }
    }

    /// Reports what `text` now decides. It extends the text of the last call, and ends with a whole character.
    #[inline]
    pub fn advance<U: Unit>(&mut self, rules: &Rules, text: &[U], end: End, sink: &mut impl Sink) {
        if self.is_stripping {
            self.run_end = skip_whitespace(text, self.run_end);
            if rules.jumps {
                self.cursor = self.cursor.max(self.run_end);
            }
        }
        let resumed = self.cursor;
        let mut horizon = rules.searcher.horizon(text, resumed, end);
        if resumed < horizon {
            let _ = rules.searcher.find(text, resumed, &mut |matches| {
                let flow = if rules.jumps {
                    self.take_with_jumps(rules, text, end, matches, &mut horizon, sink)
                } else {
                    // A copy stays in registers.
                    let mut pass = *self;
                    let flow = pass.take(rules, text, end, matches, &mut horizon, sink);
                    *self = pass;
                    flow
                };
                if sink.is_full() { ControlFlow::Break(()) } else { flow }
            });
        }
        self.cursor = horizon;

        if self.is_stripping {
            self.strip_until(horizon, sink);
            self.is_stripping = self.run_end > horizon || self.run_end == text.len();
        }
        if end == End::Open && rules.uses(LSTRIP) {
            // A token yet to come may take the trailing whitespace. What the last call saw of it is known.
            let unseen = resumed.max(self.settled);
            let run_start = skip_whitespace_back(text, unseen..horizon);
            if run_start > unseen {
                self.settled = run_start;
            }
        } else {
            self.settled = horizon;
        }
    }

    /// Applies the rules to the matches that start before `horizon`, where the undecided text begins.
    #[inline(always)]
    fn take<U: Unit>(
        &mut self,
        rules: &Rules,
        text: &[U],
        end: End,
        matches: &[Match],
        horizon: &mut usize,
        sink: &mut impl Sink,
    ) -> ControlFlow<()> {
        if let (0, Some(last)) = (rules.any, matches.last().filter(|last| last.end() <= *horizon)) {
            sink.matches(matches);
            self.settled = last.end();
            return ControlFlow::Continue(());
        }
        for found in matches {
            self.apply::<U, false>(rules, text, end, found, horizon, sink)?;
        }
        ControlFlow::Continue(())
    }

    /// As [`Self::take`], where the search can go on elsewhere than at the end of a match.
    #[inline(never)]
    fn take_with_jumps<U: Unit>(
        &mut self,
        rules: &Rules,
        text: &[U],
        end: End,
        matches: &[Match],
        horizon: &mut usize,
        sink: &mut impl Sink,
    ) -> ControlFlow<()> {
        // No pattern starts between two matches, so only a jump into one can meet a pattern that the search passed.
        for found in matches {
            self.cursor = self.cursor.max(found.start);
            while self.cursor < found.end() {
                let at = self.cursor;
                let here = if at == found.start { Some(*found) } else { rules.searcher.longest_at(text, at) };
                self.cursor = match here {
                    Some(here) => self.apply::<U, true>(rules, text, end, &here, horizon, sink)?,
                    None => at + 1,
                };
            }
        }
        ControlFlow::Continue(())
    }

    /// Applies the rules to one match, and gives the place where the search goes on. Breaks if it is undecided.
    #[inline(always)]
    fn apply<U: Unit, const JUMPS: bool>(
        &mut self,
        rules: &Rules,
        text: &[U],
        end: End,
        found: &Match,
        horizon: &mut usize,
        sink: &mut impl Sink,
    ) -> ControlFlow<(), usize> {
        if found.start >= *horizon {
            return ControlFlow::Break(());
        }
        let action = rules.actions[found.token as usize];
        let touches_word =
            || is_word(last_char(&text[self.piece..found.start])) || is_word(first_char(&text[found.end()..]));
        let next = if action & SKIP != 0 {
            found.end()
        } else if action & SINGLE_WORD != 0 && touches_word() {
            if JUMPS { found.start + 1 } else { found.end() }
        } else if action & SINGLE_WORD != 0 && end == End::Open && found.end() == text.len() {
            *horizon = found.start;
            return ControlFlow::Break(());
        } else {
            self.report(text, found, action, sink);
            if JUMPS && self.is_stripping { self.run_end } else { found.end() }
        };
        if next > *horizon {
            *horizon = rules.searcher.horizon(text, next, end);
        }
        ControlFlow::Continue(next)
    }

    #[inline(always)]
    fn report<U: Unit>(&mut self, text: &[U], found: &Match, action: u8, sink: &mut impl Sink) {
        let mut start = found.start;
        if action & LSTRIP != 0 {
            let floor = if self.is_stripping { self.run_end } else { self.settled };
            start = if floor < start { skip_whitespace_back(text, floor..start) } else { floor };
            if start >= found.end() {
                // The token before has taken all of this one.
                return;
            }
        }
        if self.is_stripping {
            self.strip_until(start, sink);
        }
        sink.token(Span { start, end: found.end(), token: found.token }, found.start);
        self.settled = found.end();
        self.is_stripping = action & RSTRIP != 0;
        if self.is_stripping {
            self.run_end = skip_whitespace(text, self.run_end.max(found.end()));
        }
    }

    #[inline(always)]
    fn strip_until(&mut self, limit: usize, sink: &mut impl Sink) {
        let end = self.run_end.min(limit);
        if end > self.settled {
            sink.extend(end);
            self.settled = end;
        }
    }
}

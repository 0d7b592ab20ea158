//! One pass: from matches to spans. The rules for `select`, `single_word`, `lstrip` and `rstrip` stand here alone.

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

/// The patterns of one pass, and what to do on a match of each.
#[derive(Clone)]
pub struct Rules {
    pub searcher: Arc<Searcher>,
    /// By token index.
    actions: Vec<u8>,
    /// The union of the actions.
    any: u8,
}

impl Rules {
    /// `None` if the pass would report nothing.
    pub fn new(searcher: &Arc<Searcher>, tokens: &[Token], selected: &[bool]) -> Option<Self> {
        let action = |(Token { flags, .. }, &selected): (&Token, &bool)| {
            let bit = |flag: bool, bit: u8| if flag { bit } else { 0 };
            let action = bit(flags.single_word, SINGLE_WORD) | bit(flags.lstrip, LSTRIP) | bit(flags.rstrip, RSTRIP);
            if selected { action } else { SKIP }
        };
        let actions: Vec<u8> = tokens.iter().zip(selected).map(action).collect();
        let used = || searcher.patterns().iter().map(|pattern| actions[pattern.token as usize]);
        let any = used().fold(0, |any, action| any | action);
        let reports = used().any(|action| action != SKIP);
        reports.then(|| Self { searcher: searcher.clone(), actions, any })
    }

    /// Rules that report every match as it stands. `tokens` is the size of the map.
    pub fn flagless(searcher: Arc<Searcher>, tokens: usize) -> Self {
        Self { searcher, actions: vec![0; tokens], any: 0 }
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
}

impl Pass {
    #[inline(always)]
    pub fn at(piece: usize) -> Self {
        Self { piece, cursor: piece, settled: piece, run_end: piece, is_stripping: false }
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
        }
        let resumed = self.cursor;
        let mut horizon = rules.searcher.horizon(text, resumed, end);
        if resumed < horizon {
            let _ = rules.searcher.find(text, resumed, &mut |matches| {
                // A copy stays in registers.
                let mut pass = *self;
                let flow = pass.take(rules, text, end, matches, &mut horizon, sink);
                *self = pass;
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
            if found.start >= *horizon {
                return ControlFlow::Break(());
            }
            if found.end() > *horizon {
                *horizon = rules.searcher.horizon(text, found.end(), end);
            }
            let action = rules.actions[found.token as usize];
            if action & SKIP != 0 {
                continue;
            }
            if action & SINGLE_WORD != 0 {
                if is_word(last_char(&text[self.piece..found.start])) || is_word(first_char(&text[found.end()..])) {
                    continue;
                }
                if end == End::Open && found.end() == text.len() {
                    *horizon = found.start;
                    return ControlFlow::Break(());
                }
            }
            self.report(text, found, action, sink);
        }
        ControlFlow::Continue(())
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

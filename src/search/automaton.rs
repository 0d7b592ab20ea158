//! The stock Aho-Corasick search: slower than the kernel on real text, but steady on any.

use std::ops::{ControlFlow, Range};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use bytemuck::cast_slice;

use super::filter::BLOCK;
use super::scratch::Scratch;
use super::{Match, OnMatches, Pattern};
use crate::text::{CharOffsets, Unit};

/// A DFA takes up to 1 KiB for each byte of the patterns.
const MAX_DFA_PATTERN_BYTES: usize = 1 << 16;
const BATCH: usize = 64;

pub struct Automaton {
    automaton: AhoCorasick,
    tokens: Vec<u32>,
}

impl Automaton {
    pub fn new(patterns: &[Pattern]) -> Self {
        let texts = patterns.iter().map(|pattern| pattern.text.as_bytes());
        let is_small = texts.clone().map(<[u8]>::len).sum::<usize>() <= MAX_DFA_PATTERN_BYTES;
        let automaton = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .kind(is_small.then_some(AhoCorasickKind::DFA))
            .build(texts)
            .expect("the limits on a map keep it under 2^31 states");
        Self { automaton, tokens: patterns.iter().map(|pattern| pattern.token).collect() }
    }

    /// Reports the matches that start in `starts`, and returns where the search goes on.
    #[inline(never)]
    pub fn find<U: Unit>(
        &self,
        text: &[U],
        starts: Range<usize>,
        max_len: usize,
        on_matches: &mut OnMatches,
    ) -> ControlFlow<(), usize> {
        // The automaton reads only UTF-8, so a `str` is copied to that, and the offsets are taken back.
        let window = &text[starts.start..text.len().min(starts.end + max_len)];
        let transcoded = if U::IS_UTF8 { Vec::new() } else { to_utf8(window) };
        let bytes = if U::IS_UTF8 { cast_slice(window) } else { transcoded.as_slice() };
        let mut offsets = CharOffsets::new(bytes);
        let is_one_to_one = bytes.len() == window.len();
        let mut position = |byte| starts.start + if is_one_to_one { byte } else { offsets.at(byte) };

        let mut next = starts.end.min(text.len());
        let mut batch = Scratch::<Match, BATCH>::new();
        let mut batch = batch.list();
        for found in self.automaton.find_iter(bytes) {
            let (start, end) = (position(found.start()), position(found.end()));
            if start >= starts.end {
                break;
            }
            next = next.max(end);
            batch.push(Match { start, len: (end - start) as u32, token: self.tokens[found.pattern()] });
            if batch.len() == BATCH {
                on_matches(&batch)?;
                batch.clear();
            }
        }
        if !batch.is_empty() {
            on_matches(&batch)?;
        }
        ControlFlow::Continue(next)
    }
}

/// A lone surrogate becomes a byte that no pattern holds.
fn to_utf8<U: Unit>(text: &[U]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for block in text.chunks(BLOCK) {
        // The compiler vectorises this test for ASCII, and the copy.
        if block.iter().fold(0, |bits, unit| bits | unit.code()) < 0x80 {
            bytes.extend(block.iter().map(|unit| unit.code() as u8));
            continue;
        }
        for unit in block {
            match char::from_u32(unit.code()) {
                Some(c) => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
                None => bytes.push(0xFF),
            }
        }
    }
    bytes
}

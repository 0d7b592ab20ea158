//! Where a text can be cut, so that its blocks scan or scrub as the whole would.

use crate::guard::Occurrences;
use crate::split::Splitter;
use crate::text::{char_start, whole_chars};

const STARTS: u8 = 1;
const ENDS: u8 = 2;
const WITHIN: u8 = 4;
/// No token reaches across this byte, even one that only the normalizer finds.
const STOPS_NORMALIZER: u8 = 8;

pub struct Cuts<'a> {
    occurrences: &'a Occurrences,
    /// What each byte does in the selected tokens.
    roles: [u8; 256],
    is_removing: bool,
}

impl<'a> Cuts<'a> {
    pub fn new(splitter: &Splitter, occurrences: &'a Occurrences, is_removing: bool) -> Self {
        let mut roles = [0; 256];
        for (token, _) in splitter.tokens().iter().zip(splitter.selected()).filter(|&(_, &selected)| selected) {
            let bytes = token.content.as_bytes();
            for (role, bytes) in [(STARTS, &bytes[..1]), (ENDS, &bytes[bytes.len() - 1..]), (WITHIN, bytes)] {
                bytes.iter().for_each(|&byte| roles[usize::from(byte)] |= role);
            }
        }
        // None of these is a word character, so `single_word` takes it as it takes an edge.
        for c in "\n\t .,;:!?()\"'".chars().filter(|&c| occurrences.normalizes() && splitter.normalizer_stops_at(c)) {
            roles[c as usize] |= STOPS_NORMALIZER;
        }
        Self { occurrences, roles, is_removing }
    }

    /// A cut near the end of `text`, from `from` on. That after the last line break is best for the examples.
    pub fn last(&self, text: &[u8], from: usize) -> Option<usize> {
        let line_start = memchr::memrchr(b'\n', &text[from..]).map(|at| from + at + 1);
        // A pipe's first bytes come alone, and an example should not lose them.
        let first = if self.is_removing { 1 } else { 8 };
        let anywhere = (from.max(first)..whole_chars(text).len()).rev().filter(|&at| char_start(text, at) == at);
        line_start.into_iter().chain(anywhere).find(|&at| self.is_safe(text[at - 1], text.get(at).copied()))
    }

    fn is_safe(&self, left: u8, right: Option<u8>) -> bool {
        let role = |byte: u8| self.roles[usize::from(byte)];
        if self.occurrences.normalizes() {
            return right.is_some_and(|right| role(right) == STOPS_NORMALIZER);
        }
        // A removal beside the cut would give it a new neighbour, with which a new token might span it.
        let stay_neighbours = |right| !self.is_removing || (role(left) & ENDS == 0 && role(right) & STARTS == 0);
        role(left) == 0
            || right.is_some_and(|r| role(r) == 0 || (!self.occurrences.may_join(left, r) && stay_neighbours(r)))
    }
}

//! Where a text can be cut, so that its blocks scan or scrub as the whole would.

use crate::corpus::operations::Product;
use crate::guard::Occurrences;
use crate::text::{char_start, whole_chars};

const STARTS: u8 = 1;
const ENDS: u8 = 2;
const WITHIN: u8 = 4;
/// No token reaches across this byte, even one that only the normalizer finds.
const STOPS_NORMALIZER: u8 = 8;

/// Finds the ends of blocks.
pub struct Cuts<'a> {
    occurrences: &'a Occurrences,
    /// What each byte does in the selected tokens.
    roles: [u8; 256],
    product: Product,
    /// Whether an occurrence can reach from one line into the next.
    spans_lines: bool,
}

impl<'a> Cuts<'a> {
    /// For blocks that make this product.
    pub fn new(occurrences: &'a Occurrences, product: Product) -> Self {
        let (mut roles, mut spans_lines, splitter) = ([0; 256], false, occurrences.splitter());
        for bytes in occurrences.targets().map(str::as_bytes) {
            spans_lines |= bytes[..bytes.len() - 1].contains(&b'\n');
            for (role, bytes) in [(STARTS, &bytes[..1]), (ENDS, &bytes[bytes.len() - 1..]), (WITHIN, bytes)] {
                bytes.iter().for_each(|&byte| roles[usize::from(byte)] |= role);
            }
        }
        // None of these is a word character, so `single_word` takes it as it takes an edge.
        for c in "\n\t .,;:!?()\"'".chars().filter(|&c| occurrences.normalizes() && splitter.normalizer_stops_at(c)) {
            roles[c as usize] |= STOPS_NORMALIZER;
        }
        spans_lines |= occurrences.normalizes() && roles[usize::from(b'\n')] & STOPS_NORMALIZER == 0;
        Self { occurrences, roles, product, spans_lines }
    }

    /// A cut near the end of `text`, from `from` on. That after the last line break is best for the examples.
    pub fn last(&self, text: &[u8], from: usize) -> Option<usize> {
        let line_start = memchr::memrchr(b'\n', &text[from..]).map(|at| from + at + 1);
        if self.product == Product::Survivors {
            return line_start.filter(|_| !self.spans_lines);
        }
        let anywhere = (from.max(1)..whole_chars(text).len()).rev().filter(|&at| char_start(text, at) == at);
        let is_walled = |at| self.occurrences.normalizes() && self.occurrences.splitter().is_walled(text, at);
        line_start
            .into_iter()
            .chain(anywhere)
            .find(|&at| self.is_safe(text[at - 1], text.get(at).copied()) || is_walled(at))
    }

    fn is_safe(&self, left: u8, right: Option<u8>) -> bool {
        let role = |byte: u8| self.roles[usize::from(byte)];
        if self.occurrences.normalizes() {
            return right.is_some_and(|right| role(right) == STOPS_NORMALIZER);
        }
        // A removal beside the cut would give it a new neighbour, with which a new token might span it.
        let stay_neighbours =
            |right| self.product != Product::Edited || (role(left) & ENDS == 0 && role(right) & STARTS == 0);
        role(left) == 0
            || right.is_some_and(|r| role(r) == 0 || (!self.occurrences.may_join(left, r) && stay_neighbours(r)))
    }
}

//! Counting alone.

use super::{Answer, Operation, Product, Search};
use crate::error::Result;
use crate::guard::Occurrences;
use crate::split::Span;

/// Changes nothing. Every operation's findings are tallied anyway.
pub struct Scan<'a>(pub &'a Occurrences);

impl Operation for Scan<'_> {
    fn search(&self) -> Search<'_> {
        Search::Occurrences(self.0)
    }

    fn product(&self) -> Product {
        Product::Nothing
    }

    fn answer<'a>(&'a self, _: &'a [u8], _: &'a [Span], _: &'a mut Vec<u8>) -> Result<Answer<'a>> {
        Ok(Answer::Keep)
    }
}

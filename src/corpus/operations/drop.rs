//! Leaving out whole records.

use super::{Answer, Operation, Product, Search};
use crate::error::Result;
use crate::guard::Occurrences;
use crate::split::Span;

/// Drops each record that holds an occurrence.
pub struct DropRecords<'a>(pub &'a Occurrences);

impl Operation for DropRecords<'_> {
    fn search(&self) -> Search<'_> {
        Search::Occurrences(self.0)
    }

    fn product(&self) -> Product {
        Product::Survivors
    }

    fn answer<'a>(&'a self, _: &'a [u8], found: &'a [Span], _: &'a mut Vec<u8>) -> Result<Answer<'a>> {
        Ok(Answer::Drop(found))
    }
}

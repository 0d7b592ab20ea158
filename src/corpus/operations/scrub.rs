//! Editing the texts.

use super::{Answer, Operation, Product, Search};
use crate::error::Result;
use crate::guard::{Edit, Occurrences, Rewriter};
use crate::split::Span;

/// Removes, replaces or escapes each occurrence.
pub struct Scrub<'a>(pub &'a Occurrences, pub Edit<'a>);

impl Operation for Scrub<'_> {
    fn search(&self) -> Search<'_> {
        Search::Occurrences(self.0)
    }

    fn product(&self) -> Product {
        Product::Edited
    }

    fn answer<'a>(&'a self, text: &'a [u8], found: &'a [Span], buffer: &'a mut Vec<u8>) -> Result<Answer<'a>> {
        Rewriter::new(self.0, self.1).rewrite(text, found, buffer)?;
        Ok(Answer::Replace(buffer))
    }
}

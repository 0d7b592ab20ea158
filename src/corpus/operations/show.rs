//! Showing the texts on a terminal.

use super::{Answer, Operation, Product, Search};
use crate::corpus::terminal::write_highlighted;
use crate::error::Result;
use crate::split::{Span, Splitter};

/// Highlights the tokens of each text.
pub struct Show<'a> {
    /// What finds them.
    pub splitter: &'a Splitter,
    /// Whether colors tell neighbours apart.
    pub color: bool,
}

impl Operation for Show<'_> {
    fn search(&self) -> Search<'_> {
        Search::Tokens(self.splitter)
    }

    fn product(&self) -> Product {
        Product::Listing
    }

    fn default_field(&self) -> Option<&'static str> {
        Some("text")
    }

    fn answer<'a>(&'a self, text: &'a [u8], found: &'a [Span], buffer: &'a mut Vec<u8>) -> Result<Answer<'a>> {
        write_highlighted(text, found, 0..text.len(), self.color, buffer);
        Ok(Answer::Display(buffer))
    }
}

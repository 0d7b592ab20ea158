//! Splitting the texts.

use super::{Answer, Operation, Product, Search};
use crate::corpus::segment::Segments;
use crate::error::Result;
use crate::split::{Span, Splitter};

/// Gives each text its segments.
pub struct Split<'a>(pub &'a Splitter);

impl Operation for Split<'_> {
    fn search(&self) -> Search<'_> {
        Search::Tokens(self.0)
    }

    fn product(&self) -> Product {
        Product::Segmented
    }

    fn default_field(&self) -> Option<&'static str> {
        Some("text")
    }

    fn answer<'a>(&'a self, text: &'a [u8], spans: &'a [Span], _: &'a mut Vec<u8>) -> Result<Answer<'a>> {
        Ok(Answer::Segments(Segments { tokens: self.0.tokens(), text, spans }))
    }
}

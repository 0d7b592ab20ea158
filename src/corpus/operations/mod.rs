//! What is done with each text. An operation knows no format.

mod drop;
mod scan;
mod scrub;
mod show;
mod split;

pub use drop::DropRecords;
pub use scan::Scan;
pub use scrub::Scrub;
pub use show::Show;
pub use split::Split;

use super::segment::Segments;
use crate::error::Result;
use crate::guard::Occurrences;
use crate::split::{Span, Splitter};

/// One way to process a corpus.
pub trait Operation: Sync {
    /// What to look for in each text.
    fn search(&self) -> Search<'_>;

    /// What the answers add up to.
    fn product(&self) -> Product;

    /// The field to read if the user names none. `None` reads every string.
    fn default_field(&self) -> Option<&'static str> {
        None
    }

    /// What becomes of `text`, in which the search found `found`. `buffer` is empty, and the answer may borrow it.
    fn answer<'a>(&'a self, text: &'a [u8], found: &'a [Span], buffer: &'a mut Vec<u8>) -> Result<Answer<'a>>;
}

/// What to look for.
#[derive(Clone, Copy)]
pub enum Search<'a> {
    /// Every occurrence. A text without any is kept, and the operation does not see it.
    Occurrences(&'a Occurrences),
    /// The tokens that a tokenizer finds.
    Tokens(&'a Splitter),
}

impl<'a> Search<'a> {
    /// The splitter behind the search.
    pub fn splitter(self) -> &'a Splitter {
        match self {
            Self::Occurrences(occurrences) => occurrences.splitter(),
            Self::Tokens(splitter) => splitter,
        }
    }
}

/// What a format writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Product {
    /// No output.
    Nothing,
    /// The input again, with the answers of [`Answer::Replace`].
    Edited,
    /// The input again, without the records of [`Answer::Drop`].
    Survivors,
    /// The records with [`Answer::Segments`] beside their texts.
    Segmented,
    /// The texts of [`Answer::Display`], and nothing else.
    Listing,
}

impl Product {
    /// Whether the output is a copy of the input, apart from what the answers change.
    pub fn is_copy(self) -> bool {
        matches!(self, Self::Edited | Self::Survivors)
    }
}

/// What becomes of one text.
pub enum Answer<'a> {
    /// It stays.
    Keep,
    /// This takes its place.
    Replace(&'a [u8]),
    /// Its record goes, because of these.
    Drop(&'a [Span]),
    /// These go beside it.
    Segments(Segments<'a>),
    /// This is shown for it.
    Display(&'a [u8]),
}

//! JSON as Python writes it, read in place.
//!
//! The parsing crates each refuse part of that: `NaN`, or a lone surrogate such as `"\ud83d"`. Corpora hold both,
//! and rewriting one field of a record needs its position too.

mod scanner;
mod stops;
mod string;

pub use scanner::{Key, Scanner};
pub use string::{join_surrogates, unescaped, write_string};

/// What was wrong, and at which byte.
#[derive(Debug, PartialEq, Eq)]
pub struct SyntaxError {
    /// The byte of the document.
    pub at: usize,
    /// For the user's message.
    pub cause: &'static str,
}

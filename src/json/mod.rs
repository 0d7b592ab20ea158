//! JSON as Python writes it, read in place.
//!
//! The parsing crates each refuse part of that: `NaN`, or a lone surrogate such as `"\ud83d"`. Corpora hold both,
//! and rewriting one field of a record needs its position too.

mod scanner;
mod string;

use std::ops::Range;

pub use scanner::{Key, Scanner};
pub use string::{join_surrogates, write_string};

/// What was wrong, and at which byte.
#[derive(Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub at: usize,
    pub cause: &'static str,
}

/// Where the object in `document` holds its last value for `key`.
pub fn member(document: &[u8], key: &str) -> Result<Option<Range<usize>>, SyntaxError> {
    let mut found = None;
    Scanner::new(document, 0).members(|scanner, name| {
        let start = scanner.at();
        scanner.skip_value()?;
        found = if name.text() == key.as_bytes() { Some(start..scanner.at()) } else { found.take() };
        Ok(())
    })?;
    Ok(found)
}

//! The vocabulary in a JSON file, which is nearly all of that file.

use std::ops::Range;

use super::Pieces;
use crate::error::{Error, Result};
use crate::json::{Scanner, SyntaxError};

/// What one pass over a JSON object shows.
#[derive(Debug, Default)]
pub struct Outline {
    /// Where its `model` is, or else its `vocab`.
    pub bulk: Range<usize>,
    /// The `vocab` of that `model`, as in a `tokenizer.json`.
    pub pieces: Pieces,
}

/// Reads a whole document.
pub fn outline(document: &[u8]) -> Result<Outline> {
    let (mut model, mut vocab, mut pieces) = (None, 0..0, Pieces::default());
    let read = Scanner::new(document, 0).members(|scanner, key| {
        let (start, key) = (scanner.at(), &*key.text());
        if key == b"model" && scanner.peek() == Some(b'{') {
            pieces = read_model(document, scanner)?;
        } else {
            scanner.skip_value()?;
        }
        match key {
            b"model" => model = Some(start..scanner.at()),
            b"vocab" => vocab = start..scanner.at(),
            _ => {}
        }
        Ok(())
    });
    read.map_err(|SyntaxError { cause, .. }| Error::TokenMap(cause.into()))?;
    Ok(Outline { bulk: model.unwrap_or(vocab), pieces })
}

fn read_model(document: &[u8], scanner: &mut Scanner) -> Result<Pieces, SyntaxError> {
    let mut pieces = Pieces::default();
    scanner.members(|scanner, key| match (&*key.text(), scanner.peek()) {
        (b"vocab", Some(b'{')) => read_ids(document, scanner).map(|read| pieces = read),
        (b"vocab", Some(b'[')) => read_rows(scanner).map(|read| pieces = read),
        _ => scanner.skip_value(),
    })?;
    Ok(pieces)
}

/// Reads `{text: id, …}`.
fn read_ids(document: &[u8], scanner: &mut Scanner) -> Result<Pieces, SyntaxError> {
    let mut pieces = Pieces::default();
    scanner.members(|scanner, text| {
        scanner.peek();
        let start = scanner.at();
        scanner.skip_value()?;
        let append = |id: u32, &digit: &u8| id.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?);
        let id = document[start..scanner.at()].iter().try_fold(0, append);
        pieces.ids.push(id.ok_or_else(|| scanner.error("an id must be a whole number below 2^32"))?);
        pieces.push_text(&text.text());
        Ok::<_, SyntaxError>(())
    })?;
    Ok(pieces)
}

/// Reads Unigram's `[[text, score], …]`.
fn read_rows(scanner: &mut Scanner) -> Result<Pieces, SyntaxError> {
    let (mut pieces, mut decoded) = (Pieces::default(), Vec::new());
    scanner.elements(|scanner| {
        let mut is_first = true;
        scanner.elements(|scanner| match std::mem::take(&mut is_first) {
            true => scanner.string(&mut decoded).map(|text| pieces.push_text(text)),
            false => scanner.skip_value(),
        })
    })?;
    Ok(pieces)
}

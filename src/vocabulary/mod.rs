//! Readers of whole vocabularies, which are too large to walk in Python. Each keeps only what a token map needs.

pub mod gguf;
pub mod json;
pub mod sentencepiece;

use ahash::AHashMap;

use crate::error::{Error, Result};

/// No vocabulary comes near this many entries, so a larger count is damage.
const MAX_ENTRIES: u64 = 1 << 24;

/// The kind of an ordinary piece.
const NORMAL: u64 = 1;

/// A whole vocabulary. Unless the file says otherwise, a piece is ordinary and its index is its id.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Pieces {
    texts: Vec<u8>,
    ends: Vec<usize>,
    kinds: Vec<u8>,
    ids: Vec<u32>,
}

/// One entry of a vocabulary.
#[derive(Debug, PartialEq, Eq)]
pub struct Piece<'a> {
    /// What the tokenizer gives for it.
    pub id: u32,
    /// It need not be UTF-8.
    pub text: &'a [u8],
    /// As GGUF and SentencePiece number the kinds.
    pub kind: u8,
}

impl Pieces {
    /// The pieces, in the order of their file.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Piece<'_>> {
        self.ends.iter().enumerate().map(|(index, &end)| Piece {
            id: self.ids.get(index).copied().unwrap_or(index as u32),
            text: &self.texts[index.checked_sub(1).map_or(0, |before| self.ends[before])..end],
            kind: self.kinds.get(index).copied().unwrap_or(NORMAL as u8),
        })
    }

    /// The id of each of `texts`, if it is a piece. Of equal pieces the last wins.
    pub fn ids(&self, texts: &[&[u8]]) -> Vec<Option<u32>> {
        // Each side is far larger than the other in some map, and only the smaller is worth a table.
        let mut found: AHashMap<&[u8], Option<u32>> = AHashMap::new();
        if self.ends.len() <= texts.len() {
            found.extend(self.iter().map(|piece| (piece.text, Some(piece.id))));
        } else {
            found.extend(texts.iter().map(|&text| (text, None)));
            let mut starts = [false; 256];
            let start = |text: &[u8]| usize::from(text.first().copied().unwrap_or(0));
            texts.iter().for_each(|text| starts[start(text)] = true);
            for piece in self.iter().filter(|piece| starts[start(piece.text)]) {
                found.entry(piece.text).and_modify(|id| *id = Some(piece.id));
            }
        }
        texts.iter().map(|text| found.get(text).copied().flatten()).collect()
    }

    fn push_text(&mut self, text: &[u8]) {
        self.texts.extend_from_slice(text);
        self.ends.push(self.texts.len());
    }

    fn push_kind(&mut self, kind: u64) {
        self.kinds.push(kind.try_into().unwrap_or(u8::MAX));
    }
}

fn check_entries(count: u64) -> Result<()> {
    if count > MAX_ENTRIES {
        return Err(damaged(&format!("it has a count of {count}, past the limit of {MAX_ENTRIES}")));
    }
    Ok(())
}

fn damaged(cause: &str) -> Error {
    Error::TokenMap(format!("the file is damaged: {cause}"))
}

fn cut_off() -> Error {
    Error::TokenMap("the file is cut off. Download it again".into())
}
